"""Math builtins and LLVM's intrinsics become calls of OpenCL's functions."""

import numpy as np
import pytest
from ir_support import DTYPES, Piece

from numba_rt.backends.sycl.spirv.library import lower_math


@pytest.mark.parametrize(
    ("operation", "call"),
    [
        ("call float @llvm.sqrt(float %x)", "float @_Z4sqrtf(float %x)"),
        ("call double @numba_rt.math.hypot.f64(double %d, double %d)", "double @_Z5hypotdd("),
        ("call float @llvm.minnum(float %x, float %x)", "float @_Z4fminff("),
        ("call float @llvm.roundeven(float %x)", "float @_Z4rintf("),
        ("call float @llvm.powi(float %x, i32 3)", "float @_Z4pownfi(float %x, i32 3)"),
        ("call i64 @llvm.llrint(double %d)", "double @_Z4rintd("),
        ("frem float %x, %x", "float @_Z4fmodff("),
    ],
)
def test_the_mangled_name(operation, call):
    text = Piece("float %x, double %d", f"%r = {operation}").apply(lower_math).text
    assert f"call spir_func {call}" in text and text.count("call") == 1


def test_a_freeze_goes_and_a_fused_product_stays():
    body = "%y = freeze float %x \n %r = call float @llvm.fmuladd(float %y, float %y, float %y)"
    piece = Piece("float %x", body).apply(lower_math)
    assert piece.line("r") == "call float @llvm.fmuladd.f32(float %x, float %x, float %x)"


@pytest.mark.parametrize("name", ["minimum", "maximum"])
def test_a_nan_wins(name):
    body = f"%r = call double @llvm.{name}(double %x, double %y) \n store double %r, ptr %out"
    piece = Piece("double %x, double %y, ptr %out", body).apply(lower_math)
    xs, ys = [1.0, 3.0, np.nan, 1.0], [2.0, 2.0, 2.0, np.nan]
    got = piece.map(float, xs, ys, externals={"_Z4fmindd": np.fmin, "_Z4fmaxdd": np.fmax})
    np.testing.assert_array_equal(got, getattr(np, name)(xs, ys))


@pytest.mark.parametrize("type_", ["float", "double"])
def test_each_class_of_floats(type_):
    """The bits count: signalling and quiet NaN, then from -inf through the zeros to +inf."""
    info = np.finfo(DTYPES[type_])
    positive = [
        [0.0],
        [info.smallest_subnormal, np.nextafter(info.tiny, 0, dtype=info.dtype)],
        [info.tiny, info.max],
        [np.inf],
    ]
    sign, quiet = 1 << info.bits - 1, 1 << info.nmant - 1
    positive = [np.array(xs, info.dtype).view(f"uint{info.bits}").tolist() for xs in positive]
    (infinity,) = positive[-1]
    nans = [[infinity + 1, infinity + quiet - 1], [infinity + quiet, sign - 1]]
    classes = [[*xs, *(x + sign for x in xs)] for xs in nans]
    classes += [[x + sign for x in xs] for xs in positive[::-1]] + positive

    lines = [f"%x = bitcast i{info.bits} %bits to {type_}", "%found0 = add i16 0, 0"]
    for k in range(10):
        lines += [
            f"%is{k} = call i1 @llvm.is.fpclass({type_} %x, i32 {1 << k})",
            f"%bit{k} = select i1 %is{k}, i16 {1 << k}, i16 0",
            f"%found{k + 1} = or i16 %found{k}, %bit{k}",
        ]
    piece = Piece(
        f"i{info.bits} %bits, ptr %out", "\n".join([*lines, "store i16 %found10, ptr %out"])
    )
    assert "call" not in piece.apply(lower_math).text
    got = piece.map(np.int16, [x for xs in classes for x in xs])
    assert got == [1 << k for k, xs in enumerate(classes) for _ in xs]
