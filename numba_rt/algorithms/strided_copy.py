"""The kernel that copies along any strides. csrc/backends/gpu/strided_copy.c launches it."""

import functools
from typing import Any

from numba.core import types

from .. import _core
from ..frontend.options import Options
from ..kernels.kernel import Kernel
from ..program.launch import launchable_of
from ..types import ItemType

_RANK = 6
_ROWS = 16  # for one work-item: ROWS_PER_ITEM in csrc/backends/gpu/strided_copy.c


def strided_copy(
    item: Any, dst: Any, src: Any, extents: Any, to: Any, from_: Any, width: Any
) -> None:
    """The range's first dimension spans the first four axes. Strides count elements.

    A work-item copies `width` columns of several rows, which spreads the cost of its divisions, and
    in a transpose uses the whole of each cache line.
    """
    rest, first, left = item.get_id(0), item.get_id(1) * _ROWS, item.get_id(2) * width
    written, read = left * to[5], left * from_[5]
    if rest:
        for axis in (3, 2, 1, 0):
            rest, position = divmod(rest, extents[axis])
            written += position * to[axis]
            read += position * from_[axis]
    rows = range(first, min(first + _ROWS, extents[4]))
    columns = min(width, extents[5] - left)
    if to[5] == 1 and from_[5] == 1:
        for row in rows:
            start, origin = written + row * to[4], read + row * from_[4]
            # Neighbours that are all loaded before any is stored become one vector.
            for column in range(0, columns - 7, 8):
                i = origin + column
                low = src[i], src[i + 1], src[i + 2], src[i + 3]
                high = src[i + 4], src[i + 5], src[i + 6], src[i + 7]
                for k in range(4):
                    dst[start + column + k], dst[start + column + k + 4] = low[k], high[k]
            for column in range(columns & -8, columns):
                dst[start + column] = src[origin + column]
    else:
        for row in rows:
            for column in range(columns):
                value = src[read + row * from_[4] + column * from_[5]]
                dst[written + row * to[4] + column * to[5]] = value


@functools.cache  # csrc/core/transfer.c keeps its address
def _program(unit: int) -> Any:
    units = types.Array(types.Integer.from_bitwidth(8 * unit, signed=False), 1, "C")
    axes = types.UniTuple(types.int64, _RANK)
    # It has no extents to check against.
    options = Options(wraparound=False, boundscheck=False, fastmath=(), assume_no_races=True)
    copier: Any = launchable_of(Kernel(strided_copy, options, []))
    return copier.program(ItemType(3), (units, units, axes, axes, axes, types.int64))


_core.register_algorithms(copy_program=lambda unit: _program(unit).address)
