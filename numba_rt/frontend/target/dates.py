"""Operators and functions on datetime64 and timedelta64.

NumPy itself says which types an operation takes and gives. Once the operands have been cast to
those, they are counts of one unit, and the functions below compute with int64.
"""

import functools
import operator as op
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError
from numba.core.typing.templates import Signature
from numba.np.numpy_support import as_dtype, from_dtype
from numba.np.types import NPDatetime

from ...types.elements import DateType, is_number
from ...types.weak_scalars import strengthened
from .date_units import NAT, common_date
from .operators import TRUTH_TESTS, ufunc_of
from .overrides import Lowering


def _quotient(a: int, b: int) -> int:
    """NumPy rounds a duration's share towards zero, with `//` too."""
    size = abs(a) // abs(b)
    return NAT if (a == NAT) | (b == 0) else size if (a < 0) == (b < 0) else -size


def _count(a: int, b: int) -> int:
    return 0 if (a == NAT) | (b == NAT) else a // b


def _remainder(a: int, b: int) -> int:
    return NAT if (a == NAT) | (b == NAT) | (b == 0) else a % b


def _divmod(a: int, b: int) -> tuple[int, int]:
    is_nat = (a == NAT) | (b == NAT)
    return 0 if is_nat else a // b, NAT if is_nat | (b == 0) else a % b


# By the kinds of the operands, where "m" is any date. A float that no int64 holds becomes NaT.
_LOOPS: dict[tuple[object, str], Callable] = {
    (np.add, "mm"): lambda a, b: NAT if (a == NAT) | (b == NAT) else a + b,
    (np.subtract, "mm"): lambda a, b: NAT if (a == NAT) | (b == NAT) else a - b,
    (np.multiply, "mi"): lambda a, b: NAT if a == NAT else a * b,
    (np.multiply, "im"): lambda a, b: NAT if b == NAT else a * b,
    (np.multiply, "mf"): lambda a, b: NAT if a == NAT else np.int64(a * b),
    (np.multiply, "fm"): lambda a, b: NAT if b == NAT else np.int64(a * b),
    (np.divide, "mm"): lambda a, b: np.nan if (a == NAT) | (b == NAT) else a / b,
    **dict.fromkeys([(np.divide, "mi"), (np.floor_divide, "mi")], _quotient),
    **dict.fromkeys(
        [(np.divide, "mf"), (np.floor_divide, "mf")],
        lambda a, b: NAT if a == NAT else np.int64(a / b),
    ),
    (np.floor_divide, "mm"): _count,
    (np.remainder, "mm"): _remainder,
    (np.divmod, "mm"): _divmod,
    (np.negative, "m"): lambda a: 0 - a,
    (np.positive, "m"): lambda a: a,
    (np.absolute, "m"): lambda a: 0 - a if a < 0 else a,
    (np.sign, "m"): lambda a: -1 if a < 0 else min(a, 1),
    (np.equal, "mm"): lambda a, b: (a == b) & (a != NAT),
    (np.not_equal, "mm"): lambda a, b: (a != b) | (a == NAT),
    (np.less, "mm"): lambda a, b: (a < b) & (a != NAT),
    (np.less_equal, "mm"): lambda a, b: (a <= b) & (a != NAT),
    (np.greater, "mm"): lambda a, b: (a > b) & (b != NAT),
    (np.greater_equal, "mm"): lambda a, b: (a >= b) & (b != NAT),
    (np.minimum, "mm"): lambda a, b: min(a, b),
    (np.maximum, "mm"): lambda a, b: NAT if (a == NAT) | (b == NAT) else max(a, b),
    (np.fmin, "mm"): lambda a, b: b if (a == NAT) | (b != NAT) & (b < a) else a,
    (np.fmax, "mm"): lambda a, b: max(a, b),
    **dict.fromkeys([(np.isnat, "m"), (np.isnan, "m")], lambda a: a == NAT),
    (np.isfinite, "m"): lambda a: a != NAT,
    (np.isinf, "m"): lambda a: False,
    (min, "mm"): lambda a, b: b if (b < a) & (b != NAT) else a,
    (max, "mm"): lambda a, b: b if (b > a) & (a != NAT) else a,
    **dict.fromkeys([(bool, "m"), (op.truth, "m")], lambda a: a != 0),
    (op.not_, "m"): lambda a: a == 0,
}


