"""What dpnp's and dpctl's names mean in a dpjit function.

They are replaced in its IR, so nothing is registered for either library, and neither is imported.
"""

import math
import sys
from typing import Any

import numpy as np
from numba.core import ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass

from ..frontend.dpnp_functions import is_former_erf
from ..frontend.statements import operation_of, value_of
from . import dpnp_objects
from .operations import DPNP_RECIPROCAL, FUNCTION_NAMES, UFUNC_NAMES


def _stand_ins() -> dict[int, Any]:
    """By the id of what they stand for."""
    names = (*UFUNC_NAMES, *FUNCTION_NAMES, "amin", "amax", "where", "divmod")
    modules: dict[str, dict] = {
        "dpnp": {name: getattr(np, name) for name in names} | dpnp_objects.CONSTRUCTORS,
        "dpnp.scipy.special": {"erf": math.erf},
        "dpctl": {"SyclEvent": dpnp_objects.finished_event},
    }
    return {
        id(theirs): replacement
        for module, table in modules.items()
        for name, replacement in table.items()
        if (theirs := getattr(sys.modules.get(module), name, None)) is not None
    }


@register_pass(mutates_CFG=False, analysis_only=False)
class ReplaceDpnpNames(FunctionPass):
    _name = "numba_rt_replace_dpnp_names"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, stand_ins = state.func_ir, _stand_ins()
        function._definitions = ir_utils.build_definitions(function.blocks)
        for block in function.blocks.values():
            for statement in block.find_insts(ir.Assign):
                value, found = statement.value, None
                if isinstance(value, ir.Global | ir.FreeVar):
                    found = stand_ins.get(id(value.value))
                elif operation_of(value) == "getattr":
                    owner = value_of(function, value.value)
                    found = stand_ins.get(id(value_of(function, statement.target)))
                    if is_former_erf(owner, value.attr):
                        found = math.erf
                if found is not None:
                    name = DPNP_RECIPROCAL if found is np.reciprocal else found.__name__
                    statement.value = ir.Global(name, found, statement.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True
