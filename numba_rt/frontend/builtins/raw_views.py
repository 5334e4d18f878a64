"""Views that are laid out in bytes. They must lie within the bytes that their array spans."""

from typing import Any

import numpy as np
from numba.core import cgutils, types

from .. import abi
from ..shapes import given_extents
from ..target.overrides import override
from .checked_indices import check_byte
from .support import I64, POINTER

_AS_STRIDED = np.lib.stride_tricks.as_strided
# Beyond any array, and small enough that a sum of one for each axis cannot wrap.
_FAR = 2**56


def _itemsize(context: Any, type_: types.Buffer) -> Any:
    return I64(context.get_abi_sizeof(context.get_data_type(type_.dtype)))


class _Span:
    """The offsets from an array's data to its lowest byte and past its highest."""

    def __init__(self, context: Any, builder: Any, type_: types.Array, value: Any) -> None:
        array = context.make_array(type_)(context, builder, value)
        self.low = I64(0)
        self.high = _itemsize(context, type_)
        self.is_empty = cgutils.false_bit
        shape, strides = (cgutils.unpack_tuple(builder, t) for t in (array.shape, array.strides))
        for extent, stride in zip(shape, strides, strict=True):
            self.is_empty = builder.or_(self.is_empty, cgutils.is_null(builder, extent))
            falls = cgutils.is_neg_int(builder, stride)
            step = builder.select(falls, builder.neg(stride), stride)
            reach = _saturated_product(builder, builder.sub(extent, I64(1)), step)
            self.low = builder.sub(self.low, builder.select(falls, reach, I64(0)))
            self.high = builder.add(self.high, builder.select(falls, I64(0), reach))


def _saturated_product(builder: Any, a: Any, b: Any) -> Any:
    most = builder.udiv(I64(_FAR), builder.select(cgutils.is_null(builder, b), I64(1), b))
    is_far = builder.and_(builder.icmp_unsigned(">", a, most), cgutils.is_not_null(builder, b))
    return builder.select(is_far, I64(_FAR), builder.mul(a, b))


@override(_AS_STRIDED, on=(types.Array, types.VarArg(types.Any)))
def _as_strided(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The first and the last byte are checked like indices, so `boundscheck` holds for them."""
    has_shape = isinstance(signature.args[1], types.BaseTuple)
    for extent in (
        given_extents(context, builder, signature.args[1:2], args[1:2]) if has_shape else ()
    ):
        with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, extent)):
            message = "negative dimensions are not allowed"
            context.call_conv.return_user_exc(builder, ValueError, (message,))
    result = context.numbas_overload(_AS_STRIDED, signature)(builder, args)
    given = _Span(context, builder, signature.args[0], args[0])
    view = _Span(context, builder, signature.return_type, result)
    size = builder.select(given.is_empty, I64(0), builder.sub(given.high, given.low))
    with builder.if_then(builder.not_(view.is_empty)):
        for byte in (view.low, builder.sub(view.high, I64(1))):
            check_byte(context, builder, builder.sub(byte, given.low), size)
    return result


@override(np.frombuffer, on=(types.Buffer, types.VarArg(types.Any)))
def _from_buffer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """numba's takes a negative offset, counts it in items, and lets the size in bytes wrap."""

    def refuse_if(condition: Any, message: str) -> None:
        with cgutils.if_unlikely(builder, condition):
            context.call_conv.return_user_exc(builder, ValueError, (message,))

    count, offset = (
        I64(type_.value)
        if isinstance(type_, types.Omitted)
        else context.cast(builder, value, type_, types.int64)
        for type_, value in zip(signature.args[2:], args[2:], strict=True)
    )
    buffer = context.make_helper(builder, signature.args[0], args[0])
    size = builder.mul(buffer.nitems, _itemsize(context, signature.args[0]))
    refuse_if(
        builder.icmp_unsigned(">", offset, size),
        "offset must be non-negative and no greater than buffer length",
    )
    rest, itemsize = builder.sub(size, offset), _itemsize(context, signature.return_type)
    room, takes_all = builder.udiv(rest, itemsize), cgutils.is_neg_int(builder, count)
    refuse_if(
        builder.and_(takes_all, cgutils.is_not_null(builder, builder.urem(rest, itemsize))),
        "buffer size must be a multiple of element size",
    )
    refuse_if(builder.icmp_signed(">", count, room), "buffer is smaller than requested size")
    data = builder.gep(builder.bitcast(buffer.data, POINTER), [offset])
    shape = [builder.select(takes_all, room, count)]
    return abi.make_array(context, builder, signature.return_type, data, shape)
