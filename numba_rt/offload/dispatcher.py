"""The decorator, and the functions that it makes."""

import warnings
from collections.abc import Callable
from typing import Any

import numba
from numba.core import caching, target_extension
from numba.core.compiler_lock import global_compiler_lock

from .. import config
from ..compiler.diagnostics import is_users
from ..lowering.rebinding import FollowingDispatcher
from . import dpnp_objects  # noqa: F401 (its attributes of arrays serve under njit too)
from .report import report_in

TARGET_NAME = "dpex"


class DpjitTarget(target_extension.CPU):
    """It has the CPU's contexts, and besides its overloads those for `target="dpex"`."""


class _Cache(caching.FunctionCache):
    """numba's key would not tell this function from the same one under njit."""

    def __init__(self, function: Callable, options: dict) -> None:
        super().__init__(function)
        self._options = options

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        checks_bounds = bool(self._options.get("boundscheck")) or config.boundscheck()
        return *super()._index_key(sig, codegen), TARGET_NAME, checks_bounds


class DpjitFunction(FollowingDispatcher):
    """A numba dispatcher, made by `@dpjit`."""

    def __init__(
        self, py_func: Callable, locals: dict | None = None, targetoptions: dict | None = None
    ) -> None:
        with global_compiler_lock:
            from .pipeline import DpjitPipeline

        super().__init__(py_func, locals, targetoptions, DpjitPipeline)

    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func, self.targetoptions)

    def offload_report(self, signature: tuple | None = None) -> str:
        """What became of each prange loop and array expression, for one signature or for all."""
        lines = []
        for known in self.signatures if signature is None else [signature]:
            entries = report_in(self.overloads[known], self.py_func).lines()
            lines.append(f"{self.__name__}({', '.join(map(str, known))})")
            lines += [f"  {entry}" for entry in entries or ["no prange loop or array expression"]]
        return "\n".join(lines)

    def parallel_diagnostics(self, signature: tuple | None = None, level: int = 1) -> None:
        """Print `offload_report`, in place of numba's report on its own parallel loops."""
        print(self.offload_report(signature))


def dpjit(signature_or_function: Any = None, **options: Any) -> Any:
    """`numba.njit`, in which prange loops and expressions of USM arrays become kernels.

    They run where their arrays live. The arguments are those of `numba.jit`; `fastmath` and
    `boundscheck` hold in the kernels too.
    """
    for name in ("forceobj", "pipeline_class"):
        if name in options:
            warnings.warn(f"{name} is set for dpjit and is ignored", RuntimeWarning, stacklevel=2)
            del options[name]
    if not options.pop("nopython", True):
        warnings.warn("nopython is set for dpjit and is ignored", RuntimeWarning, stacklevel=2)
    options.pop("parallel", None)  # numba's own parallel loops cannot reach a device
    return numba.jit(signature_or_function, nopython=True, _target=TARGET_NAME, **options)


def _jit(**options: Any) -> Callable[[Callable], Any]:
    """Compiles what an `@overload` returns. The user's code may offload in its turn."""
    return lambda function: (dpjit if is_users(function) else numba.jit)(**options)(function)


target_extension.target_registry[TARGET_NAME] = DpjitTarget
target_extension.dispatcher_registry[DpjitTarget] = DpjitFunction
target_extension.jit_registry[DpjitTarget] = _jit
