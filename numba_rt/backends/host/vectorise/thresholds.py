"""Comparisons of a rising id with one bound, such as `i < n`.

The bound is reduced to a lane's number, so that the vectors are of small integers and not of ids.
Ids are far from overflowing, also in idle lanes.
"""

from ....ir.attributes import IntPredicate, Relation
from ....ir.model import Value, i64
from ....ir.types import I64, IntType
from .lanes import VectorBuilder


def compare_ids(
    builder: VectorBuilder, predicate: IntPredicate, first: Value, bound: Value
) -> Value:
    """`first + lane` against `bound`, for each lane."""
    less = IntPredicate.of(Relation.LT, signed=not predicate.is_unsigned)
    is_below = builder.compare(less, bound, first)
    distance = builder.binary("sub", bound, first)
    beyond = builder.call("llvm.umin", I64, distance, i64(builder.width))
    type_ = IntType(min(32, 512 // builder.width))
    lane = builder.emit("trunc", type_, builder.select(is_below, i64(-1), beyond))
    signed = IntPredicate.of(predicate.relation, signed=True)
    numbers = builder.numbers(type_, range(builder.width))
    return builder.compare(signed, numbers, builder.splat(lane))
