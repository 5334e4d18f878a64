"""What an expression's kernel does with one element.

It is read and written with no check and no wraparound. With `is_dense`, a constant, the last stride
is known to be the item's size, and the back ends make plain vector accesses.
"""

from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

from ..frontend.builtins.arithmetic import NEGATIVE_POWER


@register_jitable
def exponent(value: int) -> int:
    """That of an integer's power."""
    if value < 0:
        raise ValueError(NEGATIVE_POWER)
    return value


def _pointer(context: Any, builder: Any, signature: Any, args: list) -> Any:
    array_type, _, is_dense = signature.args[:3]
    array = context.make_array(array_type)(context, builder, args[0])
    index = cgutils.unpack_tuple(builder, args[1], array_type.ndim)
    strides = cgutils.unpack_tuple(builder, array.strides, array_type.ndim)
    column = index.pop() if is_dense.literal_value else None
    pointer = builder.bitcast(array.data, cgutils.voidptr_t)
    for position, stride in zip(index, strides, strict=False):
        pointer = builder.gep(pointer, [builder.mul(position, stride)])
    pointer = builder.bitcast(pointer, array.data.type)
    return pointer if column is None else builder.gep(pointer, [column])


@intrinsic(prefer_literal=True)
def load(typing_context: Any, array: Any, index: Any, is_dense: types.BooleanLiteral) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return context.unpack_value(
            builder, array.dtype, _pointer(context, builder, signature, args)
        )

    return array.dtype(array, index, is_dense), lower


@intrinsic(prefer_literal=True)
def store(
    typing_context: Any, array: Any, index: Any, is_dense: types.BooleanLiteral, value: Any
) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        context.pack_value(
            builder, array.dtype, args[3], _pointer(context, builder, signature, args)
        )
        return context.get_dummy_value()

    return types.none(array, index, is_dense, array.dtype), lower
