"""What may be handed to LLVM's SPIR-V back end, and captured arrays in pieces that fit it."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.backends.sycl.spirv.constants import split_large_constants
from numba_rt.backends.sycl.spirv.library import lower_math
from numba_rt.backends.sycl.spirv.support import first_unsupported

SUPPORTED = """
    %array = alloca [4 x i64]
    %count = call i64 @llvm.ctpop(i64 %x)
    %real = sitofp i64 %count to float
    %old = atomicrmw fadd ptr %array, float %real monotonic
"""


def test_ordinary_code_passes():
    piece = Piece("i64 %x", f"{SUPPORTED} %root = call float @llvm.sqrt(float %real)")
    assert first_unsupported(piece.apply(lower_math).function) is None


@pytest.mark.parametrize(
    "operation",
    [
        "zext i64 %x to i128",
        "trunc i64 %x to i24",
        "freeze i64 %x",
        "call float @sqrtf(float %real)",
        "call i64 @llvm.smax(i64 %x, i64 0)",
        "call i64 @numba_rt.global_id.0()",
        "cmpxchg ptr %array, i64 0, i64 1 monotonic monotonic",
    ],
)
def test_anything_else_is_found(operation):
    piece = Piece("i64 %x", f"{SUPPORTED} %culprit = {operation}")
    assert first_unsupported(piece.function) is piece.instruction("%culprit")


@pytest.mark.parametrize(
    ("size", "type_"), [(11, "[1 x [2 x i64]]"), (32769, "[2 x [4096 x i64]]")]
)
def test_a_captured_array_keeps_its_bytes(size, type_):
    data = np.random.default_rng(0).integers(0, 256, size).tolist()
    escaped = "".join(f"\\{byte:02X}" for byte in data)
    piece = Piece(
        "ptr %out",
        f"call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr @data, i64 {size}, i1 false)",
        constants=f'@data = internal constant [{size} x i8] c"{escaped}", align 1',
    )
    split_large_constants(piece.module)
    line = piece.verified().text.splitlines()[0]
    assert f"constant {type_} " in line and line.endswith("align 8")
    piece.compile()(out := np.zeros(size, np.uint8))
    assert out.tolist() == data


def test_a_constant_that_is_no_string_stays():
    piece = Piece("", "", constants="@zeros = internal constant [9 x i8] zeroinitializer, align 1")
    before = piece.text
    split_large_constants(piece.module)
    assert piece.text == before
