"""What a kernel's code assumes of a launch, as a short program that the runtime runs first.

csrc/core/precondition.c runs it, in 128 bits. Each step gives the register of its own position.
"""

import enum
import struct
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..base.json_data import checked
from .analysis.ranges.linear import Atom, Kind, Linear

MAX_STEPS = 1024


class Operation(enum.IntEnum):
    """`a` and `b` stand for registers. Bundles hold these numbers."""

    CONSTANT = 0  # k
    ARGUMENT = 1  # the signed integer of k bytes in slot `a`
    GLOBAL_SIZE = 2  # of dimension k
    LOCAL_SIZE = 3
    PRODUCT = 4
    QUOTIENT = 5  # rounded down, and 0 unless b is positive
    MINIMUM = 6
    MAXIMUM = 7
    CHOICE = 8  # b, or register k if a is negative
    SUM = 9  # a + k * b
    REQUIRE = 10  # the launch fails the precondition if a + k is negative
    RESIZE = 11  # a becomes the global size of dimension k


class Step(NamedTuple):
    operation: int
    a: int = 0
    b: int = 0
    k: int = 0


Precondition = tuple[Step, ...]


def encoded(provisos: Iterable[Linear], sizes: Mapping[int, Linear] = {}) -> Precondition:
    """The program that fails if one of these is negative, and else resizes those dimensions."""
    strictest: dict[Linear, int] = {}
    for proviso in provisos:
        terms = Linear(0, proviso.terms)
        strictest[terms] = min(proviso.constant, strictest.get(terms, proviso.constant))
    encoder = _Encoder()
    for terms, constant in strictest.items():
        rest = constant if _is_word(constant) else 0
        encoder.add(Operation.REQUIRE, encoder.linear(terms + (constant - rest)), k=rest)
    for dimension, size in sizes.items():
        encoder.add(Operation.RESIZE, encoder.linear(size), k=dimension)
    return tuple(encoder.steps)


def _is_word(number: int) -> bool:
    return -(2**63) <= number < 2**63


class _Encoder:
    def __init__(self) -> None:
        self.steps: dict[Step, int] = {}
        self._atoms: dict[Atom, int] = {}

    def add(self, operation: int, a: int = 0, b: int = 0, k: int = 0) -> int:
        return self.steps.setdefault(Step(int(operation), a, b, k), len(self.steps))

    def linear(self, value: Linear) -> int:
        terms = sorted(value.terms.items(), key=lambda term: term[1] != 1)
        is_plain = terms and terms[0][1] == 1
        total = self._atom(terms.pop(0)[0]) if is_plain else self._constant(value.constant)
        for atom, factor in terms:
            total = self._sum(total, self._atom(atom), factor)
        if is_plain and value.constant:
            total = self._sum(total, self._constant(value.constant), 1)
        return total

    def _sum(self, total: int, term: int, factor: int) -> int:
        if not _is_word(factor):
            term, factor = self.add(Operation.PRODUCT, term, self._constant(factor)), 1
        return self.add(Operation.SUM, total, term, factor)

    def _constant(self, number: int) -> int:
        if _is_word(number):
            return self.add(Operation.CONSTANT, k=number)
        high, low = divmod(number, 2**62)
        return self._sum(self._constant(low), self._constant(high), 2**62)

    def _atom(self, atom: Atom) -> int:
        if atom not in self._atoms:
            operation, operands = Operation[atom.kind.name], atom.operands
            if atom.kind is Kind.ARGUMENT:
                self._atoms[atom] = self.add(operation, operands[0], k=operands[1])
            elif atom.kind in (Kind.GLOBAL_SIZE, Kind.LOCAL_SIZE):
                self._atoms[atom] = self.add(operation, k=operands[0])
            else:
                self._atoms[atom] = self.add(operation, *map(self.linear, operands))
        return self._atoms[atom]


NEVER = encoded([Linear(-1)])


def packed(precondition: Precondition) -> bytes:
    """As an array of the runtime's `rt_step`."""
    return b"".join(struct.pack("=iHHq", *step) for step in precondition)


def restored(description: object, slots: int, *, may_resize: bool = False) -> Precondition:
    """From lists of integers. Raises ValueError unless the runtime can run them safely."""
    steps = []
    for position, given in enumerate(checked(description, list, "a precondition")):
        numbers = [checked(n, int, "a step") for n in checked(given, list, "a step")]
        if (
            len(numbers) != 4
            or position >= MAX_STEPS
            or (numbers[0] == Operation.RESIZE and not may_resize)
            or not _is_valid(Step(*numbers), position, slots)
        ):
            raise ValueError(f"step {position} of its precondition is malformed")
        steps.append(Step(*numbers))
    return tuple(steps)


def _is_valid(step: Step, position: int, slots: int) -> bool:
    operation, a, b, k = step
    if operation == Operation.ARGUMENT:
        return a in range(slots) and b == 0 and k in (1, 2, 4, 8)
    if operation in (Operation.CONSTANT, Operation.GLOBAL_SIZE, Operation.LOCAL_SIZE):
        return a == b == 0 and (_is_word(k) if operation == Operation.CONSTANT else k in range(3))
    registers = (a, b, k) if operation == Operation.CHOICE else (a, b)
    return (
        operation in range(len(Operation))
        and (k in range(3) if operation == Operation.RESIZE else _is_word(k))
        and all(register in range(position) for register in registers)
    )
