"""Takes loads that never change out of loops such as `while a and b:`.

LLVM hoists only a load that is sure to run, and so none behind a loop's first exit. Here the
first round's tests are repeated in front of the loop, and the load runs there if they pass.
"""

from collections.abc import Iterator

from .. import builtins
from ..analysis.cfg import ControlFlow, Loop, sort_blocks
from ..analysis.divergence import acts_for_each_lane
from ..builder import Builder
from ..model import FLOAT_OPERATIONS, Block, Function, Instruction, Value
from ..types import F32, F64

_ZEROS = {Value(type_, "0.000000e+00") for type_ in (F32, F64)}


def hoist_guarded_loads(function: Function) -> None:
    flow = ControlFlow(function)
    for loop in flow.loops.values():
        is_innermost = loop.body.isdisjoint(flow.loops.keys() - {loop.header})
        inside = [i for label in loop.body for i in function.blocks[label].instructions]
        if not is_innermost or any(map(_has_effect, inside)):
            continue
        outside = (block for label, block in function.blocks.items() if label not in loop.body)
        entries = [block for block in outside for to in block.successors if to == loop.header]
        if len(entries) != 1:
            continue
        chain = list(_while_repeatable(_opening_blocks(function, loop), entries[0]))
        results = {instruction.result for instruction in inside}
        loads = [
            instruction
            for block in chain[1:]
            for instruction in block.instructions
            if instruction.opcode == "load" and instruction.operands[0] not in results
        ]
        if loads:
            _hoist(function, entries[0], chain, loads)
    sort_blocks(function)


def _has_effect(instruction: Instruction) -> bool:
    # What gives no result is there for its effect: a store, a fence, or a call such as memset.
    if (instruction.result is None and not instruction.labels) or instruction.is_volatile:
        return True
    return acts_for_each_lane(instruction) and not builtins.query_of(instruction)


def _opening_blocks(function: Function, loop: Loop) -> list[Block]:
    """The header, and the blocks that follow it in every round unless the loop ends."""
    chain = [function.blocks[loop.header]]
    while True:
        following = [label for label in chain[-1].successors if label in loop.body]
        if len(following) != 1 or following[0] == loop.header:
            return chain
        chain.append(function.blocks[following[0]])


def _while_repeatable(chain: list[Block], entry: Block) -> Iterator[Block]:
    """Up to the first test whose copy might come out differently in the first round.

    A sum of products may be fused in one place and not in another. That cannot change zeros.
    """
    zeros: set[Value | None] = set(_ZEROS)
    for phi in chain[0].phis:
        if phi.operands[phi.labels.index(entry.label)] in _ZEROS:
            zeros.add(phi.result)
    uncertain: set[Value | None] = set()
    for block in chain:
        yield block
        for instruction in block.instructions:
            opcode, operands = instruction.opcode, instruction.operands
            rounds = opcode in FLOAT_OPERATIONS or (opcode == "call" and instruction.type.is_float)
            if opcode in ("fadd", "fsub", "fmul") and zeros.issuperset(operands):
                zeros.add(instruction.result)
            elif rounds or uncertain.intersection(operands):
                uncertain.add(instruction.result)
        if uncertain.intersection(block.terminator.operands):
            return


def _hoist(function: Function, entry: Block, chain: list[Block], loads: list[Instruction]) -> None:
    header, join = chain[0], function.new_block()
    builder = Builder(function, function.new_block())
    entry.terminator.labels[entry.successors.index(header.label)] = builder.block.label
    copies: dict[Value, Value] = {}
    ways_in: dict[str, dict[Value, Value]] = {}
    previous = entry
    for block, following in zip(chain, [*chain[1:], None], strict=True):
        copies |= _copy_body(builder, block, previous, copies)
        previous, last = block, block.terminator
        if following is None:
            ways_in[builder.block.label] = copies
            builder.jump(join)
        elif last.operands:
            ways_in[builder.block.label] = dict(copies)
            onward = function.new_block()
            arms = (onward if label == following.label else join for label in last.labels)
            builder.branch(copies.get(last.operands[0], last.operands[0]), *arms)
            builder.block = onward

    for load in loads:
        assert load.result
        values = [way.get(load.result, Value(load.type, "undef")) for way in ways_in.values()]
        join.instructions.append(Instruction("phi", load.result, values, labels=list(ways_in)))
    for block in chain:
        block.instructions = [i for i in block.instructions if i not in loads]
    Builder(function, join).jump(header)
    for phi in header.phis:
        phi.labels[phi.labels.index(entry.label)] = join.label


def _copy_body(
    builder: Builder, block: Block, previous: Block, earlier: dict[Value, Value]
) -> dict[Value, Value]:
    """All but the terminator, as it runs when it is reached from `previous`."""
    copies = dict(earlier)
    for instruction in block.instructions[:-1]:
        assert instruction.result
        if instruction.opcode == "phi":
            given = instruction.operands[instruction.labels.index(previous.label)]
            copies[instruction.result] = earlier.get(given, given)
            continue
        operands = [copies.get(operand, operand) for operand in instruction.operands]
        copies[instruction.result] = builder.copy(instruction, *operands)
    return copies
