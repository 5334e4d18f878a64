"""Kernels whose work-items combine their results, through barriers or atomics.

The prange versions use what suits a CPU instead: one loop for each block or thread.
"""

import numba
import numpy as np

from .case import Case, Local, parallel, work

GROUP = 256
THREADS = numba.config.NUMBA_NUM_THREADS


def reduction(api, rng, scale):
    """Each group sums a block: first each work-item a part, and then all by a tree."""
    group_barrier = api.kernel_api.group_barrier

    def kernel(item, partial, each, x, sums):
        me, group = item.get_local_id(0), item.get_group().get_group_id(0)
        total = 0.0
        for k in range(each):
            total += x[(group * each + k) * GROUP + me]
        partial[me] = total
        stride = item.get_local_range(0) // 2
        while stride > 0:
            group_barrier(item.get_group())
            if me < stride:
                partial[me] += partial[me + stride]
            stride //= 2
        if me == 0:
            sums[group] = partial[0]

    opencl = f"#define GROUP {GROUP}"
    opencl += """
    kernel void k(long each, global const float *x, global float *sums) {
        local float partial[GROUP];
        size_t me = get_local_id(0), group = get_group_id(0);
        float total = 0;
        for (long k = 0; k < each; k++)
            total += x[(group * each + k) * GROUP + me];
        partial[me] = total;
        for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < stride)
                partial[me] += partial[me + stride];
        }
        if (me == 0)
            sums[group] = partial[0];
    }"""

    @numba.njit(parallel=True, fastmath={"reassoc"})
    def prange(each, x, sums):
        for i in numba.prange(sums.size):
            sums[i] = x[i * each * GROUP : (i + 1) * each * GROUP].sum()

    n, each = scale << 22, 16
    x = rng.random(n, np.float32)
    expected = x.reshape(-1, each * GROUP).sum(1, np.float64)
    args = (Local((GROUP,), np.float32), each, x, np.zeros(expected.size, np.float32))
    needed = work(n, args)
    return Case(
        f"{n:,}", ([n // each], [GROUP]), args, expected, 4e-3, kernel, opencl, prange, needed
    )


def scan(api, rng, scale):
    """Running sums within each group, by doubling the distance."""
    group_barrier = api.kernel_api.group_barrier

    def kernel(item, sums, x, out):
        me = item.get_local_id(0)
        total = x[item.get_global_id(0)]
        distance = 1
        while distance < item.get_local_range(0):
            sums[me] = total
            group_barrier(item.get_group())
            if me >= distance:
                total += sums[me - distance]
            group_barrier(item.get_group())
            distance *= 2
        out[item.get_global_id(0)] = total

    opencl = f"#define GROUP {GROUP}"
    opencl += """
    kernel void k(global const float *x, global float *out) {
        local float sums[GROUP];
        size_t me = get_local_id(0);
        float total = x[get_global_id(0)];
        for (size_t distance = 1; distance < get_local_size(0); distance *= 2) {
            sums[me] = total;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me >= distance)
                total += sums[me - distance];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[get_global_id(0)] = total;
    }"""

    @parallel
    def prange(x, out):
        for block in numba.prange(x.size // GROUP):
            total = np.float32(0)
            for i in range(block * GROUP, (block + 1) * GROUP):
                total += x[i]
                out[i] = total

    n = scale << 20
    x = rng.random(n, np.float32)
    expected = x.reshape(-1, GROUP).cumsum(1, np.float64).ravel()
    args = (Local((GROUP,), np.float32), x, np.zeros_like(x))
    needed = work(n, args)
    return Case(f"{n:,}", ([n], [GROUP]), args, expected, 2e-4, kernel, opencl, prange, needed)


def histogram(api, rng, scale):
    atomic = api.kernel_api.AtomicRef

    def kernel(item, x, counts):
        atomic(counts, int(x[item.get_id(0)] * 256.0)).fetch_add(np.int32(1))

    opencl = """
    kernel void k(global const float *x, global int *counts) {
        atomic_inc(counts + (int)(x[get_global_id(0)] * 256.0f));
    }"""

    @parallel
    def prange(x, counts):
        own = np.empty((THREADS, 1024), np.int32)  # far enough apart to share no cache line
        for thread in numba.prange(THREADS):
            own[thread] = 0
            for value in x[x.size * thread // THREADS : x.size * (thread + 1) // THREADS]:
                own[thread, int(value * np.float32(256))] += 1
        for thread in range(THREADS):
            for i in range(counts.size):
                counts[i] += own[thread, i]

    n = scale << 20
    x = rng.random(n, np.float32)
    args, expected = (x, np.zeros(256, np.int32)), np.bincount((x * 256).astype(int))
    needed = work(n, args)
    return Case(f"{n:,}, 256 bins", ([n],), args, expected, 0, kernel, opencl, prange, needed)


def k_means(api, rng, scale):
    """Finds each point's nearest centre, and adds the point and a 1 to that centre's row."""
    atomic = api.kernel_api.AtomicRef

    def kernel(item, clusters, features, points, centres, sums):
        i = item.get_id(0)
        nearest, least = 0, 1e30
        for c in range(clusters):
            distance = 0.0
            for f in range(features):
                difference = points[i, f] - centres[c, f]
                distance += difference * difference
            if distance < least:
                nearest, least = c, distance
        for f in range(features):
            atomic(sums, nearest * (features + 1) + f).fetch_add(points[i, f])
        atomic(sums, nearest * (features + 1) + features).fetch_add(1.0)

    opencl = """
    void add(global float *sum, float value) {
        volatile global int *bits = (volatile global int *)sum;
        int expected, seen = *bits;
        do {
            expected = seen;
            seen = atomic_cmpxchg(bits, expected, as_int(as_float(expected) + value));
        } while (seen != expected);
    }
    kernel void k(long clusters, long features, global const float *points,
                  global const float *centres, global float *sums) {
        size_t i = get_global_id(0);
        int nearest = 0;
        float least = 1e30f;
        for (int c = 0; c < clusters; c++) {
            float distance = 0;
            for (int f = 0; f < features; f++) {
                float difference = points[i * features + f] - centres[c * features + f];
                distance += difference * difference;
            }
            if (distance < least)
                nearest = c, least = distance;
        }
        for (int f = 0; f < features; f++)
            add(sums + nearest * (features + 1) + f, points[i * features + f]);
        add(sums + nearest * (features + 1) + features, 1.0f);
    }"""

    @parallel
    def prange(clusters, features, points, centres, sums):
        own, n = np.empty((THREADS, 1024), np.float32), len(points)
        for thread in numba.prange(THREADS):
            own[thread] = 0
            for i in range(n * thread // THREADS, n * (thread + 1) // THREADS):
                nearest, least = 0, np.float32(1e30)
                for c in range(clusters):
                    distance = np.float32(0)
                    for f in range(features):
                        difference = points[i, f] - centres[c, f]
                        distance += difference * difference
                    if distance < least:
                        nearest, least = c, distance
                for f in range(features):
                    own[thread, nearest * (features + 1) + f] += points[i, f]
                own[thread, nearest * (features + 1) + features] += np.float32(1)
        for thread in range(THREADS):
            for i in range(sums.size):
                sums[i] += own[thread, i]

    # Small whole numbers keep every distance and sum exact, in any order.
    n, clusters, features = scale << 16, 16, 8
    points, centres = (rng.integers(-8, 9, (m, features)).astype(np.float32) for m in (n, clusters))
    nearest = np.argmin([((points - centre) ** 2).sum(1) for centre in centres], 0)
    expected = np.zeros((clusters, features + 1))
    np.add.at(expected, nearest, np.c_[points, np.ones(n)])
    args = (clusters, features, points, centres, np.zeros(expected.size, np.float32))
    size = f"{n:,} x {features}, {clusters} centres"
    needed = work(n * (3 * clusters * features + features + 1), args)
    return Case(size, ([n],), args, expected.ravel(), 0, kernel, opencl, prange, needed)
