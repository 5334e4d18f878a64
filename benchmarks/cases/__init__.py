"""The benchmark's kernels, each in Python, in OpenCL C and under numba.prange.

A case is made from the kernel package (numba_rt or numba_dpex), a random generator and a
multiple of its usual amount of work. Nothing here imports either package.
"""

from functools import partial

import numpy as np

from . import arithmetic, cooperating, grids, lookups, matrices

CASES = {
    "triad": grids.triad,
    "Black-Scholes f32": partial(arithmetic.black_scholes, dtype=np.float32),
    "Black-Scholes f64": partial(arithmetic.black_scholes, dtype=np.float64),
    "stencil 2-D": grids.stencil_2d,
    "stencil 3-D": grids.stencil_3d,
    "clamped stencil": grids.clamped_stencil,
    "convolution": grids.convolution,
    "n-body": arithmetic.n_body,
    "Mandelbrot": arithmetic.mandelbrot,
    "naive matmul": matrices.naive_matmul,
    "tiled matmul": matrices.tiled_matmul,
    "reduction": cooperating.reduction,
    "scan": cooperating.scan,
    "histogram": cooperating.histogram,
    "CSR product": matrices.sparse_product,
    "k-means step": cooperating.k_means,
    "transpose": matrices.transpose,
    "gather": lookups.gather,
    "scatter": lookups.scatter,
    "binary search": lookups.binary_search,
}
COMPUTE_BOUND = ("Black-Scholes f64", "n-body", "Mandelbrot")


def make(name, api, scale=1):
    return CASES[name](api, np.random.default_rng(0), scale)
