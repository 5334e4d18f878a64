"""`sum`, `mean`, `var`, `std` and their kin, at least as accurate as NumPy's.

numba adds the elements one by one, so its error grows with their number. Here a block of them is
added as NumPy adds it, and what is lost to rounding in adding a block is carried into the next.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError
from numba.core.typing.npydecl import parse_dtype
from numba.extending import intrinsic

from .. import abi
from ..redirects import Choice, Operand, redirect
from ..target import DeviceFunction

_BLOCK = 128
_STATISTICS = {
    **{(types.Array, name): name for name in ("sum", "mean", "var", "std")},
    **{getattr(np, name): name for name in ("sum", "mean", "var", "std")},
    **{getattr(np, f"nan{name}"): name for name in ("sum", "mean", "var", "std")},
    np.average: "mean",
}
_SKIPPING_NANS = (np.nansum, np.nanmean, np.nanvar, np.nanstd)


@intrinsic
def _long_rows(typing_context: Any, array: Any) -> Any:
    """The same elements, as a single row if they are contiguous."""
    is_flat = array.layout != "A" or array.ndim == 0
    result = array.copy(ndim=1, layout="C") if is_flat else array

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not is_flat:
            return args[0]
        view = context.make_helper(builder, array, args[0])
        return abi.make_array(context, builder, result, view.data, [view.nitems])

    return result(array), lower


def _summing(term: DeviceFunction, number: types.Type) -> DeviceFunction:
    """The sum over an array of `term(element, extra)`, which is a `number`."""
    zero = number(0)

    @DeviceFunction
    def of_block(x: Any, e: Any) -> Any:
        whole, total = len(x) & ~7, zero
        if whole:
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero
            for i in range(0, whole, 8):
                s0, s1 = s0 + term(x[i], e), s1 + term(x[i + 1], e)
                s2, s3 = s2 + term(x[i + 2], e), s3 + term(x[i + 3], e)
                s4, s5 = s4 + term(x[i + 4], e), s5 + term(x[i + 5], e)
                s6, s7 = s6 + term(x[i + 6], e), s7 + term(x[i + 7], e)
            total = ((s0 + s1) + (s2 + s3)) + ((s4 + s5) + (s6 + s7))
        for i in range(whole, len(x)):
            total += term(x[i], e)
        return total

    @DeviceFunction
    def of_array(array: Any, extra: Any) -> Any:
        rows, total, lost = _long_rows(array), zero, zero
        for index in np.ndindex(rows.shape[:-1]):
            row = rows[index]
            for start in range(0, len(row), _BLOCK):
                block, before = of_block(row[start : start + _BLOCK], extra) + lost, total
                total += block
                taken = total - before
                lost = (before - (total - taken)) + (block - taken)
                lost = lost if np.isfinite(lost) else zero
        return total

    return of_array


@functools.cache
def _statistic(name: str, number: types.Type, skips_nans: bool) -> DeviceFunction:
    """A function of an array, and for var and std of `ddof` too."""
    real = getattr(number, "underlying_float", number)
    zero, real_zero = number(0), real(0)

    @DeviceFunction
    def value(x: Any, unused: Any) -> Any:
        return zero if skips_nans and x != x else number(x)

    @DeviceFunction
    def squared_distance(x: Any, centre: Any) -> Any:
        distance = number(x) - centre
        return real_zero if skips_nans and x != x else (distance * distance.conjugate()).real

    @DeviceFunction
    def count(array: Any) -> int:
        missing = 0
        if skips_nans:
            for x in array.flat:
                missing += x != x
        return array.size - missing

    values, squares = _summing(value, number), _summing(squared_distance, real)

    @DeviceFunction
    def mean(array: Any) -> Any:
        return values(array, zero) / real(count(array))

    @DeviceFunction
    def var(array: Any, ddof: Any = 0) -> Any:
        if skips_nans and count(array) <= ddof:
            return real(np.nan)
        return squares(array, mean(array)) / real(max(count(array) - ddof, 0))

    return {
        "sum": DeviceFunction(lambda array: values(array, zero)),
        "mean": mean,
        "var": var,
        "std": DeviceFunction(lambda array, ddof=0: np.sqrt(var(array, ddof))),
    }[name]


def _bound(key: Any, operands: list[Operand], keywords: dict[str, Operand]) -> dict[str, Operand]:
    """By NumPy's names, without those that are None."""
    function: Callable = getattr(np, key[1]) if isinstance(key, tuple) else key
    try:
        bound = inspect.signature(function).bind(*operands, **keywords).arguments
    except TypeError as error:
        raise TypingError(f"{function.__name__}(): {error}") from None
    return {name: operand for name, operand in bound.items() if operand.type != types.none}


@redirect(*_STATISTICS)
def _choose(key: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Choice:
    name, given = _STATISTICS[key], _bound(key, operands, keywords)
    array, axis, dtype, ddof = (given.pop(n, None) for n in ("a", "axis", "dtype", "ddof"))
    if given or array is None or not isinstance(array.type, types.Array):
        return None
    if axis and array.type.ndim != 1:
        return None
    if axis and getattr(axis.type, "literal_value", None) not in (0, -1):
        raise TypingError("the axis of a 1-D array must be the constant 0 or -1")
    number = parse_dtype(dtype.type) if dtype else array.type.dtype
    if isinstance(number, types.Integer | types.Boolean) and name != "sum" and not dtype:
        number = types.float64
    if not isinstance(number, types.Float | types.Complex):
        return None
    return _statistic(name, number, key in _SKIPPING_NANS), [array, ddof] if ddof else [array]
