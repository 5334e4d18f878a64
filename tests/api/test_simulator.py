"""What only the simulator does. The `anywhere` fixture compares it with the devices."""

import sys
import threading

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.kernel_api import call_kernel


def test_plain_python_runs_in_order_up_to_each_barrier():
    log = []

    def k(item, label="!"):
        log.append(f"{item.get_global_id(0)}a")
        rt.group_barrier(item.get_group())
        log.append(f"{item.get_global_id(0)}{label}")

    call_kernel(k, rt.NdRange(4, 2), label="b")
    assert log == "0a 1a 0b 1b 2a 3a 2b 3b".split()


def test_a_debuggers_trace_function_reaches_every_item():
    def k(item):
        rt.group_barrier(item.get_group())

    seen, previous = [], sys.gettrace()

    def trace(frame, event, argument):
        if frame.f_code is k.__code__:
            seen.append(frame.f_locals["item"].get_global_id(0))

    sys.settrace(trace)
    try:
        call_kernel(k, rt.NdRange(3, 3))
    finally:
        sys.settrace(previous)
    assert seen == [0, 1, 2]


def test_pdb_stops_inside_a_kernel(python):
    done = python("""
        import io, sys, numba_rt as rt

        @rt.kernel
        def k(item):
            total = rt.reduce_over_group(item.get_group(), item.get_local_id(0))
            if item.get_local_id(0) == 2:
                breakpoint()
            return

        sys.stdin = io.StringIO("p 'total', int(total)\\ncontinue\\n")
        rt.kernel_api.call_kernel(k, rt.NdRange(4, 4))
    """)
    assert "('total', 6)" in done.stdout


def test_a_missed_barrier_names_who_is_missing_and_leaves_no_thread():
    def k(item):
        if item.get_local_id(0) != 3:
            rt.group_barrier(item.get_group())

    before = set(threading.enumerate())
    with pytest.raises(
        rt.BarrierError, match=r"only 7 of 8 .*test_simulator.py:\d+; work-item 3 has returned"
    ):
        call_kernel(k, rt.NdRange(8, 8))
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_unset_memory_shows():
    def k(item, local, out):
        out[:] = local[0], rt.PrivateArray(1, np.int32)[0]

    out = rt.zeros(2, device="host")
    call_kernel(k, rt.NdRange(1, 1), rt.LocalAccessor(1, "f4"), out)
    np.testing.assert_array_equal(out.to_numpy(), [np.nan, -1])


def test_bad_input():
    with pytest.raises(rt.ArgumentError, match="needs work-groups"):
        call_kernel(lambda item, local: None, 4, rt.LocalAccessor(1, "f4"))
    with pytest.raises(rt.ArgumentError, match="missing a required argument: 'x'"):
        call_kernel(lambda item, x: None, 4)
    with pytest.raises(TypeError, match="cannot return a value"):
        call_kernel(lambda item: 1, 4)
    with pytest.raises(ValueError, match="name different ones"):
        call_kernel(
            lambda item: rt.group_broadcast(item.get_group(), 1, item.get_local_id(0)),
            rt.NdRange(2, 2),
        )
    with pytest.raises(rt.ArgumentError, match="neither a kernel nor a function"):
        call_kernel(3, 4)
