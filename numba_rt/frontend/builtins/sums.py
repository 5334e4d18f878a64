"""`sum`, `mean`, `var`, `std` and their kin, for floats."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from ...types.elements import HalfType, parse_dtype
from ..target.device_function import DeviceFunction
from ..target.redirects import Choice, Operand, redirect
from .pairwise_sums import add_up

_STATISTICS = {
    **{(types.Array, name): name for name in ("sum", "mean", "var", "std")},
    **{getattr(np, name): name for name in ("sum", "mean", "var", "std")},
    **{getattr(np, f"nan{name}"): name for name in ("sum", "mean", "var", "std")},
    np.average: "mean",
}
_SKIPPING_NANS = (np.nansum, np.nanmean, np.nanvar, np.nanstd)


def _adding_up(number: types.Type, skips_nans: bool, *, of_squares: bool) -> Any:
    """An intrinsic: the sum of an array's elements, or of their squared distances from `centre`."""
    real = getattr(number, "underlying_float", number)
    result = real if of_squares else number

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array_type, zero = signature.args[0], context.get_constant(real, 0)

        def parts(value: Any) -> list:
            return [value] if number == real else cgutils.unpack_tuple(builder, value, 2)

        def term(element: Any) -> list:
            values = terms = parts(context.cast(builder, element, array_type.dtype, number))
            if of_squares:
                distances = map(builder.fsub, values, parts(args[1]))
                terms = [functools.reduce(builder.fadd, (builder.fmul(d, d) for d in distances))]
            if skips_nans:
                is_nan = builder.fcmp_unordered("uno", values[0], values[-1])
                terms = [builder.select(is_nan, zero, value) for value in terms]
            return terms

        zeros = [zero] * (1 if result == real else 2)
        sums = add_up(context, builder, array_type, args[0], term, zeros)
        return sums[0] if result == real else cgutils.pack_struct(builder, sums)

    @intrinsic
    def total(typing_context: Any, array: Any, centre: Any) -> Any:
        return result(array, number), lower

    return total


@functools.cache
def _statistic(name: str, number: types.Type, skips_nans: bool) -> DeviceFunction:
    """A function of an array, and for var and std of `ddof` too."""
    if isinstance(number, HalfType):
        single = _statistic(name, types.float32, skips_nans)
        if name in ("sum", "mean"):
            return DeviceFunction(lambda array: number(single(array)))
        return DeviceFunction(lambda array, ddof=0: number(single(array, ddof)))
    real, zero = getattr(number, "underlying_float", number), number(0)

    @DeviceFunction
    def count(array: Any) -> int:
        missing = 0
        if skips_nans:
            for x in array.flat:
                missing += x != x
        return array.size - missing

    values = _adding_up(number, skips_nans, of_squares=False)
    squares = _adding_up(number, skips_nans, of_squares=True)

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
