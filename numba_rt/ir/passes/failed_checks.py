"""Gives a failed check its way out of the kernel.

A work-item cannot simply return while its group goes on to a barrier. So it leaves a note in the
scratch, and skips ahead to a place that the whole group passes, mostly the next barrier. There
all see the note, and return together. That costs no vote.
"""

import itertools
from collections.abc import Collection

from numba.core.controlflow import CFGraph

from .. import builtins
from ..analysis.cfg import ControlFlow, sort_blocks, unify_returns
from ..analysis.divergence import UNIFORM
from ..analysis.dominators import Dominators, reverse_postorder
from ..builder import Builder, rewrite
from ..model import TRUE, Block, Function, Instruction, Value, i32, i64
from ..types import I1, I64, PTR, VOID
from . import barriers
from .regions import demote, is_barrier

_NEVER = i64(2**63 - 1)


def return_from_failed_checks(function: Function, together: Collection[Value] = ()) -> None:
    """Barriers and collectives may then be missed, as after any exception.

    Where a condition in `together` fails in one lane of a vector, all of its lanes return.
    """
    _return_from(
        function, {i for i in function.instructions() if i.callee == builtins.CHECK}, together
    )


def return_from_last_checks(function: Function, conditions: Collection[Value]) -> None:
    """Makes plain branches of the checks of these conditions that no loop or barrier follows.

    That costs little, and where a range is too long the other work-items still do their part.
    """
    blocks, order = function.blocks, reverse_postorder(function)
    ending: set[str] = set()  # the blocks from whose start no loop or barrier is reached
    last: set[Instruction] = set()
    for label in reversed(order):
        if ending.issuperset(blocks[label].successors):
            backwards = reversed(blocks[label].instructions)
            tail = list(itertools.takewhile(lambda i: not _needs_others(i), backwards))
            last.update(
                i for i in tail if i.callee == builtins.CHECK and i.operands[0] in conditions
            )
            ending.update([label] * (len(tail) == len(blocks[label].instructions)))
    _return_from(function, last, ())


def _return_from(function: Function, checks: set[Instruction], together: Collection[Value]) -> None:
    def lower(builder: Builder, check: Instruction) -> bool | None:
        if check not in checks:
            return None
        _failure_of(builder, check, together=check.operands[0] in together).emit("ret", VOID)
        return True

    rewrite(function, lower)
    sort_blocks(function)


def _failure_of(builder: Builder, check: Instruction, *, together: bool) -> Builder:
    """`builder` goes on where the check holds. The result goes on behind its report."""
    holds, *report = check.operands
    failed, passed = builder.function.new_block(), builder.function.new_block()
    builder.branch(
        builder.call(builtins.IN_ALL_LANES, I1, holds) if together else holds, passed, failed
    )
    builder.block, reporting = passed, Builder(builder.function, failed)
    with reporting.if_then(reporting.binary("xor", holds, TRUE)):
        reporting.call(builtins.RAISE_INDEX, VOID, *report)
    return reporting


def lower_checks(function: Function, ndim: int, *, unmasked: bool = False) -> Function:
    """The function must be in the loop forms. Values may then go through stack slots.

    With `unmasked`, all the lanes of a vector stop if one fails, so that the rest need no mask.
    """
    end = unify_returns(function)
    together = _worth_a_vote(function) if unmasked else set()
    if function.calls(builtins.BARRIER):
        _isolate(function)
        if (meetings := _meeting_places(function)) is not None:
            _meet_after_failures(function, meetings, end, ndim, together)
            return function
    return_from_failed_checks(function, together)
    if function.calls(builtins.ARRIVE):
        function = barriers.with_head_counts(function, ndim)
    return barriers.with_votes(function, ndim) if function.calls(builtins.BARRIER) else function


def _worth_a_vote(function: Function) -> set[Value]:
    """The conditions on which lanes may differ, unless they are in a loop that has masks anyway."""
    flow = ControlFlow(function)
    if not flow.is_reducible:
        return set()
    divergence = barriers.divergence_within(function, flow)
    masked = {label for header in divergence.loops for label in flow.loops[header].body}
    blocks = (block for label, block in function.blocks.items() if label not in masked)
    checks = (i for block in blocks for i in block.instructions if i.callee == builtins.CHECK)
    return {c.operands[0] for c in checks if divergence.lane_stride(c.operands[0]) != UNIFORM}


def _needs_others(instruction: Instruction) -> bool:
    return any(map(instruction.calls, (builtins.BARRIER, builtins.SUB_GROUP, builtins.SAME_VIEWS)))


