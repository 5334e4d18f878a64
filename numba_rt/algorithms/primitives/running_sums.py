"""A wave of `scan` for a sum on a CPU, where one sub-group takes a tile, a vector at a time."""

from typing import Any

from ...kernel_api import select_from_group
from ...types.elements import element_of
from .elements import as_value, load_as, store
from .folding import Output
from .functions import Operation
from .plans import CPU_TILE, helper, own_kernel

LANES = 16  # of a work-group; it divides a tile, and only its first sub-group works


def sum_wave(operation: Operation, output: Output, total_before: Any) -> Any:
    combine, element = operation.combine, element_of(operation.working)
    nothing = operation.working.type(-0.0)  # which leaves the sign of every zero alone
    is_exclusive = output is Output.EXCLUSIVE

    @helper
    def with_earlier(lanes: Any, sums: Any, distance: int) -> Any:
        lane = lanes.get_local_id()
        if distance >= lanes.get_max_local_range():
            return sums
        earlier = select_from_group(lanes, sums, max(lane - distance, 0))
        return combine(earlier if lane >= distance else nothing, sums)

    @helper
    def scan_lanes(lanes: Any, value: Any) -> Any:
        """A driver's own scan starts from 0.0, and so loses the sign of -0.0."""
        fours = with_earlier(lanes, with_earlier(lanes, value, 1), 2)
        return with_earlier(lanes, with_earlier(lanes, fours, 4), 8)

    @own_kernel
    def sum_wave(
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
        lanes = item.get_sub_group()
        if lanes.get_group_id():
            return
        lane, width = lanes.get_local_id(), min(lanes.get_max_local_range(), LANES)
        tile = first + item.get_group().get_group_id(0)
        start = tile * CPU_TILE
        stop = min(start + CPU_TILE, len(x))
        seed = as_value(init, element) if is_seeded or is_exclusive else nothing
        total = total_before(x, seed, totals, carries, first, wave, tile, lane == 0)

        gap = wave * CPU_TILE if stop + wave * CPU_TILE < len(x) else 0
        ahead, rest = nothing, stop - (stop - start) % width
        for i in range(start, rest, width):
            ahead = combine(ahead, load_as(x, i + gap + lane, element))
            sums = scan_lanes(lanes, load_as(x, i + lane, element))
            own = combine(total, sums)
            if is_exclusive:
                earlier = select_from_group(lanes, own, max(lane - 1, 0))
                own = earlier if lane else total
            store(out, i + lane, own)
            total = combine(total, select_from_group(lanes, sums, width - 1))
        ahead = select_from_group(lanes, scan_lanes(lanes, ahead), width - 1)
        if lane == 0:
            for i in range(rest, stop):
                following = combine(total, load_as(x, i, element))
                store(out, i, total if is_exclusive else following)
                total = following
            if gap:
                store(totals, tile + wave, ahead)

    return sum_wave
