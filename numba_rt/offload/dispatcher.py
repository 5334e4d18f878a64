"""The decorator, and the functions that it makes."""

import functools
import sys
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import caching, target_extension
from numba.core.compiler_lock import global_compiler_lock

from .. import config
from ..base import settings
from ..frontend.diagnostics import is_users
from ..kernel_api.constants import constant_parameters
from ..kernels.speed_report import SourceLine, SpeedReport
from ..njit.following_dispatcher import FollowingDispatcher
from ..njit.helper_clones import calling_clones
from ..runtime.creation import asarray
from ..runtime.jax_arrays import is_jax_array
from . import dpnp_objects  # noqa: F401 (its attributes of arrays serve under njit too)
from .declared_calls import DeclaredCalls
from .passed_objects import passed, passed_constant
from .report import heading_of, report_lines
from .target import TARGET_NAME, DpjitTarget, jit_for_target
from .tensor_calls import call_with_tensors, holds_tensor

_MAY_NEED_MARKS = (np.generic, tuple, FunctionType)
_MAY_BE_UNKNOWN = "eEV"  # the characters of float16, bfloat16 and records


class _Cache(caching.FunctionCache):
    """numba's key would not tell this function from the same one under njit."""

    def __init__(self, function: Callable, options: dict) -> None:
        super().__init__(function)
        self._options = options

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        return *super()._index_key(sig, codegen), TARGET_NAME, self._options["boundscheck"]


def _viewed(value: Any) -> Any:
    """numba would take a JAX array for a plain buffer."""
    return asarray(value) if is_jax_array(value) else value


class DpjitFunction(FollowingDispatcher):
    """A numba dispatcher, made by `@dpjit`."""

    def __init__(
        self, py_func: Callable, locals: dict | None = None, targetoptions: dict | None = None
    ) -> None:
        with global_compiler_lock:  # on first need, which keeps `import numba_rt` short
            from .pipeline import DpjitPipeline

        targetoptions = dict(targetoptions or {})  # numba's flags cannot tell False from None
        targetoptions["boundscheck"] = settings.boundscheck(targetoptions.get("boundscheck"))
        super().__init__(py_func, locals, targetoptions, calling_clones(DpjitPipeline))
        self._constants = constant_parameters(py_func)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        call, values = super().__call__, (*args, *kwargs.values()) if kwargs else args
        if "torch" in sys.modules and holds_tensor(values):
            return call_with_tensors(self, args, kwargs)
        if "jax" in sys.modules and any(map(is_jax_array, values)):
            return self(*map(_viewed, args), **{k: _viewed(v) for k, v in kwargs.items()})
        if not self._can_compile:
            declared = self._declared_calls
            if any(map(declared.needs_care, values)):
                return declared.call(call, args, kwargs)
        elif self._constants:
            return self._call_with_constants(args, kwargs)
        else:
            for value in values:
                if (
                    value.dtype.char in _MAY_BE_UNKNOWN
                    if type(value) is np.ndarray
                    else isinstance(value, _MAY_NEED_MARKS)
                    or hasattr(value, "__dataclass_fields__")
                ):
                    return call(*map(passed, args), **{k: passed(v) for k, v in kwargs.items()})
        return call(*args, **kwargs)

    def _call_with_constants(self, args: tuple, kwargs: dict) -> Any:
        bound = self._compiler.pysig.bind(*args, **kwargs)
        self._pass_each(bound.arguments)
        return super().__call__(*bound.args, **bound.kwargs)

    def _pass_each(self, arguments: dict[str, Any]) -> None:
        for name, value in arguments.items():
            class_ = self._constants.get(name)
            arguments[name] = (
                passed_constant(self.__name__, name, value, class_) if class_ else passed(value)
            )

    @functools.cached_property
    def _declared_calls(self) -> DeclaredCalls:
        return DeclaredCalls(self, self._with_signature)

    def _with_signature(self, signature: Any) -> "DpjitFunction":
        variant = DpjitFunction(self.py_func, self.locals, self.targetoptions)
        variant._cache = self._cache
        variant.compile(signature)
        variant.disable_compile()
        return variant

    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func, self.targetoptions)

    def _compile_with(self, bindings: Any, signature: Any) -> Any:
        """A hit in numba's cache comes this way too."""
        known = set(self.overloads)
        entry_point = super()._compile_with(bindings, signature)
        if config.OFFLOAD_DIAGNOSTICS:
            for new in (each for each in self.overloads if each not in known):
                print(self.offload_report(new))
        return entry_point

    def offload_report(self, signature: tuple | None = None) -> str:
        """What became of each prange loop and array operation, for one signature or for all."""
        lines = []
        for known in self.signatures if signature is None else [signature]:
            entries = report_lines(self.overloads[known], self.py_func)
            lines.append(heading_of(self, known))
            lines += [f"  {entry}" for entry in entries or ["no prange loop or array expression"]]
        return "\n".join(lines)

    @global_compiler_lock
    def speed_report(self, /, *args: Any, **kwargs: Any) -> dict[SourceLine, SpeedReport]:
        """For each line that this call would run as a kernel, why that may be slow.

        It compiles the function again, and runs nothing.
        """
        from .speed import speed_reports

        bound = self._compiler.pysig.bind(*args, **kwargs)
        bound.apply_defaults()
        self._pass_each(bound.arguments)
        afresh = DpjitFunction(self.py_func, self.locals, self.targetoptions)
        return speed_reports(afresh, tuple(bound.arguments.values()))

    def parallel_diagnostics(self, signature: tuple | None = None, level: int = 1) -> None:
        """Print `offload_report`, in place of numba's report on its own parallel loops."""
        print(self.offload_report(signature))


def dpjit(signature_or_function: Any = None, **options: Any) -> Any:
    """`numba.njit`, in which prange loops and expressions of USM arrays become kernels.

    They run where their arrays live. The arguments are those of `numba.jit`; `fastmath` and
    `boundscheck` hold in the kernels too. Indices are checked unless `boundscheck=False`.
    """
    for name in ("forceobj", "pipeline_class"):
        if name in options:
            warnings.warn(f"{name} is set for dpjit and is ignored", RuntimeWarning, stacklevel=2)
            del options[name]
    if not options.pop("nopython", True):
        warnings.warn("nopython is set for dpjit and is ignored", RuntimeWarning, stacklevel=2)
    options.pop("parallel", None)  # numba's own parallel loops cannot reach a device
    return jit_for_target(signature_or_function, **options)


def _jit(**options: Any) -> Callable[[Callable], Any]:
    """Compiles what an `@overload` returns. The user's code may offload in its turn."""
    return lambda function: (dpjit if is_users(function) else numba.jit)(**options)(function)


target_extension.dispatcher_registry[DpjitTarget] = DpjitFunction
target_extension.jit_registry[DpjitTarget] = _jit
