"""Threads that have returned hold up no barrier."""

import numpy as np
import pytest

import numba_rt as rt
from numba_rt import cuda


def test_returns_before_and_inside_a_loop_of_barriers(cuda_device):
    @cuda.jit
    def kernel(lives, out):
        cells, me, i = cuda.shared.array(48, np.int64), cuda.threadIdx.x, cuda.grid(1)
        if i >= len(lives):
            return
        for step in range(out.shape[1]):
            if step == lives[i]:
                return
            cells[me] = step + i
            count = cuda.syncthreads_count(i & 1)
            out[0, step, i] = cells[0] + 1000 * count
            out[1, step, i] = (
                1 + cuda.syncthreads_and(lives[i] > 2) + 2 * cuda.syncthreads_or(me > 40)
            )

    lives = np.random.default_rng(0).integers(0, 6, 100)
    lives[::48] = 5
    out, expected = np.zeros((2, 2, 7, 100), "i8")
    for start in range(0, 100, 48):
        for step in range(5):
            live = start + np.flatnonzero(lives[start : start + 48] > step)
            expected[0, step, live] = step + start + 1000 * np.sum(live & 1)
            expected[1, step, live] = 1 + (lives[live] > 2).all() + 2 * (live > start + 40).any()
    kernel[4, 48](lives, out)
    np.testing.assert_array_equal(out, expected)


def test_different_barriers_and_exceptions_are_reported(cuda_device):
    @cuda.jit
    def kernel(split, place):
        flag, me = cuda.shared.array(1, np.int32), cuda.threadIdx.x
        flag[0] = 0
        if me < split:
            cuda.syncthreads()
        else:
            cuda.syncthreads()
        while not cuda.syncthreads_or(flag[0]):
            if me == 5:
                if place[0]:
                    raise ValueError("no flag")
                flag[place[1]] = 1

    kernel[2, 40](0, np.array([0, 0]))
    with pytest.raises(rt.BarrierError, match="syncthreads"):
        kernel[2, 40](7, np.array([0, 0]))
    with pytest.raises(ValueError, match="no flag"):
        kernel[2, 40](40, np.array([1, 0]))
    with pytest.raises(IndexError):
        kernel[2, 40](40, np.array([0, 1]))


def test_the_checker_finds_a_missing_barrier_behind_a_return():
    @cuda.jit
    def kernel(x, syncs_again):
        tile, me = cuda.shared.array(8, np.int64), cuda.threadIdx.x
        if me >= len(x):
            return
        for _ in range(len(x)):
            tile[me] = x[me]
            cuda.syncthreads()
            x[me] += tile[len(x) - 1 - me]
            if syncs_again:
                cuda.syncthreads()

    with rt.check_races():
        kernel[1, 8](x := np.arange(3), True)
        assert x.tolist() == [8, 8, 8]
        with pytest.raises(rt.RaceError, match="tile"):
            kernel[1, 8](x, False)
