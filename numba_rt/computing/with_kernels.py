"""Work for the kernels that `@dpjit` makes. Any device runs them, and a capture records them.

Operands have the dtype in which to compute, and their shapes have been checked.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import prange

from ..base.dtypes import kind_of
from ..offload.dispatcher import dpjit
from ..offload.operations import UFUNC_NAMES
from ..runtime.array import USMArray
from .views import new_like

_UFUNCS = frozenset(getattr(np, name) for name in UFUNC_NAMES)


def _rint(x: USMArray) -> tuple:
    """Floats from this size on have no fraction, so adding it rounds."""
    if x.dtype.kind == "c":
        result = np.empty_like(x)
        result.real, result.imag = np.rint(x.real), np.rint(x.imag)
        return (result,)
    x = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
    large, size = 2.0 ** np.finfo(x.dtype).nmant, np.fabs(x)
    return (np.where(size < large, np.copysign(size + large - large, x), x),)


_IN_TERMS_OF_OTHERS: dict[np.ufunc, Callable[..., tuple]] = {
    np.divmod: lambda a, b: (np.floor_divide(a, b), np.remainder(a, b)),
    np.float_power: lambda a, b: (np.power(a, b),),
    np.signbit: lambda x: (np.copysign(1, x) < 0,),
    np.rint: _rint,
}


def takes(dtypes: Sequence[np.dtype]) -> bool:
    return all(kind_of(dtype) in "biufc" and dtype.char not in "gG" for dtype in dtypes)


def has(ufunc: np.ufunc, dtypes: Sequence[np.dtype]) -> bool:
    return (ufunc in _UFUNCS or ufunc in _IN_TERMS_OF_OTHERS) and takes(dtypes)


@functools.cache
def _applying(ufunc: Any) -> Callable:
    def unary(x: Any, out: Any) -> None:
        ufunc(x, out)

    def binary(x: Any, y: Any, out: Any) -> None:
        ufunc(x, y, out)

    return dpjit(unary if ufunc.nin == 1 else binary)


def _flattened(operands: Sequence[Any]) -> Sequence[Any]:
    """Dense arrays of one shape become 1-D, so that one kernel serves all ranks."""
    arrays = [each for each in operands if isinstance(each, USMArray)]
    if all(each.shape == arrays[-1].shape and each.flags.c_contiguous for each in arrays):
        return [each.reshape(-1) if isinstance(each, USMArray) else each for each in operands]
    return operands


def elementwise(ufunc: np.ufunc, inputs: list, outs: list[USMArray]) -> tuple[USMArray, ...]:
    if ufunc in _UFUNCS:
        _applying(ufunc)(*_flattened([*inputs, *outs]))
    else:
        for out, result in zip(outs, _IN_TERMS_OF_OTHERS[ufunc](*inputs), strict=True):
            out[...] = result
    return tuple(outs)


# Not at import: making a dpjit function takes the compiler's lock.
_compiled = functools.cache(dpjit)


def _cast(x: Any, out: Any) -> None:
    out[...] = x.astype(out.dtype)


def cast(x: USMArray, out: USMArray) -> USMArray:
    _compiled(_cast)(*_flattened([x, out]))
    return out


def _where(mask: Any, x: Any, y: Any, out: Any) -> None:
    out[...] = np.where(mask, x, y)


def where(mask: USMArray, x: Any, y: Any, out: USMArray) -> USMArray:
    _compiled(_where)(*_flattened([mask, x, y, out]))
    return out


@functools.cache
def _reducing(function: Any) -> Callable:
    def along_rows(x: Any, out: Any) -> None:
        out[...] = function(x, axis=1)

    return dpjit(along_rows)


def reduce_rows(function: Callable, rows: USMArray, dtype: np.dtype) -> USMArray:
    """`function` is one of `np.sum`, `prod`, `min`, `max`, `mean`, `any` and `all`."""
    out = new_like(rows, dtype, "C", len(rows))
    _reducing(function)(rows, out)
    return out


def _sum_of_products(a: Any, b: Any, out: Any) -> None:
    out[...] = (a * b).sum(axis=3)


def matmul(a: USMArray, b: USMArray) -> USMArray:
    left: Any
    right: Any
    left, right = a if a.ndim > 1 else a[None], b.mT if b.ndim > 1 else b[None]
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"matmul: the shapes {a.shape} and {b.shape} do not fit")
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = (
        np.broadcast_to(each, batch + each.shape[-2:]).reshape(math.prod(batch), *each.shape[-2:])
        for each in (left, right)
    )
    out = new_like(a, None, "C", (len(left), left.shape[1], right.shape[1]))
    _compiled(_sum_of_products)(left[:, :, None], right[:, None], out)
    return out.reshape(batch + a.shape[-2:-1] + b.shape[-1:] * (b.ndim > 1))


@functools.cache
def _updating(ufunc: Any) -> Callable:
    def unary(x: Any, places: Any) -> None:
        for _ in prange(1):
            for i in range(len(places)):
                x[places[i]] = ufunc(x[places[i]])

    def binary(x: Any, places: Any, values: Any) -> None:
        for _ in prange(1):
            for i in range(len(places)):
                x[places[i]] = ufunc(x[places[i]], values[i])

    return dpjit(unary if ufunc.nin == 1 else binary)


def update_in_order(ufunc: np.ufunc, x: USMArray, places: USMArray, *values: USMArray) -> None:
    """`ufunc.at` of 1-D arrays. One work-item does it all, since a place may come again."""
    _updating(ufunc)(x, places, *values)
