"""Warps on the host: as one gang, or as work-items that take turns."""

import numpy as np
import pytest
from ir_support import LOCAL_ID, Piece, Vectorised

from numba_rt.backends.host.turns.need import takes_turns
from numba_rt.backends.host.turns.warps import MEET_WARP, lower_warp_calls
from numba_rt.backends.host.turns.work_item import ITEM, WORDS
from numba_rt.backends.host.vectorise import warps
from numba_rt.backends.host.workgroup.warps import can_run_as_gangs, follow_linear_ids
from numba_rt.ir import builtins
from numba_rt.ir.analysis.cfg import unify_returns
from numba_rt.ir.reading import LOOP_FORMS

SYNC = f"call void @{builtins.WARP}sync(i32 -1)"
SOURCES = {"index": lambda lane: 5, "up": lambda lane: lane - 5}
SOURCES |= {"down": lambda lane: lane + 5, "xor": lambda lane: lane ^ 5}


@pytest.mark.parametrize("amount", ["37", "%amount"])
@pytest.mark.parametrize("mode", SOURCES)
def test_a_gang_shuffles_and_gets_zero_from_idle_lanes(mode, amount):
    body = f"""
        %p = getelementptr i32, ptr %a, i64 %i
        %x = load i32, ptr %p
        %r = call i32 @{builtins.WARP}shuffle.{mode}.i32(i32 -1, i32 %x, i32 {amount})
        store i32 %r, ptr %p
    """
    a, running = np.arange(1, 33, dtype="i4"), range(29)
    Vectorised("ptr %a, i32 %amount", body, width=warps.WARP_SIZE).run(0, a, 37, lanes=2**29 - 1)
    sources = [s if 0 <= (s := SOURCES[mode](lane)) < 32 else lane for lane in running]
    assert a.tolist() == [(s + 1) * (s in running) for s in sources] + [30, 31, 32]


def test_a_lane_that_takes_turns_reads_the_others_offers():
    body = f"""
        %r = call i32 @{builtins.WARP}match.i32(i32 -1, i32 7)
        store i32 %r, ptr %out
    """
    piece = Piece("ptr %out", body)
    piece.function.parameters.append(ITEM)
    item, offers, out = np.zeros(32, "i8"), np.array([7, 1, 7, 7]), np.zeros(1, "i4")

    def meet():
        assert item[WORDS["offer"]] == 7
        item[WORDS["present"]], item[WORDS["lanes"]] = 0b1011, offers.ctypes.data

    piece.apply(lower_warp_calls).compile({MEET_WARP: meet})(out, item)
    assert out[0] == 0b1001


@pytest.mark.parametrize(("condition", "expected"), [("%differs", False), ("%flag", True)])
def test_lanes_in_two_branches_cannot_meet_in_lockstep(condition, expected):
    body = f"""
        %l = {LOCAL_ID}
        %differs = icmp eq i64 %l, 3
        br i1 {condition}, label %one, label %other
        one:
        {SYNC}
        br label %end
        other:
        {SYNC}
        br label %end
        end:
    """
    function = Piece("i1 %flag", body, passes=LOOP_FORMS).function
    unify_returns(function)
    assert can_run_as_gangs([function], 1) == expected


def test_ids_are_found_from_the_linear_one():
    body = f"""
        {SYNC}
        %row = {LOCAL_ID}
        %column = call i64 @numba_rt.local_id.1()
        %tens = mul i64 %row, 10
        %both = add i64 %tens, %column
        store i64 %both, ptr %out
    """
    answers = {"local_id.1": 23, "local_size.0": 4, "local_size.1": 7}
    externals = {f"numba_rt.{name}": lambda n=n: n for name, n in answers.items()}
    externals[f"{builtins.WARP}sync"] = lambda mask: None
    Piece("ptr %out", body).apply(follow_linear_ids, 2).compile(externals)(out := np.zeros(1, "i8"))
    assert out[0] == 32


def test_a_barrier_across_the_grid_needs_turns():
    assert takes_turns(Piece("", f"call void @{builtins.GRID_BARRIER}(i32 1)").neutral())
    assert not takes_turns(Piece("", SYNC).neutral())
