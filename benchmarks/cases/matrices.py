"""Dense and sparse matrices."""

import numba
import numpy as np

from .case import Case, Local, parallel, side, work

TILE = 16


@parallel
def _matmul_by_rows(a, b, c):
    for i in numba.prange(c.shape[0]):
        c[i] = 0
        for k in range(a.shape[1]):
            factor = a[i, k]
            for j in range(c.shape[1]):
                c[i, j] += factor * b[k, j]


def _product(rng, scale, kernel, opencl, tiled):
    n = side(512, scale, 3)
    a, b = rng.uniform(-1, 1, (2, n, n)).astype(np.float32)
    space = ([n, n], [TILE, TILE])[: 1 + tiled]
    args = (*[Local((TILE, TILE), np.float32)] * 2 * tiled, a, b, np.zeros_like(a))
    expected = a.astype(np.float64) @ b
    needed = work(2 * n**3, args)
    return Case(f"{n}²", space, args, expected, 2e-4, kernel, opencl, _matmul_by_rows, needed)


def naive_matmul(api, rng, scale):
    def kernel(item, a, b, c):
        i, j = item.get_id(0), item.get_id(1)
        total = 0.0
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        c[i, j] = total

    opencl = """
    kernel void k(global const float *a, global const float *b, global float *c) {
        size_t i = get_global_id(1), j = get_global_id(0), n = get_global_size(0);
        float total = 0;
        for (size_t k = 0; k < n; k++)
            total += a[i * n + k] * b[k * n + j];
        c[i * n + j] = total;
    }"""
    return _product(rng, scale, kernel, opencl, tiled=False)


def tiled_matmul(api, rng, scale):
    group_barrier = api.kernel_api.group_barrier

    def kernel(item, a_tile, b_tile, a, b, c):
        i, j = item.get_global_id(0), item.get_global_id(1)
        row, column = item.get_local_id(0), item.get_local_id(1)
        total = 0.0
        for start in range(0, a.shape[1], TILE):
            a_tile[row, column] = a[i, start + column]
            b_tile[row, column] = b[start + row, j]
            group_barrier(item.get_group())
            for k in range(TILE):
                total += a_tile[row, k] * b_tile[k, column]
            group_barrier(item.get_group())
        c[i, j] = total

    opencl = f"#define T {TILE}"
    opencl += """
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
    return _product(rng, scale, kernel, opencl, tiled=True)


def sparse_product(api, rng, scale):
    def kernel(item, starts, columns, values, x, y):
        i = item.get_id(0)
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        y[i] = total

    opencl = """
    kernel void k(global const int *starts, global const int *columns, global const float *values,
                  global const float *x, global float *y) {
        size_t i = get_global_id(0);
        float total = 0;
        for (int k = starts[i]; k < starts[i + 1]; k++)
            total += values[k] * x[columns[k]];
        y[i] = total;
    }"""

    @parallel
    def prange(starts, columns, values, x, y):
        for i in numba.prange(y.size):
            total = np.float32(0)
            for k in range(starts[i], starts[i + 1]):
                total += values[k] * x[columns[k]]
            y[i] = total

    n = scale << 16
    lengths = rng.integers(1, 32, n)
    starts, rows = np.cumsum([0, *lengths]).astype(np.int32), np.repeat(np.arange(n), lengths)
    columns = ((rows + rng.integers(-4096, 4096, rows.size)) % n).astype(np.int32)
    values, x = rng.random(rows.size, np.float32), rng.random(n, np.float32)
    expected = np.bincount(rows, values * x[columns].astype(np.float64))
    args = (starts, columns, values, x, np.zeros_like(x))
    needed = work(2 * values.size, args)
    return Case(
        f"{n:,} rows of 1 to 31", ([n],), args, expected, 1e-5, kernel, opencl, prange, needed
    )


def transpose(api, rng, scale):
    def kernel(item, a, out):
        i, j = item.get_id(0), item.get_id(1)
        out[i, j] = a[j, i]

    opencl = """
    kernel void k(global const float *a, global float *out) {
        size_t i = get_global_id(1), j = get_global_id(0), n = get_global_size(0);
        out[i * n + j] = a[j * n + i];
    }"""

    @parallel
    def prange(a, out):
        for band in numba.prange(out.shape[0] // TILE):
            for start in range(0, out.shape[1], TILE):
                for i in range(band * TILE, (band + 1) * TILE):
                    for j in range(start, start + TILE):
                        out[i, j] = a[j, i]

    n = side(1024, scale, 2)
    a = rng.random((n, n), np.float32)
    args = (a, np.zeros_like(a))
    needed = work(0, args)
    return Case(f"{n}²", ([n, n],), args, a.T, 0, kernel, opencl, prange, needed)
