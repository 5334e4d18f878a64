"""Shuffles, votes and matches, against NumPy and against `warp_model`."""

import inspect
import math

import numpy as np
import pytest
import warp_model

import numba_rt as rt
from numba_rt import cuda

FULL = 0xFFFFFFFF
ALL_SYNCS, ONLY_WARPS, NARROW_MASK = range(3)


def check_against_model(kernel, block, rows, *args):
    """The kernel's last argument has a column for each thread of one block."""
    expected, out = np.zeros((2, rows, math.prod(block)), "i8")
    warp_model.run(inspect.getsource(kernel.py_func), (1,), block, *args, expected)
    kernel[1, block](*args, out)
    np.testing.assert_array_equal(out, expected)


@cuda.jit
def every_operation(x, distance, out):
    me = (cuda.threadIdx.z * cuda.blockDim.y + cuda.threadIdx.y) * cuda.blockDim.x
    me += cuda.threadIdx.x
    v = x[me]
    out[0, me] = cuda.laneid + 100 * cuda.warpsize + 10000 * cuda.lanemask_lt()
    if v % 11 == 0:
        return
    out[1, me] = cuda.shfl_sync(FULL, v << 33, 37)
    out[2, me] = cuda.shfl_sync(-1, np.int32(v), v)
    out[3, me] = 4 * cuda.shfl_up_sync(FULL, np.float32(v / 4), distance)
    out[4, me] = 4 * cuda.shfl_down_sync(FULL, v / 4, 3)
    out[5, me] = cuda.shfl_xor_sync(FULL, np.uint32(v + 2**31), distance)
    out[6, me] = cuda.ballot_sync(FULL, v & 2)
    out[7, me] = cuda.any_sync(FULL, me == 40) + 2 * cuda.all_sync(FULL, me != 3)
    out[8, me] = cuda.eq_sync(FULL, me > 33)
    out[9, me] = cuda.match_any_sync(FULL, (v & 3) << 40)
    lanes, is_same = cuda.match_all_sync(FULL, np.float32(me >= 50))
    out[10, me] = 2 * np.int64(lanes) + is_same


@pytest.mark.parametrize("blocks", [[(64,), (70,), (5,)], [(5, 7, 2), (32, 1, 2)]], ids=["1", "3"])
def test_every_operation(cuda_device, blocks):
    x = np.random.default_rng(1).integers(0, 1000, 70)
    for block, distance in zip(blocks, (5, 33, 2), strict=False):
        check_against_model(every_operation, block, 11, x, distance)


def test_lanes_meet_from_different_branches(cuda_device):
    @cuda.jit
    def kernel(out):
        me = np.int32(cuda.threadIdx.x)
        half = 0xFFFF << (me & 16)
        if me & 1:
            out[0, me] = cuda.shfl_xor_sync(half, me, 1)
        else:
            out[1, me] = cuda.shfl_xor_sync(half, -me, 3)

    check_against_model(kernel, (40,), 2)


def test_one_warp_works_while_the_others_wait_at_a_barrier(cuda_device):
    @cuda.jit
    def kernel(out):
        cell, me = cuda.shared.array(1, np.int64), cuda.threadIdx.x
        if me // 32 == 1:
            total = np.int64(me)
            for distance in (16, 8, 4, 2, 1):
                total += cuda.shfl_down_sync(FULL, total, distance)
            if me == 32:
                cell[0] = total
        cuda.syncthreads()
        out[me] = cell[0]

    kernel[1, 70](out := np.zeros(70, "i8"))
    assert (out == sum(range(32, 64))).all()


def test_activemask_tells_branches_apart(cuda_device):
    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        if i & 1:  # noqa: SIM108
            mask = cuda.activemask()
        else:
            mask = cuda.activemask()
        out[i] = mask

    out = np.zeros(36, "u4")
    kernel[1, 36](out)
    assert out.tolist() == [0x55555555, 0xAAAAAAAA] * 16 + [0x5, 0xA] * 2


@cuda.jit
def block_sums(x, syncs, out):
    """Each warp adds by shuffles, and then the first adds their sums through shared memory."""
    sums, me, i = cuda.shared.array(8, np.float32), cuda.threadIdx.x, cuda.grid(1)
    mask = cuda.ballot_sync(FULL, i < len(x))
    total = np.float32(0)
    if i < len(x):
        total = x[i]
        for distance in (16, 8, 4, 2, 1):
            total += cuda.shfl_down_sync(mask, total, distance)
    if cuda.laneid == 0:
        sums[me // 32] = total
    if syncs != ONLY_WARPS:
        cuda.syncthreads()
    else:
        cuda.syncwarp()
    if me < 4:
        sums[me] += sums[me + 4]
        cuda.syncwarp(0x3 << (me & 2) if syncs == NARROW_MASK else 0xF)
        if me == 0:
            out[cuda.blockIdx.x] = sums[0] + sums[1] + sums[2] + sums[3]


def test_reduction_with_partial_masks(cuda_device):
    x, out = np.arange(600, dtype="f4"), np.zeros(3, "f4")
    block_sums[3, 256](x, ALL_SYNCS, out)
    np.testing.assert_array_equal(out, np.add.reduceat(x, [0, 256, 512]))


def test_syncwarp_orders_only_the_lanes_of_its_mask():
    x, out = np.ones(256, "f4"), np.zeros(1, "f4")
    with rt.check_races():
        block_sums[1, 256](x, ALL_SYNCS, out)
        assert out[0] == 256
        for syncs in (ONLY_WARPS, NARROW_MASK):
            with pytest.raises(rt.RaceError, match="sums"):
                block_sums[1, 256](x, syncs, out)


def test_a_shuffle_refuses_what_is_no_number():
    @cuda.jit
    def kernel(x):
        cuda.shfl_sync(FULL, x, 0)

    with pytest.raises(rt.CompileError, match="its value must be an integer, a float or a boolean"):
        kernel[1, 1](np.zeros(1))
