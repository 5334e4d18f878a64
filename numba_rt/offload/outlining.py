"""Cutting a prange loop out of a function. Its body becomes a device function.

That takes the indices, the inputs and the reductions' values so far. It returns the reductions'
new values, and then for each variable that is read after the loop its value and whether this
iteration set it.
"""

import copy
from typing import Any

from numba.core import analysis, ir, ir_utils

from ..compiler.diagnostics import Site
from ..compiler.front_end import Options
from .dependences import Body, Reduction, constant_of, source_name
from .device_code import function_of_blocks
from .loop_finding import Level, Nest, body_labels, leaves_early, widest_nest
from .loop_task import LoopTask
from .tasks import Statements


class NotParallel(Exception):
    """Why a loop cannot be a kernel."""


def outline(
    function: Any, level: Level, levels: list[Level], locals: dict, options: Options
) -> LoopTask:
    """Raises NotParallel, and then changes nothing."""
    if leaves_early(function, level):
        raise NotParallel("it can be left early, by break, return or an enclosing try")
    live_after = _live_in(function.blocks)[level.exit]
    nest = widest_nest(function, level, levels, live_after)
    body = nest.body(function)
    blocks, end = _body_blocks(function, nest)
    read = _live_in(blocks)[min(blocks)] - set(body.axes)
    carried = sorted(read & set(body.definitions))
    reductions = {name: _reduction(body, name, read | live_after) for name in carried}
    if store := body.contended_update():
        raise NotParallel(
            f"its iterations update the same element of '{source_name(store.target.name)}' on line "
            f"{store.loc.line}; accumulate in a scalar, or use an AtomicRef"
        )
    kept = sorted(live_after & set(body.definitions) - read)
    constants = {
        name: value
        for name in sorted(read - set(carried))
        if (value := constant_of(function, ir.Var(None, name, level.call.loc))) is not None
        and name not in locals
    }
    inputs = sorted(read - set(carried) - set(constants))

    parameters = _add_entry(blocks, nest, [*inputs, *carried], constants, kept)
    _add_return(blocks, end, carried, kept)
    site = Site.of(function.func_id.func, level.call.loc)
    task = LoopTask(
        site,
        function_of_blocks(
            site,
            parameters,
            blocks,
            {n: t for n, t in locals.items() if n in body.definitions or n in read},
        ),
        [_known_bounds(function, part.call) for part in nest.levels],
        [source_name(name) for name in inputs],
        {source_name(name): reduction for name, reduction in reductions.items()},
        [source_name(name) for name in kept],
        options,
    )
    _replace_loop(function, nest, task, inputs, carried, kept)
    return task


def _live_in(blocks: dict) -> dict[int, set[str]]:
    """numba's own liveness leaves out the variables that no earlier block sets."""
    uses = analysis.compute_use_defs(blocks)
    live = {label: set(uses.usemap[label]) for label in blocks}
    count = -1
    while count != (count := sum(map(len, live.values()))):
        for label, block in blocks.items():
            for successor in block.terminator.get_targets():
                live[label] |= live[successor] - uses.defmap[label]
    return live


def _reduction(body: Body, name: str, observed: set[str]) -> Reduction:
    if reduction := body.reduction_of(name, observed):
        return reduction
    shown = source_name(name)
    raise NotParallel(
        f"'{shown}' carries a value from one iteration to the next, and is no reduction such as "
        f"`{shown} += x` or `{shown} = max({shown}, x)` that the loop does not otherwise read"
    )


def _known_bounds(function: Any, call: ir.Expr) -> tuple[int | None, int | None]:
    """The start and the step, where they are literals."""
    if call.vararg:
        return None, None
    given = [constant_of(function, argument) for argument in call.args]
    return given[0] if len(given) > 1 else 0, given[2] if len(given) > 2 else 1


def _body_blocks(function: Any, nest: Nest) -> tuple[dict[int, ir.Block], int]:
    """A copy of the body between a first block and a last, whose label comes with it."""
    inner = nest.levels[-1]
    header = function.blocks[inner.header]
    labels = body_labels(function, inner)
    first, last = ir.Block(header.scope, inner.call.loc), ir.Block(header.scope, inner.call.loc)
    first.body = [*nest.copies, ir.Jump(inner.first, first.loc)]
    last.body = [ir.StaticRaise(None, (), last.loc)]  # until the results are known
    blocks = {label: function.blocks[label] for label in labels} | {inner.header: last, -1: first}
    blocks = ir_utils.add_offset_to_labels(copy.deepcopy(blocks), 1)
    return blocks, inner.header + 1


def _flag(name: str) -> str:
    return f"$set_{name.replace('.', '_')}"


def _add_entry(
    blocks: dict, nest: Nest, passed: list[str], constants: dict, kept: list[str]
) -> list[str]:
    """Gives the parameters' names."""
    entry = blocks[0]
    new = Statements(entry.scope, entry.loc)
    targets = [*(sorted(level.index_names) for level in nest.levels), *([name] for name in passed)]
    parameters = [f"_argument{position}" for position in range(len(targets))]
    for position, (parameter, names) in enumerate(zip(parameters, targets, strict=True)):
        argument = new.assign(ir.Arg(parameter, position, entry.loc), new.variable(parameter))
        for name in names:
            new.assign(argument, new.variable(name))
    for name, value in constants.items():
        new.constant(value, new.variable(name))
    for name in kept:
        new.constant(False, entry.scope.get_or_define(_flag(name), entry.loc))
    for block in blocks.values():
        marks = Statements(block.scope, block.loc)
        for name in {s.target.name for s in block.find_insts(ir.Assign)}.intersection(kept):
            marks.constant(True, marks.variable(_flag(name)))
        block.body[:0] = marks
    entry.body[:0] = new
    return parameters


def _add_return(blocks: dict, label: int, carried: list[str], kept: list[str]) -> None:
    last = blocks[label]
    new = Statements(last.scope, last.loc)
    names = [*carried, *(part for name in kept for part in (name, _flag(name)))]
    results = new.assign(ir.Expr.build_tuple([new.variable(name) for name in names], last.loc))
    returned = new.assign(ir.Expr.cast(results, last.loc))
    last.body = [*new, ir.Return(returned, last.loc)]


def _replace_loop(
    function: Any,
    nest: Nest,
    task: LoopTask,
    inputs: list[str],
    carried: list[str],
    kept: list[str],
) -> None:
    outer = nest.levels[0]
    for label in body_labels(function, outer):
        del function.blocks[label]
    block = function.blocks[outer.header]
    scope, location = block.scope, outer.call.loc
    new = Statements(scope, location)
    new += nest.hoisted
    arguments = [level.range for level in nest.levels] + [new.variable(n) for n in inputs + carried]
    results = new.call(task, arguments)
    for position, name in enumerate(carried):
        new.member(results, position, new.variable(name))

    # A variable that no iteration set keeps its value.
    for number, name in enumerate(kept):
        position = len(carried) + 2 * number
        setting, after = (max(function.blocks) + offset for offset in (1, 2))
        was_set = new.member(results, position + 1)
        block.body = [*new, ir.Branch(was_set, setting, after, location)]
        new = Statements(scope, location)
        new.member(results, position, new.variable(name))
        function.blocks[setting] = ir.Block(scope, location)
        function.blocks[setting].body = [*new, ir.Jump(after, location)]
        block = function.blocks[after] = ir.Block(scope, location)
        new = Statements(scope, location)
    block.body = [*new, ir.Jump(outer.exit, location)]
    function._definitions = ir_utils.build_definitions(function.blocks)
