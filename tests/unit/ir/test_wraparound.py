"""A negative index counts from the end. The check is left out where none can be negative."""

import numpy as np
import pytest
from ir_support import ID, Piece, columns

from numba_rt.ir.passes.wraparound import resolve_wraparound, wrap_of


def resolved(body):
    """`body` computes `%index`."""
    body = f"""
        %i = {ID}
        {body}
        %wrapped = call i64 @numba_rt.wrap_index(i64 %index, i64 1000)
        store i64 %wrapped, ptr %out
    """
    return Piece("i64 %x, i64 %y, ptr %out", body).apply(resolve_wraparound)


def is_checked(piece):
    return "store i64 %index," not in piece.text


COUNTER = """
      br label %loop
    loop:
      %index = phi i64 [ {start}, %entry ], [ %next, %loop ]
      %next = add i64 %index, {step}
      %more = icmp ne i64 %index, %y
      br i1 %more, label %loop, label %end
    end:
"""


@pytest.mark.parametrize(
    "body",
    [
        "%index = add i64 %i, 1",
        "%n = and i64 %x, 255 \n %row = mul i64 %i, %n \n %index = add i64 %row, %i",
        "%narrow = trunc i64 %x to i32 \n %index = zext i32 %narrow to i64",
        "%index = lshr i64 %x, 1",
        "%index = srem i64 %i, %x",
        "%index = urem i64 %x, 10",
        "%index = call i64 @llvm.smax(i64 %x, i64 0)",
        "%c = icmp eq i64 %x, 0 \n %index = select i1 %c, i64 %i, i64 7",
        COUNTER.format(start="%i", step=2),
    ],
)
def test_an_index_that_cannot_be_negative_is_not_checked(body):
    assert not is_checked(resolved(body))


@pytest.mark.parametrize(
    ("body", "python"),
    [
        ("%index = add i64 %x, %y", lambda x, y: x + y),
        ("%index = sub i64 %x, %y", lambda x, y: x - y),
        ("%index = mul i64 %x, %y", lambda x, y: x * y),
        ("%index = or i64 %x, %i", lambda x, y: x | 2),
        ("%index = and i64 %x, %y", lambda x, y: x & y),
        ("%index = add i64 %i, -3", lambda x, y: -1),
        ("%index = ashr i64 %x, 1", lambda x, y: x >> 1),
        ("%index = lshr i64 %x, 0", lambda x, y: x),
        ("%index = srem i64 %x, 5", lambda x, y: int(np.fmod(x, 5))),
        ("%index = sdiv i64 %i, -1", lambda x, y: -2),
        ("%index = call i64 @llvm.smin(i64 %x, i64 %i)", lambda x, y: min(x, 2)),
        ("%d = sub i64 %i, %y \n %index = add i64 %d, %x", lambda x, y: 2 - y + x),
        # Overflow is ruled out only on the way to the index, and not before a cast or a division.
        ("%high = shl i64 %i, 62 \n %index = ashr i64 %high, 62", lambda x, y: -2),
        (f"%sum = add i64 %i, {2**63 - 2} \n %index = ashr i64 %sum, 62", lambda x, y: -2),
        (f"%hash = mul i64 %i, {2**62} \n %index = srem i64 %hash, 5", lambda x, y: -3),
    ],
)
def test_an_index_wraps_as_in_python(body, python):
    xs, ys = columns([-7, -1, 0, 1, 7], [-7, -1, 0, 1, 7])
    got = resolved(body).map(np.int64, xs, ys, externals={"numba_rt.global_id.0": lambda: 2})
    assert got == [python(x, y) % 1000 for x, y in zip(xs, ys, strict=True)]


@pytest.mark.parametrize(("start", "step"), [("%x", 1), ("%i", -1), ("%i", "%x")])
def test_a_counter_that_may_be_negative_is_checked(start, step):
    assert is_checked(resolved(COUNTER.format(start=start, step=step)))


def test_the_optimised_form_of_a_wrap_is_recognised():
    body = """
        %negative = icmp slt i64 %x, 0
        %small = icmp slt i64 %x, 1
        %addend = select i1 %negative, i64 %n, i64 0
        %other_test = select i1 %small, i64 %n, i64 0
        %other_arm = select i1 %negative, i64 %n, i64 1
    """
    piece = Piece("i64 %x, i64 %n", body)
    definitions = piece.function.definitions()
    wrap = wrap_of(piece["addend"], definitions)
    assert (wrap.is_negative, wrap.index, wrap.extent) == (
        piece["negative"],
        piece["x"],
        piece["n"],
    )
    assert not any(wrap_of(piece[name], definitions) for name in ("other_test", "other_arm", "x"))
