"""Takes the work-items that have returned along to each meeting, so that the whole group is there.

They skip all the work between. Where they cannot know the next meeting, there is a *roll call*: the
others write its number on a board, with the values that the whole group has in common. That takes
no barrier of its own, and leaves the counter of a loop uniform.
"""

from collections.abc import Collection

from .. import builtins
from ..analysis.cfg import ControlFlow, sort_blocks
from ..builder import Builder, rewrite
from ..constants import zero
from ..model import FALSE, TRUE, Block, Function, Instruction, Value, i32, i64
from ..types import I1, I32, VOID
from . import warp_calls
from .boards import CELL, ROLL_CALL_CELLS, Boards
from .convergence import IsMeeting
from .stretches import Stop, Stretches
from .warp_calls import ALL_LANES, Kind

_STOPPED_OFFSET = 4  # in the first cell, behind the stop's number


class RollCall:
    """It finds the stop at which the group stands."""

    def __init__(self, start: Builder, ndim: int) -> None:
        self.boards, self._ndim = Boards.for_roll_calls(start), ndim

    def answer(self, builder: Builder, stop: Stop) -> None:
        builder.store(i32(stop.number), self.boards.current(builder))

    def take(self, builder: Builder) -> tuple[Value, Value]:
        """The board, and the number of a stop. That is zero if all have returned or one has
        raised an exception."""
        board = self.boards.publish(builder)
        stopped = builder.load(I32, builder.offset(board, i64(_STOPPED_OFFSET)))
        goes_on = builder.compare("eq", stopped, i32(0))
        return board, builder.select(goes_on, builder.load(I32, board), i32(0))

    def report_if_elsewhere(
        self, builder: Builder, own: Value, agreed: Value, code: Value
    ) -> Value:
        """Whether the work-item stands at another barrier than the group."""
        is_waiting = builder.compare("ne", own, i32(0))
        is_apart = builder.binary("and", is_waiting, builder.compare("ne", own, agreed))
        with builder.if_then(
            builder.binary("and", is_apart, builder.compare("ne", agreed, i32(0)))
        ):
            item = builtins.linear_id(builder, "global", self._ndim)
            builder.call(builtins.RAISE, VOID, code, item)
        return is_apart

    def stop_after_exceptions(self, function: Function) -> None:
        """The rest of the group might wait for ever for what that work-item should have done."""

        def note(builder: Builder, call: Instruction) -> None:
            if call.calls(builtins.RAISE):
                board = self.boards.current(builder)
                builder.store(i32(1), builder.offset(board, i64(_STOPPED_OFFSET)))

        rewrite(function, note)


def with_roll_calls(
    function: Function, ndim: int, is_meeting: IsMeeting, uniform: Collection[Value] | None
) -> Function:
    """`uniform` has the values that are the same in all work-items that have not returned. It is
    None if those may come to different meetings, which must then all be barriers."""
    return _Escort(Stretches(function, ndim, is_meeting, uniform or ()), ndim, uniform).function


