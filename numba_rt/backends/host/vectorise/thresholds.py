"""Comparisons of a rising id with one bound, such as `i < n`.

The bound is reduced to a lane's number, so that the vectors are of small integers and not of ids.
Ids are far from overflowing, also in idle lanes.
"""

from ....ir.model import Value, i64
from .lanes import VectorBuilder


def compare_ids(builder: VectorBuilder, predicate: str, first: Value, bound: Value) -> Value:
    """`first + lane` against `bound`, for each lane."""
    sign = "u" if predicate[0] == "u" else "s"
    is_below = builder.compare(f"{sign}lt", bound, first)
    distance = builder.binary("sub", bound, first)
    beyond = builder.call("llvm.umin", "i64", distance, i64(builder.width))
    type_ = f"i{min(32, 512 // builder.width)}"
    lane = builder.emit("trunc", type_, builder.select(is_below, i64(-1), beyond))
    signed = predicate if predicate in ("eq", "ne") else f"s{predicate[1:]}"
    numbers = builder.constants(type_, range(builder.width))
    return builder.compare(signed, numbers, builder.splat(lane))
