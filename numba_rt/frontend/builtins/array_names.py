"""What the user calls the array that a statement indexes, for the message of a failed check."""

from typing import Any

from numba.core import ir

from ..statements import operation_of

_INDEXING = ("getitem", "static_getitem")


def indexed_name(function: Any, statement: Any) -> str:
    """Empty if the array has no name, as the result of a call has not."""
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        return _name(function, statement.target)
    expression: Any = getattr(statement, "value", None)
    if operation_of(expression) in _INDEXING:
        return _name(function, expression.value)
    if operation_of(expression) == "call":  # of AtomicRef, or of a method such as `item`
        owner = _name(function, expression.func).rpartition(".")
        if owner[2] != "AtomicRef" and owner[0]:
            return owner[0]
        arguments = [*expression.args, *(value for key, value in expression.kws if key == "ref")]
        return _name(function, arguments[0]) if arguments else ""
    return ""


def _name(function: Any, variable: Any) -> str:
    if (name := variable.unversioned_name.partition(".")[0]).isidentifier():
        return name
    definitions = function._definitions.get(variable.name, ())
    definition: Any = definitions[0] if len(definitions) == 1 else None
    if isinstance(definition, ir.Var):
        return _name(function, definition)
    if isinstance(definition, ir.Global | ir.FreeVar | ir.Arg):
        return definition.name
    operation = operation_of(definition)
    if operation not in ("getattr", *_INDEXING) or not (whole := _name(function, definition.value)):
        return ""
    if operation == "getattr":
        return f"{whole}.{definition.attr}"
    index = definition.index
    shown = _name(function, index) if isinstance(index, ir.Var) else index
    return f"{whole}[{shown if shown != '' and isinstance(shown, int | str) else '...'}]"
