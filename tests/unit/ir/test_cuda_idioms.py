"""Ids that are computed from a group's, grid-stride loops, and the freedom to lay a launch out."""

import numpy as np
import pytest
from ir_support import BARRIER, ID, LOCAL_ID, Piece, array, scalar

from numba_rt.ir.analysis.launch_freedom import prefers_first_dimension, tells_groups_apart
from numba_rt.ir.analysis.ranges.launches import Launch
from numba_rt.ir.analysis.ranges.prover import Prover
from numba_rt.ir.analysis.resizable_launches import find_resizing
from numba_rt.ir.analysis.stride_loops import find_stride_loops
from numba_rt.ir.meetings.lockstep import keep_lanes_in_step
from numba_rt.ir.parameters import Parameter
from numba_rt.ir.passes.common_rounds import share_rounds
from numba_rt.ir.passes.global_ids import use_global_ids
from numba_rt.ir.passes.stride_loops import compare_counters, cut_stride_loops
from numba_rt.ir.passes.unused_integers import drop_unused_integers

RANGE = "numba_rt.hint.range.i64"
SIZE = "call i64 @numba_rt.global_size.0()"


@pytest.mark.parametrize(("dimension", "is_joined"), [(0, True), (1, False)])
def test_a_groups_start_and_a_local_id_make_a_global_id(dimension, is_joined):
    body = f"""
        %group = call i64 @numba_rt.group_id.0()
        %size = call i64 @numba_rt.local_size.0()
        %me = call i64 @numba_rt.local_id.{dimension}()
        %start = mul i64 %size, %group
        %further = add i64 %me, 1
        %i = add i64 %further, %start
        %p = getelementptr i64, ptr %out, i64 %i
        store i64 %i, ptr %p
    """
    piece = Piece("ptr %out", body).apply(use_global_ids)
    assert tells_groups_apart(piece.function) != is_joined
    if is_joined:
        piece.launch(6, out := np.zeros(7, np.int64), group=3)
        assert out.tolist() == list(range(7))


def test_a_barrier_tells_groups_apart():
    assert tells_groups_apart(Piece("", BARRIER).function)
    assert not tells_groups_apart(
        Piece("", f"%i = {LOCAL_ID}").apply(drop_unused_integers).function
    )


@pytest.mark.parametrize(("row", "column", "is_better"), [(1, 0, True), (0, 1, False)])
def test_the_dense_dimension_is_found(row, column, is_better):
    body = f"""
        %row = call i64 @numba_rt.global_id.{row}()
        %column = call i64 @numba_rt.global_id.{column}()
        %p = getelementptr [64 x float], ptr %out, i64 %row, i64 %column
        store float 1.0, ptr %p
    """
    assert prefers_first_dimension(Piece("ptr %out", body).function, 2) == is_better


def stride_loop(index="%i", value="%i"):
    """As the front end leaves `for i in range(id, n, size): out[index] = value`."""
    body = f"""
          %id = {ID}
          %size = {SIZE}
          %last = add i64 %n, -1
          %span = sub i64 %last, %id
          %further = udiv i64 %span, %size
          %rounds = add i64 %further, 1
          %any = icmp slt i64 %id, %n
          %length = select i1 %any, i64 %rounds, i64 0
          br label %loop
        loop:
          %counter = phi i64 [ %id, %entry ], [ %next, %body ]
          %left = phi i64 [ %length, %entry ], [ %fewer, %body ]
          %valid = icmp sgt i64 %left, 0
          %i = call i64 @{RANGE}(i64 %counter, i1 %valid, i64 %id, i64 %n, i64 %size)
          br i1 %valid, label %body, label %end
        body:
          %p = getelementptr i64, ptr addrspace(1) %out, i64 {index}
          store i64 {value}, ptr addrspace(1) %p
          %next = add i64 %counter, %size
          %fewer = add i64 %left, -1
          br label %loop
        end:
    """
    return Piece("ptr addrspace(1) %out, i64 %extent, i64 %n", body).apply(compare_counters)


def written(piece, size, n):
    hint = {RANGE: lambda value, *_: value}
    piece.launch(size, out := np.full(8, -1), 8, n, externals=hint)
    return out.tolist()


