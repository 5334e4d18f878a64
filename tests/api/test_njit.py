"""Launches from plain numba.njit."""

import gc
import sys
import weakref

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


@rt.kernel
def axpy(item, a, x, y):
    i = item.get_id(0)
    y[i] += a * x[i]


@numba.njit
def repeat(times, a, x, y):
    for _ in range(times):
        rt.call_kernel(axpy, rt.Range(len(x)), a, x, y)


@pytest.mark.parametrize(
    ("a", "dtype"), [(0.1, "f4"), (np.int8(-3), "i8"), (True, "f8"), (1 - 2j, "c8")]
)
def test_call_kernel(device, a, dtype):
    values = np.arange(200).astype(dtype)
    x, y = rt.to_device(values, device=device)[::-2], rt.zeros(100, dtype, device=device)
    repeat(1, a, x, y)
    assert_array_equal(y.to_numpy(), a * values[::-2])


def test_a_repeated_launch_runs_no_python(device):
    x, y, called = rt.ones(4, device=device), rt.zeros(4, device=device), []
    repeat(1, 1.0, x, y)
    sys.setprofile(
        lambda frame, event, arg: event == "call" and called.append(frame.f_code.co_name)
    )
    repeat(100, 1.0, x, y)
    sys.setprofile(None)
    assert set(called) <= {"repeat"}  # numba tells profilers of its own functions
    assert y.to_numpy().tolist() == [101] * 4


def test_one_compiled_function_serves_every_device(sycl):
    launch = numba.njit(nogil=True)(repeat.py_func)
    for device in ("host", sycl):
        y = rt.zeros(4, device=device)
        launch(2, 1.5, rt.ones(4, device=device), y)
        assert y.to_numpy().tolist() == [3] * 4
    assert len(launch.signatures) == 1


def test_numpy_arrays_made_in_compiled_code():
    constant = np.arange(5.0)

    @numba.njit
    def run():
        y = np.zeros(10)
        rt.call_kernel(axpy, 5, 2, constant, y[::2])
        return y

    assert run().tolist() == [0, 0, 2, 0, 4, 0, 6, 0, 8, 0]


def test_kernels_and_ranges_as_values(device):
    @rt.kernel
    def count(item, out):
        out[item.get_linear_id()] += 1

    square = rt.Range(2, 2)

    @numba.njit
    def run(kernel, space, *args):
        rt.call_kernel(kernel, space, *args)
        rt.call_kernel(count, square, args[0])
        rt.call_kernel(kernel, rt.Range(1, np.int8(3), 1), *args)
        rt.call_kernel(kernel, (1, 2), *args)
        count[1](args[0])
        return rt.Range(args[0].size, args[0].ndim)

    out = rt.zeros(6, int, device=device)
    assert run(count, rt.Range(5), out) == rt.Range(6, 1)
    assert out.to_numpy().tolist() == [5, 4, 3, 2, 1, 0]


def test_work_groups_tuples_and_defaults(device):
    @rt.kernel
    def reverse(item, local, arrays, term=100):
        x, out = arrays
        local[item.get_local_id(0)] = x[item.get_global_id(0)]
        total = rt.reduce_over_group(item.get_group(), 1)
        out[item.get_global_id(0)] += local[total - 1 - item.get_local_id(0)] + term

    local, space = rt.LocalAccessor(4, int), rt.NdRange(8, 4)

    @numba.njit
    def run(given_space, given_local, x, out):
        rt.call_kernel(reverse, given_space, given_local, (x, out))
        rt.call_kernel(reverse, space, local, (x, out), 0)
        reverse[x.shape, 4](local, (x, out), 0)
        return rt.NdRange(rt.Range(8), (4,))

    out = rt.zeros(8, int, device=device)
    assert run(space, local, rt.to_device(np.arange(8), device=device), out) == space
    assert_array_equal(out.to_numpy(), 100 + 3 * np.array([3, 2, 1, 0, 7, 6, 5, 4]))
    with pytest.raises(rt.LaunchError, match="4 does not divide the global size 10"):
        run(space, local, rt.zeros(10, int, device=device), out)


def test_events(device):
    @numba.njit
    def chain(earlier, x, y):
        _, first = rt.call_kernel_async(axpy, rt.Range(x.size), (), 1.0, x, y)
        released, done = rt.call_kernel_async(axpy, rt.Range(x.size), (earlier, first), 2.0, y, x)
        first.wait()
        return released, done

    x, y = rt.empty(1000, device=device), rt.zeros(1000, device=device)
    _, done = chain(rt.copy(x, np.ones(1000)), x, y)
    done.wait()
    assert isinstance(done, rt.Event) and done.is_done()
    assert (x.to_numpy() == 3).all()


def test_arguments_are_released():
    @numba.njit
    def start(x, y):
        return rt.call_kernel_async(axpy, x.size, (), 1.0, x, y)[0]

    arrays = [np.ones(4), np.ones(4)]
    watches = list(map(weakref.ref, arrays))
    start(arrays[0], rt.asarray(arrays[1])).wait()
    start(*arrays).wait()
    del arrays
    gc.collect()
    assert [watch() for watch in watches] == [None, None]


def test_failures_at_run_time_carry_their_cause(sycl):
    with pytest.raises(
        rt.LaunchError, match=f"axpy: argument 'x' is a NumPy array but 'y' is on {sycl}"
    ):
        repeat(1, 1.0, np.ones(4), rt.ones(4, device=sycl))


@pytest.mark.parametrize("space", [lambda n: n, lambda n: rt.Range(2, n)])
def test_a_negative_range(space):
    space = numba.njit(space)
    with pytest.raises(rt.LaunchError, match="negative extent"):
        numba.njit(lambda x: rt.call_kernel(axpy, space(-1), 1, x, x))(np.ones(4))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: rt.call_kernel(axpy, 4, x), "axpy takes 3 arguments"),
        (lambda x: rt.call_kernel(axpy, 4, [1.0], x, x), "argument 'a' is a list"),
        (lambda x: rt.call_kernel(axpy, 4.0, 1, x, x), "Range or an integer"),
        (lambda x: rt.call_kernel(repeat, 4, 1, x, x), "not a kernel"),
        (lambda x: rt.call_kernel_async(axpy, 4, 1, x, x), "tuple of events"),
    ],
)
def test_mistakes_are_refused_when_compiled(function, words):
    with pytest.raises(numba.TypingError, match=words):
        numba.njit(function)(rt.ones(4, device="host"))
