"""The entry point of a kernel over work-groups. One thread runs a group, phase by phase."""

import contextlib

from ....ir.model import FALSE, Value, i64
from ....ir.types import I32, I64, VOID, ArrayType
from ..entry import BEGIN, END, FRAME, Entry, by_dimension
from ..vectorise.gangs import Answers, Gangs
from .phases import SHARED_SLOT, Phases

# csrc/backends/host/backend.c pads the frame's arrays to this many elements.
_FRAME_PADDING = 64


class GroupEntry(Entry):
    def __init__(
        self, parameters: list[Value], ndim: int, phases: Phases, gangs: list[Gangs]
    ) -> None:
        super().__init__(parameters, ndim)
        self._phases, self._followers = gangs, phases.followers
        self._width = width = max(phase.plan.width for phase in gangs)
        self._slots = slots = 1 + len(phases.shared)
        self._before, self._after = (self.variable(ArrayType(I64, slots)) for _ in range(2))
        sizes = zip(self.global_sizes, self.local_sizes, strict=True)
        self.group_counts = [self.binary("udiv", *pair) for pair in sizes]
        for size in self.local_sizes:
            self.promise_small(self.binary("sub", size, i64(1)))
        lines = self.product(self.local_sizes[:-1])
        self._group_size = self.binary("mul", lines, self.local_sizes[-1])
        items = self._divide_up(self._group_size, _FRAME_PADDING)
        self._frame_items = self.binary("mul", items, i64(_FRAME_PADDING))
        self._gangs_in_line = self._divide_up(self.local_sizes[-1], width)
        self._gang_count = self.binary("mul", lines, self._gangs_in_line)

    def _divide_up(self, value: Value, divisor: int) -> Value:
        return self.binary("udiv", self.binary("add", value, i64(divisor - 1)), i64(divisor))

    def _fills_gangs(self, width: int) -> Value:
        return self.compare("eq", self.binary("and", self.local_sizes[-1], i64(width - 1)), i64(0))

    def work(self) -> Value:
        return self.product([self.binary("sub", END, BEGIN), *self.local_sizes])

    def run(self, arguments: list[Value]) -> None:
        self._passed = arguments
        self.choose(
            self._fills_gangs(self._width),
            lambda: self._run_groups(has_full_gangs=True),
            lambda: self._run_groups(has_full_gangs=False),
        )

    def _polled_phases(self) -> set[int]:
        """One in each loop around a barrier. If there is any loop, the first phase too."""
        repeated = {n for i, numbers in enumerate(self._followers) for n in numbers if 0 < n <= i}
        has_loops = repeated or any(phase.polls.has_loops for phase in self._phases)
        return repeated | {0} if has_loops else set()

    def _run_groups(self, *, has_full_gangs: bool) -> None:
        phases, followers = self._phases, self._followers
        polled = self._polled_phases()
        with self.for_range(BEGIN, END) as group:
            group_ids = self.unravel(group, self.group_counts)
            *blocks, finished = (self.function.new_block() for _ in range(len(phases) + 1))
            self.jump(blocks[0])
            for self.block, phase, numbers in zip(blocks, phases, followers, strict=True):
                if any(self.block is blocks[number] for number in polled):
                    self.poll()
                are_full = (has_full_gangs and not phase.plan.is_masked) or phase.plan.width == 1
                self._run_phase(phase, group_ids, are_full)
                targets = {number: blocks[number] if number else finished for number in numbers}
                default = targets.popitem()[1] if targets else finished
                self.switch(self.load(I32, self._after), default, targets)
            self.block = finished

    def _run_phase(self, phase: Gangs, group_ids: list[Value], has_full_gangs: bool) -> None:
        size = i64(self._slots * SHARED_SLOT)
        self.call("llvm.memcpy", VOID, self._before, self._after, size, FALSE)

        def run_gangs(width: int) -> None:
            self._run_gangs(phase, group_ids, width, has_full_gangs)

        narrow, wide = phase.plan.width, phase.plan.full_width
        if has_full_gangs and wide > narrow:
            self.choose(self._fills_gangs(wide), lambda: run_gangs(wide), lambda: run_gangs(narrow))
        else:
            run_gangs(narrow)

    def _run_gangs(self, phase: Gangs, group_ids: list[Value], width: int, are_full: bool) -> None:
        arguments = [*self._passed, FRAME, self._frame_items, self._before, self._after]
        *outer_sizes, length = self.local_sizes
        if phase.plan.is_warp:
            outer_sizes, length = [i64(1)] * len(outer_sizes), self._group_size
        with contextlib.ExitStack() as loops:
            # Columns go outermost: there is often just one, and lines then make the inner loop.
            column = loops.enter_context(self.for_range(i64(0), length, width))
            outer_ids, line = [], i64(0)
            for extent in outer_sizes:
                outer_ids.append(loops.enter_context(self.for_range(i64(0), extent)))
                line = self.binary("add", self.binary("mul", line, extent), outer_ids[-1])
            count = i64(self._width)
            if not are_full:
                count = self.lesser(self.binary("sub", length, column), count)
            answers = self._answers(group_ids, outer_ids, line, column, count)
            if phase.polls.walks_arrays:
                self.poll()
            phase.call(self, arguments, answers, width, None if are_full else count)

    def _answers(
        self,
        group_ids: list[Value],
        outer_ids: list[Value],
        line: Value,
        column: Value,
        count: Value,
    ) -> Answers:
        local_ids = [*outer_ids, self.promise_small(column)]
        origins = [
            self.binary("mul", *pair) for pair in zip(group_ids, self.local_sizes, strict=True)
        ]
        first_gang = self.binary("mul", line, self._gangs_in_line)
        return by_dimension(
            global_id=[self.binary("add", *pair) for pair in zip(origins, local_ids, strict=True)],
            global_size=self.global_sizes,
            local_id=local_ids,
            local_size=self.local_sizes,
            group_id=group_ids,
            group_count=self.group_counts,
            sub_group_local_id=[i64(0)],
            sub_group_id=[
                self.binary("add", first_gang, self.binary("udiv", column, i64(self._width)))
            ],
            sub_group_size=[count],
            sub_group_count=[self._gang_count],
            sub_group_max_size=[i64(self._width)],
        )
