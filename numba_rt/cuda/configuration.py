"""`kernel[blocks, threads, stream, shared_bytes]`, checked and turned into an index space."""

import math
import numbers
import operator
from typing import Any

import numpy as np

from ..kernel_api import LocalAccessor, NdRange
from .cudadrv.error import CudaAPIError

MAX_THREADS = 1024
_MAX_BLOCK = (1024, 1024, 64)
_MAX_GRID = (2**31 - 1, 65535, 65535)

NOT_CONFIGURED = (
    "Kernel launch configuration was not specified. Use the syntax "
    "{}[blockspergrid, threadsperblock](...)"
)


def extents_of(name: str, given: Any) -> tuple[int, int, int]:
    """Along x, y and z."""
    extents = list(given) if isinstance(given, tuple | list) else [given]
    if len(extents) > 3:
        raise ValueError(f"{name} must be a sequence of 1, 2 or 3 integers, got {extents!r}")
    if not all(isinstance(extent, numbers.Integral) for extent in extents):
        raise TypeError(f"{name} must be a sequence of integers, got {extents!r}")
    x, y, z = (*map(int, extents), 1, 1, 1)[:3]
    return x, y, z


def _invalid(reason: str) -> CudaAPIError:
    return CudaAPIError(1, f"the launch results in CUDA_ERROR_INVALID_VALUE: {reason}")


def index_space(grid: tuple[int, ...], block: tuple[int, ...], launch_bounds: Any) -> NdRange:
    """It has x as its last dimension, and leaves out a y and a z that are not used."""
    for name, extents, limits in (("grid", grid, _MAX_GRID), ("block", block, _MAX_BLOCK)):
        if min(extents) < 1 or any(map(operator.gt, extents, limits)):
            raise _invalid(f"a {name} has extents from 1 up to {limits}, not {extents}")
    most = min(MAX_THREADS, np.ravel(launch_bounds or MAX_THREADS)[0])
    if math.prod(block) > most:
        raise _invalid(f"a block has at most {most} threads, and {block} makes {math.prod(block)}")
    whole = tuple(map(operator.mul, grid, block))
    last = max((axis for axis, extent in enumerate(whole) if extent > 1), default=0)
    return NdRange(whole[last::-1], block[last::-1])


def dynamic_memory(size: Any) -> tuple[LocalAccessor, ...]:
    """What follows the arguments of a launch with so many bytes of dynamic shared memory."""
    if not isinstance(size, numbers.Integral):
        raise TypeError(f"sharedmem must be a number of bytes, got {size!r}")
    if int(size) < 0:
        raise _invalid(f"sharedmem cannot be the negative number {size}")
    return (LocalAccessor(size, np.uint8),) if size else ()
