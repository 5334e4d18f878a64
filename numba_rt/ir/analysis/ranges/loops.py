"""Bounds on the variables that a loop carries from round to round."""

from collections.abc import Iterator, Sequence

from ...model import Instruction, Value
from ...types import I1
from .conditions import Conditions, Outcomes, joined
from .linear import LOOSE, NO_PROVISOS, Claim, Linear, Provisos, is_mark, mark, maximum
from .solver import Context, Solver
from .values import Values

# A variable, with 1 if it never rises above its first value, or -1 if it never falls below it.
Trend = tuple[Value, int]
_MAX_VARIABLES = 6  # that are reasoned about together
_MAX_SOURCES = 16


class Loops:
    def __init__(self, conditions: Conditions, values: Values, solver: Solver) -> None:
        self._conditions, self._values, self._solver = conditions, values, solver
        self._trends: dict[Trend, Claim | None] = {}
        self._ends: dict[Trend, Claim | None] = {}
        self._marks = 0

    def limits(self, variable: Value, sign: int) -> Iterator[Claim]:
        """As `Theory.limits` has them, for the phi of a loop."""
        trend = variable, sign
        if trend not in self._trends:
            self._find_trends(variable)
        fact = self._trends[trend]
        if fact:
            yield fact
        if fact and all(map(is_mark, fact.provisos)):
            return
        if trend not in self._ends:
            self._ends[trend] = None  # for the questions that this leads to
            self._ends[trend] = self._furthest(variable, sign)
        if end := self._ends[trend]:
            yield end

    # Variables that move one way, as the two ends in a binary search do

    def _find_trends(self, variable: Value) -> None:
        """Supposes every trend, and drops those that a round may break, until the rest hold."""
        partners = self._partners(variable)
        trends = [(v, s) for v in partners for s in (1, -1) if (v, s) not in self._trends]
        self._trends |= dict.fromkeys(trends)
        supposed = {trend: fact for trend in trends if (fact := self._supposition(*trend))}
        marks = {trend: mark(self._marks + n) for n, trend in enumerate(supposed, 1)}
        self._marks += len(marks)
        memories: Sequence[dict] = self._solver.found, self._values.found, self._trends, self._ends
        before = [dict(memory) for memory in memories]
        needs: dict[Trend, Provisos] = {}
        while supposed and needs.keys() != supposed.keys():
            for trend, fact in supposed.items():
                self._trends[trend] = fact._replace(provisos=frozenset([marks[trend]]))
            tried = {trend: self._keeps(*trend) for trend in supposed}
            needs = {t: p | supposed[t].provisos for t, p in tried.items() if p is not None}
            for memory, contents in zip(memories, before, strict=True):  # all that was supposed
                memory.clear()
                memory.update(contents)
            if needs.keys() != supposed.keys():
                supposed, needs = {trend: supposed[trend] for trend in needs}, {}
        meanings = {marks[trend]: provisos for trend, provisos in needs.items()}
        for trend in needs:
            provisos = _resolved(marks[trend], meanings)
            self._trends[trend] = Claim(supposed[trend].value, provisos)

    def _arrivals(self, variable: Value) -> tuple[list[Value], list[tuple[Value, str]]]:
        """Its values on entering the loop, and those of later rounds with their blocks."""
        conditions, header = self._conditions, self._conditions.homes[variable]
        ways = list(conditions.arrivals(conditions.definitions[variable]))
        later = [way for way in ways if conditions.dominators.dominates(header, way[1])]
        return list(dict.fromkeys(way[0] for way in ways if way not in later)), later

    def _partners(self, variable: Value) -> list[Value]:
        """The variables of its loop from which its next value is computed, itself first."""
        conditions, header = self._conditions, self._conditions.homes[variable]
        found: list[Value] = []
        seen, pending = set(), [variable]
        while pending and len(found) < _MAX_VARIABLES:
            value = pending.pop()
            home = conditions.homes.get(value)
            if value in seen or not home or not conditions.dominators.dominates(header, home):
                continue
            seen.add(value)
            definition = conditions.definitions[value]
            if definition.opcode != "load" and value.type.is_integer:
                pending += definition.operands
                is_variable = definition.opcode == "phi" and home == header and value.type != I1
                found += [value] * is_variable
        return found

    def _supposition(self, variable: Value, sign: int) -> Claim | None:
        starts, _ = self._arrivals(variable)
        if len(starts) != 1:
            return None
        start = self._values.of(starts[0])
        own = self._values.atom_of(variable)
        if start.value.rank >= own.rank:
            return None
        return Claim((own - start.value) * sign, start.provisos)

    def _keeps(self, variable: Value, sign: int) -> Provisos | None:
        """What a launch must meet for no round to move it in the direction of `sign`."""
        provisos, header = NO_PROVISOS, self._conditions.homes[variable]
        for value, source in self._arrivals(variable)[1]:
            following = self._values.of(value)
            step = (following.value - self._values.atom_of(variable)) * sign
            context = Context(self._conditions.on_edge(source, header))
            certain = [b for b in self._solver.upper_bounds(step, context) if b.value.high <= 0]
            if certain:
                provisos |= following.provisos | (certain[0].provisos - {LOOSE})
            elif step.is_shared and step.terms and all(f < 0 for f in step.terms.values()):
                provisos |= following.provisos | {-step}  # as in `i += stride`
            else:
                return None
        return provisos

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
