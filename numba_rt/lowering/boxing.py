"""Arrays, events and kernels as values of compiled host code."""

from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import (
    NativeValue,
    box,
    lower_cast,
    overload,
    overload_attribute,
    unbox,
)

from ..types.arrays import LocalAccessorType, USMArrayType
from ..types.events import EventType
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


@unbox(LocalAccessorType)
def _unbox_local_accessor(type_: LocalAccessorType, obj: Any, c: Any) -> NativeValue:
    shape = c.pyapi.object_getattr_string(obj, "shape")
    extents = c.unbox(types.UniTuple(types.int64, type_.ndim), shape)
    c.pyapi.decref(shape)
    return NativeValue(
        cgutils.make_anonymous_struct(c.builder, [extents.value]), is_error=extents.is_error
    )


@lower_constant(LocalAccessorType)
def _constant_local_accessor(
    context: Any, builder: Any, type_: LocalAccessorType, accessor: Any
) -> Any:
    shape = context.get_constant_generic(
        builder, types.UniTuple(types.int64, type_.ndim), accessor.shape
    )
    return cgutils.make_anonymous_struct(builder, [shape])


@lower_constant(USMArrayType)
def _constant_array(context: Any, builder: Any, type_: USMArrayType, array: object) -> Any:
    raise TypingError("compiled code cannot capture a USMArray: pass it as an argument")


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
