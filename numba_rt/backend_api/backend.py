"""A family of devices."""

import abc
import ctypes
from collections.abc import Mapping, Sequence

from .compiler import Compiler, Target
from .driver import Driver, Handle
from .interop import Interop, Native

_CAPSULE_NAME = b"numba_rt.backend"  # a capsule does not copy its name, so this must stay alive
_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


def vtable_in(library: ctypes.CDLL, name: str) -> Handle:
    """A `Backend.vtable` for the `numba_rt_backend` that a shared library exports as `name`."""
    return _new_capsule(ctypes.addressof(ctypes.c_char.in_dll(library, name)), _CAPSULE_NAME, None)


class Backend(abc.ABC):
    """One object stands for each back end. Making it must be cheap, and must start no driver."""

    name: str
    """Also that of its entry point, in the group "numba_rt.backends"."""
    vtable: Handle
    """A capsule of its table of C functions, which numba_rt_backend.h declares."""
    interop: Interop | None = None
    """None unless its queues and events are another library's."""

    @abc.abstractmethod
    def devices(self) -> Sequence[Driver]:
        """Every usable device, as the same objects each time."""

    @abc.abstractmethod
    def compiler(self, target: Target) -> Compiler:
        """It must work on a machine that has no such device."""

    def select(self, selector: object) -> Driver | None:
        """The device that a user means, or None. "name" stands for the first "name:N" too."""
        if not isinstance(selector, str) or selector.partition(":")[0] != self.name:
            return None
        named = (d for d in self.devices() if f"{d.info.name}:".startswith(f"{selector}:"))
        return next(named, None)

    def driver_of_queue(self, native: Native) -> Driver | None:
        """None unless `native` is a queue of its interop's library."""
        return None

    def prewarm(self) -> None:  # noqa: B027 (most have nothing to start)
        """The front end is at work, so a device that is in use may soon have to compile."""

    def unavailable_reason(self) -> str | None:
        """Why a device is missing, and what to do about it."""
        return None

    def versions(self) -> Mapping[str, str]:
        """The libraries in use, for `python -m numba_rt info`."""
        return {}
