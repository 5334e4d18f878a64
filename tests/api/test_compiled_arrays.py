"""Making, indexing and copying USM arrays under plain numba.njit."""

import threading

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

RECORD = np.dtype([("a", "f4"), ("b", "i2")])


@rt.kernel
def increment(item, x):
    x[item.get_id(0)] += 1


def describe(array):
    return array.shape, array.strides, array.dtype, array.usm_type, array.queue


@pytest.mark.parametrize(
    "make",
    [
        lambda q: rt.zeros(5, queue=q),
        lambda q: rt.ones((2, np.int8(3)), np.float32, order="F", usm_type="shared", device=q),
        lambda q: rt.full((2, 0, 3), 7, "i2", usm_type="host", queue=q),
        lambda q: rt.full((), 1.5 - 2j, queue=q),
        lambda q: rt.full(3, True, queue=q),
        lambda q: rt.full(70_000, -3, dtype=float, device=q.device),
        lambda q: rt.ones(3, dtype=np.dtype("c8"), device=q.device, queue=q),
        lambda q: rt.zeros_like(rt.empty((2, 3), int, order="F", usm_type="shared", queue=q)),
        lambda q: rt.ones_like(rt.empty((4, 3), queue=q)[::2], np.uint8, usm_type="host"),
        lambda q: rt.full_like(np.empty((2, 2), np.int32), 9, order="F", queue=q),
        lambda q: rt.to_device(np.arange(6).reshape(2, 3).T, queue=q, usm_type="shared"),
        lambda q: rt.to_device(np.arange(6.0)[::-2], device=q),
    ],
)
@pytest.mark.slow
def test_constructors_do_what_they_do_in_python(device, make):
    queue = rt.Queue(device)
    compiled, plain = numba.njit(make)(queue), make(queue)
    assert type(compiled) is rt.USMArray
    assert_array_equal(compiled.to_numpy(), plain.to_numpy(), strict=True)
    assert not compiled.size or describe(compiled) == describe(plain)


@pytest.mark.slow
def test_every_way_to_name_a_device(device, monkeypatch):
    name, queue = device.name, rt.Queue(device)
    monkeypatch.setenv("NUMBA_RT_DEVICE", name)

    @numba.njit
    def make(text, given, usm_type):
        return (
            rt.empty(1),
            rt.empty(1, device=name),
            rt.empty(1, device=text, usm_type=usm_type),
            rt.empty(1, device=given),
            rt.empty(1, device=device),
            rt.empty(1, queue=queue),
        )

    *usual, captured = make(name, device, "shared")
    assert [array.queue for array in usual] == [rt.empty(1, device=device).queue] * 5
    assert usual[2].usm_type == "shared" and captured.queue is queue
    with pytest.raises(rt.DeviceError, match=r"no device matches 'h\?st'"):
        make("hōst", device, "shared")
    with pytest.raises(ValueError, match="usm_type must be"):
        make(name, device, "global")


@pytest.mark.parametrize(
    ("shape", "error", "words"),
    [
        ((2, -1), ValueError, "negative extent -1"),
        ((2**40, 2**40), MemoryError, "overflows"),
        ((2**25, 2**25), MemoryError, "cannot allocate"),
    ],
)
def test_shapes_that_cannot_be(device, shape, error, words):
    with pytest.raises(error, match=words):
        numba.njit(lambda shape, where: rt.empty(shape, device=where))(shape, device)


def test_a_device_that_contradicts_the_queue(sycl):
    with pytest.raises(rt.DeviceError, match="contradicts"):
        numba.njit(lambda queue: rt.empty(1, device="host", queue=queue))(rt.Queue(sycl))


def test_attributes(device):
    def attributes(a):
        sizes = a.shape, a.strides, a.ndim, a.size, a.nbytes, a.itemsize, len(a), a.T.strides
        return sizes, a.usm_type, a.queue, a.device, a.dtype

    array = rt.empty((4, 6), "i2", usm_type="shared", queue=rt.Queue(device))[::2, 1:]
    assert numba.njit(attributes)(array) == attributes(array)


def views(a, i):
    return a[i], a[:, i], a[::-1, 1::2], a[..., None, i], a[i:i], a.T[1:], a.reshape(2, -1)[1]


def test_views(device):
    values = np.arange(24).reshape(4, 6)
    got = numba.njit(views)(rt.to_device(values, device=device), -2)
    for view, expected in zip(got, views(values, -2), strict=True):
        assert_array_equal(view.to_numpy(), expected, strict=True)


