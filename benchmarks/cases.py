"""The benchmark's kernels, each as a numba_rt kernel, in OpenCL C and under numba.prange."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np

import numba_rt as rt


@dataclass
class Case:
    name: str
    space: rt.Range | rt.NdRange
    args: tuple
    """The last is the result. Only our kernel takes the local accessors."""
    expected: np.ndarray
    tolerance: float
    kernel: rt.Kernel
    opencl: str
    prange: Callable


def triad(rng, n=1 << 20):
    @rt.kernel
    def kernel(item, s, b, c, a):
        i = item.get_id(0)
        a[i] = b[i] + s * c[i]

    opencl = """
    kernel void k(float s, global const float *b, global const float *c, global float *a) {
        size_t i = get_global_id(0);
        a[i] = b[i] + s * c[i];
    }"""

    @numba.njit(parallel=True)
    def prange(s, b, c, a):
        scale = np.float32(s)
        for i in numba.prange(a.size):
            a[i] = b[i] + scale * c[i]

    b, c = rng.random((2, n), np.float32)
    args = (3.0, b, c, np.zeros_like(b))
    return Case(f"triad, {n:,}", rt.Range(n), args, b + 3 * c, 1e-6, kernel, opencl, prange)


def stencil(rng, n=1024):
    @rt.kernel
    def kernel(item, u, out):
        i, j = item.get_id(0), item.get_id(1)
        if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
            out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

    opencl = """
    kernel void k(global const float *u, global float *out) {
        long i = get_global_id(1), j = get_global_id(0);
        long m = get_global_size(1), n = get_global_size(0), at = i * n + j;
        if (0 < i && i < m - 1 && 0 < j && j < n - 1)
            out[at] = 0.25f * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1]);
    }"""

    @numba.njit(parallel=True)
    def prange(u, out):
        for i in numba.prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                total = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                out[i, j] = np.float32(0.25) * total

    u = rng.random((n, n), np.float32)
    expected = np.pad(0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]), 1)
    args = (u, np.zeros_like(u))
    return Case(f"stencil, {n}x{n}", rt.Range(n, n), args, expected, 1e-6, kernel, opencl, prange)


def black_scholes(rng, n=1 << 20):
    @rt.device_func
    def normal_cdf(x):
        return 0.5 + 0.5 * math.erf(x * math.sqrt(0.5))

    @rt.kernel
    def kernel(item, rate, volatility, price, strike, years, call):
        i = item.get_id(0)
        spread = volatility * math.sqrt(years[i])
        drift = (rate + 0.5 * volatility * volatility) * years[i]
        d1 = (math.log(price[i] / strike[i]) + drift) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        call[i] = price[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)

    opencl = """
    float normal_cdf(float x) { return 0.5f + 0.5f * erf(x * M_SQRT1_2_F); }
    kernel void k(float rate, float volatility, global const float *price,
                  global const float *strike, global const float *years, global float *call) {
        size_t i = get_global_id(0);
        float spread = volatility * sqrt(years[i]);
        float drift = (rate + 0.5f * volatility * volatility) * years[i];
        float d1 = (log(price[i] / strike[i]) + drift) / spread;
        float discounted = strike[i] * exp(-rate * years[i]);
        call[i] = price[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    }"""

    @numba.njit
    def cdf32(x):
        return np.float32(0.5) + np.float32(0.5) * math.erf(x * np.float32(math.sqrt(0.5)))

    @numba.njit(parallel=True, error_model="numpy")
    def prange(rate, volatility, price, strike, years, call):
        r, v = np.float32(rate), np.float32(volatility)
        for i in numba.prange(call.size):
            spread = v * math.sqrt(years[i])
            drift = (r + np.float32(0.5) * v * v) * years[i]
            d1 = (math.log(price[i] / strike[i]) + drift) / spread
            discounted = strike[i] * math.exp(-r * years[i])
            call[i] = price[i] * cdf32(d1) - discounted * cdf32(d1 - spread)

    price, strike = rng.uniform(10, 50, (2, n)).astype(np.float32)
    years = rng.uniform(1, 2, n).astype(np.float32)
    rate, volatility = 0.1, 0.2
    cdf = np.vectorize(lambda x: 0.5 * math.erfc(-x / math.sqrt(2)))
    p, k, t = (values.astype(np.float64) for values in (price, strike, years))
    d1 = (np.log(p / k) + (rate + volatility**2 / 2) * t) / (volatility * np.sqrt(t))
    expected = p * cdf(d1) - k * np.exp(-rate * t) * cdf(d1 - volatility * np.sqrt(t))
    args = (rate, volatility, price, strike, years, np.zeros_like(price))
    return Case(f"Black-Scholes, {n:,}", rt.Range(n), args, expected, 1e-4, kernel, opencl, prange)


def tiled_matmul(rng, n=512, tile=16):
    @rt.kernel
    def kernel(item, a_tile, b_tile, a, b, c):
        i, j = item.get_global_id(0), item.get_global_id(1)
        row, column = item.get_local_id(0), item.get_local_id(1)
        total = 0.0
        for start in range(0, a.shape[1], tile):
            a_tile[row, column] = a[i, start + column]
            b_tile[row, column] = b[start + row, j]
            rt.group_barrier(item.get_group())
            for k in range(tile):
                total += a_tile[row, k] * b_tile[k, column]
            rt.group_barrier(item.get_group())
        c[i, j] = total

    opencl = (
        f"#define T {tile}"
        + """
    kernel void k(global const float *a, global const float *b, global float *c) {
        local float a_tile[T][T], b_tile[T][T];
        size_t i = get_global_id(1), j = get_global_id(0), n = get_global_size(0);
        size_t row = get_local_id(1), column = get_local_id(0);
        float total = 0;
        for (size_t start = 0; start < n; start += T) {
            a_tile[row][column] = a[i * n + start + column];
            b_tile[row][column] = b[(start + row) * n + j];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int k = 0; k < T; k++)
                total += a_tile[row][k] * b_tile[k][column];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        c[i * n + j] = total;
    }"""
    )

    @numba.njit(parallel=True, fastmath={"contract"})
    def prange(a, b, c):
        for i in numba.prange(c.shape[0]):
            c[i] = 0
            for k in range(a.shape[1]):
                factor = a[i, k]
                for j in range(c.shape[1]):
                    c[i, j] += factor * b[k, j]

    a, b = rng.uniform(-1, 1, (2, n, n)).astype(np.float32)
    args = (*[rt.LocalAccessor((tile, tile), np.float32)] * 2, a, b, np.zeros_like(a))
    space, expected = rt.NdRange((n, n), (tile, tile)), a.astype(np.float64) @ b
    return Case(f"tiled matmul, {n}x{n}", space, args, expected, 2e-4, kernel, opencl, prange)


def tree_reduction(rng, n=1 << 20, group=256):
    @rt.kernel
    def kernel(item, partial, x, sums):
        me = item.get_local_id(0)
        partial[me] = x[item.get_global_id(0)]
        stride = item.get_local_range(0) // 2
        while stride > 0:
            rt.group_barrier(item.get_group())
            if me < stride:
                partial[me] += partial[me + stride]
            stride //= 2
        if me == 0:
            sums[item.get_group().get_group_id(0)] = partial[0]

    opencl = (
        f"#define GROUP {group}"
        + """
    kernel void k(global const float *x, global float *sums) {
        local float partial[GROUP];
        size_t me = get_local_id(0);
        partial[me] = x[get_global_id(0)];
        for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < stride)
                partial[me] += partial[me + stride];
        }
        if (me == 0)
            sums[get_group_id(0)] = partial[0];
    }"""
    )

    @numba.njit(parallel=True, fastmath={"reassoc"})
    def prange(x, sums):
        for i in numba.prange(sums.size):
            sums[i] = x[i * group : (i + 1) * group].sum()

    x = rng.random(n, np.float32)
    args = (rt.LocalAccessor(group, np.float32), x, np.zeros(n // group, np.float32))
    space, expected = rt.NdRange(n, group), x.reshape(-1, group).sum(1, np.float64)
    return Case(f"tree reduction, {n:,}", space, args, expected, 2e-4, kernel, opencl, prange)


CASES = (triad, stencil, black_scholes, tiled_matmul, tree_reduction)
