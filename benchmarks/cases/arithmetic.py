"""Kernels that compute more than they wait for memory."""

import math

import numba
import numpy as np

from .case import Case, parallel, side, work


def black_scholes(api, rng, scale, dtype):
    def kernel(item, rate, volatility, price, strike, years, call):
        i = item.get_id(0)
        spread = volatility * math.sqrt(years[i])
        drift = (rate + 0.5 * volatility * volatility) * years[i]
        d1 = (math.log(price[i] / strike[i]) + drift) / spread
        n1 = 0.5 + 0.5 * math.erf(d1 * math.sqrt(0.5))
        n2 = 0.5 + 0.5 * math.erf((d1 - spread) * math.sqrt(0.5))
        call[i] = price[i] * n1 - strike[i] * math.exp(-rate * years[i]) * n2

    opencl = f"typedef {'float' if dtype is np.float32 else 'double'} real;"
    opencl += """
    kernel void k(real rate, real volatility, global const real *price,
                  global const real *strike, global const real *years, global real *call) {
        size_t i = get_global_id(0);
        real spread = volatility * sqrt(years[i]);
        real drift = (rate + 0.5f * volatility * volatility) * years[i];
        real d1 = (log(price[i] / strike[i]) + drift) / spread;
        real n1 = 0.5f + 0.5f * erf(d1 * (real)M_SQRT1_2);
        real n2 = 0.5f + 0.5f * erf((d1 - spread) * (real)M_SQRT1_2);
        call[i] = price[i] * n1 - strike[i] * exp(-rate * years[i]) * n2;
    }"""

    half, root = dtype(0.5), dtype(math.sqrt(0.5))

    @parallel
    def prange(rate, volatility, price, strike, years, call):
        for i in numba.prange(call.size):
            spread = volatility * math.sqrt(years[i])
            drift = (rate + half * volatility * volatility) * years[i]
            d1 = (math.log(price[i] / strike[i]) + drift) / spread
            n1 = half + half * math.erf(d1 * root)
            n2 = half + half * math.erf((d1 - spread) * root)
            call[i] = price[i] * n1 - strike[i] * math.exp(-rate * years[i]) * n2

    n, rate, volatility = scale << 19, 0.1, 0.2
    price, strike = rng.uniform(10, 50, (2, n)).astype(dtype)
    years = rng.uniform(1, 2, n).astype(dtype)
    cdf = np.vectorize(lambda x: 0.5 * math.erfc(-x / math.sqrt(2)))
    p, k, t = (values.astype(np.float64) for values in (price, strike, years))
    d1 = (np.log(p / k) + (rate + volatility**2 / 2) * t) / (volatility * np.sqrt(t))
    expected = p * cdf(d1) - k * np.exp(-rate * t) * cdf(d1 - volatility * np.sqrt(t))
    args = (dtype(rate), dtype(volatility), price, strike, years, np.zeros_like(price))
    needed = work(24 * n, args)
    return Case(
        f"{n:,}", ([n],), args, expected, 500 * np.finfo(dtype).eps, kernel, opencl, prange, needed
    )


