"""Holds Ctrl-C back while numba_rt compiles or imports.

A KeyboardInterrupt at a random point there can strand a lock, half fill a registry, or unwind
through LLVM, which aborts. All of our compiling happens under numba's compiler lock, whose events
say when it starts and ends. Other users of numba are left as they are.
"""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from .. import _core

# A Ctrl-C that comes so many seconds after a held one goes through, for a compilation that hangs.
PATIENCE = 5.0

_PREFIX = "numba_rt."
_LOCKING_WRAPPER = global_compiler_lock(print).__code__


class _Hold:
    """The handler of SIGINT in place of the user's. Only the main thread touches it."""

    def __init__(self) -> None:
        self.is_on = False
        self.blocks = 0  # of `held`
        self._users_handler: Callable = signal.default_int_handler
        self._pressed_at: float | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not self.is_on:  # as when a handler that was set meanwhile passes the signal on
            self._users_handler(number, frame)
        elif self._pressed_at is None:
            self._pressed_at = time.monotonic()
        elif time.monotonic() - self._pressed_at >= PATIENCE:
            self.end()

    def begin(self) -> None:
        handler = signal.getsignal(signal.SIGINT)
        if self.is_on or not callable(handler):
            return
        # Where Python is embedded, `threading` may be wrong about which thread is the main one.
        with contextlib.suppress(ValueError):
            if handler is not self:
                self._users_handler = handler
                _set_handler(self)
            self.is_on = True

    def end_if_safe(self) -> None:
        if not self.blocks and not global_compiler_lock.is_locked():
            self.end()

    def end(self) -> None:
        try:
            if isinstance(signal.getsignal(signal.SIGINT), _Hold):
                _set_handler(self._users_handler)
        finally:
            pressed_at, self._pressed_at, self.is_on = self._pressed_at, None, False
        if pressed_at is not None:
            self._users_handler(signal.SIGINT, sys._getframe())

    def forget(self) -> None:
        """In a forked child, which has neither the thread that held nor its Ctrl-C."""
        self.blocks, self._pressed_at = 0, None
        self.end()


def _set_handler(handler: Callable) -> None:
    """Only Python's: a library may have put one of its own in front, in C."""
    _core.keep_signal_handlers(lambda: signal.signal(signal.SIGINT, handler), signal.SIGINT)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _modules_of(frame: FrameType) -> list[object]:
    """Those for which a frame works. Two of numba's take the lock on behalf of others."""
    if frame.f_code is _LOCKING_WRAPPER:
        return [frame.f_locals["func"].__module__]
    if frame.f_code is Dispatcher.compile.__code__:
        dispatcher, signature = frame.f_locals["self"], frame.f_locals["sig"]
        arguments = signature if isinstance(signature, tuple) else ()
        return [type(each).__module__ for each in (dispatcher, *arguments)]
    return [frame.f_globals.get("__name__")]


def _works_for_us(frame: FrameType | None) -> bool:
    while frame and not any(str(module).startswith(_PREFIX) for module in _modules_of(frame)):
        frame = frame.f_back
    return frame is not None


class _LockListener(event.Listener):
    """Where we compile on behalf of a function under njit, the hold lasts until that is done."""

    def on_start(self, _: Any) -> None:
        if not _hold.is_on and _is_main_thread() and _works_for_us(sys._getframe(1)):
            _hold.begin()

    def on_end(self, _: Any) -> None:
        if _hold.is_on and _is_main_thread():
            _hold.end_if_safe()


@contextlib.contextmanager
def held() -> Iterator[None]:
    """For delicate work outside the compiler's lock."""
    if not _is_main_thread():
        yield
        return
    _hold.begin()
    _hold.blocks += 1
    try:
        yield
    finally:
        _hold.blocks -= 1
        _hold.end_if_safe()


_hold = _Hold()
event.register("numba:compiler_lock", _LockListener())
os.register_at_fork(after_in_child=_hold.forget)
