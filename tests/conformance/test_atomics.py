import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

INTEGERS = ["i4", "u4", "i8", "u8"]
DTYPES = [*INTEGERS, "f4", "f8"]


@rt.device_func
def update_all(cells, value):
    rt.AtomicRef(cells, 0).fetch_add(value)
    rt.AtomicRef(cells, 1).fetch_sub(value)
    rt.AtomicRef(cells, 2).fetch_min(value)
    rt.AtomicRef(cells, -1).fetch_max(val=value)


def sample(dtype, size):
    return np.random.default_rng(0).integers(-50, 50, size).astype(dtype)


def updated(x):
    with np.errstate(over="ignore"):
        total, seven = x.sum(-1, dtype=x.dtype), x.dtype.type(7)
        return np.stack([seven + total, seven - total, x.min(-1), x.max(-1)], -1)


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_on_global_memory_under_contention(launch, dtype):
    @rt.kernel
    def k(item, x, cells):
        update_all(cells, x[item.get_id(0)])

    x = sample(dtype, 100_003)
    assert_array_equal(launch(k, x.size, x, np.full(4, 7, dtype)), updated(x))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.slow
def test_arithmetic_on_local_memory(anywhere, dtype):
    @rt.kernel
    def k(item, x, cells, out):
        group = item.get_group()
        if group.leader:
            cells[:] = 7
        rt.group_barrier(group)
        update_all(cells, x[group.get_group_id(0), item.get_local_id(0)])
        rt.group_barrier(group)
        if group.leader:
            out[group.get_group_id(0)] = cells

    x, cells = sample(dtype, (3, 50)), rt.LocalAccessor(4, dtype)
    with np.errstate(over="ignore"):
        assert_array_equal(
            anywhere(k, rt.NdRange(150, 50), x, cells, np.zeros((3, 4), dtype)), updated(x)
        )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bitwise_operations(anywhere, dtype):
    @rt.kernel
    def k(item, x, cells):
        value = x[item.get_id(0)]
        rt.AtomicRef(cells, (0, 0)).fetch_and(value | 48)
        rt.AtomicRef(cells, (0, 1)).fetch_or(value & 12)
        rt.AtomicRef(cells, (0, 2)).fetch_xor(value)

    x = sample(dtype, 301)
    cells = anywhere(k, x.size, x, np.full((1, 3), 17, dtype))
    assert cells.tolist() == [[16, 29, np.bitwise_xor.reduce(x) ^ 17]]


@pytest.mark.parametrize("dtype", DTYPES)
def test_old_values_are_returned_once_each(launch, dtype):
    @rt.kernel
    def k(item, cells, out):
        i = item.get_id(0)
        if i % 3:
            out[0, i] = rt.AtomicRef(cells, 0).fetch_add(1)
        out[1, i] = rt.AtomicRef(cells, 1).exchange(i + 1)

    cells = np.array([1, 0], dtype)
    out = launch(k, 30_000, cells, np.zeros((2, 30_000), dtype))
    assert_array_equal(np.sort(out[0])[10_000:], np.arange(1, 20_001))
    assert_array_equal(np.sort([*out[1], cells[1]]), np.arange(30_001))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_compare_exchange_loop(anywhere, dtype):
    @rt.kernel
    def k(item, cell):
        ref, expected = rt.AtomicRef(cell, 0), rt.PrivateArray(2, cell.dtype, True)
        while not ref.compare_exchange(expected, (expected[1] * 3 + 1) % 1009, expected_idx=1):
            pass

    value = 5
    for _ in range(3000):
        value = (value * 3 + 1) % 1009
    assert anywhere(k, 3000, np.full(1, 5, dtype))[0] == value


def test_compare_exchange_compares_bits(anywhere):
    @rt.kernel
    def k(item, cells, expected, out):
        out[0] = rt.AtomicRef(cells, 0).compare_exchange(expected, 1)
        out[1] = rt.AtomicRef(cells, 1).compare_exchange(expected, 1, 1)

    cells, expected = np.array([np.nan, -0.0]), np.array([np.nan, 0.0])
    assert anywhere(k, 1, cells, expected, np.zeros(2, bool)).tolist() == [True, False]
    assert cells[0] == 1 and np.signbit(expected[1])


def test_values_are_cast_as_an_assignment_would(anywhere):
    @rt.kernel
    def k(item, integers, floats):
        rt.AtomicRef(integers, 0).fetch_add(2.9)
        rt.AtomicRef(integers, 1).store(np.int64(2**32 + 5))
        rt.AtomicRef(integers, 2).fetch_sub(True)
        rt.AtomicRef(floats, 0).fetch_add(0.1)
        rt.AtomicRef(floats, 1).exchange(np.uint8(200))

    integers = np.zeros(3, "i4")
    assert_array_equal(anywhere(k, 1, integers, np.zeros(2, "f4")), np.float32([0.1, 200]))
    assert integers.tolist() == [2, 5, -1]


@pytest.mark.parametrize("order", list(rt.MemoryOrder), ids=lambda order: order.name)
@pytest.mark.parametrize("scope", list(rt.MemoryScope), ids=lambda scope: scope.name)
def test_orders_and_scopes(launch, order, scope):
    @rt.kernel
    def k(item, x):
        ref = rt.AtomicRef(
            x, item.get_id(0), order, memory_scope=scope, address_space=rt.AddressSpace.GLOBAL
        )
        ref.store(ref.load() * 2)
        rt.atomic_fence(order, scope)
        ref.fetch_add(1)

    assert_array_equal(launch(k, 20, np.arange(20, dtype="f4")), np.arange(1, 41, 2))


