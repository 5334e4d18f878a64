"""Kernels that sweep over a grid, and wait for memory more than they compute."""

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .case import Case, parallel, side, work


def triad(api, rng, scale):
    def kernel(item, s, b, c, a):
        i = item.get_id(0)
        a[i] = b[i] + s * c[i]

    opencl = """
    kernel void k(float s, global const float *b, global const float *c, global float *a) {
        size_t i = get_global_id(0);
        a[i] = b[i] + s * c[i];
    }"""

    @parallel
    def prange(s, b, c, a):
        for i in numba.prange(a.size):
            a[i] = b[i] + s * c[i]

    n = scale << 20
    b, c = rng.random((2, n), np.float32)
    args = (np.float32(3), b, c, np.zeros_like(b))
    needed = work(2 * n, args)
    return Case(f"{n:,}", ([n],), args, b + 3 * c, 1e-6, kernel, opencl, prange, needed)


def stencil_2d(api, rng, scale):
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

    @parallel
    def prange(u, out):
        for i in numba.prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                total = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                out[i, j] = np.float32(0.25) * total

    n = side(1024, scale, 2)
    u = rng.random((n, n), np.float32)
    expected = np.pad(0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]), 1)
    args = (u, np.zeros_like(u))
    needed = work(4 * (n - 2) ** 2, args)
    return Case(f"{n}²", ([n, n],), args, expected, 1e-6, kernel, opencl, prange, needed)


def stencil_3d(api, rng, scale):
    def kernel(item, u, out):
        i, j, k = item.get_id(0) + 1, item.get_id(1) + 1, item.get_id(2) + 1
        around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
        out[i, j, k] = 0.4 * u[i, j, k] + 0.1 * (around + u[i, j, k - 1] + u[i, j, k + 1])

    opencl = """
    kernel void k(global const float *u, global float *out) {
        long n = get_global_size(0) + 2, plane = n * (get_global_size(1) + 2);
        long at = (get_global_id(2) + 1) * plane + (get_global_id(1) + 1) * n
                + get_global_id(0) + 1;
        float around = u[at - plane] + u[at + plane] + u[at - n] + u[at + n];
        out[at] = 0.4f * u[at] + 0.1f * (around + u[at - 1] + u[at + 1]);
    }"""

    @parallel
    def prange(u, out):
        for i in numba.prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                for k in range(1, u.shape[2] - 1):
                    around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                    around += u[i, j, k - 1] + u[i, j, k + 1]
                    out[i, j, k] = np.float32(0.4) * u[i, j, k] + np.float32(0.1) * around

    n = side(128, scale, 3)
    u = rng.random((n + 2,) * 3, np.float32)
    around = sum(np.roll(u, shift, axis) for axis in range(3) for shift in (-1, 1))
    expected = np.pad((0.4 * u + 0.1 * around)[1:-1, 1:-1, 1:-1], 1)
    args = (u, np.zeros_like(u))
    needed = work(8 * n**3, args)
    return Case(f"{n}³", ([n] * 3,), args, expected, 1e-6, kernel, opencl, prange, needed)


def convolution(api, rng, scale):
    """The image's edge is repeated outwards."""

    def kernel(item, radius, weights, image, out):
        i, j = item.get_id(0), item.get_id(1)
        total = 0.0
        for di in range(-radius, radius + 1):
            for dj in range(-radius, radius + 1):
                row = min(max(i + di, 0), image.shape[0] - 1)
                column = min(max(j + dj, 0), image.shape[1] - 1)
                total += weights[di + radius, dj + radius] * image[row, column]
        out[i, j] = total

    opencl = """
    kernel void k(long radius, global const float *weights, global const float *image,
                  global float *out) {
        int i = get_global_id(1), j = get_global_id(0), r = radius;
        int m = get_global_size(1), n = get_global_size(0);
        float total = 0;
        for (int di = -r; di <= r; di++)
            for (int dj = -r; dj <= r; dj++)
                total += weights[(di + r) * (2 * r + 1) + dj + r]
                       * image[clamp(i + di, 0, m - 1) * n + clamp(j + dj, 0, n - 1)];
        out[i * n + j] = total;
    }"""

    @parallel
    def prange(radius, weights, image, out):
        m, n = image.shape
        for i in numba.prange(m):
            sums, padded = out[i], np.empty(n + 2 * radius, np.float32)
            sums[:] = 0
            for di in range(2 * radius + 1):
                line = image[min(max(np.int64(i) + di - radius, 0), m - 1)]
                padded[:radius], padded[radius + n :] = line[0], line[-1]
                middle = padded[radius:]
                for j in range(n):
                    middle[j] = line[j]
                for dj in range(2 * radius + 1):
                    weight, shifted = weights[di, dj], padded[dj:]
                    for j in range(n):
                        sums[j] += weight * shifted[j]

    n, radius = side(512, scale, 2), 3
    image, weights = rng.random((n, n), np.float32), rng.random((7, 7), np.float32)
    windows = sliding_window_view(np.pad(image, radius, "edge"), weights.shape)
    expected = np.einsum("ijkl,kl->ij", windows, weights, dtype=np.float64)
    args = (radius, weights, image, np.zeros_like(image))
    needed = work(2 * weights.size * n * n, args)
    return Case(f"{n}², 7²", ([n, n],), args, expected, 1e-4, kernel, opencl, prange, needed)


def clamped_stencil(api, rng, scale):
    def kernel(item, u, out):
        i, j = item.get_id(0), item.get_id(1)
        m, n = u.shape
        above, below = u[max(i - 1, 0), j], u[min(i + 1, m - 1), j]
        out[i, j] = 0.25 * (above + below + u[i, max(j - 1, 0)] + u[i, min(j + 1, n - 1)])

    opencl = """
    kernel void k(global const float *u, global float *out) {
        int i = get_global_id(1), j = get_global_id(0);
        int m = get_global_size(1), n = get_global_size(0);
        float above = u[max(i - 1, 0) * n + j], below = u[min(i + 1, m - 1) * n + j];
        float left = u[i * n + max(j - 1, 0)], right = u[i * n + min(j + 1, n - 1)];
        out[i * n + j] = 0.25f * (above + below + left + right);
    }"""

    @parallel
    def prange(u, out):
        m, n = u.shape
        quarter = np.float32(0.25)
        for row in numba.prange(m):
            i = np.int64(row)
            above, own, below = u[max(i - 1, 0)], u[i], u[min(i + 1, m - 1)]
            for j in range(1, n - 1):
                out[i, j] = quarter * (above[j] + below[j] + own[j - 1] + own[j + 1])
            out[i, 0] = quarter * (above[0] + below[0] + own[0] + own[1])
            out[i, -1] = quarter * (above[-1] + below[-1] + own[-2] + own[-1])

    n = side(1024, scale, 2)
    u = rng.random((n, n), np.float32)
    edged = np.pad(u, 1, "edge")
    expected = 0.25 * (edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:])
    args = (u, np.zeros_like(u))
    needed = work(4 * n * n, args)
    return Case(f"{n}²", ([n, n],), args, expected, 1e-6, kernel, opencl, prange, needed)
