"""What a getelementptr adds to its pointer, against LLVM's own layout."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.ir.analysis.addresses import offset_terms


@pytest.mark.parametrize(
    ("type_", "indices"),
    [
        ("i16", "i64 -3"),
        ("[5 x [3 x float]]", "i64 1, i32 2, i64 2"),
        ("{ i8, double, i8 }", "i64 2, i32 2"),
        ("<{ i8, double, i8 }>", "i64 2, i32 2"),
        ("{ i8, [2 x { i16, i64 }] }", "i64 0, i32 1, i64 1, i32 1"),
    ],
)
def test_the_terms_add_up_to_the_offset(type_, indices):
    body = f"%p = getelementptr {type_}, ptr %a, {indices} \n store ptr %p, ptr %out"
    piece = Piece("ptr %a, ptr %out", body)
    terms = offset_terms(piece.instruction("getelementptr"))
    assert [sum(index.integer * size for index, size in terms)] == piece.map(np.int64, [0])
