"""Chooses how a work-item's function is spread over vector lanes."""

from dataclasses import dataclass, field

from ....ir import builtins
from ....ir.analysis.cfg import ControlFlow, Loop
from ....ir.analysis.divergence import UNIFORM, acts_for_each_lane, is_dense, is_linear
from ....ir.builtins import WARP_SIZE
from ....ir.meetings.scheduling import is_scheduled
from ....ir.meetings.spinning import spinning_headers
from ....ir.model import Function, Instruction
from ....ir.types import F64, I16
from ..machine import host_cpu
from .costs import Lanes, enclosing_loops, scalar_cost, streams
from .vector_math import has_vector_math

# Another plan must promise this gain over lanes along the last dimension.
_MARGIN = 1.15
_MAX_GANG = 64  # csrc/backends/host/backend.c keeps spans to multiples of it
_CACHE_LINE = 64  # bytes
_MAX_WIDENED_SIZE = 400  # instructions
_SHORT_KERNEL = 120  # instructions; such a kernel waits for memory, so a gang should fill a line
_SHORT_PHASE = 60  # instructions; such a phase spends most of its time on a gang's scalar work

_TANGLED = "one of its loops can be entered in two places"
_COSTLY = "gathers, scatters or calls for single lanes would cost more than vectors gain"
_ALIKE = "it tells only groups apart, so all the work-items of a group do the same"


@dataclass(frozen=True)
class Plan:
    dimension: int
    """Lanes go along it."""
    width: int
    """Of a gang; 1 for scalar code."""
    full_width: int
    """Of a gang without idle lanes. Several vectors keep the CPU busy while each waits."""
    tiles_across: int | None = None
    """A dimension along which neighbouring gangs share cache lines, and so should run together."""
    has_vector_loops: bool = False
    """Whether LLVM is to vectorise the scalar code's innermost loops."""
    is_warp: bool = False
    """If so, lanes follow the group's linear ids, and go on from one line to the next."""
    is_masked: bool = False
    """If so, one function serves full gangs too. That halves a long compilation."""
    reason: str = field(default="", compare=False)
    """Why it is scalar code."""


def natural_width(functions: list[Function]) -> int:
    """One or two registers for each value: more would spill, fewer would leave the CPU idle."""
    if not all(ControlFlow(function).is_reducible for function in functions):
        return 1  # the vectoriser needs loops that have one entry
    has_doubles = any(i.type == F64 for function in functions for i in function.instructions())
    return 16 if host_cpu().vector_bits >= (512 if has_doubles else 256) else 8


def plan_range(item: Function, ndim: int) -> Plan:
    width, flow = natural_width([item]), ControlFlow(item)
    if width == 1:
        return Plan(ndim - 1, 1, 1, reason=_TANGLED)
    views = [Lanes(item, flow, dimension, width) for dimension in range(ndim)]
    costs = {view: view.cost() * (1 if view is views[-1] else _MARGIN) for view in views[::-1]}
    best = min(costs, key=costs.__getitem__)
    across = next((v.dimension for v in costs if v is not best and _shares_lines(best, v)), None)
    if _MARGIN * scalar_cost(item, flow) < best.cost():
        return _scalar_plan(item, flow, best.dimension, across)
    return Plan(best.dimension, width, width * _interleaving(best), across)


def plan_phases(phases: list[Function], ndim: int, *, spins: bool = False) -> list[Plan]:
    """Lanes follow the last dimension, as the frame's arrays do. If the kernel `spins` on a lock,
    that phase has no lanes, since one would wait for its neighbour for ever."""
    width = natural_width(phases)
    usual = Plan(ndim - 1, width, width, reason=_TANGLED * (width == 1))
    if width == 1 or any(map(_uses_sub_groups, phases)):
        return [usual] * len(phases)

    if len(phases) == 1 and not spins and _tells_only_groups_apart(phases[0]):
        return [_scalar_plan(phases[0], ControlFlow(phases[0]), ndim - 1, None, _ALIKE)]

    def plan(phase: Function) -> Plan:
        if phase.calls(builtins.WARP):
            is_masked = is_scheduled(phase)
            return Plan(ndim - 1, WARP_SIZE, WARP_SIZE, is_warp=True, is_masked=is_masked)
        if spins and spinning_headers(phase):
            return Plan(ndim - 1, 1, 1, reason="it spins on a lock")
        flow = ControlFlow(phase)
        lanes = Lanes(phase, flow, ndim - 1, width)
        if _MARGIN * scalar_cost(phase, flow) < lanes.cost():
            is_alone = len(phases) == 1  # LLVM's vectoriser is on for all phases or for none
            return (
                _scalar_plan(phase, flow, ndim - 1, None)
                if is_alone
                else Plan(ndim - 1, 1, 1, reason=_COSTLY)
            )
        if ndim > 1:  # such a group is seldom long enough for a wider gang
            return usual
        return Plan(0, width, width * _interleaving(lanes, between_barriers=len(phases) > 1))

    return [plan(phase) for phase in phases]


