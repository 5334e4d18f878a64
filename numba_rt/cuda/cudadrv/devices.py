"""The devices that stand for CUDA's, and the one that each thread has selected."""

import functools
import operator
import string
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ...base import settings
from ...errors import DeviceError
from ...runtime import device as runtime
from ...runtime.queue import Queue
from .contexts import Context, Device
from .error import CudaSupportError


class _Selection(threading.local):
    context: Context | None = None

    def __init__(self) -> None:
        self.outer: list[Context | None] = []


_selection = _Selection()


def _chosen_devices() -> list[runtime.Device]:
    """That of NUMBA_RT_DEVICE, else the GPUs of the default one's driver, else the host."""
    try:
        first = runtime.Device()
    except DeviceError as error:
        raise CudaSupportError(str(error)) from None
    if settings.default_device() is not None:
        return [first]
    kind = first.name.rstrip(string.digits)
    if not kind.endswith(":gpu:"):
        return [runtime.numpy_device()]
    return [each for each in runtime.devices() if each.name.rstrip(string.digits) == kind]


class _ManagedDevice:
    """A device that `with` selects for a block."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_device"), name)

    def __enter__(self) -> None:
        _selection.outer.append(_selection.context)
        _selection.context = self._device.primary_context

    def __exit__(self, *exception: object) -> None:
        _selection.context = _selection.outer.pop()

    def __repr__(self) -> str:
        return f"<Managed Device {self._device.id}>"


class _DeviceList:
    """`cuda.gpus`. It looks for the devices when it is first used."""

    def __init__(self) -> None:
        self._by_setting: dict[str | None, list[_ManagedDevice]] = {}

    @property
    def lst(self) -> list[_ManagedDevice]:
        if (setting := settings.default_device()) not in self._by_setting:
            found = [_ManagedDevice(Device(*each)) for each in enumerate(_chosen_devices())]
            self._by_setting.setdefault(setting, found)  # another thread's may have come first
        return self._by_setting[setting]

    @property
    def current(self) -> _ManagedDevice | None:
        """This thread's device, or None if it has used none."""
        return self[_selection.context.device.id] if _selection.context else None

    def __getitem__(self, number: Any) -> Any:
        try:
            return self.lst[number if isinstance(number, slice) else operator.index(number)]
        except IndexError:
            names = ", ".join(f"{each.id} ({each._device._device})" for each in self)
            raise IndexError(f"there is no CUDA device {number}, only {names}") from None

    def __iter__(self) -> Iterator[_ManagedDevice]:
        return iter(self.lst)

    def __len__(self) -> int:
        return len(self.lst)

    def __repr__(self) -> str:
        return ", ".join(map(repr, self))


gpus = _DeviceList()


def get_context(devnum: int | None = None) -> Context:
    """This thread's context. A device's number selects that device first."""
    context = _selection.context
    if context is None or devnum is not None:
        context = _selection.context = gpus[devnum or 0].primary_context
    return context


def current_queue() -> Queue:
    """The queue of this thread's device, on which all its arrays and streams are."""
    return (_selection.context or get_context())._queue


def require_context(fn: Callable) -> Callable:
    """A decorator: the thread has a context by the time that `fn` runs."""

    @functools.wraps(fn)
    def with_context(*args: Any, **kwargs: Any) -> Any:
        get_context()
        return fn(*args, **kwargs)

    return with_context


def reset() -> None:
    """Forget this thread's selection, and give back the memory of dropped arrays.

    The next use reads NUMBA_RT_DEVICE again.
    """
    if _selection.context is not None:
        _selection.context.reset()
    _selection.context = None
