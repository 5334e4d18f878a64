"""The stride that an irregular value has in most gangs of eight lanes."""

import pytest
from ir_support import Piece

from numba_rt.ir.analysis.cfg import ControlFlow
from numba_rt.ir.analysis.divergence import UNIFORM, Divergence, Variance
from numba_rt.ir.analysis.stride_speculation import Rule, StrideSpeculation

NEGATIVE = "%c = icmp slt i64 %i, 0 \n"


def speculated(body):
    piece = Piece("i64 %i, i64 %n, ptr %a", body)
    divergence = Divergence(piece.function, ControlFlow(piece.function), {piece["i"]: 1})
    return piece["x"], StrideSpeculation(piece.function, divergence, 8)


@pytest.mark.parametrize(
    ("body", "rule", "stride"),
    [
        (NEGATIVE + "%y = add i64 %i, %n \n %x = select i1 %c, i64 %y, i64 %i", Rule.CHOICE, 1),
        (NEGATIVE + "%x = select i1 %c, i64 0, i64 %i", Rule.CHOICE, 1),
        (NEGATIVE + "%x = select i1 %c, i64 %n, i64 0", Rule.CHOICE, UNIFORM),
        (NEGATIVE + "%x = zext i1 %c to i64", Rule.FLAG, UNIFORM),
        ("%x = call i64 @llvm.smin(i64 %i, i64 %n)", Rule.EXTREME, 1),
        ("%x = ashr i64 %i, 63", Rule.SIGN, UNIFORM),
        ("%y = ashr i64 %i, 63 \n %x = and i64 %y, %n", Rule.CONSTANT, UNIFORM),
        ("%y = trunc i64 %i to i32 \n %x = sext i32 %y to i64", Rule.WIDENING, 1),
        ("%y = shl i64 %i, 32 \n %x = ashr i64 %y, 30", Rule.SCALING, 4),
        ("%x = sdiv i64 %i, %n", Rule.DIVISION, UNIFORM),
        ("%x = srem i64 %i, %n", Rule.DIVISION, 1),
        ("%x = lshr i64 %i, 3", Rule.DIVISION, UNIFORM),
        ("%x = and i64 %i, 255", Rule.DIVISION, 1),
        ("%y = urem i64 %i, %n \n %x = getelementptr float, ptr %a, i64 %y", Rule.SUM, 4),
        ("%y = urem i64 %i, %n \n %x = mul i64 %y, %n", Rule.SUM, Variance.LINEAR),
    ],
)
def test_a_usual_stride(body, rule, stride):
    value, speculation = speculated(body)
    assert (speculation.rule(value), speculation.lane_stride(value)) == (rule, stride)


@pytest.mark.parametrize(
    ("body", "stride"),
    [
        ("%x = add i64 %i, %n", 1),  # it is certain
        ("%x = mul i64 %i, %i", Variance.IRREGULAR),
        ("%x = urem i64 %i, 7", Variance.IRREGULAR),  # it starts again in every gang
        ("%x = and i64 %i, 254", Variance.IRREGULAR),
        ("%x = sdiv i64 %n, %i", Variance.IRREGULAR),
        ("%y = sub i64 %n, %i \n %x = urem i64 %y, %n", Variance.IRREGULAR),
        ("%p = getelementptr i64, ptr %a, i64 %i \n %x = load i64, ptr %p", Variance.SCATTERED),
    ],
)
def test_nothing_to_speculate_on(body, stride):
    value, speculation = speculated(body)
    assert (speculation.rule(value), speculation.lane_stride(value)) == (None, stride)


@pytest.mark.parametrize(("factor", "span"), [(1, 7), (-3, -21), (18, 126), (19, None)])
def test_a_span_must_fit_the_type(factor, span):
    value, speculation = speculated(f"%y = trunc i64 %i to i8 \n %x = mul i8 %y, {factor}")
    assert speculation.span(value) == span
