"""Whether CUDA's threads meet together, and what its loops wait for."""

import pytest
from ir_support import BARRIER, LOCAL_ID, Piece

from numba_rt.ir.analysis.cfg import ControlFlow, unify_returns
from numba_rt.ir.analysis.locks import Locks
from numba_rt.ir.analysis.waiting_loops import atomic_waits
from numba_rt.ir.meetings.convergence import meet_together
from numba_rt.ir.meetings.spinning import Waits, waits_of
from numba_rt.ir.passes.barriers import divergence_within
from numba_rt.ir.passes.regions import is_barrier
from numba_rt.ir.reading import LOOP_FORMS


@pytest.mark.parametrize(
    ("inside", "behind", "leaves", "expected"),
    [
        (BARRIER, "", "%differs", True),
        ("", BARRIER, "%differs", True),
        (BARRIER, BARRIER, "%differs", False),
        (BARRIER, BARRIER, "%flag", True),
    ],
)
def test_leaving_a_loop_early_matters_only_with_meetings_on_both_ways(
    inside, behind, leaves, expected
):
    body = f"""
        %l = {LOCAL_ID}
        %differs = icmp eq i64 %l, 3
        br i1 %differs, label %end, label %round
        round:
        {inside}
        br i1 {leaves}, label %behind, label %round
        behind:
        {behind}
        br label %end
        end:
    """
    function = Piece("i1 %flag", body, passes=LOOP_FORMS).function
    unify_returns(function)
    flow = ControlFlow(function)
    assert meet_together(function, flow, divergence_within(function, flow), is_barrier) == expected


def locking(held="", freed="%i", space=1):
    body = f"""
        %a = addrspacecast ptr addrspace({space}) %locks to ptr
        %taken = getelementptr i64, ptr %a, i64 %i
        br label %spin
        spin:
        %old = atomicrmw xchg ptr %taken, i64 1 acquire
        %is_closed = icmp ne i64 %old, 0
        br i1 %is_closed, label %spin, label %held
        held:
        {held}
        %freed = getelementptr i64, ptr %a, i64 {freed}
        store i64 0, ptr %freed
    """
    return Piece(f"ptr addrspace({space}) %locks, i64 %i, i64 %other", body).function


def test_an_address_may_be_computed_twice():
    for freed, expected in (("%i", True), ("%other", False)):
        function = locking(freed=freed)
        assert Locks(function, atomic_waits(function)).are_freed_by_holders() == expected


def test_what_loops_wait_for():
    assert waits_of(locking()) is Waits.BRIEF_LOCKS
    assert waits_of(locking(BARRIER)) is Waits.THE_GROUP
    assert waits_of(locking(freed="%other", space=3)) is Waits.THE_GROUP
    assert waits_of(locking(freed="%other")) is Waits.ANYTHING
