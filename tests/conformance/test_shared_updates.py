"""Updates of an element that work-items share give what a serial run gives."""

import ml_dtypes
import numpy as np
import pytest
from numba import prange
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

SIZE = 20_011


@pytest.fixture
def launch(launch, device):
    """Under the checker too, since an update that has stayed plain may well be lucky."""

    def run(kernel, space, *arguments):
        copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
        with rt.check_races():
            launch(kernel, space, *copies)
        return launch(kernel, space, *arguments)

    return run if device.name == "host" else launch


def sample(dtype, low=-50, high=50, size=SIZE):
    return np.random.default_rng(1).integers(low, high, size).astype(dtype)


def keys(count):
    return np.random.default_rng(2).integers(0, count, SIZE)


def at(ufunc, start, where, values):
    ufunc.at(result := start.copy(), where, values)
    return result


@pytest.mark.parametrize("dtype", ["i4", "u1", "i1", "i2", "u2", "u4", "i8", "u8"])
def test_integers_by_an_index_from_memory(launch, dtype):
    @rt.kernel
    def k(item, where, x, cells):
        i = item.get_id(0)
        j, v = where[i], x[i]
        cells[0, j] += v
        cells[1, j] -= v
        cells[2, j] *= v | 1
        cells[3, j] &= v | 5
        cells[4, j] |= v & 6
        cells[5, j] ^= v
        cells[6, where[i]] = max(cells[6, where[i]], v)
        cells[7, j] = np.minimum(v, cells[7, j])
        cells[8, j] = v + cells[8, j] + v
        if x[i] > cells[9, j]:
            cells[9, j] = x[i]

    where, x, start = keys(7), sample(dtype), np.full(7, 9, dtype)
    ufuncs = [np.add, np.subtract, np.multiply, np.bitwise_and, np.bitwise_or, np.bitwise_xor]
    ufuncs += [np.maximum, np.minimum, np.add, np.maximum]
    values = [x, x, x | 1, x | 5, x & 6, x, x, x, x + x, x]
    expected = [at(ufunc, start, where, v) for ufunc, v in zip(ufuncs, values, strict=True)]
    assert_array_equal(launch(k, SIZE, where, x, np.tile(start, (10, 1))), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_in_one_element(launch, dtype):
    @rt.kernel
    def k(item, x, wide, s):
        i = item.get_id(0)
        s[0], s[1] = s[0] + x[i], s[1] - 2 * x[i]
        s[2] += wide[i]
        s[3] *= 2 if i % 2 else -0.5
        s[4] /= 2 if i % 2 else 0.5
        s[5] = max(s[5], x[i], 3)
        s[6] = min(x[i], s[6])
        s[7] = np.maximum(s[7], np.nan if i == 77 else x[i])
        s[8] = np.fmin(s[8], np.nan if i == 77 else x[i])
        s[9] = s[9] if s[9] > x[i] else x[i]
        if s[10] >= x[i] and i != 5:
            s[10] = x[i]

    x = sample(dtype, size=4000)
    sums = [1 + x.sum(), 1 - 2 * x.sum(), 1 + x.sum(), 1, 1]
    extremes = [x.max(), x.min(), np.nan, x.min(), x.max(), x.min()]
    assert_array_equal(launch(k, x.size, x, x.astype("f8"), np.ones(11, dtype)), sums + extremes)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_sums_and_products(launch, dtype):
    @rt.kernel
    def k(item, where, z, turns, cells):
        i = item.get_id(0)
        cells[0, where[i]] += z[i]
        cells[1, where[i]] *= turns[i]

    where, z = keys(3), (sample("i4") + 1j * sample("i4", 0, 9)).astype(dtype)
    turns, start = (1j ** sample("i4", 0, 4)).round().astype(dtype), np.full(3, 2 + 1j, dtype)
    expected = [at(np.add, start, where, z), at(np.multiply, start, where, turns)]
    assert_array_equal(launch(k, SIZE, where, z, turns, np.tile(start, (2, 1))), expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_halves(launch, dtype):
    @rt.kernel
    def k(item, where, x, wide, cells):
        i = item.get_id(0)
        cells[0, where[i]] += x[i]
        cells[1, where[i]] -= wide[i]
        cells[2, where[i]] = max(cells[2, where[i]], x[i])
        cells[3, where[i]] = np.minimum(cells[3, where[i]], x[i])
        cells[4, 0] *= -1

    where, wide = np.repeat(np.arange(200), 101), sample("f8", -2, 3, 200 * 101)
    cells = launch(k, where.size, where, wide.astype(dtype), wide, np.ones((5, 200), dtype))
    rows = wide.reshape(200, 101)
    expected = [1 + rows.sum(1), 1 - rows.sum(1), rows.max(1), rows.min(1), np.ones(200)]
    assert_array_equal(cells.astype("f8"), expected)


def test_booleans_and_shifts(launch):
    @rt.kernel
    def k(item, x, bits, flags):
        i = item.get_id(0)
        flags[0] |= x[i] == 49
        flags[1] &= x[i] != -50
        flags[2] ^= x[i] > 0
        flags[3] = x[i] > 48 or flags[3]
        flags[4] = flags[4] or x[i] > 48
        flags[5] = flags[5] and x[i] < 49
        flags[6] = x[i] < 49 and flags[6]
        bits[0] <<= i % 1000 == 0
        bits[1] >>= i % 1000 == 0

    x, bits = sample("i4"), np.array([1, 2**40])
    flags = launch(k, SIZE, x, bits, np.array([0, 1, 0, 0, 0, 1, 1], bool))
    assert flags.tolist() == [True, False, bool((x > 0).sum() % 2), True, True, False, False]
    assert bits.tolist() == [2**21, 2**19]


@pytest.mark.parametrize("align", [False, True])
def test_fields_of_records(launch, align):
    @rt.kernel
    def k(item, where, x, cells):
        i = item.get_id(0)
        cells[where[i]]["tag"] += 1
        cells[where[i]]["count"] += 1
        cell = cells[where[i]]
        cell["total"] += x[i]

    dtype = np.dtype([("tag", "u1"), ("count", "i4"), ("total", "f8")], align=align)
    where, x = keys(9), sample("f8")
    cells = launch(k, SIZE, where, x, np.zeros(9, dtype))
    assert_array_equal(cells["count"], np.bincount(where))
    assert_array_equal(cells["tag"], np.bincount(where) % 256)
    assert_array_equal(cells["total"], np.bincount(where, x))


def test_neighbours_rows_and_views(launch):
    @rt.kernel
    def k(item, where, x, nodes, forces, columns, totals):
        i = item.get_id(0)
        nodes[i] += x[i]
        nodes[i + 1] -= 2 * x[i]
        forces[where[i]] += x[i]
        columns.T[i % 5, 1] += x[i]
        totals[2:][i // 7000] += x[i]

    where, x = keys(11), sample("f8")
    nodes, forces, columns = np.zeros(SIZE + 1), np.zeros((11, 3)), np.zeros((2, 5))
    totals = launch(k, SIZE, where, x, nodes, forces, columns, np.zeros(5))
    assert_array_equal(nodes, np.append(x, 0) - 2 * np.append(0, x))
    assert_array_equal(forces, np.tile(np.bincount(where, x), (3, 1)).T)
    assert_array_equal(columns[1], np.bincount(np.arange(SIZE) % 5, x))
    assert_array_equal(totals[2:], np.bincount(np.arange(SIZE) // 7000, x))


@pytest.mark.parametrize("dtype", ["i4", "u1"])
def test_a_histogram_in_local_memory(launch, dtype):
    @rt.kernel
    def k(item, where, bins, counts):
        own = item.get_local_id(0)
        if own < 9:
            bins[own] = 0
        rt.group_barrier(item.get_group())
        bins[where[item.get_global_id(0)]] += 1
        rt.group_barrier(item.get_group())
        if own < 9:
            counts[own] += bins[own]

    where, space = keys(9)[:6400], rt.NdRange((6400,), (64,))
    counts = launch(k, space, where, rt.LocalAccessor(9, dtype), np.zeros(9, "i8"))
    assert_array_equal(counts, np.bincount(where))


def test_rows_of_a_known_length_and_of_any(launch):
    @rt.kernel
    def k(item, where, x, forces, totals, largest):
        i = item.get_id(0)
        pull = x[i] * 2
        forces[where[i]] -= pull
        totals += x[i]
        largest[where[i]] = np.maximum(largest[where[i]], x[i])

    where, x = keys(11), sample("f8", size=(SIZE, 3))
    forces, totals, start = np.zeros((11, 3)), np.zeros(3), np.full((11, 3), -99.0)
    largest = launch(k, SIZE, where, x, forces, totals, start.copy())
    assert_array_equal(forces, at(np.subtract, np.zeros((11, 3)), where, 2 * x))
    assert_array_equal(totals, x.sum(0))
    assert_array_equal(largest, at(np.maximum, start, where, x))


def test_a_stride_is_ones_own_only_where_the_launch_makes_it_so(launch):
    @rt.kernel
    def k(item, width, steps, flat, spread):
        i, j = item.get_id(0), item.get_id(1)
        flat[i * width + j] += 1
        if j == 0:
            spread[i * steps[0]] += 1

    rows, columns = np.indices((500, 40))
    for width, step in ((40, 1), (3, 0), (0, 2), (41, 0)):
        flat, spread = np.zeros(500 * 41, "i4"), np.zeros(1000, "i4")
        launch(k, (500, 40), width, np.array([step]), flat, spread)
        assert_array_equal(flat, np.bincount((rows * width + columns).ravel(), None, flat.size))
        assert_array_equal(spread, np.bincount(np.arange(500) * step, None, spread.size))


def test_one_work_item_keeps_the_order_of_its_sum(launch):
    @rt.kernel
    def k(item, x, s):
        for value in x:
            s[0] += value

    x = np.random.default_rng(3).random(1000, "f4")
    assert launch(k, 1, x, np.full(1, 1000, "f4"))[0] == np.append(np.float32(1000), x).cumsum()[-1]


def test_all_of_a_group_may_store_one_value_that_they_have_read(launch):
    @rt.kernel
    def k(item, counter):
        old = counter[0]
        rt.group_barrier(item.get_group())
        counter[0] = old + 1

    assert launch(k, rt.NdRange((32,), (32,)), np.array([5])) == 6


def test_a_prange_loop(like_numpy):
    @rt.dpjit
    def f(where, x, s, counts, own):
        total = 0.0
        for i in prange(x.size):
            s[0] += x[i]
            s[1] = max(s[1], x[i])
            counts[where[i]] += 1
            own[i] += x[i]
            total += x[i]
        return total

    like_numpy(f, keys(13), sample("f8"), np.zeros(2), np.zeros(13, "i4"), np.ones(SIZE))


def test_a_permutation_rounds_as_numpy_does(launch):
    @rt.kernel
    def k(item, order, x, y):
        i = item.get_id(0)
        y[order[i]] += x[i]

    rng = np.random.default_rng(4)
    order, x, y = rng.permutation(SIZE), rng.random(SIZE), rng.random(SIZE, "f4")
    expected = y.copy()
    expected[order] += x
    assert_allclose(launch(k, SIZE, order, x, y), expected, rtol=0)


def test_dates_and_durations(launch):
    @rt.kernel
    def k(item, where, x, spans, dates):
        i = item.get_id(0)
        j, v = where[i], x[i]
        dates[j] -= v
        spans[0, j] += v
        spans[1, j] = np.maximum(spans[1, j], v)
        spans[2, j] = np.fmin(spans[2, j], v)
        spans[3, j] = max(spans[3, j], v)
        if v < spans[4, j]:
            spans[4, j] = v

    where, x, start = keys(5), sample("m8[s]"), np.zeros(5, "m8[s]")
    x[77], spans = "NaT", np.tile(start, (5, 1))
    dates = launch(k, SIZE, where, x, spans, np.zeros(5, "M8[s]"))
    ufuncs = np.add, np.maximum, np.fmin, np.fmax, np.fmin
    assert_array_equal(spans, [at(ufunc, start, where, x) for ufunc in ufuncs])
    assert_array_equal(dates, np.zeros(5, "M8[s]") - spans[0])


def test_other_stores_between_the_read_and_the_write(launch):
    @rt.kernel
    def k(item, where, x, changed, copy, cells):
        i = item.get_id(0)
        j = where[i]
        total = cells[0, j] + x[i]
        copy[i] = x[i]
        cells[0, j] = total
        if x[i] < cells[1, j]:
            changed[0] = 1
            cells[1, j] = x[i]
        cells[2, j], cells[3, i % 7] = cells[2, j] + 1, cells[3, i % 7] - 1

    where, x, start = keys(7), sample("i8"), np.zeros(7, "i8")
    cells = launch(k, SIZE, where, x, np.zeros(1, "i8"), np.zeros_like(x), np.zeros((4, 7), "i8"))
    counts = np.bincount(where), -np.bincount(np.arange(SIZE) % 7)
    assert_array_equal(cells, [np.bincount(where, x), at(np.minimum, start, where, x), *counts])


def test_a_value_that_was_read_earlier_is_not_read_again(launch):
    def k(item, order, x, y):
        i = item.get_id(0)
        j = order[i]
        start, total = y[0, j], 0.0
        for step in range(i):
            total += x[step]
            y[0, j] = start + total
        kept = y[1, j] + x[i]
        y[1 + i % 2, j] = 1000
        y[1, j] = kept

    order, x = np.random.default_rng(4).permutation(40), sample("f8", size=40)
    rt.kernel_api.call_kernel(k, rt.Range(40), order, x, expected := np.ones((3, 40)))
    assert_array_equal(launch(rt.kernel(k), 40, order, x, np.ones((3, 40))), expected)


def test_updates_in_loops_beside_small_arrays(launch):
    """Such a kernel has met more of LLVM's passes before its updates are looked for."""

    @rt.kernel
    def k(item, where, x, n, forces, s):
        i = item.get_id(0)
        d, row = x[i] * 2, forces[where[i]]
        for _ in range(n):
            row += d
            s[0] += d[0]
        for axis in range(3):
            s[1] += d[axis]
        row -= d
        row -= d
        if d[0] > 0:
            row += 1
        else:
            row -= d

    where, x, forces = keys(5), sample("f8", size=(SIZE, 3)), np.zeros((5, 3))
    s = launch(k, SIZE, where, x, 5, forces, np.zeros(2))
    assert s.tolist() == [10 * x[:, 0].sum(), 2 * x.sum()]
    change = 6 * x + np.where(x[:, :1] > 0, 1, -2 * x)
    assert_array_equal(forces, at(np.add, np.zeros((5, 3)), where, change))
