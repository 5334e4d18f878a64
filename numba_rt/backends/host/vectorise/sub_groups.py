"""Collectives over a sub-group, which on the host is one gang."""

from ....ir import builtins, constants
from ....ir.builder import Builder
from ....ir.model import Value, i32
from ....ir.types import I32, Type
from .lanes import Mask, VectorBuilder

_INTRINSICS = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"} | {
    n: n for n in ("smin", "smax", "umin", "umax")
}
_FLOAT_IDENTITIES = {
    "fadd": "-0.0",
    "fmul": "1.0",
    "fminimum": "0x7FF0000000000000",
    "fmaximum": "0xFFF0000000000000",
}
_NAN = "0x7FF8000000000000"


def identity(operation: str, type_: Type) -> Value:
    if type_.is_float:
        return Value(type_, _FLOAT_IDENTITIES.get(operation, _NAN))
    half = 1 << type_.bits - 1
    values = {"mul": 1, "and": -1, "umin": -1, "smin": half - 1, "smax": -half}
    return Value(type_, str(values.get(operation, 0)))


def combined(builder: Builder, operation: str, left: Value, right: Value) -> Value:
    if operation in _INTRINSICS:
        return builder.call(f"llvm.{_INTRINSICS[operation]}", left.type, left, right)
    return builder.binary(operation, left, right)


def collective(
    builder: VectorBuilder, call: builtins.SubGroupCall, operands: list[Value], mask: Mask
) -> Value:
    """The first operand is a vector; a lane's number may be a scalar."""
    values, lanes = operands[0], range(builder.width)
    if call.kind == "shuffle":
        return _shuffle(builder, *operands)
    kind, operation = call
    nothing = builder.splat(identity(operation, values.type.scalar))
    values = builder.select(mask, values, nothing) if mask else values
    for distance in (1 << step for step in range(builder.width.bit_length() - 1)):
        if kind == "reduce":
            partners = builder.shuffle([lane ^ distance for lane in lanes], values)
        else:
            earlier = [lane - distance if lane >= distance else builder.width for lane in lanes]
            partners = builder.shuffle(earlier, values, nothing)
        values = combined(builder, operation, partners, values)
    return builder.splat(builder.lane(values, i32(0))) if kind == "reduce" else values


def _shuffle(builder: VectorBuilder, values: Value, sources: Value) -> Value:
    if sources.type == I32:
        return builder.splat(builder.lane(values, sources))
    result = constants.poison(values.type)
    for lane in map(i32, range(builder.width)):
        chosen = builder.lane(values, builder.lane(sources, lane))
        result = builder.emit("insertelement", values.type, result, chosen, lane)
    return result
