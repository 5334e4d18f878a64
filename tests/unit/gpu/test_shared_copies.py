"""A tile's row is copied by a loop that the work-items share."""

import numpy as np
import pytest
from ir_support import LOCAL_ID, Piece

from numba_rt.backends.gpu.shared_copies import lower_copies

COPY = """
      %copies = call i1 @numba_rt.copy.is_copier()
      br i1 %copies, label %copy, label %end
    copy:
      call void @numba_rt.copy.row.1.i64(ptr %dst, i64 8, ptr %src, i64 -8, i64 %count)
      br label %end
    end:
"""


@pytest.mark.parametrize(("most", "group", "copiers"), [(None, 20, 20), (16, 20, 16), (16, 3, 3)])
def test_neighbours_take_neighbouring_elements(most, group, copiers):
    piece = Piece("ptr %dst, ptr %src, i64 %count", COPY).apply(lower_copies, 1, max_copiers=most)
    externals = {"numba_rt.local_id.0": lambda: item, "numba_rt.local_size.0": lambda: group}
    function, src = piece.compile(externals), np.arange(37)[::-1]
    for item in range(group):
        function(dst := np.full(60, -1), src, len(src))
        mine = [k for k in range(len(src)) if k % copiers == item]
        assert dst.tolist() == [src[k] if k in mine else -1 for k in range(60)]


def test_other_calls_stay():
    assert Piece("", f"%l = {LOCAL_ID}").apply(lower_copies, 1).is_unchanged
