"""An argument's `ndim` as a constant, so that `if b.ndim == 1: b = b[:, None]` compiles."""

from typing import Any

from numba.core import ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass

from ..frontend.statements import assignments, definition_of, operation_of, value_of
from ..types.arrays import is_array


def _measured(function: Any, value: Any) -> ir.Var | None:
    """The `a` of `a.ndim` or `len(a.shape)`."""
    attribute = "ndim"
    if operation_of(value) == "call" and value_of(function, value.func) is len and value.args:
        value, attribute = definition_of(function, value.args[0]), "shape"
    return value.value if operation_of(value) == "getattr" and value.attr == attribute else None


@register_pass(mutates_CFG=False, analysis_only=False)
class FoldRanks(FunctionPass):
    """It follows SSA, and numba then drops the dead branches."""

    _name = "numba_rt_fold_ranks"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        for statement in assignments(function):
            array = _measured(function, statement.value)
            origin = array and definition_of(function, array)
            if isinstance(origin, ir.Arg) and is_array(type_ := state.args[origin.index]):
                statement.value = ir.Const(type_.ndim, statement.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True
