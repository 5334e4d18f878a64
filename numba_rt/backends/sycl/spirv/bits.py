"""LLVM's integer intrinsics, which its own optimiser brings in, as plain instructions."""

import functools

from ....ir import builtins
from ....ir.attributes import IntPredicate, Relation
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value

_CHOICES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}


def expand_integer_intrinsics(function: Function) -> None:
    rewrite(function, _expand)


def _expand(builder: Builder, call: Instruction) -> Value | None:
    name, type_ = builtins.math_function(call), call.type
    if (
        name is None
        or not type_.is_integer
        or not call.operands
        or not call.operands[0].type.is_integer
    ):
        return None
    (a, b, *rest), width = [*call.operands, call.operands[0]], type_.bits

    def number(value: int) -> Value:
        return Value(type_, str(value))

    def reversed_in_units(bits: int) -> Value:
        def moved(shift: int) -> Value:
            unit = builder.binary(
                "and", builder.binary("lshr", a, number(shift)), number(2**bits - 1)
            )
            return builder.binary("shl", unit, number(width - bits - shift))

        return functools.reduce(
            functools.partial(builder.binary, "or"), map(moved, range(0, width, bits))
        )

    match name:
        case "smin" | "smax" | "umin" | "umax":
            return builder.select(builder.compare(_CHOICES[name], a, b), a, b)
        case "abs":
            negated = builder.binary("sub", number(0), a)
            return builder.select(builder.compare("slt", a, number(0)), negated, a)
        case "scmp" | "ucmp":
            unless_less = builder.select(builder.compare("eq", a, b), number(0), number(1))
            less = IntPredicate.of(Relation.LT, signed=name == "scmp")
            return builder.select(builder.compare(less, a, b), number(-1), unless_less)
        case "bswap" | "bitreverse":
            return reversed_in_units(8 if name == "bswap" else 1)
        case "fshl" | "fshr":
            count = builder.binary("urem", rest[0], number(width))
            other = builder.binary("sub", number(width), count)
            left, right = (count, other) if name == "fshl" else (other, count)
            joined = builder.binary(
                "or", builder.binary("shl", a, left), builder.binary("lshr", b, right)
            )
            return builder.select(
                builder.compare("eq", count, number(0)), a if name == "fshl" else b, joined
            )
        case "uadd.sat":
            total = builder.binary("add", a, b)
            return builder.select(builder.compare("ult", total, a), number(-1), total)
        case "usub.sat":
            return builder.select(
                builder.compare("ult", a, b), number(0), builder.binary("sub", a, b)
            )
        case "sadd.sat" | "ssub.sat":
            result, half = (
                builder.binary("add" if name == "sadd.sat" else "sub", a, b),
                2 ** (width - 1),
            )
            should_fall = builder.compare("slt" if name == "sadd.sat" else "sgt", b, number(0))
            overflows = builder.binary("xor", should_fall, builder.compare("slt", result, a))
            limit = builder.select(should_fall, number(-half), number(half - 1))
            return builder.select(overflows, limit, result)
    return None
