"""The arrays among a call's arguments, and the device that they choose."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from ..errors import ArgumentError
from ..runtime.array import USMArray
from ..runtime.copying import to_device
from ..runtime.creation import StandIn, view_of
from ..runtime.param import Param

NUMBERS = (bool, int, float, complex)
_CONTAINERS = (tuple, dict, list, deque)
_PLAIN = frozenset((*NUMBERS, str, slice, type(None), np.ndarray, USMArray))


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `change` applied to what its tuples, lists and dictionaries hold."""
    if not isinstance(value, _CONTAINERS):
        return change(value)
    if isinstance(value, list | deque):
        is_numbers = set(map(type, value)).issubset(NUMBERS)  # quick for a long list
        return list(value) if is_numbers else [mapped(change, each) for each in value]
    if isinstance(value, tuple):
        changed = [mapped(change, each) for each in value]
        return value._make(changed) if hasattr(value, "_make") else tuple(changed)
    return {name: mapped(change, each) for name, each in value.items()}


def arrays_in(value: Any, class_: type | tuple[type, ...] = USMArray) -> list[Any]:
    if not isinstance(value, _CONTAINERS):
        return [value] if isinstance(value, class_) else []
    members = value.values() if isinstance(value, dict) else value
    return [
        array for each in members if type(each) not in NUMBERS for array in arrays_in(each, class_)
    ]


def shape_of(value: Any) -> tuple[int, ...]:
    """That of an array or a number."""
    return getattr(value, "shape", ())


def as_operand(value: Any, home: USMArray) -> Any:
    """A view in place of a `Param`, a merge buffer's array, or an array of a device's library."""
    if type(value) in _PLAIN or isinstance(value, np.ndarray | np.generic | type):
        return value
    if isinstance(value, Param) and value._storage is not None:
        return uploaded(value, home)  # a capture repeats this copy with each run's value
    if isinstance(value, StandIn) or hasattr(value, "__sycl_usm_array_interface__"):
        return view_of(value)
    return value


def uploaded(value: Any, home: USMArray) -> USMArray:
    """A copy beside `home` of a number or an array, or of a list of either."""
    if isinstance(value, list | tuple) and arrays_in(value):
        return np.stack([as_array(each, home) for each in value])  # type: ignore[return-value]
    return to_device(value, queue=home.queue, usm_type=home.usm_type)


def as_array(value: Any, home: USMArray) -> USMArray:
    """`value` where the kernels of `home` reach it, which may take a copy."""
    is_there = isinstance(value, USMArray) and value.queue._place == home.queue._place
    return value if is_there else uploaded(value, home)


def as_scalar(array: USMArray) -> USMArray:
    """Marks a result that is 0-d as standing for one of NumPy's scalars."""
    if not array.ndim:
        array._is_scalar = True
    return array


def check_together(function: Callable, arrays: list[USMArray]) -> None:
    first = arrays[0].queue
    for queue in (array.queue for array in arrays):
        if queue._place != first._place:
            where = (
                "in two contexts of" if queue.device is first.device else f"on {queue.device} and"
            )
            raise ArgumentError(
                f"the arrays of {name_of(function)} are {where} {first.device}: "
                "move one with to_device(array, queue=other.queue) or to_numpy()"
            )


def measure(arrays: list[USMArray]) -> None:
    """Tells a capture that what is recorded next rests on these arrays' shapes."""
    if capture := _core.active_capture():
        for array in arrays:
            capture.measure(array)


def name_of(function: Callable) -> str:
    """As a message calls it."""
    name = function.__name__
    if isinstance(ufunc := getattr(function, "__self__", None), np.ufunc):
        return f"numpy.{ufunc.__name__}.{name}"
    if name in ("getitem", "setitem"):
        return "an index array or a mask"
    module = getattr(function, "__module__", None)
    return f"{module}.{name}" if module else name
