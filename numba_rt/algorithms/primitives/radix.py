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

from ..._core import call_kernel
from ...kernel_api import AtomicRef, maximum, reduce_over_group
from .allocation import integers, scratch
from .elements import load, store
from .plans import groups, helper, own_kernel, run, tile_count
from .ranks import rank_at
from .segments import segment_finder

LEAST_RANK = -(2**63)


class RadixSort(NamedTuple):
    find_span: Any
    plan_passes: Any
    take_digits: Any
    copy_if_sorted: Any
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
        tiles = tile_count(length, tile)
        space, lengths = groups(tiles, size), (tile, 0 if segments is None else tile)
        spare = scratch(keys, length, keys.dtype), scratch(keys, len(values), values.dtype)
        arrays = (keys, values), result, spare

        span, choice = integers(keys, 3, LEAST_RANK), scratch(keys, 3, np.int64)
        call_kernel(self.find_span, space, keys, flip, offsets, lengths, span)
        call_kernel(self.plan_passes, 1, span, self.bits, choice)
        call_kernel(self.copy_if_sorted, length, (keys, values), choice, result)
        if segments is not None:
            call_kernel(self.sort_short, space, self.room, arrays, flip, offsets, tile)

        digits, table = (
            scratch(keys, length, np.uint16),
            scratch(keys, tiles << self.bits, np.int64),
        )
        for number in range(tile_count(8 * keys.itemsize, self.bits)):
            call_kernel(
                self.take_digits, length, keys, result[0], spare[0], flip, choice, number, digits
            )
            given = self.room, digits, lengths, offsets, choice, number, table
            call_kernel(self.count_digits, space, *given)
            run(self.starts, table)
            call_kernel(self.move_by_digit, space, *given, arrays)


@functools.cache
def radix_helpers() -> tuple[Any, Any, Any]:
    find_segment = segment_finder()

    @helper
    def find_piece(offsets: Any, tile: int, lengths: tuple) -> tuple:
        """The start and the stop of a tile's piece, which may be empty. Then the start of its
        segment, the number of that segment's first tile, and how many pieces it has.

        `lengths` are those of a tile, and of the longest segment that has no pieces.
        """
        length, short = lengths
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
    def find_span(item: Any, keys: Any, flip: int, offsets: Any, lengths: tuple, span: Any) -> None:
        """`span` gets the complement of the lowest rank, the highest rank, and 1 if any falls."""
        group, me = item.get_group(), item.get_local_id(0) if has_group else 0
        start, stop, begin, _, _ = find_piece(offsets, group.get_group_id(0), lengths)
        below, high, falls = LEAST_RANK, LEAST_RANK, 0
        for i in range(max(start, begin + 1) + me, stop, size):
            earlier, rank = rank_at(keys, i - 1, flip), rank_at(keys, i, flip)
            below, high = max(below, ~min(earlier, rank)), max(high, max(earlier, rank))
            falls |= earlier > rank
        if has_group:
            below = reduce_over_group(group, below, maximum)
            high = reduce_over_group(group, high, maximum)
            falls = reduce_over_group(group, falls, maximum)
        if me == 0:
            AtomicRef(span, 0).fetch_max(below)
            AtomicRef(span, 1).fetch_max(high)
            AtomicRef(span, 2).fetch_max(falls)

    return find_span


@functools.cache
def pass_kernels() -> tuple[Any, Any, Any]:
    choose_digits = radix_helpers()[1]

    @own_kernel
    def plan_passes(item: Any, span: Any, most_bits: int, choice: Any) -> None:
        """`choice` gets the number of passes, the bits of a digit, and the lowest rank."""
        passes, bits = choose_digits(~span[0], span[1], most_bits)
        choice[0], choice[1], choice[2] = passes if span[2] > 0 else 0, bits, ~span[0]

    @own_kernel
    def copy_if_sorted(item: Any, given: tuple, choice: Any, result: tuple) -> None:
        i = item.get_id(0)
        if choice[0] == 0:
            store(result[0], i, load(given[0], i))
            if len(given[1]):
                store(result[1], i, load(given[1], i))

    @own_kernel
    def take_digits(
        item: Any,
        given: Any,
        result: Any,
        spare: Any,
        flip: int,
        choice: Any,
        number: int,
        digits: Any,
    ) -> None:
        """Here a CPU finds them with vectors, which it cannot use as it counts and moves."""
        i, passes, bits, low = item.get_id(0), choice[0], choice[1], choice[2]
        if number >= passes:
            return
        if number == 0:
            rank = rank_at(given, i, flip)
        else:
            rank = rank_at(spare if (passes - number) & 1 else result, i, flip)
        digits[i] = (rank - low) >> (number * bits & 63) & (1 << (bits & 63)) - 1

    return plan_passes, take_digits, copy_if_sorted
