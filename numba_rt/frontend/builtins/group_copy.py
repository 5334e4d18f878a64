"""`group_copy` inside kernels: a barrier, and a loop nest around the builtin that copies a row.

Every back end has finished a row when the builtin returns, so a handle holds nothing, and its
`wait` is a barrier.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import intrinsic, register_model

from ...ir import builtins
from ...kernel_api import group_copies
from ...types.index_spaces import GroupType
from ..target.overrides import lowering_registry, stands_for, typing_registry
from .support import I32, I64, POINTER, VOID, call_builtin, line_code, method_type

# Odd, so that a change in any one of the numbers changes their digest.
_DIGEST_FACTOR = 0x5851F42D4C957F2D


class CopyHandleType(types.Type):
    def __init__(self) -> None:
        super().__init__("CopyHandle")


@register_model(CopyHandleType)
class _HandleModel(models.PrimitiveModel):
    def __init__(self, manager: object, type_: CopyHandleType) -> None:
        super().__init__(manager, type_, I32)


class _View:
    """An array's first byte, extents and strides."""

    def __init__(self, context: Any, builder: Any, type_: types.Array, value: Any) -> None:
        array = context.make_array(type_)(context, builder, value)
        self.data, self.size = builder.bitcast(array.data, POINTER), array.nitems
        self.shape = cgutils.unpack_tuple(builder, array.shape, type_.ndim)
        self.strides = cgutils.unpack_tuple(builder, array.strides, type_.ndim)

    def flatten(self, itemsize: int) -> None:
        """For a contiguous array."""
        self.shape, self.strides = [self.size], [I64(itemsize)]

    def row(self, builder: Any, index: tuple) -> tuple[Any, Any]:
        """The start and the stride of the row at an index of the other axes."""
        offset = I64(0)
        for position, stride in zip(index, self.strides[:-1], strict=True):
            offset = builder.add(offset, builder.mul(position, stride))
        return builder.gep(self.data, [offset]), self.strides[-1]


def _check_types(group: types.Type, dst: types.Type, src: types.Type) -> None:
    if not isinstance(group, GroupType):
        raise TypingError(group_copies.NEEDS_GROUP)
    if not isinstance(dst, types.Array) or not isinstance(src, types.Array):
        raise TypingError("dst and src must be arrays")
    if dst.dtype != src.dtype:
        raise TypingError(f"dst holds {dst.dtype}, but src holds {src.dtype}")
    if dst.ndim != src.ndim:
        raise TypingError(f"dst is {dst.ndim}-D, but src is {src.ndim}-D")
    if not dst.mutable:
        raise TypingError("dst is read-only")


def _barrier(builder: Any) -> None:
    code = I32(line_code(builder) | builtins.MISSED_BARRIER)
    call_builtin(builder, builtins.BARRIER, VOID, code, attribute="convergent")


def _check_views(context: Any, builder: Any, dst: _View, src: _View) -> None:
    def require(condition: Any, message: str) -> None:
        with cgutils.if_unlikely(builder, builder.not_(condition)):
            context.call_conv.return_user_exc(builder, ValueError, (message,))

    digest = I64(0)
    for number in (*dst.shape, *dst.strides, *src.shape, *src.strides):
        digest = builder.mul(builder.add(digest, number), I64(_DIGEST_FACTOR))
    views = I32(line_code(builder)), dst.data, src.data, digest
    require(
        call_builtin(builder, builtins.SAME_VIEWS, cgutils.bool_t, *views, attribute="convergent"),
        group_copies.VIEWS_DIFFER,
    )
    shapes_match = cgutils.true_bit
    for extents in zip(dst.shape, src.shape, strict=True):
        shapes_match = builder.and_(shapes_match, builder.icmp_signed("==", *extents))
    require(shapes_match, group_copies.SHAPES_DIFFER)


def _copy_rows(builder: Any, dst: _View, src: _View, row_builtin: str) -> None:
    *outer, length = dst.shape
    is_copier = call_builtin(builder, builtins.IS_COPIER, cgutils.bool_t)
    with builder.if_then(is_copier), cgutils.loop_nest(builder, outer, I64) as index:
        rows = *dst.row(builder, index), *src.row(builder, index)
        call_builtin(builder, row_builtin, VOID, *rows, length)


@stands_for(group_copies.group_copy)
@intrinsic
def _group_copy(typing_context: Any, group: Any, dst: Any, src: Any) -> Any:
    _check_types(group, dst, src)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, source = (
            _View(context, builder, dst, args[1]),
            _View(context, builder, src, args[2]),
        )
        _check_views(context, builder, target, source)
        _barrier(builder)
        element = context.get_data_type(dst.dtype)
        itemsize = context.get_abi_sizeof(element)
        if dst.ndim == 0 or dst.layout == src.layout != "A":
            target.flatten(itemsize)
            source.flatten(itemsize)
        word = context.get_abi_alignment(element) if dst.aligned and src.aligned else 1
        _copy_rows(builder, target, source, f"{builtins.COPY_ROW}{itemsize // word}.i{8 * word}")
        return I32(0)

    return CopyHandleType()(group, dst, src), lower


@typing_registry.register_attr
class _Methods(templates.AttributeTemplate):
    key = CopyHandleType

    def resolve_wait(self, this: CopyHandleType) -> Any:
        return method_type(this, group_copies.CopyHandle, "wait", lambda _: types.none())


@lowering_registry.lower((CopyHandleType, "wait"), CopyHandleType)
def _wait(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    _barrier(builder)
    return context.get_dummy_value()
