"""What a function reads and writes, and on which of the user's lines."""

from collections.abc import Iterator
from typing import NamedTuple

from .. import builtins
from ..model import Function, Instruction, Value, i64
from .dominators import Dominators, reverse_postorder
from .pointer_origins import origins_of


class Access(NamedTuple):
    instruction: Instruction
    pointer: Value
    size: Value
    """In bytes. Of one element, for a row of a group's copy."""
    reads: bool
    writes: bool
    origins: frozenset[Value]


def accesses_of(function: Function) -> list[Access]:
    definitions = function.definitions()
    return [
        Access(instruction, pointer, size, reads, writes, origins_of(pointer, definitions))
        for instruction in function.instructions()
        for pointer, size, reads, writes in _parts(instruction)
    ]


def _parts(instruction: Instruction) -> Iterator[tuple[Value, Value, bool, bool]]:
    operands = instruction.operands
    if instruction.opcode == "load":
        yield operands[0], i64(instruction.type.size), True, False
    elif instruction.opcode == "store":
        yield operands[1], i64(operands[0].type.size), False, True
    elif instruction.opcode in ("atomicrmw", "cmpxchg"):
        yield operands[0], i64(operands[1].type.size), True, True
    elif instruction.calls("llvm.mem"):
        if instruction.callee != "llvm.memset":
            yield operands[1], operands[2], True, False
        yield operands[0], operands[2], False, True
    elif instruction.calls(builtins.COPY_ROW):
        size = i64(builtins.copied_element(instruction).size)
        yield operands[2], size, True, False
        yield operands[0], size, False, True


def heeded_atomics(function: Function) -> set[Instruction]:
    """The atomic accesses whose results are used. Only through these can a work-item learn."""
    atomics = [i for i in function.instructions() if i.is_atomic_access and i.result]
    used = {v for i in function.instructions() for v in i.operands} if atomics else set()
    return {atomic for atomic in atomics if atomic.result in used}


def lines_of(function: Function) -> dict[Instruction, int]:
    """For each instruction, a key of `FaultTable.locations`, or zero: that of the last mark."""
    dominators, lines, at_end = Dominators(function), {}, dict[str, int]()
    for label in reverse_postorder(function):
        block = function.blocks[label]
        line = 0 if block is function.entry else at_end[dominators.parent(label)]
        # LLVM joins the loads at the ends of two branches into one, of a phi.
        arms = {phi.result: phi.labels[0] for phi in block.phis if phi.type.is_pointer}
        for instruction in block.instructions:
            if instruction.callee in (builtins.LINE, builtins.INDEX):
                code = instruction.operands[0 if instruction.callee == builtins.LINE else 3]
                line, arms = (code.integer or 0) >> builtins.LIBRARY_CODE_BITS or line, {}
            arm = arms.get(instruction.operands[0]) if instruction.opcode == "load" else None
            lines[instruction] = at_end.get(arm or "", line)
        at_end[label] = line
    return lines
