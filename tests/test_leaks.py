"""Rounds of work leave every count where it began, on failure paths too."""

import contextlib
import gc
import sys

import numba
import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys

import numba_rt as rt

ROUNDS = 100_000


@rt.kernel
def add(item, x, y, limit):
    i = item.get_id(0)
    if i >= limit:
        raise IndexError("over the limit")
    y[i] += x[i]


@numba.njit
def inner(x, queue, size, limit, step):
    y = rt.zeros(size, queue=queue)
    events = [rt.call_kernel_async(add, 2, [], x, y, limit)[1]]
    view = y[::step]
    rt.call_kernel_async(add, 2, events, x, y, 2)[1].wait()
    return view, events[0], x[1:], y.queue, view[0] / (limit - 3)


@numba.njit
def round_trip(x, queue, event, size, limit, step):
    scratch = np.ones(3), rt.empty_like(x)
    results = inner(x, queue, size, limit, step)
    return results, scratch, x, queue, event


@contextlib.contextmanager
def nothing_leaks(*objects):
    def counts():
        gc.collect()
        nrt = rtsys.get_allocation_stats()
        used = [device.memory_pool.statistics().used_bytes for device in rt.devices()]
        live = nrt.alloc - nrt.free, nrt.mi_alloc - nrt.mi_free, rt._core.live_handles()
        return live, used, [sys.getrefcount(each) for each in objects]

    _nrt_python.memsys_enable_stats()
    try:
        before = counts()
        yield
        assert counts() == before
    finally:
        _nrt_python.memsys_disable_stats()


def run_rounds(rounds, x, queue, event):
    """Every other round succeeds. The rest fail in each of five ways in turn."""
    failures = [
        (MemoryError, 2**50, 2, 1),
        (ValueError, -1, 2, 1),
        (IndexError, 2, 1, 1),
        (ValueError, 2, 2, 0),
        (ZeroDivisionError, 2, 3, 1),
    ]
    failed = 0
    for number in range(rounds // 2):
        assert round_trip(x, queue, event, 2, 2, -1)[0][-1] == -2
        error, *arguments = failures[number % len(failures)]
        try:
            round_trip(x, queue, event, *arguments)
        except error:
            failed += 1
    queue.wait()
    assert failed == rounds // 2


def test_allocate_launch_box_and_drop(device):
    queue = rt.Queue(device)
    x = rt.ones(2, queue=queue)
    event = rt.copy(x, 1)
    run_rounds(10, x, queue, event)
    with nothing_leaks(x, queue, event, x.dtype, rt.USMArray, type(event), add):
        run_rounds(ROUNDS, x, queue, event)


def test_the_same_with_dpnps_and_dpctls_objects(dpnp):
    x = dpnp.ones(2)
    queue, event = x.sycl_queue, x.sycl_queue.submit_barrier()
    run_rounds(10, x, queue, event)
    rt.asarray(x).queue.wait()
    with nothing_leaks(x, x.get_array(), x.get_array().usm_data, event):
        run_rounds(ROUNDS // 20, x, queue, event)
        rt.asarray(x).queue.wait()


def test_launches_and_copies_from_python(device):
    x, values = rt.ones(4, device=device), np.ones(4)

    def rounds(count):
        for _ in range(count):
            y = rt.to_device(values[::-1], device=device)
            done = rt.call_kernel_async(add, 4, [rt.copy(y[1:], y[:-1])], x, y, 4)[1]
            with pytest.raises(IndexError):
                add[4](x, y, 3)
            with pytest.raises(rt.LaunchError):
                rt.copy(y, values[1:], depends_on=[done])

    rounds(1)
    with nothing_leaks(x, values, x.queue, x.dtype):
        rounds(2000)


def test_variables_that_may_be_unset_or_reassigned(device):
    @numba.njit
    def branches(x, steps, divisor):
        optional = None
        if steps > 1:
            late = rt.empty_like(x)
            optional = x[1:]
        for _ in range(steps):
            x = rt.ones_like(x)[:: divisor + 1]
            steps //= divisor
        size = 6 // divisor
        if optional is not None:
            size += late.size + optional.size
        return size + x.size

    x = rt.ones(4, device=device)
    assert [branches(x, steps, 1) for steps in (0, 2)] == [10, 14]
    with nothing_leaks(x):
        for steps in (0, 1, 2):
            with pytest.raises(ZeroDivisionError):
                branches(x, steps, 0)


@numba.njit
def failing_generator():
    yield 1
    raise ValueError


@pytest.mark.parametrize("debug", [False, True])
def test_every_kind_of_statement_that_fails(debug):
    @numba.njit(debug=debug)
    def fail(x, how):
        kept, optional = rt.empty_like(x), None if how else x
        size = rt.empty_like(x).size
        if how == 1:
            size += len(np.ones(3) + np.ones(how + 3))
        elif how == 2:
            for item in failing_generator():
                size += item
        elif how == 3:
            size += optional.size
        elif how == 4:
            for _ in range(0, 3, how - 4):
                size += 1
        size += rt.empty_like(x).size + rt.empty(-how, queue=x.queue).size
        return size + kept.size

    x = rt.ones(4, device="host")
    assert fail(x, 0) == 12
    with nothing_leaks(x):
        for how in range(1, 6):
            with pytest.raises((ValueError, TypeError)):
                fail(x, how)
