"""Spin locks, and barriers across a grid."""

import numpy as np
import pytest

import numba_rt as rt
from numba_rt import cuda


@pytest.fixture
def locking_device(cuda_device):
    if not cuda_device.name.startswith(("host", "opencl:cpu")):
        pytest.skip("it refuses loops that wait")


@cuda.jit(device=True)
def lock(locks, index):
    while cuda.atomic.cas(locks, index, 0, 1) != 0:
        pass
    cuda.threadfence()


@cuda.jit(device=True)
def unlock(locks, index):
    cuda.threadfence()
    cuda.atomic.exch(locks, index, 0)


def test_a_lock_for_each_element(locking_device):
    @cuda.jit
    def kernel(keys, locks, totals):
        i = cuda.grid(1)
        if i < len(keys):
            lock(locks, keys[i])
            totals[keys[i]] += i
            unlock(locks, keys[i])

    keys, totals = np.arange(20000) % 3, np.zeros(3)
    kernel[313, 64](keys, np.zeros(3, "i4"), totals)
    np.testing.assert_array_equal(totals, np.bincount(keys, np.arange(20000)))
    with pytest.raises(IndexError, match="totals"):  # with the lock closed
        kernel[313, 64](keys, np.zeros(3, "i4"), totals[:2])


def test_a_lock_that_thread_0_holds_for_its_block(locking_device):
    @cuda.jit
    def kernel(mutex, totals):
        me = cuda.threadIdx.x
        if me == 0:
            while cuda.atomic.compare_and_swap(mutex, 0, 1) != 0:
                pass
        cuda.syncthreads()
        totals[me] += cuda.blockIdx.x
        cuda.threadfence()
        cuda.syncthreads()
        if me == 0:
            cuda.atomic.exch(mutex, 0, 0)

    kernel[200, 40](np.zeros(1, "i4"), totals := np.zeros(40))
    assert (totals == sum(range(200))).all()


def test_a_lock_that_lane_0_holds_for_its_warp(locking_device):
    @cuda.jit
    def kernel(locks, totals):
        if cuda.laneid == 0:
            lock(locks, 0)
        cuda.syncwarp()
        totals[cuda.laneid] += 1
        cuda.syncwarp()
        if cuda.laneid == 0:
            unlock(locks, 0)

    kernel[20, 96](np.zeros(1, "i4"), totals := np.zeros(32))
    assert (totals == 60).all()


def test_the_last_block_adds_up(cuda_device):
    @cuda.jit
    def kernel(parts, done, total):
        is_last = False
        if cuda.threadIdx.x == 0:
            parts[cuda.blockIdx.x] = cuda.blockIdx.x
            cuda.threadfence()
            is_last = cuda.atomic.add(done, 0, 1) == cuda.gridDim.x - 1
        if cuda.syncthreads_or(is_last):
            cuda.atomic.add(total, 0, parts[cuda.threadIdx.x])

    kernel[50, 50](np.zeros(50), np.zeros(1, "i4"), total := np.zeros(1))
    assert total[0] == sum(range(50))
    if cuda_device.name == "host":
        with rt.check_races():
            kernel[50, 50](np.zeros(50), np.zeros(1, "i4"), total)
        assert total[0] == 2 * sum(range(50))


def test_a_wait_for_a_later_block_runs_or_is_refused(cuda_device):
    @cuda.jit
    def kernel(flags, order):
        block = cuda.blockIdx.x
        while cuda.atomic.cas(flags, block + 1, 1, 0) != 1:
            pass
        order[block] = order[block + 1] + 1
        cuda.atomic.exch(flags, block, 1)

    flags, order = np.int32([0] * 9 + [1]), np.zeros(10, "i8")
    if cuda_device.name == "host":
        kernel[9, 1](flags, order)
        assert order.tolist() == list(range(9, -1, -1))
    else:
        with pytest.raises(rt.CompileError, match="waits for another"):
            kernel[9, 1](flags, order)


@cuda.jit
def smooth(rows, syncs):
    grid, i, n = cuda.cg.this_grid(), cuda.grid(1), rows.shape[1]
    if i >= n:
        return
    for row in range(1, len(rows)):
        rows[row, i] = rows[row - 1, i] + 2 * rows[row - 1, n - 1 - i]
        if syncs:
            grid.sync()


def test_a_barrier_across_the_grid(cuda_device):
    expected = np.tile(np.arange(100), (6, 1))
    rows = expected.copy()
    for row in range(1, 6):
        expected[row] = expected[row - 1] + 2 * expected[row - 1, ::-1]
    smooth[1, 128](alone := rows.copy(), True)
    np.testing.assert_array_equal(alone, expected)
    (overload,) = smooth.overloads.values()
    assert overload.cooperative
    if cuda_device.name == "host":
        assert overload.max_cooperative_grid_blocks((8, 4)) >= 5
        smooth[5, 32](rows, True)
        np.testing.assert_array_equal(rows, expected)
    else:
        assert overload.max_cooperative_grid_blocks(32) == 1
        with pytest.raises(NotImplementedError, match=r"this_grid\(\).sync\(\)"):
            smooth[5, 32](rows, True)


def test_the_checker_knows_that_barrier():
    with rt.check_races():
        smooth[3, 4](np.ones((3, 10), "i8"), True)
        with pytest.raises(rt.RaceError, match="rows"):
            smooth[3, 4](np.ones((3, 10), "i8"), False)
