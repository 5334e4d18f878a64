"""NdRange, barriers, and local and private memory."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


@rt.kernel
def describe(item, out):
    group, row = item.get_group(), out[item.get_global_linear_id()]
    for d in range(item.dimensions):
        row[d, 0], row[d, 1], row[d, 2] = (
            item.get_global_id(d),
            item.get_local_id(d),
            group.get_group_id(d),
        )
        row[d, 3], row[d, 4] = item.get_global_range(d), item.get_local_range(d)
        row[d, 5], row[d, 6] = group.get_group_range(d), group.get_local_range(d)
    row[0, 7], row[0, 8] = item.get_local_linear_id(), group.get_group_linear_id()
    row[0, 9], row[0, 10] = item.get_global_linear_range(), item.get_local_linear_range()
    row[0, 11], row[0, 12] = group.get_group_linear_range(), group.get_local_linear_range()
    row[0, 13] += 1 + group.leader


@pytest.mark.parametrize(
    ("whole", "group"),
    [((70,), (35,)), ((3,), (1,)), ((6, 32), (3, 16)), ((4, 6, 10), (2, 3, 5))],
    ids=str,
)
def test_ids(anywhere, whole, group):
    size, counts = np.prod(whole), np.floor_divide(whole, group)
    out = anywhere(describe, rt.NdRange(whole, group), np.zeros((size, len(whole), 14), int))
    ids = np.indices(whole).reshape(len(whole), -1).T
    per_dimension = np.broadcast_arrays(ids, ids % group, ids // group, whole, group, counts, group)
    assert_array_equal(out[..., :7], np.stack(per_dimension, -1))
    local, number = (
        np.ravel_multi_index((ids % group).T, group),
        np.ravel_multi_index((ids // group).T, counts),
    )
    linear = local, number, size, np.prod(group), np.prod(counts), np.prod(group), 1 + (local == 0)
    assert_array_equal(out[:, 0, 7:], np.stack(np.broadcast_arrays(*linear), -1))


def test_an_empty_nd_range(anywhere):
    assert not anywhere(describe, rt.NdRange(0, 4), np.zeros((4, 1, 14), int)).any()


def test_group_ids_above_two_to_the_31_items(launch):
    @rt.kernel
    def k(item, out):
        group = item.get_group()
        if item.get_global_id(0) == item.get_global_range(0) - 1:
            out[0], out[1] = group.get_group_id(0), group.get_group_range(0)

    assert launch(k, rt.NdRange(2**31 + 2048, 1024), np.zeros(2, int)).tolist() == [
        2**21 + 1,
        2**21 + 2,
    ]


@rt.device_func
def rotate(item, local, value):
    me = item.get_local_linear_id()
    local[me] = value
    rt.group_barrier(item.get_group())
    value = local[(me + 1) % len(local)]
    rt.group_barrier(item.get_group(), rt.MemoryScope.DEVICE)
    return value


@pytest.mark.parametrize("group", [(1,), (7,), (16,), (50,), (3, 7), (2, 2, 16)], ids=str)
@pytest.mark.slow
def test_barriers_in_loops_branches_and_helpers(anywhere, group):
    @rt.kernel
    def k(item, local, x):
        me, number = item.get_local_linear_id(), item.get_group().get_group_linear_id()
        value, is_odd, steps = x[number, me], x[number, me] % 2 == 1, 0
        for i in range(number + 1):
            if i % 2:
                value = rotate(item, local, value)
                steps += 1
            for _ in range(i):
                value = rotate(item, local, value) + 1
        x[number, me] = value + 1000 * steps + 10000 * is_odd

    size = np.prod(group)
    x = np.random.default_rng(0).integers(0, 99, (4, size))
    expected = [
        np.roll(row, -((n + 1) // 2 + n * (n + 1) // 2))
        + n * (n + 1) // 2
        + 1000 * ((n + 1) // 2)
        + 10000 * (row % 2)
        for n, row in enumerate(x)
    ]
    space = rt.NdRange((4 * group[0], *group[1:]), group)
    assert_array_equal(anywhere(k, space, rt.LocalAccessor(size, int), x), expected)


def test_one_divergent_condition_on_both_sides_of_a_barrier(anywhere):
    @rt.kernel
    def k(item, local, out):
        me = item.get_local_id(0)
        if me % 7 == 0:
            local[me // 7] = item.get_global_id(0)
        rt.group_barrier(item.get_group())
        if me % 7 == 0:
            out[item.get_global_id(0) // 7] = local[4 - me // 7]

    out = anywhere(k, rt.NdRange(70, 35), rt.LocalAccessor(5, int), np.zeros(10, int))
    assert_array_equal(out, np.arange(0, 70, 7).reshape(2, 5)[:, ::-1].ravel())


def test_an_atomics_result_survives_a_barrier_in_a_kernel_that_asks_for_no_id(anywhere):
    @rt.kernel
    def take_tickets(item, counter, out):
        ticket = rt.kernel_api.AtomicRef(counter, 0).fetch_add(1)
        rt.kernel_api.group_barrier(item.get_group())
        out[ticket] = 1

    out = anywhere(take_tickets, rt.NdRange((32,), (32,)), np.zeros(1, int), np.zeros(32, int))
    assert out.all()


def test_a_barrier_under_a_condition_that_only_happens_to_be_uniform(anywhere):
    @rt.kernel
    def k(item, local, rounds, out):
        value = item.get_local_id(0)
        for _ in range(rounds[item.get_global_id(0)]):
            value = rotate(item, local, value)
        out[item.get_global_id(0)] = value

    rounds = np.repeat([0, 3, 1], 20)
    out = anywhere(k, rt.NdRange(60, 20), rt.LocalAccessor(20, int), rounds, np.zeros(60, int))
    assert_array_equal(out, (np.arange(60) + rounds) % 20)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f4", "f8", "c16"])
def test_several_local_arrays_and_their_views_are_apart(anywhere, dtype):
    @rt.kernel
    def k(item, first, second, x):
        i, j = item.get_local_id(0), item.get_local_id(1)
        front, back = first[:3], first[3:]
        front[j % 3] = back[j % 3] = 1
        second[j, i] = x[item.get_global_id(0), j]
        rt.group_barrier(item.get_group())
        x[item.get_global_id(0), j] = second.T[j, i] if second.shape == (5, 5) else 0

    x = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 99, (15, 5)).astype(dtype)
    expected = np.concatenate([tile.T for tile in np.split(x, 3)])
    local = rt.LocalAccessor(7, dtype), rt.LocalAccessor([np.int8(5), 5], np.dtype(dtype))
    assert_array_equal(anywhere(k, rt.NdRange((15, 5), (5, 5)), *local, x), expected)


def test_groups_that_run_at_once_have_their_own_local_memory(launch):
    @rt.kernel
    def k(item, local, x):
        x[item.get_global_id(0)] = rotate(item, local, x[item.get_global_id(0)])

    x = np.arange(1 << 20)
    expected = np.roll(x.reshape(-1, 256), -1, 1).ravel()
    assert_array_equal(launch(k, rt.NdRange(x.size, 256), rt.LocalAccessor(256, int), x), expected)


def test_the_largest_group_with_much_local_memory(device, launch):
    @rt.kernel
    def k(item, local, x):
        x[item.get_global_id(0)] = rotate(item, local[-1], x[item.get_global_id(0)])

    n = device.max_work_group_size
    out = launch(k, rt.NdRange(n, n), rt.LocalAccessor((4, n), int), np.arange(n))
    assert_array_equal(out, np.roll(np.arange(n), -1))


SIZE = 3


@pytest.mark.parametrize("space", [rt.Range(40), rt.NdRange(40, 20)], ids=repr)
def test_each_item_has_its_own_private_arrays(anywhere, space):
    is_grouped = isinstance(space, rt.NdRange)
    position = rt.device_func(
        (lambda item: item.get_global_id(0)) if is_grouped else lambda item: item.get_id(0)
    )
    wait = rt.device_func(
        (lambda item: rt.group_barrier(item.get_group())) if is_grouped else lambda item: None
    )

    @rt.kernel
    def k(item, x, out):
        i = position(item)
        counts = rt.PrivateArray(SIZE + 1, numba.int32, fill_zeros=True)
        table = rt.PrivateArray((SIZE, 2), x.dtype)
        table[:] = i
        for value in x[i]:
            counts[value % 4] += 1
            table[value % SIZE, i % 2] += value
        wait(item)
        out[i] = counts[i % 4] + 100 * table[i % SIZE].sum()

    x = np.random.default_rng(0).integers(0, 50, (40, 9))
    expected = [
        (r % 4 == i % 4).sum() + 100 * (2 * i + r[r % 3 == i % 3].sum()) for i, r in enumerate(x)
    ]
    assert_array_equal(anywhere(k, space, x, np.zeros(40, int)), expected)


@pytest.mark.parametrize(("size", "dtype"), [(4, np.int64), (5, np.int8), (64, np.int32)])
def test_a_private_array_filled_with_one_repeated_byte(launch, size, dtype):
    @rt.kernel
    def k(item, x):
        table = rt.PrivateArray(size, dtype)
        table[:] = -1
        x[item.get_id(0)] = table[x[item.get_id(0)]]

    assert (launch(k, 1024, np.arange(1024) % size) == -1).all()


@pytest.mark.parametrize("group", [1, 64, 1024])
def test_the_largest_private_array(launch, group):
    @rt.kernel
    def k(item, x):
        i, private = item.get_global_id(0), rt.PrivateArray(4096, np.int64)
        for j in range(4096):
            private[j] = i + j
        rt.group_barrier(item.get_group())
        x[i] = private[x[i]]

    assert_array_equal(launch(k, rt.NdRange(2048, group), 2 * np.arange(2048)), 3 * np.arange(2048))
