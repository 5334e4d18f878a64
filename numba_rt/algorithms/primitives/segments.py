"""The offsets that cut an array into segments.

Kernels get a checked copy, which starts at 0, never falls and ends at the array's length. For a
whole array they get the tuple `(0, length)`.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..._core import call_kernel
from ...errors import ArgumentError
from ...kernel_api import AtomicRef
from .allocation import integers, scratch
from .elements import load_as
from .plans import helper, own_kernel


class WholeArray(NamedTuple):
    margin: int = 0

    def run(self, x: Any, segments: None) -> Any:
        return 0, len(x)


class CheckedOffsets(NamedTuple):
    check: Any
    margin: int
    """1 if the offsets may leave out the array's ends, which then become two more segments."""

    def run(self, x: Any, segments: Any) -> Any:
        if len(segments) == 0:
            raise ValueError("segments is empty, but holds one more offset than there are segments")
        offsets = scratch(x, len(segments) + 2 * self.margin, np.int64)
        faults = integers(x, 1, 0)
        for is_second in (False, True):
            arguments = segments, len(x), self.margin, faults, is_second, offsets
            call_kernel(self.check, len(offsets), *arguments)
        return offsets


def offsets_plan(call: str, dtype: np.dtype | None, *, may_leave_ends: bool = False) -> Any:
    """`dtype` is that of the offsets, or None if there are none."""
    if dtype is None:
        return WholeArray()
    if dtype.kind not in "iu":
        raise ArgumentError(f"{call}: segments must be integer offsets, but has the dtype {dtype}")
    return CheckedOffsets(_checking_kernel(), int(may_leave_ends))


@functools.cache
def _checking_kernel() -> Any:
    @own_kernel
    def check_segments(
        item: Any, given: Any, length: int, margin: int, faults: Any, is_second: bool, offsets: Any
    ) -> None:
        """An executable may run on after a launch has raised. So the first launch only looks for
        faults, and the second leaves sound offsets even if it raises."""
        place = item.get_id(0)
        i = place - margin
        if i < 0 or i >= len(given):
            offsets[place] = length if place else 0
            return
        offset = load_as(given, i, np.int64)
        falls = i > 0 and offset < load_as(given, i - 1, np.int64)
        misses_start = not margin and i == 0 and offset != 0
        misses_end = not margin and i == len(given) - 1 and offset != length
        if not is_second:
            if offset < 0 or offset > length or falls or misses_start or misses_end:
                AtomicRef(faults, 0).store(1)
            return
        offsets[place] = (length if place else 0) if faults[0] else offset
        if offset < 0:
            raise ValueError("segments has a negative offset")
        if offset > length:
            raise ValueError("segments has an offset that is past the array's end")
        if falls and load_as(given, i - 1, np.int64) <= length:
            raise ValueError("segments must never fall: it holds offsets, not lengths or labels")
        if misses_start or misses_end:
            raise ValueError("segments must start at 0 and end at the array's length")

    return check_segments


@functools.cache
def segment_finder() -> Any:
    @helper
    def find_segment(offsets: Any, position: int, low: int) -> tuple[int, int, int]:
        """The number, the start and the end of the segment that holds an element. The number is
        at least `low`, and is found at once if it is that."""
        high = low + 1 if offset_at(offsets, low + 1) > position else len(offsets) - 1
        while high - low > 1:
            middle = (low + high) >> 1
            if offset_at(offsets, middle) <= position:
                low = middle
            else:
                high = middle
        return low, offset_at(offsets, low), offset_at(offsets, high)

    return find_segment


@intrinsic
def offset_at(typing_context: Any, offsets: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        if isinstance(offsets, types.Array):
            data = context.make_array(offsets)(context, builder, args[0]).data
            return builder.load(builder.gep(data, [args[1]]))
        start, end = cgutils.unpack_tuple(builder, args[0], 2)
        return builder.select(cgutils.is_null(builder, args[1]), start, end)

    return types.int64(offsets, types.int64), lower
