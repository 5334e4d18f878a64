"""Device, pinned, mapped and managed arrays, against NumPy."""

import copy
import gc
import pickle

import numba
import numpy as np
import pytest

import numba_rt as rt
from numba_rt import cuda
from numba_rt.cuda.cudadrv import driver
from numba_rt.cuda.cudadrv.devicearray import DeviceNDArray, DeviceRecord

pytestmark = pytest.mark.usefixtures("cuda_device")

CUBE = np.arange(60, dtype=np.int32).reshape(3, 4, 5)
POINT = np.dtype([("id", "i2"), ("at", "f8", 3), ("tag", [("a", "u1"), ("b", "f4")])], align=True)
KEYS = [
    *(1, -1, np.int8(2), np.s_[1:], np.s_[::-1, 1:3], np.s_[..., 2], np.s_[:, None, ::2]),
    *(np.s_[2:1], np.s_[0, :, ::-2], np.s_[1, 2, 3], np.s_[1, 2, 3, ...]),
]


def same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


@cuda.jit
def add_one(x, y):
    i = cuda.grid(1)
    if i < len(x):
        x[i] += 1
        y[i] += x[i]


def test_a_round_trip_keeps_values_dtype_and_order(cuda_device):
    for host in (
        *(CUBE, np.asfortranarray(CUBE), CUBE[:0], np.array(2.5), np.zeros(3, POINT)),
        *(np.array([b"abc", b"d"]), np.arange(3).astype("M8[s]"), np.ones(2, np.float16)),
    ):
        array = cuda.to_device(host)
        back = array.copy_to_host()
        same(back, host)
        assert not np.shares_memory(back, np.asarray(array))
        for name in ("shape", "dtype", "ndim", "size", "nbytes"):
            assert getattr(array, name) == getattr(host, name)
        assert not host.size or array.strides == back.strides == host.strides
        assert array.alloc_size == host.nbytes and rt.asarray(array).device is cuda_device
        same(pickle.loads(pickle.dumps(array)), host)
    same(cuda.to_device([[1, 2], [3, 4]]), np.array([[1, 2], [3, 4]]))
    assert cuda.to_device(array) is array
    assert numba.typeof(cuda.to_device(CUBE)) == numba.typeof(CUBE)


def test_a_broadcast_array_takes_the_memory_of_its_core():
    host = np.broadcast_to(np.arange(4.0), (1000, 4))
    array = cuda.to_device(host)
    assert array.alloc_size == 32
    same(array, host)


def test_indexing_reads_and_writes_what_numpy_does():
    for key in KEYS:
        host, array = CUBE.copy(), cuda.to_device(CUBE)
        same(array[key], host[key])
        assert np.isscalar(array[key]) == np.isscalar(host[key])
        for value in (7.9, -CUBE[key], np.asarray(CUBE[key] * 1.5)):
            host[key] = array[key] = value
            same(array, host)
        array[key] = cuda.to_device(np.array(CUBE[key], order="C"))
        same(array, CUBE)
    array[1:] = array[:-1]
    same(array, CUBE[[0, 0, 1]])
    assert [row.shape for row in array] == [(4, 5)] * 3


def test_views_share_memory_and_outlive_their_array():
    array = cuda.to_device(CUBE)
    flat, matrix, halves = array.ravel(), array.reshape(-1, 5), array.view(np.int16)
    squeezed, parts, alias = array[:1].squeeze(), list(flat.split(25)), copy.copy(array)
    array[0, 0, 1] = 99
    expected = array.copy_to_host()
    del array
    gc.collect()
    cuda.to_device(np.zeros_like(CUBE))
    same(flat, expected.ravel())
    same(matrix, expected.reshape(12, 5))
    same(halves, expected.view(np.int16))
    same(squeezed, expected[0])
    same(alias, expected)
    assert [len(part) for part in parts] == [25, 25, 10]
    same(np.concatenate(parts), expected.ravel())
    fortran = cuda.to_device(np.asfortranarray(CUBE))
    same(fortran.reshape(12, 5, order="F"), CUBE.reshape(12, 5, order="F"))
    same(fortran.ravel("F"), CUBE.ravel("F"))


def test_a_transpose_is_a_copy_in_c_order():
    array = cuda.to_device(CUBE[0])
    turned = array.T
    array[0, 1] = -1
    same(turned, CUBE[0].T)
    assert turned.is_c_contiguous() and array.transpose([0, 1]) is array


def test_copies_fill_the_given_arrays():
    stream, back = cuda.stream(), np.empty_like(CUBE)
    array = cuda.to_device(CUBE, stream, copy=False)
    assert cuda.to_device(CUBE, to=array) is array and array.stream is stream
    other = cuda.device_array_like(array)
    other.copy_to_device(array, stream=stream)
    other[1].copy_to_device(np.asfortranarray(CUBE[2]))
    assert other.copy_to_host(back, stream) is back
    same(back, CUBE[[0, 2, 2]])
    assert other.stream == 0 and other.bind(stream)[1:].stream is stream


def test_records_and_their_fields():
    host = np.zeros(2, POINT)
    array = cuda.to_device(host)
    record = array[1]
    assert isinstance(record, DeviceRecord) and numba.typeof(record) == numba.typeof(host[1])
    for each in (record, host[1]):
        each["id"], each["at"], each["tag"]["b"] = 3, [1, 2, 3], 0.5
    same(array, host)
    assert record["id"] == 3 and record["at"][2] == 3 and record["tag"]["b"] == 0.5
    cuda.to_device(host[1]).copy_to_host(host[0])
    assert host[0] == host[1]


