"""The host picks an order and a width for each kernel. Whichever it is, the result is the same."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


def transposed(item, a, out):
    out[item.get_id(0), item.get_id(1)] += a[item.get_id(1), item.get_id(0)]


def by_columns(item, a, out):
    out[item.get_id(1), item.get_id(0)] += a[item.get_id(1), item.get_id(0)]


def product(item, a, b, out):
    i, j, total = item.get_id(0), item.get_id(1), np.float32(0)
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    out[i, j] += total


def axes_reversed(item, a, out):
    i, j, k = item.get_id(0), item.get_id(1), item.get_id(2)
    out[i, j, k] += a[k, j, i]


def numbers(*shape):
    return np.random.default_rng(0).integers(1, 9, shape).astype("f4")


def test_each_item_runs_once_in_tiles_wide_gangs_and_other_dimensions():
    """The larger shapes are split between threads, in the middle of bands and of lines."""
    kernels = [rt.kernel(f) for f in (transposed, by_columns, product, axes_reversed)]
    for m, n in [(1, 1), (3, 200), (200, 3), (16, 64), (17, 65), (1, 70_001), (515, 333)]:
        a, left, right = numbers(n, m), numbers(m, 5), numbers(5, n)
        cube = numbers(n, 3, m)
        for kernel, space, inputs, expected in zip(
            kernels,
            [(m, n), (m, n), (m, n), (m, 3, n)],
            [[a], [a], [left, right], [cube]],
            [a.T, a, left @ right, cube.T],
            strict=True,
        ):
            rt.call_kernel(kernel, space, *inputs, out := np.zeros(expected.shape, "f4"))
            assert_array_equal(out, expected, err_msg=f"{kernel} on {space}")


def test_a_loop_along_memory_may_overlap_its_own_output(launch):
    @rt.kernel
    def k(item, distance, a):
        for j in range(a.shape[1] - distance):
            a[item.get_id(0), j + distance] = a[item.get_id(0), j] + 1

    for distance in (1, 5, 70):
        expected = np.broadcast_to(np.arange(300) // distance, (20, 300))
        assert_array_equal(launch(k, 20, distance, np.zeros((20, 300), "i4")), expected)


def test_a_load_behind_a_loops_exit_does_not_run_early(launch):
    @rt.kernel
    def k(item, limit, places, x, out):
        i, total, count = item.get_id(0), 1, 0
        place = places[i]
        while count < limit and total < 500 and place < 2**40:
            total += x[place] + count
            count += 1
        out[i] = total

    def expected(limit, step):
        total = 1
        for count in range(limit):
            total += (step + count) * (total < 500)
        return total

    places, x = np.where(np.arange(100) % 3, np.arange(100), 2**50), np.arange(100)
    for limit in (0, 1, 50):
        wanted = [expected(limit, p) if p < 100 else 1 for p in places]
        assert_array_equal(launch(k, 100, limit, places, x, np.zeros(100, "i8")), wanted)


def test_a_load_runs_whichever_way_the_test_before_it_rounds(launch):
    """A copy of the test may be fused differently, and so cannot speak for the loop's own."""

    @rt.kernel
    def k(item, rounds, xs, ys, steps, out):
        i = item.get_id(0)
        x, y = xs[i], ys[i]
        for _ in range(rounds):
            if x * x + y * y > 1:
                break
            x, y = x * x + steps[i], y / 2
        out[i] = x

    angles = np.linspace(0, 1.5, 4096)
    xs, ys = np.cos(angles).astype("f4"), np.sin(angles).astype("f4")
    out = launch(k, xs.size, 1, xs, ys, np.full_like(xs, 100), np.zeros_like(xs))
    moved = out != xs
    assert 0 < moved.sum() < xs.size
    np.testing.assert_allclose(out[moved], xs[moved] ** 2 + 100, rtol=1e-6)


@pytest.mark.parametrize("type_", [np.int64, np.uint64])
def test_an_id_against_every_kind_of_bound(type_):
    def compared(item, bound, out):
        i = item.get_id(0)
        mine = type_(i)
        flags = (mine < bound) + 2 * (mine <= bound) + 4 * (bound < mine) + 8 * (bound <= mine)
        out[i] = flags + 16 * (mine == bound) + 32 * (mine != bound)

    kernel, limits = rt.kernel(compared), np.iinfo(type_)
    near = [*range(-130, 260), limits.min, limits.min + 1, limits.max, 2**32 + 3, 2**63 - 1, 2**63]
    for bound in (b for b in near if limits.min <= b <= limits.max):
        kernel[133](type_(bound), out := np.zeros(133, "i4"))
        assert out.tolist() == [
            1 + 2 + 32 if i < bound else 4 + 8 + 32 if i > bound else 2 + 8 + 16 for i in range(133)
        ]


def test_a_long_group_has_wider_gangs_unless_it_uses_sub_groups():
    def neighbour(item, shared, x):
        me = item.get_local_id(0)
        shared[me] = x[item.get_global_id(0)]
        rt.group_barrier(item.get_group())
        x[item.get_global_id(0)] = shared[127 - me]

    def with_sub_groups(item, shared, x):
        x[item.get_global_id(0)] = item.get_sub_group().get_local_range()

    arguments = rt.NdRange((256,), (128,)), rt.LocalAccessor(128, "f4"), numbers(256)
    wide, usual = (
        rt.kernel(f).compile_for(*arguments).speed_report.width
        for f in (neighbour, with_sub_groups)
    )
    assert wide > usual


def test_a_search_runs_in_lanes_and_a_walk_along_links_does_not():
    @rt.kernel
    def search(item, table, x, out):
        i, low, high = item.get_id(0), 0, len(table)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if table[middle] < x[i] else (low, middle)
        out[i] = low

    @rt.kernel
    def find_root(item, parents, out):
        node = item.get_id(0)
        while parents[node] != node:
            node = parents[node]
        out[item.get_id(0)] = node

    table, x, out = np.sort(numbers(77)), numbers(203) * 1.5 - 2, np.zeros(203, int)
    search[203](table, x, out)
    assert_array_equal(out, np.searchsorted(table, x))
    assert search.compile_for(203, table, x, out).speed_report.vectorised
    assert not find_root.compile_for(203, out, out.copy()).speed_report.vectorised
