"""Streams and events.

All the streams of a device share its one queue, and a launch or a copy has finished when its call
returns. That is one of the orders which CUDA allows, whatever the streams and events are.
"""

from __future__ import annotations

import asyncio
import contextlib
import ctypes
import itertools
import time
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from ...runtime.queue import Queue
from .error import CudaAPIError, NeedsNvidiaError

# CUDA's own numbers
DEFAULT, LEGACY, PER_THREAD = range(3)
_INVALID_HANDLE = 400

_NAMES = {DEFAULT: "Default", LEGACY: "Legacy default", PER_THREAD: "Per-thread default"}
_numbers = itertools.count(len(_NAMES))
_created: weakref.WeakValueDictionary[int, Stream] = weakref.WeakValueDictionary()


class Stream:
    """A sequence of launches and copies, made by `cuda.stream()`."""

    def __init__(self, queue: Queue, number: int | None = None, external: bool = False) -> None:
        self._queue, self.external = queue, external
        self._number = next(_numbers) if number is None else number
        if number is None:
            _created[self._number] = self

    @property
    def handle(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self._number)

    def __int__(self) -> int:
        return self._number or LEGACY

    def __repr__(self) -> str:
        if self._number in _NAMES:
            return f"<{_NAMES[self._number]} CUDA stream on {self._queue.device}>"
        kind = "External CUDA" if self.external else "CUDA"
        return f"<{kind} stream {self._number} on {self._queue.device}>"

    def synchronize(self) -> None:
        """Wait for all that the stream has been given."""
        self._queue.wait()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        """Wait for the stream at the end of the block."""
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[[Stream, int, Any], object], arg: Any = None) -> None:
        """Call `callback(stream, 0, arg)` after the work so far. What it raises is a warning."""
        self.synchronize()
        try:
            callback(self, 0, arg)
        except Exception:
            warnings.warn(f"Exception in stream callback: {traceback.format_exc()}", stacklevel=2)

    def async_done(self) -> asyncio.Future[Stream]:
        """A future of the running loop, whose result is this stream after its work so far."""
        future = asyncio.get_running_loop().create_future()

        def finish() -> None:
            if not future.cancelled():
                future.set_result(self)

        self.synchronize()
        future.get_loop().call_soon(finish)
        return future


def stream_numbered(number: int, queue: Queue) -> Stream:
    """The stream whose `int` or handle this is."""
    if not isinstance(number, int):
        raise TypeError("ptr for external stream must be an int")
    if number not in _NAMES and number not in _created:
        raise NeedsNvidiaError.of(f"another library's CUDA stream ({number:#x})")
    return Stream(queue, number, external=True)


def checked_stream(stream: Any) -> Any:
    """A Stream, or 0 for none."""
    if isinstance(stream, Stream):
        return stream
    if stream is None or (hasattr(stream, "__index__") and stream == 0):
        return 0
    raise TypeError(f"a stream is 0 or comes from cuda.stream(), but got {stream!r}")


class Event:
    """A point in a stream, made by `cuda.event()`."""

    def __init__(self, queue: Queue, timing: bool) -> None:
        self._queue, self._is_timing = queue, timing
        self._nanoseconds: int | None = None

    def record(self, stream: Any = 0) -> None:
        """Mark the end of the stream's work so far."""
        (checked_stream(stream) or self)._queue.wait()
        self._nanoseconds = time.perf_counter_ns()

    def query(self) -> bool:
        """Whether the work ahead of the mark has finished, which `record` has seen to."""
        return True

    def synchronize(self) -> None:
        """Wait for the work ahead of the mark, which `record` has done."""

    def wait(self, stream: Any = 0) -> None:
        """Put the stream's later work behind the mark, where it is in any case."""
        checked_stream(stream)

    def elapsed_time(self, evtend: Event) -> float:
        """The milliseconds from this event to a later one."""
        return (evtend._time() - self._time()) / 1e6

    def _time(self) -> int:
        if not self._is_timing:
            raise CudaAPIError(_INVALID_HANDLE, "an event made with timing=False has no time")
        if self._nanoseconds is None:
            raise CudaAPIError(_INVALID_HANDLE, "an event has no time until it is recorded")
        return self._nanoseconds


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """The milliseconds between two events."""
    return evtstart.elapsed_time(evtend)
