"""In a loop's body, `row32 * 0.5` is float32, as in NumPy, though `0.5` has the type float64."""

from typing import Any

from numba.core import ir, types

from ..frontend.statements import Statements, names_read, reanalyse
from ..frontend.target.array_operations import ArraySignature, Operation, array_operation
from ..frontend.target.redirects import operands_of
from ..types.weak_scalars import weakened

_SINGLE, _DOUBLE = (types.float32, types.complex64), (types.float64, types.complex128)


def _python_number(value: float) -> float:
    """In compiled code its result is weak."""
    return value


@array_operation(_python_number)
def _weak(value: Any) -> Operation:
    return Operation(weakened(value.type), lambda code, same: same, plain=[value], is_lazy=False)


def mark_python_floats(state: Any) -> bool:
    """Makes those weak that meet an array. Says whether there were any."""
    function, typemap, has_changed = state.func_ir, state.typemap, False
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            value, new.location = getattr(statement, "value", None), statement.loc
            signature = state.calltypes.get(value) if isinstance(value, ir.Expr) else None
            if isinstance(signature, ArraySignature):
                operands = operands_of(function, typemap, value)
                has_array = any(isinstance(typemap[v.name], types.Array) for v in operands)
                chosen = {v.name: v for v in operands if has_array and _is_pythons(state, v.name)}
                weak = {name: new.call(_python_number, [v]) for name, v in chosen.items()}
                _replace_operands(value, weak)
                has_changed |= bool(weak)
            new.append(statement)
        block.body = list(new)
    if has_changed:
        reanalyse(function)
    return has_changed


def _replace_operands(value: Any, new: dict[str, ir.Var]) -> None:
    if value.op == "call":
        value.args = [new.get(v.name, v) for v in value.args]
        value.kws = [(name, new.get(v.name, v)) for name, v in dict(value.kws).items()]
    elif value.op in ("binop", "inplace_binop"):
        value.lhs, value.rhs = (new.get(v.name, v) for v in (value.lhs, value.rhs))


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
