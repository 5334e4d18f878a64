"""In-order queues."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from .. import _core
from ..backend_api.driver import Driver, Handle, NativeQueue
from ..backend_api.interop import Consumer, Interop, Native
from ..backend_api.registry import first_answer
from ..base.locks import process_lock
from ..errors import DeviceError
from .device import Device, numpy_device

_default_queues: dict[Device, Queue] = {}
# So that another library's queue always maps to the same one of ours.
_by_native: weakref.WeakValueDictionary[Native, Queue] = weakref.WeakValueDictionary()
# Arrays go together only if their contexts have one handle, which needs the library's object.
_contexts: dict[Hashable, Handle] = {}
_lock = process_lock()


def _context_of(driver: Driver, queue: NativeQueue) -> Handle:
    key = driver if queue.context is None else queue.context
    with _lock:
        if key not in _contexts:
            _contexts[key] = _core.open_context(driver.backend.vtable, queue.context_address)
        return _contexts[key]


@dataclass(eq=False)
class _Details:
    """What the C queue, which arrays and commands keep alive, knows of its Python side."""

    device: Device
    native: Native
    holder: weakref.ref[Queue]
    class_: type[Queue]
    label: str
    ordinal: int = 0
    is_shared: bool = False
    """Whether another library has arrays on the native queue."""
    consumers: weakref.WeakValueDictionary[Native, Consumer] = field(
        default_factory=weakref.WeakValueDictionary
    )

    def queue(self, handle: Handle) -> Queue:
        """The queue's object, made anew if Python has dropped it."""
        with _lock:
            if (queue := self.holder()) is None:
                queue = object.__new__(self.class_)
                self.holder = weakref.ref(queue)
                queue._attach(handle, self)
            return queue

    def publish(self) -> None:
        if self.is_shared and (interop := self.device._driver.backend.interop):
            interop.publish(self.native)

    def consumers_go_first(self) -> None:
        for consumer in self._live_consumers():
            consumer.go_first()

    def consumers_go_next(self) -> None:
        for consumer in self._live_consumers():
            consumer.go_next()

    def _live_consumers(self) -> list[Consumer]:
        """Other threads may change the dictionary meanwhile."""
        return [each for reference in self.consumers.valuerefs() if (each := reference())]


class Queue:
    """An in-order sequence of launches, copies and fills on one device.

    `device` is a `Device` or a selector for one. A `dpctl.SyclQueue` in its place is
    wrapped. A synchronous queue finishes each command before the call returns; on the host
    it runs on the calling thread alone. A profiling queue times its events.
    """

    _merge_buffer: Any = None
    _is_closed = False

    def __init__(
        self, device: object = None, *, synchronous: bool = False, profiling: bool = False
    ) -> None:
        driver = first_answer(lambda backend: backend.driver_of_queue(device))
        native = None if driver is None else device
        chosen = Device(device) if driver is None else Device._of(driver)
        opened = chosen._driver.open_queue(native, profiling=bool(profiling))
        context = _context_of(chosen._driver, opened)
        handle = _core.open_queue(
            chosen._handle, context, opened.address, bool(synchronous), opened.is_profiling
        )
        details = _Details(chosen, opened.object, weakref.ref(self), type(self), chosen.name)
        _core.set_queue_details(handle, details)
        self._attach(handle, details)

    def _attach(self, handle: Handle, details: _Details) -> None:
        self._handle, self._device, self._native = handle, details.device, details.native
        self._details = details
        self._interop: Interop | None = self._device._driver.backend.interop
        # Equal for queues whose kernels reach each other's memory.
        self._place = _core.queue_place(handle)
        if self._native is not None:
            with _lock:
                _by_native.setdefault(self._native, self)

    def _share(self) -> None:
        """From now on the other library is told of our commands, by any thread."""
        with _lock:
            if self._interop and not self._details.is_shared:
                # dpctl deadlocks if two threads do this for the first time.
                self._interop.publish(self._native)
                _core.queue_share(self._handle)
                self._details.is_shared = True

    def _lend_to(self, stream: object) -> Consumer | None:
        """Orders this queue with a DLPack consumer's, both ways, while the result lives."""
        if self._interop is None:
            return None
        new = self._interop.consumer(self._native, stream)
        if new.queue == self._native:
            self._share()
            return None
        with _lock:
            consumer = self._details.consumers.setdefault(new.queue, new)
            if consumer is new:
                new.go_next()  # for the first time, as in `_share`
                _core.queue_share(self._handle)
                _core.queue_count_consumers(self._handle, 1)
                weakref.finalize(new, _core.queue_count_consumers, self._handle, -1).atexit = False
            return consumer

    def _beside(self) -> Queue:
        """A new queue whose kernels reach the same memory."""
        return Queue(self._interop.queue_beside(self._native) if self._interop else self._device)

    def _native_of(self, library: str) -> Native:
        """The queue underneath if it is this library's, and otherwise None."""
        return self._native if self._interop and self._interop.library == library else None

    @property
    def device(self) -> Device:
        return self._device

    @property
    def sycl_queue(self) -> Any:
        """The `dpctl.SyclQueue` underneath, or None on a device of another kind."""
        return self._native_of("dpctl")

    def wait(self) -> None:
        """Block until every command so far has finished. Raises what a kernel raised."""
        _core.queue_wait(self._handle)

    def is_idle(self) -> bool:
        """Whether every command submitted through this object has finished."""
        return _core.queue_is_idle(self._handle)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a queue belongs to one process and cannot be pickled: send its device")

    def __repr__(self) -> str:
        return f"<Queue on {self._device} at {id(self):#x}>"


def default_queue(device: Device) -> Queue:
    if device not in _default_queues:
        with _lock:
            if device not in _default_queues:
                _default_queues[device] = Queue(device)
    return _default_queues[device]


def numpy_queue() -> Queue:
    """The queue that NumPy arrays belong to."""
    return default_queue(numpy_device())


def as_queue(place: object) -> Queue:
    """The queue meant by a queue of ours or of dpctl, a device, a selector or None."""
    if isinstance(place, Queue):
        return place
    if first_answer(lambda backend: backend.driver_of_queue(place)) is None:
        return default_queue(Device(place))
    return _wrapping(place)


def _wrapping(native: Native) -> Queue:
    """Our queue for one of another library. Nothing but its arrays and its user keep it."""
    with _lock:
        queue = _by_native.get(native) or Queue(native)
    _core.queue_share(queue._handle)
    return queue


# The cache keeps the object, and so an unreported fault, from one launch to the next.
@functools.lru_cache(maxsize=64)
def shared_queue(native: Native) -> Queue:
    """For a queue on which another library has arrays. That library is told of our commands."""
    queue = _wrapping(native)
    queue._share()
    return queue


def choose_queue(device: object, queue: object, fallback: Queue | None = None) -> Queue:
    """The queue meant by a function's `device` and `queue` arguments."""
    if queue is None:
        return fallback if device is None and fallback is not None else as_queue(device)
    chosen = as_queue(queue)
    if device is not None and as_queue(device).device is not chosen.device:
        raise DeviceError(f"device={device!r} contradicts queue=, which is on {chosen.device}")
    return chosen
