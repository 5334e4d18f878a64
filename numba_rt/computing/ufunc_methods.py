"""`reduce`, `accumulate`, `outer` and `at` on a device, whose library has none of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..backend_api.library import Declined
from ..runtime.array import USMArray
from . import indexing, reductions, ufuncs, with_kernels
from .operands import as_array
from .views import check_writable

_REDUCTIONS: dict[np.ufunc, Callable] = {ufunc: f for f, ufunc in reductions.UFUNCS.items()}
_SCANS: dict[np.ufunc, Callable] = {np.add: np.cumsum, np.multiply: np.cumprod}
_ASSOCIATIVE = (
    *_REDUCTIONS, np.fmin, np.fmax, np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.logical_xor,
    np.gcd, np.lcm, np.hypot, np.logaddexp, np.logaddexp2,
)  # fmt: skip


def _check_associative(ufunc: np.ufunc) -> None:
    if ufunc not in _ASSOCIATIVE:
        raise Declined(f"{ufunc.__name__} is not associative, so each step waits for the last")


def _single(out: Any) -> Any:
    return out[0] if isinstance(out, tuple) else out


def _reduce(
    ufunc: np.ufunc,
    home: USMArray,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    **options: Any,
) -> Any:
    _check_associative(ufunc)
    array = as_array(array, home)
    options |= {"axis": axis if array.ndim else None}
    options |= {} if dtype is None else {"dtype": dtype}
    function = _REDUCTIONS.get(ufunc)
    if function and (dtype is None or ufunc in _SCANS):
        return function(array, out=_single(out), **options)
    return reductions.stored(reductions.reduce(ufunc.reduce, array, options), _single(out))


def _accumulate(
    ufunc: np.ufunc, home: USMArray, array: Any, axis: int = 0, dtype: Any = None, out: Any = None
) -> Any:
    """Each round doubles the number of elements that a result covers."""
    _check_associative(ufunc)
    array = as_array(array, home)
    dtype = ufunc.accumulate(reductions.miniature(array), axis, dtype).dtype
    if ufunc in _SCANS:
        return _SCANS[ufunc](array, axis, dtype, _single(out))
    result, reach = array.astype(dtype), 1
    line = np.moveaxis(result, normalize_axis_index(axis or 0, array.ndim), 0)
    while reach < len(line):
        line[reach:] = ufunc(line[:-reach], line[reach:])
        reach *= 2
    return reductions.stored(result, _single(out))


def _outer(ufunc: np.ufunc, home: USMArray, a: Any, b: Any, /, **options: Any) -> Any:
    a, b = as_array(a, home), as_array(b, home)
    return ufunc(a[(..., *[None] * b.ndim)], b, **options)


def _at(ufunc: np.ufunc, home: USMArray, a: USMArray, key: Any, /, *values: Any) -> None:
    check_writable(a, "output array")
    values = tuple(as_array(each, home) for each in values)  # NumPy takes a number as an array too
    loop = ufuncs.loop_of(ufunc, [a, *values], (None,), {})
    if not with_kernels.has(ufunc, loop) or loop[0] != loop[-1]:
        raise Declined(f"kernels cannot apply {ufunc.__name__} to {a.dtype}")
    places = indexing.places(a, key)
    operands: Any = (
        np.broadcast_to(each.astype(dtype), places.shape).ravel()
        for each, dtype in zip(values, loop[1:], strict=False)
    )
    dense = a if a.flags.c_contiguous else a.copy()
    with_kernels.update_in_order(ufunc, dense.ravel(), places.ravel(), *operands)
    a[...] = dense


def _reduceat(*args: Any, **kwargs: Any) -> None:
    raise Declined("only NumPy has it. numba_rt.reduce takes segments")


METHODS: dict[str, Callable] = {
    "reduce": _reduce,
    "accumulate": _accumulate,
    "outer": _outer,
    "at": _at,
    "reduceat": _reduceat,
}
