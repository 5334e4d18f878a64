"""Guesses what holds at the top of a `while` loop, from the test at its bottom.

Python compiles such a loop with one copy of its test in front and one at the end, so neither speaks
of the loop's own variables. A guess ignores overflow; `loops` proves it or drops it.
"""

from collections.abc import Iterator

from ...attributes import Relation
from ...model import Value
from .conditions import Conditions
from .linear import Linear
from .values import Values, is_number

_MAX_DEPTH = 6


def guesses(
    conditions: Conditions, values: Values, variables: list[Value], latch: str
) -> Iterator[Linear]:
    """Values that may never be positive. `variables` are phis of the block that `latch` goes to."""
    header = conditions.homes[variables[0]]
    following = {
        conditions.original(value): variable
        for variable in variables
        for value, source in conditions.arrivals(conditions.definitions[variable])
        if source == latch
    }

    def in_next_round(value: Value, depth: int) -> Linear | None:
        value = conditions.original(value)
        if value in following:
            return values.atom_of(following[value])
        if not conditions.is_behind(header, value):
            return values.of(value).value
        definition = conditions.definitions[value]
        if value in variables:  # LLVM may have written `(i + 1) + 1` as `i + 2`
            sums = (conditions.definitions.get(v) for v, own in following.items() if own == value)
            step = next((s.operands for s in sums if s and s.opcode == "add"), [])
            amount = step[1].integer if step[:1] == [value] else None
            return None if amount is None else values.atom_of(value) - amount
        if not depth or definition.opcode not in ("add", "or", "sub", "mul", "shl"):
            return None
        left, right = (in_next_round(operand, depth - 1) for operand in definition.operands)
        if left is None or right is None:
            return None
        if definition.opcode in ("add", "or", "sub"):
            return left - right if definition.opcode == "sub" else left + right
        if right.terms or right.constant not in range(32):
            return None
        return left * (right.constant if definition.opcode == "mul" else 1 << right.constant)

    known = conditions.in_block(header)
    for condition, outcome in conditions.on_edge(latch, header):
        test = conditions.definitions.get(condition)
        if (condition, outcome) in known or not test or test.opcode != "icmp":
            continue
        relation = (test.int_predicate if outcome else test.int_predicate.negated).relation
        if relation in (Relation.EQ, Relation.NE) or not is_number(test.operands[0]):
            continue
        if all(operand not in variables for operand in test.operands):
            left, right = (in_next_round(operand, _MAX_DEPTH) for operand in test.operands)
            if left and right:
                yield (left - right if relation.is_less else right - left) + relation.is_strict
