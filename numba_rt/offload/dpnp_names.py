"""What dpnp's and dpctl's names mean in a dpjit function.

They are replaced in its IR, so nothing is registered for either library, and neither is imported.
"""

import functools
import math
import sys
from typing import Any

import numpy as np
from numba.core import ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass

from ..frontend.dpnp_functions import is_former_erf
from ..frontend.statements import operation_of, value_of
from . import dpnp_objects

DPNP_PREFIX = "dpnp."
"""It starts the name of a global that stands for one of dpnp's."""
_MODULES = ("dpnp", "dpnp.linalg", "dpnp.fft", "dpnp.scipy.special", "dpctl")


@functools.cache
def _stand_ins(imported: tuple[str, ...]) -> dict[int, tuple[str, Any]]:
    """With their names, by the id of what they stand for."""
    others = {"mgrid": np.mgrid, "ogrid": np.ogrid, "asnumpy": dpnp_objects.asnumpy}
    modules: dict[str, dict] = {
        "dpnp": _functions_of(np) | others | dpnp_objects.CONSTRUCTORS,
        "dpnp.linalg": _functions_of(np.linalg),
        "dpnp.fft": _functions_of(np.fft),
        "dpnp.scipy.special": {"erf": math.erf},
        "dpctl": {"SyclEvent": dpnp_objects.finished_event},
    }
    return {
        id(theirs): (f"{module}.{name}", replacement)
        for module in imported
        for name, replacement in modules[module].items()
        if (theirs := vars(sys.modules[module]).get(name, replacement)) is not replacement
    }


def _functions_of(module: Any) -> dict[str, Any]:
    named = vars(module).items()
    return {name: value for name, value in named if callable(value) and not name.startswith("_")}


@register_pass(mutates_CFG=False, analysis_only=False)
class ReplaceDpnpNames(FunctionPass):
    _name = "numba_rt_replace_dpnp_names"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        stand_ins = _stand_ins(tuple(name for name in _MODULES if sys.modules.get(name)))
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
                        found = "dpnp.erf", math.erf
                if found is not None:
                    statement.value = ir.Global(*found, statement.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True
