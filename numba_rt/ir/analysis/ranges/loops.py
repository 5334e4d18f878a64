"""Bounds on the variables that a loop carries from round to round."""

from collections.abc import Iterator, Sequence

from ...model import Instruction, Value
from .conditions import Conditions, Outcomes, joined
from .linear import (
    LOOSE,
    NO_PROVISOS,
    Claim,
    Linear,
    Provisos,
    is_mark,
    looks_negative,
    mark,
    maximum,
)
from .loop_tests import guesses
from .solver import Context, Solver
from .values import Values, is_number

# A variable, with 1 if it never rises above its first value, or -1 if it never falls below it.
Trend = tuple[Value, int]
# What is supposed of a loop: a trend, or that a guess of `loop_tests` is not positive.
Supposition = Trend | Linear
_MAX_VARIABLES = 8  # that are reasoned about together
_MAX_SOURCES = 16


class Loops:
    def __init__(self, conditions: Conditions, values: Values, solver: Solver) -> None:
        self._conditions, self._values, self._solver = conditions, values, solver
        self._facts: dict[str, dict[Supposition, Claim]] = {}
        self._ends: dict[Trend, Claim | None] = {}
        self._marks = 0

    def invariants(self, header: str) -> list[Claim]:
        """Facts that relate a loop's variables as its test does."""
        return [fact for key, fact in self._of_loop(header).items() if isinstance(key, Linear)]

    def limits(self, variable: Value, sign: int) -> Iterator[Claim]:
        """As `Theory.limits` has them, for the phi of a loop."""
        trend = variable, sign
        if fact := self._of_loop(self._conditions.homes[variable]).get(trend):
            yield fact
            if all(map(is_mark, fact.provisos)):
                return
        if trend not in self._ends:
            self._ends[trend] = None  # for the questions that this leads to
            self._ends[trend] = self._furthest(variable, sign)
        if end := self._ends[trend]:
            yield end

    # Proofs by induction, such as that the two ends of a binary search only move inwards

    def _of_loop(self, header: str) -> dict[Supposition, Claim]:
        """Supposes all that may hold, and drops what a round may break, until the rest holds."""
        if header in self._facts:
            return self._facts[header]
        self._facts[header] = {}
        memories: Sequence[dict] = self._solver.found, self._values.found, self._facts, self._ends
        before = [dict(memory) for memory in memories]
        supposed = dict(self._suppositions(header))
        marks = {key: mark(self._marks + n) for n, key in enumerate(supposed, 1)}
        self._marks += len(marks)
        while True:
            self._facts[header] = {
                key: Claim(fact.value, frozenset([marks[key]])) for key, fact in supposed.items()
            }
            needs = {key: self._keeps(header, key) for key in supposed}
            for memory, contents in zip(memories, before, strict=True):  # all that was supposed
                memory.clear()
                memory.update(contents)
            if None not in needs.values():
                break
            supposed = {key: fact for key, fact in supposed.items() if needs[key] is not None}
        meanings = {marks[k]: f.provisos | (needs[k] or NO_PROVISOS) for k, f in supposed.items()}
        self._facts[header] = {
            key: Claim(fact.value, _resolved(marks[key], meanings))
            for key, fact in supposed.items()
        }
        return self._facts[header]

    def _variables(self, header: str) -> list[Value]:
        phis = (phi.result for phi in self._conditions.phis(header))
        return [variable for variable in phis if variable and is_number(variable)][:_MAX_VARIABLES]

    def _arrivals(self, variable: Value, *, later: bool) -> dict[str, Value]:
        """By the block that it comes from: its value in later rounds, or else in the first."""
        conditions, header = self._conditions, self._conditions.homes[variable]
        ways = conditions.arrivals(conditions.definitions[variable])
        return {s: v for v, s in ways if conditions.dominators.dominates(header, s) == later}

    def _suppositions(self, header: str) -> Iterator[tuple[Supposition, Claim]]:
        """Those that hold in the first round."""
        variables = self._variables(header)
        if not variables or len(self._arrivals(variables[0], later=False)) != 1:
            return
        for variable in variables:
            start = self._values.of(*self._arrivals(variable, later=False).values())
            if start.value.rank < (own := self._values.atom_of(variable)).rank:
                for sign in (1, -1):
                    yield (variable, sign), Claim((own - start.value) * sign, start.provisos)
        for latch in self._arrivals(variables[0], later=True):
            for guess in guesses(self._conditions, self._values, variables, latch):
                if (needed := self._holds_on_arriving(header, guess, later=False)) is not None:
                    yield guess, Claim(guess, needed)

    def _keeps(self, header: str, supposition: Supposition) -> Provisos | None:
        """What a launch must meet for no round to break it."""
        if isinstance(supposition, Linear):
            return self._holds_on_arriving(header, supposition, later=True)
        (variable, sign), provisos = supposition, NO_PROVISOS
        for source, value in self._arrivals(variable, later=True).items():
            following = self._values.of(value)
            step = (following.value - self._values.atom_of(variable)) * sign
            needed = self._never_positive(step, source, header)
            if needed is None and step.is_shared and looks_negative(step):
                needed = frozenset([-step])  # as in `i += stride`
            if needed is None:
                return None
            provisos |= following.provisos | needed
        return provisos

    def _holds_on_arriving(self, header: str, guess: Linear, *, later: bool) -> Provisos | None:
        variables, provisos = self._variables(header), NO_PROVISOS
        for source in self._arrivals(variables[0], later=later):
            arriving = guess
            for variable in variables:
                own = self._values.atom_of(variable)
                if factor := guess.terms.get(next(iter(own.terms))):
                    given = self._values.of(self._arrivals(variable, later=later)[source])
                    arriving += (given.value - own) * factor
                    provisos |= given.provisos
            if (needed := self._never_positive(arriving, source, header)) is None:
                return None
            provisos |= needed
        return provisos

    def _never_positive(self, value: Linear, source: str, header: str) -> Provisos | None:
        context = Context(self._conditions.on_edge(source, header))
        bounds = self._solver.settled_bounds(value, context)
        return next((b.provisos - {LOOSE} for b in bounds if b.value.high <= 0), None)

    # Other variables, such as a counter that a guard stops, or the best index so far

    def _furthest(self, variable: Value, sign: int) -> Claim | None:
        """The greatest bound of any value that is assigned to it."""
        sources = list(self._sources(variable, (), set()))
        if not 0 < len(sources) <= _MAX_SOURCES:
            return None
        ends, provisos = [], NO_PROVISOS
        for source, outcomes in sources:
            value, context = self._values.of(source), Context(outcomes)
            if not self._solver.upper_bounds(value.value * sign, context):
                return None
            end = self._solver.upper_bound(value.value * sign, context)
            ends.append(end.value)
            provisos |= value.provisos | end.provisos
        return Claim(self._values.atom_of(variable) * sign - maximum(*ends), provisos)

    def _sources(
        self, value: Value, outcomes: Outcomes, seen: set[Value]
    ) -> Iterator[tuple[Value, Outcomes]]:
        """What it may be a copy of. Each is seen once, so only with what holds on every way."""
        conditions = self._conditions
        definition: Instruction | None = conditions.definitions.get(value)
        if not definition or definition.opcode not in ("phi", "select") or len(seen) > _MAX_SOURCES:
            yield value, outcomes
        elif value not in seen:
            seen.add(value)
            home = conditions.homes[value]
            if definition.opcode == "phi":
                for given, source in conditions.arrivals(definition):
                    yield from self._sources(given, conditions.on_edge(source, home), seen)
                return
            test, *arms = definition.operands
            for arm, outcome in zip(arms, (True, False), strict=True):
                known = joined(conditions.in_block(home), conditions.implied(test, outcome))
                yield from self._sources(arm, known, seen)


def _resolved(supposition: Linear, meanings: dict[Linear, Provisos]) -> Provisos:
    """The provisos of a trend, and of all those that its proof supposed."""
    found, pending = {supposition}, [supposition]
    while pending:
        new = meanings.get(pending.pop(), NO_PROVISOS) - found
        found |= new
        pending += new
    return frozenset(found - meanings.keys())
