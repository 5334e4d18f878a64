"""The prange loops in numba's IR, and which nested ones can share a kernel's range."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from numba import prange
from numba.core import analysis, ir, ir_utils

from ..frontend.statements import names_read, operation_of, value_of
from .generated_kernels import MAX_RANK
from .loop_dependences import Body


@dataclass(frozen=True)
class Level:
    """One `for ... in prange(...)`."""

    header: int
    call: ir.Expr
    range: ir.Var
    index_names: frozenset[str]
    """The temporaries in which the header leaves the index."""
    first: int
    exit: int


@dataclass(frozen=True)
class Nest:
    """Loops whose iterations make up one range, outermost first."""

    levels: list[Level]
    hoisted: list = field(default_factory=list)
    """The statements between the levels that are the same in all iterations."""
    copies: list = field(default_factory=list)
    """The others, which only name an index."""

    def body(self, function: Any) -> Body:
        """What the innermost loop repeats."""
        blocks = [function.blocks[label] for label in body_labels(function, self.levels[-1])]
        statements = [*self.copies, *(s for block in blocks for s in block.body)]
        return Body(function, statements, [level.index_names for level in self.levels])


def prange_calls(function: Any) -> Iterator[tuple[int, ir.Assign]]:
    for label, block in function.blocks.items():
        for statement in block.find_insts(ir.Assign):
            value = statement.value
            if operation_of(value) == "call" and value_of(function, value.func) is prange:
                yield label, statement


def bypass_empty_blocks(function: Any) -> None:
    """Make each way into a `for` loop's header lead straight there.

    numba puts a block that only jumps where a long jump has an EXTENDED_ARG prefix.
    """
    blocks = function.blocks
    for label, block in list(blocks.items()):
        jump = block.body[0]
        if not isinstance(jump, ir.Jump) or not any(blocks[jump.target].find_exprs("iternext")):
            continue
        del blocks[label]
        for other in blocks.values():
            end = other.terminator
            targets = [jump.target if target == label else target for target in end.get_targets()]
            if isinstance(end, ir.Jump):
                other.body[-1] = ir.Jump(*targets, end.loc)
            elif isinstance(end, ir.Branch):
                other.body[-1] = ir.Branch(end.cond, *targets, end.loc)


def find_levels(function: Any) -> list[Level]:
    """Each comes before those inside it."""
    calls = {id(statement.value) for _, statement in prange_calls(function)}
    levels = []
    for label, block in function.blocks.items():
        for step in block.find_exprs("iternext"):
            iterator = ir_utils.guard(ir_utils.get_definition, function, step.value)
            if operation_of(iterator) != "getiter" or not isinstance(block.terminator, ir.Branch):
                continue
            call = ir_utils.guard(ir_utils.get_definition, function, iterator.value)
            if id(call) in calls:
                targets = block.terminator.get_targets()
                levels.append(Level(label, call, iterator.value, _index_names(block), *targets))
    dominators = analysis.compute_cfg_from_blocks(function.blocks).dominators()
    return sorted(levels, key=lambda level: (len(dominators.get(level.header, ())), level.header))


def _index_names(header: ir.Block) -> frozenset[str]:
    names: set[str] = set()
    for statement in header.find_insts(ir.Assign):
        if operation_of(statement.value) == "pair_first" or names & set(names_read(statement)):
            names.add(statement.target.name)
    return frozenset(names)


def _reachable(function: Any, start: int, stop: int) -> set[int]:
    found, pending = set(), [start]
    while pending:
        if (label := pending.pop()) != stop and label not in found:
            found.add(label)
            pending += function.blocks[label].terminator.get_targets()
    return found


def body_labels(function: Any, level: Level) -> list[int]:
    """With the blocks that end in a `raise`."""
    return sorted(_reachable(function, level.first, level.header))


def leaves_early(function: Any, level: Level) -> bool:
    labels = body_labels(function, level)
    returns = any(isinstance(function.blocks[label].terminator, ir.Return) for label in labels)
    return returns or not _reachable(function, level.exit, level.header).isdisjoint(labels)


def widest_nest(function: Any, outer: Level, levels: list[Level], live_after: set[str]) -> Nest:
    nest = Nest([outer])
    while len(nest.levels) < MAX_RANK and (wider := _widened(function, nest, levels, live_after)):
        nest = wider
    return nest


def _widened(function: Any, nest: Nest, levels: list[Level], live_after: set[str]) -> Nest | None:
    """With the loop that is all of the nest's body, if its iterations are plainly independent."""
    outer = nest.levels[-1]
    *between, jump = function.blocks[outer.first].body
    inner = next((level for level in levels if jump.get_targets() == [level.header]), None)
    if inner is None or inner is outer or leaves_early(function, inner):
        return None
    after = _reachable(function, inner.exit, outer.header)
    if any(not isinstance(s, ir.Jump) for label in after for s in function.blocks[label].body):
        return None

    changing = set(nest.body(function).definitions) | set(nest.body(function).axes)
    inside = Nest([inner]).body(function).definitions
    hoisted, copies = list(nest.hoisted), list(nest.copies)
    for statement in between:
        if not isinstance(statement, ir.Assign) or statement.target.name in {*live_after, *inside}:
            return None
        if isinstance(statement.value, ir.Var) and statement.value.name in outer.index_names:
            copies.append(statement)
        elif changing.isdisjoint(names_read(statement)) and _cannot_fail(function, statement.value):
            hoisted.append(statement)
            changing.discard(statement.target.name)
        else:
            return None
    wider = replace(nest, levels=[*nest.levels, inner], hoisted=hoisted, copies=copies)
    names = [statement.target.name for statement in (*hoisted, *copies)]
    is_safe = len(set(names)) == len(names) and wider.body(function).writes_only_own_elements()
    return wider if is_safe else None


def _cannot_fail(function: Any, value: Any) -> bool:
    """Whether the host may compute it even if the loop around it is empty."""
    match operation_of(value):
        case None | "getiter" | "getattr":
            return True
        case "binop":
            return value.fn in (operator.add, operator.sub, operator.mul)
        case "call":
            return any(value_of(function, value.func) is known for known in (len, prange))
        case "static_getitem":
            source = ir_utils.guard(ir_utils.get_definition, function, value.value)
            return operation_of(source) == "getattr" and source.attr == "shape"
    return False
