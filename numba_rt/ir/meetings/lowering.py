"""From CUDA's meetings to barriers that the whole group reaches."""

import enum

from .. import builtins
from ..analysis.cfg import ControlFlow, unify_returns
from ..analysis.divergence import UNIFORM
from ..builder import rewrite
from ..model import Function, Instruction, i64
from ..passes.barriers import blocks_apart, divergence_within, may_be_missed
from ..passes.regions import isolate_barriers
from ..types import VOID
from .convergence import IsMeeting, divergence_in_warp, leaving_branches, meet_together
from .exchanges import lower_counts, lower_warp_calls, new_start
from .roll_calls import Convergence, with_roll_calls
from .scheduling import with_scheduler
from .warp_calls import product_of


class Warps(enum.Enum):
    """What becomes of the operations of warps."""

    EMULATED = enum.auto()
    """Barriers, and accesses of the scratch."""
    WHOLE = enum.auto()
    """Calls that a whole warp makes together."""
    KEPT = enum.auto()
    """They stay as they are."""


def needs_lowering(function: Function, warps: Warps) -> bool:
    """The function must be in the loop forms."""
    has_warps = warps is not Warps.KEPT and function.calls(builtins.WARP)
    exchanges = has_warps or function.calls(builtins.BARRIER_COUNT)
    return exchanges or may_be_missed(function, builtins.BARRIER)


def lower_meetings(function: Function, ndim: int, warps: Warps) -> Function:
    """The function must be in the loop forms. Values may then go through stack slots."""

    def is_meeting(call: Instruction) -> bool:
        of_warp = call.calls(builtins.WARP) or call.callee == builtins.YIELD
        return call.calls(builtins.BARRIER) or (of_warp and warps is not Warps.KEPT)

    unify_returns(function)
    if warps is Warps.WHOLE:
        function = with_scheduler(
            function, ndim, is_meeting, warps_are_gangs=True, lanes_agree=False
        )
    else:
        function = _with_whole_group(function, ndim, is_meeting)
    lower_counts(function)
    if warps is Warps.EMULATED:
        lower_warp_calls(function, ndim)
    return function


def _with_whole_group(function: Function, ndim: int, is_meeting: IsMeeting) -> Function:
    flow, blocks = ControlFlow(function), function.blocks
    meetings = list(filter(is_meeting, function.instructions()))
    if flow.is_reducible and not function.calls(builtins.YIELD):
        apart = blocks_apart(function, flow)
        if not any(is_meeting(i) for label in apart for i in blocks[label].instructions):
            return function
        divergence = divergence_within(function, flow)
        if meet_together(function, flow, divergence, is_meeting):
            uniform = {v for v in function.definitions() if divergence.lane_stride(v) == UNIFORM}
            leaving = leaving_branches(function, flow, divergence, is_meeting)
            return with_roll_calls(function, ndim, is_meeting, Convergence(uniform, leaving))
    if all(call.calls(builtins.BARRIER) for call in meetings):
        return with_roll_calls(function, ndim, is_meeting, None) if meetings else function
    agree = _lanes_agree(function, ndim)
    return with_scheduler(function, ndim, is_meeting, warps_are_gangs=False, lanes_agree=agree)


def _lanes_agree(function: Function, ndim: int) -> bool:
    """Whether those of a warp's lanes that stand at no barrier always stand at the same call."""
    isolate_barriers(function)
    flow = ControlFlow(function)
    if not flow.is_reducible or function.calls(builtins.YIELD):
        return False
    divergence = divergence_in_warp(function, flow, ndim)
    return meet_together(function, flow, divergence, lambda call: call.calls(builtins.WARP))


def refuse_several_groups(function: Function, ndim: int) -> None:
    """For a back end that has no barrier across groups. A grid of one block needs none."""
    calls = [i for i in function.instructions() if i.callee == builtins.GRID_BARRIER]
    if not calls:
        return
    rewrite(function, lambda _, call: call in calls or None)
    start, join = new_start(function)
    is_alone = start.compare("eq", product_of(start, "group_count", ndim), i64(1))
    start.branch(is_alone, alone := function.new_block(), refused := function.new_block())
    start.block = refused
    start.call(builtins.RAISE, VOID, calls[0].operands[0], i64(0))
    start.emit("ret", VOID)
    start.block = alone
    join()
