"""Finds a shared upper bound of a symbolic integer, by replacing one atom after another.

An atom gives way to each bound that a condition or its own definition puts on it, as in
Fourier-Motzkin elimination. Failing to find a bound is always safe, so the search has limits.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from .conditions import Outcomes, joined
from .linear import (
    LOOSE,
    NO_PROVISOS,
    Atom,
    Claim,
    Linear,
    Provisos,
    choice,
    is_mark,
    maximum,
    minimum,
    quotient,
)

_MAX_BOUNDS = 4  # that are kept of one value
_MAX_DEPTH = 40


class Context(NamedTuple):
    """A place in the kernel."""

    outcomes: Outcomes
    spent: frozenset[Claim] = frozenset()
    """Facts that have been used on the way here, and could lead round in a circle."""


class Case(NamedTuple):
    """One of the values that an atom may have, with what holds if it does."""

    value: Claim
    outcomes: Outcomes = ()


class Theory(Protocol):
    """What is known of a kernel's values. A *fact* claims that its value is not positive."""

    def facts(self, outcomes: Outcomes) -> Iterable[Claim]: ...

    def limits(self, atom: Atom, sign: int, context: Context) -> Iterable[Claim]:
        """Facts that bound `sign * atom` from above, by shared values and earlier atoms."""

    def cases(self, atom: Atom, sign: int) -> Sequence[Case]:
        """All that it can be, or none if that is unknown or `limits` says as much."""


