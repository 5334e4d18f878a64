"""USMArray, its constructors and copies."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

USM_TYPES = ["device", "shared", "host"]


@pytest.mark.parametrize("usm_type", USM_TYPES)
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "f4", "u8", "f8", "c8", "c16"])
def test_constructors(device, dtype, usm_type):
    for shape in ((), 0, (3, 0), 5, [np.int8(3), 7], 100_003):
        for name, args in (("zeros", ()), ("ones", ()), ("full", (42,))):
            array = getattr(rt, name)(shape, *args, dtype, usm_type=usm_type, device=device)
            assert_array_equal(
                array.to_numpy(), getattr(np, name)(shape, *args, dtype), strict=True
            )
            assert (array.device, array.usm_type) == (device, usm_type)


@pytest.mark.parametrize("order", "CF")
def test_attributes_match_numpys(device, order):
    ours, numpys = (
        rt.empty((2, 3, 4), "f4", order=order, device=device),
        np.empty((2, 3, 4), "f4", order),
    )
    for name in ("shape", "dtype", "strides", "ndim", "size", "nbytes"):
        assert getattr(ours, name) == getattr(numpys, name)
        assert getattr(ours.T, name) == getattr(numpys.T, name)
    assert len(ours) == 2


def test_like_forms_keep_place_and_order(device):
    queue = rt.Queue(device)
    model = rt.empty((3, 4), "i2", order="F", usm_type="shared", queue=queue)
    for array, value in (
        (rt.zeros_like(model), 0),
        (rt.ones_like(model), 1),
        (rt.full_like(model, 7), 7),
    ):
        assert (array.queue, array.usm_type, array.strides) == (queue, "shared", model.strides)
        assert_array_equal(array.to_numpy(), np.full((3, 4), value, "i2"), strict=True)
    assert rt.empty_like(model, "f8").dtype == "f8"
    assert rt.zeros_like(np.ones(3), device=device).device is device
    assert rt.full(2, 1.5 + 2j, device=device).to_numpy().tolist() == [1.5 + 2j] * 2


@pytest.mark.parametrize(
    "key",
    [
        1,
        -1,
        np.int64(0),
        np.s_[::-1],
        np.s_[1:, ::2],
        np.s_[..., 3],
        np.s_[None, 1, 2, 3],
        np.s_[:, 5:2],
        (1, 2, 3),
    ],
    ids=str,
)
def test_slicing(device, key):
    values = np.arange(60).reshape(3, 4, 5)
    assert_array_equal(
        rt.to_device(values, device=device)[key].to_numpy(), values[key], strict=True
    )


def test_what_no_view_can_give_is_a_copy(device):
    array = rt.to_device(np.arange(12).reshape(3, 4), device=device)
    assert_array_equal(array.reshape(2, -1).to_numpy(), np.arange(12).reshape(2, 6))
    with pytest.raises(ValueError, match="copy"):
        array.T.reshape(12, copy=False)
    assert array.T.reshape(12).tolist() == np.arange(12).reshape(3, 4).T.reshape(12).tolist()
    assert array[[2, 0]].tolist() == [[8, 9, 10, 11], [0, 1, 2, 3]]
    with pytest.raises(IndexError, match="out of bounds"):
        array[3]


def test_to_device_keeps_dtype_shape_and_order(device):
    values = np.arange(24, dtype="u2").reshape(2, 3, 4)
    for source in (values, values.T, values[::-1, :, ::2], values[0, 0, 0], [[1.5, 2]], values[:0]):
        moved = rt.to_device(source, device=device)
        assert_array_equal(moved.to_numpy(), np.asarray(source), strict=True)
        assert_array_equal(rt.to_device(moved, device="host").to_numpy(), source)
    assert rt.to_device(values.T, device=device).strides == values.T.strides


def test_asarray_shares_a_numpy_arrays_memory_and_keeps_it_alive():
    values = np.arange(6.0)
    watch, view = weakref.ref(values), rt.asarray(values)[::2]
    values[2] = 42
    del values
    gc.collect()
    assert view.to_numpy().tolist() == [0, 42, 4]
    del view
    assert watch() is None


def test_the_host_reads_only_what_it_may(sycl):
    shared = rt.zeros(3, usm_type="shared", device=sycl)
    np.asarray(shared)[1] = 5
    assert shared.to_numpy().tolist() == [0, 5, 0]
    with pytest.raises(TypeError, match="to_numpy"):
        np.asarray(rt.zeros(3, device=sycl))


def test_repr(device):
    text = repr(rt.to_device(np.int32([4, 5]), device=device))
    assert (
        text == f"USMArray([4, 5], shape=(2,), dtype=int32, device='{device}', usm_type='device')"
    )


@pytest.mark.parametrize("size", [0, 1, 1_000_003])
def test_copies_between_all_places(device, size):
    values = np.arange(size, dtype="f4")
    places = [rt.zeros(size, "f4", usm_type=usm_type, device=device) for usm_type in USM_TYPES]
    places += [rt.zeros(size, "f4", queue=rt.Queue(device)), rt.zeros(size, "f4", device="host")]
    result = np.zeros_like(values)
    for source, destination in zip([values, *places], [*places, result], strict=True):
        done = rt.copy(destination, source)
    done.wait()
    assert_array_equal(result, values)


@pytest.mark.parametrize(
    ("to", "from_"), [(np.s_[3:], np.s_[:-3]), (np.s_[:-3], np.s_[3:]), (..., ...)]
)
def test_an_overlapping_copy_gives_numpys_result(device, to, from_):
    values = np.arange(300_000)
    array = rt.to_device(values, device=device)
    rt.copy(array[to], array[from_])
    values[to] = values[from_]
    assert_array_equal(array.to_numpy(), values)


def test_copy_refuses_mismatches(device):
    array = rt.zeros((4, 4), device=device)
    for source, words in (
        (np.zeros(16), "shape"),
        (np.zeros((4, 4), "f4"), "float32"),
        ([0.0, 1.0], r"src of shape \(2,\) does not broadcast to dst of shape \(4, 4\)"),
    ):
        with pytest.raises(rt.LaunchError, match=words):
            rt.copy(array, source)
    with pytest.raises(rt.LaunchError, match="read-only"):
        rt.copy(np.frombuffer(bytes(128)).reshape(4, 4), array)


@pytest.mark.parametrize("value", [np.uint8(7), np.int16(-2), np.float32(0), 1.5, 1 - 2j], ids=repr)
def test_a_fill_larger_than_the_caches(device, value):
    """Its ends are neither aligned nor whole pages."""
    expected = np.full((33 << 20) // np.asarray(value).itemsize, 3, np.asarray(value).dtype)
    array = rt.to_device(expected, device=device)
    array[3:-5] = expected[3:-5] = value
    assert array.to_numpy().tobytes() == expected.tobytes()