@pytest.mark.parametrize("usm_type", ["device", "shared"])
@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "c16"])
def test_elements(device, dtype, usm_type):
    def shuffle(a):
        a[0, 1] = a[-1, -1]
        a[1][::-1][0] = a[0, 0]
        return a[0, 1], a[np.uint8(1), 2]

    values = np.arange(6).astype(dtype).reshape(2, 3)
    array = rt.to_device(values, device=device, usm_type=usm_type)
    assert numba.njit(shuffle)(array) == shuffle(values)
    assert_array_equal(array.to_numpy(), values)


@pytest.mark.parametrize("usm_type", ["device", "shared"])
def test_an_element_is_read_and_written_after_pending_work(device, usm_type):
    @numba.njit
    def count(x):
        for _ in range(20):
            rt.call_kernel_async(increment, x.size, [], x)
        seen = x[-1]
        rt.call_kernel_async(increment, x.size, [], x)
        x[-1] = 0
        return seen

    x = rt.zeros(1 << 20, device=device, usm_type=usm_type)
    assert count(x) == 20
    assert x[-2:].to_numpy().tolist() == [21, 0]


def test_an_index_out_of_bounds(device):
    get = numba.njit(lambda a, i: a[1, i])
    for index in (3, -4, 2**40):
        with pytest.raises(IndexError):
            get(rt.zeros((2, 3), device=device), index)


@pytest.mark.slow
def test_slice_assignment_and_copies(device):
    def assign(a, row):
        a[0] = 7
        a[1:, ::2] = 0.5
        a[2] = row
        a[:, 1:] = a[:, :-1]
        a[3:] = a[1]

    @numba.njit
    def through_events(a):
        result = np.empty(a.shape)
        first = rt.copy(a[0], -1, depends_on=[])
        rt.copy(result, a, depends_on=[first]).wait()
        return result, a.T.to_numpy()

    values, row = np.arange(20.0).reshape(5, 4), np.arange(4.0)[::-1]
    array = rt.to_device(values, device=device)
    numba.njit(assign)(array, row)
    assign(values, row)
    assert_array_equal(array.to_numpy(), values)
    values[0] = -1
    copied, transposed = through_events(array)
    assert_array_equal(copied, values)
    assert_array_equal(transposed, values.T)
    with pytest.raises(rt.LaunchError, match=r"src of shape \(3,\) .* dst of shape \(4,\)"):
        numba.njit(assign)(array, row[1:])


def test_records_are_sliced_and_copied(device):
    values = np.array([(i, -i) for i in range(5)], RECORD)
    got = numba.njit(lambda a: a[::-2].to_numpy())(rt.to_device(values, device=device))
    assert_array_equal(got, values[::-2])


def test_a_numpy_array_as_a_usm_array():
    view = numba.njit(lambda: rt.asarray(np.arange(4))[1:])()
    assert view.device.name == "host" and np.asarray(view).tolist() == [1, 2, 3]


@pytest.mark.slow
def test_ranges_and_local_accessors():
    def members(space):
        whole = space.global_range
        extents = whole.dim0, whole.dim1, whole.dim2, whole[-1], whole.get(0), whole.size()
        return extents, whole.ndim, len(whole), space.ndim, space.get_local_range()

    for space in (rt.NdRange(8, 4), rt.NdRange((8, 6), (4, 1)), rt.NdRange((1, 2, 3), (1, 1, 3))):
        assert numba.njit(members)(space) == members(space)
    make = numba.njit(lambda n, x: rt.LocalAccessor((n, 2), x.dtype))
    assert repr(make(3, np.ones(1, "f4"))) == "LocalAccessor((3, 2), 'float32')"
    for extent in (0, 2**62):
        with pytest.raises(rt.LaunchError, match="positive extents"):
            make(extent, np.ones(1, "f4"))


def test_a_local_accessor_made_in_compiled_code(device):
    @rt.kernel
    def reverse(item, local, x):
        i = item.get_local_id(0)
        local[i] = x[item.get_global_id(0)]
        rt.group_barrier(item.get_group())
        x[item.get_global_id(0)] = local[len(local) - 1 - i]

    run = numba.njit(lambda x, n: reverse[x.size, n](rt.LocalAccessor(n, np.int64), x))
    x = rt.to_device(np.arange(6), device=device)
    run(x, 3)
    assert x.to_numpy().tolist() == [2, 1, 0, 5, 4, 3]


def test_lists_of_events(device):
    @numba.njit
    def gather(earlier, arrays, total):
        events = [rt.call_kernel_async(increment, x.size, earlier, x)[1] for x in arrays]
        kept = numba.typed.List(events)
        kept.append(rt.call_kernel_async(increment, total.size, events, total)[1])
        last = rt.call_kernel_async(increment, total.size, kept, total)[1]
        last.wait()
        total.queue.wait()
        return [event.is_done() for event in kept]

    *arrays, total = (rt.zeros(1 << 20, queue=rt.Queue(device)) for _ in range(4))
    assert gather(numba.typed.List([rt.copy(arrays[0], 5)]), tuple(arrays), total[:1]) == [True] * 4
    assert [float(x[-1]) for x in arrays] == [6, 1, 1]


