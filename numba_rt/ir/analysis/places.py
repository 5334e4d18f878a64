"""Whether two accesses may be to the same memory, as far as their arrays and constants tell."""

import functools
from collections.abc import Iterable

from .. import builtins
from ..model import Function, Instruction, Value
from ..types import GLOBAL_PTR, LOCAL_PTR
from .accesses import Access, accesses_of
from .addresses import offset_terms


class Places:
    """A method that takes a `read` wants a load or an atomic access."""

    def __init__(self, function: Function) -> None:
        self._function = function

    @functools.cached_property
    def _definitions(self) -> dict[Value, Instruction]:
        return self._function.definitions()

    @functools.cached_property
    def _accesses(self) -> dict[Instruction, Access]:
        """Of one that copies, the write."""
        return {access.instruction: access for access in accesses_of(self._function)}

    def origins(self, instruction: Instruction) -> frozenset[Value]:
        access = self._accesses.get(instruction)
        return access.origins if access else frozenset()

    def is_global(self, instruction: Instruction) -> bool:
        return any(origin.type == GLOBAL_PTR for origin in self.origins(instruction))

    def writes(self, instruction: Instruction) -> bool:
        return instruction in self._accesses and self._accesses[instruction].writes

    def is_written(self, read: Instruction, among: Iterable[Instruction]) -> bool:
        own, writes = self._accesses[read], (self._accesses[i] for i in among if self.writes(i))
        return any(own.origins & w.origins and not self._are_apart(own, w) for w in writes)

    def is_written_by_kernel(self, read: Instruction) -> bool:
        """And shared between work-items."""
        is_shared = any(origin.type in (GLOBAL_PTR, LOCAL_PTR) for origin in self.origins(read))
        return is_shared and self.is_written(read, self._accesses)

    def _are_apart(self, first: Access, second: Access) -> bool:
        one, other = self._span(first), self._span(second)
        return bool(one and other and (one.stop <= other.start or other.stop <= one.start))

    def _span(self, access: Access) -> range | None:
        """Its bytes within its array, if those are constant."""
        pointer, start = access.pointer, 0
        while definition := self._definitions.get(pointer):
            if definition.opcode == "getelementptr":
                for index, scale in offset_terms(definition):
                    if (number := self._constant(index)) is None:
                        return None
                    start += number * scale
            elif definition.opcode != "addrspacecast":
                return None
            pointer = definition.operands[0]
        is_row = access.instruction.calls(builtins.COPY_ROW)
        size = access.size.integer
        return None if is_row or size is None else range(start, start + size)

    def _constant(self, index: Value) -> int | None:
        definition = self._definitions.get(index)
        if definition and definition.callee == builtins.INDEX:
            number = definition.operands[0].integer
            return None if number is None or number < 0 else number
        return index.integer
