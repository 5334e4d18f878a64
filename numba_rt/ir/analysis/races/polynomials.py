"""Polynomials with integer coefficients, over unknowns that are known by their numbers."""

from __future__ import annotations

import collections
from collections.abc import Callable, Mapping

Monomial = tuple[int, ...]
"""Sorted unknowns. The empty one stands for 1."""


class Polynomial:
    """It is never changed, and is false if it is zero."""

    __slots__ = ("terms",)

    def __init__(self, terms: Mapping[Monomial, int] = {}) -> None:
        self.terms = {monomial: factor for monomial, factor in terms.items() if factor}

    @classmethod
    def of(cls, *unknowns: int, factor: int = 1) -> Polynomial:
        return cls({tuple(sorted(unknowns)): factor})

    @property
    def constant(self) -> int | None:
        """Its value, unless it has unknowns."""
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def unknowns(self) -> set[int]:
        return {unknown for monomial in self.terms for unknown in monomial}

    @property
    def looks_negative(self) -> bool:
        """As `-1` and `2 - n` do."""
        factors = [f for monomial, f in self.terms.items() if monomial] or self.terms.values()
        return all(factor < 0 for factor in factors)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __repr__(self) -> str:
        return f"Polynomial({self.terms})"

    def __add__(self, other: Polynomial) -> Polynomial:
        terms = collections.Counter(self.terms)
        terms.update(other.terms)
        return Polynomial(terms)

    def __neg__(self) -> Polynomial:
        return Polynomial({monomial: -factor for monomial, factor in self.terms.items()})

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial) -> Polynomial:
        terms = collections.Counter[Monomial]()
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                terms[tuple(sorted(left + right))] += a * b
        return Polynomial(terms)

    def by_powers_of(self, is_chosen: Callable[[int], bool]) -> dict[Monomial, Polynomial]:
        """For each product of chosen unknowns, its coefficient in the others."""
        grouped: dict[Monomial, dict[Monomial, int]] = {}
        for monomial, factor in self.terms.items():
            chosen = tuple(filter(is_chosen, monomial))
            rest = tuple(unknown for unknown in monomial if unknown not in chosen)
            grouped.setdefault(chosen, {})[rest] = factor
        return {chosen: Polynomial(terms) for chosen, terms in grouped.items()}

    def coefficient_of(self, unknown: int) -> Polynomial:
        return self.by_powers_of(unknown.__eq__).get((unknown,), ZERO)

    def substituted(self, values: Mapping[int, Polynomial]) -> Polynomial:
        total = ZERO
        for replaced, rest in self.by_powers_of(values.__contains__).items():
            for unknown in replaced:
                rest *= values[unknown]
            total += rest
        return total

    def is_multiple_of(self, divisor: Polynomial) -> bool:
        """It may miss a divisor of several terms."""
        if len(divisor.terms) != 1:
            return self in (divisor, -divisor)
        ((unknowns, unit),) = divisor.terms.items()
        needed = collections.Counter(unknowns)
        return all(
            factor % unit == 0 and needed <= collections.Counter(monomial)
            for monomial, factor in self.terms.items()
        )


ZERO, ONE = Polynomial(), Polynomial.of()
