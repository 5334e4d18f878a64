"""From a neutral module to SPIR-V."""

from ...compiler.ir import builtins
from ...compiler.ir.model import Instruction, Module, declaration
from ...compiler.neutral import NeutralModule
from ...errors import BackendError
from ...runtime.driver import Code
from .address_spaces import assign_address_spaces
from .emitter import emitter
from .entry import make_kernel
from .integers import legalise_integers
from .library import lower_math
from .support import first_unsupported

_HEADER = 'target triple = "spirv64-unknown-unknown"\n\n'
# Without this the module forbids fused multiply-add.
_FOOTER = "\n!opencl.enable.FP_CONTRACT = !{}\n"

# O2 may make integers of 65 bits, and intrinsics that the back end lacks. These passes do not.
_CAUTIOUS_PASSES = "sroa sccp aggressive_dce"


def compile_module(neutral: NeutralModule) -> Code:
    module = _lower(neutral, neutral.optimised, "")
    if first_unsupported(module.kernel):
        module = _lower(neutral, neutral.unoptimised, _CAUTIOUS_PASSES)
    if unsupported := first_unsupported(module.kernel):
        raise BackendError(f"{neutral.entry}: SPIR-V cannot express `{unsupported}`")
    text = _HEADER + module.text(_declare) + _FOOTER
    return Code(emitter.emit(text), text, lambda: emitter.emit(text, as_assembly=True).decode())


def _lower(neutral: NeutralModule, text: str, passes: str) -> Module:
    module = neutral.for_back_end(text, passes)
    function = module.kernel
    lower_math(function)
    legalise_integers(function)
    make_kernel(function, neutral.ndim)
    assign_address_spaces(module)
    return module


def _declare(call: Instruction) -> str:
    return declaration(call, builtins.PURE, "spir_func")
