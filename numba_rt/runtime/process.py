"""Forking and exiting. csrc/process.c does the rest."""

import atexit
import os
import threading
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

from .. import _core


def process_lock() -> Any:
    """A reentrant lock that lives as long as the process, and is free in a forked child."""
    lock: Any = threading.RLock()
    os.register_at_fork(after_in_child=lock._at_fork_reinit)
    return lock


# A child has only the forking thread, so what the others are doing must be over: else its arrays
# would lack the pending commands' results, and its first compilation would wait for ever.
os.register_at_fork(before=_core.prepare_fork)
os.register_at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)
# A driver aborts if the process exits under its pending work.
atexit.register(_core.prepare_exit)
