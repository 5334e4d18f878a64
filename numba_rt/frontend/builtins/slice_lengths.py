"""Tells the prover how long a slice is, which numba's many branches would hide from it."""

from typing import Any

from numba.core import cgutils, types

from ..index_parts import index_parts
from .support import hinted_unless_constant


def with_hinted_lengths(context: Any, builder: Any, signature: Any, args: Any, view: Any) -> Any:
    """`view` is the result of indexing with these arguments."""
    (array_type, index_type), view_type = signature.args, signature.return_type
    if not isinstance(view_type, types.Array) or not isinstance(array_type, types.Array):
        return view
    part_types, parts = index_parts(context, builder, index_type, args[1])
    if not all(isinstance(part, types.Integer | types.SliceType) for part in part_types):
        return view
    whole = context.make_array(array_type)(context, builder, args[0])
    result = context.make_array(view_type)(context, builder, view)
    lengths = cgutils.unpack_tuple(builder, result.shape, view_type.ndim)
    sliced = [axis for axis, part in enumerate(part_types) if isinstance(part, types.SliceType)]
    for position, axis in enumerate(sliced):
        bounds = context.make_helper(builder, part_types[axis], parts[axis])
        operands = bounds.start, bounds.stop, bounds.step, builder.extract_value(whole.shape, axis)
        lengths[position] = hinted_unless_constant(builder, "length", lengths[position], *operands)
    result.shape = cgutils.pack_array(builder, lengths, context.get_value_type(types.intp))
    return result._getvalue()
