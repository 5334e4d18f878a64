"""The radix sort's kernels where a work-item takes a long tile."""

import functools
from typing import Any

import numpy as np

from ...kernel_api import LocalAccessor
from .batches import BATCH, claim_places, load_batch, store_batch
from .counts import starts_plan
from .elements import load, store
from .plans import helper, own_kernel
from .radix import LEAST_RANK, RadixSort, pass_kernels, radix_helpers, span_finder
from .ranks import rank_at
from .segments import segment_finder

_BITS = 9  # with more, the lines that are being written no longer fit in the first cache
_DIGITS = 1 << _BITS
_SHORTEST_TILE = 1 << 15
_MOST_TILES = 128
_LONGEST_BY_INSERTION = 64


@functools.cache
def cpu_sort(has_values: bool) -> RadixSort:
    kernels = (
        _count_digits(),
        starts_plan(False),
        _move_by_digit(has_values),
        _sort_short(has_values),
    )
    room = (LocalAccessor(_DIGITS, np.int64),)
    return RadixSort(
        span_finder(1), *pass_kernels(), *kernels, _BITS, _SHORTEST_TILE, _MOST_TILES, 1, room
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
        tile, counts, bits = item.get_group().get_group_id(0), room[0], choice[1]
        if number < choice[0]:
            start, stop, _, first, pieces = find_piece(offsets, tile, lengths)
            for digit in range(1 << bits):
                counts[digit] = 0
            rest = stop - ((stop - start) & BATCH - 1)
            for i in range(start, rest, BATCH):
                claim_places(counts, load_batch(digits, i))
            for i in range(rest, stop):
                counts[digits[i]] += 1
            for digit in range(1 << bits):
                table[(first << bits) + digit * pieces + tile - first] = counts[digit]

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
        tile, places, bits = item.get_group().get_group_id(0), room[0], choice[1]
        if number < choice[0]:
            start, stop, begin, first, pieces = find_piece(offsets, tile, lengths)
            shift = begin - table[first << bits]
            for digit in range(1 << bits):
                places[digit] = shift + table[(first << bits) + digit * pieces + tile - first]
            keys, values, new_keys, new_values = choose_arrays(arrays, number, choice[0])
            rest = stop - ((stop - start) & BATCH - 1)
            for i in range(start, rest, BATCH):
                claimed = claim_places(places, load_batch(digits, i))
                store_batch(new_keys, claimed, load_batch(keys, i))
                if has_values:
                    store_batch(new_values, claimed, load_batch(values, i))
            for i in range(rest, stop):
                digit = digits[i]
                place = places[digit]
                places[digit] = place + 1
                store(new_keys, place, load(keys, i))
                if has_values:
                    store(new_values, place, load(values, i))

    return move_by_digit


def _sort_short(has_values: bool) -> Any:
    (_, choose_digits, choose_arrays), find_segment = radix_helpers(), segment_finder()

    @helper
    def by_insertion(arrays: tuple, begin: int, end: int, flip: int) -> None:
        (keys, values), (new_keys, new_values), _ = arrays
        for i in range(begin, end):
            rank, place = rank_at(keys, i, flip), i
            while place > begin and rank_at(new_keys, place - 1, flip) > rank:
                store(new_keys, place, load(new_keys, place - 1))
                if has_values:
                    store(new_values, place, load(new_values, place - 1))
                place -= 1
            store(new_keys, place, load(keys, i))
            if has_values:
                store(new_values, place, load(values, i))

    @helper
    def by_digits(arrays: tuple, begin: int, end: int, flip: int, places: Any) -> None:
        low, high = ~LEAST_RANK, LEAST_RANK
        for i in range(begin, end):
            rank = rank_at(arrays[0][0], i, flip)
            low, high = min(low, rank), max(high, rank)
        passes, bits = choose_digits(low, high, _BITS if end - begin > _DIGITS else _BITS - 2)
        for number in range(passes):
            keys, values, new_keys, new_values = choose_arrays(arrays, number, passes)
            shift, mask, place = number * bits & 63, (1 << bits) - 1, begin
            for digit in range(mask + 1):
                places[digit] = 0
            for i in range(begin, end):
                places[(rank_at(keys, i, flip) - low) >> shift & mask] += 1
            for digit in range(mask + 1):
                places[digit], place = place, place + places[digit]
            for i in range(begin, end):
                digit = (rank_at(keys, i, flip) - low) >> shift & mask
                place = places[digit]
                places[digit] = place + 1
                store(new_keys, place, load(keys, i))
                if has_values:
                    store(new_values, place, load(values, i))

    @own_kernel
    def sort_short_segments(
        item: Any, room: tuple, arrays: tuple, flip: int, offsets: Any, length: int
    ) -> None:
        """Those that start in its tile."""
        start = position = item.get_group().get_group_id(0) * length
        segment = -1
        while position < min(start + length, len(arrays[0][0])):
            segment, begin, position = find_segment(offsets, position, segment + 1)
            if begin >= start and position - begin <= _LONGEST_BY_INSERTION:
                by_insertion(arrays, begin, position, flip)
            elif begin >= start and position - begin <= length:
                by_digits(arrays, begin, position, flip, room[0])

    return sort_short_segments
