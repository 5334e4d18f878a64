"""`copy`, `to_device` and slice assignment. csrc/core/transfer.c routes them."""

import datetime
import numbers
from typing import Any

import numpy as np

from .. import _core
from ..base.dtypes import is_date
from ..base.untraced import untraced
from ..errors import ArgumentError, LaunchError
from .array import USMArray, assign
from .creation import asarray, filled, view_of
from .event import Event
from .queue import choose_queue


@untraced
def copy(dst: Any, src: Any, *, depends_on: Any = ()) -> Event:
    """Start copying `src` to `dst`, after `depends_on` and both arrays' pending work.

    They have one dtype, and may have any strides, lie on any devices and overlap. `src` is
    broadcast to the shape of `dst`; it may be a number too.
    """
    return _core.copy(*checked_sides(dst, src), depends_on, False)


def _is_element(value: object, dtype: np.dtype) -> bool:
    is_written_date = is_date(dtype) and isinstance(value, str | datetime.date | datetime.timedelta)
    return is_written_date or isinstance(value, numbers.Number | np.generic)


def _is_list_of_rows(value: Any) -> bool:
    is_filled = isinstance(value, list | tuple) and bool(value)
    return is_filled and all(isinstance(row, USMArray) and row.ndim for row in value)


@assign.implement
def _assign(dst: USMArray, value: Any) -> None:
    if _is_element(value, dst.dtype) and dst._layout.flags.writeable:
        filled(dst, value)
    elif _is_list_of_rows(value):
        _assign(dst, np.stack(value))
    elif (source := view_of(value)) is None:
        _core.copy(*checked_sides(dst, value), (), True)
    elif not (dst._layout.flags.writeable and _core.is_view_of(source, dst)):  # as in `x[1:] += 1`
        _core.copy(*checked_sides(dst, _fitted(source, dst)), (), True)


def _fitted(source: USMArray, dst: USMArray) -> USMArray:
    """NumPy's assignment casts, and drops leading axes of one element."""
    while source.ndim > dst.ndim and len(source) == 1:
        source = source[0, ...]
    if source.dtype == dst.dtype:
        return source
    if _core.active_capture() and source.device is not dst.device:  # its kernels have one device
        source = to_device(source, queue=dst.queue)
    return source.astype(dst.dtype)


@untraced
def to_device(
    array: Any, *, device: object = None, queue: object = None, usm_type: str = "device"
) -> USMArray:
    """A copy of an array or a nested list, with the same dtype, shape and C or F order."""
    home = choose_queue(device, queue)
    source = view_of(array)
    if source is not None and (capture := _core.active_capture()):
        capture.measure(source)
    return (asarray(np.array(array)) if source is None else source)._copied(home, usm_type)


def checked_sides(dst: Any, src: Any) -> tuple[USMArray, USMArray]:
    destination, source = asarray(dst), view_of(src)
    if source is None:
        if not _is_element(src, destination.dtype) and not isinstance(src, list | tuple | range):
            raise ArgumentError(
                f"copy: src is a {type(src).__name__}, not an array, list or number"
            )
        source = asarray(np.array(src, destination.dtype))
    is_writable = destination._layout.flags.writeable
    if destination._is_scalar and not is_writable:
        raise LaunchError(
            "copy: dst is a read-only number, as a[i] is: for a view of that element, "
            "write a[i, ...]"
        )
    if destination.dtype != source.dtype or not is_writable:
        raise LaunchError(
            f"copy: {'the dtypes differ' if is_writable else 'dst is read-only'}: "
            f"dst is {destination.dtype} of shape {destination.shape}, "
            f"and src is {source.dtype} of shape {source.shape}"
        )
    return destination, source
