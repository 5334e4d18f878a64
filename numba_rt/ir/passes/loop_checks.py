"""Checks a loop's whole range in front of it, where each round indexes by the loop's counter.

That suits `for k in range(starts[i], starts[i + 1])`, whose ends no launch can tell. The loop must
have no other way out, so that a work-item is sure to come to the first bad index.
"""

from typing import NamedTuple

from .. import builtins
from ..analysis.cfg import ControlFlow, Loop
from ..analysis.ranges.conditions import Conditions
from ..builder import Builder
from ..model import Function, Instruction, Value, i64
from ..types import I64


class CountedLoop(NamedTuple):
    header: str
    entry: str
    """The block that leads to it, and nowhere else."""
    start: Value
    stop: Value


class CountedLoops:
    def __init__(self, function: Function, conditions: Conditions) -> None:
        self._function, self._conditions = function, conditions
        self._flow = ControlFlow(function)

    def swept_by(self, index: Value, extent: Value, label: str) -> CountedLoop | None:
        """The loop in each round of which that block runs, with `index` as its counter."""
        conditions, blocks = self._conditions, self._function.blocks
        hint = conditions.definitions.get(index)
        if hint and hint.opcode == "sext":
            hint = conditions.definitions.get(hint.operands[0])
        if not hint or not hint.result or not hint.calls(f"{builtins.HINT}range"):
            return None
        loop = self._flow.loops.get(conditions.homes[hint.result])
        if not loop or label not in loop.body or label == loop.header:
            return None
        sources = [source for source, block in blocks.items() if loop.header in block.successors]
        entry, *other_entries = (source for source in sources if source not in loop.body)
        _, _, start, stop, step = hint.operands
        is_swept = (
            step.integer == 1
            and not other_entries
            and len(blocks[entry].successors) == 1
            and not any(conditions.is_behind(loop.header, v) for v in (start, stop, extent))
            and all(conditions.dominators.dominates(label, s) for s in sources if s != entry)
            and self._runs_through_range(loop, entry, hint)
        )
        return CountedLoop(loop.header, entry, start, stop) if is_swept else None

    def _runs_through_range(self, loop: Loop, entry: str, hint: Instruction) -> bool:
        blocks, definitions = self._function.blocks, self._conditions.definitions
        value, is_valid, start, stop, _ = hint.operands
        test = blocks[loop.header].terminator
        if test.operands != [is_valid] or test.labels[0] not in loop.body:
            return False
        rest = [blocks[label] for label in loop.body - {loop.header}]
        if not all(loop.body.issuperset(block.successors) for block in rest):
            return False
        if any(i.calls(builtins.BARRIER) for block in rest for i in block.instructions):
            return False  # there another work-item's failure may stop it
        # The iterator must be fresh, and nothing else may take from it.
        others = (i for block in rest for i in block.instructions if i.callee == hint.callee)
        counter = definitions.get(value)
        if counter and counter.opcode == "select" and counter.operands[0] == is_valid:
            counter = definitions.get(counter.operands[1])
        return (
            counter is not None
            and counter in blocks[loop.header].phis
            and counter.operands[counter.labels.index(entry)] == start
            and all(other.operands[2:4] != [start, stop] for other in others)
        )


def sweep_test(
    builder: Builder, loop: CountedLoop, extent: Value, *, wraps: bool
) -> tuple[Value, Value]:
    """Whether all of the loop's indices are within the extent, and the first that is not."""
    start, stop = (v if v.type == I64 else builder.emit("sext", I64, v) for v in loop[2:])
    least = builder.binary("sub", i64(0), extent) if wraps else i64(0)
    starts_inside = builder.compare("sge", start, least)
    is_inside = builder.binary("and", starts_inside, builder.compare("sle", stop, extent))
    first = builder.select(starts_inside, builder.call("llvm.smax", I64, start, extent), start)
    return builder.binary("or", is_inside, builder.compare("sge", start, stop)), first
