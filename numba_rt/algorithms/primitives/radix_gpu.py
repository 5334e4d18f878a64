"""The radix sort's kernels where a work-group takes a tile."""

import functools
from typing import Any

import numpy as np

from ...kernel_api import (
    AtomicRef,
    LocalAccessor,
    exclusive_scan_over_group,
    group_barrier,
)
from .counts import starts_plan
from .elements import load, store
from .plans import GROUP_SIZE, own_kernel
from .radix import RadixSort, pass_kernels, radix_helpers, span_finder
from .ranks import rank_at
from .segments import segment_finder

_BITS = 4  # each work-item has a count of its own for each digit
_DIGITS = 1 << _BITS
_TILE = 1024  # a piece is shorter than two tiles


@functools.cache
def gpu_sort(has_values: bool) -> RadixSort:
    kernels = (
        _count_digits(),
        starts_plan(True),
        _move_by_digit(has_values),
        _sort_short(has_values),
    )
    room = (
        LocalAccessor(_DIGITS * GROUP_SIZE, np.int32),
        LocalAccessor(2 * _TILE, np.uint8),
        LocalAccessor(2 * _TILE, np.int16),
    )
    return RadixSort(
        span_finder(GROUP_SIZE), *pass_kernels(), *kernels, _BITS, _TILE, 2**40, GROUP_SIZE, room
    )


@functools.cache
def _count_digits() -> Any:
    find_piece = radix_helpers()[0]

    @own_kernel
    def count_digits(
        item: Any,
        room: tuple,
        digits: Any,
        lengths: tuple,
        offsets: Any,
        choice: Any,
        number: int,
        table: Any,
    ) -> None:
        group, me, counts = item.get_group(), item.get_local_id(0), room[0]
        tile = group.get_group_id(0)
        start, stop, _, first, pieces = find_piece(offsets, tile, lengths)
        counts[me] = 0
        group_barrier(group)
        for i in range(start + me, stop if number < choice[0] else start, GROUP_SIZE):
            AtomicRef(counts, digits[i]).fetch_add(1)
        group_barrier(group)
        if me < _DIGITS:
            table[first * _DIGITS + me * pieces + tile - first] = counts[me]

    return count_digits


def _move_by_digit(has_values: bool) -> Any:
    find_piece, _, choose_arrays = radix_helpers()

    @own_kernel
    def move_by_digit(
        item: Any,
        room: tuple,
        digits: Any,
        lengths: tuple,
        offsets: Any,
        choice: Any,
        number: int,
        table: Any,
        arrays: tuple,
    ) -> None:
        """The piece is put in order in local memory first, so that neighbours write together."""
        group, me, (counts, staged, order) = item.get_group(), item.get_local_id(0), room
        tile = group.get_group_id(0)
        start, stop, begin, first, pieces = find_piece(offsets, tile, lengths)
        keys, values, new_keys, new_values = choose_arrays(arrays, number, choice[0])
        size = stop - start if number < choice[0] else 0
        for i in range(me, size, GROUP_SIZE):
            staged[i] = digits[start + i]
        for digit in range(_DIGITS):
            counts[digit * GROUP_SIZE + me] = 0
        group_barrier(group)

        run = (size + GROUP_SIZE - 1) // GROUP_SIZE
        for i in range(me * run, min(me * run + run, size)):
            counts[int(staged[i]) * GROUP_SIZE + me] += 1
        group_barrier(group)
        place = 0
        for i in range(me * _DIGITS, me * _DIGITS + _DIGITS):
            place += counts[i]
        place = exclusive_scan_over_group(group, place)
        for i in range(me * _DIGITS, me * _DIGITS + _DIGITS):
            counts[i], place = place, place + counts[i]
        group_barrier(group)
        for i in range(me * run, min(me * run + run, size)):
            own = int(staged[i]) * GROUP_SIZE + me
            order[counts[own]] = i
            counts[own] += 1
        group_barrier(group)

        for position in range(me, size, GROUP_SIZE):
            i = order[position]
            digit = int(staged[i])
            place = begin + table[first * _DIGITS + digit * pieces + tile - first]
            place += position - table[first * _DIGITS]
            if digit:
                place -= counts[digit * GROUP_SIZE - 1]
            store(new_keys, place, load(keys, start + i))
            if has_values:
                store(new_values, place, load(values, start + i))

    return move_by_digit


def _sort_short(has_values: bool) -> Any:
    find_segment = segment_finder()

    @own_kernel
    def sort_short_segments(
        item: Any, room: tuple, arrays: tuple, flip: int, offsets: Any, length: int
    ) -> None:
        """Each element counts those that go before it."""
        (keys, values), (new_keys, new_values), _ = arrays
        start = item.get_group().get_group_id(0) * length
        for i in range(start + item.get_local_id(0), min(start + length, len(keys)), GROUP_SIZE):
            _, begin, end = find_segment(offsets, i, 0)
            if end - begin <= length:
                rank, place = rank_at(keys, i, flip), begin
                for j in range(begin, end):
                    other = rank_at(keys, j, flip)
                    place += (other < rank) | (other == rank) & (j < i)
                store(new_keys, place, load(keys, i))
                if has_values:
                    store(new_values, place, load(values, i))

    return sort_short_segments
