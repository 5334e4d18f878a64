"""Making USM arrays.

Every constructor takes `order` ("C" or "F"), `usm_type` ("device", "shared" or "host") and
either `device` or `queue`. The `_like` forms default to those of the array that they are given.
"""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from ..backend_api.dlpack_structs import CPU
from ..backend_api.interop import ForeignArray
from ..backend_api.registry import interop_answer
from ..base.dtypes import is_date, is_scalar, numpy_dtype
from ..base.untraced import untraced
from ..errors import ArgumentError
from . import dlpack
from .array import USMArray, allocate, lender_of
from .jax_arrays import refuse_unless_viewable
from .layout import address_of, numpy_view, order_of
from .queue import choose_queue, shared_queue
from .tensors import is_tensor, outline_of_tensor, view_of_tensor


class StandIn:
    """Something that is taken for an array, and says which each time that it is used."""

    def _as_array(self) -> USMArray:
        raise NotImplementedError


def dtype_problem(dtype: np.dtype) -> str | None:
    """Why kernels cannot use this dtype, or None."""
    if not dtype.isnative:
        return f"the byte-swapped dtype {dtype.str!r} (astype(dtype.newbyteorder('=')) converts it)"
    if dtype.names:
        return next(filter(None, (dtype_problem(dtype[name].base) for name in dtype.names)), None)
    if is_scalar(dtype):
        return None
    if is_date(dtype):
        plain = f"{dtype.char}8[{np.datetime_data(dtype)[0]}]"
        return f"the dtype {dtype}, whose unit is a multiple (astype({plain!r}) converts it)"
    return (
        f"the dtype {dtype} (use bool, integers, float16/32/64, bfloat16, complex64/128, "
        "datetime64, timedelta64 or records of them)"
    )


def _checked_dtype(dtype: Any) -> np.dtype:
    checked = numpy_dtype(dtype)
    if problem := dtype_problem(checked):
        raise ArgumentError(f"a USMArray cannot have {problem}")
    return checked


def _checked_shape(shape: Any) -> tuple[int, ...]:
    extents = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    if any(extent < 0 for extent in extents):
        raise ValueError(f"the shape {extents} has a negative extent")
    return extents


@untraced
def empty(
    shape: Any,
    dtype: DTypeLike | None = None,
    *,
    order: str = "C",
    usm_type: str = "device",
    device: object = None,
    queue: object = None,
) -> USMArray:
    """A new array whose elements are not set. The default dtype is float64."""
    extents, item = _checked_shape(shape), _checked_dtype(dtype)
    return allocate(choose_queue(device, queue), extents, item, order, usm_type)


@untraced
def full(shape: Any, value: Any, dtype: DTypeLike | None = None, **options: Any) -> USMArray:
    """A new array filled with one value. The default dtype is NumPy's for that value."""
    if dtype is None:
        dtype = (value if isinstance(value, USMArray) else np.asarray(value)).dtype
    return filled(empty(shape, dtype, **options), value)


@untraced
def zeros(shape: Any, dtype: DTypeLike | None = None, **options: Any) -> USMArray:
    """A new array of zeros."""
    return filled(empty(shape, dtype, **options), 0)


@untraced
def ones(shape: Any, dtype: DTypeLike | None = None, **options: Any) -> USMArray:
    """A new array of ones."""
    return filled(empty(shape, dtype, **options), 1)


@untraced
def empty_like(
    array: Any,
    dtype: DTypeLike | None = None,
    *,
    order: str | None = None,
    usm_type: str | None = None,
    device: object = None,
    queue: object = None,
) -> USMArray:
    """A new array that a kernel can take together with `array`. Its elements are not set."""
    like = asarray(outline_of_tensor(array) if is_tensor(array) else array)
    if capture := _core.active_capture():
        capture.measure(like)
    return empty(
        like.shape,
        like.dtype if dtype is None else dtype,
        order=order or order_of(like._layout),
        usm_type=usm_type or ("device" if isinstance(array, np.ndarray) else like.usm_type),
        queue=choose_queue(device, queue, fallback=like.queue),
    )


@untraced
def full_like(array: Any, value: Any, dtype: DTypeLike | None = None, **options: Any) -> USMArray:
    """A new array like `array`, filled with one value."""
    return filled(empty_like(array, dtype, **options), value)


