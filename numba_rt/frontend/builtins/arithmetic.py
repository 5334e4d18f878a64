"""Arithmetic that numba leaves undefined, inexact, raising or bound to the host."""

import math
import operator as op
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from ..target.overrides import override
from .support import hinted_unless_constant

_INTEGERS = (types.Integer, types.Integer)
_COMPLEXES = (types.Complex, types.Complex)
NEGATIVE_POWER = "integers to negative integer powers are not allowed; make the base a float"
# Up to here a float's integer power is a product, whose error stays within OpenCL's 16 ULP.
_MAX_MULTIPLIED_EXPONENT = 16


def _operands(context: Any, builder: Any, signature: Any, args: Any, type_: Any = None) -> list:
    pairs = zip(args, signature.args, strict=True)
    return [context.cast(builder, v, from_, type_ or signature.return_type) for v, from_ in pairs]


def _wrapping(instruction: str) -> Callable:
    """numba lets LLVM assume that signed integers never overflow; hashes rely on it."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*_operands(context, builder, signature, args))

    return lower


override(op.add, op.iadd, on=_INTEGERS)(_wrapping("add"))
override(op.sub, op.isub, on=_INTEGERS)(_wrapping("sub"))
override(op.mul, op.imul, on=_INTEGERS)(_wrapping("mul"))


# A count beyond the width shifts every bit out, as in NumPy.


@override(op.lshift, op.ilshift, on=_INTEGERS)
def _shift_left(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value, count = _operands(context, builder, signature, args)
    fits = builder.icmp_unsigned("<", count, count.type(count.type.width))
    return builder.select(fits, builder.shl(value, count), value.type(0))


@override(op.rshift, op.irshift, on=_INTEGERS)
def _shift_right(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value, count = _operands(context, builder, signature, args)
    fits = builder.icmp_unsigned("<", count, count.type(count.type.width))
    if signature.return_type.signed:
        return builder.ashr(value, builder.select(fits, count, count.type(count.type.width - 1)))
    return builder.select(fits, builder.lshr(value, count), value.type(0))


def _floor_divide(builder: Any, a: Any, b: Any, signed: bool) -> tuple[Any, Any]:
    """NumPy's quotient and remainder, with no branch."""
    zero, one = b.type(0), b.type(1)
    if isinstance(b, ir.Constant) and b.constant > 0 and b.constant.bit_count() == 1:
        shift = builder.ashr if signed else builder.lshr
        return shift(a, b.type(b.constant.bit_length() - 1)), builder.and_(
            a, b.type(b.constant - 1)
        )

    by_zero = builder.icmp_signed("==", b, zero)
    if not signed:
        divisor = builder.select(by_zero, one, b)
        return builder.select(by_zero, zero, builder.udiv(a, divisor)), builder.urem(a, divisor)

    # The hardware traps on zero, and on the least integer divided by -1.
    special = builder.or_(by_zero, builder.icmp_signed("==", b, b.type(-1)))
    divisor = builder.select(special, one, b)
    quotient, remainder = builder.sdiv(a, divisor), builder.srem(a, divisor)
    rounded_up = builder.and_(
        builder.icmp_signed("!=", remainder, zero),
        builder.icmp_signed("<", builder.xor(remainder, b), zero),
    )
    quotient = builder.sub(quotient, builder.zext(rounded_up, b.type))
    remainder = builder.add(remainder, builder.select(rounded_up, b, zero))
    quotient = builder.mul(quotient, builder.select(special, b, one))
    return (
        hinted_unless_constant(builder, "quotient", quotient, a, b),
        hinted_unless_constant(builder, "remainder", remainder, a, b),
    )


