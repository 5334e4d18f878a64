"""`x.shape = shape`, as `x = x.reshape(shape)` with no copy. Compiled code has arrays as values."""

from typing import Any

import numpy as np
from numba.core import ir

from ..frontend.statements import Statements, all_statements, operation_of, value_of
from ..ir.source_lines import SourceLocation, refusal

_MAY_GIVE_THEIR_OPERAND = (np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray)


def rewrite_shape_assignments(function: Any) -> None:
    """Before SSA. Raises CompileError where another name might have to see the new shape."""
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            if not isinstance(statement, ir.SetAttr) or statement.attr != "shape":
                new.append(statement)
                continue
            if not _has_one_name(function, statement.target):
                cause = (
                    "compiled code can set the shape only of an array that the function has made, "
                    "and that has no other name; write x = x.reshape(shape)"
                )
                raise refusal(cause, [SourceLocation.of(function.func_id.func, statement.loc)])
            method = new.assign(ir.Expr.getattr(statement.target, "reshape", new.location))
            keywords = [("copy", new.constant(False))]
            new.assign(ir.Expr.call(method, [statement.value], keywords, new.location))
            new.assign(new[-1].target, statement.target)
        block.body = list(new)


def _has_one_name(function: Any, variable: ir.Var) -> bool:
    if variable.is_temp:
        return False
    for statement in all_statements(function):
        value: Any = getattr(statement, "value", None)
        is_sequence = operation_of(value) in ("build_tuple", "build_list")
        is_copy = isinstance(statement, ir.Assign) and isinstance(value, ir.Var)
        if variable.name in [v.name for v in (value.items if is_sequence else [value] * is_copy)]:
            return False
    return all(_is_new(function, variable, value) for value in function._definitions[variable.name])


def _is_new(function: Any, variable: ir.Var, value: Any) -> bool:
    """Whether it gives another Python object than any that exists."""
    if isinstance(value, ir.Var):
        definitions = function._definitions[value.name]
        return value.is_temp and all(_is_new(function, variable, each) for each in definitions)
    match operation_of(value):
        case "inplace_binop":
            return value.lhs.unversioned_name == variable.unversioned_name
        case "call":
            callee = value_of(function, value.func)
            if any(callee is known for known in _MAY_GIVE_THEIR_OPERAND):
                return False
            is_numpys = str(getattr(callee, "__module__", "")).startswith(("numpy", "numba_rt."))
            return is_numpys or (callee is None and "copy" not in dict(value.kws))  # a method
        case "static_getitem" | "getitem" | "exhaust_iter":
            return not any(
                operation_of(whole) in ("build_tuple", "build_list")
                for whole in function._definitions[value.value.name]
            )
    return operation_of(value) in ("binop", "unary", "getattr")
