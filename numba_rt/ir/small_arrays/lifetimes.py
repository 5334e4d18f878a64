"""Which new arrays a kernel's pointers may point into, and where they are still needed.

A *root* is a pointer that `builtins.NEW_ARRAY` gives, or a *merge*: a phi or a select of pointers
of which some lead to such arrays. Every other pointer into them is a root with an offset.
"""

from collections.abc import Callable, Iterable

from .. import builtins
from ..analysis.dominators import reverse_postorder
from ..model import Block, Function, Instruction, Value

_OFFSETTING = ("getelementptr", "freeze", "addrspacecast", "bitcast")
_MERGING = ("phi", "select")


def merged_by(merge: Instruction) -> list[Value]:
    return merge.operands[merge.opcode == "select" :]


def is_nothing(pointer: Value) -> bool:
    """As that of a variable is before it is set."""
    return pointer.is_undefined or pointer.ref == "null"


class Lifetimes:
    """The function must not change."""

    def __init__(self, function: Function) -> None:
        self._blocks = [function.blocks[label] for label in reverse_postorder(function)]
        self.definitions = function.definitions()
        self.roots: dict[Value, Value] = {}
        """For each pointer that may point into a new array."""
        self.sites: dict[Value, frozenset[Value]] = {}
        """For each root, the results of the calls that may have made its array."""
        pointers = [i for block in self._blocks for i in block.instructions if i.type.is_pointer]
        while any([self._follow(instruction) for instruction in pointers]):  # noqa: C419
            pass
        self.merges = [
            self.definitions[r] for r in self.sites if self.definitions[r].opcode in _MERGING
        ]
        stored = (i.operands[0] for i in function.instructions() if i.opcode == "store")
        self.escaped = frozenset().union(*(self.sites[root] for root in self._roots_of(stored)))
        """The sites to whose arrays a pointer is kept in memory, where it cannot be followed."""
        self.live = self._live_after_roots(lambda instruction: instruction.operands)
        """For each root, those that may be used after it is defined."""
        self.written = self._live_after_roots(_written_by)
        """Likewise, those through which something may be written."""

    def _follow(self, instruction: Instruction) -> bool:
        """Says whether something was learnt."""
        result = instruction.result
        assert result
        known = self.roots.get(result), self.sites.get(result)
        if instruction.calls(builtins.NEW_ARRAY):
            self.roots[result], self.sites[result] = result, frozenset([result])
        elif instruction.opcode in _OFFSETTING and instruction.operands[0] in self.roots:
            self.roots[result] = self.roots[instruction.operands[0]]
        elif instruction.opcode in _MERGING and (roots := self._roots_of(instruction.operands)):
            self.roots[result] = result
            self.sites[result] = frozenset().union(*(self.sites[root] for root in roots))
        return known != (self.roots.get(result), self.sites.get(result))

    def _roots_of(self, values: Iterable[Value]) -> set[Value]:
        return {self.roots[value] for value in values if value in self.roots}

    def aliases_after(self, root: Value) -> list[Value]:
        """The other roots that are live once it is defined, and may come from one of its sites."""
        others = (other for other in self.sites if other != root and other in self.live[root])
        return [other for other in others if self.sites[other] & self.sites[root]]

    def _live_after_roots(
        self, used_by: Callable[[Instruction], list[Value]]
    ) -> dict[Value, frozenset[Value]]:
        """A merge uses its operands only if it is live itself."""
        after: dict[Value, frozenset[Value]] = {}
        entering: dict[str, frozenset[Value]] = {block.label: frozenset() for block in self._blocks}
        blocks = {block.label: block for block in self._blocks}

        def along_edge(source: Block, target: Block) -> set[Value]:
            live = entering[target.label]
            phis = [phi for phi in target.phis if phi.result in live]
            passed = (phi.operands[phi.labels.index(source.label)] for phi in phis)
            return self._roots_of(passed) | (live - {phi.result for phi in phis})

        has_changed = True
        while has_changed:
            has_changed = False
            for block in reversed(self._blocks):
                live = set().union(*(along_edge(block, blocks[to]) for to in block.successors))
                for instruction in reversed(block.instructions):
                    if (result := instruction.result) and result in self.sites:
                        after[result] = frozenset(live)
                        if instruction.opcode != "phi" and result in live:
                            live = (live - {result}) | self._roots_of(instruction.operands)
                    elif instruction.opcode not in _OFFSETTING:
                        live |= self._roots_of(used_by(instruction))
                has_changed |= live != entering[block.label]
                entering[block.label] = frozenset(live)
        return after


def _written_by(instruction: Instruction) -> list[Value]:
    """A pointer that becomes an integer is being compared, for a store that may follow."""
    return [] if instruction.opcode in ("load", "icmp", "ptrtoint") else instruction.operands
