"""Keeps a SYCL driver from harming the user's process."""

import contextlib
import ctypes
import os
from collections.abc import Callable
from typing import Any

from ... import _core
from ...errors import BackendError
from ...runtime.process import process_lock

# SYCL loads these when it first looks for devices, and the drivers with them.
_DRIVER_LOADERS = ("libOpenCL.so.1", "libze_loader.so.1")

_lock = process_lock()
_started: set[object] = set()
_is_forked = False


def _note_fork() -> None:
    """The driver's threads stayed in the parent, even if only another library had used it."""
    global _is_forked
    for loader in _DRIVER_LOADERS:
        with contextlib.suppress(OSError):
            ctypes.CDLL(loader, os.RTLD_NOLOAD)
            _is_forked = True


def is_forked() -> bool:
    return _is_forked


def refuse_after_fork() -> None:
    if _is_forked:
        raise BackendError(
            "a SYCL device cannot be used after fork; start processes with the 'spawn' method"
        )


def keeping_signal_handlers(device: object, make_queue: Callable[[], Any]) -> Any:
    """With a device's first queue, Intel's CPU driver takes over fifteen signals."""
    with _lock:
        queue = make_queue() if device in _started else _core.keep_signal_handlers(make_queue)
        _started.add(device)
        return queue


os.register_at_fork(after_in_child=_note_fork)
