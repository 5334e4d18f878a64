"""Merge buffers, through which one device's kernels read another's arrays."""

from typing import Any

import numpy as np

from .. import _core
from ..errors import LaunchError
from ..runtime.array import USMArray
from ..runtime.creation import StandIn, asarray, empty
from ..runtime.event import Event
from ..runtime.layout import Layout, address_of, numpy_view
from ..runtime.queue import Queue
from .copy import copy


class MergeBuffer:
    """A virtual device's staging memory. It holds the array that it received last."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._free()

    def _free(self) -> None:
        self._memory: USMArray | None = None
        self._forget()

    def _forget(self) -> None:
        # The source is held, so that no later array at its address can pass for it.
        self._source: USMArray | None = None
        self._contents: Any = None

    @property
    def nbytes(self) -> int:
        """Its size, which grows to that of the largest array that it has received by copy."""
        return 0 if self._memory is None else self._memory.nbytes

    def receive(self, array: Any, *, in_place: bool = False) -> Event:
        """Start sending an array here, after the pending work on it and on this device.

        With `in_place` nothing is copied, which needs memory that this device shares: a kernel
        then reads the array itself, as it is when that kernel starts.
        """
        source = asarray(array)
        if not in_place:
            contents = self._room_for(source)
        elif source.queue._place == self._queue._place:
            contents = source
        else:
            raise LaunchError(
                f"{self._label} does not share the memory of {source.device}: leave out in_place"
            )
        event = copy(contents, source)
        self._source, self._contents = source, read_only(contents)
        return event

    def _room_for(self, source: USMArray) -> USMArray:
        if self._memory is None or self._memory.nbytes < source.nbytes:
            self._free()
            self._memory = empty(source.nbytes, np.uint8, queue=self._queue)
        layout = numpy_view(address_of(self._memory._layout), source.shape, source.dtype, None)
        return self._memory._view(layout.view(Layout))

    def expect(self, array: Any) -> StandIn:
        """A read-only kernel argument for the received copy of `array`.

        Each launch with it raises LaunchError unless that is what the buffer holds then.
        """
        return _Expected(self, asarray(array))

    @property
    def _label(self) -> str:
        return self._queue._details.label

    def __repr__(self) -> str:
        return f"<MergeBuffer of {self._label}, {self.nbytes} bytes>"


class _Expected(StandIn):
    def __init__(self, buffer: MergeBuffer, array: USMArray) -> None:
        self._buffer, self._array = buffer, array

    def _as_array(self) -> USMArray:
        buffer, held = self._buffer, self._buffer._source
        if held is None or not _core.is_view_of(held, self._array):
            raise LaunchError(
                f"the merge buffer of {buffer._label} was expected to hold {_told(self._array)}, "
                f"but it holds {'nothing' if held is None else _told(held)}"
            )
        return buffer._contents


def _told(array: USMArray) -> str:
    place = f"at {address_of(array._layout):#x} on {array.queue._details.label}"
    return f"the {array.dtype} array of shape {array.shape} {place}"


def read_only(array: USMArray) -> USMArray:
    layout = array._layout.view()
    layout.flags.writeable = False
    return array._view(layout)


def merge_buffer_of(queue: Queue) -> MergeBuffer:
    if queue._merge_buffer is None:
        queue._merge_buffer = MergeBuffer(queue)
    return queue._merge_buffer
