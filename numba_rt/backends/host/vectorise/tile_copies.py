"""Copies of tiles. A group's first gang makes them, as one thread and not lane by lane."""

from ....ir import builtins
from ....ir.analysis.tile_rows import RowCopy
from ....ir.builder import Builder, rewrite
from ....ir.model import FALSE, Function, Instruction, Value, i32, i64
from ....ir.types import I64, PTR, VOID
from .lanes import LaneValues, VectorBuilder


def choose_copiers(function: Function) -> None:
    def answer(builder: Builder, call: Instruction) -> Value | None:
        if not call.calls(builtins.IS_COPIER):
            return None
        gang = builder.call(builtins.query_name("sub_group_id", 0), I64)
        return builder.compare("eq", gang, i64(0))

    rewrite(function, answer)


def copy_row(builder: VectorBuilder, values: LaneValues, call: Instruction) -> None:
    """The lanes agree on the operands, even where the compiler cannot see it."""

    def of_first_lane(operand: Value) -> Value:
        value = values.natural(operand)
        if not value.type.is_vector:
            return value
        scalar = builder.lane(value, i32(0))
        return builder.pointers(scalar) if operand.type == PTR else scalar

    row = RowCopy(call, [of_first_lane(operand) for operand in call.operands])
    itemsize = i64(row.itemsize)

    def as_bytes() -> None:
        size = builder.binary("mul", row.count, itemsize)
        builder.call("llvm.memcpy", VOID, row.dst, row.src, size, FALSE)

    def by_element() -> None:
        with builder.for_range(i64(0), row.count) as index:
            row.copy_element(builder, index)

    is_dense = (builder.compare("eq", step, itemsize) for step in (row.dst_stride, row.src_stride))
    builder.choose(builder.binary("and", *is_dense), as_bytes, by_element)
