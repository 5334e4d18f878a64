"""A phase that has operations of warps runs each warp as one gang."""

from ....ir import builtins
from ....ir.analysis.cfg import ControlFlow
from ....ir.analysis.divergence import UNIFORM, Divergence, LaneStride, Variance
from ....ir.builder import Builder, rewrite
from ....ir.builtins import WARP_SIZE
from ....ir.meetings.convergence import meet_together
from ....ir.meetings.warp_calls import same_in_all_lanes, waits_for_lanes
from ....ir.model import Function, Instruction, Value
from ....ir.types import I64

_LANE_BITS = WARP_SIZE.bit_length() - 1


def can_run_as_gangs(phases: list[Function], ndim: int) -> bool:
    """Whether lanes that run in lockstep are sure to meet all those that they would wait for."""
    if not any(phase.calls(builtins.WARP) for phase in phases):
        return True
    flows = {phase: ControlFlow(phase) for phase in phases}
    return all(flow.is_reducible for flow in flows.values()) and all(
        meet_together(phase, flow, _divergence_in_warp(phase, flow, ndim), waits_for_lanes)
        for phase, flow in flows.items()
        if phase.calls(builtins.WARP)
    )


def _divergence_in_warp(function: Function, flow: ControlFlow, ndim: int) -> Divergence:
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


def follow_linear_ids(phase: Function, ndim: int) -> None:
    """Afterwards the last dimension's local id stands for the linear id: see `Plan.is_warp`."""
    if ndim == 1 or not phase.calls(builtins.WARP):
        return

    def answer(builder: Builder, call: Instruction) -> Value | None:
        name, dimension = builtins.query_of(call) or ("", 0)
        if name not in ("local_id", "global_id"):
            return None

        def ask(query: str, dimension: int) -> Value:
            return builder.call(builtins.query_name(query, dimension), I64)

        own = ask("local_id", ndim - 1)
        for inner in range(ndim - 1, dimension, -1):
            own = builder.binary("udiv", own, ask("local_size", inner))
        size = ask("local_size", dimension)
        own = builder.binary("urem", own, size) if dimension else own
        if name == "local_id":
            return own
        return builder.binary("add", builder.binary("mul", ask("group_id", dimension), size), own)

    rewrite(phase, answer)
