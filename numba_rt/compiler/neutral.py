"""The neutral module that every back end starts from."""

from collections.abc import Mapping
from dataclasses import dataclass

from . import abi, llvm
from .diagnostics import Site
from .ir.aggregates import split_aggregates
from .ir.hidden import add_hidden_parameters
from .ir.model import Module
from .ir.parser import read_module


@dataclass(frozen=True)
class NeutralModule:
    """One function that runs one work-item, and calls only `ir.builtins` and LLVM's intrinsics.

    All the work-items of a group reach each of its barriers, or none does.
    """

    name: str
    entry: str
    ndim: int
    is_grouped: bool
    parameters: tuple[abi.Parameter, ...]
    record_size: int
    """Unless it is zero, a fault record follows `parameters`."""
    uses_scratch: bool
    """If so, the scratch comes last."""
    needs: Mapping[str, list[Site]]
    """The lines to blame if a device lacks "float64" or "64-bit atomics"."""
    annotated_source: str
    unoptimised: str
    optimised: str

    def for_back_end(self, text: str, passes: str) -> Module:
        """One of the two forms as a model, with its hidden parameters."""
        module = as_model(text, passes)
        add_hidden_parameters(
            module.kernel, record=bool(self.record_size), scratch=self.uses_scratch
        )
        return module


LOOP_FORMS = "loop_simplify lcssa"


def as_model(text: str, passes: str) -> Module:
    """After `passes`, and with no switch or aggregate left."""
    parsed = llvm.parse(text)
    llvm.run_passes(parsed, f"lower_switch {passes}")
    module = read_module(parsed)
    split_aggregates(module.kernel)
    return module
