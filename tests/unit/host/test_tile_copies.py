"""A group's first gang copies its tiles, as one thread."""

import numpy as np
import pytest
from ir_support import Piece, Vectorised

from numba_rt.backends.host.vectorise.tile_copies import choose_copiers


def test_the_first_sub_group_copies():
    piece = Piece("ptr %out", "%c = call i1 @numba_rt.copy.is_copier() \n store i1 %c, ptr %out")
    externals = {"numba_rt.sub_group_id.0": iter(range(3)).__next__}
    function, out = piece.apply(choose_copiers).compile(externals), np.zeros(1, bool)
    assert [function(out) or out[0] for _ in range(3)] == [True, False, False]


def test_other_calls_stay():
    assert Piece("", "%i = call i64 @numba_rt.local_id.0()").apply(choose_copiers).is_unchanged


@pytest.mark.parametrize("step", [1, 2, -1])
def test_a_row_is_copied_once_even_if_its_address_seems_to_vary(step):
    body = """
        %zero = lshr i64 %i, 60
        %from = getelementptr i32, ptr %src, i64 %zero
        call void @numba_rt.copy.row.1.i32(ptr %dst, i64 4, ptr %from, i64 %stride, i64 5)
    """
    kernel = Vectorised("ptr %dst, ptr %src, i64 %stride", body)
    src, dst = np.arange(1, 11, dtype=np.int32)[::step], np.zeros(7, np.int32)
    kernel.run(0, dst, src, *src.strides)
    assert dst.tolist() == [*src[:5], 0, 0]
    assert kernel.text().count("llvm.memcpy") == 1
