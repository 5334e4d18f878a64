"""Forking and exiting. csrc/python/process.c does the rest."""

import atexit
import os
import sys
from typing import Any

from llvmlite.binding import ffi
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from .. import _core
from ..base import interrupts, late_imports


def make_cpu_context() -> None:
    """Call this ahead of the compiler's lock, which numba takes inside another to make it."""
    with interrupts.held():
        cpu_target.target_context  # noqa: B018 (a cached property)


def _hold_across_forks(lock: Any) -> None:
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )


def _finish_with_child() -> None:
    """multiprocessing ends a forked child without atexit, but runs finalisers of its own.

    It drops those that a child inherits, and then calls what was registered to follow a fork.
    """
    if util := sys.modules.get("multiprocessing.util"):
        util.register_after_fork(_core, _add_finaliser)


def _add_finaliser(_: object = None) -> None:
    sys.modules["multiprocessing.util"].Finalize(None, _core.prepare_exit, exitpriority=sys.maxsize)


# A child has only the forking thread, so what the others are doing must be over: else its arrays
# would lack the pending commands' results, and its first compilation would wait for ever. For that
# reason too, our late imports are made under the compiler's lock. The last of these runs first.
_hold_across_forks(ffi.lib._lock._lock)
_hold_across_forks(late_imports.lock)
os.register_at_fork(before=_core.prepare_fork)
_hold_across_forks(global_compiler_lock)
os.register_at_fork(before=make_cpu_context)
# A driver aborts if the process exits under its pending work.
atexit.register(_core.prepare_exit)
os.register_at_fork(after_in_child=_finish_with_child)
# This process may be such a child, or about to become one: it imports the main module first.
_finish_with_child()
if (multiprocessing := sys.modules.get("multiprocessing")) and multiprocessing.parent_process():
    _add_finaliser()
