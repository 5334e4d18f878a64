"""A sum of arrays that starts from a number, as `total = 0` does before `total += row`.

The number becomes an array of one element, which broadcasts as it would. Each update then makes a
new array, so this is done only where no other name could tell the difference.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numba.core import analysis, ir, types

from ..statements import (
    Statements,
    all_statements,
    assignments,
    names_read,
    operation_of,
    reanalyse,
)
from .array_operations import ArraySignature


def start_sums_with_arrays(state: Any) -> bool:
    """For a function in SSA form, typed as if variables could change type. Says if it changed."""
    function, starts = state.func_ir, dict[int, types.Array]()
    for variable in _variables(function):
        members = list(variable.values())
        given = [state.typemap[name] for name in variable]
        arrays = {(t.dtype, t.ndim): t for t in given if isinstance(t, types.Array)}
        origins = [s for s in members if not _sources(s.value)]
        numbers = [s for s in origins if _is_number(s.value)]
        are_new = all(s in numbers or _is_new_array(state, s.value) for s in origins)
        updates = [s for s in members if operation_of(s.value) == "inplace_binop"]
        if len(arrays) != 1 or not numbers or not are_new:
            continue
        if not all(_only_starts(function, s.target) for s in numbers):
            continue
        if updates and _may_be_shared(state, variable, updates):
            continue
        starts |= dict.fromkeys(map(id, numbers), *arrays.values())
        for update in updates:
            old = update.value
            update.value = ir.Expr.binop(old.immutable_fn, old.lhs, old.rhs, old.loc)
    for block in function.blocks.values() if starts else ():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            if (array := starts.get(id(statement))) is not None:
                shape, number = new.constant((1,) * array.ndim), new.assign(statement.value)
                new.call(np.full, [shape, number, new.named(array.dtype)], statement.target)
            else:
                new.append(statement)
        block.body = list(new)
    if starts:
        reanalyse(function)
    return bool(starts)


def _is_number(value: Any) -> bool:
    return isinstance(value, ir.Const) and isinstance(value.value, int | float)


def _only_starts(function: Any, number: ir.Var) -> bool:
    """Whether nothing needs it as a number."""
    readers: list = [s for s in all_statements(function) if number.name in names_read(s)]
    values = [getattr(reader, "value", None) for reader in readers]
    if len(readers) == 1 and isinstance(readers[0], ir.Assign) and isinstance(values[0], ir.Var):
        return _only_starts(function, readers[0].target)
    return all(operation_of(value) == "phi" for value in values)


def _is_new_array(state: Any, value: Any) -> bool:
    return operation_of(value) == "binop" and isinstance(state.calltypes[value], ArraySignature)


def _sources(value: Any) -> list[str]:
    """The variables whose array a value may be."""
    if operation_of(value) == "inplace_binop":
        return [value.lhs.name]
    return names_read(value) if operation_of(value) == "phi" or isinstance(value, ir.Var) else []


def _variables(function: Any) -> list[dict[str, ir.Assign]]:
    """The assignments that hand one value on to each other, by their targets' names."""
    defining = {statement.target.name: statement for statement in assignments(function)}
    linked = defaultdict(list)
    for name, statement in defining.items():
        for source in _sources(statement.value):
            linked[name].append(source)
            linked[source].append(name)
    found, seen = [], set()
    for name in (n for n, s in defining.items() if operation_of(s.value) == "phi"):
        variable, pending = {}, [name]
        while pending:
            if (member := pending.pop()) not in seen and member in defining:
                seen.add(member)
                variable[member] = defining[member]
                pending += linked[member]
        found.append(variable)
    return found


def _may_be_shared(state: Any, variable: dict[str, ir.Assign], updates: list[ir.Assign]) -> bool:
    """Whether an update may follow a line that gives the array a second name, or takes a view."""
    blocks = state.func_ir.blocks
    graph = analysis.compute_cfg_from_blocks(blocks)
    copied = [s.value.name for s in variable.values() if isinstance(s.value, ir.Var)]
    for label, block in blocks.items():
        for position, statement in enumerate(block.body):
            if not isinstance(statement, ir.Assign) or not variable.keys() & names_read(statement):
                continue
            value = statement.value
            if isinstance(value, ir.Var):
                shares = not value.is_temp or copied.count(value.name) > 1
            else:
                shares = statement.target.name not in variable and _may_keep(state, statement)
            if not shares:
                continue
            loops = graph.in_loops(label)
            after = graph.descendents(label).union(*(loop.body for loop in loops))
            later = [*block.body[position:], *(s for n in after for s in blocks[n].body)]
            if any(s is update for s in later for update in updates):
                return True
    return False


def _may_keep(state: Any, reading: ir.Assign) -> bool:
    signature = state.calltypes.get(reading.value)
    if isinstance(signature, ArraySignature) and signature.operation.is_lazy:
        return False
    return not isinstance(state.typemap[reading.target.name], types.Number | types.Boolean)
