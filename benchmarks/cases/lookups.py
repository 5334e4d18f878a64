"""Kernels whose indices come from memory, or from a search."""

import numba
import numpy as np

from .case import Case, parallel, work


def gather(api, rng, scale):
    """From a table that the caches hold, so that the time is not all waiting."""

    def kernel(item, table, where, out):
        i = item.get_id(0)
        out[i] = table[where[i]]

    opencl = """
    kernel void k(global const float *table, global const int *where, global float *out) {
        size_t i = get_global_id(0);
        out[i] = table[where[i]];
    }"""

    @parallel
    def prange(table, where, out):
        for i in numba.prange(out.size):
            out[i] = table[where[i]]

    n, table = scale << 20, rng.random(1 << 16, np.float32)
    where = rng.integers(0, table.size, n, np.int32)
    args = (table, where, np.zeros(n, np.float32))
    needed = work(0, args)
    return Case(
        f"{n:,} of {table.size:,}", ([n],), args, table[where], 0, kernel, opencl, prange, needed
    )


def scatter(api, rng, scale):
    """A permutation that keeps each element within its block of 4,096."""

    def kernel(item, x, where, out):
        i = item.get_id(0)
        out[where[i]] = x[i]

    opencl = """
    kernel void k(global const float *x, global const int *where, global float *out) {
        size_t i = get_global_id(0);
        out[where[i]] = x[i];
    }"""

    @parallel
    def prange(x, where, out):
        for i in numba.prange(x.size):
            out[where[i]] = x[i]

    n = scale << 20
    x = rng.random(n, np.float32)
    where = rng.permuted(np.arange(n, dtype=np.int32).reshape(-1, 4096), axis=1).ravel()
    args = (x, where, np.zeros_like(x))
    needed = work(0, args)
    return Case(f"{n:,}", ([n],), args, x[np.argsort(where)], 0, kernel, opencl, prange, needed)


def binary_search(api, rng, scale):
    def kernel(item, table, x, out):
        i = item.get_id(0)
        value, low, high = x[i], 0, len(table)
        while low < high:
            middle = (low + high) // 2
            if table[middle] < value:
                low = middle + 1
            else:
                high = middle
        out[i] = low

    size = 4096
    opencl = f"#define N {size}"
    opencl += """
    kernel void k(global const float *table, global const float *x, global int *out) {
        size_t i = get_global_id(0);
        float value = x[i];
        int low = 0, high = N;
        while (low < high) {
            int middle = (low + high) / 2;
            if (table[middle] < value)
                low = middle + 1;
            else
                high = middle;
        }
        out[i] = low;
    }"""

    @parallel
    def prange(table, x, out):
        for i in numba.prange(x.size):
            value, low, high = x[i], 0, len(table)
            while low < high:
                middle = (low + high) // 2
                if table[middle] < value:
                    low = middle + 1
                else:
                    high = middle
            out[i] = low

    n = scale << 17
    table, x = np.sort(rng.random(size, np.float32)), rng.random(n, np.float32)
    args, expected = (table, x, np.zeros(n, np.int32)), np.searchsorted(table, x)
    needed = work(n * size.bit_length(), args)
    return Case(f"{n:,} in {size:,}", ([n],), args, expected, 0, kernel, opencl, prange, needed)
