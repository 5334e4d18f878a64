"""Single instructions in a gang of lanes, against the work-item's own scalar code."""

import numpy as np
import pytest
from ir_support import Piece, Vectorised

from numba_rt.backends.host.vectorise.widen import is_vector_intrinsic


@pytest.mark.parametrize(
    "body",
    [
        "%y = mul i64 %i, %n \n %z = sub i64 %y, %i \n %r = xor i64 %z, -1",
        "%y = shl i64 %i, 3 \n %r = or disjoint i64 %y, 5",
        "%y = mul i64 %i, 100 \n %z = trunc i64 %y to i8 \n %r = sext i8 %z to i64",
        "%c = icmp sgt i64 %n, 0 \n %y = mul i64 %i, 3 \n %r = select i1 %c, i64 %y, i64 %n",
        "%c = icmp sgt i64 %n, %i \n %r = select i1 %c, i64 %x, i64 %n",
        "%r = sdiv i64 %i, %n",
        "%r = srem i64 %i, %n",
        "%r = srem i64 %x, %n",
        "%y = sitofp i64 %x to float \n %z = fmul float %y, 2.5 \n %r = fptosi float %z to i64",
        "%r = call i64 @llvm.abs(i64 %x, i1 false)",
        "%r = call i64 @llvm.fshl(i64 %x, i64 %i, i64 %n)",
        "%y = trunc i64 %x to i32 \n %e = getelementptr { i8, [3 x i16] }, ptr null, i32 %y, "
        "i32 1, i64 %i \n %r = ptrtoint ptr %e to i64",
        # These have no vector form, so the lanes take turns.
        "%y = call { i64, i1 } @llvm.smul.with.overflow(i64 %x, i64 %n) \n"
        "%r = extractvalue { i64, i1 } %y, 0",
        "%y = sitofp i64 %x to double \n %r = call i64 @llvm.lround(double %y)",
    ],
)
def test_every_lane_computes_what_its_work_item_would(body):
    body = f"""
        %at = add i64 %i, 16
        %p = getelementptr i64, ptr %a, i64 %at
        %x = load i64, ptr %p
        {body}
        %q = getelementptr i64, ptr %out, i64 %at
        store i64 %r, ptr %q
    """
    kernel = Vectorised("i64 %n, ptr %a, ptr %out", body)
    item, a = kernel.item.compile(), np.random.default_rng(0).integers(-99, 99, 64)
    for n in (-3, 1, 21):
        got, expected = np.zeros((2, 64), np.int64)
        for i in range(-16, 48):
            item(i, n, a, expected)
        for first in range(-16, 48, 8):
            kernel.run(first, n, a, got)
        assert got.tolist() == expected.tolist()


def test_uniform_and_linear_values_stay_scalars():
    body = """
        %square = mul i64 %n, %n
        %index = add nsw i64 %i, %square
        %p = getelementptr inbounds float, ptr %a, i64 %index
        store float 1.0, ptr %p
    """
    text = Vectorised("i64 %n, ptr %a", body).text()
    assert "store <8 x float>" in text and "x i64>" not in text
    # The first lane may be idle, and then these promises are not kept.
    assert "nsw" not in text and "inbounds" not in text


@pytest.mark.parametrize(("name", "is_vector"), [("sqrt", True), ("fabs", True), ("sin", False)])
def test_which_intrinsics_take_vectors(name, is_vector):
    call = Piece("float %x", f"%r = call float @llvm.{name}.f32(float %x)").instruction("call")
    assert is_vector_intrinsic(call) == is_vector
