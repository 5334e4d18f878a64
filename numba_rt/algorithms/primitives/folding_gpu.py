"""`reduce` and `scan` where a work-group takes a tile.

The group reads its tile into local memory, neighbour by neighbour. There each work-item takes a
run, and the runs are linked as the tiles are. A whole array counts as one segment.
"""

from typing import Any

import numpy as np

from ...kernel_api import LocalAccessor, group_barrier
from ...types.elements import element_of
from .elements import as_value, elements_in, load, store
from .folding import LinkedTails, Output, linking, run_finisher, tail_folder
from .functions import Operation
from .plans import GROUP_SIZE, calling_kernel, helper, kept, tile_count
from .segments import segment_finder

_LOCAL_BYTES = 24 << 10  # OpenCL promises 32 KiB
_LONGEST_RUN = 15  # an odd length spreads the runs over the banks of local memory


def _shape(operation: Operation) -> tuple[int, int]:
    """The work-items of a group, and the length of their runs."""
    elements = _LOCAL_BYTES // operation.working.itemsize
    size = max(min(GROUP_SIZE, elements // 4), 1)
    return size, min(max(elements // size - 2, 1) | 1, _LONGEST_RUN)


@kept
def gpu_plan(operation: Operation, output: Output) -> LinkedTails:
    (size, run), working = _shape(operation), operation.working
    words = (tile_count(length * working.itemsize, 8) for length in (size * run, size))
    room = tuple(LocalAccessor(count, np.int64) for count in words)
    kernels = _fold_tails(operation), linking(operation)[1], _finish(operation, output)
    return LinkedTails(*kernels, working, size * run, size, room)


@kept
def _group_helpers(operation: Operation) -> tuple[Any, Any]:
    combine, link = operation.combine, linking(operation)[0]
    size, run = _shape(operation)

    @helper
    def fold(x: Any, total: Any, start: int, stop: int) -> Any:
        for i in range(start, stop):
            total = combine(total, load(x, i))
        return total

    fold_tail = tail_folder(operation, fold)

    @helper
    def link_runs(
        item: Any,
        room: tuple,
        x: Any,
        base: int,
        end: int,
        offsets: Any,
        init: Any,
        is_seeded: bool,
    ) -> int:
        """Fills `room` with the tile and its runs' linked tails. Gives the start of the segment of
        this work-item's tail."""
        (staged, tails), group, me = room, item.get_group(), item.get_local_id(0)
        for i in range(me, end - base, size):
            store(staged, i, load(x, base + i))
        group_barrier(group)
        start, begin = base + me * run, end
        if start < end:
            stop = min(start + run, end)
            tail, begin = fold_tail(staged, base, start, stop, offsets, init, is_seeded)
            store(tails, me, tail)
        step = 1
        while step < size:
            group_barrier(group)
            if start < end:
                link(tails, me, (begin - base) // run, step)
            step *= 2
        group_barrier(group)
        return begin

    return fold, link_runs


@kept
def _fold_tails(operation: Operation) -> Any:
    element, link_runs = element_of(operation.working), _group_helpers(operation)[1]
    size, run = _shape(operation)

    @calling_kernel
    def fold_tails(
        item: Any,
        words: tuple,
        x: Any,
        offsets: Any,
        init: Any,
        is_seeded: bool,
        tails: Any,
        firsts: Any,
    ) -> None:
        tile, seed = item.get_group().get_group_id(0), as_value(init, element)
        room = elements_in(words[0], element), elements_in(words[1], element)
        base = tile * size * run
        begin = link_runs(item, room, x, base, base + size * run, offsets, seed, is_seeded)
        if item.get_local_id(0) == size - 1:
            store(tails, tile, load(room[1], size - 1))
            store(firsts, tile, begin // (size * run))

    return fold_tails


def _finish(operation: Operation, output: Output) -> Any:
    combine, element, find_segment = (
        operation.combine,
        element_of(operation.working),
        segment_finder(),
    )
    (fold, link_runs), (size, run) = _group_helpers(operation), _shape(operation)
    finish_run, is_reduction = run_finisher(operation, fold, output), output is Output.TOTALS

    @calling_kernel
    def finish_segments(
        item: Any,
        words: tuple,
        x: Any,
        offsets: Any,
        init: Any,
        is_seeded: bool,
        tails: Any,
        out: Any,
    ) -> None:
        group, me, seed = item.get_group(), item.get_local_id(0), as_value(init, element)
        tile = group.get_group_id(0)
        room = elements_in(words[0], element), elements_in(words[1], element)
        base = tile * size * run
        end = min(base + size * run, len(x))
        if is_reduction and find_segment(offsets, base, 0)[2] > end:  # no segment ends here
            end = base
        link_runs(item, room, x, base, end, offsets, seed, is_seeded)
        staged, start = room[0], base + me * run
        if start < end:
            before = load(room[1], me - 1) if me else seed
            if find_segment(offsets, start, 0)[1] < base:
                before = combine(load(tails, tile - 1), before) if me else load(tails, tile - 1)
            stop = min(start + run, end)
            if is_reduction:
                finish_run(staged, base, start, stop, offsets, seed, is_seeded, before, out)
            else:
                finish_run(staged, base, start, stop, offsets, seed, is_seeded, before, staged)
        if not is_reduction:
            group_barrier(group)
            for i in range(me, end - base, size):
                store(out, base + i, load(staged, i))

    return finish_segments