def is_date_call(function: Any, key: object, args: Sequence[types.Type]) -> bool:
    has_date = any(isinstance(arg, DateType) for arg in args)
    if isinstance(function, types.NumberClass):
        return has_date or isinstance(function.instance_type, DateType)
    if not has_date or not all(isinstance(arg, DateType) or is_number(arg) for arg in args):
        return False
    return bool(ufunc_of(key)) or key in (min, max, *TRUTH_TESTS)


def date_signature(function: Any, key: Any, args: Sequence[types.Type]) -> Signature | None:
    """For a call of which `is_date_call` holds."""
    if isinstance(function, types.NumberClass):
        return _made_by(function.instance_type, args)(*args)
    if key in TRUTH_TESTS:
        if isinstance(args[0], NPDatetime):
            raise TypingError("a date is neither true nor false; compare it, or use np.isnat")
        return types.boolean(*args)
    if (ufunc := ufunc_of(key)) is None:
        common = functools.reduce(lambda a, b: a and common_date(a, b), args)
        return common(*[common] * len(args)) if common and len(args) > 1 else None
    dtypes = (as_dtype(strengthened(types.unliteral(arg))) for arg in args)
    try:
        loop = list(map(from_dtype, ufunc.resolve_dtypes((*dtypes, *[None] * ufunc.nout))))
    except (TypeError, OverflowError) as error:
        raise TypingError(f"NumPy refuses this too: {error}") from None
    operands, results = loop[: ufunc.nin], loop[ufunc.nin :]
    if (ufunc, _kinds(operands)) not in _LOOPS:
        return None
    return (types.Tuple(results) if ufunc.nout > 1 else results[0])(*operands)


def _kinds(operands: Sequence[types.Type]) -> str:
    return "".join("m" if isinstance(t, DateType) else as_dtype(t).kind for t in operands)


def _constant(class_: DateType, args: Sequence[types.Type]) -> np.generic:
    """What `np.datetime64` or `np.timedelta64` gives for these, with 0 for what is not constant."""
    value, *unit = args
    if not all(isinstance(part, types.StringLiteral) for part in unit):
        raise TypingError("the unit must be a constant string")
    if isinstance(value, types.Literal):
        sample = value.literal_value
    elif isinstance(value, types.Integer):
        sample = 0
    elif isinstance(value, DateType) or is_number(value):
        sample = np.zeros((), as_dtype(strengthened(value)))[()]
    else:
        raise TypingError("it takes an integer, another such value or a constant string")
    if isinstance(sample, str) and sample.lower() in ("now", "today"):
        raise TypingError("a kernel cannot read the clock; pass the time as an argument")
    try:
        made = getattr(np, class_.type_name)(sample, *(part.literal_value for part in unit))
    except (TypeError, ValueError, OverflowError) as error:
        raise TypingError(f"NumPy refuses this too: {error}") from None
    if np.datetime_data(made.dtype)[1] != 1:
        raise TypingError(f"the unit of {made.dtype} is a multiple; use a plain one")
    return made


def _made_by(class_: types.Type, args: Sequence[types.Type]) -> types.Type:
    """The type of `np.int64(date)`, `np.timedelta64(n, "s")` and the like."""
    if len(args) == 1 and (is_number(class_) or class_.unit):  # numba's classes have units
        return class_
    if is_number(class_) or not args:
        raise TypingError("it takes a value, and for a date or a duration its unit")
    return from_dtype(_constant(class_, args).dtype)


def _construct(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    given, result = signature.args[0], signature.return_type
    if isinstance(given, types.StringLiteral):
        return context.get_constant_generic(builder, result, _constant(result, signature.args))
    return context.cast(builder, args[0], given, result)


def _as_counts(type_: types.Type) -> types.Type:
    if isinstance(type_, types.BaseTuple):
        return types.BaseTuple.from_types(list(map(_as_counts, type_)))
    return types.int64 if isinstance(type_, DateType) else type_


def _compute(key: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    operands, result = signature.args[:2], _as_counts(signature.return_type)
    loop = _LOOPS[ufunc_of(key) or key, _kinds(operands)]
    plain = result(*map(_as_counts, operands))
    value = context.compile_internal(builder, loop, plain, args[:2])
    for further in args[2:]:  # of min or max
        value = context.compile_internal(builder, loop, plain, [value, further])
    if isinstance(result, types.BaseTuple):
        members = [builder.extract_value(value, i) for i in range(len(result))]
        return context.make_tuple(builder, signature.return_type, members)
    return value


def date_lowering(function: Any, key: Any) -> Lowering:
    is_class = isinstance(function, types.NumberClass)
    return _construct if is_class else functools.partial(_compute, key)
