"""Keeps a SYCL driver from harming the user's process."""

import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

from ... import _core
from ...base.locks import process_lock
from ...errors import BackendError
from .intel_cpu.icd import is_loaded

# SYCL loads these when it first looks for devices, and the drivers with them.
_DRIVER_LOADERS = ("libOpenCL.so.1", "libze_loader.so.1")

_lock = process_lock()
_started: set[object] = set()
_is_forked = False


def _note_fork() -> None:
    """The driver's threads stayed in the parent, even if only another library had used it."""
    global _is_forked
    _is_forked = any(map(is_loaded, _DRIVER_LOADERS))


def _let_import_finish() -> None:
    """If one of the user's threads is importing dpctl, the child would wait for it for ever."""
    if sys.modules.get("dpctl"):
        importlib.import_module("dpctl")


def is_forked() -> bool:
    return _is_forked


def refuse_after_fork() -> None:
    if _is_forked:
        raise BackendError(
            "a SYCL device cannot be used after fork; start processes with the 'spawn' method"
        )


def keeping_signal_handlers(device: object, make_queue: Callable[[], Any]) -> Any:
    """For a driver that takes over signals with its first queue, and has no setting against it."""
    with _lock:
        queue = make_queue() if device in _started else _core.keep_signal_handlers(make_queue)
        _started.add(device)
        return queue


os.register_at_fork(before=_let_import_finish, after_in_child=_note_fork)
