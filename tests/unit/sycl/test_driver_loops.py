"""Loops that Intel's CPU driver would miscompile are made to look different, and do the same."""

import numpy as np
import pytest
from ir_support import BARRIER, ID, Piece

from numba_rt.backends.sycl.intel_cpu.float_order import keep_float_order
from numba_rt.backends.sycl.intel_cpu.joins import protect_joins


def results(piece, dtype):
    piece.launch(4, 3, out := np.arange(4, dtype=dtype))
    return out.tolist()


def looping(carried, work):
    """Runs `work` for `%k` from 0 to `%n` - 1."""
    body = f"""
          %i = {ID}
          %own = getelementptr i64, ptr %out, i64 %i
          %is_first = icmp eq i64 %i, 0
          %is_long = icmp sgt i64 %n, 2
          br label %loop
        loop:
          %k = phi i64 [ 0, %entry ], [ %next, %loop ]
          {carried}
          %moving = getelementptr i64, ptr %out, i64 %k
          {work}
          %next = add i64 %k, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %end
        end:
    """
    return Piece("i64 %n, ptr %out", body)


CARRIED = "%x = phi double [ 1.0, %entry ], [ %y, %loop ]"
ADD = "%y = fadd double %x, 0.5 \n"


@pytest.mark.parametrize(
    ("carried", "work", "expected"),
    [
        (CARRIED, ADD + "store double %y, ptr %own", [2.5] * 4),
        (
            "",
            f"%x = load double, ptr %own \n {ADD} store double %y, ptr %own",
            [1.5, 2.5, 3.5, 4.5],
        ),
    ],
)
def test_a_loop_that_accumulates_floats_also_carries_a_shifted_zero(carried, work, expected):
    piece = looping(carried, work).apply(keep_float_order)
    zero = piece.blocks["loop"][0].split()[0]
    assert f"shl i64 {zero}, 1" in piece.blocks["loop"][-2]
    assert f"icmp slt i64 {zero}, 0" in piece.blocks["end"][0]  # so that it is not dropped
    assert results(piece, float) == expected


def test_a_float_may_also_be_carried_from_one_element_to_the_next():
    work = f"""
        %x = load double, ptr %moving
        {ADD}
        %following = getelementptr double, ptr %moving, i64 1
        store double %y, ptr %following
    """
    piece = looping("", work).apply(keep_float_order)
    assert not piece.is_unchanged and results(piece, float) == [0, 0.5, 1, 1.5]


@pytest.mark.parametrize(
    ("carried", "work"),
    [
        (CARRIED, "%y = fadd reassoc double %x, 0.5"),
        (CARRIED, ADD + BARRIER),
        ("", f"%x = load double, ptr %moving \n {ADD} store double %y, ptr %moving"),
        ("%x = phi i64 [ 1, %entry ], [ %y, %loop ]", "%y = add i64 %x, %k"),
    ],
)
def test_a_loop_whose_order_is_free_or_safe_stays(carried, work):
    assert looping(carried, work).apply(keep_float_order).is_unchanged


def choosing(condition):
    work = f"""
        %is_own_round = icmp eq i64 %k, %i
        %either = select i1 %is_long, i64 %i, i64 %k
        %is_either_zero = icmp eq i64 %either, 0
        %x = select i1 {condition}, i64 10, i64 %k
        store i64 %x, ptr %own
    """
    return looping("", work).apply(protect_joins, 1)


# The second is steady in the copy of the loop that the driver makes for a true `%is_long`.
@pytest.mark.parametrize("condition", ["%is_first", "%is_either_zero"])
def test_a_steady_condition_that_work_items_differ_on_seems_to_change(condition):
    piece = choosing(condition)
    assert condition not in piece.line("x") and f"xor i1 {condition}" in str(piece.blocks["loop"])
    assert results(piece, np.int64) == [10, 2, 2, 2]


@pytest.mark.parametrize("condition", ["%is_long", "%is_own_round"])
def test_a_shared_or_changing_condition_stays(condition):
    assert choosing(condition).is_unchanged


def joining(subject, on_one_side):
    body = f"""
          %i = {ID}
          %c = icmp slt i64 {subject}, 2
          br i1 %c, label %side, label %join
        side:
          {on_one_side}
        after:
          br label %join
        join:
          %x = phi i64 [ 7, %after ], [ %n, %entry ]
          %own = getelementptr i64, ptr %out, i64 %i
          store i64 %x, ptr %own
    """
    return Piece("i64 %n, ptr %out", body).apply(protect_joins, 1)


LOOP = """
      br label %loop
    loop:
      %k = phi i64 [ 0, %side ], [ %next, %loop ]
      %next = add i64 %k, 1
      %more = icmp slt i64 %next, %n
      br i1 %more, label %loop, label %after
"""


def test_what_meets_after_a_loop_on_one_side_seems_to_depend_on_the_work_item():
    piece = joining("%i", LOOP)
    assert "%n" not in piece.line("x") and "xor i64 %n" in str(piece.blocks["entry"])
    assert results(piece, np.int64) == [7, 7, 3, 3]


def test_a_join_without_a_loop_or_after_a_shared_branch_stays():
    assert joining("%i", "br label %after").is_unchanged
    assert joining("%n", LOOP).is_unchanged
