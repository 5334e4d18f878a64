"""Symbolic integers: sums of atoms with constant coefficients. They never overflow.

An atom is *shared* if a launch's arguments and sizes decide it. Any other stands for a value of the
kernel, or for a product of such values.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Kind(enum.IntEnum):
    """What an atom is. Its operands are in brackets."""

    ARGUMENT = 1  # (slot, bytes), read as signed
    GLOBAL_SIZE = 2  # (dimension)
    LOCAL_SIZE = 3  # (dimension)
    PRODUCT = 4
    QUOTIENT = 5  # rounded down, and 0 unless the divisor is positive
    MINIMUM = 6
    MAXIMUM = 7
    CHOICE = 8  # (test, if it is not negative, otherwise)
    VALUE = 9  # (the position of its instruction)
    MARK = 10  # (number); a note among a bound's provisos, which is never evaluated


class Atom:
    __slots__ = ("_hash", "high", "kind", "low", "operands", "rank")

    def __init__(self, kind: Kind, operands: tuple, low: int, high: int) -> None:
        self.kind, self.operands = kind, operands
        self.low, self.high = low, high
        """They hold in every launch."""
        self.rank: float = operands[0] if kind is Kind.VALUE else -1
        """Above that of every atom which it is computed from; negative if it is shared."""
        if kind is Kind.PRODUCT and (latest := max(part.rank for part in operands)) >= 0:
            self.rank = (latest + int(latest) + 1) / 2
        self._hash = hash((int(kind), operands))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Atom) and self.kind is other.kind and self.operands == other.operands
        )

    def __repr__(self) -> str:
        return f"{self.kind.name.lower()}({', '.join(map(repr, self.operands))})"


class Linear:
    """It is never changed. `low` and `high` hold in every launch."""

    __slots__ = ("_hash", "constant", "high", "latest", "low", "rank", "terms")

    def __init__(self, constant: int = 0, terms: Mapping[Atom, int] = {}) -> None:
        self.constant, self.terms = constant, {a: c for a, c in terms.items() if c}
        self.low = self.high = constant
        self.rank: float = -1
        self.latest: Atom | None = None
        """Of the atoms that are not shared, that of the highest rank."""
        for atom, factor in self.terms.items():
            self.low += factor * (atom.low if factor > 0 else atom.high)
            self.high += factor * (atom.high if factor > 0 else atom.low)
            if atom.rank > self.rank:
                self.rank, self.latest = atom.rank, atom
        self._hash = hash((constant, frozenset(self.terms.items())))

    @classmethod
    def of(cls, kind: Kind, operands: tuple, low: int, high: int) -> Linear:
        return cls(0, {Atom(kind, operands, low, high): 1})

    @property
    def is_shared(self) -> bool:
        return self.latest is None

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Linear)
            and self.constant == other.constant
            and self.terms == other.terms
        )

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.constant + other, self.terms) if other else self
        terms = dict(self.terms)
        for atom, factor in other.terms.items():
            terms[atom] = terms.get(atom, 0) + factor
        return Linear(self.constant + other.constant, terms)

    def __mul__(self, factor: int) -> Linear:
        if factor == 1:
            return self
        return Linear(self.constant * factor, {a: c * factor for a, c in self.terms.items()})

    def __neg__(self) -> Linear:
        return self * -1

    def __sub__(self, other: Linear | int) -> Linear:
        return self + -other

    def __repr__(self) -> str:
        terms = [f"{factor} * {atom}".removeprefix("1 * ") for atom, factor in self.terms.items()]
        return " + ".join(terms + [str(self.constant)] * bool(self.constant or not terms))


def product(left: Linear, right: Linear) -> Linear:
    if not left.terms or not right.terms:
        return left * right.constant if left.terms else right * left.constant
    if left.is_shared and not right.is_shared:
        left, right = right, left
    own = Linear(0, {atom: factor for atom, factor in left.terms.items() if atom.rank >= 0})
    if right.is_shared and own.terms and own != left:  # so that (i + 1) * n - i * n is n
        return product(own, right) + product(left - own, right)
    corners = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
    return Linear.of(Kind.PRODUCT, (left, right), min(corners), max(corners))


def looks_negative(step: Linear) -> bool:
    """As `-1` and `-k` do."""
    return all(factor < 0 for factor in step.terms.values()) if step.terms else step.constant < 0


# The operands of the rest must be shared.


def quotient(dividend: Linear, divisor: Linear) -> Linear:
    if divisor.terms or divisor.constant < 1:
        low, high = min(dividend.low, 0), max(dividend.high, 0)
    elif any(factor % divisor.constant for factor in dividend.terms.values()):
        low, high = dividend.low // divisor.constant, dividend.high // divisor.constant
    else:
        terms = {atom: factor // divisor.constant for atom, factor in dividend.terms.items()}
        return Linear(dividend.constant // divisor.constant, terms)
    return Linear.of(Kind.QUOTIENT, (dividend, divisor), low, high)


def minimum(*values: Linear) -> Linear:
    return functools.reduce(functools.partial(_extreme, Kind.MINIMUM), values)


def maximum(*values: Linear) -> Linear:
    return functools.reduce(functools.partial(_extreme, Kind.MAXIMUM), values)


def _extreme(kind: Kind, left: Linear, right: Linear) -> Linear:
    difference, pick = left - right, min if kind is Kind.MINIMUM else max
    if difference.high <= 0 or difference.low >= 0:
        return left if (difference.high <= 0) == (kind is Kind.MINIMUM) else right
    return Linear.of(kind, (left, right), pick(left.low, right.low), pick(left.high, right.high))


def choice(tests: Iterable[Linear], usual: Linear, otherwise: Linear) -> Linear:
    """`usual` if none of the tests is negative."""
    if not (tests := list(tests)):
        return usual
    low, high = min(usual.low, otherwise.low), max(usual.high, otherwise.high)
    return Linear.of(Kind.CHOICE, (minimum(*tests), usual, otherwise), low, high)


# What rests on the launch

Provisos = frozenset[Linear]
"""Shared values, none of which may be negative."""
NO_PROVISOS: Provisos = frozenset()


class Claim(NamedTuple):
    """Something is said of `value`, for the launches that meet the provisos."""

    value: Linear
    provisos: Provisos = NO_PROVISOS


def mark(number: int) -> Linear:
    return Linear.of(Kind.MARK, (number,), -1, 0)


def is_mark(proviso: Linear) -> bool:
    return any(atom.kind is Kind.MARK for atom in proviso.terms)


LOOSE = mark(0)
"""Among the provisos of a bound that is true, but too far out to be worth testing, such as the
greatest int32."""
