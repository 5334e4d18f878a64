"""Array indexing. Wraparound becomes a builtin, which is resolved for the whole kernel."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .ir import builtins
from .overrides import override


def _indexed_axes(index_types: tuple, ndim: int) -> dict[int, int]:
    """The axis that each integer of an index selects from, by the integer's position."""
    consumes = [not isinstance(t, types.NoneType | types.EllipsisType) for t in index_types]
    axes, axis = {}, 0
    for position, type_ in enumerate(index_types):
        if isinstance(type_, types.Integer):
            axes[position] = axis
        axis += ndim - sum(consumes) if type_ == types.ellipsis else consumes[position]
    return axes


def wrapped_index(context: Any, builder: Any, type_: Any, index: Any, extent: Any) -> Any:
    """An integer index as an offset from the start of an axis."""
    index = context.cast(builder, index, type_, types.int64)
    if type_.signed:
        signature = ir.FunctionType(index.type, [index.type, index.type])
        wrap = cgutils.get_or_insert_function(builder.module, signature, builtins.WRAP_INDEX)
        wrap.attributes.add("readnone")
        index = builder.call(wrap, [index, extent])
    return index


def _with_unsigned_indices(function: Any) -> Any:
    """numba's lowering, given indices that are wrapped already and so are typed unsigned."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array_type, index_type, *value_type = signature.args
        is_tuple = isinstance(index_type, types.BaseTuple)
        index_types = list(index_type) if is_tuple else [index_type]
        indices = (
            cgutils.unpack_tuple(builder, args[1], len(index_types)) if is_tuple else [args[1]]
        )
        shape = context.make_array(array_type)(context, builder, args[0]).shape
        for position, axis in _indexed_axes(tuple(index_types), array_type.ndim).items():
            extent = builder.extract_value(shape, axis)
            indices[position] = wrapped_index(
                context, builder, index_types[position], indices[position], extent
            )
            index_types[position] = types.uint64

        index_type = types.BaseTuple.from_types(index_types) if is_tuple else index_types[0]
        index = context.make_tuple(builder, index_type, indices) if is_tuple else indices[0]
        unsigned = signature.return_type(array_type, index_type, *value_type)
        return context.numbas_function(function, unsigned)(builder, [args[0], index, *args[2:]])

    return lower


for _index in (types.Integer, types.BaseTuple):
    override(operator.getitem, on=(types.Array, _index))(_with_unsigned_indices(operator.getitem))
    override(operator.setitem, on=(types.Array, _index, types.Any))(
        _with_unsigned_indices(operator.setitem)
    )
