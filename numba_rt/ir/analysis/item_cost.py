"""How much one work-item does, by which a back end judges what a thread is worth waking for."""

from collections.abc import Callable

from ..model import Function, Instruction
from .cfg import ControlFlow

_CALL_COST = 20


def item_cost(function: Function, is_cheap: Callable[[Instruction], bool] = lambda _: False) -> int:
    """In instructions, over all branches. Zero if there is no bound, as with a loop.

    A call counts as a math function would, unless it `is_cheap`.
    """
    if ControlFlow(function).has_cycles:
        return 0
    instructions = function.instructions()
    return sum(_CALL_COST if i.opcode == "call" and not is_cheap(i) else 1 for i in instructions)
