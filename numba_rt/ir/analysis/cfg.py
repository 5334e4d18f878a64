"""A function's control flow: an order of its blocks, and its loops."""

from dataclasses import dataclass

from numba.core.controlflow import CFGraph

from ..model import Block, Function, Instruction
from .dominators import reverse_postorder


@dataclass(frozen=True)
class Loop:
    header: str
    body: frozenset[str]
    exits: frozenset[str]
    """The blocks outside that are branched to."""


def sort_blocks(function: Function) -> None:
    """Put definitions before their uses, and drop unreachable blocks."""
    function.blocks = {label: function.blocks[label] for label in reverse_postorder(function)}
    for block in function.blocks.values():
        for phi in block.phis:
            kept = [i for i, label in enumerate(phi.labels) if label in function.blocks]
            phi.operands = [phi.operands[i] for i in kept]
            phi.labels = [phi.labels[i] for i in kept]


class ControlFlow:
    """In `order` only back edges go up, each loop is in one piece, and returns come last."""

    def __init__(self, function: Function) -> None:
        order = reverse_postorder(function)
        rank = {label: position for position, label in enumerate(order)}
        graph = CFGraph()
        for label in order:
            graph.add_node(label)
        edges = [(label, to) for label in order for to in function.blocks[label].successors]
        for edge in edges:
            graph.add_edge(*edge)
        graph.set_entry_point(order[0])
        graph.process()

        upward = [(source, target) for source, target in edges if rank[target] <= rank[source]]
        dominators = graph.dominators()
        self.is_reducible = all(target in dominators[source] for source, target in upward)
        self.natural_loops = [
            Loop(loop.header, frozenset(loop.body), frozenset(loop.exits))
            for loop in sorted(graph.loops().values(), key=lambda loop: rank[loop.header])
            if all(loop.header in dominators[label] for label in loop.body)
        ]
        """Those that have one entry, as all have if the function is reducible."""
        self.loops = {loop.header: loop for loop in self.natural_loops if self.is_reducible}

        def place(label: str) -> list[int]:
            enclosing = [rank[header] for header, loop in self.loops.items() if label in loop.body]
            return [not function.blocks[label].successors, *enclosing, rank[label]]

        self.order = sorted(order, key=place)
        self.position = {label: position for position, label in enumerate(self.order)}
        self.has_cycles = bool(upward)

    def loop_continued_by(self, source: str, target: str) -> Loop | None:
        """The loop of which this is a back edge."""
        loop = self.loops.get(target)
        return loop if loop and source in loop.body else None


def unify_returns(function: Function) -> Block:
    """Afterwards only the block that this gives returns, and none ends in `unreachable`."""
    ends = [block for block in function.blocks.values() if not block.successors]
    last = function.new_block()
    last.instructions.append(Instruction("ret", None, []))
    for block in ends:
        block.instructions[-1] = Instruction("br", None, [], labels=[last.label])
    sort_blocks(function)
    return last
