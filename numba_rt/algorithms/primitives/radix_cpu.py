"""The radix sort's kernels where a work-item takes a long tile."""

import functools
from typing import Any

import numpy as np

from ...kernel_api import LocalAccessor
from .counts import starts_plan
from .elements import load, store
from .plans import helper, own_kernel
from .radix import LEAST_RANK, RadixSort, radix_helpers, span_finder
from .ranks import rank_at
from .segments import segment_finder

_BITS = 11  # a cache line for each digit's keys, and one for its values, fit in the second cache
_DIGITS = 1 << _BITS
_SHORTEST_TILE = 1 << 16
_MOST_TILES = 64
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
    return RadixSort(span_finder(1), *kernels, _BITS, _SHORTEST_TILE, _MOST_TILES, 1, room)


@functools.cache
def _counter() -> Any:
    @helper
    def count(keys: Any, start: int, stop: int, flip: int, digit: tuple, counts: Any) -> None:
        low, shift, mask = digit
        for value in range(mask + 1):
            counts[value] = 0
        for i in range(start, stop):
            counts[(rank_at(keys, i, flip) - low) >> (shift & 63) & mask] += 1

    return count


@functools.cache
def _mover(has_values: bool) -> Any:
    @helper
    def move(chosen: tuple, start: int, stop: int, flip: int, digit: tuple, places: Any) -> None:
        (keys, values, new_keys, new_values), (low, shift, mask) = chosen, digit
        for i in range(start, stop):
            key, value = load(keys, i), (rank_at(keys, i, flip) - low) >> (shift & 63) & mask
            place = places[value]
            places[value] = place + 1
            store(new_keys, place, key)
            if has_values:
                store(new_values, place, load(values, i))

    return move


@functools.cache
def _count_digits() -> Any:
    (find_piece, choose_digits, choose_arrays), count = radix_helpers(), _counter()

    @own_kernel
    def count_digits(
        item: Any,
        room: tuple,
        arrays: tuple,
        flip: int,
        offsets: Any,
        length: int,
        short: int,
        span: Any,
        number: int,
        table: Any,
    ) -> None:
        tile, counts = item.get_group().get_group_id(0), room[0]
        passes, bits = choose_digits(~span[0], span[1], _BITS)
        if number < passes:
            start, stop, _, first, pieces = find_piece(offsets, tile, length, short)
            digit = ~span[0], number * bits, (1 << bits) - 1
            count(choose_arrays(arrays, number, passes)[0], start, stop, flip, digit, counts)
            for value in range(1 << bits):
                table[(first << bits) + value * pieces + tile - first] = counts[value]

    return count_digits


def _move_by_digit(has_values: bool) -> Any:
    (find_piece, choose_digits, choose_arrays), move = radix_helpers(), _mover(has_values)

    @own_kernel
    def move_by_digit(
        item: Any,
        room: tuple,
        arrays: tuple,
        flip: int,
        offsets: Any,
        length: int,
        short: int,
        span: Any,
        number: int,
        table: Any,
    ) -> None:
        tile, places = item.get_group().get_group_id(0), room[0]
        passes, bits = choose_digits(~span[0], span[1], _BITS)
        if number < passes:
            start, stop, begin, first, pieces = find_piece(offsets, tile, length, short)
            shift = begin - table[first << bits]
            for value in range(1 << bits):
                places[value] = shift + table[(first << bits) + value * pieces + tile - first]
            digit = ~span[0], number * bits, (1 << bits) - 1
            move(choose_arrays(arrays, number, passes), start, stop, flip, digit, places)

    return move_by_digit


def _sort_short(has_values: bool) -> Any:
    (_, choose_digits, choose_arrays), find_segment = radix_helpers(), segment_finder()
    count, move = _counter(), _mover(has_values)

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
        passes, bits = choose_digits(low, high, _BITS if end - begin > 2 * _DIGITS else 8)
        for number in range(passes):
            chosen = choose_arrays(arrays, number, passes)
            digit, place = (low, number * bits, (1 << bits) - 1), begin
            count(chosen[0], begin, end, flip, digit, places)
            for value in range(1 << bits):
                places[value], place = place, place + places[value]
            move(chosen, begin, end, flip, digit, places)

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