def test_threads_without_the_gil(device):
    @numba.njit(nogil=True)
    def work(start, queue):
        x = rt.full(100, start, queue=queue)
        for _ in range(200):
            y = rt.empty_like(x)
            y[:] = x
            rt.call_kernel_async(increment, y.size, (), y)
            x = y
        return x

    results, queue = {}, rt.Queue(device)
    threads = [
        threading.Thread(target=lambda i=i: results.update({i: work(i, queue)})) for i in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert {i: set(x.to_numpy()) for i, x in results.items()} == {i: {i + 200} for i in range(4)}


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x[np.arange(2)], "indexed with integers, slices"),
        (lambda x: x[0, 0], "cannot index"),
        (lambda x: x + 1, "add"),
        (lambda x: np.sum(x), "sum"),
        (lambda x: rt.empty(1.5), "a shape is an integer"),
        (lambda x: rt.empty(1, order="K"), "order must be"),
        (lambda x: rt.empty(1, "U3"), "cannot have the dtype"),
        (lambda x: rt.empty(1, device=0), "a device is named by"),
        (lambda x: rt.full(1, 1j, float), "cannot be set to a complex128"),
        (lambda x: rt.copy(x, np.ones(4, np.int32)), "the dtypes differ"),
        (lambda x: rt.copy(x, x, depends_on=(1,)), "list or tuple of events"),
    ],
)
def test_mistakes_are_refused_when_compiled(function, words):
    with pytest.raises(numba.TypingError, match=words):
        numba.njit(function)(rt.ones(4, device="host"))


def test_chains_of_events_and_optional_arrays(device):
    @numba.njit
    def chain(x, steps):
        events, last, previous = [], None, None
        for _ in range(steps):
            events = [rt.call_kernel_async(increment, x.size, events, x)[1]]
            last = rt.call_kernel_async(increment, x.size, (last, None), x)[1]
            last = rt.copy(x[:1], x[1:2], depends_on=last)
            if previous is not None:
                increment[1](previous)
                rt.copy(rt.empty_like(array=previous), previous, depends_on=[last])
            previous = x[2:]
        return previous

    x = rt.zeros(3, device=device)
    assert chain(x, 0) is None and chain(x, 3).shape == (1,)
    assert x.to_numpy().tolist() == [6, 6, 8]


def test_identity_and_assignment_to_numpy(device):
    @numba.njit
    def compare(x, y, out):
        out[::-1] = x
        return (
            x is x,
            x is y,
            x[::-1] is x,
            x.queue is x.queue,
            x.queue == y.queue,
            x.device != y.device,
        )

    x, out = rt.to_device(np.arange(3.0), device=device), np.zeros(3)
    assert compare(x, rt.ones(3, queue=rt.Queue(device)), out) == (
        True,
        False,
        False,
        True,
        False,
        False,
    )
    assert out.tolist() == [2, 1, 0] and f"{x[1]:.2f}" == "1.00"


@pytest.mark.slow
def test_parallel_loops_stay_apart_and_their_writes_alive(device):
    @numba.njit(parallel=True)
    def run(x, y, values):
        for i in numba.prange(len(x)):
            x[i] = i + 1
        for i in numba.prange(len(x)):
            y[i] = x[len(x) - 1 - i]
        rt.asarray(values)[0] = 7
        x.reshape(2, -1)[0, 0] = -1

    x, y, values = rt.zeros(64, device=device), rt.zeros(64, device=device), np.zeros(1)
    run(x, y, values)
    assert y.to_numpy().tolist() == list(range(64, 0, -1)) and (values[0], float(x[0])) == (7, -1)


def test_a_python_integer_that_does_not_fit_is_an_error(device):
    @numba.njit
    def store(a, number, how):
        if how == 0:
            return rt.full(2, number, a.dtype, queue=a.queue)
        if how == 1:
            return rt.full_like(a, number)
        if how == 2:
            a[:] = number
        else:
            a[0] = number
        return a

    for how in range(4):
        a = rt.zeros(2, np.int8, device=device)
        for number in (128, -129):
            with pytest.raises(OverflowError, match="out of bounds for int8"):
                store(a, number, how)
        assert not a.to_numpy().any()
        assert store(a, -128, how).to_numpy()[0] == -128
    with pytest.raises(OverflowError, match="out of bounds for int64"):
        numba.njit(lambda: rt.full(1, 2**63, np.int64, device="host"))()
