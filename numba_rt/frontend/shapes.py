"""What `reshape` must check of a new shape, in kernels and in compiled host code."""

import functools
from typing import Any

from numba.core import cgutils, types

_I64 = cgutils.intp_t
_OTHER_SIZE = "total size of new array must be unchanged"


def given_extents(context: Any, builder: Any, given_types: Any, given: Any) -> list:
    """As int64, from arguments that are integers or one tuple of them."""
    if len(given) == 1 and isinstance(given_types[0], types.BaseTuple):
        given_types = given_types[0]
        given = cgutils.unpack_tuple(builder, given[0], len(given_types))
    pairs = zip(given, given_types, strict=True)
    return [context.cast(builder, *pair, types.int64) for pair in pairs]


def shape_for(context: Any, builder: Any, size: Any, extents: list) -> list:
    """Works out a negative extent. Raises ValueError unless the shape has `size` elements."""

    def refuse_if(condition: Any, message: str) -> None:
        with cgutils.if_unlikely(builder, condition):
            context.call_conv.return_user_exc(builder, ValueError, (message,))

    def at_least_one(extent: Any) -> Any:
        return builder.select(builder.icmp_signed("<", extent, _I64(1)), _I64(1), extent)

    unknown = [cgutils.is_neg_int(builder, extent) for extent in extents]
    has_unknown, room = cgutils.false_bit, _I64(2**63 - 1)
    for is_unknown, extent in zip(unknown, extents, strict=True):
        refuse_if(builder.and_(has_unknown, is_unknown), "can only specify one unknown dimension")
        refuse_if(builder.icmp_signed(">", extent, room), _OTHER_SIZE)  # the product would wrap
        has_unknown = builder.or_(has_unknown, is_unknown)
        room = builder.udiv(room, at_least_one(extent))

    pairs = list(zip(unknown, extents, strict=True))
    known = functools.reduce(
        builder.mul, (builder.select(u, _I64(1), e) for u, e in pairs), _I64(1)
    )
    refuse_if(builder.and_(has_unknown, cgutils.is_null(builder, known)), _OTHER_SIZE)
    rest = builder.udiv(size, at_least_one(known))
    shape = [builder.select(is_unknown, rest, extent) for is_unknown, extent in pairs]
    product = functools.reduce(builder.mul, shape, _I64(1))
    refuse_if(builder.icmp_signed("!=", product, size), _OTHER_SIZE)
    return shape
