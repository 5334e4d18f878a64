"""Merge buffers, through which one device's kernels read another's arrays."""

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from ..errors import LaunchError
from .array import USMArray
from .copying import copy
from .creation import StandIn, asarray, empty
from .event import Event
from .layout import Layout, address_of, numpy_view
from .queue import Queue


@dataclass
class _State:
    memory: USMArray | None = None
    source: USMArray | None = None
    """It is held, so that no later array at its address can pass for it."""
    contents: Any = None


class MergeBuffer:
    """A virtual device's staging memory. It holds the array that it received last.

    A capture has one of its own in this one's place, which starts empty.
    """

    def __init__(self, queue: Queue) -> None:
        self._queue, self._live = queue, _State()
        self._captured: weakref.WeakKeyDictionary[object, _State] = weakref.WeakKeyDictionary()

    @property
    def _state(self) -> _State:
        capture = _core.active_capture()
        return self._captured.setdefault(capture, _State()) if capture else self._live

    def _free(self) -> None:
        self._live = _State()

    def _forget(self) -> None:
        self._state.source = self._state.contents = None

    @property
    def nbytes(self) -> int:
        """Its size, which grows to that of the largest array that it has received by copy."""
        return 0 if self._state.memory is None else self._state.memory.nbytes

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
        self._state.source, self._state.contents = source, read_only(contents)
        return event

    def _room_for(self, source: USMArray) -> USMArray:
        state = self._state
        if state.memory is None or state.memory.nbytes < source.nbytes:
            state.memory = state.source = state.contents = None
            state.memory = empty(source.nbytes, np.uint8, queue=self._queue)
        layout = numpy_view(address_of(state.memory._layout), source.shape, source.dtype, None)
        return state.memory._view(layout.view(Layout))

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
        buffer, held = self._buffer, self._buffer._state.source
        if held is None or not _core.is_view_of(held, self._array):
            raise LaunchError(
                f"the merge buffer of {buffer._label} was expected to hold {_told(self._array)}, "
                f"but it holds {'nothing' if held is None else _told(held)}"
            )
        return buffer._state.contents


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
