"""What the user calls the array that a statement indexes, for the message of a failed check."""

import inspect
from typing import Any

from numba.core import ir

from ..statements import definition_of, operation_of

_INDEXING = ("getitem", "static_getitem")
_FIRST_PARAMETERS = ("ref", "expected", "expected_ref", "a", "x")


def indexed_name(function: Any, statement: Any) -> str:
    """Empty if the array has no name, as the result of a call has not."""
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        return _name(function, statement.target)
    expression: Any = getattr(statement, "value", None)
    if operation_of(expression) in _INDEXING:
        return _name(function, expression.value)
    if operation_of(expression) == "call":
        array = _array_of_call(function, expression)
        return _name(function, array) if array else ""
    return ""


def _array_of_call(function: Any, call: Any) -> Any:
    """That of the method `take`, or else the first argument, as of `AtomicRef`."""
    callee = definition_of(function, call.func)
    if operation_of(callee) == "getattr" and callee.attr == "take":
        owner = getattr(definition_of(function, callee.value), "value", None)
        if not inspect.ismodule(owner):
            return callee.value
    by_keyword = (value for key, value in call.kws if key in _FIRST_PARAMETERS)
    return next(iter([*call.args, *by_keyword]), None)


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
    if isinstance(index, ir.Var):
        return f"{whole}[{_name(function, index) or '...'}]"
    if isinstance(index, str):
        return f'{whole}["{index}"]'
    return f"{whole}[{int(index) if isinstance(index, int) else '...'}]"
