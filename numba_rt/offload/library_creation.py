"""NumPy's and dpnp's functions that make arrays, made to put them on a device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..runtime import creation
from ..runtime.array import USMArray
from ..runtime.copying import to_device
from .dpnp_objects import dpnps_queue


def _slices(index: Any) -> Any:
    """A slice may come as the tuple of its bounds, since numba's slices hold only integers."""
    if not isinstance(index, tuple):
        return index
    return tuple(map(_slices, index)) if isinstance(index[0], tuple | slice) else slice(*index)


def mgrid(index: Any) -> Any:
    return np.mgrid[_slices(index)]


def ogrid(index: Any) -> Any:
    return np.ogrid[_slices(index)]


def r_(index: Any) -> Any:
    return np.r_[index] if _first_array(index) is None else np.concatenate(_parts(index))


def c_(index: Any) -> Any:
    if _first_array(index) is None:
        return np.c_[index]
    return np.concatenate([p[:, None] if p.ndim == 1 else p for p in _parts(index)], axis=-1)


def _parts(index: Any) -> list:
    """Those of `np.r_[index]`, which would bring a `USMArray` to the host."""
    given, queue = index if isinstance(index, tuple) else (index,), _first_array(index).queue
    if any(isinstance(part, str) for part in given):
        raise TypeError("np.r_ and np.c_ take no string with USM arrays: use np.concatenate")
    parts = [np.r_[part] if isinstance(part, slice | list | tuple) else part for part in given]
    dtype = np.result_type(*parts)
    return [
        _converted(np.asarray, part, dtype, ndmin=1)
        if isinstance(part, USMArray)
        else to_device(np.array(part, dtype, ndmin=1), queue=queue)
        for part in parts
    ]


def copied(value: Any) -> Any:
    """As a `Creation`, it moves the arrays that a helper has made."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


INDEXED = {"mgrid": mgrid, "ogrid": ogrid, "r_": r_, "c_": c_}
"""Functions in place of NumPy's objects that take a subscript."""
_CONVERSIONS = (np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray, np.array)
_CONSTANTS = {np.empty: None, np.ndarray: None, np.zeros: 0, np.ones: 1}
_CREATING = (
    *_CONVERSIONS, *_CONSTANTS, np.full, np.eye, np.identity, np.tri, np.arange, np.linspace,
    np.logspace, np.geomspace, np.indices, np.diag_indices, np.tril_indices, np.triu_indices,
    np.bartlett, np.blackman, np.hamming, np.hanning, np.kaiser, np.fft.fftfreq, np.fft.rfftfreq,
    *INDEXED.values(),
)  # fmt: skip
_PLACE = ("like", "device", "sycl_queue", "usm_type")


def creates(value: object) -> bool:
    return any(value is function for function in _CREATING)


@dataclass(frozen=True)
class Creation:
    """Stands for one of those functions. `like` is a USM array of the dpjit function.

    NumPy's put their arrays beside it. dpnp's take their usual options, and default to its device.
    """

    function: Callable
    is_dpnps: bool

    def on_host(self, /, *args: Any, **options: Any) -> Any:
        return self.function(*args, **{k: v for k, v in options.items() if k not in _PLACE})

    def leaves_on_host(self, *, has_usm: bool, has_numpy: bool, has_device: bool) -> bool:
        """By its arguments. `np.asarray` of a NumPy array must be that array."""
        keeps_array = has_numpy and self.function in _CONVERSIONS[:-1]
        return not self.is_dpnps and (keeps_array or has_device or not has_usm)

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        like, device, queue, usm_type = (options.pop(name, None) for name in _PLACE)
        source = _first_array([*args, *options.values()])
        if queue is None and device is None and source is not None:
            queue = source.queue
        elif queue is None and self.is_dpnps:
            queue = dpnps_queue(like.device if device is None and like is not None else device)
        place = {"queue": like.queue if queue is None else queue, "usm_type": usm_type or "device"}
        if source is not None and self.function in _CONVERSIONS:
            array = _converted(self.function, *args, **options)
            is_moved = creation.choose_queue(None, place["queue"]) != array.queue
            is_moved |= usm_type not in (None, array.usm_type)
            return to_device(array, **place) if is_moved else array
        if self.function in _CONSTANTS:
            return _filled(place, _CONSTANTS[self.function], *args, **options)
        if self.function is np.full:
            return _full(place, *args, **options)
        return _placed(self.function(*args, **options), place)


def _first_array(value: Any) -> Any:
    """The first `USMArray` in it, or None."""
    if isinstance(value, tuple | list):
        return next((found for found in map(_first_array, value) if found is not None), None)
    return value if isinstance(value, USMArray) else None


def _placed(value: Any, place: dict) -> Any:
    if isinstance(value, tuple):
        return tuple(_placed(member, place) for member in value)
    return to_device(value, **place) if isinstance(value, np.ndarray) else value


def _filled(
    place: dict, value: Any, /, shape: Any, dtype: Any = None, order: str = "C"
) -> USMArray:
    array = creation.empty(shape, dtype, order=order, **place)
    if isinstance(value, np.ndarray | USMArray):
        array[...] = value
    elif value is not None:
        creation.filled(array, value)
    return array


def _full(
    place: dict, /, shape: Any, fill_value: Any, dtype: Any = None, order: str = "C"
) -> USMArray:
    if not isinstance(fill_value, USMArray):
        fill_value = np.full(np.shape(fill_value), fill_value, dtype)[()]
    return _filled(place, fill_value, shape, fill_value.dtype if dtype is None else dtype, order)


def _converted(
    function: Callable,
    /,
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    copy: bool | None = None,
    ndmin: int = 0,
) -> Any:
    """These functions would bring a `USMArray` to the host."""
    if not isinstance(a, USMArray):
        a, copy = np.stack([_converted(np.asarray, part) for part in a]), False
    order = {np.ascontiguousarray: "C", np.asfortranarray: "F"}.get(function, order or "K")
    copy = function is np.array if copy is None else copy
    array = a.astype(a.dtype if dtype is None else dtype, order=order, copy=copy)
    ndmin = max(ndmin, function in (np.ascontiguousarray, np.asfortranarray))
    return array[(None,) * (ndmin - array.ndim)] if ndmin > array.ndim else array
