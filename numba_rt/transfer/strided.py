"""The kernel with which a device copies along any strides. csrc/sycl.c launches it."""

import dataclasses
from typing import Any

from numba.core import types

from .. import _core
from ..kernels.decorators import kernel
from ..types import ItemType

_RANK = 6


def strided_copy(item: Any, dst: Any, src: Any, extents: Any, to: Any, from_: Any) -> None:
    """The range's first dimension spans the first four axes. Strides count elements."""
    rest, row, column = item.get_id(0), item.get_id(1), item.get_id(2)
    written, read = row * to[4], row * from_[4]
    for axis in (3, 2, 1):
        rest, position = divmod(rest, extents[axis])
        written += position * to[axis]
        read += position * from_[axis]
    written += rest * to[0]
    read += rest * from_[0]
    # The compiler makes plain vector accesses of those that it knows to be neighbours.
    if to[5] == 1 and from_[5] == 1:
        dst[written + column] = src[read + column]
    elif to[5] == 1:
        dst[written + column] = src[read + column * from_[5]]
    else:
        dst[written + column * to[5]] = src[read + column * from_[5]]


def _program_address(unit: int) -> int:
    units = types.Array(types.Integer.from_bitwidth(8 * unit, signed=False), 1, "C")
    axes = types.UniTuple(types.int64, _RANK)
    copier = kernel(strided_copy, wraparound=False)
    copier._options = dataclasses.replace(copier._options, boundscheck=False)  # it has no extents
    return copier._program(ItemType(3), (units, units, axes, axes, axes)).address


_core.set_hook("copy_program", _program_address)
