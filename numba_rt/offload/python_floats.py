"""In a loop's body, `row32 * 0.5` is float32, as in NumPy, though `0.5` has the type float64."""

from typing import Any

from numba.core import ir, types

from ..frontend.statements import Statements, names_read, reanalyse
from ..frontend.target.array_operations import ArraySignature, Operation, array_operation
from ..frontend.target.half_operands import replace_operands, rounded_to_half
from ..frontend.target.redirects import operands_of
from ..types.weak_scalars import weakened
from .loop_dependences import source_name

_SINGLE, _DOUBLE = (types.float32, types.complex64), (types.float64, types.complex128)


def _python_number(value: float) -> float:
    """In compiled code its result is weak."""
    return value


@array_operation(_python_number)
def _weak(value: Any) -> Operation:
    return Operation(weakened(value.type), lambda code, same: same, plain=[value], is_lazy=False)


def mark_python_floats(state: Any) -> bool:
    """Makes those weak that meet an array or a half. Says whether there were any."""
    function, typemap, has_changed = state.func_ir, state.typemap, False
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            value, new.location = getattr(statement, "value", None), statement.loc
            signature = state.calltypes.get(value) if isinstance(value, ir.Expr) else None
            is_ours = isinstance(signature, ArraySignature)
            operands = operands_of(function, typemap, value) if is_ours else []
            if not any(isinstance(typemap[v.name], types.Array) for v in operands):
                operands = rounded_to_half(statement, typemap)
                operands = [v for v in operands if not _is_updated(v, typemap)]
            chosen = {v.name: v for v in operands if _is_pythons(state, v.name)}
            if weak := {name: new.call(_python_number, [v]) for name, v in chosen.items()}:
                replace_operands(value, weak)
                has_changed = True
            new.append(statement)
        block.body = list(new)
    if has_changed:
        reanalyse(function)
    return has_changed


def _is_updated(variable: ir.Var, typemap: dict) -> bool:
    """Such as a running sum, which should not be rounded to a half at each step."""
    name = source_name(variable.name)
    return sum(source_name(other) == name for other in typemap) > 1 and not variable.is_temp


def _is_pythons(state: Any, name: str) -> bool:
    """Whether it is a float64 that owes its width to no element and no cast.

    The loop's inputs count as a kernel's arguments do. A helper may have been passed an element.
    """
    is_body = hasattr(state.func_id.func, "_blocks")
    seen, pending = set(), [name] * (state.typemap[name] in _DOUBLE)
    while pending:
        if (current := pending.pop()) in seen:
            continue
        seen.add(current)
        type_ = state.typemap[current]
        element = getattr(type_, "instance_type", None) or getattr(type_, "dtype", type_)
        if element in _SINGLE or isinstance(type_, types.Integer | types.Boolean):
            continue
        if isinstance(type_, types.Array | types.Record | types.NumberClass):
            return False
        for value in state.func_ir._definitions[current]:
            if isinstance(value, ir.Arg) and not is_body:
                return False
            pending += [value.name] if isinstance(value, ir.Var) else names_read(value)
    return state.typemap[name] in _DOUBLE
