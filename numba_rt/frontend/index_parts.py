"""The parts of an array's index, and the axis that each integer among them selects from."""

from collections.abc import Iterator
from typing import Any

from numba.core import cgutils, types


def index_parts(context: Any, builder: Any, index_type: Any, index: Any) -> tuple[list, list]:
    """Their types and their values. An array of rank 0 counts as its integer."""
    is_tuple = isinstance(index_type, types.BaseTuple)
    part_types = list(index_type) if is_tuple else [index_type]
    parts = cgutils.unpack_tuple(builder, index, len(part_types)) if is_tuple else [index]
    for position, type_ in enumerate(part_types):
        if isinstance(type_, types.Array) and not type_.ndim:
            data = context.make_helper(builder, type_, parts[position]).data
            align = None if type_.aligned else 1
            part_types[position] = type_.dtype
            parts[position] = context.unpack_value(builder, type_.dtype, data, align)
    return part_types, parts


def indexed_axes(part_types: list, ndim: int) -> Iterator[tuple[int, int]]:
    """The position of each integer among the parts, with its axis."""
    counts = list(map(_axes_taken, part_types))
    axis = 0
    for position, type_ in enumerate(part_types):
        if isinstance(type_, types.Integer):
            yield position, axis
        axis += ndim - sum(counts) if type_ == types.ellipsis else counts[position]


def _axes_taken(type_: types.Type) -> int:
    if isinstance(type_, types.Array) and type_.dtype == types.boolean:
        return type_.ndim
    return int(not isinstance(type_, types.NoneType | types.EllipsisType))