def test_the_last_group_to_finish_sees_every_result(launch):
    @rt.kernel
    def k(item, results, ticket, out):
        group = item.get_group()
        if group.leader:
            results[group.get_group_id(0)] = group.get_group_id(0)
            if rt.AtomicRef(ticket, 0, rt.MemoryOrder.ACQ_REL).fetch_add(1) == len(results) - 1:
                out[0] = results.sum()

    arrays = np.zeros(5000, int), np.zeros(1, int), np.zeros(1, int)
    assert launch(k, rt.NdRange(5000 * 16, 16), *arrays)[0] == sum(range(5000))


def test_an_atomic_load_is_not_a_plain_one(sycl):
    @rt.kernel
    def k(item, x):
        rt.AtomicRef(x, 0).store(rt.AtomicRef(x, 1).load())

    assembly = k.compile_for(1, rt.zeros(2, device=sycl)).stages["assembly"]
    assert "OpAtomicLoad" in assembly and "OpAtomicStore" in assembly


@pytest.mark.parametrize(
    ("method", "ufunc", "dtype"),
    [
        ("fetch_add", np.add, "i4"),
        ("fetch_sub", np.subtract, "f8"),
        ("fetch_min", np.minimum, "i8"),
        ("fetch_max", np.maximum, "f4"),
        ("fetch_and", np.bitwise_and, "u4"),
        ("fetch_xor", np.bitwise_xor, "u8"),
    ],
)
def test_arrays_that_are_only_accumulated_into(launch, method, ufunc, dtype):
    """On the host each thread has a copy of those that are small for the work."""
    namespace = {"rt": rt}
    exec(
        f"""def k(item, where, x, bins):
        i = item.get_id(0)
        if where[i] % 7:
            rt.AtomicRef(bins, (where[i], i % 2)).{method}(x[i])""",
        namespace,
    )
    kernel = rt.kernel(namespace["k"])
    for count, size in [(5, 40), (100_003, 40), (100_003, 90_000)]:
        where, x = np.random.default_rng(1).integers(-size, size, count), sample(dtype, count)
        expected, (taken,) = sample(dtype, (size, 2)), np.nonzero(where % 7)
        ufunc.at(expected, (where[taken], taken % 2), x[taken])
        assert_array_equal(launch(kernel, count, where, x, sample(dtype, (size, 2))), expected)


@pytest.mark.parametrize("step", [1, -1])
def test_an_item_sees_its_own_update_through_another_argument(device, step):
    @rt.kernel
    def k(item, counts, alias, step, seen):
        i = item.get_id(0)
        for _ in range(seen.shape[1]):
            rt.AtomicRef(counts, i).fetch_add(1)
        seen[i, 0] = alias[i if step > 0 else -1 - i]

    counts, seen = rt.zeros(8, "i4", device=device), rt.zeros((8, 3), "i4", device=device)
    k[8](counts, counts[::step], step, seen)
    assert_array_equal(seen.to_numpy()[:, 0], 3)


def test_an_item_that_raises_loses_no_earlier_update(device):
    @rt.kernel
    def k(item, total):
        rt.AtomicRef(total, 0).fetch_add(1)
        if item.get_id(0) == 500:
            raise ValueError("one item")

    total = rt.zeros(1, "i8", device=device)
    with pytest.raises(ValueError, match="one item"):
        k[1000](total)
    assert total.to_numpy()[0] == 1000


@pytest.mark.parametrize("sign", [1, -1])
def test_items_that_share_a_counter_get_separate_ranges(launch, sign):
    @rt.kernel
    def k(item, sizes, counter, starts):
        i = item.get_id(0)
        if sizes[i]:
            ref = rt.AtomicRef(counter, 0)
            starts[i] = ref.fetch_add(sizes[i]) if sign > 0 else ref.fetch_sub(sizes[i])

    sizes, counter = sample("i8", 50_001) % 4, np.full(1, 9)
    starts = sign * (launch(k, sizes.size, sizes, counter, np.zeros_like(sizes)) - 9)
    order = np.argsort(starts[sizes > 0])
    ends = np.cumsum(sizes[sizes > 0][order])
    assert_array_equal(starts[sizes > 0][order], [0, *ends[:-1]])
    assert counter[0] == 9 + sign * ends[-1]


def test_column_sums(launch):
    @rt.kernel
    def k(item, x, sums):
        i, j = item.get_id(0), item.get_id(1)
        rt.AtomicRef(sums, j).fetch_add(x[i, j])

    x = sample("f4", (3000, 37))
    assert_array_equal(launch(k, x.shape, x, np.ones(37, "f4")), 1 + x.sum(0))


@pytest.mark.parametrize("dtype", [np.uint32, np.int64])
def test_counting_round_and_swapping(anywhere, dtype):
    @rt.kernel
    def k(item, cells, olds):
        i = item.get_id(0)
        olds[0, i] = rt.AtomicRef(cells, 0).fetch_inc(6)
        olds[1, i] = rt.AtomicRef(cells, 1).fetch_dec(limit=6)
        olds[2, i] = rt.AtomicRef(cells, 2).compare_and_swap(9, i + 10)

    cells, olds = np.array([9, 9, 9], dtype), np.zeros((3, 701), dtype)
    anywhere(k, rt.Range(701), cells, olds)
    assert np.sort(olds[:2]).tolist() == [[*sorted([*range(7)] * 100), 9]] * 2
    (winner,) = np.flatnonzero(olds[2] == 9)
    assert cells.tolist() == [0, 6, winner + 10] and set(olds[2]) == {9, winner + 10}


def test_only_integers_count_round(launch):
    @rt.kernel
    def k(item, cells):
        rt.AtomicRef(cells, 0).fetch_inc(3)

    with pytest.raises(rt.CompileError, match="array of integers"):
        launch(k, rt.Range(1), np.zeros(1))
