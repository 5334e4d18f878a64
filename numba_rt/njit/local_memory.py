"""`LocalAccessor` as a value of compiled host code."""

from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import NativeValue, box, intrinsic, overload, unbox
from numba.np.numpy_support import as_dtype

from ..errors import LaunchError
from ..kernel_api import LocalAccessor
from ..program.c_interface import I64
from ..types.arrays import LocalAccessorType
from .creation import element_type, extents_of, extents_type


def _shape_type(type_: LocalAccessorType) -> types.UniTuple:
    return types.UniTuple(types.int64, type_.ndim)


@unbox(LocalAccessorType)
def _unbox(type_: LocalAccessorType, obj: Any, c: Any) -> NativeValue:
    shape = c.pyapi.object_getattr_string(obj, "shape")
    extents = c.unbox(_shape_type(type_), shape)
    c.pyapi.decref(shape)
    return NativeValue(
        cgutils.make_anonymous_struct(c.builder, [extents.value]), is_error=extents.is_error
    )


@box(LocalAccessorType)
def _box(type_: LocalAccessorType, value: Any, c: Any) -> Any:
    class_, dtype = (
        c.pyapi.unserialize(c.pyapi.serialize_object(constant))
        for constant in (LocalAccessor, as_dtype(type_.dtype))
    )
    shape = c.box(_shape_type(type_), c.builder.extract_value(value, 0))
    result = c.pyapi.call_function_objargs(class_, [shape, dtype])
    for temporary in (class_, shape, dtype):
        c.pyapi.decref(temporary)
    return result


@lower_constant(LocalAccessorType)
def _constant(context: Any, builder: Any, type_: LocalAccessorType, accessor: Any) -> Any:
    shape = context.get_constant_generic(builder, _shape_type(type_), accessor.shape)
    return cgutils.make_anonymous_struct(builder, [shape])


@intrinsic
def _make(typing_context: Any, result: types.TypeRef, shape: types.Type) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        extents = extents_of(context, builder, shape, args[1])
        size, is_wrong = I64(16), cgutils.false_bit  # the largest item
        for extent in extents:
            size, overflows = cgutils.muladd_with_overflow(builder, size, extent, I64(0))
            is_wrong = builder.or_(is_wrong, overflows)
            is_wrong = builder.or_(is_wrong, builder.icmp_signed("<", extent, I64(1)))
        with cgutils.if_unlikely(builder, is_wrong):
            message = "a LocalAccessor needs positive extents, and a size that does not overflow"
            context.call_conv.return_user_exc(builder, LaunchError, (message,))
        return cgutils.make_anonymous_struct(builder, [cgutils.pack_array(builder, extents)])

    return result.instance_type(result, shape), lower


@overload(LocalAccessor, strict=False, prefer_literal=True)
def _local_accessor(shape: types.Type, dtype: types.Type) -> Any:
    element, ndim = element_type(dtype, types.float64), len(extents_type(shape))
    if not ndim or isinstance(element, types.Record):
        raise TypingError("a LocalAccessor holds numbers, in one or more dimensions")
    result = LocalAccessorType(ndim, element)
    return lambda shape, dtype: _make(result, shape)
