"""One launch's numbers, and whether they meet some provisos."""

from collections.abc import Iterable
from typing import NamedTuple

from .linear import Atom, Kind, Linear


class Launch(NamedTuple):
    """All that a precondition can ask."""

    slots: tuple[int, ...]
    """The bits of each argument, in the low bytes."""
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]

    def meets(self, provisos: Iterable[Linear]) -> bool:
        return all(self.value_of(proviso) >= 0 for proviso in provisos)

    def value_of(self, linear: Linear) -> int:
        return linear.constant + sum(c * self._atom(atom) for atom, c in linear.terms.items())

    def _atom(self, atom: Atom) -> int:
        if atom.kind is Kind.ARGUMENT:
            slot, size = atom.operands
            half = 1 << 8 * size - 1
            return (self.slots[slot] + half) % (2 * half) - half
        if atom.kind in (Kind.GLOBAL_SIZE, Kind.LOCAL_SIZE):
            sizes = self.global_size if atom.kind is Kind.GLOBAL_SIZE else self.local_size
            return sizes[atom.operands[0]]
        a, b, *otherwise = map(self.value_of, atom.operands)
        match atom.kind:
            case Kind.PRODUCT:
                return a * b
            case Kind.QUOTIENT:
                return a // b if b > 0 else 0
            case Kind.CHOICE:
                return b if a >= 0 else otherwise[0]
        return min(a, b) if atom.kind is Kind.MINIMUM else max(a, b)
