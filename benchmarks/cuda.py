"""Times kernels that are written for numba.cuda against the same kernels written for numba_rt,
against numba's simulator, and the cost of a launch. NUMBA_RT_DEVICE picks the device.
"""

import importlib
import math
import os
import sys
import time
from functools import partial

import cases
import numpy as np
from numba import float32
from timing import alternate, printed_number, rounds_from_command_line

import numba_rt as rt

IS_SIMULATOR = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
cuda = importlib.import_module("numba.cuda" if IS_SIMULATOR else "numba_rt.cuda")
BLOCK, TILE = 256, 16


@cuda.jit
def triad(s, b, c, a):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < a.size:
        a[i] = b[i] + s * c[i]


@cuda.jit
def striding_triad(s, b, c, a):
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        a[i] = b[i] + s * c[i]


@cuda.jit
def black_scholes(rate, volatility, price, strike, years, call):
    i = cuda.grid(1)
    if i >= call.size:
        return
    spread = volatility * math.sqrt(years[i])
    drift = (rate + 0.5 * volatility * volatility) * years[i]
    d1 = (math.log(price[i] / strike[i]) + drift) / spread
    n1 = 0.5 + 0.5 * math.erf(d1 * math.sqrt(0.5))
    n2 = 0.5 + 0.5 * math.erf((d1 - spread) * math.sqrt(0.5))
    call[i] = price[i] * n1 - strike[i] * math.exp(-rate * years[i]) * n2


@cuda.jit
def stencil(u, out):
    i, j = cuda.grid(2)  # x is the row, as many write it
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = float32(0.25) * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


def tiled_product(x_is_row):
    @cuda.jit
    def product(a, b, c):
        a_tile = cuda.shared.array((TILE, TILE), float32)
        b_tile = cuda.shared.array((TILE, TILE), float32)
        if x_is_row:
            (i, j), row, column = cuda.grid(2), cuda.threadIdx.x, cuda.threadIdx.y
        else:
            (j, i), row, column = cuda.grid(2), cuda.threadIdx.y, cuda.threadIdx.x
        total = float32(0)
        for start in range(0, a.shape[1], TILE):
            a_tile[row, column] = a[i, start + column]
            b_tile[row, column] = b[start + row, j]
            cuda.syncthreads()
            for k in range(TILE):
                total += a_tile[row, k] * b_tile[k, column]
            cuda.syncthreads()
        c[i, j] = total

    return product


@cuda.jit
def reduction(each, x, sums):
    partial_sums = cuda.shared.array(BLOCK, float32)
    me, block = cuda.threadIdx.x, cuda.blockIdx.x
    total = float32(0)
    for k in range(each):
        total += x[(block * each + k) * BLOCK + me]
    partial_sums[me] = total
    stride = cuda.blockDim.x // 2
    while stride > 0:
        cuda.syncthreads()
        if me < stride:
            partial_sums[me] += partial_sums[me + stride]
        stride //= 2
    if me == 0:
        sums[block] = partial_sums[0]


# The name of the case that each kernel computes.
KERNELS = {
    "triad": ("triad", triad),
    "triad, grid-stride": ("triad", striding_triad),
    "Black-Scholes": ("Black-Scholes f64", black_scholes),
    "stencil, u[x, y]": ("stencil 2-D", stencil),
    "tiled product": ("tiled matmul", tiled_product(x_is_row=False)),
    "tiled product, a[x, y]": ("tiled matmul", tiled_product(x_is_row=True)),
    "reduction": ("reduction", reduction),
}


def configuration(kernel, extents):
    if kernel is striding_triad:
        return 128, BLOCK
    block = (BLOCK,) if len(extents) == 1 else (TILE, TILE)
    return tuple(-(-n // size) for n, size in zip(extents, block, strict=True)), block


def simulated_seconds_per_thread(title):
    """For one block, with all the work that each thread of the whole launch has."""
    name, kernel = KERNELS[title]
    case = cases.make(name, rt)
    arguments = [each for each in case.args if not isinstance(each, cases.case.Local)]
    _, block = configuration(kernel, case.space[0])
    if kernel is striding_triad:
        arguments = [each[: each.size // 128] if np.ndim(each) else each for each in arguments]
    start = time.perf_counter()
    kernel[1, block](*arguments)
    return (time.perf_counter() - start) / np.prod(block)


def time_kernel(title, rounds):
    name, kernel = KERNELS[title]
    case = cases.make(name, rt)
    queue = cuda.to_device(np.zeros(1))._as_array().queue
    space, *arguments = case.launch_arguments(rt, partial(rt.to_device, queue=queue))
    theirs = [
        cuda.as_cuda_array(each) if isinstance(each, rt.USMArray) else each
        for each in arguments
        if not isinstance(each, rt.LocalAccessor)
    ]
    grid, block = configuration(kernel, case.space[0])
    kernel[grid, block](*theirs)
    case.check(arguments[-1].to_numpy(), title)
    ours = partial(rt.call_kernel, rt.kernel(case.kernel), space, *arguments)
    ours()
    seconds = alternate({"ours": ours, "cuda": lambda: kernel[grid, block](*theirs)}, rounds)
    settings = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    simulated = printed_number([sys.executable, __file__, title], settings)
    per_thread = seconds["cuda"] / (np.prod(grid) * np.prod(block))
    print(
        f"{title:<24}{seconds['ours'] * 1e3:9.3f}{seconds['cuda'] * 1e3:9.3f}"
        f"{seconds['cuda'] / seconds['ours']:8.2f}x{simulated / per_thread:14,.0f}x"
    )


def time_launch(rounds):
    @rt.kernel
    def ours(item, s, b, c, a):
        i = item.get_id(0)
        a[i] = b[i] + s * c[i]

    arrays = [cuda.to_device(np.ones(32)) for _ in range(3)]
    views = list(map(rt.asarray, arrays))
    contenders = {"ours": lambda: ours[32](2.0, *views), "cuda": lambda: triad[1, 32](2.0, *arrays)}
    for launch in contenders.values():
        launch()
    micro = {name: 1e6 * each for name, each in alternate(contenders, rounds).items()}
    print(f"a launch: {micro['ours']:.2f} µs for ours, and {micro['cuda']:.2f} µs for CUDA's")


if __name__ == "__main__" and IS_SIMULATOR:
    print(simulated_seconds_per_thread(sys.argv[1]))
elif __name__ == "__main__":
    rounds = rounds_from_command_line(__doc__)
    print(f"{'':<24}{'ours, ms':>9}{'CUDA, ms':>9}{'ratio':>9}{'vs simulator':>15}")
    for title in KERNELS:
        time_kernel(title, rounds)
    time_launch(rounds)
