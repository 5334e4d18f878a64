"""The arrays of a library call, which NumPy's functions take only as `USMArray`s."""

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..backend_api.interop import ArrayClass
from ..runtime.array import USMArray
from ..runtime.creation import array_of_class, asarray, view_like

_CLASSES = {"dpnp_array": ArrayClass.DPNP, "usm_ndarray": ArrayClass.USM_NDARRAY}
_PROTOCOLS = ("__dlpack_device__", "__sycl_usm_array_interface__")


@functools.lru_cache(maxsize=64)
def _is_usm_array_class(class_: Any) -> bool:
    return not issubclass(class_, np.ndarray) and any(hasattr(class_, name) for name in _PROTOCOLS)


class Operands:
    """Those of one call."""

    def __init__(self, class_: ArrayClass = ArrayClass.OURS) -> None:
        self._class = class_
        self._arrays: list[tuple[object, USMArray]] = []

    @property
    def first(self) -> USMArray:
        return self._arrays[0][1]

    def viewed(self, value: Any) -> Any:
        """An argument, with a `USMArray` in place of each other library's array."""
        class_: Any = type(value)
        if class_ in (tuple, list):
            return class_(map(self.viewed, value))
        if not _is_usm_array_class(class_):
            return value
        self._arrays.append((value, view := asarray(value)))
        self._class = max(self._class, _CLASSES.get(class_.__name__, ArrayClass.OURS))
        return view

    def of_their_class(self, result: USMArray) -> object:
        """A view is of its array's class, and a new array is dpnp's if any operand is."""
        if self._class == ArrayClass.OURS:
            return result
        for given, view in self._arrays:
            if result is view:
                return given
            if np.may_share_memory(result._layout, view._layout):
                return view_like(given, result)
        start, end = byte_bounds(result._layout)
        return array_of_class(self._class, result, start, end - start)