@override(op.floordiv, op.ifloordiv, on=_INTEGERS)
def _integer_quotient(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    a, b = _operands(context, builder, signature, args)
    return _floor_divide(builder, a, b, signature.return_type.signed)[0]


@override(op.mod, op.imod, on=_INTEGERS)
def _integer_remainder(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    a, b = _operands(context, builder, signature, args)
    return _floor_divide(builder, a, b, signature.return_type.signed)[1]


@override(divmod, on=_INTEGERS)
def _integer_divmod(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    type_ = signature.return_type.dtype
    a, b = _operands(context, builder, signature, args, type_)
    return cgutils.pack_array(builder, _floor_divide(builder, a, b, type_.signed))


def _sign_and_magnitude(context: Any, builder: Any, value: Any, type_: Any) -> tuple[Any, Any]:
    value = context.cast(builder, value, type_, types.int64)
    negative = cgutils.is_neg_int(builder, value) if type_.signed else cgutils.false_bit
    if isinstance(value, ir.Constant) and type_.signed:
        return negative, value.type(abs(value.constant))
    return negative, builder.select(negative, builder.neg(value), value)


def _square_and_multiply(builder: Any, base: Any, exponent: Any, multiply: Callable) -> Any:
    if isinstance(exponent, ir.Constant):
        result = base.type(1)
        for bit in range(exponent.constant.bit_length()):
            result = multiply(result, base) if exponent.constant >> bit & 1 else result
            base = multiply(base, base)
        return result

    result, square, bits = (
        cgutils.alloca_once_value(builder, v) for v in (base.type(1), base, exponent)
    )
    step, done = builder.append_basic_block("power"), builder.append_basic_block("power.done")
    builder.branch(step)
    builder.position_at_end(step)
    product, factor, remaining = builder.load(result), builder.load(square), builder.load(bits)
    odd = builder.trunc(remaining, cgutils.bool_t)
    builder.store(builder.select(odd, multiply(product, factor), product), result)
    builder.store(multiply(factor, factor), square)
    remaining = builder.lshr(remaining, remaining.type(1))
    builder.store(remaining, bits)
    builder.cbranch(cgutils.is_not_null(builder, remaining), step, done)
    builder.position_at_end(done)
    return builder.load(result)


@override(op.pow, op.ipow, pow, on=_INTEGERS)
def _integer_power(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Exact. A negative exponent is an error, as in NumPy, unless the base is 1 or -1."""
    type_ = signature.return_type
    base = context.cast(builder, args[0], signature.args[0], type_)
    negative, exponent = _sign_and_magnitude(context, builder, args[1], signature.args[1])
    power = _square_and_multiply(builder, base, exponent, builder.mul)

    is_unit = builder.icmp_signed("==", base, base.type(1))
    if signature.args[0].signed:
        is_unit = builder.or_(is_unit, builder.icmp_signed("==", base, base.type(-1)))
    is_fraction = builder.and_(negative, builder.not_(is_unit))
    if context.is_cuda:  # numba's results
        pole = base.type(1 << (type_.bitwidth - 1))
        cut = builder.select(cgutils.is_null(builder, base), pole, base.type(0))
        return builder.select(is_fraction, cut, power)
    with cgutils.if_unlikely(builder, is_fraction):
        context.call_conv.return_user_exc(builder, ValueError, (NEGATIVE_POWER,))
    return power


@override(op.pow, op.ipow, pow, math.pow, on=(types.Float, types.Integer))
def _float_power(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A float32 never passes through float64."""
    base = context.cast(builder, args[0], signature.args[0], signature.return_type)
    negative, exponent = _sign_and_magnitude(context, builder, args[1], signature.args[1])
    result = cgutils.alloca_once_value(builder, base.type(0))
    is_small = builder.icmp_unsigned("<=", exponent, exponent.type(_MAX_MULTIPLIED_EXPONENT))
    with builder.if_then(is_small):
        power = _square_and_multiply(builder, base, exponent, builder.fmul)
        builder.store(builder.select(negative, builder.fdiv(base.type(1), power), power), result)
    # The reciprocal of a product that overflowed may be a subnormal number.
    is_lost = builder.and_(negative, builder.fcmp_ordered("==", builder.load(result), base.type(0)))
    with builder.if_then(builder.or_(builder.not_(is_small), is_lost)):
        # An exponent loses its last bit as a float, so that bit is multiplied in apart.
        even = builder.uitofp(builder.and_(exponent, exponent.type(-2)), base.type)
        even = builder.select(negative, builder.fneg(even), even)
        power = builder.call(
            builder.module.declare_intrinsic("llvm.pow", [base.type]), [base, even]
        )
        whole = builder.select(negative, builder.fdiv(power, base), builder.fmul(power, base))
        builder.store(builder.select(builder.trunc(exponent, cgutils.bool_t), whole, power), result)
    return builder.load(result)


@override(op.truediv, op.itruediv, on=_COMPLEXES)
def _complex_quotient(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    def divide(a: complex, b: complex) -> complex:
        """Smith's method, which avoids overflow in the denominator."""
        if abs(b.real) >= abs(b.imag):
            if b.real == 0:
                return complex(a.real / abs(b.real), a.imag / abs(b.real))
            ratio = b.imag / b.real
            scale = b.real + b.imag * ratio
            return complex((a.real + a.imag * ratio) / scale, (a.imag - a.real * ratio) / scale)
        ratio = b.real / b.imag
        scale = b.real * ratio + b.imag
        return complex((a.real * ratio + a.imag) / scale, (a.imag * ratio - a.real) / scale)

    return context.compile_internal(builder, divide, signature, args)


@override(op.pow, op.ipow, pow, on=_COMPLEXES)
def _complex_power(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    number = signature.return_type
    zero, one, undefined = number(0), number(1), number(complex(math.nan, math.nan))
    largest_product = number.underlying_float(100)

    def power(a: complex, b: complex) -> complex:
        if b == zero:
            return one
        if a == zero:
            return zero if b.real > zero.real else undefined
        if b.imag == zero.real and abs(b.real) < largest_product and not b.real % one.real:
            bits, result = int(abs(b.real)), a
            for _ in range(bits - 1):
                result = result * a
            return result if b.real > zero.real else one / result
        logarithm = b * complex(math.log(abs(a)), math.atan2(a.imag, a.real))
        length = math.exp(logarithm.real)
        return complex(length * math.cos(logarithm.imag), length * math.sin(logarithm.imag))

    def square(a: complex, b: complex) -> complex:
        return a * a

    exponent = context.make_complex(builder, signature.args[1], args[1])
    is_square = builder.and_(
        builder.fcmp_ordered("==", exponent.real, exponent.real.type(2)),
        builder.fcmp_ordered("==", exponent.imag, exponent.imag.type(0)),
    )
    result = cgutils.alloca_once(builder, args[0].type)
    with builder.if_else(is_square) as arms:  # so that z ** 2 folds to a product
        for arm, implementation in zip(arms, (square, power), strict=True):
            with arm:
                value = context.compile_internal(builder, implementation, signature, args)
                builder.store(value, result)
    return builder.load(result)
