"""NumPy's order of elements, as integers.

An element's *ranks* are a tuple of int64, which compares as the element does when it is sorted. A
real number has one rank, a complex number three, and a record those of its fields. NaN and NaT are
the highest, in descending order too, and the two zeros are equal.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ...types.elements import DateType
from .elements import numbers_of, read_element

_I64 = ir.IntType(64)
_INFINITIES = {"float16": 0x7C00, "bfloat16": 0x7F80, "float32": 0xFF << 23, "float64": 0x7FF << 52}
_COMPLEX_RANKS = 3


def rank_count(dtype: np.dtype) -> int:
    if dtype.subdtype:
        return rank_count(dtype.base) * int(np.prod(dtype.shape))
    if dtype.names is not None:
        return sum(rank_count(dtype[name]) for name in dtype.names)
    return _COMPLEX_RANKS if dtype.kind == "c" else 1


def _count(value: types.Type) -> int:
    if isinstance(value, types.BaseTuple):
        return sum(map(_count, value))
    return _COMPLEX_RANKS if isinstance(value, types.Complex) else 1


def _float_rank(builder: Any, type_: Any, value: Any, flip: Any) -> tuple[Any, Any]:
    """With whether it is NaN. It spans no more bits than the float has."""
    integer = ir.IntType(type_.bitwidth)
    bits, highest = builder.bitcast(value, integer), integer(2 ** (type_.bitwidth - 1) - 1)
    size, sign = builder.and_(bits, highest), builder.ashr(bits, integer(type_.bitwidth - 1))
    signed = builder.sub(builder.xor(size, sign), sign)
    is_nan = builder.icmp_signed(">", size, integer(_INFINITIES[type_.name]))
    rank = builder.select(is_nan, highest, builder.xor(signed, builder.trunc(flip, integer)))
    return builder.sext(rank, _I64), is_nan


def _ranks_of_number(builder: Any, type_: Any, value: Any, flip: Any) -> list:
    if isinstance(type_, types.Complex):
        (real, real_is_nan), (imaginary, imaginary_is_nan) = (
            _float_rank(builder, type_.underlying_float, part, flip)
            for part in cgutils.unpack_tuple(builder, value, 2)
        )
        nans = builder.select(real_is_nan, _I64(2), _I64(0))
        return [builder.or_(nans, builder.zext(imaginary_is_nan, _I64)), real, imaginary]
    if isinstance(type_, types.Float):
        return [_float_rank(builder, type_, value, flip)[0]]
    if isinstance(type_, DateType):  # NaT is the least integer, and wraps to the greatest
        return [builder.add(builder.xor(value, flip), builder.not_(flip))]
    if type_ == types.uint64:
        value = builder.xor(value, _I64(-(2**63)))
    extend = builder.sext if getattr(type_, "signed", False) else builder.zext
    return [builder.xor(extend(value, _I64), flip)]


@intrinsic
def ranks(typing_context: Any, value: Any, flip: Any) -> Any:
    """`flip` is 0 for ascending order, and -1 for descending."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        numbers = numbers_of(builder, value, args[0])
        found = [rank for number in numbers for rank in _ranks_of_number(builder, *number, args[1])]
        return context.make_tuple(builder, signature.return_type, found)

    return types.UniTuple(types.int64, _count(value))(value, types.int64), lower


@intrinsic
def rank_at(typing_context: Any, keys: Any, index: Any, flip: Any) -> Any:
    """The only rank of an array's element."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        key = read_element(context, builder, keys, args)
        return _ranks_of_number(builder, keys.dtype, key, args[2])[0]

    return types.int64(keys, types.int64, types.int64), lower


def _numbers_differ(builder: Any, type_: Any, a: Any, b: Any) -> Any:
    if isinstance(type_, types.Complex):
        parts = zip(*(cgutils.unpack_tuple(builder, value, 2) for value in (a, b)), strict=True)
        return builder.or_(*(_numbers_differ(builder, type_.underlying_float, *p) for p in parts))
    if not isinstance(type_, types.Float):
        return builder.icmp_signed("!=", a, b)
    if isinstance(a.type, ir.IntType):  # a half
        return builder.icmp_signed(
            "!=", *(_float_rank(builder, type_, v, _I64(0))[0] for v in (a, b))
        )
    has_number = builder.or_(*(builder.fcmp_ordered("ord", value, value) for value in (a, b)))
    return builder.and_(builder.fcmp_unordered("!=", a, b), has_number)


@intrinsic
def differ(typing_context: Any, a: Any, b: Any) -> Any:
    """Whether two values have different ranks."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        pairs = zip(numbers_of(builder, a, args[0]), numbers_of(builder, b, args[1]), strict=True)
        answers = (_numbers_differ(builder, *first, second[1]) for first, second in pairs)
        return functools.reduce(builder.or_, answers)

    return types.boolean(a, b), lower
