"""Straightens the loops of one round that numba puts around a ufunc of scalars.

LLVM would too, but only after our analyses have had to take `np.maximum(a, b)` for a loop.
"""

from ..analysis.cfg import sort_blocks
from ..analysis.dominators import Dominators
from ..model import FALSE, TRUE, Block, Function, Instruction, Value


def straighten_single_rounds(function: Function) -> None:
    for header in list(function.blocks.values()):
        if ways := _entry_and_latch(function, header):
            _straighten(function, header, *ways)


def _entry_and_latch(function: Function, header: Block) -> tuple[str, str] | None:
    """If it does nothing but to enter its body when it comes from one, and leave from the other."""
    *phis, branch = header.instructions
    if phis != header.phis or branch.opcode != "br" or not branch.operands:
        return None
    flag = next((phi for phi in phis if phi.result == branch.operands[0]), None)
    if not flag or sorted(flag.operands) != [FALSE, TRUE]:
        return None
    entry, latch = (flag.labels[flag.operands.index(value)] for value in (TRUE, FALSE))
    body, dominators = branch.labels[0], Dominators(function)
    entrances = [block for block in function.blocks.values() if body in block.successors]
    is_loop = entrances == [header] and dominators.dominates(body, latch)
    is_left_early = any(
        not dominators.dominates(body, target) and target != header.label
        for label, block in function.blocks.items()
        if dominators.dominates(body, label)
        for target in block.successors
    )
    is_plain = is_loop and not is_left_early and not dominators.dominates(header.label, entry)
    return (entry, latch) if is_plain else None


def _straighten(function: Function, header: Block, entry: str, latch: str) -> None:
    """The header moves behind the body."""
    (body, after), dominators = header.successors, Dominators(function)
    first, last = (
        {phi.result: phi.operands[phi.labels.index(way)] for phi in header.phis if phi.result}
        for way in (entry, latch)
    )
    last = {variable: first.get(value, value) for variable, value in last.items()}
    for label, block in function.blocks.items():
        values: dict[Value, Value] = first if dominators.dominates(body, label) else last
        for instruction in block.instructions:
            instruction.operands = [values.get(value, value) for value in instruction.operands]
    for phi in function.blocks[body].phis:
        phi.labels = [entry]
    jump = function.blocks[entry].terminator
    jump.labels = [body if target == header.label else target for target in jump.labels]
    header.instructions = [Instruction("br", None, [], labels=[after])]
    sort_blocks(function)
