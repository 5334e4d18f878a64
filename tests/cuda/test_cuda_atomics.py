import enum

import numpy as np
import pytest

import numba_rt as rt
from numba_rt import cuda

pytestmark = pytest.mark.usefixtures("cuda_device")
BLOCKS, THREADS = 40, 50


@cuda.jit(device=True)
def update(function, cells, row, x):
    return function(cells, (row, cuda.threadIdx.x % 2 - 2), x)


def test_integer_updates_under_contention():
    @cuda.jit
    def k(x, cells, olds):
        i = cuda.grid(1)
        update(cuda.atomic.add, cells, 0, x[i])
        update(cuda.atomic.sub, cells, 1, x[i])
        update(cuda.atomic.and_, cells, 2, x[i] | 6)
        update(cuda.atomic.or_, cells, 3, x[i] & 48)
        update(cuda.atomic.xor, cells, 4, x[i])
        update(cuda.atomic.min, cells, 5, x[i])
        update(cuda.atomic.max, cells, 6, x[i])
        update(cuda.atomic.nanmin, cells, 7, x[i])
        update(cuda.atomic.nanmax, cells, 8, x[i])
        update(cuda.atomic.inc, cells, 9, 12)
        update(cuda.atomic.dec, cells, 10, 12)
        olds[0, i] = cuda.atomic.exch(cells[11], 0, i + 8)
        olds[1, i] = cuda.atomic.cas(cells, (11, 1), 7, i + 8)
        olds[2, i] = cuda.atomic.compare_and_swap(cells[12], 7, i + 8)

    n, dtype = BLOCKS * THREADS, np.uint32
    x = np.random.default_rng(0).integers(-1000, 1000, n).astype(dtype)
    cells, olds = np.full((13, 2), 7, dtype), np.zeros((3, n), dtype)
    k[BLOCKS, THREADS](x, cells, olds)
    pairs = x.reshape(-1, 2)
    folds = [(np.add, pairs), (np.subtract, pairs), (np.bitwise_and, pairs | 6)]
    folds += [(np.bitwise_or, pairs & 48), (np.bitwise_xor, pairs)]
    folds += [(np.minimum, pairs), (np.maximum, pairs)] * 2
    np.testing.assert_array_equal(cells[:9], [f.reduce(v, 0, dtype, initial=7) for f, v in folds])
    assert cells[9:11].tolist() == [[(7 + n // 2) % 13] * 2, [(7 - n // 2) % 13] * 2]
    assert sorted([*olds[0], cells[11, 0]]) == list(range(7, n + 8))
    for seen, stored in ((olds[1], cells[11, 1]), (olds[2], cells[12, 0])):
        assert seen.tolist() == [7 if i + 8 == stored else stored for i in range(n)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
def test_the_rules_for_nan(dtype):
    @cuda.jit
    def k(x, cells, olds):
        i = cuda.threadIdx.x
        olds[0, i] = cuda.atomic.min(cells[0], i, x[i])
        olds[1, i] = cuda.atomic.max(cells[1], i, x[i])
        olds[2, i] = cuda.atomic.nanmin(cells[2], i, x[i])
        olds[3, i] = cuda.atomic.nanmax(cells[3], i, x[i])

    values = np.array([np.nan, -np.nan, -np.inf, -2, 3, np.inf], dtype)
    start, x = values.repeat(6), np.tile(values, 6)
    cells, olds = np.tile(start, (4, 1)), np.zeros((4, 36), dtype)
    k[1, 36](x, cells, olds)
    kept = [np.where(x < start, x, start), np.where(x > start, x, start)]
    np.testing.assert_array_equal(cells, [*kept, np.fmin(start, x), np.fmax(start, x)])
    np.testing.assert_array_equal(olds, [start] * 4)


@cuda.jit
def histogram(x, counts, largest):
    bins, me = cuda.shared.array(8, np.int32), cuda.threadIdx.x
    if me < 8:
        bins[me] = 0
    cuda.syncthreads()
    value = x[cuda.grid(1)]
    cuda.atomic.add(bins, value, 1.9)  # both are cast
    cuda.atomic.max(largest, 0, value)
    cuda.syncthreads()
    if me < 8:
        cuda.atomic.add(counts, me, bins[me])


def test_shared_arrays_casts_and_checked_indices():
    x = np.random.default_rng(0).uniform(0, 8, BLOCKS * THREADS)
    counts, largest = np.zeros(8, np.int64), np.zeros(1, np.float32)
    histogram[BLOCKS, THREADS](x, counts, largest)
    assert counts.tolist() == np.bincount(x.astype(int)).tolist()
    assert largest[0] == np.float32(x.max())
    x[77] = 8
    with pytest.raises(IndexError, match="bins"):
        histogram[BLOCKS, THREADS](x, counts, largest)


class Row(enum.IntEnum):
    SECOND = 1


def test_fields_of_packed_records_enums_and_optional_values():
    @cuda.jit
    def k(cells, row):
        value = cuda.grid(1) if cuda.grid(1) % 2 else None
        if value is not None:
            cuda.atomic.min(cells["least"], row, value)
            cuda.atomic.add(cells.count, Row.SECOND, Row.SECOND)

    cells = np.full(2, 9, [("least", "f8"), ("count", "i4")])
    k[2, 8](cells, 0)
    assert cells.tolist() == [(1, 9), (9, 17)]
    with pytest.raises(ValueError, match="misaligned"):
        k[2, 8](cells, 1)


def test_extremes_of_many_threads():
    @cuda.jit
    def k(x, least, largest):
        i, top = cuda.grid(1), cuda.shared.array(1, np.float32)
        top[0] = -np.inf
        cuda.syncthreads()
        cuda.atomic.max(top, 0, x[i])
        cuda.atomic.min(least, i % 3, x[i])
        cuda.atomic.min(least, 3, -x[i])
        cuda.syncthreads()
        cuda.atomic.max(largest, cuda.threadIdx.x % 2, top[0])

    x = np.random.default_rng(0).normal(size=600 * THREADS).astype(np.float32)
    x[::7] = np.nan
    least, largest = np.float32([0, np.nan, 0, 0]), np.float32([np.nan, 0])
    k[600, THREADS](x, least, largest)
    top = np.nanmax(x)
    np.testing.assert_array_equal(least, [np.nanmin(x[::3]), np.nan, np.nanmin(x[2::3]), -top])
    np.testing.assert_array_equal(largest, [np.nan, top])


def test_the_race_checker_knows_them():
    @cuda.jit
    def k(cells, top, peeks):
        cuda.atomic.inc(cells, 0, 100)
        cuda.atomic.max(top, 0, cuda.grid(1))
        if peeks and cuda.grid(1) == 5:
            cells[1] = cells[0]

    cells, top = np.zeros(2, np.uint32), np.zeros(1)
    with rt.check_races():
        k[2, 8](cells, top, False)
        assert (cells[0], top[0]) == (16, 15)
        with pytest.raises(rt.RaceError, match=r"cells\[0\]"):
            k[2, 8](cells, top, True)


@pytest.mark.parametrize(
    ("function", "dtype", "cause"),
    [
        (lambda a: cuda.atomic.add(a, 0, 1), "i4", "2 integer"),
        (lambda a: cuda.atomic.xor(a, (0, 0), 1), "f4", "array of integers"),
        (lambda a: cuda.atomic.add(a, (0, 0), 1), "i1", "32- or 64-bit"),
        (lambda a: cuda.atomic.add(a, 1), "i4", "missing a required argument"),
        (lambda a: cuda.atomic.compare_and_swap(a, 0, 1), "i4", "use cuda.atomic.cas"),
    ],
)
def test_a_mistake_is_named(function, dtype, cause):
    with pytest.raises(rt.CompileError, match=cause):
        cuda.jit(function)[1, 1](np.zeros((2, 2), dtype))
