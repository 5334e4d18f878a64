"""A kernel's integers as symbolic ones, and what its conditions say of them.

A result is spelled out as a sum only where it is shown not to overflow. Otherwise it is an atom.
"""

from collections.abc import Collection, Iterator
from typing import Any

from ... import builtins
from ...attributes import Relation
from ...model import Function, Instruction, Value
from ...types import I1
from .conditions import Conditions, Outcome
from .linear import (
    NO_PROVISOS,
    Atom,
    Claim,
    Kind,
    Linear,
    maximum,
    minimum,
    product,
    quotient,
)
from .solver import Context, Solver

_MAX_DEPTH = 60
_MAX_COEFFICIENT = 2**40  # a greater one belongs to a hash, which is meant to overflow
_ONE = Linear(1)


def size_of(query: str, dimension: int) -> Linear:
    """One of `builtins.SIZE_QUERIES`. A launch with no work-items runs nothing."""
    if query == "group_count":
        sizes = size_of("global_size", dimension), size_of("local_size", dimension)
        return Linear.of(Kind.QUOTIENT, sizes, 1, builtins.ID_LIMIT)
    kind = Kind.GLOBAL_SIZE if query == "global_size" else Kind.LOCAL_SIZE
    return Linear.of(kind, (dimension,), 1, builtins.ID_LIMIT)


class Values:
    """`extents` are the parameters that are arrays' extents."""

    def __init__(
        self, function: Function, extents: Collection[Value], conditions: Conditions, solver: Solver
    ) -> None:
        self._conditions, self._solver = conditions, solver
        self._parameters = {value: slot for slot, value in enumerate(function.parameters)}
        self._extents = extents
        self._values = list(conditions.definitions)
        self._positions = {value: position for position, value in enumerate(self._values)}
        queries = (v for v, i in conditions.definitions.items() if builtins.query_of(i))
        self._ids = {conditions.definitions[v].callee: v for v in reversed(list(queries))}
        self.found: dict[Value | Outcome, Any] = {}
        self._unfinished: list[Atom] = []
        """Those of the values that are being spelled out."""

    def place_of(self, value: Value) -> Context:
        return Context(self._conditions.in_block(self._conditions.homes[value]))

    def definition_of(self, atom: Atom) -> Instruction | None:
        return self._conditions.definitions.get(self._values[atom.operands[0]])

    def of(self, value: Value) -> Claim:
        """It claims to equal the value, read as signed."""
        value = self._conditions.original(value)
        if value.integer is not None:
            return Claim(Linear(value.integer))
        if value in self._parameters:
            half = 2 ** (value.type.bits - 1)
            operands = self._parameters[value], value.type.size
            low = 0 if value in self._extents else -half
            return Claim(Linear.of(Kind.ARGUMENT, operands, low, half - 1))
        definition = self._conditions.definitions.get(value)
        if definition is None:  # such as undef, which may be another number each time
            self._values.append(value)
            return Claim(Linear.of(Kind.VALUE, (len(self._values) - 1,), -(2**63), 2**63 - 1))
        if value not in self.found:
            self.found[value] = Claim(self.atom_of(value))  # which a circle of queries gets
            if len(self._unfinished) < _MAX_DEPTH:
                self._unfinished += self.found[value].value.terms
                exact = self.spelled_out(definition, self.place_of(value))
                self._unfinished.pop()
                self.found[value] = exact or self.found[value]
        return self.found[value]

    def atom_of(self, value: Value) -> Linear:
        definition = self._conditions.definitions[value]
        value = self._ids.get(definition.callee, value)
        return Linear.of(Kind.VALUE, (self._positions[value],), *_plain_range(definition))

    def spelled_out(self, instruction: Instruction, context: Context) -> Claim | None:
        """Its result in terms of its operands, if that is exact in this context."""
        if (query := builtins.query_of(instruction)) and query[0] in builtins.SIZE_QUERIES:
            return Claim(size_of(*query))
        name = operation_of(instruction)
        if name not in _SPELLED_OUT or not is_number(instruction.operands[0]):
            return None
        operands = list(map(self.of, instruction.operands[-2:]))
        if (result := _result(name, instruction, [claim.value for claim in operands])) is None:
            return None
        if any(abs(factor) > _MAX_COEFFICIENT for factor in result.terms.values()):
            return None
        needs = [self._solver.fits(result, instruction.type.bits, context)]
        if name in ("zext", "lshr"):
            needs.append(self._solver.at_most(-operands[0].value, 0, context))
        elif name in ("quotient", "remainder"):
            needs.append(self._solver.at_most(-operands[1].value, -1, context))
        if None in needs:
            return None
        provisos = NO_PROVISOS.union(*filter(None, needs), *(c.provisos for c in operands))
        return Claim(result, provisos)

    def facts_of(self, outcome: Outcome) -> list[Claim]:
        """Each claims that its value is not positive."""
        if outcome not in self.found:
            self.found[outcome] = []  # which a circle of queries gets
            facts = self.found[outcome] = list(self._facts_of(*outcome))
            if any(atom in self._unfinished for fact in facts for atom in fact.value.terms):
                return self.found.pop(outcome)
        return self.found[outcome]

    def _facts_of(self, condition: Value, outcome: bool) -> Iterator[Claim]:
        test = self._conditions.definitions.get(condition)
        if not test or test.opcode != "icmp" or not is_number(test.operands[0]):
            return
        predicate = test.int_predicate if outcome else test.int_predicate.negated
        low, high = test.operands
        if predicate.relation in (Relation.GT, Relation.GE):
            low, high, predicate = high, low, predicate.mirrored
        (lesser, first), (greater, second) = self.of(low), self.of(high)
        provisos, difference, context = first | second, lesser - greater, self.place_of(condition)
        if predicate.relation is Relation.EQ:
            yield from (Claim(side, provisos) for side in (difference, -difference))
            return
        if predicate.relation is Relation.NE:  # which says something at the end of a value's range
            sides = difference, -difference
            for side in [side for side in sides if side.high <= 0] or sides:
                if (needed := self._solver.at_most(side, 0, context)) is not None:
                    yield Claim(side + 1, provisos | needed)
            return
        if predicate.is_unsigned:
            if (needed := self._solver.at_most(-greater, 0, context)) is None:
                return
            provisos |= needed
            yield Claim(-lesser, provisos)
        elif not lesser.terms and lesser.constant + predicate.relation.is_strict >= 0:
            yield from (Claim(-value, p) for value, p in map(self.of, self._merged_signs(high)))
        yield Claim(difference + predicate.relation.is_strict, provisos)

    def _merged_signs(self, value: Value) -> list[Value]:
        """LLVM writes `a >= 0 and b >= 0` as `a | b >= 0`."""
        definition = self._conditions.definitions.get(value)
        if not definition or definition.opcode != "or":
            return []
        return [part for v in definition.operands for part in (v, *self._merged_signs(v))]