class Solver:
    def __init__(self, theory: Theory) -> None:
        self._theory = theory
        self.found: dict[tuple[Linear, Context], list[Claim]] = {}
        self.steps_left = 0
        self._depth = 0

    def upper_bounds(self, value: Linear, context: Context) -> list[Claim]:
        if value.latest is None:
            return [Claim(value)]
        if (value, context) not in self.found:
            if self.steps_left <= 0 or self._depth >= _MAX_DEPTH:
                return []
            self.steps_left -= 1
            self._depth += 1
            bounds = _best(self._without(value.latest, value, context))
            self._depth -= 1
            self.found[value, context] = bounds
        return self.found[value, context]

    def settled_bounds(self, value: Linear, context: Context) -> list[Claim]:
        """`upper_bounds`, and the constants that tests such as `if n > 0` turn those into."""
        bounds = self.upper_bounds(value, context)
        facts = [fact for fact in self._theory.facts(context.outcomes) if fact.value.is_shared]
        return bounds + [
            Claim(bound.value - fact.value, bound.provisos | fact.provisos)
            for bound, fact in itertools.product(bounds, facts)
            if fact.value.terms and bound.value.terms == fact.value.terms
        ]

    def at_most(self, value: Linear, limit: int, context: Context) -> Provisos | None:
        """What a launch must meet for that to hold; None if hardly any would."""
        if value.high <= limit:
            return NO_PROVISOS
        bounds = self.settled_bounds(value, context)
        return _any_of(b for b in _within(bounds, limit) if LOOSE not in b)

    def fits(self, value: Linear, bits: int, context: Context) -> Provisos | None:
        """Likewise, for it to be a signed integer of that width."""
        provisos = NO_PROVISOS
        for side, limit in ((value, 2 ** (bits - 1) - 1), (-value, 2 ** (bits - 1))):
            if side.high > limit:
                ways = _within(self.upper_bounds(side, context), limit)
                if (needed := _any_of(way - {LOOSE} for way in ways)) is None:
                    return None
                provisos |= needed
        return provisos

    def upper_bound(self, value: Linear, context: Context) -> Claim:
        """The least of those that hold in a launch."""
        bounds = self.upper_bounds(value, context)
        bounds = [bound for bound in bounds if LOOSE not in bound.provisos] or bounds
        if not bounds:
            return Claim(Linear(value.high), frozenset([LOOSE]))
        common = _shared_provisos(bound.provisos for bound in bounds)
        values = (choice(b.provisos - common, b.value, Linear(value.high)) for b in bounds)
        return Claim(minimum(*values), common)

    def _without(self, atom: Atom, value: Linear, context: Context) -> Iterator[Claim]:
        factor = value.terms[atom]
        sign = 1 if factor > 0 else -1
        for fact in self._theory.facts(context.outcomes):
            if sign * fact.value.terms.get(atom, 0) > 0 and fact not in context.spent:
                goes_back = fact.value.latest != atom
                further = context._replace(spent=context.spent | {fact}) if goes_back else context
                yield from self._by_fact(atom, value, fact, further)
        for fact in self._theory.limits(atom, sign, context):
            yield from self._by_fact(atom, value, fact, context)
        if cases := self._theory.cases(atom, sign):
            yield from self._by_cases(value - Linear(0, {atom: factor}), factor, cases, context)

    def _by_fact(self, atom: Atom, value: Linear, fact: Claim, context: Context) -> Iterator[Claim]:
        ours, theirs = abs(value.terms[atom]), abs(fact.value.terms[atom])
        common = math.gcd(ours, theirs)
        scale = theirs // common
        for bound in self.upper_bounds(value * scale - fact.value * (ours // common), context):
            yield Claim(quotient(bound.value, Linear(scale)), bound.provisos | fact.provisos)

    def _by_cases(
        self, rest: Linear, factor: int, cases: Sequence[Case], context: Context
    ) -> list[Claim]:
        """A case that cannot happen has None as its bound."""
        so_far: list[tuple[Linear | None, Provisos]] = [(None, NO_PROVISOS)]
        for (value, provisos), outcomes in cases:
            ruled_out = self._rules_out(outcomes, context)
            ways: list[tuple[Linear | None, Provisos]] = []
            if ruled_out != NO_PROVISOS:
                inside = context._replace(outcomes=joined(context.outcomes, outcomes))
                bounds = self.upper_bounds(rest + value * factor, inside)
                ways += [(bound.value, bound.provisos | provisos) for bound in bounds]
            ways += [] if ruled_out is None else [(None, ruled_out)]
            pairs = [
                (maximum(a, b) if a and b else a or b, p | q)
                for (a, p), (b, q) in itertools.product(so_far, ways)
            ]
            so_far = [*_best(Claim(v, p) for v, p in pairs if v), *(p for p in pairs if not p[0])]
        return [Claim(bound, provisos) for bound, provisos in so_far if bound]

    def _rules_out(self, outcomes: Outcomes, context: Context) -> Provisos | None:
        """What a launch must meet for these outcomes never to come about here."""
        if any((condition, not outcome) in context.outcomes for condition, outcome in outcomes):
            return NO_PROVISOS
        new = tuple(outcome for outcome in outcomes if outcome not in context.outcomes)
        ways = (
            needed | fact.provisos
            for fact in self._theory.facts(new)
            if (needed := self.at_most(-fact.value, -1, context)) is not None
        )
        return _any_of(ways)


def _best(bounds: Iterable[Claim]) -> list[Claim]:
    """Without those that another is as good as, in every launch."""

    def outdoes(first: Claim, second: Claim) -> bool:
        return first.provisos <= second.provisos and (first.value - second.value).high <= 0

    kept: list[Claim] = []
    for bound in bounds:
        if not any(outdoes(other, bound) for other in kept):
            kept = [other for other in kept if not outdoes(bound, other)] + [bound]
    kept.sort(key=lambda b: (LOOSE in b.provisos, len(b.provisos) + len(b.value.terms)))
    return kept[:_MAX_BOUNDS]


def _within(bounds: Iterable[Claim], limit: int) -> Iterator[Provisos]:
    """For each bound that may be at most `limit`, the provisos with which it is."""
    for value, provisos in bounds:
        if value.high <= limit:
            yield provisos - {LOOSE}
        elif value.low <= limit:
            yield provisos | {-value + limit}


def _shared_provisos(ways: Iterable[Provisos]) -> Provisos:
    """Those that all ways have, and the marks that any has: a launch cannot choose by a mark."""
    ways = list(ways)
    return frozenset.intersection(*ways) | {p for way in ways for p in way if is_mark(p)}


def _any_of(ways: Iterable[Provisos]) -> Provisos | None:
    """Provisos that a launch meets only if it meets those of one way; None if there is no way."""
    kept: list[Provisos] = []
    for way in sorted(ways, key=len):
        if not any(other <= way for other in kept):
            kept.append(way)
    if len(kept) < 2:
        return next(iter(kept), None)
    common = _shared_provisos(kept)
    if not all(rests := [way - common for way in kept]):
        return common
    return common | {maximum(*(minimum(*rest) for rest in rests))}
