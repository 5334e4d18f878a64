"""Addresses and integers as polynomials in the numbers of a kernel's values.

A loop's counter is its start and so many steps. The unknown `~n` is how many, for the counter `n`.
Sums of 64 bits are taken not to overflow: an index that did would have left its array before.
"""

from collections.abc import Callable
from typing import NamedTuple

from ... import builtins
from ...model import Instruction, Value
from ...types import I64
from ..addresses import offset_terms
from ..ranges.conditions import Conditions
from ..ranges.values import operation_of
from .numbering import Numbering
from .polynomials import ZERO, Polynomial

_MAX_DEPTH, _MAX_TERMS = 40, 32
_MAX_FACTOR = 2**40  # a greater one belongs to a hash, which is meant to overflow


class Address(NamedTuple):
    base: Value
    """A parameter, or a pointer that the kernel has chosen among several."""
    offset: Polynomial
    """In bytes."""


class Counter(NamedTuple):
    start: Value
    step: Polynomial


def arithmetic(instruction: Instruction, of: Callable[[Value], Polynomial]) -> Polynomial | None:
    """What a sum, a product or a cast of integers would give if they had no width."""
    operands = instruction.operands
    constant = operands[-1].integer if operands else None
    match instruction.opcode:
        case "add":
            return of(operands[0]) + of(operands[1])
        case "or" if "disjoint" in instruction.flags:
            return of(operands[0]) + of(operands[1])
        case "sub":
            return of(operands[0]) - of(operands[1])
        case "mul":
            return of(operands[0]) * of(operands[1])
        case "shl" if constant is not None and constant in range(instruction.type.bits):
            return of(operands[0]) * Polynomial.of(factor=1 << constant)
        case "xor" if constant == -1:
            return of(operands[1]) - of(operands[0])
        case "sext" | "zext" | "trunc":
            return of(operands[0])
    return None


class Positions:
    def __init__(self, conditions: Conditions, numbers: Numbering) -> None:
        self._conditions, self._numbers = conditions, numbers
        self._found: dict[int, Polynomial] = {}
        self._addresses: dict[Value, Address] = {}
        self._depth = 0
        self.counters: dict[int, Counter] = {}
        """Those that `of` has met."""

    def address(self, pointer: Value) -> Address:
        if pointer not in self._addresses:
            base, offset = pointer, ZERO
            while (step := self._conditions.definitions.get(base)) and step.opcode in (
                "getelementptr",
                "addrspacecast",
            ):
                for index, size in offset_terms(step):
                    offset += self.of(index) * Polynomial.of(factor=size)
                base = step.operands[0]
            self._addresses[pointer] = Address(self._numbers.first(self._numbers[base]), offset)
        return self._addresses[pointer]

    def with_literal_indices(self, offset: Polynomial) -> Polynomial:
        """With the value of each index that is a constant, and does not count from the end."""
        calls = {u: self._numbers.definition(u) for u in offset.unknowns if u >= 0}
        indices = {u: c.operands[0] for u, c in calls.items() if c and c.callee == builtins.INDEX}
        return offset.substituted({u: self.of(v) for u, v in indices.items() if v.ref.isdigit()})

    def of(self, value: Value) -> Polynomial:
        """Read as signed. Narrower arithmetic may well overflow, and so stays an unknown."""
        if value.integer is not None:
            return Polynomial.of(factor=value.integer)
        number = self._numbers[value]
        if number not in self._found:
            self._found[number] = Polynomial.of(number)
            definition = self._numbers.definition(number)
            if definition and value.type == I64 and self._depth < _MAX_DEPTH:
                self._depth += 1
                spelled = self._spelled_out(number, definition)
                self._depth -= 1
                if spelled is not None and _is_modest(spelled):
                    self._found[number] = spelled
        return self._found[number]

    def _spelled_out(self, number: int, definition: Instruction) -> Polynomial | None:
        if counter := self._counter(definition):
            self.counters[number] = counter
            return self.of(counter.start) + counter.step * Polynomial.of(~number)
        return None if definition.opcode == "zext" else arithmetic(definition, self.of)

    def _counter(self, definition: Instruction) -> Counter | None:
        if definition.calls(builtins.HINT) and operation_of(definition) == "range":
            _, _, start, _, step = definition.operands
            return Counter(start, self.of(step))
        conditions, variable = self._conditions, definition.result
        if definition.opcode != "phi" or not variable or not conditions.is_in_header(variable):
            return None
        header = conditions.homes[variable]
        ways = list(conditions.arrivals(definition))
        starts = {value for value, source in ways if not conditions.is_back_edge(source, header)}
        later = {value for value, source in ways if conditions.is_back_edge(source, header)}
        following = conditions.definitions.get(later.pop())
        if len(starts) > 1 or later or not following or following.opcode not in ("add", "sub"):
            return None
        left, right = following.operands
        step = right if left == variable else left
        is_counted = left == variable or (right == variable and following.opcode == "add")
        if not is_counted or not self._is_invariant(step, header):
            return None
        return Counter(starts.pop(), self.of(step) if following.opcode == "add" else -self.of(step))

    def _is_invariant(self, value: Value, header: str, depth: int = 8) -> bool:
        if not self._conditions.is_behind(header, value):
            return True
        definition = self._conditions.definitions[value]
        is_computed = builtins.query_of(definition) or definition.opcode in ("add", "mul", "shl")
        return bool(depth and is_computed) and all(
            self._is_invariant(operand, header, depth - 1) for operand in definition.operands
        )


def _is_modest(polynomial: Polynomial) -> bool:
    factors = polynomial.terms.values()
    return len(factors) <= _MAX_TERMS and all(abs(factor) <= _MAX_FACTOR for factor in factors)
