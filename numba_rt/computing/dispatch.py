"""Chooses who does the work of a call. It is the first of these that can.

1. `views`, for what reads no element or only copies.
2. NumPy, for the device that NumPy's arrays are on.
3. The device's library, and then our kernels. In a capture, only the kernels.
4. NumPy, if the host can read all of the arrays where they are.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from ..backend_api.library import Declined
from ..errors import ArgumentError, CaptureError
from ..runtime.array import USMArray
from ..runtime.creation import asarray
from ..runtime.device import numpy_device
from ..runtime.virtual import VirtualDevice
from . import functions, indexing, ufunc_methods, ufuncs, views, with_numpy
from .operands import arrays_in, as_operand, check_together, mapped, measure, name_of


def dispatch(function: Callable, /, *args: Any, like: Any = None, **kwargs: Any) -> Any:
    """The body of `call_numpy`. `like` says where to make an array if no operand does."""
    if (own := views.FUNCTIONS.get(function)) is not None:
        return own(*args, **kwargs)
    home = next(iter(arrays_in((args, kwargs))), None)
    if home is None:
        return views.made_beside(like, function, args, kwargs)
    args, kwargs = mapped(lambda value: as_operand(value, home), (args, kwargs))
    if function in (operator.getitem, operator.setitem):
        args = indexing.gathered(*args)
        if views.is_basic(args[1]):
            return views.indexed(function, *args)
    elif getattr(function, "__name__", None) == "at":
        args = (args[0], indexing.key_beside(home, args[1]), *args[2:])
    return _computed(function, args, kwargs, home)


def _computed(function: Callable, args: tuple, kwargs: dict, home: USMArray) -> Any:
    arrays = arrays_in((args, kwargs))
    check_together(function, arrays)
    if isinstance(home.queue, VirtualDevice):
        views.new_like(home, shape=0)  # refused once it is closed
    is_captured = _core.active_capture() is not None
    has_elements = any(array.size for array in arrays)
    if not is_captured and home.device is numpy_device():
        return with_numpy.run(function, args, kwargs, home)
    measure(arrays)
    try:
        if not has_elements and not is_captured and not _numpy_arrays_in((args, kwargs)):
            return with_numpy.run(function, args, kwargs, home)
        return _on_device(function, *_without_numpy_arrays(args, kwargs, home), home)
    except Declined as declined:
        reason = str(declined)
    if is_captured:
        raise CaptureError(
            f"{name_of(function)} cannot be captured: {reason}. Move it out of the `with` block, "
            "or write it as a kernel."
        )
    if not all(array._is_host_readable() for array in arrays):
        raise ArgumentError(f"{name_of(function)} cannot run on {home.device}: {reason}")
    return with_numpy.run(function, args, kwargs, home)


def _numpy_arrays_in(value: Any) -> list[np.ndarray]:
    return [array for array in arrays_in(value, np.ndarray) if array.ndim]


def _without_numpy_arrays(args: tuple, kwargs: dict, home: USMArray) -> tuple[tuple, dict]:
    def converted(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        if home.device is numpy_device():
            return asarray(value)
        if not value.ndim:
            return value[()]
        raise Declined(
            "one of its arrays is NumPy's, on the host. Move that with "
            "to_device(array, queue=other.queue), or the others with to_numpy()"
        )

    return mapped(converted, (args, kwargs))


def _on_device(function: Callable, args: tuple, kwargs: dict, home: USMArray) -> Any:
    if isinstance(function, np.ufunc):
        return ufuncs.apply(function, args, kwargs, home)
    if isinstance(ufunc := getattr(function, "__self__", None), np.ufunc):
        return ufunc_methods.METHODS[function.__name__](ufunc, home, *args, **kwargs)
    if function is operator.getitem:
        return indexing.read(*args)
    if function is operator.setitem:
        return indexing.write(*args)
    return functions.apply(function, args, kwargs, home)
