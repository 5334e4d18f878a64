"""Imports of other libraries that are put off until they are needed."""

import importlib
import threading
from typing import Any

from . import interrupts

lock: threading.RLock = threading.RLock()
"""A fork waits for it: in the child, a module that another thread was importing stays locked.

It is not the compiler's lock, because these imports are made with other locks of ours held.
"""


def late_import(name: str) -> Any:
    with interrupts.held(), lock:
        return importlib.import_module(name)
