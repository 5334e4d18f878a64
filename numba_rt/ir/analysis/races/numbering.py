"""Gives one number to the values that are computed alike, such as each `x[i]` of a statement."""

from collections.abc import Collection

from ... import builtins
from ...model import Instruction, Value
from ...types import Type
from ..ranges.conditions import Conditions
from ..ranges.values import operation_of
from .accesses import Memory, synchronises

_IMPURE = frozenset("phi load alloca atomicrmw cmpxchg".split())
_SIGN_MASK = 2**63 - 1


def inputs_of(instruction: Instruction) -> list[Value] | None:
    """The operands that alone decide its result, or None if they do not."""
    if instruction.callee == builtins.INDEX:
        return instruction.operands[:2]
    if instruction.opcode != "call":
        return None if instruction.opcode in _IMPURE else instruction.operands
    if operation_of(instruction) in ("quotient", "remainder"):
        return instruction.operands[1:]
    return instruction.operands if builtins.is_pure(instruction) else None


def wraps(index: Instruction) -> bool:
    """For a call of `builtins.INDEX`."""
    return bool((index.operands[-1].integer or 0) & builtins.IndexFlags.WRAPS)


class Numbering:
    """`extents` are the parameters that are arrays' extents."""

    def __init__(self, conditions: Conditions, memory: Memory, extents: Collection[Value]) -> None:
        self._conditions, self._memory, self._extents = conditions, memory, extents
        self._numbers: dict[Value, int] = {}
        self._members: list[list[Value]] = []
        self._by_key: dict[tuple, int] = {}
        for value, definition in conditions.definitions.items():
            self._numbers[value] = number = self._number_of_new(value, definition)
            self._members[number].append(value)

    def __getitem__(self, value: Value) -> int:
        if value not in self._numbers:  # a constant or a parameter
            self._numbers[value] = self._fresh()
            self._members[-1].append(value)
        return self._numbers[value]

    def _fresh(self) -> int:
        self._members.append([])
        return len(self._members) - 1

    def _number_of_new(self, value: Value, definition: Instruction) -> int:
        operands = definition.operands
        if definition.opcode == "load" and not definition.is_atomic_access:
            key: tuple = "load", value.type, self[operands[0]]
            if key in self._by_key and not self._is_unchanged(self._by_key[key], definition):
                del self._by_key[key]
        elif (inputs := inputs_of(definition)) is None:
            return self._fresh()
        elif self._is_masked_extent(definition):
            return self[operands[0]]
        else:
            key = definition.opcode, definition.callee, definition.predicate, value.type
            key += definition.element_type, definition.indices, *map(self.__getitem__, inputs)
            is_wrapped = definition.callee == builtins.INDEX and wraps(definition)
            key += is_wrapped, "disjoint" in definition.flags
        if key not in self._by_key:
            self._by_key[key] = self._fresh()
        return self._by_key[key]

    def _is_masked_extent(self, instruction: Instruction) -> bool:
        """That is how the front end says that an extent is not negative."""
        if instruction.opcode != "and":
            return False
        value, mask = instruction.operands
        return value in self._extents and mask.integer == _SIGN_MASK

    def _is_unchanged(self, number: int, load: Instruction) -> bool:
        """Whether it gives what the earlier loads of that number gave."""
        memory = self._memory
        if (access := memory.accesses.get(load)) is None:
            return False
        if memory.is_constant(load):
            return True
        if (earlier := self.value_in(number, access.label)) is None:
            return False
        return not any(
            synchronises(other) or access.arrays & memory.writers.get(other, frozenset())
            for other in memory.between(self._conditions.definitions[earlier], load)
        )

    def loaded(self, pointer: Value, type_: Type) -> int | None:
        """The number of the last load through a pointer like this one."""
        return self._by_key.get(("load", type_, self[pointer]))

    def first(self, number: int) -> Value:
        return self._members[number][0]

    def definition(self, number: int) -> Instruction | None:
        return self._conditions.definitions.get(self.first(number))

    def value_in(self, number: int, label: str) -> Value | None:
        """The first value of this number that every way to the end of a block computes."""
        homes, dominates = self._conditions.homes, self._conditions.dominators.dominates
        members = self._members[number]
        return next((v for v in members if v not in homes or dominates(homes[v], label)), None)
