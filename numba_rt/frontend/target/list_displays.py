"""A list that is written where NumPy takes it as an array is read as a tuple."""

import operator as op
from collections import Counter
from typing import Any

from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass

from ..statements import (
    all_statements,
    definition_of,
    names_read,
    operation_of,
    reanalyse,
    value_of,
)

_ARITHMETIC = (
    op.add,
    op.iadd,
    op.sub,
    op.isub,
    op.mul,
    op.imul,
    op.truediv,
    op.itruediv,
    op.matmul,
)


@register_pass(mutates_CFG=False, analysis_only=False)
class ListsAsTuples(FunctionPass):
    _name = "numba_rt_lists_as_tuples"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        statements = list(all_statements(function))
        displays = {
            statement.target.name: statement
            for statement in statements
            if isinstance(statement, ir.Assign) and statement.target.is_temp
            if operation_of(statement.value) in ("build_list", "build_tuple")
        }
        if all(display.value.op == "build_tuple" for display in displays.values()):
            return False
        uses = Counter(name for statement in statements for name in names_read(statement))
        pending = [variable for s in statements for variable in _taken_as_arrays(function, s)]
        while pending:
            if (name := pending.pop().name) in displays and uses[name] == 1:
                display = displays[name]
                display.value = ir.Expr.build_tuple(display.value.items, display.value.loc)
                pending += display.value.items
        reanalyse(function)
        return True


def _taken_as_arrays(function: Any, statement: Any) -> list[ir.Var]:
    if isinstance(statement, ir.SetItem):
        return [statement.value]
    call: Any = getattr(statement, "value", None)
    if operation_of(call) in ("binop", "inplace_binop") and call.fn in _ARITHMETIC:
        return _beside_an_array(function, call)
    if operation_of(call) != "call":
        return []
    module = getattr(value_of(function, call.func), "__module__", None) or ""
    is_numpys = module.partition(".")[0] in ("numpy", "dpnp")
    return [*call.args, *dict(call.kws).values()] if is_numpys else []


def _beside_an_array(function: Any, operation: Any) -> list[ir.Var]:
    """Lists that are joined or repeated, as in `[0] * n`, stay lists."""
    sides = {side: definition_of(function, side) for side in (operation.lhs, operation.rhs)}
    lists = [side for side, value in sides.items() if operation_of(value) == "build_list"]
    has_constant = any(isinstance(value, ir.Const) for value in sides.values())
    is_vector = len(lists) == 1 and len(sides[lists[0]].items) > 1
    return lists if is_vector and not has_constant else []
