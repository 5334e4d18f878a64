"""A ufunc on a device. NumPy chooses the dtypes and raises its errors, given empty arrays."""

from typing import Any

import numpy as np

from ..backend_api.library import Declined
from ..base.dtypes import is_half
from ..runtime.array import USMArray
from . import with_kernels, with_library
from .operands import NUMBERS, as_scalar, shape_of, uploaded
from .views import check_writable, new_like

_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_FOR_DTYPES = ("dtype", "signature", "casting")


def apply(ufunc: np.ufunc, args: tuple, options: dict, home: USMArray) -> Any:
    options = dict(options)
    given = options.pop("out", args[ufunc.nin :])
    outs = (*(given if isinstance(given, tuple) else (given,)), None, None)[: ufunc.nout]
    inputs = [operand(each, home) for each in args[: ufunc.nin]]
    mask = operand(options.pop("where", True), home)
    for out in outs:
        check_writable(out, "output array")
    if ufunc.signature:
        results = _product(ufunc, inputs, outs, options, home)
    else:
        results = _elementwise(ufunc, inputs, outs, mask, options, home)
    finished = tuple(
        _finished(result, out, mask, options.get("order"))
        for result, out in zip(results, outs, strict=True)
    )
    return finished if ufunc.nout > 1 else finished[0]


def operand(value: Any, home: USMArray) -> Any:
    return uploaded(value, home) if isinstance(value, list | tuple | range) else value


def _stand_in(value: Any, ndim: int = 1) -> Any:
    return np.empty((0,) * ndim, value.dtype) if isinstance(value, USMArray) else value


def loop_of(ufunc: np.ufunc, inputs: list, outs: tuple, options: dict) -> tuple[np.dtype, ...]:
    """The dtypes in which NumPy would compute."""
    chosen = {name: options[name] for name in _FOR_DTYPES if options.get(name) is not None}
    ndim = 2 if ufunc.signature else 1
    with np.errstate(all="ignore"):
        ufunc(*(_stand_in(each, ndim) for each in inputs), **chosen)
    if "dtype" in chosen:
        chosen["signature"] = (None,) * ufunc.nin + (np.dtype(chosen.pop("dtype")),) * ufunc.nout
    kinds = [
        type(each) if type(each) in (int, float, complex) else np.asarray(_stand_in(each)).dtype
        for each in inputs
    ]
    stored = [None if out is None else out.dtype for out in outs]
    return ufunc.resolve_dtypes((*kinds, *stored), **chosen)


def _converted(value: Any, dtype: np.dtype) -> Any:
    if isinstance(value, USMArray):
        return value if value.dtype == dtype else value.astype(dtype)
    with np.errstate(all="ignore"):
        return dtype.type(value) if type(value) in NUMBERS else np.asarray(value).astype(dtype)[()]


def _is_constant(ufunc: np.ufunc, inputs: list) -> bool:
    """Whether it compares an array with what none of its elements can be, as `bytes < 300` does."""
    if ufunc not in _COMPARISONS or all(isinstance(each, USMArray) for each in inputs):
        return False
    array, other = inputs if isinstance(inputs[0], USMArray) else inputs[::-1]
    if type(other) is int and getattr(array, "dtype", np.dtype(float)).kind in "iu":
        return not np.iinfo(array.dtype).min <= other <= np.iinfo(array.dtype).max
    return other is None


def _elementwise(
    ufunc: np.ufunc, inputs: list, outs: tuple, mask: Any, options: dict, home: USMArray
) -> tuple[USMArray, ...]:
    shape = np.broadcast_shapes(*map(shape_of, (*inputs, mask)))
    for out in outs:
        if out is not None and np.broadcast_shapes(shape, out.shape) != out.shape:
            raise ValueError(
                f"non-broadcastable output operand with shape {out.shape} "
                f"doesn't match the broadcast shape {shape}"
            )
    if _is_constant(ufunc, inputs):
        zeros = (np.zeros((), x.dtype) if isinstance(x, USMArray) else x for x in inputs)
        return (np.full_like(home, ufunc(*zeros), bool, "C", shape=shape),)  # type: ignore[return-value]
    loop = loop_of(ufunc, inputs, outs, options)
    if any(dtype.kind in "OSUT" for dtype in loop):
        raise Declined("its operands must be arrays and numbers")
    shape = np.broadcast_shapes(*map(shape_of, inputs))
    inputs = [_converted(each, dtype) for each, dtype in zip(inputs, loop, strict=False)]
    if not any(isinstance(each, USMArray) for each in inputs):
        inputs[0] = uploaded(inputs[0], home)
    dtypes, out = loop[ufunc.nin :], outs[0]
    is_direct = len(outs) == 1 and out is not None and mask is True
    if not (is_direct and (out.shape, out.dtype) == (shape, dtypes[0])):
        out = None
    try:
        results = with_library.run(ufunc, tuple(inputs), {} if out is None else {"out": out}, home)
    except Declined:
        if not with_kernels.has(ufunc, loop):
            raise
        made = [new_like(home, dtype, "C", shape) if out is None else out for dtype in dtypes]
        return with_kernels.elementwise(ufunc, inputs, made)
    results = results if ufunc.nout > 1 else (results,)
    return tuple(map(_converted, results, dtypes))


def _product(
    ufunc: np.ufunc, inputs: list, outs: tuple, options: dict, home: USMArray
) -> tuple[USMArray, ...]:
    """`matmul` and its kin."""
    if not all(map(np.ndim, inputs)):
        raise ValueError(f"{ufunc.__name__}: an operand has no dimensions")
    *dtypes, dtype = loop_of(ufunc, inputs, outs, options)
    a, b = map(_converted, inputs, dtypes)
    if is_half(dtype):  # NumPy sums them in float32
        a, b = a.astype(np.float32), b.astype(np.float32)
    axes = {name: options[name] for name in ("axes", "axis", "keepdims") if name in options}
    try:
        result = with_library.run(ufunc, (a, b), axes, home)
    except Declined:
        if axes or ufunc is not np.matmul or not with_kernels.has(np.multiply, dtypes):
            raise
        result = with_kernels.matmul(a, b)
    if outs[0] is not None and outs[0].shape != result.shape:
        raise ValueError(f"{ufunc.__name__}: out has the shape {outs[0].shape}, not {result.shape}")
    return (result.astype(dtype, copy=False),)


def _finished(result: USMArray, out: USMArray | None, mask: Any, order: str | None) -> USMArray:
    if out is None:
        if (shape := np.broadcast_shapes(result.shape, shape_of(mask))) != result.shape:
            result = np.broadcast_to(result, shape).copy()  # type: ignore[assignment]
        is_ordered = order not in ("C", "F") or result.flags[order]
        return as_scalar(result if is_ordered else result.copy(order))
    if result is not out:
        result = result.astype(out.dtype, copy=False)
        out[...] = result if mask is True else np.where(mask, result, out)
    return out
