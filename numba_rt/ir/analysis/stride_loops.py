"""Finds grid-stride loops, such as `for i in range(cuda.grid(1), n, cuda.gridsize(1))`."""

from dataclasses import dataclass

from .. import builtins
from ..attributes import IntPredicate, Relation
from ..model import Function, Instruction, Value
from .cfg import ControlFlow, Loop
from .ranges.linear import Claim, Linear
from .ranges.prover import Prover


@dataclass(frozen=True)
class Counter:
    """A phi that each round adds the same value to."""

    phi: Instruction
    start: Value
    addition: Instruction
    step: Value


def counter_of(
    phi: Instruction, loop: Loop, definitions: dict[Value, Instruction]
) -> Counter | None:
    ways = list(zip(phi.operands, phi.labels, strict=True))
    starts = {value for value, label in ways if label not in loop.body}
    later = {value for value, label in ways if label in loop.body}
    addition = definitions.get(later.pop())
    if len(starts) != 1 or later or not addition or addition.opcode != "add":
        return None
    steps = [value for value in addition.operands if value != phi.result]
    return Counter(phi, starts.pop(), addition, steps[0]) if len(steps) == 1 else None


@dataclass(frozen=True)
class StrideLoop:
    """Its counter starts at a global id plus `offset`, and rises by the global size."""

    loop: Loop
    counter: Counter
    dimension: int
    offset: int
    test: Instruction
    """Whether the counter, or its next value, is below `stop`."""
    stop: Value
    length: Claim
    """From `offset` to `stop`. A launch decides it."""


def has_stride_loops(function: Function) -> bool:
    """A quick look, which may err towards yes."""
    has_size = function.calls(f"{builtins.PREFIX}global_size.")
    return has_size and any(block.phis for block in function.blocks.values())


def find_stride_loops(function: Function, prover: Prover) -> list[StrideLoop]:
    definitions = function.definitions()

    def query(value: Value) -> tuple[str, int] | None:
        return builtins.query_of(definitions[value]) if value in definitions else None

    def offset_from_id(start: Value, dimension: int) -> int | None:
        if query(start) == ("global_id", dimension):
            return 0
        addition = definitions.get(start)
        if not addition or addition.opcode != "add":
            return None
        offset = addition.operands[1].integer
        is_id = query(addition.operands[0]) == ("global_id", dimension)
        return offset if is_id and offset is not None and 0 <= offset < 2**31 else None

    def stride_loop(loop: Loop, counter: Counter) -> StrideLoop | None:
        name, dimension = query(counter.step) or ("", 0)
        if name != "global_size" or (offset := offset_from_id(counter.start, dimension)) is None:
            return None
        for label in loop.body:
            branch = function.blocks[label].terminator
            test = definitions.get(branch.operands[0]) if branch.operands else None
            if not test or loop.body.issuperset(branch.labels) or not (sides := less_than(test)):
                continue
            stop = prover.linear(sides[1])
            is_signed = not test.int_predicate.is_unsigned or stop.value.low >= 0
            is_counted = sides[0] in (counter.phi.result, counter.addition.result)
            if is_counted and is_signed and stop.value.is_shared:
                length = Claim(stop.value - Linear(offset), stop.provisos)
                return StrideLoop(loop, counter, dimension, offset, test, sides[1], length)
        return None

    found: list[StrideLoop] = []
    for loop in ControlFlow(function).loops.values():
        for phi in function.blocks[loop.header].phis:
            counter = counter_of(phi, loop, definitions)
            if counter and (strided := stride_loop(loop, counter)):
                found.append(strided)
    return found


def less_than(test: Instruction) -> tuple[Value, Value] | None:
    """The lesser and the greater side, if it is a strict comparison of integers."""
    if not isinstance(test.predicate, IntPredicate):
        return None
    left, right = test.operands
    return {Relation.LT: (left, right), Relation.GT: (right, left)}.get(test.predicate.relation)
