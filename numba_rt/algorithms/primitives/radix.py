"""The radix sort that all devices share, for keys that have one rank.

It sorts by a *digit* of the rank in each *pass*, from the lowest, and moves the elements between
the result and a spare. The kernels choose the digits from the span of the ranks and skip the passes
that are not needed, so the host never looks at the keys, and a capture serves any.

A segment that is longer than a tile is cut into *pieces*, one for each tile that starts in it. Each
piece counts its digits into a table, in the order of segments, digits and pieces, whose running
sums are the places to write to. Shorter segments are sorted by a kernel of their own.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from ...kernel_api import AtomicRef, maximum, reduce_over_group
from ...runtime.creation import full
from .plans import helper, launch, own_kernel, run, scratch, tile_count
from .ranks import rank_at
from .segments import segment_finder

LEAST_RANK = -(2**63)


class RadixSort(NamedTuple):
    find_span: Any
    count_digits: Any
    starts: Any
    move_by_digit: Any
    sort_short: Any
    bits: int
    """The most that a digit has."""
    shortest_tile: int
    most_tiles: int
    group_size: int
    room: tuple
    """The kernels' local memory."""

    def run(
        self, keys: Any, values: Any, offsets: Any, segments: Any, flip: int, result: tuple
    ) -> None:
        """`result` is the sorted keys and values. `segments` may be None."""
        length, size = len(keys), self.group_size
        tile = max(self.shortest_tile, tile_count(length, self.most_tiles))
        tiles, short = tile_count(length, tile), 0
        spare = scratch(keys, length, keys.dtype), scratch(keys, len(values), values.dtype)
        arrays = (keys, values), result, spare
        if segments is not None:
            short = tile
            launch(self.sort_short, tiles, size, self.room, arrays, flip, offsets, tile)
        span = full(2, LEAST_RANK, np.int64, queue=keys.queue)
        table = scratch(keys, tiles << self.bits, np.int64)
        launch(self.find_span, tiles, size, keys, flip, offsets, tile, short, span)
        for number in range(tile_count(8 * keys.itemsize, self.bits)):
            given = self.room, arrays, flip, offsets, tile, short, span, number, table
            launch(self.count_digits, tiles, size, *given)
            run(self.starts, table)
            launch(self.move_by_digit, tiles, size, *given)


@functools.cache
def radix_helpers() -> tuple[Any, Any, Any]:
    find_segment = segment_finder()

    @helper
    def find_piece(offsets: Any, tile: int, length: int, short: int) -> tuple:
        """The start and the stop of a tile's piece, which may be empty. Then the start of its
        segment, the number of that segment's first tile, and how many pieces it has."""
        start = tile * length
        _, begin, end = find_segment(offsets, start, 0)
        if end - begin <= short:
            return start, start, begin, tile, 1
        first, last = (begin + length - 1) // length, (end - 1) // length
        stop = min(start + length, end)
        return begin if tile == first else start, stop, begin, first, last + 1 - first

    @helper
    def choose_digits(low: int, high: int, most_bits: int) -> tuple[int, int]:
        """The number of passes, which is at least one, and the bits of their digits."""
        needed = 1
        while needed < 64 and (high - low) >> needed:
            needed += 1
        passes = (needed + most_bits - 1) // most_bits
        return passes, (needed + passes - 1) // passes

    @helper
    def choose_arrays(arrays: tuple, number: int, passes: int) -> tuple:
        """The keys and values that a pass reads, and those that it writes."""
        given, result, spare = arrays
        source, target = (spare, result) if (passes - number) & 1 else (result, spare)
        keys = source[0] if number else given[0]
        values = source[1] if number else given[1]
        return keys, values, target[0], target[1]

    return find_piece, choose_digits, choose_arrays


@functools.cache
def span_finder(size: int) -> Any:
    find_piece = radix_helpers()[0]
    has_group = size > 1

    @own_kernel
    def find_span(
        item: Any, keys: Any, flip: int, offsets: Any, length: int, short: int, span: Any
    ) -> None:
        """`span` gets the complement of the lowest rank, and the highest rank."""
        group, me = item.get_group(), item.get_local_id(0) if has_group else 0
        start, stop, _, _, _ = find_piece(offsets, group.get_group_id(0), length, short)
        below = high = LEAST_RANK
        for i in range(start + me, stop, size):
            rank = rank_at(keys, i, flip)
            below, high = max(below, ~rank), max(high, rank)
        if has_group:
            below = reduce_over_group(group, below, maximum)
            high = reduce_over_group(group, high, maximum)
        if me == 0:
            AtomicRef(span, 0).fetch_max(below)
            AtomicRef(span, 1).fetch_max(high)

    return find_span
