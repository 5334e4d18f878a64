"""A kernel's accesses of its arguments' memory, and what lies between two of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from ... import builtins
from ...model import Function, Instruction, Value
from ...types import LOCAL_PTR, Type
from ..dominators import reverse_postorder

_POINTER_POSITIONS = {"load": 0, "store": 1, "atomicrmw": 0, "cmpxchg": 0}
_BLOCK_WRITES = (builtins.COPY_ROW, "llvm.memcpy", "llvm.memmove", "llvm.memset")


@dataclass(frozen=True, eq=False)
class Access:
    instruction: Instruction
    label: str
    arrays: frozenset[Value]
    """The parameters that it may point into."""

    @property
    def pointer(self) -> Value:
        return self.instruction.operands[_POINTER_POSITIONS[self.instruction.opcode]]

    @property
    def type(self) -> Type:
        access = self.instruction
        return access.operands[access.opcode != "store"].type if self.writes else access.type

    @property
    def writes(self) -> bool:
        return self.instruction.opcode != "load"

    @property
    def is_atomic(self) -> bool:
        return self.instruction.is_atomic_access

    @property
    def is_local(self) -> bool:
        return all(array.type == LOCAL_PTR for array in self.arrays)


def synchronises(instruction: Instruction) -> bool:
    """Whether another work-item's writes may be sure to have arrived after it."""
    if instruction.atomicity:
        return not all(order.is_relaxed for order in instruction.atomicity.orderings)
    return instruction.calls(builtins.BARRIER) or instruction.calls(builtins.SUB_GROUP)


class Memory:
    """Private arrays and the implicit arguments are left out. The function must not change."""

    def __init__(self, function: Function) -> None:
        self._function, self._definitions = function, function.definitions()
        self._stored_pointers = [
            i.operands[0]
            for i in function.instructions()
            if i.opcode == "store" and i.operands[0].type.is_pointer
        ]
        self.accesses: dict[Instruction, Access] = {}
        self.writers: dict[Instruction, frozenset[Value]] = {}
        """Each instruction that writes, with the arrays that it may write."""
        self.predecessors: dict[str, list[str]] = {label: [] for label in function.blocks}
        self.places: dict[Instruction, tuple[str, int]] = {}
        """Each instruction's block, and its position there."""
        for label in reverse_postorder(function):
            for target in function.blocks[label].successors:
                self.predecessors[target].append(label)
            for position, instruction in enumerate(function.blocks[label].instructions):
                self.places[instruction] = label, position
                self._note(instruction, label)
        self.written = frozenset[Value]().union(*self.writers.values())

    def _note(self, instruction: Instruction, label: str) -> None:
        if instruction.callee.startswith(_BLOCK_WRITES):
            self.writers[instruction] = self._arrays_of(instruction.operands[0])
        elif (position := _POINTER_POSITIONS.get(instruction.opcode)) is not None and (
            arrays := self._arrays_of(instruction.operands[position])
        ):
            self.accesses[instruction] = Access(instruction, label, arrays)
            if instruction.opcode != "load":
                self.writers[instruction] = arrays

    def _arrays_of(self, pointer: Value) -> frozenset[Value]:
        seen, pending = set(), [pointer]
        while pending:
            if (value := pending.pop()) in seen:
                continue
            seen.add(value)
            definition = self._definitions.get(value)
            if not definition or definition.opcode == "call":
                continue
            if definition.opcode == "load":  # as from a tuple of arrays
                pending += self._stored_pointers if value.type.is_pointer else []
            else:
                pointers = [operand for operand in definition.operands if operand.type.is_pointer]
                pending += pointers or definition.operands
        return frozenset(p for p in self._function.parameters if p.type.is_pointer and p in seen)

    def is_constant(self, load: Instruction) -> bool:
        """Whether it reads an argument that the kernel never writes."""
        return load in self.accesses and self.accesses[load].arrays.isdisjoint(self.written)

    def blocks_between(self, first: str, last: str) -> set[str]:
        """Those that a work-item may pass after it last leaves `first`, and before `last`."""
        found, pending = {first}, list(self.predecessors[last])
        while pending:
            if (label := pending.pop()) not in found:
                found.add(label)
                pending += self.predecessors[label]
        reached, pending = set[str](), [first]
        while pending:
            following = (
                found.intersection(self._function.blocks[pending.pop()].successors) - reached
            )
            reached |= following
            pending += following
        return reached - {first}

    def between(self, first: Instruction, last: Instruction) -> Iterator[Instruction]:
        """All that may run between them, if `first` runs before `last`."""
        (home, start), (label, end) = self.places[first], self.places[last]
        blocks = self._function.blocks
        if home == label and start < end:
            yield from blocks[home].instructions[start + 1 : end]
            return
        yield from blocks[home].instructions[start + 1 :]
        for passed in self.blocks_between(home, label):
            yield from blocks[passed].instructions
        yield from blocks[label].instructions[:end]
