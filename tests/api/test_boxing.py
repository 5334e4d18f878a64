"""Objects that pass through compiled code."""

import gc
import weakref

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

same = numba.njit(lambda value: value)


@numba.njit
def sliced(a):
    return a[::-1, 1::2], a.T[1], a[2:2], a[1:][1:, ::-2][::-1]


def test_our_objects_come_back(device):
    array, queue = rt.ones((2, 3), device=device), rt.Queue(device)
    for value in (array, array.T, array[:, ::-2], array[0, 0], queue, device, rt.copy(array, 1)):
        assert same(value) is value
        assert same((value, 1))[0] is value


def test_dpctls_and_dpnps_objects_come_back(dpnp):
    array = dpnp.ones((2, 3))
    queue = array.sycl_queue
    arrays = (array, array[::-1], array.get_array(), dpnp.empty((0, 2)), dpnp.array(1))
    for value in (*arrays, queue, queue.sycl_device, queue.submit_barrier()):
        assert same(value) is value


def test_views_of_our_arrays(device):
    values = np.arange(20).reshape(5, 4)
    array = rt.to_device(values, queue=rt.Queue(device), usm_type="shared")
    for view, expected in zip(sliced(array), sliced(values), strict=True):
        assert (type(view), view.queue, view.usm_type) == (rt.USMArray, array.queue, "shared")
        assert_array_equal(view.to_numpy(), expected)
        assert not view.size or np.shares_memory(np.asarray(view), np.asarray(array))


@pytest.mark.parametrize("kind", ["ndarray", "usm_ndarray"])
def test_views_of_dpnps_arrays(dpnp, kind):
    values, base = np.arange(60).reshape(6, 10), dpnp.arange(60).reshape(6, 10)
    array = base[5:0:-1, 2:6] if kind == "ndarray" else base.get_array()[5:0:-1, 2:6]
    views = zip(sliced(array), sliced.py_func(array), sliced(values[5:0:-1, 2:6]), strict=True)
    for view, theirs, expected in views:
        assert type(view) is type(array)
        assert_array_equal(dpnp.asnumpy(view), expected)
        ours, theirs = dpnp.get_usm_ndarray(view), dpnp.get_usm_ndarray(theirs)
        assert ours.usm_data is base.get_array().usm_data
        if view.size:
            assert (ours.strides, ours._element_offset) == (theirs.strides, theirs._element_offset)


def test_a_view_of_a_read_only_array_is_read_only(dpnp):
    array = dpnp.ones((5, 4))
    array.flags.writable = False
    assert not sliced(array)[0].flags.writable
    with pytest.raises(rt.LaunchError, match="read-only"):
        sliced(rt.asarray(array))[0][...] = 0


def test_one_variable_holds_arrays_of_any_kind(dpnp):
    @numba.njit
    def swap(u, times):
        v = rt.empty_like(u)
        for _ in range(times):
            u, v = v, u
        return u

    theirs = dpnp.ones(3)
    assert swap(theirs, 2) is theirs
    assert swap(theirs, 1).queue.sycl_queue == theirs.sycl_queue


def test_objects_outlive_the_call_in_a_typed_list(device):
    kept = numba.typed.List([rt.full(3, i, queue=rt.Queue(device)) for i in range(3)])
    queues = numba.njit(lambda arrays: [array.queue for array in arrays])(kept)
    gc.collect()
    assert [array.to_numpy().tolist() for array in kept] == [[0] * 3, [1] * 3, [2] * 3]
    assert queues == [array.queue for array in kept]
    watch = weakref.ref(kept[0])
    del kept
    assert watch() is None


def test_an_array_whose_queue_object_is_gone(device):
    kept = numba.njit(lambda queue: numba.typed.List([rt.ones(2, queue=queue)]))(rt.Queue(device))
    gc.collect()
    assert kept[0].device is device and kept[0].queue is kept[0].queue
    assert kept[0].to_numpy().tolist() == [1, 1]


def test_views_of_views_form_no_chain():
    shorter, array = numba.njit(lambda a: a[1:]), rt.zeros(100, device="host")
    shorter(array)
    gc.collect()
    before = rt._core.live_handles()
    for _ in range(99):
        array = shorter(array)
    assert rt._core.live_handles() == before


def test_what_cannot_be_captured():
    array = rt.ones(1, device="host")
    event = rt.copy(array, 2)
    for function in (lambda: array.size, lambda: event.wait()):
        with pytest.raises(numba.TypingError, match="pass it as an argument"):
            numba.njit(function)()
