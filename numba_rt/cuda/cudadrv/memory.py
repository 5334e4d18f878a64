"""Blocks of a device's memory, as `gpu_data` and `Context.memalloc` give them."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ...base.locks import process_lock
from ...runtime.array import USMArray, allocate
from ...runtime.layout import Layout, numpy_view
from ...runtime.queue import Queue
from .error import OutOfMemoryError

_BYTE = np.dtype(np.uint8)
# Those whose addresses have been handed out, and so may come back.
_published: weakref.WeakSet[MemoryPointer] = weakref.WeakSet()
_lock = process_lock()


class MemoryInfo(NamedTuple):
    free: int
    total: int


class MemoryPointer:
    """The bytes that an array spans. It keeps them alive."""

    __cuda_memory__ = True

    def __init__(self, array: USMArray, owner: MemoryPointer | None = None) -> None:
        self._array, self._owner = array, owner
        self._start, end = byte_bounds(array._layout)
        self.size = end - self._start if array.size else 0

    @classmethod
    def allocate(cls, queue: Queue, size: int, usm_type: str = "device") -> MemoryPointer:
        try:
            return cls(allocate(queue, (size,), _BYTE, "C", usm_type))
        except MemoryError as error:
            raise OutOfMemoryError(2, f"CUDA_ERROR_OUT_OF_MEMORY: {error}") from None

    @property
    def owner(self) -> MemoryPointer:
        """The whole block, of which this may be a part."""
        return self._owner or self

    @property
    def device_pointer_value(self) -> int:
        with _lock:
            _published.add(self.owner)
        return self._start if self.size else 0

    @property
    def device_pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.device_pointer_value)

    handle = device_ctypes_pointer = device_pointer

    def view(self, start: int, stop: int | None = None) -> MemoryPointer:
        """The bytes from `start` up to `stop`."""
        size = (self.size if stop is None else stop) - start
        return MemoryPointer(self.as_array((size,), None, _BYTE, start), self.owner)

    def memset(self, byte: int, count: int | None = None, stream: object = 0) -> None:
        """Set the first `count` bytes, or all."""
        self.view(0, count)._array.fill(byte & 0xFF)

    def as_array(
        self, shape: Sequence[int], strides: Sequence[int] | None, dtype: np.dtype, offset: int = 0
    ) -> USMArray:
        """An array whose first element is `offset` bytes in. It must lie within the block."""
        readonly = not self._array.flags.writeable
        layout = numpy_view(self._start + offset, shape, dtype, strides, readonly=readonly)
        if layout.size and not self.owner._holds(*byte_bounds(layout)):
            raise ValueError(
                f"an array of {dtype} with shape {layout.shape} and strides {layout.strides} does "
                f"not fit in {self.size} bytes of device memory"
            )
        return self._array._view(layout.view(Layout))

    def contains(self, array: np.ndarray) -> bool:
        return self._holds(*byte_bounds(array))

    def view_like(self, array: np.ndarray) -> USMArray:
        """The device's view of a NumPy array that lies in this memory."""
        return self._array._view(array.view(Layout))

    def _holds(self, start: int, end: int) -> bool:
        return self._start <= start and end <= self._start + self.size


def memory_at(address: int) -> tuple[MemoryPointer, int] | None:
    """The live block that a published address lies in, and its offset there."""
    with _lock:
        blocks = [block for block in _published if block._holds(address, address + 1)]
    if not blocks:
        return None
    block = max(blocks, key=lambda block: block.size)
    return block, address - block._start
