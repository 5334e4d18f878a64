"""Checks in a gang. If one fails in any lane, the thread leaves all of its span of work.

So lanes never part at a check, and a loop or a barrier behind it is as fast as without.
"""

from ....ir.analysis.divergence import UNIFORM, is_linear
from ....ir.builder import Builder
from ....ir.model import FALSE, TRUE, Function, Instruction, Value
from ....ir.passes.implicit_arguments import report_index
from ....ir.types import I1, I32, I64, PTR, VOID
from .lanes import LaneValues, Mask, VectorBuilder
from .stride_guards import StrideGuards

_REPORT = "report_index"


def reporting_function() -> Function:
    """What a gang calls. It takes the operands of a check that follow its condition."""
    types = {"buffer": PTR, "code": I32, "item": I64, "index": I64, "extent": I64}
    function = Function(_REPORT, [Value(type_, f"%{name}") for name, type_ in types.items()])
    function.attributes = ("cold", "noinline", "nounwind")
    builder = Builder(function, function.new_block())
    report_index(builder, *function.parameters)
    builder.emit("ret", VOID)
    return function


def stop_gang(builder: Builder) -> None:
    """A gang that can stop returns whether it has. What is emitted next never runs."""
    builder.emit("ret", VOID, TRUE)
    builder.block = builder.function.new_block()


def emit_check(builder: VectorBuilder, values: LaneValues, check: Instruction, mask: Mask) -> None:
    holds, *report = check.operands

    def seldom(condition: Value) -> Value:
        return builder.call("llvm.expect", I1, condition, FALSE)

    if builder.width == 1 or values.lane_stride(holds) == UNIFORM:
        with builder.if_then(seldom(builder.binary("xor", values.first(holds), TRUE))):
            _report(builder, values, report, mask or builder.all_lanes)
        return
    # Where indices rise from lane to lane, the first and the last lane mostly settle it.
    is_open = builder.binary("xor", StrideGuards(builder, values).surely(holds, True), TRUE)
    with builder.if_then(is_open):
        failed = builder.within(
            mask, builder.binary("xor", values.vector(holds), builder.all_lanes)
        )
        with builder.if_then(seldom(builder.any(failed))):
            _report(builder, values, report, failed)


def _report(
    builder: VectorBuilder, values: LaneValues, operands: list[Value], lanes: Value
) -> None:
    """For the first of these lanes."""
    if builder.width == 1:
        builder.call(_REPORT, VOID, *map(values.first, operands))
    else:
        bits = builder.bits(lanes)
        lane = builder.call("llvm.cttz", bits.type, bits, TRUE)
        lane = lane if lane.type == I64 else builder.emit("zext", I64, lane)
        builder.call(_REPORT, VOID, *(_in_lane(builder, values, v, lane) for v in operands))
    stop_gang(builder)


def _in_lane(builder: VectorBuilder, values: LaneValues, value: Value, lane: Value) -> Value:
    if values.lane_stride(value) == UNIFORM:
        return values.first(value)
    if is_linear(values.lane_stride(value)) and value.type == I64:
        return builder.binary(
            "add", values.first(value), builder.binary("mul", values.stride(value), lane)
        )
    return builder.reader(values.vector(value))(lane)
