"""In a scalar loop, wraparound becomes a branch that is seldom taken."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.backends.host.vectorise.rare_wraps import branch_on_wraps

WRAP = "%negative = icmp slt i64 %k, 0 \n %addend = select i1 %negative, i64 %n, i64 0 \n"
ADDRESSES = [
    "%index = add i64 %addend, %k \n %p = getelementptr i64, ptr %a, i64 %index",
    "%q = getelementptr i64, ptr %a, i64 %k \n %p = getelementptr i64, ptr %q, i64 %addend",
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_an_index_in_a_loop_wraps_by_a_branch(address):
    body = f"""
          br label %loop
        loop:
          %k = phi i64 [ -2, %entry ], [ %next, %loop ]
          {WRAP} {address}
          store i64 %k, ptr %p
          %next = add i64 %k, 1
          %more = icmp slt i64 %next, 3
          br i1 %more, label %loop, label %end
        end:
    """
    piece = Piece("ptr %a, i64 %n", body).apply(branch_on_wraps)
    assert "llvm.expect" in piece.text and piece.text.count("%addend") == 1  # so it is unused
    piece.compile()(a := np.full(6, 9), 6)
    assert a.tolist() == [0, 1, 2, 9, -2, -1]


def test_an_index_outside_loops_stays():
    assert Piece("ptr %a, i64 %n, i64 %k", WRAP + ADDRESSES[0]).apply(branch_on_wraps).is_unchanged
