"""Functions of arrays whose versions in numba call the host, or raise another error than NumPy."""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.np.arrayobj import load_item

from .. import abi
from ..shapes import given_extents, shape_for
from ..target.overrides import override
from .indexing import checked_offset


@override("array.reshape", on=(types.Array, types.VarArg(types.Any)))
def _reshape(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """numba has made sure that the array is contiguous."""
    source_type = signature.args[0]
    if source_type.layout != "C" and source_type.ndim > 1:
        raise TypeError("only a C-contiguous array can be reshaped without a copy")
    source = context.make_array(source_type)(context, builder, args[0])
    extents = given_extents(context, builder, signature.args[1:], args[1:])
    shape = shape_for(context, builder, source.nitems, extents)
    return abi.make_array(context, builder, signature.return_type, source.data, shape)


def _take(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    rest = checked_offset(context, builder, index_type, args[1], array.nitems, 0)
    index: list = []
    for extent in reversed(cgutils.unpack_tuple(builder, array.shape, array_type.ndim)[1:]):
        index.insert(0, builder.urem(rest, extent))
        rest = builder.udiv(rest, extent)
    index = [rest, *index][: array_type.ndim]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return load_item(context, builder, array_type, pointer)


for _axis in ((), (types.NoneType,), (types.Omitted,)):
    override(np.take, (types.Array, "take"), on=(types.Array, types.Integer, *_axis))(_take)


def _of_some(function: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = context.make_helper(builder, signature.args[0], args[0]).nitems
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, size)):
            message = f"{function.__name__}() arg is an empty sequence"
            context.call_conv.return_user_exc(builder, ValueError, (message,))
        return context.numbas_overload(function, signature)(builder, args)

    return lower


for _function in (min, max):
    override(_function, on=(types.Array,))(_of_some(_function))
