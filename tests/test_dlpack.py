import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

KEYS = [np.s_[...], np.s_[::-1, 1::2], np.s_[1, 2, ...], np.s_[:0]]


class Producer:
    """An array that is known only by DLPack."""

    def __init__(self, array):
        self.__dlpack_device__, self.__dlpack__ = array.__dlpack_device__, array.__dlpack__


class OldProducer(Producer):
    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


@rt.kernel
def negate(item, x):
    x[item.get_id(0)] *= -1


@pytest.mark.parametrize("key", KEYS, ids=str)
@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_out_and_in_with_no_copy(device, producer, key):
    values = np.arange(12, dtype="c8").reshape(3, 4)
    array = rt.to_device(values, device=device, usm_type="shared")
    view = rt.asarray(producer(array[key]))
    assert view.device is device and (not view.size or view.usm_type in ("shared", "host"))
    view[...] = values[key] = 7j
    assert_array_equal(array.to_numpy(), values)


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_dpnp_takes_ours_and_we_take_dpnps(dpnp, sycl, key):
    values = np.arange(12).reshape(3, 4)
    ours, theirs = rt.to_device(values, device=sycl), dpnp.asarray(values)
    view = dpnp.from_dlpack(ours[key])
    view *= 2
    view.sycl_queue.wait()
    theirs += 0
    # dpnp marks a 0-d tensor as read-only.
    rt.asarray(Producer(theirs[key]) if view.ndim else theirs[key])[...] = values[key] * 2
    values[key] *= 2
    assert_array_equal(ours.to_numpy(), values)
    assert_array_equal(dpnp.asnumpy(theirs), values)


def test_dpnp_takes_a_reversed_array_of_the_host(dpnp):
    assert dpnp.from_dlpack(rt.asarray(np.arange(4))[::-1]).tolist() == [3, 2, 1, 0]


def test_numpy_takes_ours_after_pending_work(device):
    for usm_type in ("device", "shared"):
        array = rt.ones(1 << 20, device=device, usm_type=usm_type)
        for _ in range(9):
            rt.call_kernel_async(negate, array.size, [], array)
        got = np.from_dlpack(array, device="cpu")
        assert (got == -1).all()
        got[0] = 5
        assert float(array[0]) == (5 if usm_type == "shared" or device.name == "host" else -1)


def test_a_producer_is_a_kernel_argument():
    values = np.ones(4)
    negate[4](Producer(values))
    assert values.tolist() == [-1] * 4


def test_the_owner_lives_as_long_as_its_consumer(device):
    array = rt.full(1000, 3, device=device)
    watch, view, unused = weakref.ref(array), rt.asarray(Producer(array)), array.__dlpack__()
    del array
    gc.collect()
    rt.full(1000, 4, device=device)
    assert set(view.to_numpy()) == {3}
    del view
    assert watch() is not None
    del unused
    assert watch() is None


def test_read_only_and_copies(device):
    frozen = np.ones(3)
    frozen.flags.writeable = False
    with pytest.raises(rt.LaunchError, match="read-only"):
        rt.asarray(Producer(rt.asarray(frozen)))[0] = 1
    array = rt.ones(3, device=device)
    copier = Producer(array)
    copier.__dlpack__ = lambda **options: array.__dlpack__(**options | {"copy": True})
    rt.asarray(copier)[...] = 2
    assert array.to_numpy().tolist() == [1] * 3


def test_what_cannot_cross(sycl):
    import dpctl

    with pytest.raises(BufferError, match="cannot read device memory"):
        np.from_dlpack(rt.ones(1, device=sycl), device="cpu", copy=False)
    with pytest.raises(BufferError, match=r"cannot go to DLPack's \(2, 0\)"):
        rt.ones(1, device=sycl).__dlpack__(dl_device=(2, 0))
    native = dpctl.SyclDevice(sycl.name)
    with pytest.raises(BufferError, match="context of one's own"):
        rt.ones(1, queue=dpctl.SyclQueue(dpctl.SyclContext([native]), native)).__dlpack__()
    cuda = Producer(np.ones(1))
    cuda.__dlpack_device__ = lambda: (2, 0)
    with pytest.raises(rt.ArgumentError, match=r"device \(2, 0\), which is none of ours"):
        rt.asarray(cuda)


def test_arrays_pickle(device):
    array = rt.to_device(np.arange(6).reshape(2, 3), device=device, usm_type="shared").T
    again = pickle.loads(pickle.dumps(array))
    assert (again.device, again.usm_type, again.strides) == (device, "shared", array.strides)
    assert_array_equal(again.to_numpy(), array.to_numpy())
