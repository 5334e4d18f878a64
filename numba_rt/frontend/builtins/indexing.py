"""Array indexing. Wraparound and bounds checks become builtins, resolved for the whole kernel."""

import operator
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.np.arrayobj import make_array_flat_cls

from ...ir import builtins
from ...ir.builtins import IndexFlags
from ...ir.fault_table import Raised
from ..diagnostics import location_number
from ..target.code_library import NEEDS_LINE, mark
from ..target.device_function import own_boundscheck
from ..target.fault_codes import code_of_raising
from ..target.overrides import override
from . import index_arrays
from .array_names import indexed_name
from .slice_assignment import assign_array, assign_only_element, assign_tuple
from .support import I32, I64, call_builtin


def _indexed_axes(index_types: list, ndim: int) -> dict[int, int]:
    """The axis that each integer of an index selects from, by the integer's position."""
    consumes = [not isinstance(t, types.NoneType | types.EllipsisType) for t in index_types]
    axes, axis = {}, 0
    for position, type_ in enumerate(index_types):
        if isinstance(type_, types.Integer):
            axes[position] = axis
        axis += ndim - sum(consumes) if type_ == types.ellipsis else consumes[position]
    return axes


def _checking_flags(context: Any) -> int:
    """Our own device functions keep within their arrays, but for those that take users' indices."""
    module = context.fndesc.modname if context.fndesc else ""
    if module.startswith(f"{__package__}.") and module != index_arrays.__name__:
        return 0
    return {None: IndexFlags.CHECKED, True: IndexFlags.ALWAYS_CHECKED, False: 0}[own_boundscheck()]


def _offset(context: Any, builder: Any, type_: Any, index: Any, extent: Any, axis: int) -> Any:
    """An integer index as an offset from the start of an axis."""
    index = context.cast(builder, index, type_, types.int64)
    location, checking, code = getattr(builder, "user_location", None), _checking_flags(context), 0
    if checking:
        name = indexed_name(builder.func_ir, builder.statement) if location else ""
        code = code_of_raising(builder, Raised.of_index(name, axis, is_signed=type_.signed))
        if not location:
            mark(builder.module, NEEDS_LINE, 0)
    flags = int(checking | IndexFlags.WRAPS * type_.signed)
    operands = index, extent, I64(location_number(location)), I32(code), I32(flags)
    return call_builtin(builder, builtins.INDEX, I64, *operands)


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
    return _through_numba(operator.getitem, context, builder, signature, args)


def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    _, index, source = signature.args
    if isinstance(index, types.BaseTuple) and any(isinstance(i, types.Array) for i in index):
        raise TypingError("an index array must be the only index")
    if isinstance(index, types.Array):
        if index.ndim != 1 or isinstance(source, types.Array | types.BaseTuple):
            raise TypingError("an index array must be 1-D, and can be assigned only a scalar")
        callee = types.Dispatcher(
            index_arrays.assign_where if index.dtype == types.boolean else index_arrays.assign_at
        )
    elif isinstance(source, types.Array):
        callee = types.Dispatcher(assign_array if source.ndim else assign_only_element)
    elif isinstance(source, types.UniTuple):
        callee = types.Dispatcher(assign_tuple)
    else:
        return _through_numba(operator.setitem, context, builder, signature, args)
    if not isinstance(index, types.Array):
        signature, args = _with_offsets(context, builder, signature, args)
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
