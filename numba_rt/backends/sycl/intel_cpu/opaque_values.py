"""Values that the driver's optimiser cannot see through."""

import functools

from ....ir import builtins
from ....ir.analysis.cfg import Loop
from ....ir.builder import Builder
from ....ir.model import Function, Instruction, Value, i64
from ....ir.types import I1, I8, I64, PTR, IntType

_UNUSED_BITS = range(builtins.ID_LIMIT.bit_length() - 1, 64)


def common_zero(builder: Builder) -> Value:
    """An i64 that seems to be the same in all work-items. No test in a kernel tells of it."""
    offset = builder.call(builtins.query_name(builtins.TILE_OFFSET, 0), I64)
    return builder.binary("lshr", offset, i64(_UNUSED_BITS[0]))


def own_zero(builder: Builder, ndim: int, variant: int) -> Value:
    """One that seems to depend on the work-item. Neighbouring variants look different."""
    ids = (builder.call(builtins.query_name("global_id", i), I64) for i in range(ndim))
    bits = functools.reduce(functools.partial(builder.binary, "or"), ids)
    # Behind `if i < 37`, the driver knows the high bits of the ids themselves.
    bits = builder.binary("shl", bits, common_zero(builder))
    return builder.binary("lshr", bits, i64(_UNUSED_BITS[variant % len(_UNUSED_BITS)]))


def changing_zero(function: Function, loop: Loop) -> Value:
    """One that seems to differ from round to round, since it is shifted in each."""
    zero = function.new_value(I64)
    phi = Instruction("phi", zero, [])
    for block in function.blocks.values():
        if loop.header in block.successors:
            with Builder.at_end(function, block) as builder:
                is_latch = block.label in loop.body
                given = builder.binary("shl", zero, i64(1)) if is_latch else common_zero(builder)
            phi.operands.append(given)
            phi.labels.append(block.label)
    function.blocks[loop.header].instructions.insert(0, phi)
    return zero


def seem_to_store(builder: Builder, never_negative: Value) -> None:
    """A branch that is never taken, and that the driver can remove no more than its operand."""
    with builder.if_then(builder.compare("slt", never_negative, i64(0))):
        builder.store(Value(I8, "0"), builder.emit("inttoptr", PTR, never_negative), alignment=1)


def opaque(builder: Builder, value: Value, zero: Value) -> Value:
    """A scalar, as if it depended on `zero`."""
    if value.type.is_pointer:
        return builder.offset(value, zero)
    if value.type == I1:
        return builder.binary("xor", value, builder.compare("ne", zero, i64(0)))
    bits = IntType(value.type.bits)
    zero = zero if bits == I64 else builder.emit("trunc", bits, zero)
    if value.type == bits:
        return builder.binary("xor", value, zero)
    mixed = builder.binary("xor", builder.emit("bitcast", bits, value), zero)
    return builder.emit("bitcast", value.type, mixed)
