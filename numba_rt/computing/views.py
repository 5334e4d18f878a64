"""Functions that read no element, and copies. They need no library, and a capture takes them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import sliding_window_view

from ..runtime import creation
from ..runtime.array import USMArray
from ..runtime.layout import Layout, address_of, numpy_view, order_of
from .operands import arrays_in, as_scalar, mapped, measure, uploaded

# Each takes its arrays by position, and makes views of them or tells of their shapes and dtypes.
_OF_LAYOUTS = (
    np.transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.matrix_transpose, np.squeeze,
    np.expand_dims, np.broadcast_to, np.flip, np.fliplr, np.flipud, np.rot90, np.diagonal,
    np.split, np.array_split, np.hsplit, np.vsplit, np.dsplit, np.real,
    np.linalg.diagonal, np.linalg.matrix_transpose, sliding_window_view,
    np.ndarray.transpose, np.ndarray.view,
)  # fmt: skip
_OF_MANY_LAYOUTS = (
    np.atleast_1d, np.atleast_2d, np.atleast_3d, np.broadcast_arrays, np.shape, np.ndim, np.size,
    np.result_type, np.can_cast, np.common_type, np.iscomplexobj, np.isrealobj, np.shares_memory,
    np.may_share_memory, np.tril_indices_from, np.triu_indices_from, np.diag_indices_from,
)  # fmt: skip


def _layout_of(array: USMArray) -> np.ndarray:
    return array._layout.view(np.ndarray)


def _over(array: USMArray, layout: np.ndarray) -> USMArray:
    """The part of `array` that `layout` describes. It keeps nothing that `layout` does."""
    place = address_of(layout), layout.shape, layout.dtype, layout.strides
    return array._part(numpy_view(*place, readonly=not layout.flags.writeable).view(Layout))


def view_within(layout: np.ndarray, arrays: list[USMArray]) -> USMArray | None:
    """None unless `layout` has elements, and they lie in one of the arrays."""
    start, end = byte_bounds(layout)
    for array in arrays if layout.size else ():
        first, last = byte_bounds(array._layout)
        if array.size and first <= start and end <= last:
            return _over(array, layout)
    return None


def _read(value: Any) -> Any:
    return value.to_numpy() if isinstance(value, USMArray) else value


def _of_layout(function: Callable, /, *args: Any, **kwargs: Any) -> Any:
    """Later arguments are axes and places, which the host needs."""
    if not args:
        args = (
            kwargs.pop(
                next(name for name in ("a", "m", "x", "ary", "array", "val") if name in kwargs)
            ),
        )
    array, (rest, kwargs) = args[0], mapped(_read, (args[1:], kwargs))
    if not isinstance(array, USMArray):
        return function(array, *rest, **kwargs)
    if function is np.flip and not array.ndim:  # NumPy would read the element
        return array[()]
    measure([array])
    return mapped(functools.partial(_over, array), function(_layout_of(array), *rest, **kwargs))


def _of_layouts(function: Callable, /, *args: Any, **kwargs: Any) -> Any:
    arrays = arrays_in((args, kwargs))
    measure(arrays)
    layouts, options = mapped(
        lambda each: _layout_of(each) if isinstance(each, USMArray) else each, (args, kwargs)
    )
    result = function(*layouts, **options)
    if function not in (np.atleast_1d, np.atleast_2d, np.atleast_3d, np.broadcast_arrays):
        return result
    each_one = result if isinstance(result, tuple) else (result,)
    views = tuple(
        _over(given, _unwarned(layout, given)) if isinstance(given, USMArray) else layout
        for given, layout in zip(args, each_one, strict=True)
    )
    return views if isinstance(result, tuple) else views[0]


def _unwarned(layout: np.ndarray, given: USMArray) -> np.ndarray:
    """NumPy warns of any write to an array that it has broadcast, and here that is an error."""
    is_broadcast = any(n > 1 and not s for n, s in zip(layout.shape, layout.strides, strict=True))
    view = layout.view()
    # Setting the flag ends the warning, which even reading it would give.
    view.flags.writeable = given.flags.writeable and bool(layout.size) and not is_broadcast
    return view


def _order(array: USMArray, order: str | None, default: str) -> str:
    """ "C" or "F". NumPy's "K" counts as its "A"."""
    order = (order or default).upper()
    return order_of(array._layout) if order in ("A", "K") else order


def new_like(
    array: USMArray, dtype: Any = None, order: str | None = "K", shape: Any = None
) -> USMArray:
    measure([array])
    return creation.empty(
        array.shape if shape is None else shape,
        array.dtype if dtype is None else dtype,
        order=_order(array, order, "K"),
        usm_type=array.usm_type,
        queue=array.queue,
    )


def _empty_like(
    prototype: USMArray,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: None = None,
) -> USMArray:
    return new_like(prototype, dtype, order, shape)


