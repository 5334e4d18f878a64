"""How the part of a dpjit function that stays on the host is lowered.

Its integers have the kernel language's arithmetic. numba's traps on the least integer modulo -1,
and lets LLVM assume that nothing overflows.
"""

import copy
import functools
import operator as op
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba.core import base, callconv, cgutils, compiler, cpu, types

from ..frontend import builtins
from ..frontend.options import Options
from ..frontend.target import overrides
from ..frontend.target.casts import cast_fields, float_to_integer, is_float_to_integer
from ..ir.source_lines import SourceLocation
from .device_code import function_of_source
from .host_indexing import checking_first, is_indexing

_DIVISIONS = (op.floordiv, op.ifloordiv, op.mod, op.imod, divmod)


def with_class(context: cpu.CPUContext, class_: type) -> cpu.CPUContext:
    """A copy that shares the registries and the code generator."""
    changed = copy.copy(context)
    changed.__class__ = class_
    return changed


class HostContext(cpu.CPUContext):
    is_cuda = False
    """As in a kernel's context, some of whose lowerings it shares."""

    def compile_subroutine(
        self,
        builder: Any,
        impl: Callable,
        sig: Any,
        locals: dict | None = None,
        flags: Any = None,
        caching: bool = True,
    ) -> Any:
        """What numba keeps serves njit too, so it must not have our rules."""
        if (impl.__module__ or "").startswith(builtins.__name__):  # written for a kernel's rules
            flags, caching = compiler.Flags(), False
            flags.error_model = "numpy"
        context = with_class(self, cpu.CPUContext if caching else HostContext)
        context.enable_boundscheck = False
        return cpu.CPUContext.compile_subroutine(
            context, builder, impl, sig, locals, flags, caching
        )

    def get_function(self, fn: Any, sig: Any, _firstcall: bool = True) -> Any:
        key, sig = getattr(fn, "typing_key", fn), sig.as_function()
        if self.enable_boundscheck and is_indexing(key, sig):
            return checking_first(self, sig, super().get_function(fn, sig, _firstcall))
        lowering: Any = None
        if len(sig.args) == 1 and isinstance(sig.args[0], types.RangeType):
            lowering = overrides.find_override(fn, sig.args)
        elif len(sig.args) == 2 and all(isinstance(t, types.Integer) for t in sig.args):
            lowering = overrides.find_override(fn, sig.args)
            lowering = lowering and functools.partial(_checked, key, lowering)
        elif not self.error_model.raise_on_fp_zero_division and _are_complex(sig.args):
            lowering = overrides.find_override(fn, sig.args)  # numba's division always raises
        if lowering is None:
            return super().get_function(fn, sig, _firstcall)
        return base._wrap_impl(lowering, self, sig)

    def get_ufunc_info(self, ufunc_key: Any) -> dict:
        kernels = overrides.UFUNC_LOOPS.get(ufunc_key, {})
        replaced = {kind: functools.partial(_as_numpy, loop) for kind, loop in kernels.items()}
        return {
            codes: loop if "m" in codes else replaced.get(np.dtype(codes[-1]).kind, loop)
            for codes, loop in super().get_ufunc_info(ufunc_key).items()
        }

    def cast(self, builder: Any, val: Any, fromty: Any, toty: Any) -> Any:
        if is_float_to_integer(fromty, toty):
            return float_to_integer(builder, val, types.unliteral(toty))
        if isinstance(fromty, types.BaseNamedTuple) and isinstance(toty, types.BaseTuple):
            return cast_fields(self, builder, val, fromty, toty)
        return super().cast(builder, val, fromty, toty)


def _are_complex(operands: Sequence[types.Type]) -> bool:
    return len(operands) == 2 and all(isinstance(type_, types.Complex) for type_ in operands)


def _checked(
    function: object, lowering: Callable, context: Any, builder: Any, signature: Any, args: Any
) -> Any:
    """Unlike a kernel, host code raises when it divides by zero."""
    if function in _DIVISIONS:
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, args[1])):
            context.error_model.fp_zero_division(builder, ("integer division or modulo by zero",))
    return lowering(context, builder, signature, args)


def _as_numpy(loop: Callable, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A ufunc does not raise on division by zero."""
    error_model = callconv.create_error_model("numpy", context)
    return loop(context.subtarget(error_model=error_model), builder, signature, args)


class _Pipeline(compiler.Compiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.targetctx = with_class(self.state.targetctx, HostContext)


def host_function(
    location: SourceLocation,
    parameters: Sequence[str],
    lines: Sequence[str],
    names: dict,
    options: Options,
) -> Any:
    """`function_of_source`, for the host."""
    function = function_of_source(location, parameters, lines, {"_np": np, **names}).py_func
    # Functions from numba's cache meet in one process, where equal names would be one symbol.
    function.__qualname__ += f"_{uuid.uuid4().hex}"
    return numba.njit(
        pipeline_class=_Pipeline,
        error_model="numpy",
        fastmath=set(options.fastmath),
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )(function)
