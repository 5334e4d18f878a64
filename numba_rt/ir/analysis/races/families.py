"""How a stored value follows from an element's old one, and whether such updates commute."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass

from ...attributes import Relation
from ...model import CASTS, Instruction, Value
from ..ranges.values import operation_of
from .numbering import Numbering


@dataclass(frozen=True)
class Old:
    part: int = 0
    """1 for a complex number's imaginary part."""


@dataclass(frozen=True, eq=False)
class Step:
    """An operation of which some operand depends on the old value."""

    instruction: Instruction
    operands: tuple[Term, ...]

    @property
    def name(self) -> str:
        return operation_of(self.instruction)


Term = Old | Step | Value


class Family(enum.Enum):
    """Updates of one family give the same result in any order, apart from rounding."""

    UNCHANGED, SUM, PRODUCT, SHIFT, LEAST, GREATEST, AND, OR, XOR = range(9)

    @property
    def kind(self) -> int:
        """Below 8. Updates of two kinds race, but bitwise ones may each have bits of their own."""
        return min(self.value, Family.AND.value)


_EITHER_SIDE = {
    name: family
    for family, names in {
        Family.SUM: "add fadd",
        Family.PRODUCT: "mul fmul",
        Family.AND: "and",
        Family.OR: "or",
        Family.XOR: "xor",
        Family.LEAST: "smin umin minnum minimum fmin",
        Family.GREATEST: "smax umax maxnum maximum fmax",
    }.items()
    for name in names.split()
}
_LEFT_SIDE = {
    **dict.fromkeys(("sub", "fsub"), Family.SUM),
    **dict.fromkeys(("fdiv", "shl"), Family.PRODUCT),
    **dict.fromkeys(("ashr", "lshr"), Family.SHIFT),
}
_CONVERSIONS = CASTS | {
    "freeze",
    "fptosi.sat",
    "fptoui.sat",
    "converted",
    "from_float16",
    "to_float16",
}
_LOGIC = {"true": Family.OR, "1": Family.OR, "false": Family.AND, "0": Family.AND}
_NAT = -(2**63)


def steps_of(*terms: Term) -> list[Step]:
    """Each after its operands."""
    found: dict[Step, None] = {}

    def visit(term: Term) -> None:
        if isinstance(term, Step) and term not in found:
            for operand in term.operands:
                visit(operand)
            found[term] = None

    for term in terms:
        visit(term)
    return list(found)


def is_complex_product(real: Term, imaginary: Term) -> bool:
    """Whether both parts are sums of multiples of the old parts."""

    def is_linear(step: Step) -> bool:
        dependent = sum(not isinstance(operand, Value) for operand in step.operands)
        wanted = {"fadd": 2, "fsub": 2, "fmul": 1, "fneg": 1, "fpext": 1, "fptrunc": 1}
        return dependent == wanted.get(step.name)

    return all(isinstance(part, Step) for part in (real, imaginary)) and all(
        map(is_linear, steps_of(real, imaginary))
    )


