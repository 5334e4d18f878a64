"""The parts of `reduce` and `scan` that all devices share.

A *run* is the consecutive elements that one work-item takes. Its *tail* is the combination of those
that belong to its last segment. Linking the tails tells each run what came before it, in three
steps whose work does not depend on the segments' lengths. Operands never change places, and no
identity is needed: `init` counts only if `is_seeded`, apart from starting an exclusive scan.
"""

import enum
from typing import Any, NamedTuple

import numpy as np

from ..._core import call_kernel
from ...types.elements import element_of
from .allocation import scratch
from .elements import load, load_as, store
from .functions import Operation
from .plans import calling_kernel, groups, helper, kept, tile_count
from .segments import segment_finder


class Output(enum.Enum):
    TOTALS = "one value for each segment that is not empty"
    INCLUSIVE = "a scan"
    EXCLUSIVE = "a scan that leaves out each element itself"


class LinkedTails(NamedTuple):
    fold_tails: Any
    link_tails: Any
    finish: Any
    working: np.dtype
    tile: int
    group_size: int
    room: tuple
    """The kernels' local memory."""

    def run(self, x: Any, offsets: Any, init: Any, is_seeded: bool, out: Any) -> None:
        tiles, size = tile_count(len(x), self.tile), self.group_size
        tails, firsts = scratch(x, tiles, self.working), scratch(x, tiles, np.int64)
        given = self.room, x, offsets, init, is_seeded, tails
        call_kernel(self.fold_tails, groups(max(tiles - 1, 0), size), *given, firsts)
        step = 1
        while step < tiles - 1:
            call_kernel(self.link_tails, tiles - 1, tails, firsts, step)
            step *= 2
        call_kernel(self.finish, groups(tiles, size), *given, out)


@kept
def linking(operation: Operation) -> tuple[Any, Any]:
    """A device function and a kernel for a step of Sklansky's scan, whose steps double from 1."""
    combine = operation.combine

    @helper
    def link(tails: Any, i: int, first: int, step: int) -> None:
        """`first` is the run in which the segment of this tail starts."""
        earlier = (i & -step) - 1
        if i & step and earlier >= first:
            store(tails, i, combine(load(tails, earlier), load(tails, i)))

    @calling_kernel
    def link_tails(item: Any, tails: Any, firsts: Any, step: int) -> None:
        i = item.get_id(0)
        link(tails, i, load(firsts, i), step)

    return link, link_tails


@kept
def tail_folder(operation: Operation, fold: Any) -> Any:
    """`fold(x, total, start, stop)` combines `total` with some elements."""
    combine, element, find_segment = (
        operation.combine,
        element_of(operation.working),
        segment_finder(),
    )

    @helper
    def fold_tail(
        x: Any, base: int, start: int, stop: int, offsets: Any, init: Any, is_seeded: bool
    ) -> tuple:
        """A run's tail, and where its segment starts. `x` holds the elements from `base` on."""
        begin = find_segment(offsets, stop - 1, 0)[1]
        start = max(start, begin)
        total = load_as(x, start - base, element)
        if is_seeded and start == begin:
            total = combine(init, total)
        return fold(x, total, start + 1 - base, stop - base), begin

    return fold_tail


@kept
def run_finisher(operation: Operation, fold: Any, output: Output) -> Any:
    combine, element, find_segment = (
        operation.combine,
        element_of(operation.working),
        segment_finder(),
    )
    is_reduction, is_exclusive = output is Output.TOTALS, output is Output.EXCLUSIVE

    @helper
    def finish_run(
        x: Any,
        base: int,
        start: int,
        stop: int,
        offsets: Any,
        init: Any,
        is_seeded: bool,
        total: Any,
        out: Any,
    ) -> None:
        """`total` is that of the first segment's earlier elements, if there are any. `x` holds the
        elements from `base` on, and so does the `out` of a scan."""
        segment = -1
        while start < stop:
            segment, begin, end = find_segment(offsets, start, segment + 1)
            if is_reduction and end > stop:
                break
            end = min(end, stop)
            if start == begin:
                total = load_as(x, start - base, element)
                if is_seeded:
                    total = combine(init, total)
                if not is_reduction:
                    store(out, start - base, init if is_exclusive else total)
                start += 1
            if is_reduction:
                store(out, segment, fold(x, total, start - base, end - base))
            else:
                for i in range(start - base, end - base):
                    following = combine(total, load_as(x, i, element))
                    store(out, i, total if is_exclusive else following)
                    total = following
            start = end

    return finish_run
