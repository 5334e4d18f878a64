"""LLVM's integer intrinsics as plain instructions, against Python's integers."""

import numpy as np
import pytest
from ir_support import Piece, columns, edges, signed

from numba_rt.backends.sycl.spirv.bits import expand_integer_intrinsics


def clamp(number, low, high):
    return max(low, min(number, high))


def reversed_in_units(number, bits, unit):
    digits = f"{number:0{bits}b}"
    return int("".join(digits[at : at + unit] for at in range(0, bits, unit)[::-1]), 2)


# The operands, and the answer for n bits. Arguments are unsigned but for names that start with s.
INTRINSICS = {
    "smin": ("ab", lambda n, a, b, c: min(a, b)),
    "smax": ("ab", lambda n, a, b, c: max(a, b)),
    "umin": ("ab", lambda n, a, b, c: min(a, b)),
    "umax": ("ab", lambda n, a, b, c: max(a, b)),
    "scmp": ("ab", lambda n, a, b, c: (a > b) - (a < b)),
    "ucmp": ("ab", lambda n, a, b, c: (a > b) - (a < b)),
    "abs": ("a", lambda n, a, b, c: abs(signed(a, n))),
    "bswap": ("a", lambda n, a, b, c: reversed_in_units(a, n, 8)),
    "bitreverse": ("a", lambda n, a, b, c: reversed_in_units(a, n, 1)),
    "fshl": ("abc", lambda n, a, b, c: (a << n | b) << c % n >> n),
    "fshr": ("abc", lambda n, a, b, c: (a << n | b) >> c % n),
    "uadd.sat": ("ab", lambda n, a, b, c: clamp(a + b, 0, 2**n - 1)),
    "usub.sat": ("ab", lambda n, a, b, c: clamp(a - b, 0, 2**n - 1)),
    "sadd.sat": ("ab", lambda n, a, b, c: clamp(a + b, -(2 ** (n - 1)), 2 ** (n - 1) - 1)),
    "ssub.sat": ("ab", lambda n, a, b, c: clamp(a - b, -(2 ** (n - 1)), 2 ** (n - 1) - 1)),
}


@pytest.mark.parametrize("bits", [16, 64])
@pytest.mark.parametrize("name", INTRINSICS)
def test_an_intrinsic_keeps_its_meaning(name, bits):
    (names, python), type_ = INTRINSICS[name], f"i{bits}"
    operands = ", ".join(f"{type_} %{operand}" for operand in names) + ", i1 0" * (name == "abs")
    body = f"%r = call {type_} @llvm.{name}({operands}) \n store {type_} %r, ptr %out"
    piece = Piece(f"{type_} %a, {type_} %b, {type_} %c, ptr %out", body)
    assert "call" not in piece.apply(expand_integer_intrinsics).text
    numbers = edges(bits) if name[0] == "s" else [x % 2**bits for x in edges(bits)]
    cases = columns(
        numbers, numbers if "b" in names else [0], [0, 5, bits] if "c" in names else [0]
    )
    expected = [signed(python(bits, *case), bits) for case in zip(*cases, strict=True)]
    assert piece.map(f"int{bits}", *cases) == expected


def test_a_comparison_may_be_narrower_than_its_operands():
    body = "%r = call i8 @llvm.scmp(i64 %a, i64 0) \n store i8 %r, ptr %out"
    piece = Piece("i64 %a, ptr %out", body).apply(expand_integer_intrinsics)
    assert piece.map(np.int8, [-256, 0, 256]) == [-1, 0, 1]


def test_what_spirv_has_stays():
    body = "%a = call i32 @llvm.ctpop(i32 %x) \n %b = call float @llvm.fabs(float %y)"
    assert Piece("i32 %x, float %y", body).apply(expand_integer_intrinsics).is_unchanged
