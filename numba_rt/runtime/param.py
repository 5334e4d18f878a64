"""Arguments that can change between the runs of an Executable."""

import weakref
from typing import Any, NoReturn

import numpy as np

from .. import _core
from ..errors import ArgumentError
from .array import USMArray
from .creation import StandIn, dtype_problem, view_of
from .layout import Layout, address_of

# By each address at which a launch reads a part of a scalar.
_by_address: weakref.WeakValueDictionary[int, "Param"] = weakref.WeakValueDictionary()


class _ParamLayout(Layout):
    """Tells `param[:8]` from `param[:]`, which are the same view while it has eight elements."""

    param: Any = None

    def __getitem__(self, key: Any) -> Any:
        view: Any = super().__getitem__(key)
        if self.param is not None and view.shape == self.shape:
            view.param = self.param
            self.param._has_bounded_view |= any(part not in (..., slice(None)) for part in key)
        return view


class Param(StandIn):
    """A named number or array. Pass it in its value's place; `Executable.run` can then change it.

    A number keeps the dtype that it has here. Outside a capture a launch or a copy takes `value`.
    """

    def __init__(self, name: str, value: Any) -> None:
        if not isinstance(name, str) or not name:
            raise ArgumentError(f"a Param's name is a string, not {name!r}")
        reject_merge_buffer(name, value)
        self._name, self._given = name, value
        self._has_bounded_view = False
        self._storage: Any = None  # csrc/python/marshal.c reads it
        if isinstance(value, int | float | complex | np.generic) and not isinstance(value, np.void):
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
        layout = array._layout.view(_ParamLayout)
        layout.param = self
        view = USMArray._borrowing(self, layout, array.queue, array.usm_type)._view(layout)
        _core.set_tensor_behind(view, _core.tensor_behind(array))
        return view

    def __getitem__(self, key: Any) -> USMArray:
        """A view that follows the parameter."""
        return self._as_array()[key]

    def _refuse(self, *other: object, **options: object) -> NoReturn:
        raise ArgumentError(
            f"parameter '{self._name}' can only be passed to a kernel or a copy: what Python made "
            "of it would not change with it. Compute that in the kernel, or use its .value"
        )

    __bool__ = __int__ = __float__ = __complex__ = __index__ = __iter__ = __neg__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _refuse
    __array__ = _refuse
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"Param({self._name!r}, {self._given!r})"


def reject_merge_buffer(name: str, value: object) -> None:
    if isinstance(value, StandIn) and not isinstance(value, Param):
        raise ArgumentError(
            f"parameter '{name}' is a merge buffer's array, which is checked only at a launch: "
            "capture the receive and the launch together"
        )


def param_at(address: int) -> tuple[Param, int] | None:
    """The scalar that lies there, and 1 if that is its imaginary part."""
    param = _by_address.get(address)
    return (param, int(address != address_of(param._storage))) if param is not None else None
