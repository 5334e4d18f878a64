"""Exchanging arrays, queues and events with the library that a back end is built on."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .dlpack_structs import Manager

# Whatever that library uses for a device, queue or event.
Native = Any

USM_TYPES = {"device": 1, "shared": 2, "host": 3}


class ArrayClass(enum.IntEnum):
    """The values of numba_rt_array_class. An expression's result has its operands' highest."""

    OURS = 0
    USM_NDARRAY = 1
    DPNP = 2


@dataclass(frozen=True)
class ForeignArray:
    """An array on one of the library's queues."""

    queue: Native
    usm_type: str
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    strides: tuple[int, ...] | None
    """In bytes; None for C order."""
    readonly: bool


class Consumer(Protocol):
    """Another library's queue, on which it uses memory that one of ours has lent by DLPack."""

    queue: Native

    def go_first(self) -> None:
        """Put its work so far ahead of the lender's next command."""

    def go_next(self) -> None:
        """Put its later work behind the lender's commands so far."""


class Interop(Protocol):
    """Methods that take any object return None unless it is the library's."""

    library: str
    """The kind of its native handles, such as "dpctl"."""

    def role_of(self, class_: type) -> str | None:
        """ "array", "queue", "event" or "device", for a class that compiled code takes as ours."""

    def queue_beside(self, queue: Native) -> Native:
        """A new in-order queue on the same device, in the same context."""

    def publish(self, queue: Native) -> None:
        """Make the libraries that share this queue wait for the commands on it."""

    def event_class(self, ours: type) -> type:
        """A subclass of our class of events, which the library takes as its own."""

    def event_address(self, event: object) -> int | None:
        """What the C table's `adopt_event` is given."""

    def view_array(self, array: object, our_queue: Callable[[Native], Any]) -> ForeignArray | None:
        """`our_queue` gives the `Queue` for one of the library's, to C code that reads arrays."""

    def array_like(self, owner: object, part: ForeignArray) -> object:
        """An array of `owner`'s own kind over a part of its memory."""

    def array_of_class(
        self, class_: int, part: ForeignArray, address: int, size: int, owner: object
    ) -> object:
        """One of this `ArrayClass`, within the `size` bytes at `address` that `owner` keeps."""

    def dlpack_device(self, queue: Native) -> tuple[int, int]:
        """DLPack's type and number for memory of this queue. Raises BufferError if it has none."""

    def dlpack_queue(self, device: tuple[int, int], manager: Manager | None) -> Native:
        """The queue of a DLPack tensor with this manager, as far as it can be known.

        With none, the one on which other libraries put the tensors that they take.
        """

    def consumer(self, lender: Native, stream: object) -> Consumer:
        """Whoever asks for a DLPack tensor with this `stream`."""

    def usm_type_at(self, address: int, queue: Native) -> str:
        """That of memory which the queue reaches."""
