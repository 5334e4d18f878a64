"""`rt.copy` and its planner against NumPy, on seeded random layouts."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

DTYPES = ["u1", "i2", "f4", "u8", "c16", "u1,u1,u1", "i4,i4,i4", "i8,u1"]
PLACES = ["numpy", "host", "sycl device", "sycl shared", "sycl host", "another context"]


def random_view(random, shape):
    """The shape of a base, and a function that gives a view of it with this shape."""
    order = random.permutation(len(shape)) if random.random() < 0.5 else np.arange(len(shape))
    key, base = [], []
    for extent in shape:
        step = int(random.choice([1, 1, 1, -1, 2, -2] if len(shape) < 6 else [1, 1, -1]))
        start, spare = random.integers(2, size=2) * (random.random() < 0.4)
        key.append((slice(start, start + extent * abs(step)), slice(None, None, step)))
        base.append(start + extent * abs(step) + spare)
    stored = [int(base[axis]) for axis in order]

    def view(flat):
        layout = flat[: math.prod(stored)].reshape(stored)
        layout = layout.transpose(np.argsort(order))
        return layout[(*(k[0] for k in key), ...)][(*(k[1] for k in key), ...)]

    return math.prod(stored), view


def random_case(seed):
    """The dtype, and for each side its buffer's length and its view."""
    random = np.random.default_rng(seed)
    rank = seed % 9
    largest = {1: 3000, 2: 90, 3: 20}.get(rank, 4)
    shape = random.integers(random.random() > 0.2, largest, size=rank).tolist()
    given = [1 if random.random() < 0.1 else extent for extent in shape]
    given = given[random.integers(rank + 1) :] if random.random() < 0.15 else given
    return np.dtype(random.choice(DTYPES)), random_view(random, shape), random_view(random, given)


def random_buffer(seed, length, dtype):
    return np.frombuffer(np.random.default_rng(seed).bytes(length * dtype.itemsize), dtype).copy()


def viewed(buffer, view):
    """A USMArray has no `transpose`, so NumPy makes its layout."""
    return view(buffer) if isinstance(buffer, np.ndarray) else buffer._view(view(buffer._layout))


def bytes_of(buffer):
    return rt.asarray(buffer).to_numpy().tobytes()


@pytest.fixture(scope="module")
def move(request):
    queues = {}

    def queue_for(place):
        if place == "host":
            return rt.Queue("host")
        sycl = request.getfixturevalue("sycl")
        import dpctl

        native = dpctl.SyclDevice(sycl.name)
        apart = place == "another context"
        return rt.Queue(dpctl.SyclQueue(dpctl.SyclContext([native]), native) if apart else sycl)

    def to(place, values):
        if place == "numpy":
            return values.copy()
        queue = queues.get(place) or queues.setdefault(place, queue_for(place))
        usm_type = place.removeprefix("sycl ") if place.startswith("sycl") else "device"
        return rt.to_device(values, queue=queue, usm_type=usm_type)

    return to


def check_copy(seed, move, to, from_):
    dtype, (dst_length, dst_view), (src_length, src_view) = random_case(seed)
    expected, values = (
        random_buffer(seed, dst_length, dtype),
        random_buffer(~seed % 999, src_length, dtype),
    )
    dst, src = move(to, expected), move(from_, values)
    rt.copy(viewed(dst, dst_view), viewed(src, src_view)).wait()
    raw = f"V{dtype.itemsize}"
    dst_view(expected.view(raw))[...] = src_view(values.view(raw))
    assert bytes_of(dst) == expected.tobytes(), seed
    assert bytes_of(src) == values.tobytes(), seed


@pytest.mark.parametrize(("to", "from_"), list(itertools.product(PLACES, PLACES)))
def test_every_route(move, to, from_):
    first = 1000 * (PLACES.index(to) * len(PLACES) + PLACES.index(from_))
    for seed in range(first, first + 90):
        check_copy(seed, move, to, from_)


@pytest.mark.parametrize("place", PLACES[:4])
def test_overlap(move, place):
    for seed in range(300):
        dtype, (dst_length, dst_view), (src_length, src_view) = random_case(seed)
        shift = seed % 4
        expected = random_buffer(seed, max(dst_length, src_length) + shift, dtype)
        buffer = move(place, expected)
        # NumPy's view of shared memory is the same memory in another place.
        other = np.asarray(buffer) if place == "sycl shared" and seed % 2 else buffer
        rt.copy(viewed(buffer, dst_view), viewed(other[shift:], src_view)).wait()
        raw = expected.view(f"V{dtype.itemsize}")
        dst_view(raw)[...] = src_view(raw[shift:]).copy()
        assert bytes_of(buffer) == expected.tobytes(), seed


