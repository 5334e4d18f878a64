"""`In`, `Out` and `InOut`, which say which way a host array is copied around a launch."""

import abc
from collections.abc import Callable
from typing import Any

from numba import typeof

from .cudadrv.devicearray import auto_device

__all__ = ["ArgHint", "In", "InOut", "Out", "wrap_arg"]


class ArgHint(abc.ABC):
    def __init__(self, value: Any) -> None:
        self.value = value

    @abc.abstractmethod
    def to_device(self, retr: list[Callable[[], object]], stream: Any = 0) -> Any:
        """What the kernel gets. It appends to `retr` what must be called after the launch."""

    @property
    def _numba_type_(self) -> Any:
        return typeof(self.value)

    def _staged(self, retr: list[Callable[[], object]], stream: Any, copy: bool) -> Any:
        array, is_new = auto_device(self.value, stream, copy)
        if is_new:
            retr.append(lambda: array.copy_to_host(self.value, stream))
        return array


class In(ArgHint):
    """Copied to the device, and not back."""

    def to_device(self, retr: list[Callable[[], object]], stream: Any = 0) -> Any:
        return auto_device(self.value, stream)[0]


class Out(ArgHint):
    """Only copied back."""

    def to_device(self, retr: list[Callable[[], object]], stream: Any = 0) -> Any:
        return self._staged(retr, stream, copy=False)


class InOut(ArgHint):
    """Copied both ways, as an array with no hint is."""

    def to_device(self, retr: list[Callable[[], object]], stream: Any = 0) -> Any:
        return self._staged(retr, stream, copy=True)


def wrap_arg(value: Any, default: type[ArgHint] = InOut) -> ArgHint:
    return value if isinstance(value, ArgHint) else default(value)
