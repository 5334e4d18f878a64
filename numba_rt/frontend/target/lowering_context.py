"""The context in which numba lowers device code."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import base, callconv, cpu, types
from numba.core.errors import UnsupportedError
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.runtime.context import NRTContext

from ...types.device_values import DeviceValue
from . import math_calls, overrides
from .casts import cast_fields, float_to_integer, is_float_to_integer, saturated
from .code_library import KernelCodegen
from .constant_arrays import constant_array
from .date_units import cast_date, is_date_cast
from .element_rules import element_lowering
from .fault_codes import KernelCallConv


class _UncountedNRT(NRTContext):
    """A kernel's arrays are kept alive by its launch."""

    def incref(self, builder: Any, typ: Any, value: Any) -> None:
        pass

    def decref(self, builder: Any, typ: Any, value: Any) -> None:
        pass


class LoweringContext(cpu.CPUContext):
    allow_dynamic_globals = False
    is_cuda = False
    """Whether an integer that cannot hold a result gets what it would on NVIDIA's cards."""

    def init(self) -> None:
        self.is32bit = False
        self._internal_codegen = KernelCodegen()

    def load_additional_registries(self) -> None:
        # Otherwise this context would build the process-wide NRT, and break every njit.
        rtsys.initialize(cpu_target.target_context)
        super().load_additional_registries()
        self.install_registry(overrides.lowering_registry)

    def subtarget(self, **options: Any) -> Any:
        # numba's internal helpers would otherwise raise on division by zero.
        options["error_model"] = callconv.create_error_model("numpy", self)
        return super().subtarget(**options)

    def compile_subroutine(self, *args: Any, **options: Any) -> Any:
        # All kernels share these, so they must not depend on which kind asks first.
        context = self.subtarget(is_cuda=False) if self.is_cuda else self
        return cpu.CPUContext.compile_subroutine(context, *args, **options)

    @property
    def enable_boundscheck(self) -> bool:
        return False  # `builtins.indexing` makes the checks

    @enable_boundscheck.setter
    def enable_boundscheck(self, value: bool) -> None:
        pass

    @property
    def call_conv(self) -> KernelCallConv:
        return KernelCallConv(self)

    @property
    def nrt(self) -> NRTContext:
        return _UncountedNRT(self, True)

    def get_function(self, fn: Any, sig: Any, _firstcall: bool = True) -> Any:
        if isinstance(sig, overrides.LoweredSignature):
            return base._wrap_impl(sig.lowering, self, sig)
        sig = sig.as_function()
        lowering = element_lowering(fn, sig.args) or overrides.find_override(fn, sig.args)
        if lowering is None:
            return super().get_function(fn, sig, _firstcall)
        return base._wrap_impl(lowering, self, sig)

    def get_setattr(self, attr: str, sig: Any) -> Any:
        lowering = overrides.find_override(setattr, sig.args)
        if lowering is None:
            return super().get_setattr(attr, sig)
        return lambda builder, args: lowering(self, builder, sig, [args[0], attr, args[1]])

    def numbas_setattr(self, name: str, signature: Any) -> Any:
        """The lowering that an override of `setattr` replaces."""
        return super().get_setattr(name, signature)

    def cast(self, builder: Any, val: Any, fromty: Any, toty: Any) -> Any:
        if is_date_cast(fromty, toty):
            return cast_date(self, builder, val, fromty, toty)
        if is_float_to_integer(fromty, toty):
            convert = saturated if self.is_cuda else float_to_integer
            return convert(builder, val, types.unliteral(toty))
        if isinstance(fromty, types.BaseNamedTuple) and isinstance(toty, types.BaseTuple):
            return cast_fields(self, builder, val, fromty, toty)
        if isinstance(fromty, types.IntEnumMember) and isinstance(toty, types.Number):
            fromty = fromty.dtype  # numba allows the conversion, and lowers it only to integers
        return super().cast(builder, val, fromty, toty)

    def numbas_function(self, function: Any, signature: Any) -> Any:
        """The lowering that an override replaces."""
        return super().get_function(function, signature, False)

    def numbas_overload(self, function: Callable, signature: Any) -> Any:
        """`numbas_function`, for a function that numba implements with `@overload`."""
        return self.numbas_function(self.typing_context.resolve_value_type(function), signature)

    def get_constant_generic(self, builder: Any, ty: Any, val: Any) -> Any:
        if isinstance(ty, types.Dispatcher):  # numba would embed the object's address
            return self.get_dummy_value()
        if isinstance(val, DeviceValue):
            return val.emit(builder)
        return super().get_constant_generic(builder, ty, val)

    def make_constant_array(self, builder: Any, typ: Any, ary: np.ndarray) -> Any:
        return constant_array(self, builder, typ, ary)

    def get_ufunc_info(self, ufunc_key: Any) -> dict:
        replaced = overrides.UFUNC_LOOPS.get(ufunc_key, {})
        loops = super().get_ufunc_info(ufunc_key)
        return {
            codes: replaced.get(np.dtype(codes[-1]).kind, loop) for codes, loop in loops.items()
        }

    def add_dynamic_addr(self, builder: Any, intaddr: int, info: str) -> Any:
        raise UnsupportedError("it refers to an object in the host's memory")

    def get_python_api(self, builder: Any) -> Any:
        raise UnsupportedError("it needs the Python interpreter")

    def post_lowering(self, mod: Any, library: Any) -> None:
        math_calls.neutralise(mod)

    def get_executable(self, library: Any, fndesc: Any, env: Any) -> Callable:
        """numba uses this only as the key of a compiled function."""
        return functools.partial(_refuse_call, fndesc.qualname)


def _refuse_call(name: str, *args: object) -> None:
    raise TypeError(f"{name} is device code")
