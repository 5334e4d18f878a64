"""Answers whether one of a kernel's integers never passes another, and in which launches."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Sequence

from ...model import Function, Value
from ...types import VOID
from .conditions import Conditions, Outcomes
from .definitions import Definitions
from .linear import Atom, Claim, Kind, Linear, Provisos
from .loops import Loops
from .solver import Case, Context, Solver
from .values import Values

# They keep a compilation short, at the price of some checks at run time.
_STEPS_FOR_A_QUESTION, _STEPS_FOR_A_KERNEL = 500, 6000


class Prover:
    """`extents` are the parameters that are arrays' extents. The function must not change."""

    def __init__(self, function: Function, extents: Collection[Value]) -> None:
        self.conditions, self._solver = Conditions(function), Solver(self)
        self._values = Values(function, extents, self.conditions, self._solver)
        self._definitions = Definitions(self.conditions, self._values, self._solver)
        self._loops = Loops(self.conditions, self._values, self._solver)
        self._steps_left = _STEPS_FOR_A_KERNEL

    def at_most(
        self, terms: Iterable[tuple[Value, int]], limit: int, label: str
    ) -> Provisos | None:
        """What a launch must meet for a sum of values with factors to be at most `limit`, whenever
        a work-item is in that block. None if there is no telling, or hardly any launch would."""
        with self._question():
            claims = [(self._values.of(value), factor) for value, factor in terms]
            total = sum((claim.value * factor for claim, factor in claims), Linear())
            needed = self._solver.at_most(total, limit, Context(self.conditions.in_block(label)))
        return None if needed is None else needed.union(*(claim.provisos for claim, _ in claims))

    def linear(self, value: Value) -> Claim:
        with self._question():
            return self._values.of(value)

    def never_overflows(self, value: Value) -> Provisos | None:
        """What a launch must meet for a sum, a product or a cast to be exact."""
        claim = self.linear(value)
        return (
            None
            if claim.value == self._values.atom_of(self.conditions.original(value))
            else claim.provisos
        )

    def upper_bound(self, value: Linear, label: str) -> Claim:
        """One that a launch decides, whenever a work-item is in that block."""
        with self._question():
            return self._solver.upper_bound(value, Context(self.conditions.in_block(label)))

    @contextlib.contextmanager
    def _question(self) -> Iterator[None]:
        self._solver.steps_left = allowed = min(self._steps_left, _STEPS_FOR_A_QUESTION)
        yield
        self._steps_left -= allowed - self._solver.steps_left

    # The solver's `Theory`

    def facts(self, outcomes: Outcomes) -> Iterator[Claim]:
        for condition, outcome in outcomes:
            if condition.type is VOID:
                yield from self._loops.invariants(condition.ref)
            else:
                yield from self._values.facts_of((condition, outcome))

    def limits(self, atom: Atom, sign: int, context: Context) -> Iterator[Claim]:
        if atom.kind is Kind.PRODUCT:
            yield self._definitions.product_limit(atom, sign, context)
        elif definition := self._values.definition_of(atom):
            assert definition.result
            if definition.opcode == "phi" and self.conditions.is_in_header(definition.result):
                yield from self._loops.limits(definition.result, sign)
            yield from self._definitions.limits(atom, definition, sign, context)

    def cases(self, atom: Atom, sign: int) -> Sequence[Case]:
        definition = self._values.definition_of(atom) if atom.kind is Kind.VALUE else None
        if not definition or not definition.result:
            return []
        if definition.opcode == "phi" and self.conditions.is_in_header(definition.result):
            return []
        return self._definitions.cases(definition, sign)
