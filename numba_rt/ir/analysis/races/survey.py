"""All that the analyses of this package share about one kernel."""

import functools
from collections.abc import Iterable, Sequence

from ...model import Function, Instruction, Value
from ...parameters import Parameter, extents_among
from ..accesses import lines_of
from ..ranges.prover import Prover
from .accesses import Access, Memory
from .intervals import Intervals
from .numbering import Numbering
from .positions import Address, Positions


class Survey:
    """Its parts are made on first need, and the function must not change before the last is."""

    def __init__(self, function: Function, parameters: Sequence[Parameter], ndim: int) -> None:
        self.function, self.ndim = function, ndim
        self.parameters = dict(zip(function.parameters, parameters, strict=False))
        self.extents = extents_among(function, parameters)
        self.memory = Memory(function)

    @functools.cached_property
    def prover(self) -> Prover:
        return Prover(self.function, self.extents)

    @property
    def definitions(self) -> dict[Value, Instruction]:
        return self.prover.conditions.definitions

    @functools.cached_property
    def numbers(self) -> Numbering:
        return Numbering(self.prover.conditions, self.memory, self.extents)

    @functools.cached_property
    def positions(self) -> Positions:
        return Positions(self.prover.conditions, self.numbers)

    @functools.cached_property
    def intervals(self) -> Intervals:
        return Intervals(self.function, self.memory)

    @functools.cached_property
    def users(self) -> dict[Value, list[Instruction]]:
        users: dict[Value, list[Instruction]] = {}
        for instruction in self.function.instructions():
            for operand in instruction.operands:
                users.setdefault(operand, []).append(instruction)
        return users

    def address(self, access: Access) -> Address:
        return self.positions.address(access.pointer)

    def layout_of(self, array: Value) -> tuple[Iterable[Value], Iterable[Value]]:
        """The parameters that are its extents, and those that are its strides."""
        parameter, start = self.parameters[array], self.function.parameters.index(array) + 1
        following = self.function.parameters[start : start + parameter.extent_count]
        return following[: parameter.ndim], following[parameter.ndim :]

    @functools.cached_property
    def _lines(self) -> dict[Instruction, int]:
        return lines_of(self.function)

    def line_of(self, access: Access) -> int:
        """A key of `FaultTable.locations`, or zero."""
        return self._lines[access.instruction]
