"""Warps whose lanes may stand at different calls, as on NVIDIA's GPUs since Volta.

The kernel becomes a loop. In each round a whole warp works out which of its lanes can go on, and
those run their next stretch. Once none waits for its warp, the group holds a roll call.
"""

from .. import builtins
from ..analysis.cfg import sort_blocks
from ..builder import Builder
from ..constants import zero
from ..model import Block, Function, Value, i32, i64
from ..types import I1, I32, I64, VOID
from . import warp_calls
from .convergence import IsMeeting
from .roll_calls import RollCall
from .stretches import Stop, Stretches
from .warp_calls import ALL_LANES, Kind

_SPINS = len(Kind) + 1  # as a kind, for a call of `builtins.YIELD`


def with_scheduler(
    function: Function,
    ndim: int,
    is_meeting: IsMeeting,
    *,
    warps_are_gangs: bool,
    lanes_agree: bool,
) -> Function:
    """Afterwards a whole warp makes each of its calls. Unless `warps_are_gangs`, the whole group
    does. If `lanes_agree`, those that wait for their warp are known to stand at the same call."""
    stretches = Stretches(function, ndim, is_meeting)
    return _Scheduler(stretches, ndim, warps_are_gangs, lanes_agree).function


def is_scheduled(function: Function) -> bool:
    return function.calls(warp_calls.name_of(Kind.LEAST))


def _kind_number(stop: Stop | None) -> int:
    """Zero unless the work-item is waiting for its warp."""
    if stop and stop.call.callee == builtins.YIELD:
        return _SPINS
    return int((stop and stop.kind) or 0)


