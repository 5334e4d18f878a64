"""From a neutral module to LLVM IR that LLVM's SPIR-V back end compiles correctly."""

from collections.abc import Collection, Iterator, Mapping

from ...errors import BackendError
from ...ir import builtins
from ...ir.model import Instruction
from ...ir.neutral import PROGRESS, NeutralModule
from ...ir.passes.fusing import MAY_FUSE
from ...ir.pipeline import Pass, on_kernel, on_module, run_passes
from ...ir.printer import declaration, print_instruction, print_module
from ...ir.reading import LOOP_FORMS, Checks, for_back_end
from ...ir.types import PointerType
from ..gpu.address_spaces import PointerTypes, assign_address_spaces
from ..gpu.features import fit_to_features, refuse_unsupported
from ..gpu.nan_atomics import expand_nan_atomics
from ..gpu.narrow_atomics import widen_narrow_atomics
from ..gpu.shared_copies import lower_copies
from .intel_cpu.cost import state_cost
from .intel_cpu.group_copies import max_copiers
from .intel_cpu.locks import keep_scalar
from .intel_cpu.passes import unmasked_checks, workaround_passes
from .spirv.bits import expand_integer_intrinsics
from .spirv.constants import split_large_constants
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

_POINTER_TYPES = PointerTypes(private=PointerType(0), generic=PointerType(4))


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
    refusals, is_scalar = [], PROGRESS in neutral.needs
    for text, passes in ((neutral.optimised, ""), (neutral.unoptimised, _CAUTIOUS_PASSES)):
        checks = (
            unmasked_checks() if is_cpu and not passes and not is_scalar else None
        ) or Checks.BRANCH
        module = for_back_end(neutral, text, f"{passes} {LOOP_FORMS}" if is_cpu else passes, checks)
        run_passes(module, lowering_passes(neutral, device, lacks, is_cpu=is_cpu))
        module.kernel.name = entry
        if unsupported := first_unsupported(module.kernel):
            refusals.append(unsupported)
            continue
        if is_cpu and not neutral.is_grouped:
            state_cost(module.kernel)
        metadata = keep_scalar(module.kernel) if is_scalar else ""
        printed = print_module(module, _declare)
        has_freedom = any(
            {MAY_FUSE, "fast"}.intersection(i.flags) for i in module.kernel.instructions()
        )
        yield _HEADER + printed + _FOOTER * has_freedom + metadata
    if len(refusals) == 2:
        refuse_unsupported(refusals[-1], neutral, device)
        shown = print_instruction(refusals[-1])
        raise BackendError(f"{neutral.name}: SPIR-V cannot express `{shown}`")


def lowering_passes(
    neutral: NeutralModule, device: str, lacks: Collection[str], *, is_cpu: bool
) -> list[Pass]:
    """For the result of `for_back_end`, which on a CPU must be in the loop forms."""
    ndim = neutral.ndim
    return [
        on_kernel(fit_to_features, neutral, device, lacks),
        on_kernel(widen_narrow_atomics),
        on_kernel(expand_nan_atomics),
        *(workaround_passes(ndim) if is_cpu else []),
        # Not as OpGroupAsyncCopy. Its one stride is unsigned and only for the global side, LLVM
        # emits an invalid module for two of them, and Intel's CPU driver is several times slower.
        on_kernel(lower_copies, ndim, max_copiers=max_copiers() if is_cpu else None),
        on_kernel(lower_math),
        on_kernel(expand_integer_intrinsics),
        on_kernel(legalise_integers),
        on_kernel(make_kernel, ndim, is_grouped=neutral.is_grouped),
        on_module(assign_address_spaces, _POINTER_TYPES),
        on_kernel(lower_cooperation),
        on_module(split_large_constants),
    ]


def _declare(call: Instruction) -> str:
    attributes = "nounwind convergent" if "__spirv_" in call.callee else builtins.PURE
    return declaration(call, attributes)
