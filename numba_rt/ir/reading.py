"""From a neutral module's text to the model that our passes work on."""

from . import llvm
from .model import Module
from .neutral import NeutralModule
from .parser import read_module
from .passes.aggregates import split_aggregates
from .passes.hoisting import hoist_guarded_loads
from .passes.implicit_arguments import add_hidden_parameters

LOOP_FORMS = "loop_simplify lcssa"


def as_model(text: str, passes: str) -> Module:
    """After `passes`, and with no switch or aggregate left."""
    parsed = llvm.parse(text)
    llvm.run_passes(parsed, f"lower_switch {passes}")
    module = read_module(parsed)
    split_aggregates(module.kernel)
    return module


def for_back_end(neutral: NeutralModule, text: str, passes: str) -> Module:
    """One of a module's two forms as a model, with its hidden parameters."""
    module = as_model(text, passes)
    hoist_guarded_loads(module.kernel)
    add_hidden_parameters(
        module.kernel, record=bool(neutral.record_size), scratch=neutral.uses_scratch
    )
    if neutral.table:  # csrc/core/launch.c adds it to whatever a caller has passed
        module.kernel.parameters.append(module.kernel.parameters.pop(len(neutral.parameters)))
    return module
