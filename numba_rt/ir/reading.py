"""From a neutral module's text to the model that our passes work on."""

import enum

from . import builtins, float16, llvm
from .analysis.waiting_loops import plain_waits
from .builder import rewrite
from .meetings.lowering import Warps, lower_meetings, needs_lowering, refuse_several_groups
from .meetings.spinning import Waits, guard_waits, waits_of
from .model import Function, Module
from .neutral import PROGRESS, NeutralModule
from .parser import read_module
from .passes.aggregates import split_aggregates
from .passes.failed_checks import lower_checks
from .passes.fusing import MAY_FUSE, fuse_products
from .passes.hoisting import hoist_guarded_loads
from .passes.implicit_arguments import add_implicit_arguments
from .passes.vectors import scalarise_vectors
from .pipeline import on_kernel, on_module, run_passes, verify_after
from .printer import print_module
from .rounding import floats_end_a_loop, has_exact_rounding

LOOP_FORMS = "loop_simplify lcssa"


def as_model(text: str, passes: str) -> Module:
    """After these of LLVM's passes, and with no switch, aggregate or vector left."""
    parsed = llvm.parse(text)
    llvm.run_passes(parsed, f"lower_switch {passes}")
    module = read_module(parsed)
    run_passes(module, [on_kernel(split_aggregates), on_module(scalarise_vectors)])
    return module


class Checks(enum.Enum):
    """What becomes of the checks of indices."""

    BRANCH = enum.auto()
    """Ordinary instructions."""
    BRANCH_TOGETHER = enum.auto()
    """The same, with `builtins.IN_ALL_LANES` as their conditions."""
    KEEP = enum.auto()
    """Calls, with the fault buffer as their second operand."""


def for_back_end(
    neutral: NeutralModule,
    text: str,
    passes: str,
    checks: Checks = Checks.BRANCH,
    *,
    converts_float16: bool = False,
    warps: Warps = Warps.EMULATED,
) -> Module:
    """One of a module's two forms as a model, with its implicit arguments.

    Unless the back end `converts_float16` itself, integer code takes the place of those builtins.
    """
    text = with_settled_rounding(text) if text is neutral.optimised else text
    text = text if converts_float16 else with_float16_as_integers(text)
    text = with_plain_barriers(neutral, text, warps)
    if checks is not Checks.KEEP and f"@{builtins.CHECK}(" in text:
        text, passes = _without_checks(neutral, text, checks), f"sroa simplify_cfg {passes}"
    module = as_model(text, passes)
    implicit = {"fault_buffer": bool(neutral.fault_buffer_size), "scratch": neutral.uses_scratch}
    steps = [on_kernel(hoist_guarded_loads), on_kernel(add_implicit_arguments, **implicit)]
    if neutral.table:  # the runtime adds it to whatever a caller has passed
        steps.append(on_kernel(_move_parameter_last, len(neutral.parameters)))
    run_passes(module, steps)
    return module


def with_settled_rounding(text: str) -> str:
    """With its fused products spelled out, if it is a kernel that `specialising` may take."""
    if f" {MAY_FUSE} " not in text or " phi " not in text or not has_exact_rounding(text):
        return text
    module = as_model(text, "")
    if floats_end_a_loop(module.kernel):
        return text
    run_passes(module, [on_kernel(fuse_products)])
    module.kernel.attributes = llvm.KERNEL_ATTRIBUTES
    return print_module(module, builtins.declare)


def with_plain_barriers(
    neutral: NeutralModule, text: str, warps: Warps, *, takes_turns: bool = False
) -> str:
    """A CUDA kernel's text, in which the whole group reaches each barrier.

    With `takes_turns`, the back end itself lets any work-item wait for any other.
    """
    refuses_grid = not takes_turns and f"@{builtins.GRID_BARRIER}(" in text
    spins = not takes_turns and PROGRESS in neutral.needs
    if not neutral.is_cuda or not (neutral.uses_scratch or refuses_grid or spins):
        return text
    module = as_model(text, f"sroa {LOOP_FORMS}")
    if refuses_grid:
        run_passes(module, [on_kernel(refuse_several_groups, neutral.ndim)])
    if spins:
        yields = cuda_waits(neutral) is Waits.THE_GROUP
        run_passes(module, [on_kernel(guard_waits, yields=yields)])
    if neutral.uses_scratch:
        if not (refuses_grid or spins or needs_lowering(module.kernel, warps)):
            return text
        module.functions = [lower_meetings(module.kernel, neutral.ndim, warps)]
        verify_after("lower_meetings", module)
    module.kernel.attributes = llvm.KERNEL_ATTRIBUTES
    parsed = llvm.parse(print_module(module, builtins.declare))
    llvm.run_passes(parsed, "sroa aggressive_dce simplify_cfg")
    return str(parsed)


def cuda_waits(neutral: NeutralModule) -> Waits:
    """For a CUDA kernel that needs `PROGRESS`."""
    if plain_waits(as_model(neutral.unoptimised, "").kernel):
        return Waits.ANYTHING
    return waits_of(as_model(neutral.optimised, "").kernel)


def with_float16_as_integers(text: str) -> str:
    if (defined := float16.with_definitions(text)) == text:
        return text
    parsed = llvm.parse(defined)
    llvm.run_passes(parsed, "always_inliner global_dead_code_eliminate")
    return str(parsed)


def _without_checks(neutral: NeutralModule, text: str, checks: Checks) -> str:
    module = as_model(text, f"sroa {LOOP_FORMS}")
    if f"@{builtins.CHECK}(" in neutral.optimised:
        unmasked = checks is Checks.BRANCH_TOGETHER
        module.functions = [lower_checks(module.kernel, neutral.ndim, unmasked=unmasked)]
    else:  # the optimiser has found that all of them hold
        rewrite(module.kernel, lambda _, call: call.callee == builtins.CHECK or None)
    verify_after("lower_checks", module)
    return print_module(module, builtins.declare)


def _move_parameter_last(function: Function, position: int) -> None:
    function.parameters.append(function.parameters.pop(position))
