"""From a neutral module to SPIR-V."""

from collections.abc import Collection, Iterator

from ...compiler.ir import builtins
from ...compiler.ir.model import Instruction, Module, declaration
from ...compiler.neutral import NeutralModule
from ...errors import BackendError
from ...runtime.driver import Code
from .address_spaces import assign_address_spaces
from .bits import expand_integer_intrinsics
from .constants import split_large_constant
from .cooperation import lower_cooperation
from .copies import lower_copies
from .entry import make_kernel
from .features import narrow_float64_parameters, refuse_missing
from .integers import legalise_integers
from .library import lower_math
from .private_memory import disguise_private_addresses
from .support import first_unsupported
from .workers import emitter

_HEADER = 'target triple = "spirv64-unknown-unknown"\n\n'
# Without this the module forbids fused multiply-add.
_FOOTER = "\n!opencl.enable.FP_CONTRACT = !{}\n"

# O2 may make integers of 65 bits, and intrinsics that the back end lacks. These passes do not.
_CAUTIOUS_PASSES = "sroa sccp aggressive_dce"


def candidates(
    neutral: NeutralModule, device: str, lacks: Collection[str], *, is_cpu: bool
) -> Iterator[Code]:
    """The optimised code if SPIR-V can express it, and then a cautious form."""
    for text, passes in ((neutral.optimised, ""), (neutral.unoptimised, _CAUTIOUS_PASSES)):
        module = neutral.for_back_end(text, passes)
        if "float64" in lacks:
            narrow_float64_parameters(module.kernel)
        refuse_missing(module.kernel, neutral, device, lacks)
        if is_cpu:
            disguise_private_addresses(module.kernel, neutral.ndim)
        lower_copies(module.kernel, neutral.ndim, is_cpu=is_cpu)
        _lower(module, neutral)
        if not (unsupported := first_unsupported(module.kernel)):
            yield _emit(_HEADER + module.text(_declare) + _FOOTER)
    if unsupported:
        raise BackendError(f"{neutral.name}: SPIR-V cannot express `{unsupported}`")


def _lower(module: Module, neutral: NeutralModule) -> None:
    function = module.kernel
    lower_math(function)
    expand_integer_intrinsics(function)
    legalise_integers(function)
    make_kernel(function, neutral.ndim, is_grouped=neutral.is_grouped)
    assign_address_spaces(module)
    lower_cooperation(function)
    for constant in module.constants:
        split_large_constant(constant)


def _emit(text: str) -> Code:
    return code_of(emitter.emit(text), text)


def code_of(binary: bytes, text: str, options: str = "") -> Code:
    return Code(binary, text, lambda: emitter.emit(text, as_assembly=True).decode(), options)


def _declare(call: Instruction) -> str:
    attributes = "nounwind convergent" if "__spirv_" in call.detail else builtins.PURE
    return declaration(call, attributes, "spir_func")
