"""Shows that two accesses reach the same element only if one work-item makes both.

It supposes that their addresses are equal, and takes that equation apart: into one for each axis,
and into digits, as in `i * n + j`. If all the ids come out equal, the element is a work-item's own.
"""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ... import builtins
from ...attributes import IntPredicate
from ...model import Instruction, Value
from ..ranges.linear import NO_PROVISOS, Linear, Provisos
from ..ranges.values import is_number, operation_of
from .accesses import Access
from .bounds import Bounds
from .likeness import Likeness
from .polynomials import ZERO, Monomial, Polynomial
from .survey import Survey

_MAX_STEPS = 64
# Two accesses this many elements apart may well be meant for two parts of an array.
_FAR = 32

_Equation = tuple[Polynomial, Polynomial]
"""What the first work-item has at its access, and the second at its own."""


class Proof(NamedTuple):
    provisos: Provisos = NO_PROVISOS
    nonzero: frozenset[int] = frozenset()
    """The numbers of values that must not be zero, which only the running kernel can tell."""


class Ownership:
    def __init__(self, survey: Survey, may_assume: Callable[[Provisos], bool]) -> None:
        self.survey, self.may_assume = survey, may_assume
        self.bounds = functools.cache(functools.partial(Bounds, survey))
        self._proofs: dict[tuple, Proof | None] = {}

    def apart(self, first: Access, second: Access) -> Proof | None:
        """That no two work-items make these accesses of one element without a barrier between."""
        if first.arrays.isdisjoint(second.arrays):
            return Proof()
        if (first, second) not in self._proofs:
            proof = _Comparison(self, first, second).proof()
            self._proofs[first, second] = self._proofs[second, first] = proof
        return self._proofs[first, second]

    @functools.cached_property
    def iterations(self) -> list[int]:
        """The values that together tell a prange loop's iterations apart."""
        calls = (i for i in self.survey.definitions.items() if i[1].calls(builtins.HINT))
        return [self.survey.numbers[v] for v, call in calls if operation_of(call) == "iteration"]

    @functools.cached_property
    def divisions(self) -> list[tuple[int, int, Value]]:
        """The numbers of a quotient and of its remainder, and their dividend."""
        numbers, quotients, remainders = (
            self.survey.numbers,
            dict[tuple, tuple](),
            dict[tuple, tuple](),
        )
        for value, definition in self.survey.definitions.items():
            if value in self.survey.users and (division := _division(definition)):
                is_quotient, dividend, divisor = division
                key = numbers[dividend], divisor if isinstance(divisor, int) else ~numbers[divisor]
                (quotients if is_quotient else remainders)[key] = numbers[value], dividend, divisor
        return [
            (quotient, remainders[key][0], dividend)
            for key, (quotient, dividend, divisor) in quotients.items()
            if key in remainders and (isinstance(divisor, int) or self._is_shared(divisor))
        ]

    def _is_shared(self, value: Value) -> bool:
        return self.survey.prover.linear(value).value.is_shared


def _division(instruction: Instruction) -> tuple[bool, Value, Value | int] | None:
    """Whether it gives a quotient and not a remainder, of what, and by what."""
    name, operands = operation_of(instruction), instruction.operands
    if not operands or not is_number(operands[-1]):
        return None
    constant = operands[-1].integer
    if name in ("quotient", "remainder"):
        return (
            name == "quotient",
            operands[1],
            constant if constant and constant > 0 else operands[2],
        )
    if name in ("ashr", "lshr") and constant is not None and constant in range(64):
        return True, operands[0], 1 << constant
    if name == "and" and constant and constant > 0 and (constant + 1).bit_count() == 1:
        return False, operands[0], constant + 1
    return None


