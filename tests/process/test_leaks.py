"""Rounds of work leave every count where it began, on failure paths too."""

import contextlib
import gc
import itertools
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


def pieces(x, divisor):
    kept, values = rt.ones_like(x), np.ones(3)
    for start in range(3):
        fresh = rt.zeros_like(x)
        yield kept
        yield fresh[start // divisor :]
        yield x[: values.size]


def sizes(generator):
    return [piece.size for piece in generator]


@pytest.mark.parametrize(
    "jit",
    [numba.njit, rt.dpjit, numba.njit(debug=True), numba.njit(nogil=True)],
    ids=["njit", "dpjit", "debug", "nogil"],
)
def test_a_generator_that_is_finished_abandoned_or_fails(jit):
    compiled, x = jit(pieces), rt.ones(4, device="host")
    assert sizes(compiled(x, 1)) == sizes(pieces(x, 1))
    with nothing_leaks(x):
        for count in range(11):
            taken = list(itertools.islice(compiled(x, 1), count))
            assert [float(piece[0]) for piece in taken] == ([1, 0, 1] * 3)[:count]
        del taken

    failing, finished = compiled(rt.ones_like(x), 0), compiled(rt.ones_like(x), 1)
    used = x.device.memory_pool.statistics().used_bytes
    with pytest.raises(ZeroDivisionError):
        sizes(failing)
    assert sizes(failing) == [] and len(sizes(finished)) == 9
    gc.collect()
    assert x.device.memory_pool.statistics().used_bytes == used - 2 * 256


def test_generators_in_compiled_code(device):
    inner = numba.njit(pieces)
    forwarded = numba.njit(lambda x, divisor: inner(x[1:], divisor))

    @numba.njit
    def outer(x, divisor):
        for number, piece in enumerate(forwarded(x, divisor)):
            yield number, piece[:]

    @numba.njit
    def consume(x, divisor, count):
        total = 0
        for _ in range(2):
            total += next(inner(x, 1)).size
            for number, piece in outer(rt.empty_like(x), divisor):
                if number == count:
                    break
                total += piece.size // (count - 5)
        return total

    x = rt.ones(4, device=device)
    assert consume(x, 1, 6) == 8 + 2 * sum(sizes(pieces(x[1:], 1))[:6])
    assert sizes(forwarded(x, 1)) == sizes(pieces(x[1:], 1))
    next(outer(x, 1))
    with nothing_leaks(x):
        for count in (0, 2, 99):
            consume(x, 1, count)
        next(outer(x, 1)), next(forwarded(x, 1)), outer(x, 1)
        for divisor, count in ((0, 9), (1, 5)):
            with pytest.raises(ZeroDivisionError):
                consume(x, divisor, count)


def test_a_parallel_function_that_fails():
    @numba.njit(parallel=True)
    def run(x, failing, size):
        kept, total = rt.ones_like(x), 0
        values = np.ones(8) + np.ones(size)
        for i in numba.prange(8):
            own = rt.zeros_like(kept)
            for j in numba.prange(2):
                add[1](kept, rt.zeros_like(own), int(2 * i + j != failing))
            total += own.size + int(values[i])
        return total + kept.size // (failing + 2) + values.sum()

    @numba.njit
    def catching(x, failing):
        try:
            return run(x, failing, 8)
        except Exception:
            return -1

    x = rt.ones(4, device="host")
    assert (catching(x, -1), catching(x, 15)) == (8 * 6 + 4 + 16, -1)
    with nothing_leaks(x):
        for failing in range(16):  # on each of the threads
            with pytest.raises(IndexError, match="over the limit"):
                run(x, failing, 8)
        with pytest.raises(ZeroDivisionError):
            run(x, -2, 8)
        with pytest.raises((AssertionError, ValueError)):
            run(x, -1, 3)


def test_a_parallel_generator():
    @numba.njit(parallel=True)
    def filled(x):
        y = rt.empty_like(x)
        for value in range(3):
            for i in numba.prange(len(y)):
                y[i] = value
            yield y

    x = rt.ones(4, device="host")
    assert [float(y[3]) for y in filled(x)] == [0, 1, 2]
    with nothing_leaks(x):
        next(filled(x))
