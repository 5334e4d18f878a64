"""Solve Poisson's equation on a square by conjugate gradients. The loop is one njit function."""

import numba
import numpy as np

import numba_rt as rt

GROUP = 64


@rt.kernel
def laplacian(item, x, out):
    """With zeros outside the square."""
    i, j = item.get_id(0), item.get_id(1)
    total = 4 * x[i, j]
    total -= x[i - 1, j] if i > 0 else 0
    total -= x[i + 1, j] if i + 1 < x.shape[0] else 0
    total -= x[i, j - 1] if j > 0 else 0
    total -= x[i, j + 1] if j + 1 < x.shape[1] else 0
    out[i, j] = total


@rt.kernel
def combine(item, a, x, b, y):
    i, j = item.get_id(0), item.get_id(1)
    y[i, j] = a * x[i, j] + b * y[i, j]


@rt.kernel
def row_products(item, x, y, sums):
    """One work-group takes each row."""
    row, total = item.get_global_id(0), 0.0
    for j in range(item.get_local_id(1), x.shape[1], GROUP):
        total += x[row, j] * y[row, j]
    total = rt.reduce_over_group(item.get_group(), total)
    if item.get_local_id(1) == 0:
        sums[row] = total


@numba.njit
def dot(x, y):
    sums = rt.empty(len(x), queue=x.queue)
    rt.call_kernel_async(row_products, rt.NdRange((len(x), GROUP), (1, GROUP)), [], x, y, sums)
    return sums.to_numpy().sum()


@numba.njit(nogil=True)
def solve(b, tolerance):
    grid = rt.Range(b.shape)
    x, product = rt.zeros_like(b), rt.empty_like(b)
    residual, direction = rt.to_device(b, queue=b.queue), rt.to_device(b, queue=b.queue)
    error = start = dot(b, b)
    steps = 0
    while error > tolerance**2 * start:
        rt.call_kernel_async(laplacian, grid, [], direction, product)
        length = error / dot(direction, product)
        rt.call_kernel_async(combine, grid, [], length, direction, 1.0, x)
        rt.call_kernel_async(combine, grid, [], -length, product, 1.0, residual)
        previous, error = error, dot(residual, residual)
        rt.call_kernel_async(combine, grid, [], 1.0, residual, error / previous, direction)
        steps += 1
    return x, steps


if __name__ == "__main__":
    expected = np.random.default_rng(0).random((100, 100))
    padded = np.pad(expected, 1)
    b = 4 * expected - padded[:-2, 1:-1] - padded[2:, 1:-1] - padded[1:-1, :-2] - padded[1:-1, 2:]
    x, steps = solve(rt.to_device(b), 1e-12)
    np.testing.assert_allclose(x.to_numpy(), expected, atol=1e-8)
    print(f"solved for {x.size} unknowns in {steps} steps on {x.device}")