@untraced
def zeros_like(array: Any, dtype: DTypeLike | None = None, **options: Any) -> USMArray:
    """A new array of zeros like `array`."""
    return full_like(array, 0, dtype, **options)


@untraced
def ones_like(array: Any, dtype: DTypeLike | None = None, **options: Any) -> USMArray:
    """A new array of ones like `array`."""
    return full_like(array, 1, dtype, **options)


def filled(array: USMArray, value: Any) -> USMArray:
    if np.ndim(value):
        raise ValueError(f"the fill value must be a scalar, not of shape {np.shape(value)}")
    if isinstance(value, USMArray):
        array[...] = value
    else:
        _core.fill(array, np.full((), value, array.dtype).tobytes())
    return array


def view_of(obj: object) -> USMArray | None:
    """`asarray`, or None for what is no array."""
    if isinstance(obj, USMArray):
        return obj
    if isinstance(obj, StandIn):
        return obj._as_array()
    if isinstance(obj, np.ma.MaskedArray):
        raise ArgumentError("a USMArray cannot view a masked array: pass its .data and .mask")
    if isinstance(obj, np.ndarray):
        _checked_dtype(obj.dtype)
        return USMArray._of_numpy(np.asarray(obj))
    if is_tensor(obj):
        return view_of_tensor(obj, _view_of_dlpack)
    for ask in (_core.view_dpnp, _view_of_backends, _view_of_dlpack):
        if (view := ask(obj)) is not None:
            _checked_dtype(view.dtype)
            return view
    return None


def _view_of_backends(obj: object) -> USMArray | None:
    found = interop_answer(lambda interop: interop.view_array(obj, shared_queue))
    if found is None:
        return None
    layout = numpy_view(
        found.address, found.shape, found.dtype, found.strides, readonly=found.readonly
    )
    return USMArray._borrowing(obj, layout, shared_queue(found.queue), found.usm_type)


def _view_of_dlpack(obj: Any) -> USMArray | None:
    refuse_unless_viewable(obj)
    if not hasattr(obj, "__dlpack_device__"):
        return None
    type_, number = map(int, obj.__dlpack_device__())
    device = type_, number
    stream = interop_answer(lambda interop: interop.dlpack_queue(device, None))
    if stream is None and type_ != CPU[0]:
        raise ArgumentError(
            f"a {type(obj).__name__} is on DLPack's device {device}, which is none of ours"
        )
    layout, manager = dlpack.take(obj, stream)
    if (lender := lender_of(manager)) is not None:
        return USMArray._borrowing(layout.base, layout, lender.queue, lender.usm_type)
    if stream is None:
        return USMArray._of_numpy(layout)
    native = interop_answer(lambda interop: interop.dlpack_queue(device, manager))
    queue, usm_type = shared_queue(native), "device"
    if layout.size and queue._interop:
        usm_type = queue._interop.usm_type_at(address_of(layout), native)
    return USMArray._borrowing(layout.base, layout, queue, usm_type)


@untraced
def asarray(obj: object) -> USMArray:
    """A view, with no copy, of a tensor, or of a NumPy, dpnp, SYCL or DLPack array."""
    view = view_of(obj)
    if view is None:
        raise ArgumentError(
            f"a {type(obj).__name__} is not an array that can be viewed; to_device makes a copy"
        )
    return view


def as_foreign(view: USMArray) -> ForeignArray:
    layout = view._layout
    place = view.queue._native, view.usm_type, address_of(layout)
    return ForeignArray(*place, view.shape, view.dtype, view.strides, not layout.flags.writeable)


def view_like(owner: object, view: USMArray) -> object:
    """What compiled code returns for a view of an argument."""
    interop = view.queue._interop
    theirs = interop and interop.array_like(owner, as_foreign(view))
    return view if theirs is None else theirs


def array_of_class(class_: int, view: USMArray, address: int, size: int) -> object:
    """What it returns for a new array, in `size` bytes at `address`. All classes are dpnp's."""
    queue = view.queue
    if queue.sycl_queue is None or queue._interop is None:
        return view
    theirs = queue._interop.array_of_class(class_, as_foreign(view), address, size, view)
    shared_queue(queue.sycl_queue)
    return theirs
