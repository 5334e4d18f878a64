"""The operations of warps. csrc/backends/host/warps.c decides which lanes meet."""

from ....ir import builtins
from ....ir.builder import Builder, rewrite
from ....ir.builtins import WARP_SIZE
from ....ir.constants import zero
from ....ir.meetings.warp_calls import Kind, kind_of, mode_of, source_lane
from ....ir.model import FALSE, TRUE, Function, Instruction, Value, i32, i64
from ....ir.types import I1, I32, I64, PTR, VOID
from .work_item import SUB_GROUP_SIZE, member

MEET_WARP = f"{builtins.PREFIX}meet_warp"
"""`void meet_warp()`: the lane waits for those that it has `awaited`, and then has their offers."""


def lower_warp_calls(function: Function) -> None:
    rewrite(function, _lower)


def _widened(builder: Builder, value: Value) -> Value:
    return value if value.type == I64 else builder.emit("zext", I64, value)


def _lower(builder: Builder, call: Instruction) -> Value | bool | None:
    if not (kind := kind_of(call)):
        return None
    mask, value = (*call.operands, i32(0), i32(0))[:2]
    awaited = builder.binary("or", _widened(builder, mask), i64(kind << 32))
    builder.store(awaited, member(builder, "awaited"))
    builder.store(_widened(builder, value), member(builder, "offer"))
    builder.call(MEET_WARP, VOID)
    if kind is Kind.SYNC:
        return True
    present = builder.emit("trunc", I32, builder.load(I64, member(builder, "present")))
    if kind is Kind.ACTIVE:
        return present

    first = builder.binary(
        "mul", builder.load(I64, member(builder, "sub_group_id")), i64(SUB_GROUP_SIZE)
    )
    skipped = builder.binary("and", first, i64(WARP_SIZE - 1))
    offers = builder.load(PTR, member(builder, "lanes"))
    offers = builder.element(I64, offers, builder.binary("sub", i64(0), skipped))
    if kind is not Kind.SHUFFLE:
        wanted = _widened(builder, TRUE if kind is Kind.BALLOT else value)
        return _lanes_with(builder, wanted, offers, builder.binary("and", mask, present))
    lane = builder.binary("add", skipped, builder.load(I64, member(builder, "sub_group_local_id")))
    source = source_lane(builder, mode_of(call), builder.emit("trunc", I32, lane), call.operands[2])

    def read() -> Value:
        offer = builder.load(I64, builder.element(I64, offers, _widened(builder, source)))
        return offer if call.type == I64 else builder.emit("trunc", call.type, offer)

    is_there = builder.emit("trunc", I1, builder.binary("lshr", present, source))
    return builder.either(is_there, read, lambda: zero(call.type))


def _lanes_with(builder: Builder, wanted: Value, offers: Value, among: Value) -> Value:
    """Those that have offered it. Lanes above the last of `among` may not exist."""
    rest = builder.call("llvm.ctlz", I32, among, FALSE)
    count = _widened(builder, builder.binary("sub", i32(WARP_SIZE), rest))
    builder.store(i32(0), found := builder.variable(I32))
    with builder.for_range(i64(0), count) as lane:
        is_same = builder.compare(
            "eq", builder.load(I64, builder.element(I64, offers, lane)), wanted
        )
        bit = builder.binary(
            "shl", builder.emit("zext", I32, is_same), builder.emit("trunc", I32, lane)
        )
        builder.store(builder.binary("or", builder.load(I32, found), bit), found)
    return builder.binary("and", builder.load(I32, found), among)
