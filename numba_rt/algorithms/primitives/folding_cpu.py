"""`reduce` and `scan` where a work-item takes a long tile.

The tiles do not depend on the number of threads, and so neither do the results.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core import call_kernel
from ...types.elements import element_of
from .allocation import scratch
from .elements import as_value, load, load_as, store
from .folding import LinkedTails, Output, linking, run_finisher, tail_folder
from .functions import Operation
from .plans import CPU_TILE, calling_kernel, groups, helper, kept, tile_count
from .running_sums import LANES, sum_wave

_BLOCK = 129  # one element, and then fours; four blocks divide a tile
_WAVE_BYTES = 4 << 20  # three waves should fit in the last cache
_SHORTEST_WAVE = 16  # tiles


class TiledReduction(NamedTuple):
    fold_tiles: Any
    working: np.dtype

    def run(self, x: Any, offsets: Any, init: Any, is_seeded: bool, out: Any) -> None:
        tiles = tile_count(len(x), CPU_TILE)
        if tiles <= 1:
            call_kernel(self.fold_tiles, groups(tiles, 1), x, CPU_TILE, init, is_seeded, out)
            return
        totals = scratch(x, tiles, self.working)
        call_kernel(self.fold_tiles, groups(tiles, 1), x, CPU_TILE, init, is_seeded, totals)
        call_kernel(self.fold_tiles, groups(1, 1), totals, tiles, init, False, out)


class ScanInWaves(NamedTuple):
    """A launch scans one *wave* of tiles while it finds the totals of the next. So an element's
    second reading comes from the cache, and hides behind another's first."""

    fold_tiles: Any
    scan_wave: Any
    working: np.dtype
    wave: int
    group_size: int

    def run(self, x: Any, offsets: Any, init: Any, is_seeded: bool, out: Any) -> None:
        tiles, wave = tile_count(len(x), CPU_TILE), self.wave
        totals = scratch(x, tiles, self.working)
        carries = scratch(x, tile_count(tiles, wave), self.working)
        if tiles > 1:
            call_kernel(
                self.fold_tiles,
                groups(min(wave, tiles - 1), 1),
                x,
                CPU_TILE,
                init,
                is_seeded,
                totals,
            )
        for first in range(0, tiles, wave):
            given = x, init, is_seeded, totals, carries, first, wave, out
            call_kernel(self.scan_wave, groups(min(wave, tiles - first), self.group_size), *given)


