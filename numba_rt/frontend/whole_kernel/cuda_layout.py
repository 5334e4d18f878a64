"""Chooses the index space of a CUDA kernel: its axes' order, whether it has groups, its size."""

from ...ir import builtins, llvm, preconditions
from ...ir.analysis.cfg import unify_returns
from ...ir.analysis.launch_freedom import prefers_first_dimension, tells_groups_apart
from ...ir.analysis.resizable_launches import find_resizing
from ...ir.analysis.stride_loops import has_stride_loops
from ...ir.model import Module
from ...ir.neutral import NeutralModule
from ...ir.parser import read_module
from ...ir.passes.indices import resolve_indices
from ...ir.printer import print_module
from ...ir.reading import LOOP_FORMS, as_model
from ...ir.waiting import lines_that_wait


def _copied(module: Module) -> Module:
    copy = read_module(llvm.parse(print_module(module, builtins.declare)))
    copy.kernel.attributes = llvm.KERNEL_ATTRIBUTES
    return copy


def is_better_reversed(module: Module, ndim: int) -> bool:
    """Whether x should be the first dimension, as for a kernel that indexes `a[x, y]`.

    A warp is 32 threads along x, so a kernel that knows of warps keeps its order.
    """
    if ndim == 1 or module.kernel.calls(builtins.SUB_GROUP):
        return False
    copy = _copied(module)
    resolve_indices(copy.kernel, (), ndim, None)
    function = as_model(llvm.simplified(print_module(copy, builtins.declare)), LOOP_FORMS).kernel
    unify_returns(function)
    return prefers_first_dimension(function, ndim)


def needs_blocks(module: Module, ndim: int) -> bool:
    """If not, it is compiled for a plain range, which back ends may visit in any order."""
    return tells_groups_apart(module.kernel) or bool(
        lines_that_wait(module.kernel, print_module(module, builtins.declare), ndim)
    )


def resizing_of(module: Module, draft: NeutralModule) -> preconditions.Precondition:
    """`NeutralModule.resizing`, for a kernel that needs no blocks."""
    if not has_stride_loops(module.kernel):
        return ()
    found = find_resizing(_copied(module).kernel, draft.parameters, draft.ndim)
    steps = preconditions.encoded(*found) if found else ()
    return steps if len(steps) <= preconditions.MAX_STEPS else ()
