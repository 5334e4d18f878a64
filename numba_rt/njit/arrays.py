"""Indexing and attributes of USM arrays in compiled host code.

Views are numba's own arithmetic on the struct. Elements go through the runtime, which waits for
pending work and reaches any kind of memory.
"""

import operator
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.arraydecl import get_array_index_type
from numba.extending import (
    intrinsic,
    lower_builtin,
    overload,
    overload_attribute,
    overload_method,
    register_jitable,
)

from ..backend_api.interop import USM_TYPES
from ..frontend.index_parts import index_parts
from ..frontend.integer_bounds import require_python_fit
from ..frontend.shapes import given_extents, shape_for
from ..frontend.target.date_units import cast_date, date_conversion, is_date_cast
from ..types.arrays import USMArrayType, is_array, usm_type_of
from ..types.elements import DateType, HalfType, is_number
from .context import RTContext
from .index_checks import check_index


def _same_struct(context: Any, builder: Any, signature: Any, args: list) -> Any:
    return impl_ret_borrowed(context, builder, signature.return_type, args[0])


@intrinsic
def as_usm(typing_context: Any, array: Any) -> Any:
    return usm_type_of(array.as_array)(array), _same_struct


def held_type(type_: types.Type) -> types.Type:
    """numba checks that an optional value is not None as it casts it to this."""
    return type_.type if isinstance(type_, types.Optional) else type_


@intrinsic
def held(typing_context: Any, value: Any) -> Any:
    return held_type(value)(held_type(value)), _same_struct


@intrinsic
def as_layout(typing_context: Any, array: USMArrayType) -> Any:
    """As a NumPy array, whose elements may be unreadable."""
    return array.as_array(array), _same_struct


