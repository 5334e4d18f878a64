"""Matrix product in tiles. Each group stages a tile of both factors in local memory."""

import numpy as np

import numba_rt as rt

TILE = 16


@rt.device_func
def element_or_zero(matrix, i, j):
    return matrix[i, j] if i < matrix.shape[0] and j < matrix.shape[1] else 0


@rt.kernel
def multiply(item, a_tile, b_tile, a, b, c):
    i, j = item.get_global_id(0), item.get_global_id(1)
    row, column = item.get_local_id(0), item.get_local_id(1)
    total = 0.0
    for start in range(0, a.shape[1], TILE):
        a_tile[row, column] = element_or_zero(a, i, start + column)
        b_tile[row, column] = element_or_zero(b, start + row, j)
        rt.group_barrier(item.get_group())
        for k in range(TILE):
            total += a_tile[row, k] * b_tile[k, column]
        rt.group_barrier(item.get_group())
    if i < c.shape[0] and j < c.shape[1]:
        c[i, j] = total


def matmul(a, b):
    c = rt.empty((a.shape[0], b.shape[1]), a.dtype, queue=a.queue)
    padded = [extent + -extent % TILE for extent in c.shape]
    tile = rt.LocalAccessor((TILE, TILE), a.dtype)
    multiply[padded, (TILE, TILE)](tile, tile, a, b, c)
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((300, 205), np.float32), rng.random((205, 170), np.float32)
    c = matmul(rt.to_device(a), rt.to_device(b))
    np.testing.assert_allclose(c.to_numpy(), a @ b, rtol=1e-5)
    print(f"a product of shape {c.shape} on {c.device}")