def is_number(value: Value) -> bool:
    return value.type.is_integer and value.type != I1 and value.type.bits <= 64


def operation_of(instruction: Instruction) -> str:
    """Its opcode, or the name of the intrinsic or hint that it calls."""
    if instruction.calls(builtins.HINT):
        return builtins.hint_name(instruction)
    return builtins.math_function(instruction) or instruction.opcode


_SPELLED_OUT = frozenset(
    "add sub mul shl or xor and sext zext trunc ashr lshr smin smax quotient remainder "
    "iteration".split()
)


def _result(name: str, instruction: Instruction, operands: list[Linear]) -> Linear | None:
    """What it would be if integers had no width."""
    bits, constant = instruction.type.bits, instruction.operands[-1].integer
    is_shared = all(operand.is_shared for operand in operands)
    match name, operands:
        case "sext" | "zext" | "trunc" | "iteration", [a]:
            return a
        case "add", [a, b]:
            return a + b
        case "or", [a, b] if "disjoint" in instruction.flags:
            return a + b
        case "sub", [a, b]:
            return a - b
        case "mul", [a, b]:
            return product(a, b)
        case "shl", [a, _] if constant in range(bits):
            return a * (1 << (constant or 0))
        case "xor", [a, _] if constant == -1:
            return -a - 1
        case "and", [a, _] if constant == 2 ** (bits - 1) - 1 and a.low >= 0:
            return a
        case "ashr" | "lshr", [a, _] if is_shared and constant in range(bits):
            return quotient(a, _ONE * (1 << (constant or 0)))
        case "smin" | "smax", [a, b] if is_shared:
            return (minimum if name == "smin" else maximum)(a, b)
        case "quotient", [a, b] if is_shared:
            return quotient(a, b)
        case "remainder", [a, b] if is_shared:
            return a - product(quotient(a, b), b)
    return None


def _plain_range(instruction: Instruction) -> tuple[int, int]:
    """What its result's type and its constant operand alone allow."""
    bits, operands = instruction.type.bits, instruction.operands
    shift = operands[-1].integer if operands else None
    if builtins.query_of(instruction):
        return 0, builtins.ID_LIMIT - 1
    match instruction.opcode:
        case "zext":
            return 0, 2 ** operands[0].type.bits - 1
        case "sext":
            bits = operands[0].type.bits
        case "lshr" if shift and shift in range(bits):
            return 0, 2 ** (bits - shift) - 1
        case "ashr" if shift and shift in range(bits):
            bits -= shift
    return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
