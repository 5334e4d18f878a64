"""Reductions on a device. NumPy chooses the dtype and raises its errors, given a miniature."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..backend_api.library import Declined
from ..base.dtypes import is_half
from ..runtime.array import USMArray
from . import with_kernels, with_library
from .operands import as_array, as_scalar, mapped, uploaded
from .views import check_writable, moved_axes

UFUNCS: dict[Callable, np.ufunc] = {
    np.sum: np.add,
    np.prod: np.multiply,
    np.min: np.minimum,
    np.max: np.maximum,
    np.any: np.logical_or,
    np.all: np.logical_and,
}


def miniature(value: Any) -> Any:
    """A NumPy array in a USMArray's place, with at most one element."""
    if not isinstance(value, USMArray):
        return value
    return np.ones([min(extent, 1) for extent in value.shape], value.dtype)


def rehearsed_dtype(function: Callable, args: tuple, options: dict) -> np.dtype:
    args, options = mapped(miniature, (args, options))
    options = {name: v for name, v in options.items() if name not in ("ddof", "correction")}
    with np.errstate(all="ignore"):
        return np.asarray(function(*args, **options)).dtype


def stored(result: Any, out: USMArray | None) -> Any:
    if out is None:
        return result
    check_writable(out, "output array")
    if out.shape != result.shape:
        raise ValueError(f"out has the shape {out.shape}, and the result {result.shape}")
    out[...] = result
    return out


def reduce(function: Callable, a: USMArray, options: dict) -> USMArray:
    """`function` is one of `OF_ROWS`, or the `reduce` of an associative ufunc."""
    options = dict(options)
    if "where" in options:
        options["where"] = as_array(options["where"], a)
    dtype = rehearsed_dtype(function, (a,), options)
    ufunc = UFUNCS.get(function) or getattr(function, "__self__", None)
    if ufunc is None and "where" in options:
        return _masked_moment(function, a, **options).astype(dtype)
    if ufunc is None:
        return as_scalar(_reduced(function, a, options, dtype))
    initial, mask = options.pop("initial", None), options.pop("where", None)
    if initial is not None and not isinstance(initial, USMArray):
        initial = np.array(initial, dtype)[()]
    neutral = initial if ufunc.identity is None else np.array(ufunc.identity).astype(dtype)[()]
    if mask is not None:
        a = np.where(np.broadcast_to(mask, a.shape), a.astype(dtype, copy=False), neutral)  # type: ignore[assignment]
    if a.size:
        result = _reduced(function, a, options, dtype)
    else:
        shape = _shape_after(a, options)
        result = np.full_like(a, 0 if neutral is None else neutral, dtype, shape=shape)  # type: ignore[assignment]
    return as_scalar(result if initial is None else ufunc(initial, result).astype(dtype))


def _masked_moment(function: Callable, a: USMArray, where: USMArray, **options: Any) -> Any:
    """`mean`, `var` or `std` of the elements that a mask chooses."""
    axis, mask = options.get("axis"), np.broadcast_to(where, a.shape)
    along = {"axis": axis, "keepdims": options.get("keepdims", False)}
    wide = options.get("dtype") or (np.float32 if is_half(a.dtype) else np.result_type(a, 1.0))
    a = a.astype(wide, copy=False)
    if function is np.mean:
        return a.sum(where=mask, **along) / mask.sum(**along)
    mean = options["mean"] if "mean" in options else a.mean(axis, keepdims=True, where=mask)
    freedom = mask.sum(**along) - options.get("ddof", options.get("correction", 0))
    variance = (abs(a - mean) ** 2).sum(where=mask, **along) / np.maximum(freedom, 0)
    return np.sqrt(variance) if function is np.std else variance


def _axes(a: USMArray, options: dict) -> tuple[int, ...]:
    axis = options.get("axis")
    return normalize_axis_tuple(range(a.ndim) if axis is None or not a.ndim else axis, a.ndim)


def _shape_after(a: USMArray, options: dict) -> tuple[int, ...]:
    axes = _axes(a, options)
    kept = (axis for axis in range(a.ndim) if axis not in axes or options.get("keepdims"))
    return tuple(1 if axis in axes else a.shape[axis] for axis in kept)


def _reduced(function: Callable, a: USMArray, options: dict, dtype: np.dtype) -> USMArray:
    try:
        if function not in OF_ROWS:
            raise Declined(f"kernels cannot reduce {a.dtype}")
        return with_library.run(function, (a,), options, a).astype(dtype, copy=False)
    except Declined:
        if not with_kernels.takes([a.dtype]) or "mean" in options:
            raise
    axes = _axes(a, options)
    length = math.prod(a.shape[axis] for axis in axes)
    shape = _shape_after(a, options)
    rows = moved_axes(a, axes, range(-len(axes), 0)).reshape(math.prod(shape), length)
    if options.get("dtype") is not None:
        rows = rows.astype(options["dtype"], copy=False)
    of_rows = OF_ROWS.get(function, _by_halves)
    return of_rows(function, rows, dtype, options).astype(dtype, copy=False).reshape(shape)


def _by_halves(function: Any, rows: USMArray, dtype: np.dtype, options: dict) -> USMArray:
    ufunc, rows = UFUNCS.get(function) or function.__self__, rows.astype(dtype)
    length = rows.shape[1]
    while half := length // 2:
        rows[:, :half] = ufunc(rows[:, :half], rows[:, length - half : length])
        length -= half
    if ufunc.identity is None:
        return rows[:, 0].copy()
    return ufunc(np.array(ufunc.identity).astype(dtype)[()], rows[:, 0])


def _by_kernel(function: Callable, rows: USMArray, dtype: np.dtype, options: dict) -> USMArray:
    if rows.dtype.kind == "c" and function in (np.min, np.max):
        return _by_halves(function, rows, dtype, options)
    return with_kernels.reduce_rows(function, rows, dtype)


def _place_of_extreme(function: Callable, rows: USMArray, dtype: np.dtype, options: dict) -> Any:
    extreme = (np.min if function is np.argmin else np.max)(rows, axis=1, keepdims=True)
    places = uploaded(np.arange(rows.shape[1]), rows)
    return np.where((rows == extreme) | (rows != rows), places, rows.shape[1]).min(axis=1)


def _spread(function: Callable, rows: USMArray, dtype: np.dtype, options: dict) -> Any:
    rows = rows.astype(np.float32) if is_half(rows.dtype) else rows
    distances = np.abs(rows - rows.mean(axis=1, keepdims=True))
    freedom = rows.shape[1] - options.get("ddof", options.get("correction", 0))
    variance = (distances * distances).sum(axis=1) / max(freedom, 0)
    return np.sqrt(variance) if function is np.std else variance


OF_ROWS: dict[Callable, Callable] = {
    **dict.fromkeys((*UFUNCS, np.mean), _by_kernel),
    **dict.fromkeys((np.argmin, np.argmax), _place_of_extreme),
    **dict.fromkeys((np.var, np.std), _spread),
}
"""The reductions that need no library, and how each is made of kernels."""
