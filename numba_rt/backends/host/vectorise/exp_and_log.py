"""Exponentials and logarithms for a gang, as straight vector code.

libmvec promises 4 units in the last place, and OpenCL allows these only 2 or 3. Each reduces its
argument by a power of two, and sums a Taylor series. None relies on a fused multiply-add, and none
carries a fast-math flag, so LLVM keeps the order that cancels their rounding errors.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from ....ir import constants
from ....ir.model import Value
from ....ir.types import F32, F64, IntType, Type

if TYPE_CHECKING:
    from .lanes import VectorBuilder

_LN_2, _LN_10 = (Fraction(Decimal(n).ln(Context(prec=40))) for n in (2, 10))
# Beyond these, a series' remainder is under a quarter of the last place.
_EXP_DEGREE = {F32: 7, F64: 13}
_LOG_TERMS = {F32: 4, F64: 9}

Operand = Value | float | Fraction


class _Arithmetic:
    """On vectors of one float type, and on their bits. A number stands for a constant vector."""

    def __init__(self, builder: VectorBuilder, type_: Type) -> None:
        self.builder, self.type = builder, type_
        self.info: Any = np.finfo(np.float32 if type_ == F32 else np.float64)
        self.fraction_bits, self.bias = self.info.nmant, self.info.maxexp - 1
        self.add, self.subtract, self.multiply, self.divide = (
            functools.partial(self._binary, opcode) for opcode in ("fadd", "fsub", "fmul", "fdiv")
        )

    def rounded(self, number: float | Fraction) -> float:
        return float(self.info.dtype.type(float(number)))

    def split(self, number: Fraction, spare_bits: int) -> tuple[float, Fraction]:
        """A part whose last bits are zero, so that small multiples are exact, and the rest."""
        unit = Fraction(2) ** (math.frexp(number)[1] - 1 - self.fraction_bits + spare_bits)
        high = round(number / unit) * unit
        return float(high), number - high

    def vector(self, operand: Operand) -> Value:
        if isinstance(operand, Value):
            return operand
        return self.builder.splat(constants.floating(self.type, self.rounded(operand)))

    def _binary(self, opcode: str, left: Operand, right: Operand) -> Value:
        return self.builder.binary(opcode, self.vector(left), self.vector(right))

    def multiply_add(self, left: Operand, right: Operand, addend: Operand) -> Value:
        operands = map(self.vector, (left, right, addend))
        return self.builder.call("llvm.fmuladd", self.builder.wide(self.type), *operands)

    def polynomial(self, x: Value, coefficients: list[float]) -> Value:
        """The constant term comes first."""
        total = self.vector(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            total = self.multiply_add(total, x, coefficient)
        return total

    def where(self, x: Value, predicate: str, bound: float, yes: Operand, no: Operand) -> Value:
        holds = self.builder.compare_floats(predicate, x, self.vector(bound))
        return self.builder.select(holds, self.vector(yes), self.vector(no))

    def clamped(self, x: Value, low: float, high: float) -> Value:
        """A NaN stays one."""
        x = self.where(x, "olt", low, low, x)
        return self.where(x, "ogt", high, high, x)

    def pattern(self, number: float) -> int:
        return int(self.info.dtype.type(number).view(f"i{self.info.bits // 8}"))

    def bits(self, x: Value) -> Value:
        return self.builder.emit("bitcast", self.builder.wide(IntType(self.type.bits)), x)

    def on_bits(self, opcode: str, bits: Value, other: Value | int) -> Value:
        if isinstance(other, int):
            other = self.builder.splat(Value(bits.type.scalar, str(other)))
        return self.builder.binary(opcode, bits, other)

    def from_bits(self, bits: Value) -> Value:
        return self.builder.emit("bitcast", self.builder.wide(self.type), bits)

    def power_of_two(self, biased_exponent: Value) -> Value:
        """Only the low bits count."""
        return self.from_bits(self.on_bits("shl", biased_exponent, self.fraction_bits))


def _reduced_exp(m: _Arithmetic, x: Value, bias: int, *, is_binary: bool) -> tuple[Value, Value]:
    """`n + bias` in the low bits of an integer, and p, where the power is `2**n * (1 + p)`."""
    rounder = 1.5 * 2**m.fraction_bits + bias  # floats of this size are integers
    shifted = m.add(x, rounder) if is_binary else m.multiply_add(x, 1 / _LN_2, rounder)
    n = m.subtract(shifted, rounder)
    if is_binary:
        high = rest = m.multiply(m.subtract(x, n), _LN_2)
        low = m.vector(-0.0)
    else:
        ln_2_high, ln_2_low = m.split(_LN_2, m.info.nexp)
        high, low = m.multiply_add(n, -ln_2_high, x), m.multiply(n, -ln_2_low)
        rest = m.add(high, low)
    series = [1 / math.factorial(k) for k in range(2, _EXP_DEGREE[m.type] + 1)]
    tail = m.multiply_add(m.multiply(rest, rest), m.polynomial(rest, series), low)
    return m.bits(shifted), m.add(high, tail)


def _exp(m: _Arithmetic, x: Value, *, is_binary: bool) -> Value:
    unit = 1 if is_binary else math.log(2)
    x = m.clamped(x, (m.info.minexp - m.fraction_bits - 2) * unit, (m.info.maxexp + 1) * unit)
    exponent, p = _reduced_exp(m, x, 2 * m.bias, is_binary=is_binary)
    # 2**n may not be a normal float, but its two halves are.
    half = m.on_bits("lshr", exponent, 1)
    first, second = m.power_of_two(half), m.power_of_two(m.on_bits("sub", exponent, half))
    return m.multiply(m.multiply_add(p, first, first), second)


def _expm1(m: _Arithmetic, x: Value) -> Value:
    limits = (-(m.fraction_bits + 4) * math.log(2), (m.info.maxexp + 0.25) * math.log(2))
    exponent, p = _reduced_exp(m, m.clamped(x, *limits), m.bias - 1, is_binary=False)
    half = m.power_of_two(exponent)  # of 2**n, which may overflow
    result = m.multiply(m.multiply_add(p, half, m.subtract(half, 0.5)), 2)
    size = m.builder.call("llvm.fabs", x.type, x)
    return m.where(size, "olt", m.info.eps / 4, x, result)


def _log(m: _Arithmetic, x: Value, *, ln_base: Fraction, excess: Operand = -0.0) -> Value:
    """The logarithm of x, plus `excess`, which is tiny."""
    # x is 2**n * (1 + f), with 1 + f between the square roots of 1/2 and of 2.
    integers = 2.0**m.fraction_bits
    normal = m.where(x, "olt", m.info.tiny, m.multiply(x, integers), x)
    bias = m.where(x, "olt", m.info.tiny, integers + m.bias + m.fraction_bits, integers + m.bias)
    least = m.pattern(math.sqrt(0.5))
    bits = m.on_bits("add", m.bits(normal), m.pattern(1) - least)
    exponent = m.on_bits("or", m.on_bits("lshr", bits, m.fraction_bits), m.pattern(integers))
    n = m.subtract(m.from_bits(exponent), bias)
    fraction = m.on_bits("and", bits, 2**m.fraction_bits - 1)
    f = m.subtract(m.from_bits(m.on_bits("add", fraction, least)), 1)

    # ln(1 + f) is 2s + 2s**3/3 + 2s**5/5 + ..., and 2s is f - s*f.
    s = m.divide(f, m.add(f, 2))
    square = m.multiply(s, s)
    series = m.polynomial(square, [-2 / (2 * k + 3) for k in range(_LOG_TERMS[m.type])])
    shortfall = m.multiply(s, m.multiply_add(square, series, f))

    (n_high, n_low), (f_high, f_low) = (
        m.split(_LN_2 / ln_base, m.info.nexp),
        m.split(1 / ln_base, 0),
    )
    result = m.vector(excess)
    for value, factor in (n, n_low), (f, f_low), (shortfall, -f_high), (f, f_high), (n, n_high):
        result = m.multiply_add(value, factor, result) if factor else result
    result = m.where(x, "olt", math.inf, result, x)
    return m.where(x, "ole", 0, m.where(x, "oeq", 0, -math.inf, math.nan), result)


def _log1p(m: _Arithmetic, x: Value) -> Value:
    total = m.add(x, 1)
    lost = m.subtract(x, m.subtract(total, 1))
    return m.where(
        x, "oeq", 0, x, _log(m, total, ln_base=Fraction(1), excess=m.divide(lost, total))
    )


FUNCTIONS: dict[str, Callable[[_Arithmetic, Value], Value]] = {
    "exp": functools.partial(_exp, is_binary=False),
    "exp2": functools.partial(_exp, is_binary=True),
    "expm1": _expm1,
    "log": functools.partial(_log, ln_base=Fraction(1)),
    "log2": functools.partial(_log, ln_base=_LN_2),
    "log10": functools.partial(_log, ln_base=_LN_10),
    "log1p": _log1p,
}


def emit(builder: VectorBuilder, name: str, x: Value) -> Value:
    """One of `FUNCTIONS`, of a vector."""
    return FUNCTIONS[name](_Arithmetic(builder, x.type.scalar), x)
