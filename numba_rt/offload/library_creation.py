"""NumPy's and dpnp's functions that make arrays, made to put them on a device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..runtime import creation
from ..runtime.array import USMArray
from ..runtime.copying import to_device
from .dpnp_objects import dpnps_queue


def mgrid(index: Any) -> Any:
    return np.mgrid[index]


def ogrid(index: Any) -> Any:
    return np.ogrid[index]


_CONVERSIONS = (np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray, np.array)
_CONSTANTS = {np.empty: None, np.ndarray: None, np.zeros: 0, np.ones: 1}
CREATING_FUNCTIONS = (
    *_CONVERSIONS, *_CONSTANTS, np.full, np.eye, np.identity, np.tri, np.arange, np.linspace,
    np.logspace, np.geomspace, np.indices, np.diag_indices, np.tril_indices, np.triu_indices,
    np.bartlett, np.blackman, np.hamming, np.hanning, np.kaiser, np.fft.fftfreq, np.fft.rfftfreq,
    mgrid, ogrid,
)  # fmt: skip
_PLACE = ("like", "device", "sycl_queue", "usm_type")


@dataclass(frozen=True)
class Creation:
    """Stands for one of those functions. `like` is a USM array of the dpjit function.

    NumPy's put their arrays beside it. dpnp's take their usual options, and default to its device.
    """

    function: Callable
    is_dpnps: bool

    def on_host(self, /, *args: Any, **options: Any) -> Any:
        return self.function(*args, **{k: v for k, v in options.items() if k not in _PLACE})

    def leaves_on_host(self, is_given_numpy_array: bool) -> bool:
        """`np.asarray` of a NumPy array must be that array."""
        return is_given_numpy_array and not self.is_dpnps and self.function in _CONVERSIONS[:-1]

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
        made = self.function(*args, **options)
        is_many = isinstance(made, tuple)
        return tuple(_placed(part, place) for part in made) if is_many else _placed(made, place)


def _first_array(value: Any) -> USMArray | None:
    if isinstance(value, tuple | list):
        return next((found for found in map(_first_array, value) if found is not None), None)
    return value if isinstance(value, USMArray) else None


def _placed(value: Any, place: dict) -> Any:
    return to_device(value, **place) if isinstance(value, np.ndarray) else value


def _filled(
    place: dict, value: Any, /, shape: Any, dtype: Any = None, order: str = "C"
) -> USMArray:
    array = creation.empty(shape, dtype, order=order, **place)
    if value is not None:
        array[...] = value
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
