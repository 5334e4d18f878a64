"""Barriers that not every work-item may reach."""

import numpy as np
import pytest
from ir_support import BARRIER, ID, LOCAL_ID, Piece

from numba_rt.ir import builtins
from numba_rt.ir.passes.barriers import may_be_missed, with_head_counts, with_votes

ARRIVE = "call void @numba_rt.sub_group.arrive(i32 2049)"


def guarded(source, call):
    body = f"""
          %x = {source}
          %c = icmp slt i64 %x, 3
          br i1 %c, label %then, label %end
        then:
          {call}
          br label %end
        end:
    """
    return Piece("ptr %a", body)


@pytest.mark.parametrize(
    ("source", "by_a_group", "by_a_sub_group"),
    [
        ("load i64, ptr %a", False, False),
        ("call i64 @numba_rt.group_id.0()", False, False),
        ("call i64 @numba_rt.local_size.0()", False, False),
        ("call i64 @numba_rt.sub_group_id.0()", True, False),
        ("call i64 @numba_rt.sub_group.reduce.add.i64(i64 1)", True, False),
        ("call i64 @numba_rt.sub_group.scan.add.i64(i64 1)", True, True),
        ("call i64 @numba_rt.local_id.1()", True, True),
        ("atomicrmw add ptr %a, i64 1 monotonic", True, True),
    ],
)
def test_which_conditions_may_part_a_group(source, by_a_group, by_a_sub_group):
    assert may_be_missed(guarded(source, BARRIER).function, builtins.BARRIER) == by_a_group
    assert may_be_missed(guarded(source, ARRIVE).function, builtins.ARRIVE) == by_a_sub_group


@pytest.mark.parametrize(("leave", "is_missed"), [("br label %join", False), ("ret void", True)])
def test_a_barrier_after_a_branch_is_missed_only_by_returning(leave, is_missed):
    body = f"""
          %i = {ID}
          %c = icmp slt i64 %i, 3
          br i1 %c, label %then, label %join
        then:
          {leave}
        join:
          {BARRIER}
    """
    assert may_be_missed(Piece("", body).function, builtins.BARRIER) == is_missed


@pytest.mark.parametrize(("bound", "is_missed"), [("%n", False), ("%i", True)])
def test_a_barrier_in_a_loop(bound, is_missed):
    body = f"""
          %i = {ID}
          br label %loop
        loop:
          %k = phi i64 [ 0, %entry ], [ %next, %latch ]
          {BARRIER}
          %next = add i64 %k, 1
          %more = icmp slt i64 %next, {bound}
          br i1 %more, label %latch, label %end
        latch:
          br label %loop
        end:
    """
    assert may_be_missed(Piece("i64 %n", body).function, builtins.BARRIER) == is_missed


# Work-item `%odd` does something else. The others pass their ids on through a tile.
EXCHANGE = f"""
      %l = {LOCAL_ID}
      %own = getelementptr i64, ptr %tile, i64 %l
      store i64 %l, ptr %own
      %is_odd = icmp eq i64 %l, %odd
      br i1 %is_odd, label %other, label %usual
    other:
      {{}}
      ret void
    usual:
      {BARRIER}
      %mirror = sub i64 3, %l
      %theirs = getelementptr i64, ptr %tile, i64 %mirror
      %x = load i64, ptr %theirs
      %result = getelementptr i64, ptr %out, i64 %l
      store i64 %x, ptr %result
"""


def vote(odd, instead=""):
    """The results of a group of four, and the codes of its faults."""
    piece = Piece("i64 %odd, ptr %tile, ptr %out", EXCHANGE.format(instead)).apply(with_votes, 1)
    out, scratch, codes = np.full(4, -1), np.full(4, 77, np.int32), set()
    externals = {
        "numba_rt.scratch": lambda: scratch.ctypes.data,
        "numba_rt.raise": lambda code, item: codes.add(code),
    }
    piece.launch(4, odd, np.zeros(4, np.int64), out, externals=externals)
    return out.tolist(), codes


def test_a_group_that_agrees_goes_on():
    assert vote(odd=-1) == ([3, 2, 1, 0], set())


@pytest.mark.parametrize("odd", [0, 2])
def test_a_return_stops_the_group_and_blames_the_barrier(odd):
    assert vote(odd) == ([-1] * 4, {1025})


def test_two_different_barriers_do_not_meet():
    assert vote(2, "call void @numba_rt.barrier(i32 3073)") == ([-1] * 4, {3073})


def test_an_exception_stops_the_group_and_is_its_only_fault():
    assert vote(2, "call void @numba_rt.raise(i32 4096, i64 2)") == ([-1] * 4, {4096})


@pytest.mark.parametrize(("present", "result", "faults"), [(8, 1, []), (7, 0, [(2049, 0)])])
def test_a_sub_group_counts_itself(present, result, faults):
    piece = Piece("ptr %out", f"{ARRIVE} \n store i64 1, ptr %out").apply(with_head_counts, 1)
    out, raised = np.zeros(1, np.int64), []
    externals = {
        "numba_rt.sub_group.reduce.add.i32": lambda each: each * present,
        "numba_rt.sub_group_size.0": lambda: 8,
        "numba_rt.raise": lambda *fault: raised.append(fault),
    }
    piece.launch(1, out, externals=externals)
    assert (out[0], raised) == (result, faults)


def test_a_group_barrier_needs_no_head_count():
    assert Piece("", BARRIER).apply(with_head_counts, 1).is_unchanged