class _Scheduler:
    def __init__(
        self, stretches: Stretches, ndim: int, warps_are_gangs: bool, lanes_agree: bool
    ) -> None:
        self._stretches, self._mailbox = stretches, stretches.mailbox
        self._builder = builder = stretches.new_function()
        self.function = function = builder.function
        self._place, self._kind = builder.variable(I32), builder.variable(I32)
        self._of_warps = [stop for stop in stretches.stops if _kind_number(stop)]
        barriers = [stop for stop in stretches.stops if not _kind_number(stop)]
        self._roll_call = RollCall(builder, ndim) if barriers else None
        self._mailbox.fill(builder, "0")
        self._run(None)

        outer, inner, choosing, settled, end = (function.new_block() for _ in range(5))
        builder.jump(outer)
        builder.block = outer
        if barriers and warps_are_gangs:  # or the loop would be compiled for each way into it
            warp_calls.barrier(builder)
        builder.jump(inner)
        builder.block = inner
        waits = builder.compare("ne", builder.load(I32, self._kind), i32(0))
        any_ = (
            warp_calls.ballot(builder, ALL_LANES, waits) if warps_are_gangs else self._count(waits)
        )
        builder.branch(builder.compare("ne", any_, i32(0)), choosing, settled)
        builder.block = choosing
        goes = waits if lanes_agree else self._choose(waits)
        self._exchange(goes)
        self._resume(goes, self._of_warps, inner)

        builder.block = settled
        if self._roll_call:
            self._pass_barrier(self._roll_call, barriers, outer, end)
        else:
            builder.jump(end)
        Builder(function, end).emit("ret", VOID)
        if self._roll_call:
            self._roll_call.stop_after_exceptions(function)
        sort_blocks(function)

    def _run(self, start: Stop | None) -> None:
        def arrive(at: Builder, end: Stop | None) -> None:
            at.store(i32(end.number if end else 0), self._place)
            at.store(i32(_kind_number(end)), self._kind)
            if self._roll_call and end and not _kind_number(end):
                self._roll_call.answer(at, end)

        self._stretches.restore(self._builder, start)
        self._stretches.copy(self._builder, start, arrive)

    def _resume(self, goes: Value, stops: list[Stop], onward: Block) -> None:
        builder = self._builder
        arms, join = {stop: self.function.new_block() for stop in stops}, self.function.new_block()
        place = builder.select(goes, builder.load(I32, self._place), i32(0))
        builder.switch(place, join, {stop.number: arm for stop, arm in arms.items()})
        for stop, builder.block in arms.items():
            self._run(stop)
            builder.jump(join)
        Builder(self.function, join).jump(onward)

    def _count(self, holds: Value) -> Value:
        return self._builder.call(builtins.BARRIER_COUNT, I32, i32(0), holds)

    def _is(self, kind: int) -> Value:
        return self._builder.compare("eq", self._builder.load(I32, self._kind), i32(int(kind)))

    def _choose(self, waits: Value) -> Value:
        """Whether this lane goes on. First come those whose partners are all there, and then those
        at the first `active`. If no lane spins either, some mask is wrong, and the first go."""
        builder, count = self._builder, len(self._stretches.stops)
        mask, place = self._mailbox.get(builder, "mask"), builder.load(I32, self._place)
        kind = builder.emit("zext", I64, builder.load(I32, self._kind))
        key = builder.binary("shl", kind, i64(32))
        key = builder.binary("or", key, builder.emit("zext", I64, mask))
        asked = builder.select(waits, ALL_LANES, i32(0))
        others = builder.binary("xor", warp_calls.match(builder, asked, key), ALL_LANES)
        waiting = warp_calls.ballot(builder, ALL_LANES, waits)
        missing = builder.binary("and", builder.binary("and", mask, waiting), others)
        is_ready = builder.compare("eq", missing, i32(0))
        rank = builder.select(is_ready, i32(0), builder.binary("add", place, i32(count + 1)))
        rank = builder.select(self._is(Kind.ACTIVE), place, rank)
        rank = builder.select(self._is(_SPINS), i32(count + 1), rank)
        rank = builder.select(waits, rank, i32(2 * count + 2))
        least = builder.call(warp_calls.name_of(Kind.LEAST), I32, asked, rank)
        is_first = builder.binary("and", waits, builder.compare("eq", rank, least))
        return builder.binary("or", is_first, self._is(_SPINS))

    def _exchange(self, goes: Value) -> None:
        builder, mailbox = self._builder, self._mailbox
        for kind in dict.fromkeys(stop.kind for stop in self._of_warps if stop.call.result):
            assert kind
            takes_part = builder.binary("and", goes, self._is(kind))
            mask = builder.select(takes_part, mailbox.get(builder, "mask"), i32(0))
            calls = [stop.call for stop in self._of_warps if stop.kind is kind]
            types = (call.operands[1].type for call in calls if call.operands)
            type_ = max(types, key=lambda each: each.bits, default=I1)
            value = builder.select(takes_part, mailbox.get(builder, "value", type_), zero(type_))
            match kind:
                case Kind.ACTIVE:
                    result = warp_calls.ballot(builder, ALL_LANES, takes_part)
                case Kind.BALLOT:
                    result = warp_calls.ballot(builder, mask, value)
                case Kind.MATCH:
                    present = warp_calls.ballot(builder, mask, takes_part)
                    result = warp_calls.match(builder, present, value)
                case _:
                    result = warp_calls.shuffle(builder, value, mailbox.get(builder, "source"))
            result = result if result.type == I64 else builder.emit("zext", I64, result)
            earlier = mailbox.get(builder, "result")
            mailbox.put(builder, result=builder.select(takes_part, result, earlier))

    def _pass_barrier(self, roll_call: RollCall, stops: list[Stop], top: Block, end: Block) -> None:
        builder, mailbox = self._builder, self._mailbox
        _, agreed = roll_call.take(builder)
        builder.branch(builder.compare("eq", agreed, i32(0)), end, met := self.function.new_block())
        builder.block = met
        own, code = builder.load(I32, self._place), mailbox.get(builder, "code")
        roll_call.report_if_elsewhere(builder, own, agreed, code)
        goes = builder.compare("eq", own, agreed)
        builder.store(builder.select(goes, own, i32(0)), self._place)
        if any(stop.call.result for stop in stops):
            holds = builder.binary("and", goes, mailbox.get(builder, "value", I1))
            mailbox.put(builder, result=self._count(holds))
        self._resume(goes, stops, top)
