"""`install`, which makes every import under `numba.cuda` give this package's module."""

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

import numba

_THEIRS, _OURS = "numba.cuda", __name__.rpartition(".")[0]
_FOLDER = os.path.dirname(__file__)


def _our_name(name: str) -> str:
    return _OURS + name.removeprefix(_THEIRS)


class _Alias:
    def create_module(self, spec: ModuleSpec) -> None:
        """A plain module will do, since it is replaced."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_our_name(module.__name__))


class _Finder:
    """It must import nothing. Python calls it with a lock that other threads' imports need."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name == _THEIRS:
            return ModuleSpec(name, _Alias())  # type: ignore[arg-type]
        # A program may have put a package of its own there, as a stand-in.
        if not name.startswith(f"{_THEIRS}.") or not any(p.startswith(_FOLDER) for p in path or ()):
            return None
        if PathFinder.find_spec(_our_name(name), path) is None:
            raise ModuleNotFoundError(
                f"No module named {name!r}: numba_rt.cuda stands in for numba.cuda here, and has "
                "no such module",
                name=name,
            )
        return ModuleSpec(name, _Alias())  # type: ignore[arg-type]


def install() -> None:
    """From now on `numba.cuda` and all below it are this package's, throughout the process.

    Raises RuntimeError if numba's own has been imported. A second call does nothing.
    """
    ours = sys.modules[_OURS]
    if sys.modules.setdefault(_THEIRS, ours) is not ours:
        raise RuntimeError(
            "numba_rt.cuda.install() comes too late: numba.cuda has been imported, and what has "
            "imported it would go on using it. Call install() ahead of those imports, or start the "
            "program with `python -m numba_rt cuda`"
        )
    numba.cuda = ours
    if _Finder not in sys.meta_path:  # ahead of the finder of the package numba-cuda
        sys.meta_path.insert(0, _Finder)