def _full_like(a: USMArray, fill_value: Any, *args: Any, **kwargs: Any) -> USMArray:
    result = _empty_like(a, *args, **kwargs)
    result[...] = fill_value
    return result


def _zeros_like(a: USMArray, *args: Any, **kwargs: Any) -> USMArray:
    return _full_like(a, 0, *args, **kwargs)


def _ones_like(a: USMArray, *args: Any, **kwargs: Any) -> USMArray:
    return _full_like(a, 1, *args, **kwargs)


def _copy(a: USMArray, order: str | None = "K", subok: bool = False) -> USMArray:
    return _full_like(a, a, order=order)


def _copy_method(a: USMArray, order: str | None = "C") -> USMArray:
    result = _copy(a, order or "C")
    return as_scalar(result) if a._is_scalar else result


def _reshape(
    a: USMArray, shape: Any, order: str | None = "C", *, copy: bool | None = None
) -> USMArray:
    measure([a])
    order = _order(a, order, "C")
    if not copy:
        try:
            return a._part(a._layout.reshape(shape, order=order, copy=False))  # type: ignore[call-overload]
        except ValueError:
            if copy is not None:
                raise
    shape = np.broadcast_to(False, a.size).reshape(shape).shape  # refuses one of another size
    return _reshape(_copy(a, order), shape, order, copy=False)


def _ravel(a: USMArray, order: str | None = "C", *, copy: bool = False) -> USMArray:
    if order in ("K", "k"):
        a, order = a.transpose(np.argsort(-np.abs(a.strides), stable=True)), "C"
    order = _order(a, order, "C")
    return _reshape(a, -1, order, copy=copy or not a.flags[order])


def moved_axes(array: USMArray, source: Any, destination: Any) -> USMArray:
    return _of_layout(np.moveaxis, array, source, destination)


def _unstack(x: USMArray, /, *, axis: int = 0) -> tuple[USMArray, ...]:
    return tuple(moved_axes(x, axis, 0))


def _imag(val: USMArray) -> USMArray:
    if val.dtype.kind == "c":
        return _of_layout(np.imag, val)
    zero = _zeros_like(val, shape=())
    return as_scalar(zero) if val._is_scalar else np.broadcast_to(zero, val.shape)  # type: ignore[return-value]


def _conjugate(a: USMArray) -> Any:
    return np.conjugate(a) if a.dtype.kind == "c" else a


def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    """It is a copy, so it may go from one device to another."""
    dst, source = creation.asarray(dst), creation.view_of(src)
    np.copyto(np.empty(np.shape(src), dst.dtype) if source is None else np.empty(0, dst.dtype),
              src if source is None else np.empty(0, source.dtype), casting)  # fmt: skip
    if where is True:
        dst[...] = src
    else:
        dst[...] = np.where(where, _full_like(dst, src), dst)


def made_beside(like: USMArray, function: Callable, args: tuple, kwargs: dict) -> USMArray:
    """What a creation function gives with `like=`."""
    return uploaded(function(*args, **kwargs), like)


def is_basic(key: Any) -> bool:
    """Whether it gives a view. A key that is no tuple names fields."""
    return not isinstance(key, tuple) or not arrays_in(key)


def indexed(function: Callable, array: USMArray, key: Any, *value: Any) -> Any:
    """`operator.getitem` or `setitem` with fields, or with integers that were 0-d arrays."""
    if not isinstance(key, tuple):
        array, key = _over(array, _layout_of(array)[key]), ...
    return function(array, key, *value)


def as_words(array: USMArray) -> USMArray:
    """Elements of a dtype that a library may lack, as rows of unsigned integers."""
    if array.dtype.kind in "biufc":
        return array
    size = math.gcd(8, array.itemsize, address_of(array._layout), *array.strides)
    return array[..., None].view(f"u{size}")


def from_words(words: USMArray, dtype: np.dtype) -> USMArray:
    return words if words.dtype == dtype else words.copy().view(dtype)[..., 0]


def check_writable(array: USMArray | None, role: str) -> None:
    if array is not None and not array.flags.writeable:
        raise ValueError(f"{role} is read-only")


FUNCTIONS: dict[Callable, Callable] = {
    **{function: functools.partial(_of_layout, function) for function in _OF_LAYOUTS},
    **{function: functools.partial(_of_layouts, function) for function in _OF_MANY_LAYOUTS},
    np.empty_like: _empty_like,
    np.zeros_like: _zeros_like,
    np.ones_like: _ones_like,
    np.full_like: _full_like,
    np.copy: _copy,
    np.copyto: _copyto,
    np.ndarray.copy: _copy_method,
    np.reshape: _reshape,
    np.ravel: _ravel,
    np.ndarray.flatten: functools.partial(_ravel, copy=True),
    np.unstack: _unstack,
    np.imag: _imag,
    np.ndarray.conjugate: _conjugate,
}
