"""Casts of datetime64 and timedelta64 between units, and to and from numbers, as in NumPy."""

from fractions import Fraction
from typing import Any

import numpy as np
from numba.core import types
from numba.core.typeconv import Conversion
from numba.np.numpy_support import as_dtype, from_dtype
from numba.np.types import NPDatetime, NPTimedelta

from ...types.elements import DateType, is_number

NAT = -(2**63)

_DAY = 86_400
_DAYS_IN_400_YEARS = 146_097
_DAYS_BEFORE_1970 = 719_468  # since 1 March of the year 0
_YEAR = Fraction(_DAYS_IN_400_YEARS * _DAY, 400)
_SECONDS: dict[str, Fraction | int] = {
    "Y": _YEAR,
    "M": _YEAR / 12,
    "W": 7 * _DAY,
    "D": _DAY,
    "h": 3600,
    "m": 60,
    **{f"{prefix}s": Fraction(1, 1000**power) for power, prefix in enumerate(["", *"munpfa"])},
}
_CALENDAR = ("Y", "M")


def _is_whole(type_: types.Type) -> bool:
    return isinstance(type_, types.Integer | types.Boolean)


def date_conversion(given: types.Type, wanted: DateType) -> Conversion | None:
    """How an assignment converts a value."""
    if _is_whole(given):
        return Conversion.unsafe
    if type(given) is not type(wanted):
        return None
    dtypes = as_dtype(given), as_dtype(wanted)
    if np.can_cast(*dtypes, "safe"):
        return Conversion.safe
    return Conversion.unsafe if np.can_cast(*dtypes, "same_kind") else None


def common_date(first: types.Type, second: types.Type) -> types.Type | None:
    """The type of a variable that may be either. A sum of durations may start at 0."""
    dates = [type_ for type_ in (first, second) if not _is_whole(type_)]
    if len(dates) == 1:
        return dates[0] if isinstance(dates[0], NPTimedelta) else None
    if type(first) is not type(second):
        return None
    try:
        return from_dtype(np.promote_types(as_dtype(first), as_dtype(second)))
    except (TypeError, OverflowError):
        return None


def _first_day(months: int) -> int:
    """Both count from 1970. Years start in March here, which puts a leap day last."""
    year, month = divmod(months + 1970 * 12 - 2, 12)
    days = 365 * year + year // 4 - year // 100 + year // 400
    return days + (153 * month + 2) // 5 - _DAYS_BEFORE_1970


def _month_of(days: int) -> int:
    """The inverse of `_first_day`, for any day of the month."""
    era, day = divmod(days + _DAYS_BEFORE_1970, _DAYS_IN_400_YEARS)
    year = (day - day // 1460 + day // 36524 - day // (_DAYS_IN_400_YEARS - 1)) // 365
    day -= 365 * year + year // 4 - year // 100
    return 12 * (400 * era + year - 1970) + (5 * day + 2) // 153 + 2


def _rescaled(context: Any, builder: Any, count: Any, given: str, wanted: str) -> Any:
    """Rounded down. A month and a year have their mean lengths."""
    ratio = Fraction(_SECONDS[given]) / _SECONDS[wanted]
    if max(ratio.numerator, ratio.denominator) >= 2**63:
        raise OverflowError(f"the ratio of the units {given} and {wanted} does not fit in 64 bits")
    count = builder.mul(count, count.type(ratio.numerator))
    divide = context.get_function(divmod, types.UniTuple(types.int64, 2)(types.int64, types.int64))
    return builder.extract_value(divide(builder, [count, count.type(ratio.denominator)]), 0)


def _in_unit(context: Any, builder: Any, count: Any, given: DateType, wanted: str) -> Any:
    unit = given.unit
    if isinstance(given, NPDatetime) and (unit in _CALENDAR) != (wanted in _CALENDAR):
        before, function, after = (
            ("M", _first_day, "D") if unit in _CALENDAR else ("D", _month_of, "M")
        )
        count = _rescaled(context, builder, count, unit, before)
        count = context.compile_internal(builder, function, types.int64(types.int64), [count])
        unit = after
    return _rescaled(context, builder, count, unit, wanted)


def is_date_cast(*pair: types.Type) -> bool:
    """Whether one is a date's type, and the other a date's or a number's."""
    others = [type_ for type_ in pair if not is_number(type_)]
    return bool(others) and all(isinstance(type_, DateType) for type_ in others)


def cast_date(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if not isinstance(given, DateType):
        return context.cast(builder, value, given, types.int64)
    if not isinstance(wanted, DateType):
        return context.cast(builder, value, types.int64, wanted)
    if type(given) is not type(wanted) or given.unit in ("", wanted.unit):
        return value
    if not wanted.unit:
        raise TypeError(f"a {given} cannot be stored without its unit")
    is_nat = builder.icmp_signed("==", value, value.type(NAT))
    return builder.select(is_nat, value, _in_unit(context, builder, value, given, wanted.unit))
