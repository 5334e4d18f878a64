"""Math functions under neutral names, in place of the host symbols that numba calls."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing import templates
from numba.cpython.mathimpl import is_finite

from .ir import builtins
from .overrides import override

_INTRINSICS = frozenset(
    "sqrt exp exp2 log log2 log10 pow sin cos tan asin acos atan atan2 sinh cosh tanh floor "
    "ceil trunc rint fabs copysign ldexp".split()
)
_LIBRARY = frozenset(
    "asinh acosh atanh cbrt erf erfc expm1 log1p hypot lgamma tgamma nextafter fmod".split()
)
_CONTRACTED = ("fadd", "fsub", "fmul")

typing_registry = templates.Registry()


def math_callee(module: ir.Module, name: str, type_: ir.FunctionType) -> ir.Function:
    suffix = type_.return_type.intrinsic_name + (".i32" if name == "ldexp" else "")
    prefix = "llvm." if name in _INTRINSICS else builtins.MATH
    return cgutils.get_or_insert_function(module, type_, f"{prefix}{name}.{suffix}")


def _math_name(callee: ir.Function) -> str | None:
    """What a C function computes: `erff` and `erf` are both "erf"."""
    name = callee.name.replace("numba_gamma", "tgamma").removeprefix("numba_")
    if isinstance(callee.return_value.type, ir.FloatType):
        name = name.removesuffix("f")
    return name if name in _INTRINSICS or name in _LIBRARY else None


def neutralise(module: ir.Module) -> None:
    """Rename calls of libm, and allow fused multiply-add."""
    for function in list(module.functions):
        for block in function.blocks:
            for instruction in block.instructions:
                if instruction.opname in _CONTRACTED and not instruction.flags:
                    instruction.flags.append("contract")
                callee = instruction.callee if instruction.opname == "call" else None
                if isinstance(callee, ir.Function) and (name := _math_name(callee)):
                    instruction.callee = math_callee(module, name, callee.function_type)


@typing_registry.register_global(math.fmod)
class _Binary(templates.ConcreteTemplate):
    cases = tuple(type_(type_, type_) for type_ in (types.float64, types.float32))


@typing_registry.register_global(math.cbrt)
class _Unary(templates.ConcreteTemplate):
    cases = tuple(type_(type_) for type_ in (types.float64, types.float32))


def _calling(name: str) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        type_ = ir.FunctionType(args[0].type, [arg.type for arg in args])
        return builder.call(math_callee(builder.module, name, type_), args)

    return lower


override(math.fmod, on=(types.Float, types.Float))(_calling("fmod"))
override(math.cbrt, on=(types.Float,))(_calling("cbrt"))
override(math.hypot, on=(types.Float, types.Float))(_calling("hypot"))


@override(math.frexp, on=(types.Float,))
def _frexp(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (value,) = args
    width = signature.args[0].bitwidth
    fraction_bits, bias = (23, 127) if width == 32 else (52, 1023)
    integer = ir.IntType(width)
    exponent_mask = integer(2 * bias + 1 << fraction_bits)

    # A subnormal is first scaled into the normal range.
    is_tiny = cgutils.is_null(builder, builder.and_(builder.bitcast(value, integer), exponent_mask))
    scaled = builder.select(is_tiny, builder.fmul(value, value.type(2.0**width)), value)
    bits = builder.bitcast(scaled, integer)
    biased = builder.lshr(builder.and_(bits, exponent_mask), integer(fraction_bits))
    offset = builder.select(is_tiny, integer(bias - 1 + width), integer(bias - 1))
    exponent = builder.trunc(builder.sub(biased, offset), cgutils.int32_t)
    half = integer(bias - 1 << fraction_bits)
    fraction = builder.or_(builder.and_(bits, builder.not_(exponent_mask)), half)

    is_regular = builder.and_(
        is_finite(builder, value), builder.fcmp_ordered("!=", value, value.type(0))
    )
    parts = [
        builder.select(is_regular, builder.bitcast(fraction, value.type), value),
        builder.select(is_regular, exponent, exponent.type(0)),
    ]
    return context.make_tuple(builder, signature.return_type, parts)
