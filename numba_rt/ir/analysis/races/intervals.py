"""Which instructions the work-items of a group may run between the same two barriers."""

import functools

from ... import builtins
from ...model import Function, Instruction
from .accesses import Memory

_Stretch = tuple[str, int]
"""A part of a block, with the number of that block's barriers in front of it."""


class Intervals:
    def __init__(self, function: Function, memory: Memory) -> None:
        self._blocks, self._places = function.blocks, memory.places
        self._barriers = {
            label: [n for n, i in enumerate(block.instructions) if i.calls(builtins.BARRIER)]
            for label, block in function.blocks.items()
        }
        self._starts = [(function.entry.label, 0)] + [
            (label, n + 1) for label, found in self._barriers.items() for n in range(len(found))
        ]
        self._after = functools.cache(self._find_after)

    def _stretch(self, instruction: Instruction) -> _Stretch:
        label, position = self._places[instruction]
        return label, sum(barrier < position for barrier in self._barriers[label])

    def _find_after(self, start: _Stretch, avoided: str | None = None) -> set[_Stretch]:
        """What may follow with no barrier between, and without entering that block."""
        found, pending = set[_Stretch](), [start]
        while pending:
            label, passed = pending.pop()
            if passed == len(self._barriers[label]):
                targets = {(to, 0) for to in self._blocks[label].successors if to != avoided}
                pending += targets - found
                found |= targets
        return found

    def _reaches(self, start: _Stretch, end: _Stretch, avoided: str | None = None) -> bool:
        return start == end or end in self._after(start, avoided)

    def _common_starts(self, *stretches: _Stretch) -> list[_Stretch]:
        return [s for s in self._starts if all(self._reaches(s, end) for end in stretches)]

    def may_coincide(self, first: Instruction, second: Instruction) -> bool:
        return bool(self._common_starts(self._stretch(first), self._stretch(second)))

    def are_in_one_round(self, header: str, first: Instruction, second: Instruction) -> bool:
        """Whether two work-items that coincide there have gone round that loop equally often."""
        top, ends = (header, 0), (self._stretch(first), self._stretch(second))
        if top in self._after(top):
            return False
        for start in self._common_starts(*ends):
            passes = self._reaches(start, top) and any(self._reaches(top, end) for end in ends)
            if passes and any(self._reaches(start, end, header) for end in ends):
                return False
        return True
