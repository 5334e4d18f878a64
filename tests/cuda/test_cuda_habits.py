"""What published programs for `numba.cuda` rely on, and our own kernels would not allow."""

import numpy as np
import pytest
from numba import njit

import numba_rt as rt
from numba_rt import cuda


def test_a_variable_that_a_thread_has_not_set_is_zero(cuda_device):
    @cuda.jit
    def kernel(values, out):
        def weight(i):
            if i < 2:
                found = 0.5
            return found

        i = cuda.grid(1)
        if i < len(values):
            for j in range(i + 1):
                last = values[j]
        out[i] = last + weight(i)

    out = np.full(64, -1.0)
    kernel[2, 32](np.arange(1, 41), out)
    assert out.tolist() == [1.5, 2.5, *range(3, 41), *[0] * 24]


def test_static_and_dynamic_shared_arrays_of_one_dtype_are_apart(cuda_device):
    @cuda.jit
    def kernel(out):
        before, dynamic = cuda.shared.array(5, np.int16), cuda.shared.array(0, np.int16)
        after, me = cuda.shared.array(6, np.int16), cuda.threadIdx.x
        before[me], dynamic[me], after[me] = 1, 2, 3
        cuda.syncthreads()
        out[me] = before[0], dynamic[0], after[0]
        if me == 0:
            out[4] = before.size, dynamic.size, after.size

    kernel[1, 4, 0, 14](out := np.zeros((5, 3), int))
    assert out.tolist() == [[1, 2, 3]] * 4 + [[5, 7, 6]]


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_floats_saturate_as_integers(cuda_device, real):
    @cuda.jit
    def kernel(x, ints, unsigned, longs, pixels):
        i = cuda.grid(1)
        ints[i], unsigned[i], longs[i], pixels[i] = x[i], np.uint32(x[i]), int(x[i]), x[i]

    x = real([-np.inf, -3e9, -2.5, -0.5, 255.9, 300, 3e9, 2**63, np.inf, np.nan])
    ints, unsigned, longs, pixels = (np.zeros(10, code) for code in ("i4", "u4", "i8", "u1"))
    kernel[1, 10](x, ints, unsigned, longs, pixels)
    for out in (ints, unsigned, longs):
        limits = np.iinfo(out.dtype)
        wanted = [int(min(max(value, limits.min), limits.max)) for value in x[:-1].tolist()]
        top_bit = limits.min or 2**31
        assert out.tolist() == [*wanted, 0 if out.itemsize == x.itemsize == 4 else top_bit]
    assert pixels[:6].tolist() == [0, 0, 0, 0, 255, 44]


def test_integers_wrap_and_are_cut_where_our_own_kernels_raise(cuda_device):
    @njit
    def work(bases, out, unsigned, signed):
        unsigned[:], signed[0] = -1, 0xFFFFFFFF
        for i, base in enumerate(bases):
            out[i] = base**-3

    @cuda.jit
    def kernel(bases, out, unsigned, signed):
        work(bases, out, unsigned, signed)

    @rt.kernel
    def ours(item, bases, out, unsigned, signed):
        work(bases, out, unsigned, signed)

    arrays = np.array([2, 1, -1, 0]), np.ones(4, int), np.zeros(2, np.uint8), np.zeros(1, np.int32)
    kernel[1, 1](*arrays)
    assert [each.tolist() for each in arrays[1:]] == [[0, 1, -1, -(2**63)], [255, 255], [-1]]
    with pytest.raises(OverflowError):
        ours[1](*arrays)


@cuda.jit
def without_barriers(x, sums, scans):
    cells, me = cuda.shared.array(64, np.int64), cuda.threadIdx.x
    cells[me] = x[cuda.grid(1)]
    cuda.syncthreads()
    if me < 32:
        cells[me] += cells[me + 32]
        cells[me] += cells[me + 16]
        cells[me] += cells[me + 8]
        step = 4
        while step:
            if me < step:
                cells[me] += cells[me + step]
            step //= 2
    if me == 0:
        sums[cuda.blockIdx.x] = cells[0]
    cuda.syncthreads()
    cells[me] = x[cuda.grid(1)]
    cuda.syncthreads()
    for step in (1, 2, 4, 8, 16):
        if me % 32 >= step:
            cells[me] += cells[me - step]
    scans[cuda.grid(1)] = cells[me]


def test_a_warp_sums_and_scans_shared_memory_in_step(cuda_device):
    x = np.random.default_rng(0).integers(1000, size=128)
    without_barriers[2, 64](x, sums := np.zeros(2, int), scans := np.zeros(128, int))
    np.testing.assert_array_equal(sums, x.reshape(2, 64).sum(1))
    np.testing.assert_array_equal(scans.reshape(4, 32), x.reshape(4, 32).cumsum(1))


def test_cache_hints_are_checked_loads_and_stores(cuda_device):
    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        cuda.stcs(out, (1, i), cuda.ldca(x, i) + 0.5)

    kernel[1, 3](np.arange(3), out := np.zeros((2, 4)))
    assert out[1].tolist() == [0.5, 1.5, 2.5, 0]
    with pytest.raises(IndexError):
        kernel[1, 4](np.arange(3), out)


def test_advice_has_cudas_names():
    def plain():
        return 1

    with pytest.raises(rt.CompileError, match=r"define it with @cuda.jit\(device=True\)"):
        cuda.jit("void()")(lambda: plain())


def test_an_assert_that_pytest_has_rewritten_is_named():
    @cuda.jit
    def positive(x):
        assert x[cuda.grid(1)] > 0

    with pytest.raises(rt.CompileError, match="pytest has rewritten this assert"):
        positive[1, 2](np.ones(2))