def test_a_loop_compares_its_counter_and_divides_nothing():
    piece = stride_loop()
    assert "udiv" not in piece.text and written(piece, 3, 7) == [*range(7), -1]
    (loop,) = find_stride_loops(piece.function, Prover(piece.function, ()))
    assert (loop.dimension, loop.offset, loop.stop) == (0, 0, piece["n"])


def test_a_loop_is_cut_only_for_launches_that_cover_it():
    piece = stride_loop()
    assumed = cut_stride_loops(piece.function, (), lambda _: True)
    assert [Launch((0, 8, n), (5, 1, 1), ()).meets(assumed) for n in (5, 6)] == [True, False]
    assert written(piece.verified(), 3, 7) == [0, 1, 2, *[-1] * 5]
    assert written(stride_loop().apply(cut_stride_loops, (), lambda _: False), 3, 7)[6] == 6


@pytest.mark.parametrize(
    ("index", "value", "is_free"),
    [("%i", "%i", True), ("%i", "%id", False), ("%i", "%size", False), ("0", "%i", False)],
)
def test_only_rounds_that_stand_alone_get_work_items_of_their_own(index, value, is_free):
    parameters = list(map(Parameter.restore, array("int64") + scalar("int64")))
    found = find_resizing(stride_loop(index, value).function, parameters, 1)
    assert bool(found) == is_free
    if found:
        sizes = [Launch((0, 8, n), (2, 1, 1), ()).value_of(found.sizes[0]) for n in (-4, 7)]
        assert sizes == [1, 7]


@pytest.mark.parametrize(("guard", "result"), [("", "%total"), ("true", "%total"), ("", "%next")])
def test_neighbours_share_their_rounds_unless_that_would_show(guard, result):
    """It would if the first round has no guard, or if the last counter is used."""
    body = f"""
          %id = {ID}
          %any = icmp slt i64 %id, %n
          br i1 {guard or "%any"}, label %loop, label %end
        loop:
          %i = phi i64 [ %id, %entry ], [ %next, %loop ]
          %so_far = phi i64 [ 100, %entry ], [ %total, %loop ]
          %total = add i64 %so_far, %i
          %size = {SIZE}
          %next = add i64 %i, %size
          %goes_on = icmp slt i64 %next, %n
          br i1 %goes_on, label %loop, label %end
        end:
          %result = phi i64 [ -1, %entry ], [ {result}, %loop ]
          %p = getelementptr i64, ptr %out, i64 %id
          store i64 %result, ptr %p
    """
    original, shared = (Piece("ptr %out, i64 %n", body) for _ in range(2))
    assert shared.apply(share_rounds, 1).is_unchanged == bool(guard or result == "%next")
    for n in 0, 3, 4, 10:
        original.launch(4, wanted := np.zeros(4, np.int64), n)
        shared.launch(4, got := np.zeros(4, np.int64), n)
        assert got.tolist() == wanted.tolist()


@pytest.mark.parametrize(
    ("distance", "between", "meetings"), [(16, "", 2), (16, BARRIER, 0), (32, "", 0)]
)
def test_lanes_meet_only_where_they_read_a_neighbours_fresh_value(distance, between, meetings):
    body = f"""
        %me = {LOCAL_ID}
        %other = add i64 %me, {distance}
        %i = call i64 @numba_rt.index(i64 %me, i64 64, i64 1, i32 0, i32 3)
        %j = call i64 @numba_rt.index(i64 %other, i64 64, i64 1, i32 0, i32 3)
        %own = getelementptr i64, ptr addrspace(3) %cells, i64 %i
        %near = getelementptr i64, ptr addrspace(3) %cells, i64 %j
        store i64 %me, ptr addrspace(3) %own
        {between}
        %read = load i64, ptr addrspace(3) %near
        store i64 %read, ptr addrspace(3) %own
    """
    piece = Piece("ptr addrspace(3) %cells", body).apply(keep_lanes_in_step)
    assert sum("warp.active" in i.callee for i in piece.function.instructions()) == meetings
