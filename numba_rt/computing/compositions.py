"""Functions that are made of others, where a library has its own rules or is missing."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..backend_api.library import Declined
from ..runtime.array import USMArray
from . import with_kernels, with_library
from .operands import as_array, as_scalar
from .reductions import miniature, stored
from .ufuncs import operand
from .views import new_like


def _astype(
    home: USMArray,
    x: USMArray,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    device: None = None,
) -> USMArray:
    dtype = np.empty(0, x.dtype).astype(dtype, casting=casting).dtype
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        x, copy = x.real, True
    if dtype == x.dtype:
        return x.copy(order) if copy or (order in "CF" and not x.flags[order]) else x
    try:
        result = with_library.run(np.astype, (x, dtype), {"order": order}, home)
    except Declined:
        if not with_kernels.takes([x.dtype, dtype]):
            raise
        result = with_kernels.cast(x, new_like(x, dtype, order))
    result._is_scalar = x._is_scalar
    return result


def _where(home: USMArray, condition: Any, /, *choices: Any) -> Any:
    condition = as_array(condition, home)
    if not choices:
        return np.nonzero(condition)
    choices = tuple(operand(each, home) for each in choices)
    dtype = np.where(True, *map(miniature, choices)).dtype
    x, y = (
        each.astype(dtype, copy=False)
        if isinstance(each, USMArray)
        else np.where(True, each, np.zeros((), dtype))[()]
        for each in choices
    )
    condition = condition.astype(bool, copy=False)
    shape = np.broadcast_shapes(condition.shape, x.shape, y.shape)
    try:
        return with_library.run(np.where, (condition, x, y), {}, home).astype(dtype, copy=False)
    except Declined:
        if not with_kernels.takes([dtype]):
            raise
    return with_kernels.where(condition, x, y, new_like(home, dtype, "C", shape))


def _clip(
    home: USMArray,
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
    **options: Any,
) -> Any:
    a = as_array(a, home)
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if a.dtype.kind in "iu":  # a Python integer may lie beyond the dtype
        low = None if type(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(a.dtype).max else high
    bounds = [miniature(operand(each, home)) for each in (low, high)]
    options.setdefault("dtype", np.clip(miniature(a), *bounds).dtype)
    if high is None:
        return np.maximum(a, a if low is None else low, out=out, **options)
    return np.minimum(
        a if low is None else np.maximum(a, low, dtype=options["dtype"]), high, out=out, **options
    )


def _by_mode(indices: USMArray, extent: int, mode: str) -> Any:
    indices = indices.astype(np.intp, casting="same_kind", copy=False)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if mode == "raise":
        return indices
    return indices % extent if mode == "wrap" else indices.clip(0, extent - 1)


def _indices(given: Any, home: USMArray) -> USMArray:
    return as_array(np.empty(np.shape(given), np.intp) if not np.size(given) else given, home)


def _take(
    home: USMArray, a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise"
) -> Any:
    a = as_array(a, home)
    a, axis = (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    chosen = _by_mode(_indices(indices, home), a.shape[axis], mode)
    result = a[(*[slice(None)] * axis, chosen.ravel())]
    shape = a.shape[:axis] + chosen.shape + a.shape[axis + 1 :]
    return stored(as_scalar(result.reshape(shape)), out)


def _put(home: USMArray, a: USMArray, ind: Any, v: Any, mode: str = "raise") -> None:
    chosen = _by_mode(_indices(ind, home).ravel(), a.size, mode)
    if np.size(v):
        dense = a if a.flags.c_contiguous else a.copy()
        dense.ravel()[chosen] = np.resize(as_array(v, home), chosen.size)
        a[...] = dense


def _along_axis(arr: USMArray, indices: USMArray, axis: int) -> tuple:
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    axis = normalize_axis_index(axis, arr.ndim)
    others = np.ix_(*(range(1 if n == axis else extent) for n, extent in enumerate(arr.shape)))
    return (*others[:axis], indices, *others[axis + 1 :])


def _take_along_axis(home: USMArray, arr: USMArray, indices: Any, axis: Any = -1) -> Any:
    arr, axis = (arr.ravel(), 0) if axis is None else (arr, axis)
    return arr[_along_axis(arr, indices, axis)]


def _put_along_axis(home: USMArray, arr: USMArray, indices: Any, values: Any, axis: Any) -> None:
    if axis is None:
        _put(home, arr, indices, np.broadcast_to(as_array(values, home), indices.shape))
    else:
        arr[_along_axis(arr, indices, axis)] = values


def _compress(home: USMArray, condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return _take(home, a, np.nonzero(as_array(condition, home))[0], axis, out)


def _delete(home: USMArray, arr: Any, obj: Any, axis: Any = None) -> Any:
    arr = as_array(arr, home)
    is_kept = np.ones_like(arr, bool, shape=arr.size if axis is None else arr.shape[axis])
    is_kept[list(obj) if isinstance(obj, tuple) else obj] = False
    return _compress(home, is_kept, arr, axis)


def _choose(home: USMArray, a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    dtype = np.result_type(*(operand(each, home) for each in choices))
    a, *choices = np.broadcast_arrays(*(as_array(each, home) for each in (a, *choices)))
    chosen = _by_mode(a, len(choices), mode)
    if ((chosen < 0) | (chosen >= len(choices))).any():
        raise ValueError("invalid entry in choice array")
    stacked = np.stack([each.astype(dtype, copy=False) for each in choices])
    return stored(np.take_along_axis(stacked, chosen[None], 0)[0], out)


def _array_equal(home: USMArray, a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a1, a2 = as_array(a1, home), as_array(a2, home)
    if a1.shape != a2.shape:
        return False
    return bool(((a1 == a2) | ((a1 != a1) & (a2 != a2)) if equal_nan else a1 == a2).all())


def _array_equiv(home: USMArray, a1: Any, a2: Any) -> bool:
    try:
        a1, a2 = np.broadcast_arrays(as_array(a1, home), as_array(a2, home))
    except ValueError:
        return False
    return _array_equal(home, a1, a2)


def _allclose(home: USMArray, *args: Any, **kwargs: Any) -> bool:
    return bool(np.isclose(*args, **kwargs).all())


def _dot(home: USMArray, a: Any, b: Any, out: Any = None) -> Any:
    a, b = as_array(a, home), as_array(b, home)
    if not a.ndim or not b.ndim:
        return stored(a * b, out)
    return stored(a @ b if b.ndim <= 2 else np.tensordot(a, b, (-1, -2)), out)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    b = b * 1.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | ((a != a) & (b != b)) if equal_nan else close


def _round(home: USMArray, a: Any, decimals: int = 0, out: Any = None) -> Any:
    """NumPy's steps, which decide the last digit."""
    a, scale = as_array(a, home), 10.0 ** abs(decimals)
    if a.dtype.kind in "iu" and decimals >= 0:
        result = a.copy()
    elif a.dtype.kind == "c":
        result = np.empty_like(a)
        result.real, result.imag = np.round(a.real, decimals), np.round(a.imag, decimals)
    elif not decimals:
        result = np.rint(a)
    else:
        result = np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale
        result = result.astype(a.dtype, copy=False)
    return stored(as_scalar(result), out)


COMPOSED: dict[Callable, Callable] = {
    np.astype: _astype,
    np.ndarray.astype: _astype,
    np.where: _where,
    np.dot: _dot,
    np.clip: _clip,
    np.round: _round,
    np.take: _take,
    np.put: _put,
    np.take_along_axis: _take_along_axis,
    np.put_along_axis: _put_along_axis,
    np.compress: _compress,
    np.delete: _delete,
    np.choose: _choose,
    np.array_equal: _array_equal,
    np.array_equiv: _array_equiv,
    np.allclose: _allclose,
}
"""Each takes an array that says where to work, and then NumPy's arguments."""

WITHOUT_LIBRARY: dict[Callable, Callable] = {
    np.isclose: _isclose,
    np.count_nonzero: lambda a, **options: np.sum(a.astype(bool), dtype=np.intp, **options),
    np.ptp: lambda a, **options: np.subtract(a.max(**options), a.min(**options)),
}
