"""A kernel is cut at its barriers into phases, and each runs for the whole group in turn."""

import numpy as np
import pytest
from ir_support import BARRIER, LOCAL_ID, Piece, compile_text, entry_arguments, text_of

from numba_rt.backends.host.vectorise.gangs import Gangs
from numba_rt.backends.host.vectorise.planning import Plan
from numba_rt.backends.host.workgroup.group_entry import GroupEntry
from numba_rt.backends.host.workgroup.phases import Phases

OWN = f"%l = {LOCAL_ID} \n %own = getelementptr i64, ptr %a, i64 %l"


def phases_of(body):
    return Phases(Piece("ptr %a, ptr %b", body).module, 1)


def run_group(body, size, *arrays):
    piece = Piece("ptr %a, ptr %b", body)
    parameters, phases = list(piece.function.parameters), Phases(piece.module, 1)
    gangs = [Gangs(f, f"phase{n}", Plan(0, 8, 8), ()) for n, f in enumerate(phases.functions)]
    entry = GroupEntry(parameters, 1, phases, gangs)
    with entry.stoppable():
        entry.run(entry.arguments)
    run = compile_text(text_of(entry.finish(), *(f for each in gangs for f in each.functions)))
    frame = np.zeros(64 * phases.frame_size + 1, np.uint8)
    run(*entry_arguments(arrays, [size], [size]), 0, 1, frame)


def test_a_kernel_without_barriers_is_one_phase():
    piece = Piece("ptr %a", OWN)
    phases = Phases(piece.module, 1)
    assert phases.functions == [piece.function] and piece.is_unchanged
    assert (phases.frame_size, phases.followers) == (0, [{0}])


@pytest.mark.parametrize(
    ("value", "type_", "frame_size", "shared"),
    [
        ("mul i64 %l, 3", "i64", 0, 0),  # computed again
        ("load i64, ptr %b", "i64", 0, 1),
        ("load i64, ptr %own", "i64", 8, 0),
        ("load float, ptr %own", "float", 4, 0),
        ("udiv i64 %l, 3", "i64", 8, 0),
    ],
)
def test_where_a_value_waits_during_a_barrier(value, type_, frame_size, shared):
    phases = phases_of(f"{OWN} \n %x = {value} \n {BARRIER} \n store {type_} %x, ptr %own")
    assert (phases.frame_size, len(phases.shared)) == (frame_size, shared)
    assert phases.followers == [{1}, {0}]


def test_values_and_private_arrays_survive_a_barrier():
    body = f"""
        %private = alloca [2 x i64]
        {OWN}
        %x = load i64, ptr %own
        %real = sitofp i64 %x to float
        %is_small = fcmp olt float %real, 105.0
        store i64 %x, ptr %private
        {BARRIER}
        %mirror = sub i64 10, %l
        %theirs = getelementptr i64, ptr %a, i64 %mirror
        %kept = load i64, ptr %private
        %y = select i1 %is_small, i64 0, i64 %kept
        store i64 %y, ptr %theirs
    """
    run_group(body, 11, a := np.arange(100, 111), 0)
    assert a.tolist() == [110, 109, 108, 107, 106, 105, 0, 0, 0, 0, 0]


# Each round moves the elements one place on, and adds its own number.
ROTATE = f"""
      {OWN}
      %size = call i64 @numba_rt.local_size.0()
      %after = add i64 %l, 1
      %neighbour = urem i64 %after, %size
      %theirs = getelementptr i64, ptr %a, i64 %neighbour
      %rounds = load i64, ptr %b
      br label %loop
    loop:
      %k = phi i64 [ 0, %entry ], [ %next, %loop ]
      %x = load i64, ptr %own
      {BARRIER}
      %y = add i64 %x, %k
      store i64 %y, ptr %theirs
      %next = add i64 %k, 1
      {BARRIER}
      %more = icmp slt i64 %next, %rounds
      br i1 %more, label %loop, label %end
    end:
"""


def test_a_loop_of_barriers_is_a_loop_of_phases():
    assert phases_of(ROTATE).followers == [{1}, {2}, {0, 1}]


def test_later_gangs_still_see_the_old_counter():
    run_group(ROTATE, 21, a := np.arange(21) * 10, np.array([4]))
    assert a.tolist() == (np.roll(np.arange(21) * 10, 4) + sum(range(4))).tolist()


def test_each_work_item_keeps_its_own_ticket_in_a_kernel_that_asks_for_no_id():
    body = f"""
        %ticket = atomicrmw add ptr %b, i64 1 monotonic
        {BARRIER}
        %p = getelementptr i64, ptr %a, i64 %ticket
        store i64 1, ptr %p
    """
    run_group(body, 11, a := np.zeros(12, np.int64), np.zeros(1, np.int64))
    assert a.tolist() == [1] * 11 + [0]
