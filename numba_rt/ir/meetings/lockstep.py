"""Keeps a warp's lanes in step where a CUDA kernel relies on that, as in `s[t] += s[t + 16]`.

The classic tail of a reduction does so in shared memory several times, with no barrier between.
That is a race, which a card mostly hides. So the lanes meet at `active`, which to the race checker
orders nothing. A kernel that has its barriers is left alone.
"""

from collections.abc import Iterator

from .. import builtins
from ..analysis.pointer_origins import memories_of
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value
from ..types import I32
from .warp_calls import Kind, name_of

_MEETINGS = (builtins.BARRIER, builtins.WARP)
_KEEPING = ("trunc", "zext", "sext")


def keep_lanes_in_step(function: Function) -> None:
    """The function's indices must be open."""
    stores, loads = _own_stores_and_neighbours_loads(function)
    meeting: set[Instruction] = set()
    for store, array in stores.items():
        meeting |= {load for load in _up_to_meeting(function, store) if loads.get(load) == array}
    # Nor may a lane overwrite what a neighbour has yet to read.
    arrays = {loads[load] for load in meeting}
    racing = {store for store, array in stores.items() if array in arrays}
    for load in (load for load, array in loads.items() if array in arrays):
        meeting |= racing.intersection(_up_to_meeting(function, load))

    def meet(builder: Builder, access: Instruction) -> None:
        if access in meeting:
            builder.call(name_of(Kind.ACTIVE), I32)

    if meeting:
        rewrite(function, meet)


def _own_stores_and_neighbours_loads(
    function: Function,
) -> tuple[dict[Instruction, Value], dict[Instruction, Value]]:
    """Each with its vector in local memory."""
    definitions = function.definitions()

    def is_own(index: Value) -> bool:
        definition = definitions.get(index)
        if definition and definition.opcode in _KEEPING:
            return is_own(definition.operands[0])
        return bool(definition and definition.calls(f"{builtins.PREFIX}local_id."))

    def is_neighbours(index: Value) -> bool:
        definition = definitions.get(index)
        if not definition or definition.opcode not in ("add", "sub", "xor"):
            return False
        left, right = definition.operands
        return any(is_own(a) and may_be_near(b) for a, b in ((left, right), (right, left)))

    def may_be_near(distance: Value) -> bool:
        if distance.integer is not None:
            return abs(distance.integer) < builtins.WARP_SIZE
        definition = definitions.get(distance)  # an argument or a block's size is mostly far
        return bool(definition and not builtins.query_of(definition))

    stores, loads = {}, {}
    for access in function.instructions():
        address = access.opcode in ("load", "store") and definitions.get(access.operands[-1])
        if not address or address.opcode != "getelementptr" or len(address.operands) != 2:
            continue
        array, check = address.operands[0], definitions.get(address.operands[1])
        if (
            check
            and check.callee == builtins.INDEX
            and memories_of(array, definitions) == {"local"}
        ):
            if access.opcode == "store" and is_own(check.operands[0]):
                stores[access] = array
            elif access.opcode == "load" and is_neighbours(check.operands[0]):
                loads[access] = array
    return stores, loads


def _up_to_meeting(function: Function, start: Instruction) -> Iterator[Instruction]:
    """Those that a work-item may run after `start`, before it meets any other."""
    first = next(block for block in function.blocks.values() if start in block.instructions)
    pending, seen = [(first, first.instructions.index(start) + 1)], set[str]()
    for block, position in pending:  # which grows
        for instruction in block.instructions[position:]:
            if instruction.callee.startswith(_MEETINGS):
                break
            yield instruction
        else:
            pending += [(function.blocks[label], 0) for label in {*block.successors} - seen]
            seen.update(block.successors)
