"""Digests that are equal in two processes only if a function compiles to the same kernel."""

from collections.abc import Callable

import numba
from numba.core.compiler_lock import global_compiler_lock

from ...base.toolchain import toolchain_stamp
from .compiled_state import device_state
from .dependencies import Dependencies, has_run_compiled, span_of
from .facts import Span

_NUMBA_SETTINGS = ("BOUNDSCHECK", "DISABLE_JIT", "EXTEND_VARIABLE_LIFETIMES", "JIT_COVERAGE")


def fingerprint(function: object, *extras: object) -> str | None:
    """A digest of the toolchain, `extras`, a function and all that it refers to, as they are now.

    `extras` are plain values, such as options and numba types. The result is None where it
    would not be certain: the function reaches an object of an unknown kind, an extension that
    may be impure, or something of which numba still holds an older state.

    Whoever stores a result under a fingerprint takes it before and after compiling, and stores
    only if the two are equal.
    """
    dependencies = _certain_dependencies(function, *extras)
    return dependencies and dependencies.digest()


def fingerprint_anywhere(function: Callable, *extras: object) -> tuple[str, list[Span]] | None:
    """A `fingerprint` that stays the same when code moves, and where all that code is now.

    The function's own span is the first.
    """
    if (dependencies := _certain_dependencies(function, *extras)) is None:
        return None
    return dependencies.digest_anywhere(), [span_of(function.__code__), *dependencies.spans()]


def exception_classes(function: Callable) -> list[type[BaseException]]:
    """The user's exception classes that a function refers to, local ones included."""
    dependencies = _certain_dependencies(function)
    return dependencies.exception_classes() if dependencies else []


@global_compiler_lock
def _certain_dependencies(*roots: object) -> Dependencies | None:
    settings = [getattr(numba.config, name) for name in _NUMBA_SETTINGS]
    dependencies = Dependencies(toolchain_stamp(), settings, *roots)
    if not dependencies.is_complete or not device_state.vouches_for(dependencies):
        return None
    if dependencies.implementations:
        run_as_python = Dependencies(dependencies.implementations, enters_kernels=False)
        if not run_as_python.is_pure or has_run_compiled(run_as_python):
            return None
    classes = dependencies.exception_classes()  # a stored module tells them apart by name
    if len({(cls.__module__, cls.__qualname__) for cls in classes}) < len(classes):
        return None
    return dependencies