@intrinsic
def usm_code_of(typing_context: Any, array: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return RTContext(context).array_usm_type(builder, array, args[0])

    return types.int64(array), lower


# Attributes


def _attribute(name: str) -> Any:
    return overload_attribute(USMArrayType, name, strict=False)


_USM_NAMES = tuple(USM_TYPES)
_attribute("ndim")(lambda array: lambda array: as_layout(array).ndim)
_attribute("dtype")(lambda array: lambda array: as_layout(array).dtype)
_attribute("nbytes")(lambda array: lambda array: array.size * array.itemsize)
_attribute("T")(lambda array: lambda array: as_usm(as_layout(array).T))
_attribute("usm_type")(lambda array: lambda array: _USM_NAMES[usm_code_of(array) - 1])


@lower_builtin(operator.is_, USMArrayType, USMArrayType)
def _is(context: Any, builder: Any, signature: Any, args: list) -> Any:
    """As for numba's own arrays: the same memory, in the same layout."""
    plain = types.boolean(
        *(array.as_array.copy(layout="A", readonly=True) for array in signature.args)
    )
    return context.get_function(operator.is_, plain)(builder, args)


@overload(len, strict=False)
def _length(array: types.Type) -> Any:
    is_sized = isinstance(array, USMArrayType) and array.ndim
    return (lambda array: array.shape[0]) if is_sized else None


@intrinsic
def _new_shape(typing_context: Any, size: Any, given: Any) -> Any:
    """From the arguments of `reshape`. numba would let the product of the extents wrap."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        values = cgutils.unpack_tuple(builder, args[1], len(given))
        shape = shape_for(context, builder, args[0], given_extents(context, builder, given, values))
        return context.make_tuple(builder, signature.return_type, shape)

    extents = given[0] if len(given) == 1 and isinstance(given[0], types.BaseTuple) else given
    if not all(isinstance(extent, types.Integer) for extent in extents):
        raise TypingError(f"a shape is integers or a tuple of them, not {extents}")
    return types.BaseTuple.from_types([types.int64] * len(extents))(types.int64, given), lower


@overload_method(USMArrayType, "reshape", strict=False)
def _reshape(array: USMArrayType, *shape: Any) -> Any:
    if array.layout != "C":
        raise TypingError("compiled code reshapes only arrays that are known to be in C order")
    return lambda array, *shape: as_usm(as_layout(array).reshape(_new_shape(array.size, shape)))


@overload_method(USMArrayType, "to_numpy", strict=False)
def _to_numpy(array: USMArrayType) -> Any:
    def in_c_order(array: Any) -> Any:
        result = np.empty(array.shape, array.dtype)
        copy_and_wait(result, array)
        return result

    return (lambda array: array.T.to_numpy().T) if array.layout == "F" else in_c_order


# Elements


def check_sides(dst: types.Type, src: types.Type) -> None:
    if not is_array(dst) or not is_array(src):
        raise TypingError(f"copy takes two arrays, but dst is {dst} and src is {src}")
    if dst.dtype != src.dtype or not dst.mutable:
        problem = "the dtypes differ" if dst.mutable else "dst is read-only"
        raise TypingError(f"copy: {problem}: dst is {dst}, and src is {src}")


@intrinsic
def copy_and_wait(typing_context: Any, dst: Any, src: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        RTContext(context).transfer(builder, dst, args[0], src, args[1], wait=True)
        return context.get_dummy_value()

    check_sides(dst, src)
    return types.none(dst, src), lower


@intrinsic
def fill(typing_context: Any, array: USMArrayType, value: types.Type) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        item = _as_element(context, builder, args[1], value, array)
        RTContext(context).array_fill(builder, array, args[0], item)
        return context.get_dummy_value()

    _check_value(typing_context, array, value)
    value = types.unliteral(held_type(value))
    return types.none(array, value), lower


def _as_element(context: Any, builder: Any, value: Any, type_: types.Type, array: Any) -> Any:
    if is_date_cast(type_, array.dtype):
        return cast_date(context, builder, value, type_, array.dtype)
    require_python_fit(context, builder, value, type_, array.dtype)
    return context.cast(builder, value, type_, array.dtype)


def _check_value(typing_context: Any, array: USMArrayType, value: types.Type) -> None:
    if isinstance(array.dtype, DateType):
        conversion = date_conversion(held_type(value), array.dtype)
    else:  # a half converts as a float32 does
        given = types.float32 if isinstance(value, HalfType) else value
        conversion = is_number(array.dtype) and typing_context.can_convert(given, array.dtype)
    if not conversion:
        raise TypingError(f"an element of {array} cannot be set to a {types.unliteral(value)}")


def is_basic_index(index: types.Type) -> bool:
    parts = index if isinstance(index, types.BaseTuple) else [index]
    basic = (types.Integer, types.SliceType, types.NoneType, types.EllipsisType)
    return all(isinstance(part, basic) for part in parts)


def _indexing(array: USMArrayType, index: types.Type) -> Any:
    if not is_basic_index(index):
        raise TypingError(
            f"a USM array is indexed with integers, slices, None and ..., not {index}"
        )
    return get_array_index_type(array.as_array, index)


def _locate(context: Any, builder: Any, signature: Any, args: list) -> tuple:
    """The struct, and the pointer, shape and strides that an index selects. Bounds are checked,
    since memory that the host cannot touch has no page fault to fall back on."""
    from numba.np import arrayobj  # on first need, which keeps `import numba_rt` short

    array, index = signature.args[0].as_array, signature.args[1]
    struct = context.make_array(array)(context, builder, args[0])
    check_index(context, builder, array, args[0], index, args[1])
    kinds, parts = index_parts(context, builder, index, args[1])
    return struct, *arrayobj.basic_indexing(context, builder, array, struct, kinds, parts)


def load_item(context: Any, builder: Any, signature: Any, args: list) -> Any:
    """Lowers `array[index]`, which is an element or a view."""
    from numba.np import arrayobj  # as in `_locate`

    array, result = signature.args[0], signature.return_type
    struct, pointer, shape, strides = _locate(context, builder, signature, args)
    if not isinstance(result, USMArrayType):
        return RTContext(context).array_load(builder, array, args[0], pointer)
    view = arrayobj.make_view(
        context, builder, array, struct, result.as_array, pointer, shape, strides
    )
    return impl_ret_borrowed(context, builder, result, view._getvalue())


@intrinsic
def _get(typing_context: Any, array: USMArrayType, index: types.Type) -> Any:
    indexing = _indexing(array, index)
    is_view = isinstance(indexing.result, types.Array)
    if isinstance(indexing.result, types.Record):
        raise TypingError("compiled code cannot read one record of a USM array: use to_numpy()")
    result = usm_type_of(indexing.result) if is_view else indexing.result
    return result(array, indexing.index), load_item


@intrinsic
def _set(typing_context: Any, array: USMArrayType, index: types.Type, value: types.Type) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        pointer = _locate(context, builder, signature, args)[1]
        item = _as_element(context, builder, args[2], value, array)
        RTContext(context).array_store(builder, array, args[0], pointer, item)
        return context.get_dummy_value()

    _check_value(typing_context, array, value)
    value = types.unliteral(held_type(value))
    return types.none(array, _indexing(array, index).index, value), lower


@overload(operator.getitem, strict=False)
def _getitem(array: types.Type, index: types.Type) -> Any:
    return (lambda array, index: _get(array, index)) if isinstance(array, USMArrayType) else None


@register_jitable
def _set_view(array: Any, index: Any, value: Any) -> None:
    copy_and_wait(array[index], value)


@overload(operator.setitem, strict=False)
def _setitem(array: types.Type, index: types.Type, value: types.Type) -> Any:
    if isinstance(array, types.Array) and isinstance(value, USMArrayType):
        return lambda array, index, value: _set_view(as_usm(array), index, value)
    if not isinstance(array, USMArrayType):
        return None
    if not array.mutable:
        raise TypingError(f"cannot write to a {array}")
    if not isinstance(_indexing(array, index).result, types.Array):
        return lambda array, index, value: _set(array, index, value)
    if is_array(value):
        return lambda array, index, value: copy_and_wait(array[index], value)
    return lambda array, index, value: fill(array[index], value)
