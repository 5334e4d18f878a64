"""Scalar tests that speak for a whole gang. They may fail for a regular gang, but never pass for
another. Ids have eight bits here, so that every gang is tried, also those that overflow."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.backends.host.vectorise.lanes import LaneValues, VectorBuilder
from numba_rt.backends.host.vectorise.stride_guards import StrideGuards
from numba_rt.backends.host.vectorise.widen import Widener
from numba_rt.ir.analysis.cfg import ControlFlow
from numba_rt.ir.analysis.divergence import Divergence

WIDTH, IDS, BOUNDS = 4, range(-128, 128), (-128, -9, 1, 30, 127)


def answers(body, ask):
    """For each gang and bound: the lanes' values of `%x`, and the scalars that `ask` emits."""
    item = Piece("i8 %i, i8 %n", body)

    def emit(builder, *pointers):
        lanes = VectorBuilder(builder.function, builder.block, WIDTH)
        divergence = Divergence(item.function, ControlFlow(item.function), {item["i"]: 1})
        values = LaneValues(lanes, item.function, divergence)
        widener = Widener(lanes, values, (), ())
        for instruction in item.function.entry.instructions[:-1]:
            widener.emit(instruction, None)
        for scalar, pointer in zip(
            ask(StrideGuards(lanes, values), item["x"]), pointers, strict=False
        ):
            lanes.store(scalar, pointer)
        builder.block = lanes.block

    pointers = "ptr %a, ptr %b, ptr %c"
    guard = Piece(f"i8 %i, i8 %n, {pointers}", f"call void @hole({pointers})").fill(emit).compile()
    exact = Piece("i8 %i, i8 %n, ptr %out", f"{body} \n store {item['x'].type} %x, ptr %out")
    pairs = [(i, n) for n in BOUNDS for i in IDS]
    values = np.reshape(exact.map(np.int8, *zip(*pairs, strict=True)), (len(BOUNDS), -1))
    lanes = np.stack([np.roll(values, -lane, axis=1).ravel() for lane in range(WIDTH)], axis=1)
    scalars = np.zeros((len(pairs), 3), np.int8)
    for row, pair in enumerate(pairs):
        guard(*pair, *range(scalars.ctypes.data + 3 * row, scalars.ctypes.data + 3 * row + 3))
    return lanes.astype(np.int8), *scalars.T


BELOW, ABOVE = "%p = icmp slt i8 %i, %n \n", "%q = icmp sgt i8 %i, -50 \n"


@pytest.mark.parametrize(
    "body",
    [
        *(f"%x = icmp {p} i8 %i, %n" for p in ("slt", "sle", "sgt", "uge", "ult", "ne", "eq")),
        "%j = sub i8 %n, %i \n %x = icmp sgt i8 %j, 3",
        "%j = mul i8 %i, 3 \n %x = icmp ult i8 %n, %j",
        "%j = sub i8 %n, %i \n %x = icmp slt i8 %i, %j",
        "%j = sub i8 %i, %n \n %x = icmp slt i8 %j, 0",
        "%j = sub i8 %n, %i \n %k = or i8 %i, %j \n %x = icmp sgt i8 %k, -1",
        "%j = udiv i8 %i, 32 \n %x = icmp eq i8 %j, 1",
        BELOW + "%x = xor i1 %p, true",
        BELOW + ABOVE + "%x = and i1 %p, %q",
        BELOW + ABOVE + "%x = or i1 %p, %q",
        BELOW + ABOVE + "%x = select i1 %p, i1 %q, i1 false",
        BELOW + ABOVE + "%x = select i1 %p, i1 true, i1 %q",
    ],
)
def test_all_lanes_agree_on_a_condition(body):
    def ask(guards, x):
        return guards.surely(x, True), guards.surely(x, False)

    lanes, all_true, all_false, _ = answers(body, ask)
    assert lanes[all_true == 1].all() and not lanes[all_false == 1].any()
    assert np.mean(all_true | all_false) > 0.15


@pytest.mark.parametrize(
    "body",
    [
        "%c = icmp slt i8 %i, 0 \n %j = add i8 %i, %n \n %x = select i1 %c, i8 %j, i8 %i",
        BELOW + "%x = select i1 %p, i8 %i, i8 %n",
        BELOW + "%x = select i1 %p, i8 %n, i8 %i",
        BELOW + "%j = zext i1 %p to i8 \n %x = sub i8 %i, %j",
        *(f"%x = call i8 @llvm.{name}(i8 %i, i8 %n)" for name in ("smin", "smax", "umin", "umax")),
        "%s = ashr i8 %i, 7 \n %j = and i8 %s, %n \n %x = add i8 %i, %j",
        "%j = sext i8 %i to i16 \n %k = shl i16 %j, 4 \n %l = ashr i16 %k, 4 \n"
        "%m = sdiv i16 %l, 16 \n %x = trunc i16 %m to i8",
        "%j = zext i8 %i to i16 \n %k = urem i16 %j, 100 \n %x = trunc i16 %k to i8",
        "%j = shl i8 %i, 2 \n %x = ashr i8 %j, 1",
        "%j = shl i8 %i, 2 \n %x = lshr i8 %j, 1",
        *(f"%x = {opcode} i8 %i, %n" for opcode in ("sdiv", "srem", "udiv", "urem")),
        "%x = and i8 %i, 31",
        "%j = urem i8 %i, 50 \n %x = mul i8 %j, %n",
    ],
)
def test_a_value_has_its_usual_stride(body):
    def ask(guards, x):
        stride = guards.of(x)
        return stride.holds, stride.first, stride.stride

    lanes, holds, first, stride = answers(body, ask)
    predicted = first[:, None] + stride[:, None] * np.arange(WIDTH, dtype=np.int8)
    assert (lanes == predicted)[holds == 1].all()
    assert holds.mean() > 0.15


def test_a_condition_with_no_trend_is_never_sure():
    body = "%j = mul i8 %i, %i \n %x = icmp slt i8 %j, %n"
    _, *sure = answers(body, lambda guards, x: (guards.surely(x, True), guards.surely(x, False)))
    assert not np.any(sure)
