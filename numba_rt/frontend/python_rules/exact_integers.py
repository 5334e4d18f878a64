"""Operations on a uint64 and a signed integer, and checks that a result fits its type.

A result is given as its low 64 bits, which the caller reads as signed or unsigned.
"""

import functools
import math
import operator as op
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

from .integer_typing import COMPARISONS

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_ADVICE = "cast the operands with np.int64 or np.uint64"
_NEGATIVE = f"a negative integer is out of bounds for the uint64 that it meets; {_ADVICE}"
_TOO_LARGE = f"a uint64 is out of bounds for the signed integer that it meets; {_ADVICE}"


@intrinsic
def _is_negative(typing_context: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_signed = isinstance(value, types.Integer) and value.signed
        return cgutils.is_neg_int(builder, args[0]) if is_signed else cgutils.false_bit

    return types.boolean(value), lower


@register_jitable
def magnitude(value: Any) -> Any:
    return _ZERO - np.uint64(value) if _is_negative(value) else np.uint64(value)


@functools.cache
def _comparison(compare: Callable) -> Callable:
    @register_jitable
    def exact(a: Any, b: Any) -> bool:
        if _is_negative(a) != _is_negative(b):
            return compare(_is_negative(b), _is_negative(a))
        return compare(np.uint64(a), np.uint64(b))

    return exact


_is_less, _is_equal = _comparison(op.lt), _comparison(op.eq)


@register_jitable
def _least(a: Any, b: Any) -> Any:
    return np.uint64(b) if _is_less(b, a) else np.uint64(a)


@register_jitable
def _greatest(a: Any, b: Any) -> Any:
    return np.uint64(b) if _is_less(a, b) else np.uint64(a)


@register_jitable
def _divmod(a: Any, b: Any) -> tuple:
    quotient, remainder = divmod(magnitude(a), magnitude(b))
    if _is_negative(a) != _is_negative(b):
        if remainder != _ZERO:
            quotient, remainder = quotient + _ONE, magnitude(b) - remainder
        quotient = _ZERO - quotient
    return quotient, _ZERO - remainder if _is_negative(b) else remainder


@register_jitable
def _quotient(a: Any, b: Any) -> Any:
    return _divmod(a, b)[0]


@register_jitable
def _remainder(a: Any, b: Any) -> Any:
    return _divmod(a, b)[1]


@register_jitable
def _common_divisor(a: Any, b: Any) -> Any:
    return math.gcd(magnitude(a), magnitude(b))


@register_jitable
def contains(values: Any, wanted: Any) -> bool:
    for value in values:  # noqa: SIM110 (numba has no generator expressions)
        if _is_equal(value, wanted):
            return True
    return False


@register_jitable
def total(values: Any, start: Any = 0) -> Any:
    result = np.uint64(start)
    for value in values:
        result += value
    return result


EXACT: dict[object, Callable] = {
    min: _least,
    max: _greatest,
    divmod: _divmod,
    math.gcd: _common_divisor,
    op.floordiv: _quotient,
    op.mod: _remainder,
    **{compare: _comparison(compare) for compare in COMPARISONS},
}
"""The operations whose low 64 bits depend on how their operands' are read."""


@register_jitable
def require_natural(value: Any) -> None:
    if _is_negative(value):
        raise OverflowError(_NEGATIVE)


@register_jitable
def require_natural_sum(unsigned: Any, signed: Any) -> None:
    if _is_negative(signed) and magnitude(signed) > unsigned:
        raise OverflowError(_NEGATIVE)


@register_jitable
def as_int64(value: Any) -> Any:
    if _is_negative(np.int64(value)) != _is_negative(value):
        raise OverflowError(_TOO_LARGE)
    return np.int64(value)
