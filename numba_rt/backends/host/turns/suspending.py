"""Turns a work-item's function into one that runs a turn, and can be called again for the next.

A turn ends at a barrier, at a sub-group's meeting, or once its loops have used up a budget. What
the work-item still needs then lies in its frame.
"""

import enum

from ....ir import builtins
from ....ir.analysis.accesses import heeded_atomics
from ....ir.analysis.cfg import ControlFlow, sort_blocks
from ....ir.analysis.dominators import cycle_headers
from ....ir.analysis.waiting_loops import plain_waits
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value, i32, i64
from ....ir.passes.regions import Demoted, live_values
from ....ir.types import I32, I64, PTR, VOID, Type
from .warps import MEET_WARP
from .work_item import MEET, member

_PAUSE = f"{builtins.PREFIX}pause"  # void (i32 State)
_BUDGET = 1 << 20  # rounds of loops
_ROUNDS_OF_A_WAIT = 16
_ALIGNMENT = 16


class State(enum.IntEnum):
    """Why a turn has ended, as csrc/backends/host/turns.c knows it."""

    FINISHED, PAUSED, WAITING, AT_BARRIER, AT_SUB_GROUP, AT_WARP, AT_GRID = range(7)


_STATES = {
    builtins.BARRIER: State.AT_BARRIER,
    MEET: State.AT_SUB_GROUP,
    MEET_WARP: State.AT_WARP,
    builtins.GRID_BARRIER: State.AT_GRID,
}


def pause_loops(function: Function) -> None:
    """Each round is paid from the turn's budget. It costs much in a loop that may be waiting."""
    reads = heeded_atomics(function).union(plain_waits(function))
    waiting = {
        loop.header
        for loop in ControlFlow(function).natural_loops
        if any(not reads.isdisjoint(function.blocks[label].instructions) for label in loop.body)
    }
    blocks = [function.blocks[label] for label in cycle_headers(function)]
    starts = {block.instructions[len(block.phis)]: block.label in waiting for block in blocks}

    def pay(builder: Builder, instruction: Instruction) -> None:
        if instruction in starts:
            state = State.WAITING if starts[instruction] else State.PAUSED
            builder.call(_PAUSE, VOID, i32(int(state)))

    rewrite(function, pay)


class _Frame:
    def __init__(self, builder: Builder) -> None:
        self._start = builder.load(PTR, member(builder, "frame"))
        self._offsets: dict[Value, int] = {}
        self.size = 0

    def place(self, builder: Builder, owner: Value, type_: Type) -> Value:
        if owner not in self._offsets:
            self._offsets[owner] = self.size + -self.size % type_.alignment
            self.size = self._offsets[owner] + type_.size
        return builder.offset(self._start, i64(self._offsets[owner]))


def make_resumable(function: Function, start: Builder) -> int:
    """Gives the size of the frame. `start` is at the end of a block that is not yet part of the
    function: it becomes the entry, and what it has computed is not kept."""
    stops = _isolate_stops(function)
    sort_blocks(function)
    live, results = live_values(function), function.definitions()
    order = ControlFlow(function).order
    demoted = Demoted(function)
    for label, body in demoted.bodies.items():
        function.blocks[label].instructions = body
    first, frame = function.entry, _Frame(start)
    function.blocks = {start.block.label: start.block} | function.blocks
    function.return_type = I32
    arrays = {}
    for alloca in demoted.allocas:
        assert alloca.result
        if alloca.result in results:
            arrays[alloca.result] = frame.place(start, alloca.result, alloca.element_type)
        else:
            start.block.instructions.append(alloca)
    function.replace_uses(arrays)
    for block in function.blocks.values():
        if block is not start.block and block.terminator.opcode in ("ret", "unreachable"):
            block.instructions[-1] = Instruction("ret", None, [i32(int(State.FINISHED))])

    budget, resumptions = start.variable(I64), {}
    start.store(i64(_BUDGET), budget)
    for number, label in enumerate((label for label in order if label in stops), 1):
        block, state = function.blocks[label], stops[label]
        kept = {slot: value.type for value, slot in demoted.slots.items() if value in live[label]}
        onward = function.blocks[block.successors[0]]
        block.instructions = []
        leaving = Builder(function, block)
        if state in (State.PAUSED, State.WAITING):
            cost = _BUDGET // _ROUNDS_OF_A_WAIT if state is State.WAITING else 1
            left = leaving.binary("sub", leaving.load(I64, budget), i64(cost))
            leaving.store(left, budget)
            spent = function.new_block()
            leaving.branch(leaving.compare("slt", left, i64(0)), spent, onward)
            leaving.block = spent
        else:  # a whole group may be waiting, in a loop around a barrier
            kept[budget] = I64
        resumptions[number] = function.new_block()
        resuming = Builder(function, resumptions[number])
        for slot, type_ in kept.items():
            leaving.store(leaving.load(type_, slot), frame.place(leaving, slot, type_))
            resuming.store(resuming.load(type_, frame.place(resuming, slot, type_)), slot)
        leaving.store(i64(number), member(leaving, "resume"))
        leaving.emit("ret", VOID, i32(int(state)))
        resuming.jump(onward)
    start.switch(start.load(I64, member(start, "resume")), first, resumptions)
    return frame.size + -frame.size % _ALIGNMENT


def _isolate_stops(function: Function) -> dict[str, State]:
    """Each call at which a turn may end becomes an empty block."""
    stops = {}

    def isolate(builder: Builder, call: Instruction) -> bool | None:
        if call.callee not in (_PAUSE, *_STATES):
            return None
        builder.jump(own := function.new_block())
        Builder(function, own).jump(after := function.new_block())
        builder.block = after
        stops[own.label] = _STATES.get(call.callee) or State(call.operands[0].integer or 0)
        return True

    rewrite(function, isolate)
    return stops