class Classifier:
    def __init__(self, numbers: Numbering) -> None:
        self._numbers = numbers

    def family(self, term: Term) -> Family | None:
        if not isinstance(term, Step):
            return Family.UNCHANGED if isinstance(term, Old) else None
        if _is_conversion(term.instruction):
            return self.family(term.operands[_source(term.instruction)])
        if term.name == "select":
            return self._of_choice(term)
        dependent = [operand for operand in term.operands if not isinstance(operand, Value)]
        if len(dependent) > 1:
            return None
        own = _EITHER_SIDE.get(term.name)
        if dependent[0] is term.operands[0]:
            own = own or _LEFT_SIDE.get(term.name)
        return _joined(own, self.family(dependent[0]))

    def _of_choice(self, choice: Step) -> Family | None:
        test, first, second = choice.operands
        if logical := self._of_logic(test, first, second):
            return logical
        arms = [self.family(arm) for arm in (first, second) if not isinstance(arm, Value)]
        if isinstance(test, Value):
            is_zeroed = any(isinstance(arm, Value) and arm.integer == 0 for arm in (first, second))
            if is_zeroed and arms[0] in (Family.SHIFT, Family.PRODUCT):  # by 64 bits or more
                return arms[0]
            return _joined(*arms) if len(arms) == 2 else None
        tests = [t for t in _comparisons(test) if not _tests_for_nan(t.instruction)]
        if not tests and arms and any(map(_is_nat, (first, second))):
            return arms[0]
        if not tests:  # it picks the operand that is NaN, or the other
            family = _joined(*arms)
            return family if family in (Family.UNCHANGED, Family.LEAST, Family.GREATEST) else None
        return _joined(self._extreme(tests[0], first, second), *arms) if len(tests) == 1 else None

    def _of_logic(self, test: Term, first: Term, second: Term) -> Family | None:
        """Of `old or v` and `old and v`, with the operands in either order."""
        if isinstance(test, Value):
            old, fixed = (second, first) if isinstance(first, Value) else (first, second)
            is_truth = any(_tests_truth(step.instruction) for step in steps_of(old))
            own = _LOGIC.get(fixed.ref) if is_truth and isinstance(fixed, Value) else None
            return own and _joined(own, self.family(old))
        if not isinstance(first, Value) or not isinstance(second, Value):
            return None
        if isinstance(test, Step) and _tests_truth(test.instruction, "eq"):
            test, first, second = test.operands[0], second, first
        if _LOGIC.get(first.ref) is Family.OR:
            return _joined(Family.OR, self.family(test))
        is_and = _LOGIC.get(second.ref) is Family.AND
        return _joined(Family.AND, self.family(test)) if is_and else None

    def _extreme(self, test: Step, first: Term, second: Term) -> Family | None:
        """Of `first if test else second`."""
        relation = str(test.instruction.predicate)[1:]
        if relation not in ("lt", "le", "gt", "ge"):
            return None
        compared, arms = (list(map(self._bare, pair)) for pair in (test.operands, (first, second)))
        if compared not in (arms, arms[::-1]):
            return None
        return Family.LEAST if Relation(relation).is_less == (compared == arms) else Family.GREATEST

    def _bare(self, term: Term) -> object:
        """Equal for terms that differ only by conversions."""
        while isinstance(term, Step) and _is_conversion(term.instruction):
            term = term.operands[_source(term.instruction)]
        if not isinstance(term, Value):
            return term
        number = self._numbers[term]
        while (cast := self._numbers.definition(number)) and _is_conversion(cast):
            number = self._numbers[cast.operands[_source(cast)]]
        return number if self._numbers.first(number).is_local else "a constant"


def _is_conversion(instruction: Instruction) -> bool:
    return _tests_truth(instruction) or operation_of(instruction) in _CONVERSIONS


def _tests_truth(instruction: Instruction, predicate: str = "ne") -> bool:
    return instruction.predicate == predicate and instruction.operands[1].integer == 0


def _is_nat(term: Term) -> bool:
    return isinstance(term, Value) and term.integer == _NAT


def _tests_for_nan(instruction: Instruction) -> bool:
    """Or for NaT, which is the NaN of dates and durations."""
    if instruction.predicate in ("eq", "ne"):
        return _is_nat(instruction.operands[1])
    return instruction.predicate in ("uno", "ord")


def _source(conversion: Instruction) -> int:
    """The position of what it converts."""
    return int(operation_of(conversion) == "converted")


def _comparisons(test: Term) -> Iterator[Step]:
    """Those that a condition is made of with `and` and `or`, and that see the old value."""
    if isinstance(test, Step) and test.name in ("and", "or", "select"):
        for operand in test.operands:
            yield from _comparisons(operand)
    elif isinstance(test, Step):
        yield test


def _joined(*families: Family | None) -> Family | None:
    changing = set(families) - {Family.UNCHANGED}
    return None if len(changing) > 1 else next(iter(changing), Family.UNCHANGED)
