"""The functions of `math` that numba lacks, or leaves to the host."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing import templates
from numba.cpython.mathimpl import is_finite

from ...kernel_api import fma
from ..target.math_calls import math_callee
from ..target.overrides import override, typing_registry


@typing_registry.register_global(math.fmod)
@typing_registry.register_global(math.remainder)
class _Binary(templates.ConcreteTemplate):
    cases = tuple(type_(type_, type_) for type_ in (types.float64, types.float32))


@typing_registry.register_global(math.cbrt)
class _Unary(templates.ConcreteTemplate):
    cases = tuple(type_(type_) for type_ in (types.float64, types.float32))


@typing_registry.register_global(math.modf)
class _Parts(templates.ConcreteTemplate):
    cases = tuple(types.UniTuple(type_, 2)(type_) for type_ in (types.float64, types.float32))


class _Fused(templates.AbstractTemplate):
    def generic(self, args: tuple, kws: dict) -> Any:
        reals = types.Float | types.Integer | types.Boolean
        if len(args) != 3 or kws or not all(isinstance(arg, reals) for arg in args):
            return None
        type_ = types.float32 if set(args) == {types.float32} else types.float64
        return type_(type_, type_, type_)


def _calling(name: str) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        type_ = ir.FunctionType(args[0].type, [arg.type for arg in args])
        return builder.call(math_callee(builder.module, name, type_), args)

    return lower


override(math.fmod, on=(types.Float, types.Float))(_calling("fmod"))
override(math.cbrt, on=(types.Float,))(_calling("cbrt"))
override(math.hypot, on=(types.Float, types.Float))(_calling("hypot"))
override(math.remainder, on=(types.Float, types.Float))(_calling("remainder"))
for _fma in {fma, getattr(math, "fma", fma)}:  # Python 3.13 has it
    typing_registry.register_global(_fma)(_Fused)
    override(_fma, on=(types.Float,) * 3)(_calling("fma"))


@override(math.modf, on=(types.Float,))
def _modf(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (value,) = args
    whole = _calling("trunc")(context, builder, signature, args)
    is_whole = builder.fcmp_ordered("==", whole, value)  # as infinity is
    rest = builder.select(is_whole, value.type(0), builder.fsub(value, whole))
    fraction = _calling("copysign")(context, builder, signature, [rest, value])
    return context.make_tuple(builder, signature.return_type, [fraction, whole])


@override(round, on=(types.Float,))
def _round(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    rounded = _calling("rint")(context, builder, signature, args)
    return context.cast(builder, rounded, signature.args[0], signature.return_type)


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
