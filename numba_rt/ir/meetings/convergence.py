"""Whether the work-items that have not returned always come to a meeting together."""

from collections.abc import Callable

from ..analysis.cfg import ControlFlow
from ..analysis.divergence import Divergence
from ..model import Function, Instruction

IsMeeting = Callable[[Instruction], bool]


def meet_together(
    function: Function, flow: ControlFlow, divergence: Divergence, is_meeting: IsMeeting
) -> bool:
    """Whether those that part at a branch join again before any comes to a meeting, unless they
    have none ahead. The function must be reducible."""
    blocks = function.blocks
    meetings = {label for label in blocks if any(map(is_meeting, blocks[label].instructions))}
    ahead, count = set(meetings), 0
    while count != (count := len(ahead)):
        ahead |= {label for label in blocks if not ahead.isdisjoint(blocks[label].successors)}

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
