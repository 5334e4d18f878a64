"""The passes that prepare a kernel for the race checker."""

import numpy as np
import pytest
from ir_support import BARRIER, ID, LOCAL_ID, Piece

from numba_rt.ir.analysis.accesses import accesses_of
from numba_rt.ir.passes.copy_loops import copies_as_loops
from numba_rt.ir.passes.observing import FLAG_BITS, Flags, observe, synchronising_scopes
from numba_rt.ir.passes.screening import Shadow, screen


def test_each_access_is_reported():
    piece = Piece(
        "i64 %observer, ptr %a",
        """
        store i32 5, ptr %a
        %pair = cmpxchg ptr %a, i32 4, i32 6 syncscope("workgroup") acq_rel acquire
        %found = extractvalue {i32, i1} %pair, 0
        """,
    )
    accesses, seen, a = accesses_of(piece.function), [], np.zeros(1, np.int32)
    assert synchronising_scopes(piece.function, accesses) == 1 << 2
    piece.apply(observe, piece["observer"], accesses, (), ())
    piece.compile({"numba_rt.observe": lambda *report: seen.append(report)})(9, a)
    failed = Flags.READS | Flags.ATOMIC | Flags.ACQUIRES
    assert seen == [
        (9, 1 << FLAG_BITS | Flags.WRITES, a.ctypes.data, 4, 5),
        (9, 2 << FLAG_BITS | 2 | failed, a.ctypes.data, 4, 0),
    ]


@pytest.mark.parametrize(
    ("between", "mask", "passes"),
    [("", 0, True), ("", 1, False), (BARRIER, 1, True), (BARRIER, 4, False)],
)
def test_the_screen_fails_where_nothing_orders(between, mask, passes):
    piece = Piece(
        "ptr addrspace(1) %data, ptr addrspace(1) %r, ptr addrspace(1) %w, i64 %start, i64 %far",
        f"""
        %a = addrspacecast ptr addrspace(1) %data to ptr
        %i = {ID}
        %own = getelementptr i32, ptr %a, i64 %i
        store i32 1, ptr %own
        {between}
        %j = xor i64 %i, {mask}
        %other = getelementptr i32, ptr %a, i64 %j
        %value = load i32, ptr %other
        """,
    )
    shadows = {piece["data"]: Shadow(piece["start"], piece["far"], 4)}
    words, accesses = (piece["r"], piece["w"]), accesses_of(piece.function)
    piece.apply(screen, 1, words, shadows, {}, accesses, (), is_grouped=True)
    results, shadow = [], np.zeros(16, np.int64)
    externals = {
        "numba_rt.check": lambda holds, *_: results.append(holds),
        "numba_rt.group_count.0": lambda: 2,
    }
    piece.launch(8, np.zeros(8, np.int32), shadow, shadow, 0, 8, group=4, externals=externals)
    assert all(results) == passes


@pytest.mark.parametrize("group", [3, 40])
def test_the_first_work_items_share_a_copy(group):
    piece = Piece(
        "ptr %to, ptr %from",
        f"""
        %me = {LOCAL_ID}
        %copies = call i1 @numba_rt.copy.is_copier()
        br i1 %copies, label %copy, label %end
        copy:
        call void @numba_rt.copy.row.1.i64(ptr %to, i64 8, ptr %from, i64 16, i64 20)
        br label %end
        end:
        """,
    )
    out = np.zeros(21, np.int64)
    piece.apply(copies_as_loops, 1).launch(group, out, np.arange(50))
    assert out.tolist() == [*range(0, 40, 2), 0]
