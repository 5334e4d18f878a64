"""Digests that are equal in two processes only if a function compiles to the same kernel."""

import hashlib
import os
import platform
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import llvmlite
import llvmlite.binding
import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from ... import __version__, _core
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


def toolchain_stamp() -> str:
    """A digest of the versions in use, and of the sizes and times of this package's files."""
    return _STAMP


def _source_files(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            yield entry.path
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _source_files(entry.path)


def _stamp() -> str:
    versions = [__version__, numba.__version__, llvmlite.__version__, np.__version__, sys.version]
    system = [llvmlite.binding.llvm_version_info, platform.machine(), sys.flags.optimize]
    package = str(Path(__file__).parents[2])
    statuses = map(os.stat, [_core.__file__, *sorted(_source_files(package))])
    files = [(status.st_size, status.st_mtime_ns) for status in statuses]
    return hashlib.sha256(repr([versions, system, files]).encode()).hexdigest()


# Taken at import, so that it describes the code that runs even if the files change later.
_STAMP = _stamp()