@pytest.mark.slow
def test_a_device_whose_kernels_cannot_reach_numpys_memory(python, sycl):
    """As on a GPU. The CPU device is made to deny that they can."""
    done = python(f"""
        import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})
        import numba_rt as rt, test_copies
        open_device = rt._core.open_device
        rt._core.open_device = lambda **facts: open_device(
            **facts | {{"kernels_reach_host_memory": facts["name"] == "host"}}
        )
        def move(place, values):
            return values.copy() if place == "numpy" else rt.to_device(values, device=place)
        for seed in range(400):
            test_copies.check_copy(seed, move, *("numpy", "{sycl}")[:: 1 if seed % 2 else -1])
        values, array = test_copies.np.ones((64, 64))[::2, ::2], rt.empty((64, 64), device="{sycl}")
        print(*(plan.engine for plan in rt.plan_copy(array[::2, ::2], values)))
    """)
    assert done.stdout.split() == ["loops", "memcpy", "kernel"]


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, 1:],
        lambda a: a[:, 3],
        lambda a: a.reshape(2, 4, -1)[:, ::-2, 1:],
        lambda a: a.reshape(10, 100, 10, 120)[1:, 1:, 1:, 1:].T,
    ],
)
def test_copies_large_enough_for_threads(device, view):
    values = np.arange(1_200_000).reshape(1000, 1200)
    result = rt.empty(view(values).shape, int, device=device)
    rt.copy(result, view(rt.to_device(values, device=device)))
    assert_array_equal(result.to_numpy(), view(values))


@pytest.mark.parametrize("contiguous_rows", [False, True])
@pytest.mark.parametrize("ranks", [{1}, {2}, {1, 3}], ids=str)
def test_the_planner_with_engines_of_other_ranks(ranks, contiguous_rows):
    """The planner's calls are carried out here, by an engine that insists on what it declared."""
    for seed in range(200):
        dtype, (dst_length, dst_view), (src_length, src_view) = random_case(seed)
        raw = np.dtype(f"V{dtype.itemsize}")
        dst, src = random_buffer(seed, dst_length, raw), random_buffer(seed + 1, src_length, raw)
        expected, views = dst.copy(), (dst_view(dst), src_view(src))
        dst_view(expected)[...] = views[1]
        sides = [rt.asarray(view.view(dtype)) for view in views]
        mask = sum(1 << rank for rank in ranks)
        (_, unit, *starts, loops, axes), calls = rt._core.plan_for_engine(
            *sides, mask, contiguous_rows
        )

        extents, *strides = zip(*axes[loops:], strict=True)
        needed = sum(extent > 1 for extent, *_ in axes) + (contiguous_rows and extents[-1] == 1)
        assert len(extents) == min((r for r in ranks if r >= needed), default=max(ranks))
        assert not contiguous_rows or [steps[-1] for steps in strides] == [unit, unit]
        for offsets in calls:
            to, from_ = (
                np.ndarray(
                    extents,
                    f"V{unit}",
                    base,
                    start - base.ctypes.data + offset,
                    steps,
                )
                for base, view, start, offset, steps in zip(
                    (dst, src), views, starts, offsets, strides, strict=True
                )
            )
            to[...] = from_
        assert dst.tobytes() == expected.tobytes(), seed


def test_slice_assignment(device):
    def assign(a):
        a[0] = 3
        a[1, ::-2] = [1, 2]
        a[2:, 1] = np.float32(7)
        a[3] = a[1]
        a[..., 3:] = np.arange(4, dtype="f4")[:, None]

    values = np.zeros((4, 4), "f4")
    assign(array := rt.to_device(values, device=device))
    assign(values)
    assert_array_equal(array.to_numpy(), values)


def test_a_copy_keeps_its_sides_alive_and_follows_its_events(device):
    result, other = np.zeros(1 << 20), rt.zeros(1 << 20, queue=rt.Queue(device))
    first = rt.copy(other, np.arange(2.0**21)[::2])
    np.full(1 << 21, -1.0)
    rt.copy(result, other[::-1], depends_on=first).wait()
    assert_array_equal(result, np.arange(0.0, 2**21, 2)[::-1])


def test_refusals_name_both_sides_and_write_nothing(device):
    array, frozen = rt.zeros((4, 4), device=device), np.broadcast_to(np.ones(4), (4, 4))
    for dst, src, words in (
        (array, np.ones((2, 4, 4)), r"src of shape \(2, 4, 4\) .* dst of shape \(4, 4\)"),
        (array[:1], np.ones((4, 4)), r"src of shape \(4, 4\) .* dst of shape \(1, 4\)"),
        (array, np.ones(4, "i8"), r"dtypes differ: dst is float64 .* src is int64 of shape \(4,\)"),
        (array, None, "src is a NoneType"),
        (frozen, array, r"dst is read-only: dst is float64 of shape \(4, 4\), and src is float64"),
    ):
        with pytest.raises(rt.LaunchError, match=words):
            rt.copy(dst, src)
    assert not array.to_numpy().any() and frozen.all()
