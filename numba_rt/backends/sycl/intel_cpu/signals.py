"""Keeps Intel's CPU driver from the process's signal handlers."""

import os


def keep_driver_from_signals() -> None:
    """Else it takes over fifteen signals with its first queue, whoever makes that."""
    os.putenv("CL_DISABLE_STACK_TRACE", "1")