@kept
def cpu_plan(operation: Operation, output: Output, has_segments: bool) -> Any:
    working = operation.working
    if has_segments:
        kernels = _fold_tails(operation), linking(operation)[1], _finish(operation, output)
        return LinkedTails(*kernels, working, CPU_TILE, 1, ())
    if output is Output.TOTALS:
        return TiledReduction(_fold_tiles(operation), working)
    wave = max(_WAVE_BYTES // (CPU_TILE * working.itemsize), _SHORTEST_WAVE)
    if operation.is_sum:
        kernel, size = sum_wave(operation, output, _total_before(operation)), LANES
    else:
        kernel, size = _scan_wave(operation, output), 1
    return ScanInWaves(_fold_tiles(operation), kernel, working, wave, size)


@kept
def _folders(operation: Operation) -> tuple[Any, Any]:
    combine, element = operation.combine, element_of(operation.working)

    @helper
    def four(x: Any, i: int) -> Any:
        left = combine(load_as(x, i, element), load_as(x, i + 1, element))
        right = combine(load_as(x, i + 2, element), load_as(x, i + 3, element))
        return combine(left, right)

    @helper
    def fold(x: Any, total: Any, start: int, stop: int) -> Any:
        """A core reads four streams faster than one. Blocks keep a sum's rounding errors small."""
        gap = (stop - start) // (4 * _BLOCK) * _BLOCK
        second = third = fourth = total
        for block in range(start, start + gap, _BLOCK):
            a, b = load_as(x, block, element), load_as(x, block + gap, element)
            c, d = load_as(x, block + 2 * gap, element), load_as(x, block + 3 * gap, element)
            for i in range(block + 1, block + _BLOCK, 4):
                a, b = combine(a, four(x, i)), combine(b, four(x, i + gap))
                c, d = combine(c, four(x, i + 2 * gap)), combine(d, four(x, i + 3 * gap))
            if block > start:
                b, c, d = combine(second, b), combine(third, c), combine(fourth, d)
            total, second, third, fourth = combine(total, a), b, c, d
        if gap:
            total = combine(combine(total, second), combine(third, fourth))
        start += 4 * gap
        if start < stop:
            a, rest = load_as(x, start, element), stop - ((stop - start - 1) & 7)
            for i in range(start + 1, rest, 8):
                a = combine(a, combine(four(x, i), four(x, i + 4)))
            for i in range(rest, stop):
                a = combine(a, load_as(x, i, element))
            total = combine(total, a)
        return total

    return four, fold


@kept
def _fold_tiles(operation: Operation) -> Any:
    combine, element, fold = (
        operation.combine,
        element_of(operation.working),
        _folders(operation)[1],
    )

    @calling_kernel
    def fold_tiles(item: Any, x: Any, length: int, init: Any, is_seeded: bool, totals: Any) -> None:
        tile = item.get_group().get_group_id(0)
        start = tile * length
        total = load_as(x, start, element)
        if is_seeded and tile == 0:
            total = combine(as_value(init, element), total)
        store(totals, tile, fold(x, total, start + 1, min(start + length, len(x))))

    return fold_tiles


@kept
def _total_before(operation: Operation) -> Any:
    combine = operation.combine

    @helper
    def total_before(
        x: Any, seed: Any, totals: Any, carries: Any, first: int, wave: int, tile: int, stores: bool
    ) -> Any:
        """That of the tiles before this one. A wave's last tile stores the next wave's carry."""
        before = seed
        if tile:
            before = load(carries, first // wave) if first else load(totals, 0)
            for earlier in range(max(first, 1), tile):
                before = combine(before, load(totals, earlier))
        if stores and tile == first + wave - 1 and (tile + 1) * CPU_TILE < len(x):
            store(carries, first // wave + 1, combine(before, load(totals, tile)))
        return before

    return total_before


def _scan_wave(operation: Operation, output: Output) -> Any:
    combine, element = operation.combine, element_of(operation.working)
    four, is_exclusive = _folders(operation)[0], output is Output.EXCLUSIVE
    total_before = _total_before(operation)

    @calling_kernel
    def scan_wave(
        item: Any,
        x: Any,
        init: Any,
        is_seeded: bool,
        totals: Any,
        carries: Any,
        first: int,
        wave: int,
        out: Any,
    ) -> None:
        tile = first + item.get_group().get_group_id(0)
        start = tile * CPU_TILE
        stop = min(start + CPU_TILE, len(x))
        before = total_before(x, as_value(init, element), totals, carries, first, wave, tile, True)

        # With no tile ahead whose total is needed, it folds its own and drops that.
        gap = wave * CPU_TILE if stop + wave * CPU_TILE < len(x) else 0
        ahead, total = load_as(x, start + gap, element), load_as(x, start, element)
        if is_seeded or tile:
            total = combine(before, total)
        store(out, start, before if is_exclusive else total)
        rest = stop - ((stop - start - 1) & 3)
        for i in range(start + 1, rest, 4):
            ahead = combine(ahead, four(x, i + gap))
            a = load_as(x, i, element)
            b = combine(a, load_as(x, i + 1, element))
            c = combine(b, load_as(x, i + 2, element))
            following = combine(total, combine(c, load_as(x, i + 3, element)))
            if is_exclusive:
                store(out, i, total)
            store(out, i + is_exclusive, combine(total, a))
            store(out, i + is_exclusive + 1, combine(total, b))
            store(out, i + is_exclusive + 2, combine(total, c))
            if not is_exclusive:
                store(out, i + 3, following)
            total = following
        for i in range(rest, stop):
            ahead = combine(ahead, load_as(x, i + gap, element))
            following = combine(total, load_as(x, i, element))
            store(out, i, total if is_exclusive else following)
            total = following
        if gap:
            store(totals, tile + wave, ahead)

    return scan_wave


@kept
def _fold_tails(operation: Operation) -> Any:
    element, fold_tail = (
        element_of(operation.working),
        tail_folder(operation, _folders(operation)[1]),
    )

    @calling_kernel
    def fold_tails(
        item: Any,
        room: tuple,
        x: Any,
        offsets: Any,
        init: Any,
        is_seeded: bool,
        tails: Any,
        firsts: Any,
    ) -> None:
        tile = item.get_group().get_group_id(0)
        start, seed = tile * CPU_TILE, as_value(init, element)
        tail, begin = fold_tail(x, 0, start, start + CPU_TILE, offsets, seed, is_seeded)
        store(tails, tile, tail)
        store(firsts, tile, begin // CPU_TILE)

    return fold_tails


def _finish(operation: Operation, output: Output) -> Any:
    element = element_of(operation.working)
    finish_run = run_finisher(operation, _folders(operation)[1], output)

    @calling_kernel
    def finish_segments(
        item: Any,
        room: tuple,
        x: Any,
        offsets: Any,
        init: Any,
        is_seeded: bool,
        tails: Any,
        out: Any,
    ) -> None:
        tile = item.get_group().get_group_id(0)
        start, seed = tile * CPU_TILE, as_value(init, element)
        before = load(tails, tile - 1) if tile else seed
        stop = min(start + CPU_TILE, len(x))
        finish_run(x, 0, start, stop, offsets, seed, is_seeded, before, out)

    return finish_segments
