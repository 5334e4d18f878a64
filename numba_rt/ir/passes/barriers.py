"""Barriers that not every work-item may reach.

A work-item that raises, returns or takes another branch would leave the others waiting. Where
that cannot be ruled out, the group votes at every barrier and at the end. If one has raised, all
stop; if they stand at different places, that is reported. A sub-group runs in lockstep, so it
only has to count itself.
"""

from .. import builtins
from ..analysis.cfg import ControlFlow, unify_returns
from ..analysis.divergence import UNIFORM, Divergence, LaneStride, Variance
from ..builder import Builder, rewrite
from ..model import FALSE, Function, Instruction, Value, i32, i64
from ..types import I32, I64, PTR, VOID
from .regions import Demoted, isolate_barriers

_UNIFORM_CALLS = (
    builtins.FAULT_BUFFER,
    builtins.SCRATCH,
    builtins.SAME_VIEWS,
    builtins.BARRIER_COUNT,
)


def divergence_within(
    function: Function, flow: ControlFlow, *, sub_group: bool = False
) -> Divergence:
    """What may differ between any two work-items of a group, or of a sub-group."""
    differing = set(builtins.ITEM_QUERIES) - (
        {"sub_group_id", "sub_group_size"} if sub_group else set()
    )
    seeds: dict[Value, LaneStride] = {}
    for value, instruction in function.definitions().items():
        is_total = sub_group and instruction.calls(builtins.SUB_GROUP + "reduce")
        if query := builtins.query_of(instruction):
            seeds[value] = Variance.IRREGULAR if query[0] in differing else UNIFORM
        elif is_total or instruction.callee in _UNIFORM_CALLS:
            seeds[value] = UNIFORM
    return Divergence(function, flow, seeds)


def may_be_missed(function: Function, builtin: str) -> bool:
    """Whether only part of a group may reach a BARRIER, or of a sub-group an ARRIVE."""
    unify_returns(function)
    flow = ControlFlow(function)
    if not flow.is_reducible:
        return True
    apart = blocks_apart(function, flow, sub_group=builtin == builtins.ARRIVE)
    return any(i.calls(builtin) for label in apart for i in function.blocks[label].instructions)


def blocks_apart(function: Function, flow: ControlFlow, *, sub_group: bool = False) -> set[str]:
    """Those that only part of a group may run, or part of a sub-group."""
    divergence = divergence_within(function, flow, sub_group=sub_group)
    regions = [divergence.region_after(label) for label in divergence.branches]
    regions += [divergence.region_of(flow.loops[header]) for header in divergence.loops]
    return {label for region in regions for label in region.blocks}


def with_head_counts(function: Function, ndim: int) -> Function:
    """A sub-group counts itself wherever it must be whole, and stops if it is not."""

    def count(builder: Builder, instruction: Instruction) -> bool | None:
        if not instruction.calls(builtins.ARRIVE):
            return None
        present = builder.call(f"{builtins.SUB_GROUP}reduce.add.i32", I32, i32(1))
        size = builder.call(builtins.query_name("sub_group_size", 0), I64)
        stop, proceed = function.new_block(), function.new_block()
        builder.branch(
            builder.compare("eq", builder.emit("zext", I64, present), size), proceed, stop
        )
        builder.block = stop
        item = builtins.linear_id(builder, "global", ndim)
        builder.call(builtins.RAISE, VOID, instruction.operands[0], item)
        stop.instructions.append(Instruction("ret", None, []))
        builder.block = proceed
        return True

    rewrite(function, count)
    return function


def with_votes(function: Function, ndim: int) -> Function:
    start = function.entry.label
    numbers = {label: number for number, label in enumerate(isolate_barriers(function), 1)}
    demoted = Demoted(function)
    builder = demoted.new_function()
    result = builder.function
    # Where this work-item stands (0 for the end), and the fault if others do not come there.
    place, code = builder.variable(I32), builder.variable(I32)
    scratch = builder.call(builtins.SCRATCH, PTR)
    first_place, first_code, raised, stopped = (
        builder.offset(scratch, i64(4 * i)) for i in range(4)
    )
    is_first = builder.compare("eq", builtins.linear_id(builder, "local", ndim), i64(0))
    vote, done = result.new_block(), result.new_block()
    done.instructions.append(Instruction("ret", None, []))

    def barrier() -> None:
        builder.call(builtins.BARRIER, VOID, i32(0))

    def stop(at: Builder, label: str | None, fault: Value | None) -> None:
        at.store(i32(numbers[label] if label else 0), place)
        at.store(fault or i32(0), code)
        at.jump(vote)

    with builder.if_then(is_first):
        builder.store(i32(0), raised)
        builder.store(i32(0), stopped)
    barrier()
    demoted.copy_region(builder, start, stop)
    resumptions = {number: result.new_block() for number in numbers.values()}
    for label, number in numbers.items():
        demoted.copy_region(Builder(result, resumptions[number]), label, stop)
    for block in result.blocks.values():
        if any(instruction.calls(builtins.RAISE) for instruction in block.instructions):
            block.instructions.insert(-1, Instruction("store", None, [i32(1), raised]))

    # Each cell is written on one side of a barrier and read on the other.
    builder.block = vote
    own_place, own_code = builder.load(I32, place), builder.load(I32, code)
    with builder.if_then(is_first):
        builder.store(own_place, first_place)
        builder.store(own_code, first_code)
    barrier()
    agreed = builder.load(I32, first_place)
    has_raised = builder.compare("ne", builder.load(I32, raised), i32(0))
    with builder.if_then(
        builder.binary("or", has_raised, builder.compare("ne", own_place, agreed))
    ):
        builder.store(i32(1), stopped)
        with builder.if_then(builder.compare("eq", has_raised, FALSE)):
            is_waiting = builder.compare("ne", own_place, i32(0))
            fault = builder.select(is_waiting, own_code, builder.load(I32, first_code))
            builder.call(builtins.RAISE, VOID, fault, builtins.linear_id(builder, "global", ndim))
    barrier()
    goes_on = builder.compare("eq", builder.load(I32, stopped), i32(0))
    builder.switch(builder.select(goes_on, agreed, i32(0)), done, resumptions)
    return result
