"""Digests that are equal in two processes only if a function compiles to the same kernel."""

from collections.abc import Callable

import numba
from numba.core.compiler_lock import global_compiler_lock

from ...base.toolchain import toolchain_stamp
from .compiled_state import device_ledger
from .dependencies import Captures, has_run_compiled

_NUMBA_SETTINGS = ("BOUNDSCHECK", "DISABLE_JIT", "EXTEND_VARIABLE_LIFETIMES", "JIT_COVERAGE")


def fingerprint(function: object, *extras: object) -> str | None:
    """A digest of the toolchain, `extras`, a function and all that it refers to, as they are now.

    `extras` are plain values, such as options and numba types. The result is None where it
    would not be certain: the function reaches an object of an unknown kind, an extension that
    may be impure, or something of which numba still holds an older state.

    Whoever stores a result under a fingerprint takes it before and after compiling, and stores
    only if the two are equal.
    """
    captures = _certain_captures(function, *extras)
    return captures and captures.digest()


def exception_classes(function: Callable) -> list[type[BaseException]]:
    """The user's exception classes that a function refers to, local ones included."""
    captures = _certain_captures(function)
    return captures.exception_classes() if captures else []


@global_compiler_lock
def _certain_captures(*roots: object) -> Captures | None:
    settings = [getattr(numba.config, name) for name in _NUMBA_SETTINGS]
    captures = Captures(toolchain_stamp(), settings, *roots)
    if not captures.is_complete or not device_ledger.vouches_for(captures):
        return None
    if captures.implementations:
        run_as_python = Captures(captures.implementations, enters_kernels=False)
        if not run_as_python.is_pure or has_run_compiled(run_as_python):
            return None
    classes = captures.exception_classes()  # a stored module tells them apart by name
    if len({(cls.__module__, cls.__qualname__) for cls in classes}) < len(classes):
        return None
    return captures
