"""From a neutral module's text to the model that our passes work on."""

from . import llvm
from .model import Function, Module
from .neutral import NeutralModule
from .parser import read_module
from .passes.aggregates import split_aggregates
from .passes.hoisting import hoist_guarded_loads
from .passes.implicit_arguments import add_implicit_arguments
from .passes.vectors import scalarise_vectors
from .pipeline import on_kernel, on_module, run_passes

LOOP_FORMS = "loop_simplify lcssa"


def as_model(text: str, passes: str) -> Module:
    """After these of LLVM's passes, and with no switch, aggregate or vector left."""
    parsed = llvm.parse(text)
    llvm.run_passes(parsed, f"lower_switch {passes}")
    module = read_module(parsed)
    run_passes(module, [on_kernel(split_aggregates), on_module(scalarise_vectors)])
    return module


def for_back_end(neutral: NeutralModule, text: str, passes: str) -> Module:
    """One of a module's two forms as a model, with its implicit arguments."""
    module = as_model(text, passes)
    implicit = {"fault_buffer": bool(neutral.fault_buffer_size), "scratch": neutral.uses_scratch}
    steps = [on_kernel(hoist_guarded_loads), on_kernel(add_implicit_arguments, **implicit)]
    if neutral.table:  # the runtime adds it to whatever a caller has passed
        steps.append(on_kernel(_move_parameter_last, len(neutral.parameters)))
    run_passes(module, steps)
    return module


def _move_parameter_last(function: Function, position: int) -> None:
    function.parameters.append(function.parameters.pop(position))
