"""Events: the completion of one command."""

from collections.abc import Iterable
from typing import Any, NoReturn

from .. import _core
from ..backend_api.driver import Handle
from ..backend_api.registry import backends
from ..errors import ArgumentError, LaunchError


class Event:
    """The completion of an asynchronous launch or copy, which is where events come from."""

    _handle: Handle

    def __init__(self) -> None:
        raise TypeError("events come from submit, call_kernel_async and copy")

    def wait(self) -> None:
        """Block until the command has finished. Raises what a kernel on its queue raised."""
        _core.event_wait(self._handle)

    def is_done(self) -> bool:
        """Whether the command has finished."""
        return _core.event_is_done(self._handle)

    @property
    def sycl_event(self) -> Any:
        """A plain `dpctl.SyclEvent` for the same command, or None on a device of another kind.

        On a SYCL device this event is a `SyclEvent` itself, but `SyclQueue.submit_barrier`
        refuses every subclass.
        """
        return None

    @property
    def profiling_info_submit(self) -> int:
        """When the command was submitted, in nanoseconds on the device's clock. Waits."""
        return self._times()[0]

    @property
    def profiling_info_start(self) -> int:
        """When the command started, likewise."""
        return self._times()[1]

    @property
    def profiling_info_end(self) -> int:
        """When the command ended, likewise."""
        return self._times()[2]

    def _times(self) -> tuple[int, int, int]:
        times = _core.event_times(self._handle)
        if times is None:
            raise LaunchError("this event has no times: use a Queue(..., profiling=True)")
        return times

    def __reduce__(self) -> NoReturn:
        raise TypeError("an event belongs to one process and cannot be pickled: wait for it first")

    def __repr__(self) -> str:
        return f"<Event, {'done' if self.is_done() else 'pending'}>"


def _handle_of(event: object) -> Handle:
    if isinstance(event, Event):
        return event._handle
    for backend in backends():
        if backend.interop and (address := backend.interop.event_address(event)) is not None:
            return _core.adopt_event(backend.vtable, address)
    raise ArgumentError(
        f"dependencies are a list of events (it may be empty), but got {type(event).__name__}"
    )


def handles_of(events: object) -> tuple[Handle, ...]:
    if isinstance(events, Iterable) and not hasattr(events, "shape"):
        return tuple(_handle_of(event) for event in events if event is not None)
    return handles_of([events])
