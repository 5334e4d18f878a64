"""Python runs this as it starts, under `python -m numba_rt cuda` and in that program's children.

It imports nothing of ours until the process imports `numba.cuda`, since most children never do.
"""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType


class _Installer:
    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, cls) if name == "numba.cuda" else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        """A plain module will do, since it is replaced."""

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        ours = sys.modules[module.__name__] = importlib.import_module("numba_rt.cuda")
        ours.install()


def _give_way() -> None:
    """Leave `sys.path` as it would have been, and run the `sitecustomize` that this one hides."""
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    hidden = find_spec(__name__)
    sys.modules[__name__] = module_from_spec(hidden) if hidden else this
    if hidden and hidden.loader:
        hidden.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Installer)  # first, since that one may import numba.cuda
    _give_way()
