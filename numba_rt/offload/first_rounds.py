"""Loops whose first round changes an array's type, as `total = 0` and `total += row` do.

The part of such a loop that runs before the change is copied, and SSA then types each copy apart.
What follows the loop is compiled only for the later type, so to reach it with the first raises.
"""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from numba.core import analysis, ir, types

from ..frontend.statements import new_label, operation_of, reanalyse
from ..types.arrays import is_array
from .loop_dependences import source_name


@dataclass(frozen=True)
class Change:
    """A variable and its loop, in terms that hold from one compilation to the next."""

    name: str
    line: int


def find_changes(function: Any, context: Any, type_of: Mapping[str, types.Type]) -> set[Change]:
    """In a function in SSA form, whose inference has failed with these types."""
    phis = {
        statement.target.name: (label, statement.value)
        for label, block in function.blocks.items()
        for statement in block.find_insts(ir.Assign)
        if operation_of(statement.value) == "phi"
    }
    graph, changes = analysis.compute_cfg_from_blocks(function.blocks), set()
    for name, (label, phi) in phis.items():
        given = [type_of.get(getattr(value, "name", "")) for value in phi.incoming_values]
        known = [type_ for type_ in given if type_ is not None]
        if not any(map(is_array, known)) or context.unify_types(*known) is not None:
            continue
        joins = {at: join for n, (at, join) in phis.items() if source_name(n) == source_name(name)}
        loops = [loop for loop in graph.in_loops(label) if loop.header in joins]
        for loop, outer in zip(loops, [*loops[1:], None], strict=False):
            sources = (getattr(value, "name", "") for value in joins[loop.header].incoming_values)
            places = {phis[source][0] for source in sources if source in phis} - loop.body
            if outer is None or not places & outer.body:  # it starts just ahead of this loop
                changes.add(Change(source_name(name), function.blocks[loop.header].loc.line))
                break
    return changes


@dataclass(frozen=True, eq=False)
class _Carried:
    variable: str
    loop: Any
    change: Change


class _Peeler:
    def __init__(self, function: Any, changes: Collection[Change]) -> None:
        self._function, self._blocks = function, function.blocks
        self._graph = analysis.compute_cfg_from_blocks(self._blocks)
        uses, definitions = analysis.compute_use_defs(self._blocks)
        self._live = analysis.compute_live_map(self._graph, self._blocks, uses, definitions)
        self._sets = {  # numba's definitions leave out `x = x + y`
            label: {statement.target.name for statement in block.find_insts(ir.Assign)}
            for label, block in self._blocks.items()
        }
        self._carried: list[_Carried] = []
        for loop in sorted(self._graph.loops().values(), key=lambda loop: -len(loop.body)):
            taken = {each.variable for each in self._carried if loop.header in each.loop.body}
            written = set().union(*(self._sets[label] for label in loop.body))
            for variable in sorted(self._live[loop.header] & written - taken):
                change = Change(source_name(variable), self._blocks[loop.header].loc.line)
                if change in changes:
                    self._carried.append(_Carried(variable, loop, change))
        self._bypasses = {edge: each for each in self._carried for edge in self._ways_round(each)}
        self.copies: list[ir.Block] = []

    def _reached(self, starts: Iterable[int], step: Callable, stops: Collection[int]) -> set[int]:
        reached, pending = set(), list(starts)
        while pending:
            if (label := pending.pop()) not in reached:
                reached.add(label)
                pending += [] if label in stops else [other for other, _ in step(label)]
        return reached

    def _ways_round(self, carried: _Carried) -> list[tuple[int, int]]:
        """The edges on which the first value passes the loop by, as at a `while`'s first test."""
        loop, after = carried.loop, self._graph.successors
        setting = {label for label, names in self._sets.items() if carried.variable in names}
        starts = self._reached(loop.entries, self._graph.predecessors, setting) & setting
        following = [label for start in starts for label, _ in after(start)]
        late = self._reached(loop.exits, after, setting) - loop.body
        early = self._reached(following, after, setting | loop.body) - setting - loop.body - late
        return [
            (source, target)
            for source in (starts | early) - loop.body
            for target, _ in after(source)
            if target in late and carried.variable in self._live[target]
        ]

    def peel(self) -> None:
        """A block gets a copy for each set of variables that can have their first values in it."""
        self._originals = {label: _copy_of(block) for label, block in self._blocks.items()}
        self._labels: dict[tuple[int, frozenset[_Carried]], int] = {}
        self._pending = [(label, frozenset[_Carried]()) for label in self._blocks]
        while self._pending:
            label, unchanged = key = self._pending.pop()
            body = self._blocks[self._labels.get(key, label)].body
            end, kept = body[-1], {c for c in unchanged if c.variable not in self._sets[label]}
            targets = [self._target(label, target, kept) for target in end.get_targets()]
            if isinstance(end, ir.Branch):
                body[-1] = ir.Branch(end.cond, *targets, end.loc)
            elif targets:
                body[-1] = ir.Jump(*targets, end.loc)
        for label in analysis.compute_cfg_from_blocks(self._blocks).dead_nodes():
            del self._blocks[label]
        reanalyse(self._function)

    def _target(self, source: int, target: int, kept: set[_Carried]) -> int:
        entered = {c for c in self._carried if target == c.loop.header and source in c.loop.entries}
        unchanged = frozenset(c for c in kept | entered if c.variable in self._live[target])
        leaving = (c for c in self._carried if c in unchanged and target not in c.loop.body)
        if stranded := next(leaving, self._bypasses.get((source, target))):
            return self._added(self._refusal(stranded))
        if unchanged and (target, unchanged) not in self._labels:
            self.copies.append(_copy_of(self._originals[target]))
            self._labels[target, unchanged] = self._added(self.copies[-1])
            self._pending.append((target, unchanged))
        return self._labels.get((target, unchanged), target)

    def _added(self, block: ir.Block) -> int:
        self._blocks[label := new_label(self._function)] = block
        return label

    def _refusal(self, carried: _Carried) -> ir.Block:
        header, name = self._blocks[carried.loop.header], carried.change.name
        subject = f"'{name}'" if name.isidentifier() else "the sum"
        message = (
            f"no round of the loop at line {header.loc.line} of {header.loc.filename} has set "
            f"{subject}, and what follows was compiled for the type that the loop gives it: "
            "start with an array of that dtype and shape, as np.zeros makes"
        )
        block = ir.Block(header.scope, header.loc)
        block.append(ir.StaticRaise(TypeError, (message,), header.loc))
        return block


def _copy_of(block: ir.Block) -> ir.Block:
    return copy.deepcopy(block, {id(block.scope): block.scope})


def peel_first_rounds(function: Any, changes: Collection[Change]) -> list[ir.Block]:
    """Before SSA. Returns the blocks that are copies."""
    peeler = _Peeler(function, changes)
    peeler.peel()
    return peeler.copies