def _tells_only_groups_apart(function: Function) -> bool:
    """All of a group would do the same, so it is meant for groups of one work-item."""
    asked = {query[0] for i in function.instructions() if (query := builtins.query_of(i))}
    has_lanes = not asked.isdisjoint(builtins.ITEM_QUERIES) or function.calls(builtins.WARP)
    return "group_id" in asked and not has_lanes


def _uses_sub_groups(function: Function) -> bool:
    """Its queries or its collectives. A kernel with warps has neither."""
    return function.calls(builtins.SUB_GROUP.rstrip(".")) and not function.calls(builtins.WARP)


def _scalar_plan(
    function: Function, flow: ControlFlow, dimension: int, across: int | None, reason: str = _COSTLY
) -> Plan:
    """LLVM vectorises only loops with no branch inside, as it may move a masked load past a store.

    If a work-item has no loop, that of the work-items is the innermost.
    """
    headers = flow.loops.keys()
    innermost = [loop for loop in flow.loops.values() if len(loop.body & headers) == 1]
    is_plain = all(len(loop.body) == 1 for loop in innermost)
    has_streams = any(streams(function, flow, loop) for loop in innermost)
    is_straight = all(len(block.successors) < 2 for block in function.blocks.values())
    return Plan(dimension, 1, 1, across, is_plain and (has_streams or is_straight), reason=reason)


def _shares_lines(lanes: Lanes, other: Lanes) -> bool:
    """As neighbouring gangs do in a transposition, and in a matrix product."""
    for (label, _, stride, size), (*_, across, _) in zip(
        lanes.accesses(), other.accesses(), strict=True
    ):
        if is_linear(stride) and not is_dense(stride, size) and is_dense(across, size):
            return True
        if stride != UNIFORM and across == UNIFORM and enclosing_loops(lanes.flow, label):
            return True
    return False


def _interleaving(lanes: Lanes, *, between_barriers: bool = False) -> int:
    """How many gangs should run as one. That hides the latency of a loop or of a math function,
    and shares the scalar work."""
    function, loops = lanes.function, lanes.flow.loops.values()
    instructions = list(function.instructions())
    # The stack holds a private array for each lane.
    if len(instructions) > _MAX_WIDENED_SIZE or any(i.opcode == "alloca" for i in instructions):
        return 1
    busy = {label for loop in loops for label in loop.body} or function.blocks.keys()
    if any(
        label in busy and not is_dense(stride, size) for label, _, stride, size in lanes.accesses()
    ):
        return 1
    work = [i for label in busy for i in function.blocks[label].instructions]
    if any(acts_for_each_lane(i) and not builtins.query_of(i) for i in work):
        return 1
    if not loops and between_barriers and len(instructions) <= _SHORT_PHASE:
        return 4 if host_cpu().vector_bits == 512 else 2
    if not loops and len(instructions) <= _SHORT_KERNEL and any(map(_stores_two_bytes, work)):
        return _CACHE_LINE // 2 // lanes.width
    if not loops:
        return 2 if any(has_vector_math(builtins.math_function(i), i.type) for i in work) else 1
    needed = max(_registers(lanes, loop) for loop in loops)
    available = 32 if host_cpu().vector_bits == 512 else 16
    # The longer a gang is, the longer its lanes wait for the last one to leave a loop.
    most = 2 if lanes.divergence.loops else _MAX_GANG // lanes.width
    return next((n for n in (4, 2) if n <= most and n * needed <= available), 1)


def _stores_two_bytes(instruction: Instruction) -> bool:
    return instruction.opcode == "store" and instruction.operands[0].type == I16


def _registers(lanes: Lanes, loop: Loop) -> int:
    """The vector registers that a loop holds throughout, and two to work with."""
    inside = [i for label in loop.body for i in lanes.function.blocks[label].instructions]
    held = {v for i in inside if i.opcode != "phi" for v in i.operands} - {i.result for i in inside}
    held |= {phi.result for phi in lanes.function.blocks[loop.header].phis if phi.result}
    size = sum(v.type.size for v in held if not is_linear(lanes.lane_stride(v)))
    return 2 + -(-8 * size * lanes.width // host_cpu().vector_bits)
