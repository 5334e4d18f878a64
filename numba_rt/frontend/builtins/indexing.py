"""Array indexing. Wraparound and bounds checks become builtins, resolved for the whole kernel."""

import operator
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.np.arrayobj import make_array_flat_cls

from ...ir import builtins
from ..diagnostics import location_number
from ..target.overrides import override
from .slice_assignment import (
    assign_array,
    assign_at,
    assign_only_element,
    assign_tuple,
    assign_where,
)
from .support import I64, call_builtin


def _indexed_axes(index_types: list, ndim: int) -> dict[int, int]:
    """The axis that each integer of an index selects from, by the integer's position."""
    consumes = [not isinstance(t, types.NoneType | types.EllipsisType) for t in index_types]
    axes, axis = {}, 0
    for position, type_ in enumerate(index_types):
        if isinstance(type_, types.Integer):
            axes[position] = axis
        axis += ndim - sum(consumes) if type_ == types.ellipsis else consumes[position]
    return axes


def _offset(context: Any, builder: Any, type_: Any, index: Any, extent: Any, axis: int) -> Any:
    """An integer index as an offset from the start of an axis."""
    index = context.cast(builder, index, type_, types.int64)
    period, location = extent if type_.signed else I64(0), getattr(builder, "user_location", None)
    operands = index, period, I64(location_number(location))
    index = call_builtin(builder, builtins.WRAP_INDEX, I64, *operands, attribute="readnone")
    is_checked = call_builtin(builder, builtins.CHECKS_BOUNDS, cgutils.bool_t)
    is_checked = cgutils.true_bit if context.always_checks_bounds else is_checked
    with builder.if_then(builder.and_(is_checked, builder.icmp_unsigned(">=", index, extent))):
        message = f"index is out of bounds for axis {axis}"
        context.call_conv.return_user_exc(builder, IndexError, (message,))
    return index


def _resolved(
    context: Any, builder: Any, array_type: Any, index_type: Any, array: Any, index: Any
) -> tuple[list, list]:
    """The types and values of an index's parts. Integers are wrapped, and so typed unsigned."""
    is_tuple = isinstance(index_type, types.BaseTuple)
    index_types = list(index_type) if is_tuple else [index_type]
    indices = cgutils.unpack_tuple(builder, index, len(index_types)) if is_tuple else [index]
    shape = context.make_array(array_type)(context, builder, array).shape
    for i, axis in _indexed_axes(index_types, array_type.ndim).items():
        extent = builder.extract_value(shape, axis)
        indices[i] = _offset(context, builder, index_types[i], indices[i], extent, axis)
        index_types[i] = types.uint64
    return index_types, indices


def element_pointer(
    context: Any, builder: Any, array_type: Any, index_type: Any, array: Any, index: Any
) -> Any:
    """`index` has an integer for each axis."""
    _, indices = _resolved(context, builder, array_type, index_type, array, index)
    struct = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, struct, indices)


def _through_numba(function: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, index_type, *value_type = signature.args
    index_types, indices = _resolved(context, builder, array_type, index_type, *args[:2])
    if isinstance(index_type, types.BaseTuple | types.EllipsisType):
        index_type = types.BaseTuple.from_types(index_types)
        index = context.make_tuple(builder, index_type, indices)
    else:
        (index_type,), (index,) = index_types, indices
    unsigned = signature.return_type(array_type, index_type, *value_type)
    return context.numbas_function(function, unsigned)(builder, [args[0], index, *args[2:]])


def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _through_numba(operator.getitem, context, builder, signature, args)


def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    _, index, source = signature.args
    if isinstance(index, types.BaseTuple) and any(isinstance(i, types.Array) for i in index):
        raise TypingError("an index array must be the only index")
    if isinstance(index, types.Array):
        if index.ndim != 1 or isinstance(source, types.Array | types.BaseTuple):
            raise TypingError("an index array must be 1-D, and can be assigned only a scalar")
        callee = types.Dispatcher(assign_where if index.dtype == types.boolean else assign_at)
    elif isinstance(source, types.Array):
        callee = types.Dispatcher(assign_array if source.ndim else assign_only_element)
    elif isinstance(source, types.UniTuple):
        callee = types.Dispatcher(assign_tuple)
    else:
        return _through_numba(operator.setitem, context, builder, signature, args)
    resolved = context.typing_context.resolve_function_type(callee, signature.args, {})
    return context.get_function(callee, resolved)(builder, args)


for _index in (types.Integer, types.BaseTuple, types.SliceType, types.EllipsisType):
    override(operator.getitem, on=(types.Array, _index))(_getitem)
    override(operator.setitem, on=(types.Array, _index, types.Any))(_setitem)
override(operator.setitem, on=(types.Array, types.Array, types.Any))(_setitem)


def _flat(function: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flat_type, index_type, *value_type = signature.args
        array = make_array_flat_cls(flat_type)(context, builder, args[0]).array
        size = context.make_array(flat_type.array_type)(context, builder, array).nitems
        index = _offset(context, builder, index_type, args[1], size, 0)
        resolved = signature.return_type(flat_type, types.int64, *value_type)
        return context.numbas_function(function, resolved)(builder, [args[0], index, *args[2:]])

    return lower


override(operator.getitem, on=(types.NumpyFlatType, types.Integer))(_flat(operator.getitem))
override(operator.setitem, on=(types.NumpyFlatType, types.Integer, types.Any))(
    _flat(operator.setitem)
)
