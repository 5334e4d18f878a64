"""Arrays in unified shared memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .. import _core
from .device import Device
from .driver import Handle
from .layout import Layout, address_of, basic_index, is_contiguous, numpy_view, order_of
from .queue import Queue, numpy_queue

USM_TYPES = {"device": 1, "shared": 2, "host": 3}

_REPR_BYTES = 1 << 20


class USMArray(_core.Array):
    """A strided array on a device, made by `empty`, `to_device`, `asarray` and their kin.

    It has no arithmetic. Indexing gives a view, which is 0-d for a single element.
    """

    _queue: Queue
    _usm_type: str

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        raise TypeError("make a USMArray with numba_rt.empty, to_device or asarray")

    @classmethod
    def _over(cls, memory: Handle, layout: np.ndarray, queue: Queue, usm_type: str) -> Self:
        self = _core.Array.__new__(cls, memory, layout.view(Layout))
        self._queue, self._usm_type = queue, usm_type
        return self

    @classmethod
    def _borrowing(cls, owner: object, layout: np.ndarray, queue: Queue, usm_type: str) -> Self:
        start, end = byte_bounds(layout)
        memory = _core.borrow(queue._handle, start, end - start, owner)
        return cls._over(memory, layout, queue, usm_type)

    @classmethod
    def _of_numpy(cls, array: np.ndarray) -> Self:
        return cls._borrowing(array, array, numpy_queue(), "host")

    def _view(self, layout: np.ndarray) -> Self:
        return self._over(self._memory, layout, self._queue, self._usm_type)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> np.dtype:
        return self._layout.dtype

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return self._layout.strides

    @property
    def ndim(self) -> int:
        return self._layout.ndim

    @property
    def size(self) -> int:
        return self._layout.size

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    @property
    def queue(self) -> Queue:
        """The queue that orders this array's launches and copies."""
        return self._queue

    @property
    def device(self) -> Device:
        return self._queue.device

    @property
    def usm_type(self) -> str:
        """One of "device", "shared" and "host"."""
        return self._usm_type

    @property
    def T(self) -> Self:
        return self._view(self._layout.T)

    def reshape(self, *shape: Any, order: Any = "C") -> Self:
        """A view with another shape. Raises ValueError where that would need a copy."""
        return self._view(self._layout.reshape(*shape, order=order, copy=False))

    def __getitem__(self, key: Any) -> Self:
        return self._view(self._layout[basic_index(key)])

    def __len__(self) -> int:
        return len(self._layout)

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.to_numpy())

    def __int__(self) -> int:
        return int(self.to_numpy())

    def __float__(self) -> float:
        return float(self.to_numpy())

    def __complex__(self) -> complex:
        return complex(self.to_numpy())

    def __eq__(self, other: object) -> bool:
        # Python's default would make `a[0] == 1` silently false.
        raise TypeError("a USMArray has no arithmetic or comparisons: use to_numpy() or dpnp")

    __hash__ = object.__hash__

    def _copy_from(self, source: USMArray, queue: Queue, events: object, *, wait: bool) -> Any:
        """Copy the bytes of a contiguous array of this size. Returns an event unless it waits."""
        return _core.copy(
            queue._handle,
            self._memory,
            address_of(self._layout),
            source._memory,
            address_of(source._layout),
            self.nbytes,
            events,
            wait,
        )

    def to_numpy(self) -> np.ndarray:
        """A copy on the host, taken after the queue's pending work."""
        layout = self._layout
        if is_contiguous(layout):
            result = np.empty(self.shape, self.dtype, order=order_of(layout))  # type: ignore[call-overload]
            self._of_numpy(result)._copy_from(self, self._queue, (), wait=True)
            return result
        if self._is_host_readable():
            return self._host_view().copy()
        start, end = byte_bounds(layout)
        span = self._view(numpy_view(start, (end - start,), np.dtype(np.uint8), None)).to_numpy()
        offset = address_of(layout) - start
        return np.ndarray(self.shape, self.dtype, span, offset, self.strides).copy()

    def _is_host_readable(self) -> bool:
        return self._usm_type in self.device._driver.host_readable

    def _host_view(self) -> np.ndarray:
        self._queue.wait()
        layout = self._layout
        return numpy_view(
            address_of(layout),
            self.shape,
            self.dtype,
            self.strides,
            readonly=not layout.flags.writeable,
            owner=self,
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if not self._is_host_readable():
            raise TypeError(
                f"the host cannot read device memory of {self.device}: call to_numpy(), "
                "or allocate with usm_type='shared'"
            )
        return np.array(self._host_view(), dtype=dtype, copy=copy)

    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        native = self._queue.sycl_queue
        if native is None:
            raise AttributeError(f"an array on {self.device} is not SYCL memory")
        self._queue.wait()  # the protocol cannot pass on pending work
        itemsize = self.dtype.itemsize
        start, _ = byte_bounds(self._layout)
        return {
            "version": 1,
            "data": (start, not self._layout.flags.writeable),
            "offset": (address_of(self._layout) - start) // itemsize,
            "shape": self.shape,
            "strides": tuple(stride // itemsize for stride in self.strides),
            "typestr": self.dtype.str,
            "syclobj": native,
        }

    def __repr__(self) -> str:
        start, end = byte_bounds(self._layout)
        # Printing must neither wait for a kernel nor move much data.
        shown = end - start <= _REPR_BYTES and self._queue.is_idle()
        text = np.array2string(self.to_numpy(), separator=", ", prefix="USMArray(") if shown else ""
        return (
            f"USMArray({text}{', ' if shown else ''}shape={self.shape}, dtype={self.dtype}, "
            f"device={self.device.name!r}, usm_type={self._usm_type!r})"
        )
