"""Takes the work-items that have returned along to each meeting, so that the whole group is there.

They skip all the work between. Where they cannot know the next meeting, there is a *roll call*: the
others write its number on a board, with the values that the whole group has in common. That takes
no barrier of its own, and leaves the counter of a loop uniform.

Mostly work-items return only at the start, and only in a grid's last groups. The other groups
then go on in a second copy of the code, which has none of this.
"""

from collections.abc import Collection
from typing import NamedTuple

from .. import builtins
from ..analysis.cfg import ControlFlow, sort_blocks
from ..builder import Builder, rewrite
from ..constants import zero
from ..model import FALSE, TRUE, Block, Function, Instruction, Value, i32, i64
from ..types import I1, I8, I32, VOID
from . import warp_calls
from .boards import CELL, ROLL_CALL_CELLS, Boards
from .convergence import IsMeeting
from .stretches import Stop, Stretches
from .warp_calls import ALL_LANES, Kind

_RAISED, _RETURNED = 4, 5  # the offsets of flags in the first cell, behind the stop's number


class Convergence(NamedTuple):
    """Of a kernel whose work-items, unless they have returned, always come to the same meeting."""

    uniform: Collection[Value]
    """The values that are the same in all of those."""
    leaving: Collection[Instruction]
    """The branches behind which some may return, while others come to a meeting."""


class RollCall:
    """It finds the stop at which the group stands."""

    def __init__(self, start: Builder, ndim: int) -> None:
        self.boards, self._ndim = Boards.for_roll_calls(start), ndim

    def answer(self, builder: Builder, stop: Stop) -> None:
        builder.store(i32(stop.number), self.boards.current(builder))

    def set_flag(self, builder: Builder, offset: int) -> None:
        builder.store(Value(I8, "1"), builder.offset(self.boards.current(builder), i64(offset)))

    def is_clear(self, builder: Builder, board: Value, offset: int) -> Value:
        return builder.compare("eq", builder.load(I8, builder.offset(board, i64(offset))), zero(I8))

    def take(self, builder: Builder) -> tuple[Value, Value]:
        """The board, and the number of a stop. That is zero if all have returned or one has
        raised an exception."""
        board = self.boards.publish(builder)
        goes_on = self.is_clear(builder, board, _RAISED)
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
                self.set_flag(builder, _RAISED)

        rewrite(function, note)


def with_roll_calls(
    function: Function, ndim: int, is_meeting: IsMeeting, convergence: Convergence | None
) -> Function:
    """Without `convergence`, all the meetings must be barriers."""
    stretches = Stretches(function, ndim, is_meeting, convergence.uniform if convergence else ())
    return _Escort(stretches, ndim, convergence).function


class _Escort:
    def __init__(self, stretches: Stretches, ndim: int, convergence: Convergence | None) -> None:
        self._stretches, self._convergence = stretches, convergence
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
        self._whole = self._copy_for_whole_groups() if self._has_whole_groups() else None
        for start in starts:
            self._emit_stretch(start)
        if self._whole and not ControlFlow(function).is_reducible:
            self._fork.instructions[-1] = Instruction(
                "br", None, [], labels=self._fork.successors[1:]
            )
        if not ControlFlow(function).is_reducible:
            self._route_through_one_loop()
        if self._roll_call:
            self._roll_call.stop_after_exceptions(function)
        sort_blocks(function)

    def _shared(self, start: Stop | None, end: Stop) -> list[Value]:
        """Those for which there is no cell stay right, but no longer count as uniform."""
        values = self._stretches.changed(start, end)
        uniform = self._convergence.uniform if self._convergence else ()
        numbers = (v for v in values if v in uniform and not v.type.is_pointer)
        return [value for value in numbers if value.type.size <= CELL][: ROLL_CALL_CELLS - 1]

    def _calls_roll(self, start: Stop | None) -> bool:
        if start is None and self._has_whole_groups():
            return True
        followers = self._stretches.followers(start)
        is_plain = len(followers) < 2 and not self._goes_back(start)
        return not is_plain or any(self._shared(start, end) for end in followers)

    def _goes_back(self, start: Stop | None) -> bool:
        return any(start and end.number <= start.number for end in self._stretches.followers(start))

    def _has_whole_groups(self) -> bool:
        """Whether a loop of meetings follows, which no work-item leaves without the others."""
        stretches, convergence = self._stretches, self._convergence
        if not convergence or len(stretches.followers(None)) > 1:
            return False
        stays = not any(stretches.runs_any(stop, convergence.leaving) for stop in stretches.stops)
        return stays and any(map(self._goes_back, stretches.stops))

    def _copy_for_whole_groups(self) -> Block:
        """Gives the way in."""
        function, stretches = self.function, self._stretches
        arrivals = {stop: function.new_block() for stop in stretches.stops}
        for stop, block in arrivals.items():
            builder = Builder(function, block)
            if result := self._meet(builder, stop, TRUE):
                stretches.mailbox.put(builder, result=result)
            else:
                warp_calls.barrier(builder)
            stretches.restore(builder, stop)
            stretches.copy(builder, stop, lambda _, end: arrivals[end] if end else self._end)
            builder.jump(self._end)
        return arrivals[stretches.followers(None)[0]]

    def _emit_stretch(self, start: Stop | None) -> None:
        builder, stretches = self._builder, self._stretches
        roll_call = self._roll_call if self._calls_roll(start) else None
        if start:
            builder.block = self._resumptions[start]
        result = start and self._meet(builder, start, builder.load(I1, self._is_alive))
        stretches.mailbox.fill(builder, "undef")
        if result:
            stretches.mailbox.put(builder, result=result)
        stretches.restore(builder, start)
        builder.store(i32(0), self._place)

        def arrive(at: Builder, end: Stop | None) -> None:
            if not end:
                at.store(FALSE, self._is_alive)
                if roll_call and self._whole and not start:
                    roll_call.set_flag(at, _RETURNED)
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
        if not self._convergence and len(arms) > 1:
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
            if self._whole and not start:
                is_whole = roll_call.is_clear(builder, board, _RETURNED)
                builder.branch(is_whole, self._whole, partial := self.function.new_block())
                self._fork, builder.block = builder.block, partial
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

    def _meet(self, builder: Builder, stop: Stop, is_alive: Value) -> Value | None:
        """The result of a meeting, to which those that have returned add nothing."""
        mailbox, call = self._stretches.mailbox, stop.call
        if not call.result:
            return None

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
