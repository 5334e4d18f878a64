"""Operations that processors have, and that Python and NumPy have no name for."""

import math
import operator
from fractions import Fraction
from typing import Any

import numpy as np

BAD_WIDTH = "the width must be from 0 to 64 bits"


def _low_bits(x: Any, width: Any) -> int:
    if not 0 <= operator.index(width) <= 64:
        raise ValueError(BAD_WIDTH)
    return operator.index(x) % 2 ** int(width)


def leading_zeros(x: Any, width: int) -> int:
    """The zeros above the highest one, among the low `width` bits of an integer."""
    return int(width) - _low_bits(x, width).bit_length()


def trailing_zeros(x: Any, width: int = 64) -> int:
    """The zeros below the lowest one, among the low `width` bits of an integer."""
    bits = _low_bits(x, width)
    return (bits & -bits).bit_length() - 1 if bits else int(width)


def reverse_bits(x: Any, width: int) -> Any:
    """The low `width` bits of an integer in reverse order: an int64, or for a uint64 a uint64."""
    result = np.uint64(int(f"{_low_bits(x, width):0{width}b}"[::-1], 2))
    return result if isinstance(x, np.uint64) else int(result.astype(np.int64))


def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once. It is a float32 where that expression is one."""
    given = {type(value) for value in (a, b, c)}
    kind: Any = np.float64 if np.float64 in given else np.float32 if np.float32 in given else float
    with np.errstate(over="ignore"):
        a, b, c = (float(kind(value)) for value in (a, b, c))
        if not (math.isfinite(a) and math.isfinite(b)):
            return kind(a * b + c)
        if not math.isfinite(c):
            return kind(c)
        exact = Fraction(a) * Fraction(b) + Fraction(c)
        if not exact:  # the floats know the sign of the zero
            return kind(a * b + c)
        return kind(_rounded_to_odd(exact) if kind is np.float32 else _rounded(exact))


def _rounded(exact: Fraction) -> float:
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def _rounded_to_odd(exact: Fraction) -> float:
    """A float64 with the same nearest float32, which the nearest float64 may not have."""
    near = float(exact)
    if near == exact or np.float64(near).view(np.int64) & 1:
        return near
    return math.nextafter(near, math.inf if exact > near else -math.inf)
