"""Counts and the operations of warps, through the scratch. The whole group must make each call."""

from collections.abc import Callable

from .. import builtins
from ..attributes import Atomicity, AtomicOperation, Ordering, Scope
from ..builder import Builder, rewrite
from ..builtins import WARP_SIZE
from ..constants import zero
from ..model import Function, Instruction, Value, i32, i64
from ..types import I8, I32, I64, PTR, Type
from .boards import OFFERS_OFFSET, Boards
from .warp_calls import (
    Kind,
    barrier,
    kind_of,
    mode_of,
    own_lane,
    product_of,
    source_lane,
)

_LOW_BITS = i64(0x0101010101010101)
_GATHERS_BITS = i64(0x0102040810204080)  # a product with it has each byte's low bit in its top byte


def new_start(function: Function) -> tuple[Builder, Callable[[], None]]:
    """A builder for code in front of the function's, and what joins the two."""
    first, start = function.entry, function.new_block()
    function.blocks = {start.label: start} | function.blocks
    start.instructions = [i for i in first.instructions if i.opcode == "alloca"]
    first.instructions = [i for i in first.instructions if i.opcode != "alloca"]
    builder = Builder(function, start)
    return builder, lambda: builder.jump(first)


def lower_counts(function: Function) -> None:
    if not function.calls(builtins.BARRIER_COUNT):
        return
    start, join = new_start(function)
    boards = Boards.for_counts(start)
    join()
    counted = {v for i in function.instructions() if not _tests_for_zero(i) for v in i.operands}

    def lower(builder: Builder, call: Instruction) -> Value | None:
        if call.callee != builtins.BARRIER_COUNT:
            return None
        with builder.if_then(call.operands[1]):
            if call.result in counted:
                relaxed = Atomicity(Ordering.MONOTONIC, Scope.WORK_GROUP)
                builder.atomic_update(AtomicOperation.ADD, boards.current(builder), i32(1), relaxed)
            else:
                builder.store(i32(1), boards.current(builder))
        return builder.load(I32, boards.publish(builder))

    rewrite(function, lower)


def _tests_for_zero(use: Instruction) -> bool:
    return use.predicate in ("eq", "ne") and use.operands[1].integer == 0


def lower_warp_calls(function: Function, ndim: int) -> None:
    def lower(builder: Builder, call: Instruction) -> Value | bool | None:
        if not (kind := kind_of(call)):
            return None
        if kind is Kind.SYNC:
            barrier(builder)
            return True
        warp = _Warp(builder, ndim)
        if kind is Kind.ACTIVE:
            return warp.lanes()
        mask, value = call.operands[:2]
        warp.offer(builder.emit("zext", I8, value) if kind is Kind.BALLOT else value)
        barrier(builder)
        match kind:
            case Kind.BALLOT:
                result = builder.binary("and", warp.ballot(), mask)
            case Kind.MATCH:
                result = builder.binary("and", warp.match(mask, value), mask)
            case Kind.LEAST:
                result = warp.least(mask, value)
            case _:
                lane = own_lane(builder, ndim)
                source = source_lane(builder, mode_of(call), lane, call.operands[2])
                result = warp.shuffle(value.type, source)
        barrier(builder)
        return result

    rewrite(function, lower)


class _Warp:
    def __init__(self, builder: Builder, ndim: int) -> None:
        self._builder = builder
        self._offers = builder.offset(builder.call(builtins.SCRATCH, PTR), i64(OFFERS_OFFSET))
        self._own = builtins.linear_id(builder, "local", ndim)
        self._first = builder.binary("and", self._own, i64(-WARP_SIZE))
        rest = builder.binary("sub", product_of(builder, "local_size", ndim), self._first)
        self._size = builder.call("llvm.smin", I64, rest, i64(WARP_SIZE))

    def lanes(self) -> Value:
        builder = self._builder
        beyond = builder.binary("shl", i64(1), self._size)
        return builder.emit("trunc", I32, builder.binary("sub", beyond, i64(1)))

    def offer(self, value: Value) -> None:
        self._builder.store(value, self._builder.element(value.type, self._offers, self._own))

    def _offer_of(self, type_: Type, lane: Value) -> Value:
        builder = self._builder
        position = builder.binary("add", self._first, lane)
        return builder.load(type_, builder.element(type_, self._offers, position))

    def shuffle(self, type_: Type, source: Value) -> Value:
        builder = self._builder
        source = builder.emit("zext", I64, source)
        exists = builder.compare("ult", source, self._size)
        offer = self._offer_of(type_, builder.select(exists, source, i64(0)))
        return builder.select(exists, offer, zero(type_))

    def ballot(self) -> Value:
        builder, bits = self._builder, i64(0)
        for lane in range(0, WARP_SIZE, 8):
            place = builder.offset(self._offers, builder.binary("add", self._first, i64(lane)))
            flags = builder.binary("and", builder.load(I64, place), _LOW_BITS)
            byte = builder.binary("lshr", builder.binary("mul", flags, _GATHERS_BITS), i64(56))
            bits = builder.binary("or", bits, builder.binary("shl", byte, i64(lane)))
        return builder.binary("and", builder.emit("trunc", I32, bits), self.lanes())

    def match(self, mask: Value, value: Value) -> Value:
        builder = self._builder

        def add(bits: Value, lane: Value, offer: Value) -> Value:
            bit = builder.emit("zext", I32, builder.compare("eq", offer, value))
            shifted = builder.binary("shl", bit, builder.emit("trunc", I32, lane))
            return builder.binary("or", bits, shifted)

        return self._fold(mask, value.type, i32(0), add)

    def least(self, mask: Value, value: Value) -> Value:
        def lesser(least: Value, _: Value, offer: Value) -> Value:
            return self._builder.call("llvm.umin", I32, least, offer)

        return self._fold(mask, I32, value, lesser)

    def _fold(
        self, mask: Value, type_: Type, start: Value, step: Callable[[Value, Value, Value], Value]
    ) -> Value:
        """Over the lanes and their offers, unless the mask is empty."""
        builder = self._builder
        builder.store(start, total := builder.variable(I32))
        count = builder.select(builder.compare("eq", mask, i32(0)), i64(0), self._size)
        with builder.for_range(i64(0), count) as lane:
            builder.store(step(builder.load(I32, total), lane, self._offer_of(type_, lane)), total)
        return builder.load(I32, total)