class _Escort:
    def __init__(self, stretches: Stretches, ndim: int, uniform: Collection[Value] | None) -> None:
        self._stretches, self._uniform = stretches, uniform
        self._builder = builder = stretches.new_function()
        self.function = function = builder.function
        self._is_alive, self._place = builder.variable(I1), builder.variable(I32)
        builder.store(TRUE, self._is_alive)
        starts = [None, *stretches.stops]
        self._roll_call = RollCall(builder, ndim) if any(map(self._calls_roll, starts)) else None
        self._resumptions = {stop: function.new_block() for stop in stretches.stops}
        self._end = function.new_block()
        Builder(function, self._end).emit("ret", VOID)
        self._edges: list[tuple[Block, Stop]] = []
        for start in starts:
            self._emit_stretch(start)
        if not ControlFlow(function).is_reducible:
            self._route_through_one_loop()
        if self._roll_call:
            self._roll_call.stop_after_exceptions(function)
        sort_blocks(function)

    def _shared(self, start: Stop | None, end: Stop) -> list[Value]:
        """Those for which there is no cell stay right, but no longer count as uniform."""
        values = self._stretches.changed(start, end)
        numbers = (v for v in values if v in (self._uniform or ()) and not v.type.is_pointer)
        return [value for value in numbers if value.type.size <= CELL][: ROLL_CALL_CELLS - 1]

    def _calls_roll(self, start: Stop | None) -> bool:
        followers = self._stretches.followers(start)
        goes_back = start is not None and any(end.number <= start.number for end in followers)
        return len(followers) > 1 or goes_back or any(self._shared(start, e) for e in followers)

    def _emit_stretch(self, start: Stop | None) -> None:
        builder, stretches = self._builder, self._stretches
        roll_call = self._roll_call if self._calls_roll(start) else None
        if start:
            builder.block = self._resumptions[start]
        result = start and self._meet(start)
        stretches.mailbox.fill(builder, "undef")
        if result:
            stretches.mailbox.put(builder, result=result)
        stretches.restore(builder, start)
        builder.store(i32(0), self._place)

        def arrive(at: Builder, end: Stop | None) -> None:
            if not end:
                at.store(FALSE, self._is_alive)
            elif roll_call:
                at.store(i32(end.number), self._place)
                roll_call.answer(at, end)
                for cell, value in enumerate(self._shared(start, end), 1):
                    own = at.load(value.type, stretches.slots[value])
                    own = at.emit("zext", I32, own) if value.type == I1 else own
                    at.store(own, at.offset(roll_call.boards.current(at), i64(cell * CELL)))

        with builder.if_then(builder.load(I1, self._is_alive)):
            stretches.copy(builder, start, arrive)
        if roll_call:
            self._follow_roll_call(roll_call, start)
        elif followers := stretches.followers(start):
            if not followers[0].call.result:  # the others wait in `_meet`
                warp_calls.barrier(builder)
            self._go_to(followers[0])
        else:
            builder.jump(self._end)

    def _follow_roll_call(self, roll_call: RollCall, start: Stop | None) -> None:
        builder, stretches = self._builder, self._stretches
        board, agreed = roll_call.take(builder)
        arms = {end: self.function.new_block() for end in stretches.followers(start)}
        if self._uniform is None and len(arms) > 1:
            own, code = builder.load(I32, self._place), stretches.mailbox.get(builder, "code")
            is_apart = roll_call.report_if_elsewhere(builder, own, agreed, code)
            is_alive = builder.load(I1, self._is_alive)
            builder.store(builder.select(is_apart, FALSE, is_alive), self._is_alive)
        builder.switch(agreed, self._end, {end.number: arm for end, arm in arms.items()})
        for end, builder.block in arms.items():
            for cell, value in enumerate(self._shared(start, end), 1):
                type_ = I32 if value.type == I1 else value.type
                read = builder.load(type_, builder.offset(board, i64(cell * CELL)))
                read = builder.emit("trunc", I1, read) if value.type == I1 else read
                builder.store(read, stretches.slots[value])
            self._go_to(end)

    def _go_to(self, stop: Stop) -> None:
        self._edges.append((self._builder.block, stop))
        self._builder.jump(self._resumptions[stop])

    def _route_through_one_loop(self) -> None:
        """Back ends need loops that have one entry."""
        top = Builder(self.function, self.function.new_block())
        following = top.variable(I32)
        cases = {stop.number: block for stop, block in self._resumptions.items()}
        top.switch(top.load(I32, following), self._end, cases)
        for block, stop in self._edges:
            block.terminator.labels = [top.block.label]
            with Builder.at_end(self.function, block) as builder:
                builder.store(i32(stop.number), following)

    def _meet(self, stop: Stop) -> Value | None:
        """The result of a meeting, to which those that have returned add nothing."""
        builder, mailbox, call = self._builder, self._stretches.mailbox, stop.call
        if not call.result:
            return None
        is_alive = builder.load(I1, self._is_alive)

        def given(name: str, position: int) -> Value:
            type_ = call.operands[position].type
            return builder.select(is_alive, mailbox.get(builder, name, type_), zero(type_))

        match stop.kind:
            case Kind.ACTIVE:
                return warp_calls.ballot(builder, ALL_LANES, is_alive)
            case Kind.BALLOT:
                return warp_calls.ballot(builder, given("mask", 0), given("value", 1))
            case Kind.MATCH:
                present = warp_calls.ballot(builder, given("mask", 0), is_alive)
                return warp_calls.match(builder, present, given("value", 1))
            case Kind.SHUFFLE:
                return warp_calls.shuffle(builder, given("value", 1), given("source", 2))
        return builder.call(builtins.BARRIER_COUNT, I32, i32(0), given("value", 1))
