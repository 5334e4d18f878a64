"""NumPy's IndexError for an integer index in compiled host code."""

from typing import Any, NoReturn

from numba.core import cgutils, types

from ..frontend.index_parts import index_parts, indexed_axes


class _OutOfBounds(IndexError):
    """Python makes the message, since numba takes seconds to compile the text of a number."""

    def __new__(cls, index: int, axis: int, size: int, where: str) -> NoReturn:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {size}{where}")


def check_index(
    context: Any,
    builder: Any,
    array_type: types.Buffer,
    array: Any,
    index_type: types.Type,
    index: Any,
    where: str = "",
) -> None:
    """Checks each of its integers. `where` ends the message."""
    part_types, parts = index_parts(context, builder, index_type, index)
    shape = context.make_helper(builder, array_type, array).shape
    for position, axis in indexed_axes(part_types, array_type.ndim):
        extent = builder.extract_value(shape, axis)
        check_integer(context, builder, part_types[position], parts[position], extent, axis, where)


def check_integer(
    context: Any, builder: Any, type_: types.Integer, index: Any, extent: Any, axis: int, where: str
) -> None:
    wide = types.int64 if type_.signed else types.uint64
    offset = index = context.cast(builder, index, type_, wide)
    if type_.signed:
        from_the_end = builder.add(index, extent)
        offset = builder.select(cgutils.is_neg_int(builder, index), from_the_end, index)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", offset, extent)):
        _raise(context, builder, (index, axis, extent, where), (wide, None, types.int64, None))


def _raise(context: Any, builder: Any, args: tuple, arg_types: tuple) -> None:
    """numba's `return_dynamic_user_exc` would not stop at an `except` clause."""
    convention = context.call_conv
    if getattr(builder, "_in_try_block", None):
        # Compiled code cannot look at what it catches, and would not free the values.
        convention.return_user_exc(builder, IndexError, ("index is out of bounds",))
    else:
        convention.return_dynamic_user_exc(builder, _OutOfBounds, args, arg_types)
