"""Times an autotuned float32 matrix product, written as a kernel, against NumPy's BLAS.

On the host it should reach 60% of BLAS's speed.
"""

import statistics
import time

import numpy as np

import numba_rt as rt

SIZE, ROUNDS = 1024, 7
PAUSE = 0.3  # lets BLAS's threads sleep


@rt.autotune({"rows": [2, 4, 8], "depth": [128, 512], "width": [16, 32]})
@rt.kernel
def product(item, a, b, out, rows: rt.Const, depth: rt.Const, width: rt.Const):
    """A work-item takes a column. It keeps a part of that near, and sums several rows at once."""
    j, lane = item.get_global_id(0), item.get_local_id(0)
    near = rt.LocalArray((depth, width), out.dtype)
    for start in range(0, a.shape[1], depth):
        for k in range(depth):
            near[k, lane] = b[start + k, j]
        for first in range(0, a.shape[0], rows):
            sums = rt.PrivateArray(rows, out.dtype)
            for r in range(rows):
                sums[r] = out[first + r, j] if start else 0
            for k in range(depth):
                for r in range(rows):
                    sums[r] = rt.fma(a[first + r, start + k], near[k, lane], sums[r])
            for r in range(rows):
                out[first + r, j] = sums[r]


def space(chosen):
    return rt.NdRange(SIZE, chosen["width"])


def seconds_for(run):
    time.sleep(PAUSE)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def report(device, a, b):
    moved = [rt.to_device(array, device=device) for array in (a, b, np.empty_like(a))]
    chosen = product.choice(space, *moved)
    shares = [
        seconds_for(lambda: a @ b) / seconds_for(lambda: product[space](*moved))
        for _ in range(ROUNDS)
    ]
    np.testing.assert_allclose(moved[-1].to_numpy(), a @ b, rtol=1e-4)
    print(f"{device.name}: {statistics.median(shares):.0%} of the speed of BLAS, with {chosen}")


if __name__ == "__main__":
    for device in rt.devices():
        report(device, *np.random.default_rng(0).random((2, SIZE, SIZE), np.float32))
