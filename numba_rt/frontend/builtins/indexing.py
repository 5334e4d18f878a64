"""Array indexing, with each integer wrapped and checked."""

import operator
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.np.arrayobj import load_item, make_array_flat_cls

from ..index_parts import index_parts, indexed_axes
from ..target.overrides import override
from .arrays.code import Code
from .arrays.elements import View
from .arrays.stores import assign
from .checked_indices import checked_offset
from .slice_assignment import assign_tuple, assign_where
from .slice_lengths import with_hinted_lengths


def _resolved(
    context: Any, builder: Any, array_type: Any, index_type: Any, array: Any, index: Any
) -> tuple[list, list]:
    """The types and values of an index's parts. Integers are wrapped, and so typed unsigned."""
    index_types, indices = index_parts(context, builder, index_type, index)
    shape = context.make_array(array_type)(context, builder, array).shape
    for i, axis in list(indexed_axes(index_types, array_type.ndim)):
        extent = builder.extract_value(shape, axis)
        indices[i] = checked_offset(context, builder, index_types[i], indices[i], extent, axis)
        index_types[i] = types.uint64
    return index_types, indices


def element_pointer(
    context: Any, builder: Any, array_type: Any, index_type: Any, array: Any, index: Any
) -> Any:
    """`index` has an integer for each axis."""
    _, indices = _resolved(context, builder, array_type, index_type, array, index)
    struct = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, struct, indices)


def _with_offsets(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, list]:
    """The signature and the arguments of the same access, with its integers resolved."""
    array_type, index_type, *value_type = signature.args
    index_types, indices = _resolved(context, builder, array_type, index_type, *args[:2])
    if isinstance(index_type, types.BaseTuple | types.EllipsisType):
        index_type = types.BaseTuple.from_types(index_types)
        index = context.make_tuple(builder, index_type, indices)
    else:
        (index_type,), (index,) = index_types, indices
    return signature.return_type(array_type, index_type, *value_type), [args[0], index, *args[2:]]


def _through_numba(function: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    unsigned, args = _with_offsets(context, builder, signature, args)
    return context.numbas_function(function, unsigned)(builder, args)


def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    result = _through_numba(operator.getitem, context, builder, signature, args)
    return with_hinted_lengths(context, builder, signature, args, result)


def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    _, index, source = signature.args
    if isinstance(index, types.BaseTuple) and any(map(_is_index_array, index)):
        raise TypingError("an index array must be the only index")
    if _is_index_array(index):
        if index.ndim != 1 or isinstance(source, types.Array | types.BaseTuple):
            raise TypingError("an index array must be 1-D, and can be assigned only a scalar")
        if index.dtype != types.boolean:
            return _assign_at(context, builder, signature, args)
        callee = types.Dispatcher(assign_where)
    elif isinstance(source, types.Array):
        code = Code(context, builder)
        elements = View.of(code, source, args[2]).elements()
        return assign(code, signature.args[:2], args[0], args[1], elements)
    elif isinstance(source, types.UniTuple):
        callee = types.Dispatcher(assign_tuple)
    else:
        return _through_numba(operator.setitem, context, builder, signature, args)
    if not _is_index_array(index):
        signature, args = _with_offsets(context, builder, signature, args)
    resolved = context.typing_context.resolve_function_type(callee, signature.args, {})
    return context.get_function(callee, resolved)(builder, args)


def _is_index_array(type_: types.Type) -> bool:
    return isinstance(type_, types.Array) and (type_.ndim > 0 or type_.dtype == types.boolean)


def _assign_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The loop is part of the user's line, so that a failed check knows the array's name."""
    array_type, indices_type, value_type = signature.args
    indices = context.make_array(indices_type)(context, builder, args[1])
    one = types.none(array_type, indices_type.dtype, value_type)
    with cgutils.for_range(builder, indices.nitems) as loop:
        place = cgutils.get_item_pointer(context, builder, indices_type, indices, [loop.index])
        index = load_item(context, builder, indices_type, place)
        _setitem(context, builder, one, [args[0], index, args[2]])
    return context.get_dummy_value()


for _index in (types.Integer, types.BaseTuple, types.SliceType, types.EllipsisType, types.Array):
    override(operator.getitem, on=(types.Array, _index))(_getitem)
    override(operator.setitem, on=(types.Array, _index, types.Any))(_setitem)
override(operator.getitem, on=(types.Bytes, types.Integer))(_getitem)


def _flat(function: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flat_type, index_type, *value_type = signature.args
        array = make_array_flat_cls(flat_type)(context, builder, args[0]).array
        size = context.make_array(flat_type.array_type)(context, builder, array).nitems
        index = checked_offset(context, builder, index_type, args[1], size, 0)
        resolved = signature.return_type(flat_type, types.int64, *value_type)
        return context.numbas_function(function, resolved)(builder, [args[0], index, *args[2:]])

    return lower


override(operator.getitem, on=(types.NumpyFlatType, types.Integer))(_flat(operator.getitem))
override(operator.setitem, on=(types.NumpyFlatType, types.Integer, types.Any))(
    _flat(operator.setitem)
)
