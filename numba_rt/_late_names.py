"""The hook for names that are imported on first use: executables, tuning, and numba-dpex's.

That keeps `import numba_rt` short. `compat` is imported by the first look-up that would else fail,
and `computing` by the first of NumPy's functions that is given a USMArray.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from numba.core.compiler_lock import global_compiler_lock
from numba.core.target_extension import target_registry

from .base.dpex_older_names import older_name_advice
from .base.dpex_paths import OLD_MODULES, is_old_path
from .njit.cache_guards import miss_if_loading
from .runtime.numpy_methods import call_numpy

_PACKAGE = __name__.partition(".")[0]
_MODULES_WITH_OLD_NAMES = ("", ".kernel_api", ".types")
_MODULES_OF_NAMES = {
    **dict.fromkeys(("TunedKernel", "autotune"), ".algorithms.tuning.tuned_kernel"),
    **dict.fromkeys(("Batch", "compile_batch"), ".executable.batch"),
    "capture": ".executable.capture",
    **dict.fromkeys(("Profile", "profile"), ".executable.profile"),
    "Executable": ".executable.executable",
    "ReplayReport": ".executable.comparison",
}


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        """A plain module will do."""

    def exec_module(self, module: ModuleType) -> None:
        from .compat import paths

        paths.fill(module)


class _Finder:
    """The last on `sys.meta_path`, so it sees only the imports that would fail.

    It must import nothing. Python calls it with a lock that every other thread's imports need.
    """

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        below = name.removeprefix(_PACKAGE)
        if not name.startswith(f"{_PACKAGE}."):
            return None
        if advice := older_name_advice(below[1:]):
            raise ModuleNotFoundError(advice)  # `from numba_rt import barrier` ends here too
        if not is_old_path(below):
            miss_if_loading()
            return None
        return ModuleSpec(name, _Loader(), is_package=below not in OLD_MODULES)  # type: ignore[arg-type]


def _attribute(module: str, name: str) -> object:
    if name.startswith("_"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    with global_compiler_lock:
        if module == _PACKAGE and name in _MODULES_OF_NAMES:
            value = getattr(importlib.import_module(_MODULES_OF_NAMES[name], _PACKAGE), name)
            return vars(sys.modules[module]).setdefault(name, value)
        from .compat import paths

        return paths.old_attribute(module, name)


@call_numpy.implement
def _first_call(function: Callable, /, *args: Any, **kwargs: Any) -> Any:
    with global_compiler_lock:
        from .computing.dispatch import dispatch

    return call_numpy.implement(dispatch)(function, *args, **kwargs)


def install() -> None:
    for suffix in _MODULES_WITH_OLD_NAMES:
        module = importlib.import_module(_PACKAGE + suffix)
        vars(module)["__getattr__"] = functools.partial(_attribute, module.__name__)
    names = vars(sys.modules[_PACKAGE])
    names["__dir__"] = lambda: list({*names, *_MODULES_OF_NAMES})
    sys.meta_path.append(_Finder)
    # An extension may spell out this target's name, and import nothing.
    target_registry["spirv"] = target_registry[_PACKAGE]
