"""What the prover says of the polynomials of `positions`, where one access is made."""

from ... import builtins
from ...model import Instruction, Value
from ..ranges.linear import LOOSE, NO_PROVISOS, Claim, Linear, Provisos, product
from ..ranges.values import operation_of
from .numbering import wraps
from .polynomials import ONE, ZERO, Polynomial
from .positions import arithmetic
from .survey import Survey

_CLAMP_DEPTH = 4
_NARROW = 32


class Bounds:
    def __init__(self, survey: Survey, label: str) -> None:
        self._survey, self._label = survey, label
        self._expansions: dict[int, tuple[Polynomial, Provisos] | None] = {}

    def value(self, number: int) -> Value:
        numbers = self._survey.numbers
        return numbers.value_in(number, self._label) or numbers.first(number)

    def _at_most(self, limit: int, *terms: tuple[Value, int]) -> Provisos | None:
        return self._survey.prover.at_most(terms, limit, self._label)

    def expansion(self, unknown: int) -> tuple[Polynomial, Provisos] | None:
        """A plainer form of an index, a narrow sum or a clamp, for the launches that meet these."""
        if unknown >= 0 and unknown not in self._expansions:
            value = self.value(unknown)
            definition = self._survey.definitions.get(value)
            self._expansions[unknown] = self._expansion(value, definition) if definition else None
        return self._expansions.get(unknown)

    def _expansion(
        self, value: Value, definition: Instruction
    ) -> tuple[Polynomial, Provisos] | None:
        of, prover = self._survey.positions.of, self._survey.prover
        if definition.callee == builtins.INDEX:
            index, extent = definition.operands[:2]
            if not wraps(definition):
                return of(index), NO_PROVISOS
            if (needed := self._at_most(0, (index, -1))) is not None:
                return of(index), needed
            if (needed := self._at_most(-1, (index, 1))) == NO_PROVISOS:
                return of(index) + of(extent), needed
        elif operation_of(definition) in ("phi", "select", "umin", "smin"):
            return self._of_slice_start(value)
        elif (exact := arithmetic(definition, of)) is not None:
            return None if (needed := prover.never_overflows(value)) is None else (exact, needed)
        elif definition.opcode in ("ashr", "and"):
            return self._of_cast(definition)
        return None

    def _of_cast(self, cast: Instruction) -> tuple[Polynomial, Provisos] | None:
        """LLVM writes `np.int32(i)` as two shifts, and `np.uint32(i)` as a mask."""
        (wide, constant), of = cast.operands, self._survey.positions.of
        if cast.opcode == "and" and constant.integer == 2**_NARROW - 1:
            above, below = self._at_most(2**_NARROW - 1, (wide, 1)), self._at_most(0, (wide, -1))
            return None if above is None or below is None else (of(wide), above | below)
        is_shifted = of(wide).is_multiple_of(Polynomial.of(factor=2**_NARROW))
        if cast.opcode == "ashr" and constant.integer == _NARROW and is_shifted:
            narrow = Polynomial({m: factor >> _NARROW for m, factor in of(wide).terms.items()})
            needed = self._survey.prover.never_overflows(wide)
            return None if needed is None else (narrow, needed)
        return None

    def _of_slice_start(self, clamped: Value) -> tuple[Polynomial, Provisos] | None:
        """It is the start that was written, unless that counts from the end or lies beyond it."""
        survey, found = self._survey, [clamped]
        for name, position in (("sub", 1), ("smax", 0), ("length", 0)):  # on the way to its hint
            users = [
                user
                for value in found
                for user in survey.users.get(value, ())
                if operation_of(user) == name and user.operands[position] == value
            ]
            found = [user.result for user in users if user.result]
        for hint in users:
            _, start, _, step, extent = hint.operands
            if step.integer == 1 and survey.numbers[start] in self._sources(clamped):
                above, below = (
                    self._at_most(0, (start, 1), (extent, -1)),
                    self._at_most(0, (start, -1)),
                )
                if above is not None and below is not None:
                    return survey.positions.of(start), above | below
        return None

    def _sources(self, clamped: Value, depth: int = _CLAMP_DEPTH) -> set[int]:
        definition = self._survey.definitions.get(clamped)
        operands = definition.operands if definition and depth else []
        deeper = (self._sources(operand, depth - 1) for operand in operands if operand.is_local)
        return {self._survey.numbers[clamped]}.union(*deeper)

    def linear(self, polynomial: Polynomial) -> Claim | None:
        total, provisos = Linear(), NO_PROVISOS
        for monomial, factor in polynomial.terms.items():
            term = Linear(1)
            for unknown in monomial:
                claim = self._survey.prover.linear(self.value(max(unknown, ~unknown)))
                if unknown < 0:
                    counter = self._survey.positions.counters[~unknown]
                    if not (step := counter.step.constant) or factor % step:
                        return None
                    start = self._survey.prover.linear(counter.start)
                    claim = Claim(claim.value - start.value, claim.provisos | start.provisos)
                    factor //= step
                term, provisos = product(term, claim.value), provisos | claim.provisos
            total += term * factor
        return Claim(total, provisos)

    def greatest(self, polynomial: Polynomial) -> Claim | None:
        """A bound that a launch decides."""
        if (claim := self.linear(self._at_ends_of_axes(polynomial))) is None:
            return None
        bound = self._survey.prover.upper_bound(claim.value, self._label)
        is_useless = LOOSE in bound.provisos
        return None if is_useless else Claim(bound.value, bound.provisos | claim.provisos)

    def _at_ends_of_axes(self, polynomial: Polynomial) -> Polynomial:
        """No less than it, and without the indices that are known only to be in bounds."""
        survey = self._survey
        for unknown in sorted(polynomial.unknowns):
            index = survey.numbers.definition(unknown) if unknown >= 0 else None
            if not index or index.callee != builtins.INDEX:
                continue
            stride = polynomial.coefficient_of(unknown)
            sizes = [survey.numbers.first(max(u, ~u)) for u in stride.unknowns]
            if len(stride.terms) == 1 and survey.extents.issuperset(sizes):
                last = survey.positions.of(index.operands[1]) - ONE
                polynomial = polynomial.substituted(
                    {unknown: ZERO if stride.looks_negative else last}
                )
        return polynomial
