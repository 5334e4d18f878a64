"""Index spaces, and arrays of any rank and strides."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import numba_rt as rt


@rt.kernel
def count_visits(item, ids, visits):
    me = item.get_linear_id()
    visits[me] += item.get_linear_range()
    for dimension in range(item.dimensions):
        ids[0, dimension, me] = item.get_id(dimension)
        ids[1, dimension, me] = item.get_range(dimension)


@pytest.mark.parametrize(
    "shape",
    [
        (1,),
        (15,),
        (16,),
        (17,),
        (100_003,),
        (1, 1),
        (3, 1009),
        (1009, 3),
        (257, 64),
        (5, 7, 11),
        (33, 1, 130),
    ],
    ids=str,
)
def test_each_item_runs_once(launch, shape):
    size = np.prod(shape)
    ids = np.zeros((2, len(shape), size), "i8")
    visits = launch(count_visits, rt.Range(*shape), ids, np.zeros(size + 40, "i8"))
    assert_array_equal(visits, [size] * size + [0] * 40)
    assert_array_equal(ids[0], np.indices(shape).reshape(len(shape), -1))
    assert (shape == ids[1].T).all()


@pytest.mark.parametrize("shape", [(0,), (4, 0), (0, 4, 4)], ids=str)
def test_an_empty_range_runs_nothing(launch, shape):
    assert not launch(
        count_visits, rt.Range(*shape), np.zeros((2, 3, 4), "i8"), np.zeros(4, "i8")
    ).any()


@pytest.mark.parametrize(
    "shape", [(2**31 + 1027,), (65537, 32771), (2, 2**15 + 1, 2**15 + 1)], ids=str
)
@pytest.mark.slow
def test_ranges_above_two_to_the_31(launch, shape):
    @rt.kernel
    def k(item, out):
        back = item.get_linear_range() - 1 - item.get_linear_id()
        if back & (2**28 - 1) == 0:
            out[back >> 28] += item.get_linear_id()

    expected = np.prod(shape) - 1 - np.arange(9) * 2**28
    assert_array_equal(launch(k, rt.Range(*shape), np.zeros(9, "i8")), expected)


@rt.kernel
def add_3d(item, x, y):
    index = item.get_id(0), item.get_id(1), item.get_id(2)
    y[index] += x[index] * x.shape[2]


steps = st.tuples(*[st.sampled_from([1, 1, 2, 3, -1, -2])] * 3)


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    st.tuples(*[st.integers(1, 19)] * 3),
    steps,
    steps,
    st.permutations(range(3)),
    st.sampled_from(["i2", "f4", "c16"]),
)
@pytest.mark.slow
def test_any_strides(device, shape, x_steps, y_steps, axes, dtype):
    def view(array, steps):
        return array[tuple(slice(None, None, s) for s in steps)][tuple(map(slice, shape))]

    x = np.random.default_rng(0).integers(0, 99, (57, 57, 57)).astype(dtype)
    y = x.transpose(axes).copy(order="K")
    moved = [rt.to_device(array, device=device) for array in (x, y)]
    add_3d[rt.Range(shape)](view(moved[0].T, x_steps), view(moved[1], y_steps))
    view(y, y_steps)[...] += view(x.T, x_steps) * shape[2]
    assert_array_equal(moved[1].to_numpy(), y)


def test_empty_arrays_are_arguments_like_others(launch):
    @rt.kernel
    def k(item, x, out):
        out[0] = 10 * x.shape[0] + x.shape[1] + x.sum()

    assert launch(k, 1, np.zeros((3, 0)), np.zeros(1))[0] == 30


def test_high_rank_and_zero_rank(launch):
    @rt.kernel
    def k(item, x, total):
        total[()] = x[1, 0, 2, 1, 0, 1] + x.ndim + x.size + len(x) + x.strides[0]

    x = np.asfortranarray(np.arange(96.0).reshape(2, 2, 3, 2, 2, 2))
    assert launch(k, 1, x, np.zeros(())) == x[1, 0, 2, 1, 0, 1] + 6 + 96 + 2 + 8


def test_negative_indices_wrap(launch):
    @rt.kernel
    def k(item, x, shift, order, out):
        i = item.get_id(0)
        out[0, i], out[1, i], out[2, i] = x[i - 1], x[i + shift], x[-1 - i]
        out[3, i], out[4, i], out[-1, i - 100] = x[order[i]], x[2 * (i // 2) + shift], x[-1]

    x, i = np.arange(100.0), np.arange(100)
    order = np.random.default_rng(0).integers(-100, 100, 100).astype("i1")
    expected = [x[i - 1], x[i - 37], x[-1 - i], x[order], x[2 * (i // 2) - 37], np.full(100, x[-1])]
    assert_array_equal(launch(k, 100, x, -37, order, np.zeros((6, 100))), expected)


@pytest.mark.parametrize("extent", [100, 2**31 - 1, 2**31, 2**31 + 100])
def test_int32_indices_wrap_around_any_extent(device, extent):
    @rt.kernel
    def fetch(item, x, where, out):
        out[item.get_id(0)] = x[where[item.get_id(0)]]

    x = rt.empty(extent, "u1", device=device)  # only its ends are ever touched
    values = np.arange(1, 41, dtype="u1")
    rt.copy(x[-20:], values[:20]).wait()
    rt.copy(x[:20], values[20:]).wait()
    where = rt.to_device(np.arange(-20, 20, dtype="i4"), device=device)
    fetch[40](x, where, out := rt.zeros(40, "u1", device=device))
    assert_array_equal(out.to_numpy(), values)
    if device.name.startswith("opencl"):
        assert str(2**31) in fetch.compile_for(40, x, where, out).stages["device_llvm"]


def test_wraparound_can_be_turned_off(device):
    def before(item, x, out):
        out[0] = x[item.get_id(0) - 1]

    x, out = rt.to_device(np.arange(10), device=device), rt.zeros(2, int, device=device)
    rt.kernel(before)[1](x[5:], out)
    rt.kernel(wraparound=False, boundscheck=False)(before)[1](x[5:], out[1:])
    assert out.to_numpy().tolist() == [9, 4]
    with pytest.raises(IndexError, match="index -1 "):
        rt.kernel(wraparound=False)(before)[1](x[5:], out[1:])


def test_wraparound_costs_nothing_where_an_index_cannot_be_negative():
    def body(item, x, out):
        i = item.get_id(0)
        for j in range(x.shape[0] // out.shape[0]):
            out[i] += x[j * out.shape[0] + i]

    args = np.zeros(8), np.zeros(2)
    compiled = [rt.kernel(wraparound=flag)(body).compile_for(2, *args) for flag in (True, False)]
    assert compiled[0].binary == compiled[1].binary


def test_views(launch):
    @rt.device_func
    def middle(row):
        return row[1:-1]

    @rt.kernel
    def k(item, x, out):
        i = item.get_id(0)
        row, column, every = middle(x[i]), x[::-1, i % 9], x.T[2, ::2]
        out[i, 0] = row[0] + 10 * row[-1] + 100 * len(row)
        out[i][1] = column[i] + every[-1] + x[..., 3][i]
        for value in x[i, i % 9 :]:
            out[i, 2] += value

    x = np.random.default_rng(0).integers(0, 99, (35, 9))
    expected = [
        [x[i, 1] + 10 * x[i, -2] + 700, x[34 - i, i % 9] + x[34, 2] + x[i, 3], x[i, i % 9 :].sum()]
        for i in range(35)
    ]
    assert_array_equal(launch(k, 35, x, np.zeros((35, 3), "i8")), expected)


def test_arrays_chosen_at_run_time(launch):
    @rt.kernel
    def k(item, x, y, out):
        i = item.get_id(0)
        chosen = x if i % 3 else y
        out[i] = chosen[i] + 1000 * (x, y)[i % 2][i]

    x, i = np.arange(50), np.arange(50)
    expected = np.where(i % 3, x, -x) + 1000 * np.where(i % 2, -x, x)
    assert_array_equal(launch(k, 50, x, -x, np.zeros(50, "i8")), expected)


def test_one_items_strided_accesses_keep_their_order(launch):
    @rt.kernel
    def k(item, a, offset, out):
        i = item.get_id(0)
        t = a[2 * i]
        a[2 * i + offset] = t + 5
        out[i] = a[2 * i + 1]

    assert_array_equal(launch(k, 100, np.arange(200), 1, np.zeros(100, "i8")), np.arange(5, 205, 2))


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_a_value_read_under_a_condition_is_not_read_again_after_a_store(launch, dtype):
    @rt.kernel
    def k(item, x, out):
        i = item.get_id(0)
        value = out[i]
        if i % 3:
            value = x[i]
            x[i] = 0
        out[i] = value

    x = np.arange(1, 38, dtype=dtype)
    expected = np.where(np.arange(37) % 3, x, -1)
    assert_array_equal(launch(k, 37, x, np.full(37, -1, dtype)), expected)


def test_one_array_passed_twice(device):
    @rt.kernel
    def k(item, a, b):
        i = item.get_id(0)
        a[i] = 1
        b[i] += 2
        a[i] *= b[i]

    x = rt.zeros(100, "i4", device=device)
    k[100](x, x)
    assert (x.to_numpy() == 9).all()


def test_unaligned_and_broadcast_numpy_arrays():
    @rt.kernel
    def k(item, x, y):
        y[item.get_id(0)] = x[item.get_id(0)] + item.get_id(0)

    records = np.zeros(40, [("flag", "u1"), ("value", "f8")])
    k[40](np.broadcast_to(2.0, 40), records["value"])
    assert_array_equal(records["value"], np.arange(2, 42))
    assert not records["flag"].any()


def test_no_lane_touches_memory_beyond_its_item(python):
    python("""
        import ctypes, mmap
        import numpy as np, numba_rt as rt

        size = mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, 3 * size), "i4").reshape(3, -1)
        for fence in pages[::2]:
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), size, 0) == 0

        @rt.kernel
        def k(item, x, step):
            i = item.get_id(0) - 3
            if 0 <= i < len(x):
                x[i] += x[i] + x[len(x) - 1 - (len(x) - 1 - i)]
            if 0 <= 2 * i + 1 < len(x):
                step[0] = x[2 * i + 1] * 0

        for x in (pages[1, :21], pages[1, -21:], pages[1, -32:], pages[1, :42:-1][-21:]):
            x[:] = 1
            k[60](x, np.zeros(1))
            assert (x == 3).all()
    """)