@pytest.mark.parametrize("kind", ["device", "pinned", "mapped"])
def test_new_arrays_have_the_layout_that_is_asked_for(kind):
    make, like = getattr(cuda, f"{kind}_array"), getattr(cuda, f"{kind}_array_like")
    assert (make(np.int32(3)).shape, make(3).dtype) == ((3,), np.float64)
    assert make([2, 3], "f4", order="F").strides == (4, 8)
    assert make((2, 3), numba.int16, strides=(16, 2)).strides == (16, 2)
    for host in (CUBE, CUBE.T, CUBE[:, ::2], CUBE.transpose(1, 0, 2)):
        assert like(host).strides == np.empty_like(host).strides


def test_kernels_and_numpy_share_mapped_and_managed_arrays(cuda_device):
    mapped, managed = cuda.mapped_array(6), cuda.managed_array(6)
    mapped[:], managed[:] = np.arange(6), 10
    add_one[1, 8](mapped[2:], managed[2:])
    cuda.synchronize()
    assert mapped.tolist() == [0, 1, 3, 4, 5, 6] and managed.tolist() == [10, 10, 13, 14, 15, 16]
    assert cuda.is_cuda_array(mapped) and not cuda.is_cuda_array(mapped * 2)
    assert type(managed.sum()) is np.float64 and numba.typeof(managed) == numba.float64[::1]
    duplicate = mapped.copy()  # in NumPy's own memory
    add_one[1, 8](duplicate, cuda.as_cuda_array(managed))
    assert duplicate.tolist() == (mapped + 1).tolist() and managed[0] == 11


def test_as_cuda_array_views_the_hosts_arrays_on_any_device():
    other, host, total = rt.zeros(4, device="host"), np.ones(4), cuda.to_device([0.0] * 4)
    add_one[1, 4](cuda.as_cuda_array(other)[1:], total)
    with cuda.pinned(host), cuda.mapped(host) as view:
        add_one[1, 4](view, total)
    assert other.tolist() == [0, 1, 1, 1] and host.tolist() == [2] * 4
    assert total.copy_to_host().tolist() == [3, 3, 3, 2]


def test_a_signature_takes_an_unaligned_array_of_the_host():
    host = np.zeros(33, np.uint8)[1:].view(np.float64)
    cuda.jit("void(float64[:], float64[::1])")(add_one.py_func)[1, 2](host[:2], host[2:])
    assert host.tolist() == [1] * 4


def test_the_array_interface_comes_back_only_with_live_memory_of_ours():
    array = cuda.to_device(CUBE)
    interface = array[1:, ::-1].__cuda_array_interface__
    view = cuda.from_cuda_array_interface(interface)
    view[0, 0, 0] = -5
    assert array[1, 3, 0] == -5
    with pytest.raises(ValueError, match="does not fit"):
        cuda.from_cuda_array_interface(interface | {"shape": (3, 4, 5)})
    del array, view
    with pytest.raises(NotImplementedError, match="another library's CUDA memory"):
        cuda.from_cuda_array_interface(interface)


def test_raw_memory():
    memory, back = cuda.current_context().memalloc(16), np.zeros(4, np.uint32)
    driver.host_to_device(memory, np.arange(4, dtype=np.uint32), 16)
    array = DeviceNDArray(4, 4, np.uint32, gpu_data=memory)
    driver.device_memset(array[1:], 1, 4)
    driver.device_to_device(array[3:], array, 4)
    driver.device_to_host(back, array, 16)
    assert back.tolist() == [0, 0x01010101, 2, 0]
    assert array[1:].device_ctypes_pointer.value == driver.device_pointer(memory) + 4


def test_what_cuda_refuses_is_refused_with_the_cause():
    array = cuda.to_device(CUBE)
    for error, words, act in (
        (ValueError, "non-contiguous", lambda: cuda.to_device(CUBE[:, ::2])),
        (TypeError, "incompatible dtype", lambda: array.copy_to_device(CUBE * 1.0)),
        (ValueError, "incompatible shape", lambda: array.copy_to_host(CUBE[1:].copy())),
        (ValueError, "incompatible strides", lambda: array.copy_to_host(CUBE.copy("F"))),
        (ValueError, "read-only", lambda: array.copy_to_host(np.broadcast_to(CUBE, CUBE.shape))),
        (NotImplementedError, "requires copying", lambda: array[:, ::2].ravel()),
        (NotImplementedError, "requires copying", lambda: array[:, 1:].reshape(-1)),
        (ValueError, "cannot reshape", lambda: array.reshape(7, 7)),
        (IndexError, "out of bounds", lambda: array[3]),
        (TypeError, "integers and slices", lambda: array[[0, 1]]),
        (ValueError, "size 2 to array axis 1", lambda: array.setitem(0, [1, 2])),
        (TypeError, "Python objects", lambda: cuda.to_device([None])),
        (TypeError, "cuda.stream", lambda: cuda.to_device(CUBE, np.float32)),
        (driver.CudaAPIError, "OUT_OF_MEMORY", lambda: cuda.device_array(1 << 55)),
        (ValueError, "negative", lambda: cuda.device_array(-1)),
        (ValueError, "does not fit", lambda: DeviceNDArray(61, 4, "i4", gpu_data=array.gpu_data)),
        (TypeError, "use to_device", lambda: cuda.as_cuda_array([1])),
        (NotImplementedError, "IPC", array.get_ipc_handle),
    ):
        with pytest.raises(error, match=words):
            act()
    same(array, CUBE)
