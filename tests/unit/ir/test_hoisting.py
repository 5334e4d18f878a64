"""Loads that never change leave loops such as `while k < n and a[k] < limit[0]:`."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.ir.passes.hoisting import hoist_guarded_loads


def search(extra=""):
    """Counts the leading elements that are below a limit in memory."""
    body = f"""
          br label %loop
        loop:
          %k = phi i64 [ 0, %entry ], [ %next, %latch ]
          %inside = icmp slt i64 %k, %n
          br i1 %inside, label %test, label %end
        test:
          %p = getelementptr i64, ptr %a, i64 %k
          %x = load i64, ptr %p
          %limit = load i64, ptr %where
          %below = icmp slt i64 %x, %limit
          br i1 %below, label %latch, label %end
        latch:
          {extra}
          %next = add i64 %k, 1
          br label %loop
        end:
          store i64 %k, ptr %out
    """
    return Piece("ptr %a, i64 %n, ptr %where, ptr %out", body).apply(hoist_guarded_loads)


def test_only_the_invariant_load_leaves_the_loop():
    loads = [line for line in search().blocks["test"] if "load" in line]
    assert len(loads) == 1 and "ptr %p" in loads[0]


def test_the_result_is_the_same():
    a, limits = np.arange(6), [np.array([limit]) for limit in (0, 1, 4, 9)]
    assert search().map(np.int64, [a] * 4, [6] * 4, limits) == [0, 1, 4, 6]


def test_nothing_is_loaded_if_the_first_test_fails():
    assert search().map(np.int64, [None], [0], [None]) == [0]


@pytest.mark.parametrize(
    "effect",
    [
        "store i64 0, ptr %p",
        "fence acquire",
        "%old = atomicrmw add ptr %p, i64 1 monotonic",
        "%polled = load volatile i64, ptr %where",
        "call void @numba_rt.barrier(i32 0)",
        "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 false)",
        "call void @llvm.memcpy.p0.p0.i64(ptr %where, ptr %p, i64 8, i1 false)",
    ],
)
def test_a_loop_that_may_change_memory_stays(effect):
    assert search(effect).is_unchanged


@pytest.mark.parametrize(("start", "is_hoisted"), [("0.0", True), ("%x", False)])
def test_a_float_test_is_repeated_only_on_zeros(start, is_hoisted):
    """The copy might be fused and the original not, and then the two could disagree."""
    body = f"""
          br label %loop
        loop:
          %z = phi double [ {start}, %entry ], [ %next, %latch ]
          %square = fmul contract double %z, %z
          %size = fadd contract double %square, %z
          %small = fcmp olt double %size, 4.0
          br i1 %small, label %latch, label %end
        latch:
          %c = load double, ptr %where
          %next = fadd double %square, %c
          br label %loop
        end:
    """
    piece = Piece("double %x, ptr %where", body).apply(hoist_guarded_loads)
    assert any("load" in line for line in piece.blocks["latch"]) != is_hoisted


def test_a_load_that_only_some_rounds_make_stays():
    body = """
          br label %loop
        loop:
          br i1 %c, label %sometimes, label %latch
        sometimes:
          %x = load i64, ptr %where
          br label %latch
        latch:
          br i1 %c, label %loop, label %end
        end:
    """
    assert Piece("i1 %c, ptr %where", body).apply(hoist_guarded_loads).is_unchanged
