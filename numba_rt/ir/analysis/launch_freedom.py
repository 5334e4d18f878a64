"""How far the compiler may choose how a CUDA kernel's threads are laid out.

CUDA makes each launch one of blocks, with x as the fastest axis, even if the kernel cannot tell.
"""

from .. import builtins
from ..model import Function
from ..types import LOCAL_PTR
from .cfg import ControlFlow
from .divergence import Divergence, is_dense, query_seeds
from .pointer_origins import memories_of

_ROUNDS = 8  # that a loop is taken to make
_MARGIN = 1.3
_GROUP_CALLS = (builtins.BARRIER, builtins.SUB_GROUP, builtins.SCRATCH)


def tells_groups_apart(function: Function) -> bool:
    """Whether it would notice if it were launched over a plain range."""
    asked = {query[0] for i in function.instructions() if (query := builtins.query_of(i))}
    has_local_memory = any(parameter.type == LOCAL_PTR for parameter in function.parameters)
    cooperates = has_local_memory or any(map(function.calls, _GROUP_CALLS))
    return cooperates or not asked <= {"global_id", "global_size"}


def prefers_first_dimension(function: Function, ndim: int) -> bool:
    """Whether far more of its accesses are dense along the first dimension than along the last.

    The function must be as `Divergence` needs it, and its indices resolved.
    """
    flow = ControlFlow(function)
    first = query_seeds(function, builtins.rising_queries(0))
    if not flow.is_reducible or not any(first.values()):
        return False
    definitions = function.definitions()

    def scattered_accesses(dimension: int) -> int:
        seeds = query_seeds(function, builtins.rising_queries(dimension))
        lane_stride, count = Divergence(function, flow, seeds).lane_stride, 0
        for label in flow.order:
            depth = sum(label in loop.body for loop in flow.loops.values())
            for access in function.blocks[label].instructions:
                if access.opcode not in ("load", "store"):
                    continue
                pointer, element = access.operands[-1], access.result or access.operands[0]
                is_private = memories_of(pointer, definitions) == {"private"}
                if not is_private and not is_dense(lane_stride(pointer), element.type.size):
                    count += _ROUNDS**depth
        return count

    return _MARGIN * scattered_accesses(0) < scattered_accesses(ndim - 1)
