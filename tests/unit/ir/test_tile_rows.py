"""The builtin that copies one row of a tile."""

import numpy as np
from ir_support import Piece

from numba_rt.ir.analysis.tile_rows import RowCopy


def test_an_element_of_several_words_is_copied_by_its_strides():
    body = "call void @numba_rt.copy.row.3.i16(ptr %dst, i64 6, ptr %src, i64 12, i64 4)"
    call = Piece("ptr %dst, ptr %src", body).instruction("copy.row")
    row = RowCopy(call, call.operands)
    assert row.itemsize == 6 and str(row.count) == "i64 4"

    piece = Piece("ptr %dst, ptr %src", "call void @hole(i64 2)").fill(row.copy_element)
    dst, src = np.zeros((4, 3), np.int16), np.arange(24, dtype=np.int16).reshape(8, 3)
    piece.compile()(dst, src)
    assert dst.tolist() == [[0, 0, 0], [0, 0, 0], [12, 13, 14], [0, 0, 0]]
