"""Whether the work-items that have not returned always come to a meeting together."""

from collections.abc import Callable

from .. import builtins
from ..analysis.cfg import ControlFlow
from ..analysis.divergence import UNIFORM, Divergence, LaneStride, Variance
from ..builtins import WARP_SIZE
from ..model import Function, Instruction, Value
from ..passes.regions import is_barrier
from .warp_calls import same_in_all_lanes

IsMeeting = Callable[[Instruction], bool]

_LANE_BITS = WARP_SIZE.bit_length() - 1


def _blocks_with(function: Function, is_wanted: IsMeeting) -> set[str]:
    blocks = function.blocks.values()
    return {block.label for block in blocks if any(map(is_wanted, block.instructions))}


def _leading_to_meetings(function: Function, is_meeting: IsMeeting) -> set[str]:
    """The blocks from whose start one may follow, with no other barrier before it."""
    blocks = function.blocks
    ends = _blocks_with(function, lambda call: is_barrier(call) and not is_meeting(call))
    ahead, count = _blocks_with(function, is_meeting) - ends, 0
    while count != (count := len(ahead)):
        ahead |= {
            label for label in blocks if not ahead.isdisjoint(blocks[label].successors)
        } - ends
    return ahead


def leaving_branches(
    function: Function, flow: ControlFlow, divergence: Divergence, is_meeting: IsMeeting
) -> list[Instruction]:
    """Those behind which only part of a group may come to a meeting."""
    meetings = _blocks_with(function, is_meeting)

    def is_leaving(label: str) -> bool:
        loops = (flow.loops[header] for header in divergence.loops)
        regions = [divergence.region_of(loop) for loop in loops if label in loop.body]
        regions.append(divergence.region_after(label))
        return any(not meetings.isdisjoint(region.blocks) for region in regions)

    return [function.blocks[label].terminator for label in filter(is_leaving, divergence.branches)]


def meet_together(
    function: Function, flow: ControlFlow, divergence: Divergence, is_meeting: IsMeeting
) -> bool:
    """Whether those that part at a branch join again before any comes to a meeting, unless they
    have none ahead. The function must be reducible, and a barrier that is no meeting must start
    its block."""
    blocks, meetings = function.blocks, _blocks_with(function, is_meeting)
    ahead = _leading_to_meetings(function, is_meeting)

    def rejoin_in_time(branch: str) -> bool:
        pending = ahead.intersection(blocks[branch].successors)
        if len(pending) < 2:
            return True
        pending.clear()
        label = branch
        while True:
            for target in ahead.intersection(blocks[label].successors):
                if (loop := flow.loop_continued_by(label, target)) is None:
                    pending.add(target)
                elif branch in loop.body:  # some go round again, while others have left
                    if not meetings.isdisjoint(loop.body):
                        return False
                    pending |= ahead & loop.exits
            if len(pending) < 2:
                return True
            pending.remove(label := min(pending, key=flow.position.__getitem__))
            if label in meetings:
                return False

    return all(map(rejoin_in_time, divergence.branches))


def divergence_in_warp(function: Function, flow: ControlFlow, ndim: int) -> Divergence:
    """What may differ between two lanes of a warp."""
    seeds: dict[Value, LaneStride] = dict.fromkeys(same_in_all_lanes(function), UNIFORM)
    positions: set[Value] = set()  # the linear id in the group, in any width
    for value, definition in function.definitions().items():
        first = next(iter(definition.operands), None)
        if query := builtins.query_of(definition):
            seeds[value] = Variance.IRREGULAR if query[0] in builtins.ITEM_QUERIES else UNIFORM
            positions.update([value] * (query[0] == "local_id" and ndim == 1))
        elif first in positions and definition.opcode in ("trunc", "zext", "sext"):
            positions.update([value] * (value.type.bits >= 16))
        elif first in positions and _ignores_lane(definition):
            seeds[value] = UNIFORM
    return Divergence(function, flow, seeds)


def _ignores_lane(use: Instruction) -> bool:
    """Whether it takes no notice of its first operand's low bits, as `tid // 32` and `tid < 64`."""
    if len(use.operands) != 2 or (constant := use.operands[1].integer) is None:
        return False
    if use.opcode in ("lshr", "ashr"):
        return constant >= _LANE_BITS
    if use.opcode == "icmp" and not use.int_predicate.relation.is_equality:
        return (constant + (use.int_predicate.relation in ("le", "gt"))) % WARP_SIZE == 0
    return use.opcode in ("and", "udiv", "sdiv") and constant % WARP_SIZE == 0
