"""Reading the statements of numba's IR."""

import inspect
from typing import Any

from numba.core import ir, ir_utils


def names_read(statement: Any) -> list[str]:
    """The variables that a statement reads, once for each time."""
    source = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(source, ir.Var):
        return [source.name]
    return [used.name for used in source.list_vars()] if isinstance(source, ir.Inst) else []


def operation_of(value: object) -> str | None:
    """numba's name for the kind of an expression, such as "call"."""
    return value.op if isinstance(value, ir.Expr) else None


def value_of(function: Any, variable: Any) -> object:
    """That of a global or a closure variable, or of an attribute of a module."""
    definition = ir_utils.guard(ir_utils.get_definition, function, variable)
    if operation_of(definition) == "getattr":
        owner = value_of(function, definition.value)
        return getattr(owner, definition.attr, None) if inspect.ismodule(owner) else None
    return definition.value if isinstance(definition, ir.Global | ir.FreeVar) else None
