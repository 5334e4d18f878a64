"""Makes the loops of CUDA's idioms cheap: those that start at an id and rise by a launch's size."""

from collections.abc import Callable, Collection

from .. import builtins
from ..analysis.cfg import ControlFlow
from ..analysis.ranges.linear import NO_PROVISOS, Provisos
from ..analysis.ranges.prover import Prover
from ..analysis.ranges.values import size_of
from ..analysis.stride_loops import StrideLoop, counter_of, find_stride_loops, has_stride_loops
from ..builder import Builder, rewrite
from ..model import FALSE, TRUE, Function, Instruction, Value
from ..types import I1, I64
from .unused_integers import drop_unused_integers

_RANGE = f"{builtins.HINT}range."


def compare_counters(function: Function) -> None:
    """A `range` with a step compares its counter with its stop, and so needs no division.

    That is left to ranges that start far enough from overflowing: no loop lives to get there.
    """
    hints = [i for i in function.instructions() if i.calls(_RANGE) and i.operands[4].integer != 1]
    if not hints:
        return
    definitions, prover = function.definitions(), Prover(function, ())
    loops = {
        phi.result: loop
        for loop in ControlFlow(function).loops.values()
        for phi in function.blocks[loop.header].phis
    }

    def is_within(value: Value, low: int) -> bool:
        claim = prover.linear(value)
        return not claim.provisos and low <= claim.value.low <= claim.value.high <= 2**57

    tests: dict[Value, tuple[Value, Value]] = {}
    for hint in hints:
        value, is_valid, start, stop, step = hint.operands
        if value not in loops or value.type != I64:
            continue
        header = function.blocks[loops[value].header].instructions
        counter = counter_of(definitions[value], loops[value], definitions)
        is_own = counter and (counter.start, counter.step) == (start, step)
        is_placed = definitions.get(is_valid) in header and definitions.get(stop) not in header
        if is_own and is_placed and hint in header and is_within(start, 0) and is_within(step, 1):
            tests[is_valid] = value, stop

    def compare(builder: Builder, test: Instruction) -> Value | None:
        return builder.compare("slt", *tests[test.result]) if test.result in tests else None

    rewrite(function, compare)
    drop_unused_integers(function)


def cut_stride_loops(
    function: Function, extents: Collection[Value], may_assume: Callable[[Provisos], bool]
) -> Provisos:
    """Where a launch has a work-item for each element, no loop needs a second round.

    Gives what the code assumes.
    """
    if not has_stride_loops(function):
        return NO_PROVISOS
    assumed = NO_PROVISOS
    for each in find_stride_loops(function, Prover(function, extents)):
        covers = each.length.provisos | {size_of("global_size", each.dimension) - each.length.value}
        if may_assume(assumed | covers):
            assumed |= covers
            _cut(function, each)
    return assumed


def _cut(function: Function, each: StrideLoop) -> None:
    """LLVM then removes the loop."""
    is_first, labels = FALSE, each.counter.phi.labels
    if each.counter.phi.result in each.test.operands:
        is_first = function.new_value(I1)
        arrivals = [FALSE if label in each.loop.body else TRUE for label in labels]
        phi = Instruction("phi", is_first, arrivals, labels=list(labels))
        function.blocks[each.loop.header].instructions.insert(0, phi)

    def cut(builder: Builder, instruction: Instruction) -> Value | None:
        if instruction is not each.test:
            return None
        return builder.binary("and", is_first, builder.copy(instruction, *instruction.operands))

    rewrite(function, cut)
