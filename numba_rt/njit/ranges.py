"""`Range` and `NdRange` as values of compiled host code."""

import operator
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    overload,
    overload_attribute,
    overload_method,
    unbox,
)

from ..errors import LaunchError
from ..kernel_api import NdRange, Range
from ..types.index_spaces import NdRangeType, RangeType, pack_space, unpack_space


def _extents_type(type_: Any) -> types.UniTuple:
    return types.UniTuple(types.int64, type_.ndim)


@unbox(RangeType)
def _unbox_range(type_: RangeType, obj: Any, c: Any) -> NativeValue:
    extents = c.unbox(_extents_type(type_), obj)
    return NativeValue(
        pack_space(c.builder, [cgutils.unpack_tuple(c.builder, extents.value)]),
        is_error=extents.is_error,
    )


@unbox(NdRangeType)
def _unbox_nd_range(type_: NdRangeType, obj: Any, c: Any) -> NativeValue:
    """The constructor has checked the extents, so this cannot fail."""
    parts = []
    for name in ("global_range", "local_range"):
        part = c.pyapi.object_getattr_string(obj, name)
        parts.append(cgutils.unpack_tuple(c.builder, c.unbox(_extents_type(type_), part).value))
        c.pyapi.decref(part)
    return NativeValue(pack_space(c.builder, parts))


@box(RangeType)
@box(NdRangeType)
def _box_range(type_: Any, value: Any, c: Any) -> Any:
    parts = [cgutils.pack_array(c.builder, part) for part in unpack_space(c.builder, type_, value)]
    objects = [c.box(_extents_type(type_), part) for part in parts]
    class_ = c.pyapi.unserialize(c.pyapi.serialize_object(Range if len(parts) == 1 else NdRange))
    result = c.pyapi.call_function_objargs(class_, objects)
    for temporary in (class_, *objects):
        c.pyapi.decref(temporary)
    return result


@lower_constant(RangeType)
@lower_constant(NdRangeType)
def _constant_range(context: Any, builder: Any, type_: Any, space: Any) -> Any:
    parts = [space] if isinstance(space, Range) else [space.global_range, space.local_range]
    return pack_space(builder, [[context.get_constant(types.int64, e) for e in p] for p in parts])


@intrinsic
def _make_range(typing_context: Any, extents: types.BaseTuple) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        wanted = _extents_type(signature.return_type)
        converted = cgutils.unpack_tuple(builder, context.cast(builder, args[0], extents, wanted))
        for extent in converted:
            with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, extent)):
                message = "a Range cannot have a negative extent"
                context.call_conv.return_user_exc(builder, LaunchError, (message,))
        return pack_space(builder, [converted])

    is_valid = 1 <= len(extents) <= 3 and all(isinstance(t, types.Integer) for t in extents)
    return (RangeType(len(extents))(extents), lower) if is_valid else None


@overload(Range, strict=False)
def _range(dim0: Any, dim1: Any = None, dim2: Any = None) -> Any:
    if not cgutils.is_nonelike(dim2):
        return lambda dim0, dim1=None, dim2=None: _make_range((dim0, dim1, dim2))
    if not cgutils.is_nonelike(dim1):
        return lambda dim0, dim1=None, dim2=None: _make_range((dim0, dim1))
    if isinstance(dim0, RangeType):
        return lambda dim0, dim1=None, dim2=None: dim0
    if isinstance(dim0, types.BaseTuple):
        return lambda dim0, dim1=None, dim2=None: _make_range(dim0)
    return lambda dim0, dim1=None, dim2=None: _make_range((dim0,))


@intrinsic
def _make_nd_range(typing_context: Any, whole: RangeType, group: RangeType) -> Any:
    """The launch checks that the group divides the whole."""
    if whole.ndim != group.ndim:
        raise TypingError("the global size and the local size differ in rank")

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return pack_space(builder, [unpack_space(builder, whole, a)[0] for a in args])

    return NdRangeType(whole.ndim)(whole, group), lower


@overload(NdRange, strict=False)
def _nd_range(global_size: Any, local_size: Any) -> Any:
    return lambda global_size, local_size: _make_nd_range(Range(global_size), Range(local_size))


@intrinsic
def _part(typing_context: Any, space: Any, position: types.IntegerLiteral) -> Any:
    """The extents of a Range, or those of an NdRange's global or local range."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        extents = unpack_space(builder, space, args[0])[position.literal_value]
        return cgutils.pack_array(builder, extents)

    is_known = isinstance(position, types.IntegerLiteral)
    return (_extents_type(space)(space, position), lower) if is_known else None


def _size(space: Any) -> int:
    size = 1
    for extent in _part(space, 0):
        size *= extent
    return size


def _add(register: Any, class_: type, name: str, body: Callable) -> None:
    register(class_, name, strict=False)(lambda space: body)


_add(overload_attribute, RangeType, "ndim", lambda space: len(space))
_add(overload_attribute, RangeType, "dim0", lambda space: space[0])
_add(overload_attribute, RangeType, "dim1", lambda space: space[1] if len(space) > 1 else -1)
_add(overload_attribute, RangeType, "dim2", lambda space: space[2] if len(space) > 2 else -1)
_add(overload_method, RangeType, "size", _size)
_add(overload_attribute, NdRangeType, "ndim", lambda space: len(space.global_range))
_add(overload_attribute, NdRangeType, "global_range", lambda space: _make_range(_part(space, 0)))
_add(overload_attribute, NdRangeType, "local_range", lambda space: _make_range(_part(space, 1)))
_add(overload_method, NdRangeType, "get_global_range", lambda space: space.global_range)
_add(overload_method, NdRangeType, "get_local_range", lambda space: space.local_range)


@overload(len, strict=False)
def _length(space: types.Type) -> Any:
    return (lambda space: len(_part(space, 0))) if isinstance(space, RangeType) else None


@overload(operator.getitem, strict=False)
@overload_method(RangeType, "get", strict=False)
def _get(space: types.Type, index: types.Type) -> Any:
    return (lambda space, index: _part(space, 0)[index]) if isinstance(space, RangeType) else None
