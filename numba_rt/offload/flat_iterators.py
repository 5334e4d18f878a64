"""`a.flat` cannot be passed to a kernel, but `a` can."""

from typing import Any

from numba.core import ir, ir_utils

from ..frontend.statements import Statements, all_statements, names_read, operation_of
from .loop_finding import Level, body_labels


def sink_flat_iterators(function: Any, level: Level) -> None:
    """After `cells = a.flat` in front of the loop, the body takes `a`, and looks it up itself."""
    inside = [function.blocks[label] for label in body_labels(function, level)]
    read = {name for block in inside for s in block.body for name in names_read(s)}
    for block in (b for b in function.blocks.values() if not any(b is own for own in inside)):
        for statement in list(block.find_insts(ir.Assign)):
            name, value = statement.target.name, statement.value
            if name not in read or operation_of(value) != "getattr" or value.attr != "flat":
                continue
            if len(function._definitions[name]) == 1:
                new = Statements(block.scope, statement.loc)
                array = new.assign(value.value)
                position = block.body.index(statement)
                block.body[position:position] = new
                _look_up_flat_at_each_use(inside, name, array)
                if not any(name in names_read(s) for s in all_statements(function)):
                    block.body.remove(statement)
    function._definitions = ir_utils.build_definitions(function.blocks)


def _look_up_flat_at_each_use(blocks: list[ir.Block], name: str, array: ir.Var) -> None:
    """Only where it is indexed, since to iterate over it uses it up."""
    for block in blocks:
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location, value = statement.loc, getattr(statement, "value", None)
            is_store = isinstance(statement, ir.SetItem | ir.StaticSetItem)
            is_load = operation_of(value) in ("getitem", "static_getitem")
            access, role = (statement, "target") if is_store else (value, "value")
            if (is_store or is_load) and getattr(access, role).name == name:
                setattr(access, role, new.assign(ir.Expr.getattr(array, "flat", statement.loc)))
            new.append(statement)
        block.body = list(new)
