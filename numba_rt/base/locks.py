"""Locks that survive a fork."""

import os
import threading
from typing import Any


def process_lock() -> Any:
    """A reentrant lock that lives as long as the process, and is free in a forked child."""
    lock: Any = threading.RLock()
    os.register_at_fork(after_in_child=lock._at_fork_reinit)
    return lock
