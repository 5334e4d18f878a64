"""Keeps Intel's CPU driver from reordering the float arithmetic of a work-item's loop.

It runs the work-items that do not fill a vector one by one, and vectorises their own loops. Its
pass `auto-vec-dir-insert` asks LLVM whether a loop can be vectorised, but not whether that would
reassociate. So it splits a sum or a product among lanes, and makes `t += dt` a multiplication.

LLVM says no to a loop that carries a value which is neither a counter nor a reduction. One such
value costs a shift in each round, off the path of the floats.
"""

from ....ir import builtins
from ....ir.analysis.cfg import ControlFlow, Loop, sort_blocks
from ....ir.builder import Builder, rewrite
from ....ir.model import FLOAT_OPERATIONS, Block, Function, Instruction, Value
from .joins import steady_values
from .opaque_values import changing_zero, seem_to_store
from .workarounds import workaround


@workaround("float_order")
def keep_float_order(function: Function) -> None:
    """The function must be in the loop forms."""
    flow, definitions = ControlFlow(function), function.definitions()
    zeros: dict[Instruction, list[Value]] = {}
    for loop in flow.natural_loops:
        blocks = [function.blocks[label] for label in flow.order if label in loop.body]
        if _may_be_reordered(loop, blocks, definitions):
            zero = changing_zero(function, loop)
            for label in loop.exits:
                zeros.setdefault(function.blocks[label].terminator, []).append(zero)

    def use_zeros(builder: Builder, instruction: Instruction) -> None:
        for zero in zeros.get(instruction, []):
            seem_to_store(builder, zero)

    rewrite(function, use_zeros)
    sort_blocks(function)


def _may_be_reordered(
    loop: Loop, blocks: list[Block], definitions: dict[Value, Instruction]
) -> bool:
    """`blocks` are the loop's, in order."""
    inside = [instruction for block in blocks for instruction in block.instructions]
    if any(i.calls(builtins.BARRIER) for i in inside) or not any(map(_is_strict, inside)):
        return False
    if any(phi.type.is_float for phi in blocks[0].phis):
        return True
    # The driver keeps an element in a register if it sees that a later round reads it again.
    loaded, stored = (
        {i.operands[-1] for i in inside if i.opcode == opcode} for opcode in ("load", "store")
    )
    steady = steady_values(loop, blocks)
    arrays = {pointer: _arrays(pointer, definitions) for pointer in loaded | stored}
    return any(
        arrays[source] & arrays[target] and (source != target or source in steady)
        for source in loaded
        for target in stored
    )


def _is_strict(instruction: Instruction) -> bool:
    """Whether it is a float operation that `fastmath` has not freed."""
    is_call = instruction.opcode == "call" and instruction.type.is_float
    is_float = is_call or instruction.opcode in FLOAT_OPERATIONS | {"fcmp"}
    return is_float and {"reassoc", "fast"}.isdisjoint(instruction.flags)


def _arrays(pointer: Value, definitions: dict[Value, Instruction]) -> set[Value]:
    """The pointers from which this one may be computed, and itself."""
    found, pending = set(), [pointer]
    while pending:
        if (value := pending.pop()) not in found and value.type.is_pointer:
            found.add(value)
            pending += definitions[value].operands if value in definitions else []
    return found
