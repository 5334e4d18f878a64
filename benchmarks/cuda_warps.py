"""What warps, early returns and locks cost in CUDA kernels, each against a kernel that does
without them. NUMBA_RT_DEVICE picks the device.
"""

from functools import partial

import numpy as np
from numba import float32
from timing import alternate, print_row, rounds_from_command_line

from numba_rt import cuda

BLOCK, TILE, FULL = 256, 16, 0xFFFFFFFF


@cuda.jit(device=True)
def sum_by_tree(value):
    cells, me, stride = cuda.shared.array(BLOCK, float32), cuda.threadIdx.x, BLOCK // 2
    cells[me] = value
    while stride > 0:
        cuda.syncthreads()
        if me < stride:
            cells[me] += cells[me + stride]
        stride //= 2
    return cells[me]


@cuda.jit(device=True)
def sum_of_warp(value):
    distance = cuda.warpsize // 2
    while distance > 0:
        value += cuda.shfl_down_sync(FULL, value, distance)
        distance //= 2
    return value


@cuda.jit(device=True)
def sum_by_shuffles(value):
    cells, me = cuda.shared.array(BLOCK // 32, float32), cuda.threadIdx.x
    value = sum_of_warp(value)
    if cuda.laneid == 0:
        cells[me // 32] = value
    cuda.syncthreads()
    if me < 32:
        value = sum_of_warp(cells[me] if me < len(cells) else float32(0))
    return value


def summing(sum_of_block, *, locks=False):
    @cuda.jit
    def kernel(x, mutex, total):
        value = sum_of_block(x[cuda.grid(1)])
        if cuda.threadIdx.x == 0 and locks:
            while cuda.atomic.compare_and_swap(mutex, 0, 1) != 0:
                pass
            total[0] += value
            cuda.threadfence()
            cuda.atomic.exch(mutex, 0, 0)
        elif cuda.threadIdx.x == 0:
            cuda.atomic.add(total, 0, value)

    x, total = cuda.to_device(np.ones(1 << 22, "f4")), cuda.to_device(np.zeros(1))
    launch = partial(kernel[x.size // BLOCK, BLOCK], x, cuda.to_device(np.zeros(1, "i4")), total)
    launch()
    assert total[0] == x.size
    return launch


def squaring(*, returns):
    @cuda.jit
    def kernel(a, out):
        left = cuda.shared.array((TILE, TILE), float32)
        right = cuda.shared.array((TILE, TILE), float32)
        (j, i), row, column = cuda.grid(2), cuda.threadIdx.y, cuda.threadIdx.x
        if returns and (i >= out.shape[0] or j >= out.shape[1]):
            return
        total = float32(0)
        for start in range(0, len(a), TILE):
            left[row, column], right[row, column] = a[i, start + column], a[start + row, j]
            cuda.syncthreads()
            for k in range(TILE):
                total += left[row, k] * right[k, column]
            cuda.syncthreads()
        out[i, j] = total

    a, out = (cuda.to_device(np.ones((512, 512), "f4")) for _ in range(2))
    launch = partial(kernel[(len(a) // TILE,) * 2, (TILE, TILE)], a, out)
    launch()
    assert (out.copy_to_host() == len(a)).all()
    return launch


if __name__ == "__main__":
    rounds = rounds_from_command_line(__doc__)
    sums = {
        "shared memory": summing(sum_by_tree),
        "shuffles": summing(sum_by_shuffles),
        "with a lock": summing(sum_by_tree, locks=True),
    }
    print_row("a sum", alternate(sums, rounds), "shared memory", "ms", 1e3)
    products = {"plain": squaring(returns=False), "early return": squaring(returns=True)}
    print_row("a tiled product", alternate(products, rounds), "plain", "ms", 1e3)
