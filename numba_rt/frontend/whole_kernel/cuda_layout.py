"""Chooses the index space of a CUDA kernel: the order of its axes, and whether it has groups."""

from ...ir import builtins, llvm
from ...ir.analysis.cfg import unify_returns
from ...ir.analysis.launch_freedom import prefers_first_dimension, tells_groups_apart
from ...ir.model import Module
from ...ir.parser import read_module
from ...ir.passes.indices import resolve_indices
from ...ir.printer import print_module
from ...ir.reading import LOOP_FORMS, as_model
from ...ir.waiting import lines_that_wait


def is_better_reversed(module: Module, ndim: int) -> bool:
    """Whether x should be the first dimension, as for a kernel that indexes `a[x, y]`.

    A warp is 32 threads along x, so a kernel that knows of warps keeps its order.
    """
    if ndim == 1 or module.kernel.calls(builtins.SUB_GROUP):
        return False
    copy = read_module(llvm.parse(print_module(module, builtins.declare)))
    copy.kernel.attributes = llvm.KERNEL_ATTRIBUTES
    resolve_indices(copy.kernel, (), ndim, None)
    function = as_model(llvm.simplified(print_module(copy, builtins.declare)), LOOP_FORMS).kernel
    unify_returns(function)
    return prefers_first_dimension(function, ndim)


def needs_blocks(module: Module, ndim: int) -> bool:
    """If not, it is compiled for a plain range, which back ends may visit in any order."""
    return tells_groups_apart(module.kernel) or bool(
        lines_that_wait(module.kernel, print_module(module, builtins.declare), ndim)
    )
