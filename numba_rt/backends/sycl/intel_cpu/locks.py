"""Spin locks on Intel's CPU driver.

With its vectoriser off, a thread runs each work-item up to a barrier or to its end. So whoever
holds a lock is running, and frees it. A work-item that has not started yet may never do so.
"""

from ....ir import builtins
from ....ir.analysis.accesses import heeded_atomics
from ....ir.analysis.cfg import ControlFlow, Loop
from ....ir.analysis.dominators import Dominators
from ....ir.analysis.places import Places
from ....ir.analysis.waiting_loops import atomic_waits, plain_waits
from ....ir.attributes import AtomicOperation
from ....ir.model import Function, Instruction, Value
from ....ir.neutral import NeutralModule
from ....ir.reading import as_model

_STOPS = (builtins.BARRIER, builtins.CHECK, builtins.RAISE)


def keep_scalar(kernel: Function) -> str:
    """The driver leaves a kernel alone that claims to be vectorised. Gives the metadata's text."""
    kernel.attributes += ("!vec_type_hint !0",)
    return "!0 = !{<4 x i32> poison, i32 1}\n"


def waits_only_for_locks(neutral: NeutralModule) -> bool:
    if plain_waits(as_model(neutral.unoptimised, "").kernel):
        return False
    return has_only_sound_locks(as_model(neutral.optimised, "").kernel)


def has_only_sound_locks(function: Function) -> bool:
    """Whether each loop that waits is for a lock, which only its holder frees, and always does."""
    waits, places = atomic_waits(function), Places(function)
    if not waits or function.calls(builtins.SUB_GROUP.rstrip(".")):
        return False
    labels = {i: label for label, block in function.blocks.items() for i in block.instructions}
    writes = [i for i in labels if any(places.is_written(wait, [i]) for wait in waits)]
    heeded, dominators = heeded_atomics(function), Dominators(function)
    takes = [write for write in writes if write in heeded]
    frees = [write for write in writes if write not in takes]

    def is_by_holder(free: Instruction) -> bool:
        return free.is_atomic_access and any(
            _pointer(take) == _pointer(free) and dominators.dominates(labels[take], labels[free])
            for take in takes
        )

    around = [
        loop
        for loop in ControlFlow(function).natural_loops
        if any(labels[take] in loop.body for take in takes)
    ]
    return (
        all(any(_pointer(wait) == _pointer(take) for take in takes) for wait in waits)
        and all(map(_writes_a_constant, [*takes, *frees]))
        and all(map(is_by_holder, frees))
        and all(_is_freed(function, labels[take], take, [*frees, *waits]) for take in takes)
        and not any(
            _ends_by_shared_data(function, loop, places, [*takes, *waits]) for loop in around
        )
    )


def _pointer(access: Instruction) -> Value:
    return access.operands[access.opcode == "store"]


def _writes_a_constant(write: Instruction) -> bool:
    values = [operand for operand in write.operands if not operand.type.is_pointer]
    is_swap = write.opcode != "atomicrmw" or write.operation is AtomicOperation.XCHG
    return is_swap and not any(value.is_local for value in values)


def _is_freed(function: Function, home: str, take: Instruction, ends: list[Instruction]) -> bool:
    """Whether every way on from there frees the lock, or tries again, before anything stops it."""
    instructions = function.blocks[home].instructions
    seen, pending = set[str](), [instructions[instructions.index(take) + 1 :]]
    while pending:
        for instruction in pending.pop():
            if instruction in (take, *ends) and _pointer(instruction) == _pointer(take):
                break
            if instruction.opcode in ("ret", "unreachable") or instruction.callee.startswith(
                _STOPS
            ):
                return False
            if instruction.opcode == "br":
                pending += [function.blocks[to].instructions for to in {*instruction.labels} - seen]
                seen.update(instruction.labels)
    return True


def _ends_by_shared_data(
    function: Function, loop: Loop, places: Places, locking: list[Instruction]
) -> bool:
    """If so, it may take the lock again and again to see whether another work-item has come."""
    blocks = [function.blocks[label] for label in loop.body]
    definitions = {i.result: i for block in blocks for i in block.instructions if i.result}
    carried = function.blocks[loop.header].phis
    exits = [block.terminator for block in blocks if not loop.body.issuperset(block.successors)]
    seen, pending = set(locking), [operand for branch in exits for operand in branch.operands]
    while pending:
        if (source := definitions.get(pending.pop())) is None or source in seen:
            continue
        seen.add(source)
        if places.origins(source) and places.is_written_by_kernel(source):
            return True
        pending += source.operands
        if source.opcode == "phi" and source not in carried:  # any branch may have chosen it
            pending += [operand for block in blocks for operand in block.terminator.operands]
    return False
