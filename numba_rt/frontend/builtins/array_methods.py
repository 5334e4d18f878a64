"""Functions of arrays whose versions in numba call the host, or raise another error than NumPy."""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.np.arrayobj import load_item

from ..target.overrides import override
from .checked_indices import checked_offset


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
