"""Odd widths and the arithmetic of booleans, against LLVM's own code for this CPU."""

import re

import numpy as np
import pytest
from ir_support import Piece, columns, edges

from numba_rt.backends.sycl.spirv.integers import legalise_integers


def legalised(bits, body, xs, ys):
    """`body` computes the i64 `%r` from `%a` and `%b`, whose type it calls T."""
    body = f"%a = trunc i64 %x to T \n %b = trunc i64 %y to T \n {body} \n store i64 %r, ptr %out"
    piece = Piece("i64 %x, i64 %y, ptr %out", body.replace("T", f"i{bits}"))
    expected = piece.map(np.int64, *columns(xs, ys))
    assert piece.apply(legalise_integers).map(np.int64, *columns(xs, ys)) == expected
    assert set(re.findall(r"\bi(\d+)\b", piece.text)) <= {"1", "8", "16", "32", "64"}
    return piece.text


@pytest.mark.parametrize("bits", [5, 33])
@pytest.mark.parametrize("opcode", "add sub mul xor shl lshr ashr udiv urem sdiv srem".split())
def test_arithmetic_of_an_odd_width(opcode, bits):
    ys = edges(bits)
    if "sh" in opcode:
        ys = [0, 1, bits - 1]
    elif opcode[1:] in ("div", "rem"):
        ys = [y for y in ys if y not in (0, -1)]
    legalised(bits, f"%c = {opcode} T %a, %b \n %r = zext T %c to i64", edges(bits), ys)


@pytest.mark.parametrize(
    "body",
    [
        *(f"%c = icmp {p} T %a, %b \n %r = zext i1 %c to i64" for p in ("eq", "ult", "slt", "sge")),
        "%c = icmp slt T %a, -3 \n %d = select i1 %c, T %b, T -1 \n %r = zext T %d to i64",
        "%r = sext T %a to i64",
        "%c = sext T %a to i9 \n %r = zext i9 %c to i64",
        "%c = sext T %a to i16 \n %r = zext i16 %c to i64",
        "%c = trunc T %a to i3 \n %r = sext i3 %c to i64",
        "%c = trunc T %a to i1 \n %d = sext i1 %c to T \n %r = zext T %d to i64",
        "%f = sitofp T %a to double \n %r = bitcast double %f to i64",
        "%f = uitofp T %a to double \n %r = bitcast double %f to i64",
        "%f = sitofp T %a to double \n %c = fptosi double %f to T \n %r = zext T %c to i64",
        """
          br label %loop
        loop:
          %k = phi T [ -2, %entry ], [ %next, %loop ]
          %r = phi i64 [ 0, %entry ], [ %count, %loop ]
          %next = add T %k, 1
          %count = add i64 %r, 1
          %more = icmp ne T %k, %a
          br i1 %more, label %loop, label %end
        end:
        """,
    ],
)
def test_comparisons_casts_and_loops_of_an_odd_width(body):
    legalised(5, body, [*edges(5), 100], edges(5))


@pytest.mark.parametrize(
    ("body", "gone"),
    [
        *((f"%c = {o} i1 %a, %b \n %r = zext i1 %c to i64", o) for o in ("add", "sub", "mul")),
        ("%c = icmp slt i1 %a, %b \n %r = zext i1 %c to i64", "slt i1 "),
        ("%c = icmp ult i1 %a, %b \n %r = zext i1 %c to i64", "ult i1 "),
        ("%f = sitofp i1 %a to double \n %r = bitcast double %f to i64", "sitofp"),
        ("%f = uitofp i1 %a to double \n %r = bitcast double %f to i64", "uitofp"),
        ("store i1 %a, ptr %out \n %c = load i1, ptr %out \n %r = zext i1 %c to i64", "d i1,"),
        ("store i1 %a, ptr %out \n %r = zext i1 %a to i64", "store i1 "),
    ],
)
def test_booleans_have_no_arithmetic(body, gone):
    text = legalised(1, body, range(4), range(4))
    assert gone not in text and "to i1\n" not in text


@pytest.mark.parametrize(
    "body",
    [
        "%a = trunc i64 %x to i16 \n %b = mul i16 %a, %a \n %c = and i1 %flag, %flag",
        # These are refused later.
        "%a = zext i64 %x to i65 \n %b = add i65 %a, 1",
        "%a = trunc i64 %x to i24 \n %b = add i24 %a, 1 \n store i24 %b, ptr %p",
    ],
)
def test_what_is_legal_or_beyond_help_stays(body):
    assert Piece("i64 %x, i1 %flag, ptr %p", body).apply(legalise_integers).is_unchanged
