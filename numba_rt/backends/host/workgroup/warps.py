"""A phase that has operations of warps runs each warp as one gang."""

from ....ir import builtins
from ....ir.analysis.cfg import ControlFlow
from ....ir.builder import Builder, rewrite
from ....ir.meetings.convergence import divergence_in_warp, meet_together
from ....ir.meetings.warp_calls import waits_for_lanes
from ....ir.model import Function, Instruction, Value
from ....ir.types import I64


def can_run_as_gangs(phases: list[Function], ndim: int) -> bool:
    """Whether lanes that run in lockstep are sure to meet all those that they would wait for."""
    if not any(phase.calls(builtins.WARP) for phase in phases):
        return True
    flows = {phase: ControlFlow(phase) for phase in phases}
    return all(flow.is_reducible for flow in flows.values()) and all(
        meet_together(phase, flow, divergence_in_warp(phase, flow, ndim), waits_for_lanes)
        for phase, flow in flows.items()
        if phase.calls(builtins.WARP)
    )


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
