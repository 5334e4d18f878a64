"""From a neutral module to LLVM IR that LLVM's SPIR-V back end compiles correctly."""

from collections.abc import Collection, Iterator, Mapping

from ...errors import BackendError
from ...ir import builtins
from ...ir.model import Instruction, Module, declaration
from ...ir.neutral import NeutralModule
from ...ir.reading import LOOP_FORMS, for_back_end
from ..gpu.address_spaces import assign_address_spaces
from ..gpu.features import narrow_float64_parameters, refuse_missing
from ..gpu.shared_copies import lower_copies
from .intel_cpu.float_order import keep_float_order
from .intel_cpu.joins import protect_joins
from .intel_cpu.narrow_wraps import narrow_wrapped_indices
from .intel_cpu.private_memory import disguise_private_addresses
from .intel_cpu.wraps import separate_wrapped_accesses
from .spirv.bits import expand_integer_intrinsics
from .spirv.constants import split_large_constant
from .spirv.cooperation import lower_cooperation
from .spirv.entry import make_kernel
from .spirv.integers import legalise_integers
from .spirv.library import lower_math
from .spirv.support import first_unsupported

_HEADER = 'target triple = "spirv64-unknown-unknown"\n\n'
# Without this the module forbids fused multiply-add.
_FOOTER = "\n!opencl.enable.FP_CONTRACT = !{}\n"

# O2 may make integers of 65 bits, and intrinsics that the back end lacks. These passes do not.
_CAUTIOUS_PASSES = "sroa sccp aggressive_dce"


def lowered_forms(
    modules: Mapping[str, NeutralModule],
    device: str,
    lacks: Collection[str],
    *,
    is_cpu: bool,
    optimise: bool = True,
) -> Iterator[list[str]]:
    """The text of each module, with its key as its name: optimised, and then in a cautious form.

    A kernel that SPIR-V can express in only one of the two has that form in both.
    """
    forms = {
        entry: _texts(entry, module, device, lacks, is_cpu) for entry, module in modules.items()
    }
    texts = {entry: next(remaining) for entry, remaining in forms.items()}
    if optimise:
        yield list(texts.values())
    cautious = {entry: next(remaining, texts[entry]) for entry, remaining in forms.items()}
    if not optimise or cautious != texts:
        yield list(cautious.values())


def _texts(
    entry: str, neutral: NeutralModule, device: str, lacks: Collection[str], is_cpu: bool
) -> Iterator[str]:
    """Those of the two forms that SPIR-V can express. Raises if there is none."""
    refusals = []
    for text, passes in ((neutral.optimised, ""), (neutral.unoptimised, _CAUTIOUS_PASSES)):
        module = for_back_end(neutral, text, f"{passes} {LOOP_FORMS}" if is_cpu else passes)
        if "float64" in lacks:
            narrow_float64_parameters(module.kernel)
        refuse_missing(module.kernel, neutral, device, lacks)
        if is_cpu:
            narrow_wrapped_indices(module.kernel)
            protect_joins(module.kernel, neutral.ndim)
            keep_float_order(module.kernel)
            separate_wrapped_accesses(module.kernel, neutral.ndim)
            disguise_private_addresses(module.kernel, neutral.ndim)
        lower_copies(module.kernel, neutral.ndim, is_cpu=is_cpu)
        _lower(module, neutral)
        module.kernel.name = entry
        if unsupported := first_unsupported(module.kernel):
            refusals.append(unsupported)
        else:
            yield _HEADER + module.text(_declare) + _FOOTER
    if len(refusals) == 2:
        raise BackendError(f"{neutral.name}: SPIR-V cannot express `{refusals[-1]}`")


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


def _declare(call: Instruction) -> str:
    attributes = "nounwind convergent" if "__spirv_" in call.detail else builtins.PURE
    return declaration(call, attributes, "spir_func")
