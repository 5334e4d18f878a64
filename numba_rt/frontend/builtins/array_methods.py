"""Array methods whose versions in numba call the host."""

import functools
from typing import Any

from numba.core import cgutils, types

from .. import abi
from ..target.overrides import override
from .support import I64


def _view_with_shape(context: Any, builder: Any, signature: Any, array: Any, shape: list) -> Any:
    """One extent may be -1. numba has made sure that the array is contiguous."""
    source_type = signature.args[0]
    if source_type.layout != "C" and source_type.ndim > 1:
        raise TypeError("only a C-contiguous array can be reshaped without a copy")
    source = context.make_array(source_type)(context, builder, array)
    unknown = [cgutils.is_neg_int(builder, extent) for extent in shape]
    pairs = list(zip(unknown, shape, strict=True))
    known = functools.reduce(builder.mul, (builder.select(u, I64(1), e) for u, e in pairs), I64(1))
    rest = builder.udiv(
        source.nitems, builder.select(cgutils.is_null(builder, known), I64(1), known)
    )
    shape = [builder.select(is_unknown, rest, extent) for is_unknown, extent in pairs]
    size = functools.reduce(builder.mul, shape, I64(1))
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", size, source.nitems)):
        message = "total size of new array must be unchanged"
        context.call_conv.return_user_exc(builder, ValueError, (message,))
    return abi.make_array(context, builder, signature.return_type, source.data, shape)


@override("array.reshape", on=(types.Array, types.VarArg(types.Any)))
def _reshape(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    extents = list(zip(args[1:], signature.args[1:], strict=True))
    if len(extents) == 1 and isinstance(tuple_type := signature.args[1], types.BaseTuple):
        extents = list(
            zip(cgutils.unpack_tuple(builder, args[1], len(tuple_type)), tuple_type, strict=True)
        )
    shape = [context.cast(builder, *extent, types.int64) for extent in extents]
    return _view_with_shape(context, builder, signature, args[0], shape)