def _isolate(function: Function) -> None:
    """Afterwards what needs other work-items starts a block, and a check has one to itself."""

    def split(builder: Builder, instruction: Instruction) -> bool | None:
        is_check = instruction.callee == builtins.CHECK
        if not is_check and not _needs_others(instruction):
            return None
        builder.jump(own := function.new_block())
        builder.block = own
        own.instructions.append(instruction)
        if is_check:
            builder.jump(after := function.new_block())
            builder.block = after
        return True

    rewrite(function, split)
    sort_blocks(function)


def _meeting_places(function: Function) -> dict[str, str] | None:
    """For each check's block, the last one that all of the group reach before any needs another.

    None if a check has none. Checks share such a place wherever their ways meet.
    """
    flow, blocks = ControlFlow(function), function.blocks
    if not flow.is_reducible:
        return None
    apart, later = barriers.blocks_apart(function, flow), _post_dominators(function)
    waiting = {label for label, block in blocks.items() if _needs_others(block.instructions[0])}
    places = {}
    for label, block in blocks.items():
        if block.instructions[0].callee != builtins.CHECK:
            continue
        for start, candidate in itertools.pairwise([label, *later[label]]):
            if not waiting.isdisjoint(_between(function, start, candidate)):
                break
            if candidate not in apart:
                places[label] = candidate
        if label not in places:
            return None
    return places


def _post_dominators(function: Function) -> dict[str, list[str]]:
    """For each block, those on every way from it to the end, nearest first."""
    graph = CFGraph()
    for label in function.blocks:
        graph.add_node(label)
    for label, block in function.blocks.items():
        for target in block.successors:
            graph.add_edge(label, target)
    graph.set_entry_point(function.entry.label)
    graph.process()
    found = graph.post_dominators()
    return {
        label: sorted(found[label] - {label}, key=lambda other: -len(found[other]))
        for label in function.blocks
    }


def _between(function: Function, start: str, stop: str) -> set[str]:
    """The blocks that may run from `start` on, before `stop` does."""
    seen, pending = {start}, [start]
    while pending:
        new = set(function.blocks[pending.pop()].successors) - seen - {stop}
        seen |= new
        pending += new
    return seen


def _meet_after_failures(
    function: Function, places: dict[str, str], end: Block, ndim: int, together: Collection[Value]
) -> None:
    """The note is the number of meetings so far. One that a quick work-item leaves for the next
    meeting therefore does not stop those that are still at this one."""
    dominators, blocks = Dominators(function), function.blocks
    waits = [label for label, block in blocks.items() if is_barrier(block.instructions[0])]
    noting = [label for label, place in places.items() if place != end.label]
    is_set_up_in_time = all(any(dominators.dominates(w, label) for w in waits) for label in noting)
    checks = {label: blocks[label] for label in places}
    voting = {
        label for label, block in checks.items() if block.instructions[0].operands[0] in together
    }
    demote(function)
    entry, start = function.entry, function.new_block()
    function.blocks = {start.label: start} | function.blocks
    start.instructions = [i for i in entry.instructions if i.opcode == "alloca"]
    entry.instructions = [i for i in entry.instructions if i.opcode != "alloca"]

    builder = Builder(function, start)
    note, count = builder.call(builtins.SCRATCH, PTR), builder.variable(I64)
    builder.store(i64(0), count)
    if noting:
        with builder.if_then(
            builder.compare("eq", builtins.linear_id(builder, "local", ndim), i64(0))
        ):
            builder.store(_NEVER, note)
    if not is_set_up_in_time:
        builder.call(builtins.BARRIER, VOID, i32(0))
    builder.jump(entry)

    for label in dict.fromkeys(places[label] for label in noting):
        _add_meeting(function, function.blocks[label], note, count, end, waits=label in waits)
    for label, block in checks.items():
        *loads, check, onward = block.instructions
        block.instructions, builder = loads, Builder(function, block)
        failing = _failure_of(builder, check, together=label in voting)
        builder.block.instructions.append(onward)
        if places[label] != end.label:
            failing.store(failing.load(I64, count), note)
        failing.jump(function.blocks[places[label]])
    sort_blocks(function)


def _add_meeting(
    function: Function, block: Block, note: Value, count: Value, end: Block, *, waits: bool
) -> None:
    """At the start of the block. If it `waits` already, its own barrier serves."""
    rest = function.new_block()
    rest.instructions, block.instructions = block.instructions, []
    if waits:
        rest.instructions.remove(next(filter(is_barrier, rest.instructions)))
    builder = Builder(function, block)
    builder.call(builtins.BARRIER, VOID, i32(0))
    so_far = builder.load(I64, count)
    builder.store(builder.binary("add", so_far, i64(1)), count)
    builder.branch(builder.compare("sle", builder.load(I64, note), so_far), end, rest)