def n_body(api, rng, scale):
    def kernel(item, position, mass, pull):
        i = item.get_id(0)
        x, y, z = position[i, 0], position[i, 1], position[i, 2]
        ax = ay = az = 0.0
        for j in range(mass.shape[0]):
            dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
            square = dx * dx + dy * dy + dz * dz + 0.01
            factor = mass[j] / (square * math.sqrt(square))
            ax += factor * dx
            ay += factor * dy
            az += factor * dz
        pull[i, 0], pull[i, 1], pull[i, 2] = ax, ay, az

    opencl = """
    kernel void k(global const float *position, global const float *mass, global float *pull) {
        size_t i = get_global_id(0), n = get_global_size(0);
        float x = position[3 * i], y = position[3 * i + 1], z = position[3 * i + 2];
        float ax = 0, ay = 0, az = 0;
        for (size_t j = 0; j < n; j++) {
            float dx = position[3 * j] - x, dy = position[3 * j + 1] - y;
            float dz = position[3 * j + 2] - z, square = dx * dx + dy * dy + dz * dz + 0.01f;
            float factor = mass[j] / (square * sqrt(square));
            ax += factor * dx, ay += factor * dy, az += factor * dz;
        }
        pull[3 * i] = ax, pull[3 * i + 1] = ay, pull[3 * i + 2] = az;
    }"""

    @numba.njit(parallel=True, error_model="numpy", fastmath={"contract", "reassoc"})
    def prange(position, mass, pull):
        xs, ys, zs = position[:, 0].copy(), position[:, 1].copy(), position[:, 2].copy()
        for i in numba.prange(mass.size):
            ax = ay = az = np.float32(0)
            for j in range(mass.size):
                dx, dy, dz = xs[j] - xs[i], ys[j] - ys[i], zs[j] - zs[i]
                square = dx * dx + dy * dy + dz * dz + np.float32(0.01)
                factor = mass[j] / (square * math.sqrt(square))
                ax += factor * dx
                ay += factor * dy
                az += factor * dz
            pull[i, 0], pull[i, 1], pull[i, 2] = ax, ay, az

    n = side(2048, scale, 2)
    position, mass = rng.random((n, 3), np.float32), rng.random(n, np.float32) / np.float32(n)
    apart = (position.astype(np.float64) - own for own in position)
    expected = np.array([mass * ((d * d).sum(1) + 0.01) ** -1.5 @ d for d in apart])
    args = (position, mass, np.zeros_like(position))
    needed = work(19 * n * n, args)
    return Case(f"{n:,}", ([n],), args, expected, 1e-4, kernel, opencl, prange, needed)


class _Fractal(Case):
    def check(self, result, contender):
        """Near the set's edge, a fused multiply-add changes the count."""
        differing = np.mean(result != self.expected)
        assert differing < self.tolerance, f"{contender}: {differing:.1%} of the counts differ"


def mandelbrot(api, rng, scale):
    def kernel(item, limit, xs, ys, counts):
        i, j = item.get_id(0), item.get_id(1)
        x = y = 0.0
        count = 0
        while count < limit and x * x + y * y <= 4.0:
            x, y = x * x - y * y + xs[j], 2.0 * x * y + ys[i]
            count += 1
        counts[i, j] = count

    opencl = """
    kernel void k(long limit, global const float *xs, global const float *ys, global int *counts) {
        size_t i = get_global_id(1), j = get_global_id(0);
        float x = 0, y = 0, cx = xs[j], cy = ys[i];
        int count = 0;
        for (; count < (int)limit && x * x + y * y <= 4.0f; count++) {
            float next = x * x - y * y + cx;
            y = 2.0f * x * y + cy, x = next;
        }
        counts[i * get_global_size(0) + j] = count;
    }"""

    @parallel
    def prange(limit, xs, ys, counts):
        for i in numba.prange(ys.size):
            for j in range(xs.size):
                x = y = np.float32(0)
                count = 0
                while count < limit and x * x + y * y <= np.float32(4):
                    x, y = x * x - y * y + xs[j], np.float32(2) * x * y + ys[i]
                    count += 1
                counts[i, j] = count

    n, limit = side(512, scale, 2), 100
    xs, ys = np.linspace((-2, -1.25), (0.5, 1.25), n, dtype=np.float32).T.copy()
    c = (xs + 1j * ys[:, None]).ravel()
    z, running, expected = np.zeros_like(c), np.arange(c.size), np.zeros(c.size, np.int32)
    for _ in range(limit):
        expected[running] += 1
        z = z * z + c[running]
        z, running = z[abs(z) <= 2], running[abs(z) <= 2]
    args = (limit, xs, ys, np.zeros((n, n), np.int32))
    needed = work(8 * expected.sum(), args)
    return _Fractal(
        f"{n}²", ([n, n],), args, expected.reshape(n, n), 0.005, kernel, opencl, prange, needed
    )
