"""What tells this installation's compiled code from any other's."""

import hashlib
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

import llvmlite
import llvmlite.binding
import numba
import numpy as np

from .. import __version__, _core


def toolchain_stamp() -> str:
    """A digest of the versions in use, and of the sizes and times of this package's files."""
    return _STAMP


def _source_files(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            yield entry.path
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _source_files(entry.path)


def stamp_of(package: Path) -> str:
    """What `toolchain_stamp` would be if the Python files were those in this folder."""
    versions = [__version__, numba.__version__, llvmlite.__version__, np.__version__, sys.version]
    system = [llvmlite.binding.llvm_version_info, platform.machine(), sys.flags.optimize]
    statuses = map(os.stat, [_core.__file__, *sorted(_source_files(str(package)))])
    files = [(status.st_size, status.st_mtime_ns) for status in statuses]
    return hashlib.sha256(repr([versions, system, files]).encode()).hexdigest()


# Taken at import, so that it describes the code that runs even if the files change later.
_STAMP = stamp_of(Path(__file__).parents[1])
