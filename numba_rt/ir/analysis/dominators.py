"""Which blocks lie on every path from the entry to another, or from another to a return."""

import functools
import operator

from ..model import Function


def reverse_postorder(function: Function) -> list[str]:
    """The reachable blocks, each after its dominators."""
    finished, seen = [], {function.entry.label}
    stack = [(function.entry.label, iter(function.entry.successors))]
    while stack:
        label, successors = stack[-1]
        unseen = next((successor for successor in successors if successor not in seen), None)
        if unseen is None:
            finished.append(label)
            stack.pop()
        else:
            seen.add(unseen)
            stack.append((unseen, iter(function.blocks[unseen].successors)))
    return finished[::-1]


def cycle_headers(function: Function) -> set[str]:
    """Every cycle passes through one of these blocks."""
    rank = {label: position for position, label in enumerate(reverse_postorder(function))}
    return {to for at in rank for to in function.blocks[at].successors if rank[to] <= rank[at]}


class Dominators:
    def __init__(self, function: Function) -> None:
        order = self._order = reverse_postorder(function)
        self._bit = {label: 1 << rank for rank, label in enumerate(order)}
        # A bit for each dominator. All are set at first, and each edge clears some.
        self._sets = dict.fromkeys(order, -1) | {order[0]: 1}
        changed = True
        while changed:
            changed = False
            for label in order:
                for target in function.blocks[label].successors:
                    common = self._sets[target] & (self._sets[label] | self._bit[target])
                    changed |= common != self._sets[target]
                    self._sets[target] = common

    def is_reachable(self, label: str) -> bool:
        return label in self._bit

    def dominates(self, first: str, second: str) -> bool:
        """A block dominates itself. False if either is unreachable."""
        return bool(self._sets.get(second, 0) & self._bit.get(first, 0))

    def parent(self, label: str) -> str:
        """The nearest other dominator of a reachable block that is not the entry."""
        return self._order[(self._sets[label] ^ self._bit[label]).bit_length() - 1]


def post_dominators(function: Function) -> dict[str, str | None]:
    """For each reachable block, the nearest other that every way on to a return leads through."""
    order = reverse_postorder(function)
    bit = {label: 1 << rank for rank, label in enumerate(order)}
    sets = dict.fromkeys(order, -1)
    changed = True
    while changed:
        changed = False
        for label in reversed(order):
            following = [sets[target] for target in function.blocks[label].successors]
            common = functools.reduce(operator.and_, following or [0]) | bit[label]
            changed |= common != sets[label]
            sets[label] = common
    labels = {members: label for label, members in sets.items() if members > 0}
    return {label: labels.get(sets[label] ^ bit[label]) for label in order}