class _Comparison:
    def __init__(self, ownership: Ownership, first: Access, second: Access) -> None:
        self._ownership, self._survey = ownership, ownership.survey
        self._accesses = first, second
        self._bounds = ownership.bounds(first.label), ownership.bounds(second.label)
        self._likeness = Likeness(self._survey, first, second)
        self._provisos, self._nonzero = NO_PROVISOS, frozenset[int]()
        self._never_meet = False
        self._joined: set[int] = set()

    def proof(self) -> Proof | None:
        pending, stuck = [*self._of_addresses(), *self._of_guards()], []
        for _ in range(_MAX_STEPS):
            if self._is_settled():
                return Proof(self._provisos, self._nonzero)
            if not (pending := pending or self._of_divisions()):
                break
            equation = pending.pop(0)
            if (following := self._consequences(*equation)) is None:
                stuck.append(equation)
            else:
                pending, stuck = [*following, *pending, *stuck], []
        is_apart = any(self._lie_apart(*equation) for equation in stuck)
        return Proof(self._provisos, self._nonzero) if is_apart else None

    def _is_settled(self) -> bool:
        likeness, iterations = self._likeness, self._ownership.iterations
        if self._never_meet or likeness.have_same("global_id"):
            return True
        if iterations and all(map(likeness.holds_for, iterations)):
            return True
        first, second = (access.instruction for access in self._accesses)
        return likeness.have_same("group_id") and not (
            self._survey.intervals.may_coincide(first, second)
        )

    def _assume(self, provisos: Provisos) -> bool:
        provisos = frozenset(proviso for proviso in provisos if proviso.low < 0)
        if any(proviso.high < 0 for proviso in provisos):
            return False
        if provisos and not self._ownership.may_assume(provisos):
            return False
        self._provisos |= provisos
        return True

    # The first equations

    def _of_addresses(self) -> list[_Equation]:
        survey = self._survey
        (base, left), (other_base, right) = map(survey.address, self._accesses)
        if base == other_base and base in survey.parameters:
            return self._of_axes(base, left, right)
        is_one_view = base == other_base and self._likeness.holds_for(survey.numbers[base])
        return (
            [(left, right)] if is_one_view or all(map(self._is_start, {base, other_base})) else []
        )

    def _is_start(self, base: Value) -> bool:
        """Whether it is the start of some argument, as either of two swapped buffers is."""
        survey, seen, pending = self._survey, set(), [base]
        while pending:
            base, offset = survey.positions.address(pending.pop())
            choice = survey.definitions.get(base)
            if offset or (choice and choice.opcode not in ("phi", "select")):
                return False
            if choice and base not in seen:
                seen.add(base)
                pending += [value for value in choice.operands if value.type.is_pointer]
        return True

    def _of_axes(self, array: Value, left: Polynomial, right: Polynomial) -> list[_Equation]:
        """An array's elements are taken not to overlap."""
        survey, parameter = self._survey, self._survey.parameters[array]
        extents, strides = ([survey.numbers[v] for v in part] for part in survey.layout_of(array))
        equations = []
        for stride in strides:
            along = left.coefficient_of(stride), right.coefficient_of(stride)
            left, right = (side.substituted({stride: ZERO}) for side in (left, right))
            equations.append(along)
        for axis, extent in enumerate([] if strides else extents):
            inner = extents[axis + 1 :] if parameter.layout == "C" else extents[:axis]
            size = Polynomial.of(*inner, factor=parameter.dtype.itemsize)
            first, second = (self._index_along(side, extent, size) for side in (left, right))
            if first and second:
                left, right = left - first * size, right - second * size
                equations.append((first, second))
        return [*equations, (left, right)]

    def _index_along(self, offset: Polynomial, extent: int, stride: Polynomial) -> Polynomial:
        numbers = self._survey.numbers
        for unknown in offset.unknowns:
            call = numbers.definition(unknown) if unknown >= 0 else None
            is_along = (
                call and call.callee == builtins.INDEX and numbers[call.operands[1]] == extent
            )
            if is_along and offset.coefficient_of(unknown) == stride:
                return Polynomial.of(unknown)
        return ZERO

    def _of_guards(self) -> list[_Equation]:
        """As of `if local_id == 0`, where that is around both accesses."""
        first, second = (self._zeros(access.label) for access in self._accesses)
        return [(zero, zero) for zero in first if zero in second]

    def _zeros(self, label: str) -> list[Polynomial]:
        survey, zeros = self._survey, []
        for condition, outcome in survey.prover.conditions.in_block(label):
            test = survey.definitions.get(condition)
            wanted = IntPredicate.EQ if outcome else IntPredicate.NE
            if test and test.predicate == wanted and is_number(test.operands[0]):
                left, right = map(survey.positions.of, test.operands)
                zeros.append(left - right)
        return zeros

    def _of_divisions(self) -> list[_Equation]:
        equations = []
        for quotient, remainder, dividend in self._ownership.divisions:
            is_known = all(map(self._likeness.holds_for, (quotient, remainder)))
            if is_known and quotient not in self._joined:
                self._joined.add(quotient)
                equations.append(self._of_value(dividend))
        return equations

    def _of_value(self, value: Value) -> _Equation:
        return self._survey.positions.of(value), self._survey.positions.of(value)

    # What follows from one

    def _parted(self, *sides: Polynomial) -> tuple[Polynomial, list[dict[Monomial, Polynomial]]]:
        """By how much the first side's common part is greater, and the rest of each side."""
        parts = [side.by_powers_of(lambda u: not self._likeness.holds_for(u)) for side in sides]
        return parts[0].pop((), ZERO) - parts[1].pop((), ZERO), parts

    def _consequences(self, left: Polynomial, right: Polynomial) -> list[_Equation] | None:
        """None if it tells nothing yet."""
        gap, (ours, theirs) = self._parted(left, right)
        if not ours and not theirs and gap.constant is not None:
            self._never_meet |= bool(gap)
            return []
        if ours == theirs and len(ours) == 1 and not gap:
            ((unknowns, coefficient),) = ours.items()
            if len(unknowns) == 1 and self._is_nonzero(coefficient):
                return self._learn(unknowns[0])
        open_ = gap.unknowns.union(*ours, *theirs)
        if (plainer := self._expanded((left, right), open_)) != (left, right):
            return [plainer]
        return self._by_digits(gap, ours, theirs)

    def _is_nonzero(self, coefficient: Polynomial) -> bool:
        if coefficient.constant is not None:
            return True
        size = -coefficient if coefficient.looks_negative else coefficient
        claim = self._bounds[0].linear(size)
        if claim and claim.value.is_shared and self._assume(claim.provisos | {claim.value - 1}):
            return True
        numbers, unknowns = self._survey.numbers, coefficient.unknowns
        if len(coefficient.terms) > 1 or not all(
            unknown >= 0 and numbers.value_in(unknown, access.label)
            for unknown in unknowns
            for access in self._accesses
        ):
            return False
        self._nonzero |= unknowns
        return True

    def _expanded(self, equation: _Equation, unknowns: set[int]) -> _Equation:
        def plainer(side: Polynomial, bounds: Bounds) -> Polynomial:
            forms = {u: bounds.expansion(u) for u in sorted(side.unknowns & unknowns)}
            return side.substituted({u: f[0] for u, f in forms.items() if f and self._assume(f[1])})

        return plainer(equation[0], self._bounds[0]), plainer(equation[1], self._bounds[1])

    def _learn(self, unknown: int) -> list[_Equation]:
        """That both work-items have the same value of it, and so perhaps of its operand."""
        self._likeness.add(unknown)
        definition = self._survey.numbers.definition(unknown) if unknown >= 0 else None
        if not definition:
            return []
        alone = Polynomial.of(unknown)
        if alone not in (plainer := self._expanded((alone, alone), {unknown})):
            return [plainer]
        operands, name = definition.operands, operation_of(definition)
        if name == "zext":
            return [self._of_value(operands[0])]
        if name == "xor":
            unlike = [value for value in operands if not self._is_alike(value)]
            return [self._of_value(unlike[0])] if len(unlike) == 1 else []
        if name == "remainder" or definition.callee == builtins.INDEX:
            value, modulus = operands[1:] if name == "remainder" else operands[:2]
            is_digit = any(unknown == pair[1] for pair in self._ownership.divisions)
            if not is_digit and self._is_alike(modulus) and self._is_a_turn(value, modulus, name):
                return [self._of_value(value)]
        return []

    def _is_alike(self, value: Value) -> bool:
        return self._likeness.holds_for(self._survey.numbers[value])

    def _is_a_turn(self, value: Value, modulus: Value, name: str) -> bool:
        """Whether `value % modulus` tells the value, as in `(i + 1) % n`."""
        position = self._survey.positions.of(value)
        moving = position.by_powers_of(lambda u: not self._likeness.holds_for(u))
        shift = moving.pop((), ZERO)
        # Without a shift, a remainder is there to bring several values together.
        may_guess = bool(shift) or name != "remainder"
        limit = self._survey.positions.of(modulus)
        return self._differ_by_less(position - shift, position - shift, limit, may_guess)

    def _by_digits(
        self, gap: Polynomial, *sides: dict[Monomial, Polynomial]
    ) -> list[_Equation] | None:
        """If the low terms never differ by as much as the high ones step, both are equal."""
        for unit in dict.fromkeys(c for side in sides for c in side.values()):
            high, low = (
                [
                    _sum({m: c for m, c in side.items() if c.is_multiple_of(unit) == is_high})
                    for side in sides
                ]
                for is_high in (True, False)
            )
            low[0] += gap
            is_coarse = all(side.is_multiple_of(unit) for side in low)
            size = -unit if unit.looks_negative else unit
            if not is_coarse and self._differ_by_less(low[0], low[1], size, True):
                return [(high[0], high[1]), (low[0], low[1])]
        return None

    def _lie_apart(self, left: Polynomial, right: Polynomial) -> bool:
        """Whether one side is always the greater, as of `a[i]` and `a[i + n]`."""
        gap, sides = self._parted(left, right)
        left, right = _sum(sides[0]) + gap, _sum(sides[1])
        steps = (abs(c.constant or 1) for side in sides for c in side.values())
        may_guess = gap.constant is None or abs(gap.constant) >= _FAR * min(steps, default=1)
        ways = [(left, right, 0), (right, left, 1)]
        if gap:
            ways = ways[:1] if gap.looks_negative else ways[1:]
        return left != right and any(
            self._holds([self._excess(lesser, greater, side, Linear())], may_guess)
            for lesser, greater, side in ways
        )

    def _differ_by_less(
        self, left: Polynomial, right: Polynomial, limit: Polynomial, may_guess: bool
    ) -> bool:
        claim = self._bounds[0].linear(limit)
        if not claim or not claim.value.is_shared:
            return False
        ways = self._excess(left, right, 0, claim.value), self._excess(right, left, 1, claim.value)
        return self._holds([claim.provisos, *ways], may_guess)

    def _excess(
        self, own: Polynomial, other: Polynomial, side: int, limit: Linear
    ) -> Provisos | None:
        """What a launch must meet for one side's value, less the other's, to be below `limit`."""
        high, low = self._bounds[side].greatest(own), self._bounds[1 - side].greatest(-other)
        if not high or not low:
            return None
        return high.provisos | low.provisos | {limit - high.value - low.value - 1}

    def _holds(self, needs: list[Provisos | None], may_guess: bool) -> bool:
        provisos = NO_PROVISOS.union(*filter(None, needs))
        is_guess = any(proviso.low < 0 for proviso in provisos)
        return None not in needs and (may_guess or not is_guess) and self._assume(provisos)


def _sum(terms: dict[Monomial, Polynomial]) -> Polynomial:
    products: Iterator[Polynomial] = (c * Polynomial.of(*m) for m, c in terms.items())
    return sum(products, ZERO)
