"""Which kernels take turns."""

from ....ir import builtins
from ....ir.meetings.spinning import Waits
from ....ir.neutral import PROGRESS, NeutralModule
from ....ir.reading import cuda_waits


def takes_turns(module: NeutralModule) -> bool:
    """A CUDA kernel with only brief locks need not. Scalar code on all threads serves for those."""
    if f"@{builtins.GRID_BARRIER}(" in module.optimised:
        return True
    if PROGRESS not in module.needs:
        return False
    has_lanes = f"@{builtins.WARP}" in module.optimised
    is_observed = f"@{builtins.OBSERVE}(" in module.optimised
    if not (module.is_cuda and module.is_grouped) or has_lanes or is_observed:
        return True
    return cuda_waits(module) is not Waits.BRIEF_LOCKS
