"""Arguments that can change between the runs of an Executable."""

import weakref
from typing import Any

import numpy as np

from .. import _core
from ..errors import ArgumentError
from .array import USMArray
from .creation import StandIn, dtype_problem, view_of
from .layout import address_of

# By each address at which a launch reads a part of a scalar.
_by_address: weakref.WeakValueDictionary[int, "Param"] = weakref.WeakValueDictionary()


class Param(StandIn):
    """A named number or array. Pass it in its value's place; `Executable.run` can then change it.

    A number keeps the dtype that it has here. Outside a capture it stands for `value`.
    """

    def __init__(self, name: str, value: Any) -> None:
        if not isinstance(name, str) or not name:
            raise ArgumentError(f"a Param's name is a string, not {name!r}")
        self._name, self._given = name, value
        self._storage: Any = None  # csrc/marshal.c reads it
        if isinstance(value, int | float | complex | np.number | np.bool_):
            self._storage = np.array(value)
            if problem := dtype_problem(self._storage.dtype):
                raise ArgumentError(f"parameter '{name}' has {problem}")
            start = address_of(self._storage)
            _by_address[start] = _by_address[start + self._storage.itemsize // 2] = self
        elif view_of(value) is None:
            raise ArgumentError(
                f"parameter '{name}' is a {type(value).__name__}, not a number or an array"
            )
        self._array: Any = view_of(value if self._storage is None else self._storage)

    @property
    def name(self) -> str:
        return self._name

    @property
    def value(self) -> Any:
        """As it was given. A run with another value changes only that Executable."""
        return self._given

    def _as_array(self) -> USMArray:
        """A view whose memory names this as its owner, as do all views of that one."""
        array = self._array
        return USMArray._borrowing(self, array._layout, array.queue, array.usm_type)

    def __repr__(self) -> str:
        return f"Param({self._name!r}, {self._given!r})"


def param_at(address: int) -> tuple[Param, int] | None:
    """The scalar that lies there, and 1 if that is its imaginary part."""
    param = _by_address.get(address)
    return (param, int(address != address_of(param._storage))) if param else None


_core.set_hook("param_class", Param)
