"""Values that the driver's optimiser cannot see through."""

import functools

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder
from ...compiler.ir.model import Value, i64
from ...compiler.ir.tokens import size_of

_UNUSED_BITS = range(builtins.ID_LIMIT.bit_length() - 1, 64)


def common_zero(builder: Builder) -> Value:
    """An i64 that seems to be the same in all work-items. No test in a kernel tells of it."""
    offset = builder.call(builtins.query_name(builtins.TILE_OFFSET, 0), "i64")
    return builder.binary("lshr", offset, i64(_UNUSED_BITS[0]))


def own_zero(builder: Builder, ndim: int, variant: int) -> Value:
    """One that seems to depend on the work-item. Neighbouring variants look different."""
    ids = (builder.call(builtins.query_name("global_id", i), "i64") for i in range(ndim))
    bits = functools.reduce(functools.partial(builder.binary, "or"), ids)
    # Behind `if i < 37`, the driver knows the high bits of the ids themselves.
    bits = builder.binary("shl", bits, common_zero(builder))
    return builder.binary("lshr", bits, i64(_UNUSED_BITS[variant % len(_UNUSED_BITS)]))


def disguised(builder: Builder, value: Value, zero: Value) -> Value:
    """A scalar, as if it depended on `zero`."""
    if value.type.startswith("ptr"):
        return builder.offset(value, zero)
    if value.type == "i1":
        return builder.binary("xor", value, builder.compare("ne", zero, i64(0)))
    bits = value.type if value.type[0] == "i" else f"i{8 * size_of(value.type)}"
    zero = zero if bits == "i64" else builder.emit("trunc", bits, zero)
    if value.type == bits:
        return builder.binary("xor", value, zero)
    hidden = builder.binary("xor", builder.emit("bitcast", bits, value), zero)
    return builder.emit("bitcast", value.type, hidden)
