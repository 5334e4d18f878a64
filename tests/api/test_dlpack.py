import ctypes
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


class Immutable(Producer):
    """As JAX does, it takes the keywords of DLPack 1.0, and answers with a capsule of no flags."""

    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = lambda stream=None, max_version=None, copy=None: array.__dlpack__()


class IntegerStreams(Producer):
    """As PyTorch does, it refuses any other stream."""

    def __init__(self, array, producer=Producer):
        self._inner = producer(array)
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, *, stream=None, **options):
        if stream is not None and type(stream) is not int:
            raise TypeError("stream must be an integer or None")
        return self._inner.__dlpack__(**options)


def old_with_integer_streams(array):
    return IntegerStreams(array, OldProducer)


def field(capsule, type_, offset):
    """Of a DLManagedTensorVersioned."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return type_.from_address(pointer(capsule, b"dltensor_versioned") + offset)


@rt.kernel
def negate(item, x):
    x[item.get_id(0)] *= -1


@pytest.mark.parametrize("key", KEYS, ids=str)
@pytest.mark.parametrize(
    "producer", [Producer, OldProducer, IntegerStreams, old_with_integer_streams]
)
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


def test_an_immutable_array_is_read_and_never_written(device):
    array = rt.ones(4, device=device)
    assert rt.asarray(Immutable(array)).to_numpy().tolist() == [1] * 4
    with pytest.raises(rt.CompileError, match="read-only"):
        negate[4](Immutable(array))
    with pytest.raises(rt.LaunchError, match="read-only"):
        rt.copy(Immutable(array), np.zeros(4))
    assert array.to_numpy().tolist() == [1] * 4


def test_a_tensor_is_writable_even_if_numpy_thinks_not(monkeypatch):
    def as_before_2_2_5(producer, from_dlpack=np.from_dlpack):
        array = from_dlpack(producer)
        array.flags.writeable = False
        return array

    monkeypatch.setattr(np, "from_dlpack", as_before_2_2_5)
    negate[4](Producer(values := np.ones(4)))
    assert values.tolist() == [-1] * 4


@pytest.mark.parametrize("usm_type", ["device", "shared"])
@pytest.mark.parametrize("copy", [None, True])
@pytest.mark.parametrize("dl_device", [None, (1, 0)], ids=["in place", "to the CPU"])
def test_a_copy_is_flagged_as_one(device, dl_device, copy, usm_type):
    array = rt.ones(3, device=device, usm_type=usm_type)
    capsule = array.__dlpack__(max_version=(1, 0), dl_device=dl_device, copy=copy)
    flags, data = (field(capsule, ctypes.c_uint64, offset).value for offset in (24, 32))
    is_copy = data != array._layout.ctypes.data
    assert flags == 2 * is_copy and (is_copy or not copy)


def test_a_contiguous_tensor_has_strides_too(device):
    capsule = rt.ones((3, 4), device=device).__dlpack__(max_version=(1, 0))
    assert field(capsule, ctypes.POINTER(ctypes.c_int64), 64)[:2] == [4, 1]


def test_a_dtype_that_numpy_lacks():
    capsule = np.ones(2, "u1").__dlpack__(max_version=(1, 0))
    field(capsule, ctypes.c_uint8, 52).value = 12  # float8
    producer = Producer(np.ones(1))
    producer.__dlpack__ = lambda **_: capsule
    with pytest.raises(rt.ArgumentError, match=r"cannot view this Producer.*dtype"):
        rt.asarray(producer)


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
