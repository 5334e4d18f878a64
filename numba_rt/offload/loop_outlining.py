"""Cutting a prange loop out of a function. Its body becomes a device function.

That takes the indices, the inputs and the reductions' values so far. It returns the reductions'
new values, and then for each variable that is read after the loop its value and whether this
iteration set it.
"""

import copy
from typing import Any

from numba.core import analysis, ir, ir_utils

from ..frontend.options import Options
from ..frontend.statements import Statements, definition_of, names_read
from ..frontend.values.folding import FOLDED
from ..ir.source_lines import SourceLocation
from .device_code import function_of_blocks, function_of_source
from .flat_iterators import sink_flat_iterators
from .loop_dependences import Body, Reduction, constant_of, source_name
from .loop_finding import Level, Nest, body_labels, leaves_early, widest_nest
from .loop_task import LoopTask, Variables


class NotParallel(Exception):
    """Why a loop cannot be a kernel."""


def outline(
    function: Any, level: Level, levels: list[Level], locals: dict, options: Options
) -> LoopTask:
    """Raises NotParallel, and then leaves the loop in place."""
    if leaves_early(function, level):
        raise NotParallel("it can be left early, by break, return or an enclosing try")
    sink_flat_iterators(function, level)
    live_after = _live_in(function.blocks)[level.exit]
    nest = widest_nest(function, level, levels, live_after)
    body = nest.body(function)
    blocks, end = _body_blocks(function, nest)
    read = _live_in(blocks)[min(blocks)] - set(body.axes)
    private = _probably_private(function, level, blocks, body, read, live_after)
    read -= private
    carried = sorted(read & set(body.definitions))
    reductions = {name: _reduction(body, name, read | live_after) for name in carried}
    kept = sorted(live_after & set(body.definitions) - read)
    constants = {
        name: value
        for name in sorted(read - set(carried))
        if (value := _constant_node(function, ir.Var(None, name, level.call.loc))) is not None
        and name not in locals
    }
    inputs = sorted(read - set(carried) - set(constants))

    location = SourceLocation.of(function.func_id.func, level.call.loc)
    _track_assignments(function, blocks, {*kept, *private}, private)
    parameters = _add_entry(blocks, nest, [*inputs, *carried], constants)
    _add_return(blocks, end, carried, kept)
    task = LoopTask(
        location,
        function_of_blocks(
            location,
            parameters,
            blocks,
            {n: t for n, t in locals.items() if n in body.definitions or n in read},
        ),
        [_known_bounds(function, part.call) for part in nest.levels],
        Variables(
            inputs,
            reductions,
            {name: body.updates_in_place(name) for name in carried},
            kept,
            body.written(),
            {name: body.sources_of_dtype(name) for name in (*carried, *kept)},
        ),
        options,
    )
    _replace_loop(function, nest, task, inputs, carried, kept)
    return task


def _constant_node(function: Any, variable: ir.Var) -> ir.Const | ir.Global | None:
    """What sets a variable that is only ever one literal, or the value of a `Const`."""
    node = definition_of(function, variable)
    is_folded = isinstance(node, ir.Global) and node.name == FOLDED
    return copy.copy(node) if is_folded or constant_of(function, variable) is not None else None


def _live_in(blocks: dict, shortcuts: dict[int, int] | None = None) -> dict[int, set[str]]:
    """numba's own liveness leaves out the variables that no earlier block sets.

    `shortcuts` gives some blocks another successor.
    """
    successors = {label: block.terminator.get_targets() for label, block in blocks.items()}
    successors |= {label: [target] for label, target in (shortcuts or {}).items()}
    uses = analysis.compute_use_defs(blocks)
    live = {label: set(uses.usemap[label]) for label in blocks}
    count = -1
    while count != (count := sum(map(len, live.values()))):
        for label in blocks:
            for successor in successors[label]:
                live[label] |= live[successor] - uses.defmap[label]
    return live


def _probably_private(
    function: Any, level: Level, blocks: dict, body: Body, read: set[str], live_after: set[str]
) -> set[str]:
    """The variables that some path through the body reads first, but that are not meant to carry.

    Either nothing outside the loop sets them, or only an empty inner loop would leave them unset.
    """
    inside = body_labels(function, level)
    set_outside = {
        statement.target.name
        for label, block in function.blocks.items()
        for statement in (block.find_insts(ir.Assign) if label not in inside else ())
    }
    first_iterations = {
        label: header.terminator.truebr
        for label, block in blocks.items()
        if any(block.find_exprs("getiter")) and isinstance(block.terminator, ir.Jump)
        if any((header := blocks[block.terminator.target]).find_exprs("iternext"))
    }
    surely_read = _live_in(blocks, first_iterations)[min(blocks)]
    return {
        name
        for name in read & set(body.definitions)
        if name not in surely_read & set_outside and not body.reduction_of(name, read | live_after)
    }


def _reduction(body: Body, name: str, observed: set[str]) -> Reduction:
    if reduction := body.reduction_of(name, observed):
        return reduction
    shown = source_name(name)
    raise NotParallel(
        f"'{shown}' carries a value from one iteration to the next, and is no reduction such as "
        f"`{shown} += x` or `{shown} = max({shown}, x)` that the loop does not otherwise read; "
        "if each iteration is to have its own, set it at the top of the body"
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


def _track_assignments(function: Any, blocks: dict, names: set[str], checked: set[str]) -> None:
    """Give each name a flag, which says whether this iteration has set it.

    To read one of `checked` before that is an error, since its value would be another iteration's.
    """
    for label, block in blocks.items():
        new = Statements(block.scope, block.loc)
        certain: set[str] = set()
        for name in sorted(names) if label == min(blocks) else ():
            new.constant(False, block.scope.get_or_define(_flag(name), block.loc))
        for statement in block.body:
            new.location = statement.loc
            for name in sorted(checked.intersection(names_read(statement)) - certain):
                check = _check_of(
                    SourceLocation.of(function.func_id.func, statement.loc), source_name(name)
                )
                new.call(check, [new.variable(_flag(name))])
                certain.add(name)
            new.append(statement)
            if isinstance(statement, ir.Assign) and (name := statement.target.name) in names:
                new.constant(True, new.variable(_flag(name)))
                certain.add(name)
        block.body = list(new)


def _check_of(location: SourceLocation, name: str) -> Any:
    message = f"an iteration of a prange loop reads '{name}' before it has set it"
    lines = [f"if not is_set: raise UnboundLocalError({message!r})"]
    return function_of_source(location, ["is_set"], lines, {})


def _add_entry(blocks: dict, nest: Nest, passed: list[str], constants: dict) -> list[str]:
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
        new.assign(value, new.variable(name))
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
