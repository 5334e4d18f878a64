"""Arrays, events, ranges and kernels as values of compiled host code."""

from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import lower_constant
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    lower_cast,
    overload,
    overload_attribute,
    unbox,
)

from ..errors import LaunchError
from ..kernel_api import Range
from ..types.arrays import USMArrayType
from ..types.events import EventType
from ..types.index_spaces import RangeType
from ..types.kernels import KernelType
from .context import RTContext

# Arrays


@unbox(USMArrayType)
def _unbox_array(type_: USMArrayType, obj: Any, c: Any) -> NativeValue:
    array = c.context.make_helper(c.builder, type_)
    status = RTContext(c.context).arraystruct_from_python(c.pyapi, obj, array._getpointer())
    return NativeValue(array._getvalue(), is_error=cgutils.is_neg_int(c.builder, status))


@lower_cast(USMArrayType, USMArrayType)
def _cast_array(context: Any, builder: Any, from_: Any, to: Any, value: Any) -> Any:
    return value


@overload_attribute(USMArrayType, "ndim", strict=False)
def _ndim(array: USMArrayType) -> Any:
    ndim = array.ndim
    return lambda array: ndim


@overload(len, strict=False)
def _length(array: types.Type) -> Any:
    return (
        (lambda array: array.shape[0]) if isinstance(array, USMArrayType) and array.ndim else None
    )


# Events


@unbox(EventType)
def _unbox_event(type_: EventType, obj: Any, c: Any) -> NativeValue:
    event = c.context.make_helper(c.builder, type_)
    status = RTContext(c.context).eventstruct_from_python(c.pyapi, obj, event._getpointer())
    return NativeValue(event._getvalue(), is_error=cgutils.is_neg_int(c.builder, status))


@box(EventType)
def _box_event(type_: EventType, value: Any, c: Any) -> Any:
    result = RTContext(c.context).eventstruct_to_python(c.pyapi, value)
    c.context.nrt.decref(c.builder, type_, value)
    return result


# Kernels


@unbox(KernelType)
def _unbox_kernel(type_: KernelType, obj: Any, c: Any) -> NativeValue:
    return NativeValue(c.context.get_dummy_value())


@lower_constant(KernelType)
def _constant_kernel(context: Any, builder: Any, type_: KernelType, kernel: object) -> Any:
    return context.get_dummy_value()


# Ranges


def _extents_type(type_: RangeType) -> types.UniTuple:
    return types.UniTuple(types.int64, type_.ndim)


def _range_of(builder: Any, extents: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [extents])


@unbox(RangeType)
def _unbox_range(type_: RangeType, obj: Any, c: Any) -> NativeValue:
    extents = c.unbox(_extents_type(type_), obj)
    return NativeValue(_range_of(c.builder, extents.value), is_error=extents.is_error)


@box(RangeType)
def _box_range(type_: RangeType, value: Any, c: Any) -> Any:
    extents = c.box(_extents_type(type_), c.builder.extract_value(value, 0))
    class_ = c.pyapi.unserialize(c.pyapi.serialize_object(Range))
    result = c.pyapi.call_function_objargs(class_, [extents])
    c.pyapi.decref(class_)
    c.pyapi.decref(extents)
    return result


@lower_constant(RangeType)
def _constant_range(context: Any, builder: Any, type_: RangeType, extents: Range) -> Any:
    constant = context.get_constant_generic(builder, _extents_type(type_), tuple(extents))
    return _range_of(builder, constant)


@intrinsic
def _make_range(typing_context: Any, extents: types.BaseTuple) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        wanted = _extents_type(signature.return_type)
        converted = context.cast(builder, args[0], extents, wanted)
        for extent in cgutils.unpack_tuple(builder, converted):
            with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, extent)):
                message = "a Range cannot have a negative extent"
                context.call_conv.return_user_exc(builder, LaunchError, (message,))
        return _range_of(builder, converted)

    is_valid = 1 <= len(extents) <= 3 and all(isinstance(t, types.Integer) for t in extents)
    return (RangeType(len(extents))(extents), lower) if is_valid else None


@overload(Range, strict=False)
def _range(dim0: Any, dim1: Any = None, dim2: Any = None) -> Any:
    if not cgutils.is_nonelike(dim2):
        return lambda dim0, dim1=None, dim2=None: _make_range((dim0, dim1, dim2))
    if not cgutils.is_nonelike(dim1):
        return lambda dim0, dim1=None, dim2=None: _make_range((dim0, dim1))
    if isinstance(dim0, types.BaseTuple):
        return lambda dim0, dim1=None, dim2=None: _make_range(dim0)
    return lambda dim0, dim1=None, dim2=None: _make_range((dim0,))
