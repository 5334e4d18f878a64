"""Shapes and strides of device arrays, and the layouts that `numba.cuda` refuses to copy.

Those could be copied here. They are refused so that what passes here also runs on NVIDIA's cards.
"""

import operator
from typing import Any

import numpy as np

from ...runtime.array import USMArray


def as_extents(shape: Any) -> tuple[int, ...]:
    extents = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    if any(extent < 0 for extent in extents):
        raise ValueError(f"the shape {extents} has a negative extent")
    return extents


def _packed(shape: tuple[int, ...], itemsize: int, fastest_first: Any) -> tuple[int, ...]:
    strides = [0] * len(shape)
    for axis in fastest_first:
        strides[axis] = itemsize
        itemsize *= shape[axis] or 1
    return tuple(strides)


def dense_strides(shape: tuple[int, ...], dtype: np.dtype, order: str) -> tuple[int, ...]:
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    return _packed(shape, dtype.itemsize, range(len(shape))[:: -1 if order == "C" else 1])


def strides_like(array: Any) -> tuple[int, ...]:
    """Those of a dense array whose axes lie in memory in the same order."""
    shape, dtype = tuple(array.shape), array.dtype
    if array.flags["C_CONTIGUOUS"] or 0 in array.strides:
        return dense_strides(shape, dtype, "C")
    if array.flags["F_CONTIGUOUS"]:
        return dense_strides(shape, dtype, "F")
    axes = sorted(range(len(shape)), key=lambda axis: abs(array.strides[axis]))
    return _packed(shape, dtype.itemsize, axes)


def span(shape: tuple[int, ...], strides: Any, dtype: np.dtype) -> tuple[int, int]:
    """The bytes in front of an array's first element, and those that it spans in all."""
    steps = tuple(map(operator.index, strides if np.iterable(strides) else (strides,)))
    if len(steps) != len(shape):
        raise ValueError(f"the strides {steps} do not match the shape {shape}")
    if 0 in shape:
        return 0, 0
    reaches = [(extent - 1) * step for extent, step in zip(shape, steps, strict=True)]
    return -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + dtype.itemsize


def flags_of(layout: np.ndarray) -> dict[str, bool]:
    return {"C_CONTIGUOUS": layout.flags.c_contiguous, "F_CONTIGUOUS": layout.flags.f_contiguous}


def array_core(array: Any) -> Any:
    """A broadcast array without the axes along which it repeats."""
    if 0 not in array.strides or not array.size:
        return array
    return array[(*(slice(None) if stride else 0 for stride in array.strides), ...)]


def sentry_contiguous(array: Any) -> None:
    flags = array_core(array).flags
    if not flags["C_CONTIGUOUS"] and not flags["F_CONTIGUOUS"]:
        raise ValueError(
            "Array contains non-contiguous buffer and cannot be transferred as a single memory "
            "region. Please ensure contiguous buffer with numpy .ascontiguousarray()"
        )


def check_array_compatibility(first: USMArray, second: USMArray, strides: bool = True) -> None:
    """Axes of one element do not count."""
    one, other = first._layout.squeeze(), second._layout.squeeze()
    if one.dtype != other.dtype:
        raise TypeError(f"incompatible dtype: {one.dtype} vs. {other.dtype}")
    if one.shape != other.shape:
        raise ValueError(f"incompatible shape: {first.shape} vs. {second.shape}")
    if strides and one.size and one.strides != other.strides:
        raise ValueError(f"incompatible strides: {first.strides} vs. {second.strides}")
