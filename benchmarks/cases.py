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
    space: tuple
    args: tuple
    """NumPy arrays and scalars. The last is the result."""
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
    return Case(f"triad, {n:,}", (n,), args, b + 3 * c, 1e-6, kernel, opencl, prange)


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
    return Case(f"stencil, {n}x{n}", (n, n), args, expected, 1e-6, kernel, opencl, prange)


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
    return Case(f"Black-Scholes, {n:,}", (n,), args, expected, 1e-4, kernel, opencl, prange)


CASES = (triad, stencil, black_scholes)
