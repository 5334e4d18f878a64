"""Hands a call to NumPy itself, where the host can read the arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from ..runtime.array import USMArray
from ..runtime.creation import dtype_problem
from ..runtime.device import numpy_device
from .operands import as_scalar, mapped
from .views import view_within


def run(function: Callable, args: tuple, kwargs: dict, home: USMArray) -> Any:
    lent: list[tuple[np.ndarray, Any]] = []

    def lend(value: Any) -> Any:
        if isinstance(value, USMArray):
            lent.append((value._as_numpy(), value))
            return lent[-1][0]
        if isinstance(value, np.ndarray):
            lent.append((value, value))
        return value

    def adopt(value: Any) -> Any:
        if isinstance(value, np.generic) and not dtype_problem(value.dtype):
            return as_scalar(_beside(np.array(value), home))
        if type(value) is not np.ndarray or dtype_problem(value.dtype):
            return value
        for view, given in lent:
            if value is view:
                return given
        part = None if value.base is None else view_within(value, ours)
        return _beside(value, home) if part is None else part

    args, kwargs = mapped(lend, (args, kwargs))
    ours = [given for _, given in lent if isinstance(given, USMArray)]
    for queue in {array.queue for array in ours}:
        queue.wait()
    for array in ours:
        _core.tell_tensor(array, False)
    result = function(*args, **kwargs)
    for view, given in lent:
        if isinstance(given, USMArray) and _core.tensor_behind(given) is not None:
            _core.tell_tensor(given, _was_written(view, args, kwargs, result))
    return mapped(adopt, result)


def _was_written(array: np.ndarray, args: tuple, kwargs: dict, result: Any) -> bool:
    """NumPy returns its `out`, and returns nothing if it changes its first array."""
    out = kwargs.get("out")
    if any(array is each for each in (out if isinstance(out, tuple) else (out,))):
        return True
    if array is next(iter((*args, *kwargs.values()))):
        in_place = result is array and kwargs.get("copy") is False
        return result is None or in_place or bool(kwargs.get("overwrite_input"))
    return result is array


def _beside(result: np.ndarray, home: USMArray) -> USMArray:
    if home.device is numpy_device():
        return USMArray._borrowing(result, result, home.queue, home.usm_type)
    return USMArray._of_numpy(result)._copied(home.queue, home.usm_type)
