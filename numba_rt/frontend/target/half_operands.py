"""An int64 from an array or a cast is no Python integer, and is not rounded to a half."""

from typing import Any

import numpy as np
from numba.core import ir, types

from ..python_rules.integer_origins import Origin, Origins
from ..statements import Statements, operation_of, reanalyse
from .halves import computes_in_halves
from .operators import key_of


def rounded_to_half(statement: Any, typemap: dict) -> list[ir.Var]:
    """The operands that a statement's operator or function takes as halves."""
    value: Any = statement.value if isinstance(statement, ir.Assign) else None
    if operation_of(value) in ("binop", "inplace_binop"):
        key, operands = value.fn, [value.lhs, value.rhs]
    elif operation_of(value) == "call" and not value.kws and not value.vararg:
        key, operands = key_of(typemap[value.func.name]), list(value.args)
    else:
        return []
    given = (typemap[operand.name] for operand in operands)
    elements = [t.dtype if isinstance(t, types.Array) else t for t in given]
    return operands if computes_in_halves(key, elements) else []


def replace_operands(value: Any, new: dict[str, ir.Var]) -> None:
    if value.op == "call":
        value.args = [new.get(v.name, v) for v in value.args]
        value.kws = [(name, new.get(v.name, v)) for name, v in dict(value.kws).items()]
    elif value.op in ("binop", "inplace_binop"):
        value.lhs, value.rhs = (new.get(v.name, v) for v in (value.lhs, value.rhs))


def widen_numpy_integers(state: Any) -> bool:
    """Casts those to float32 that meet a half. Says whether there were any."""
    function, typemap, has_changed = state.func_ir, state.typemap, False
    origins = Origins(function, typemap)
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            singles = {
                v.name: new.call(np.float32, [v])
                for v in rounded_to_half(statement, typemap)
                if typemap[v.name] == types.int64 and Origin.SIGNED in origins.of([v])
            }
            if singles:
                replace_operands(statement.value, singles)
                has_changed = True
            new.append(statement)
        block.body = list(new)
    if has_changed:
        reanalyse(function)
    return has_changed
