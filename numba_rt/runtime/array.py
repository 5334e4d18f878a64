"""Arrays in unified shared memory."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .. import _core
from ..backend_api.dlpack_structs import CPU, Manager, manager_of
from ..backend_api.interop import USM_TYPES, Consumer
from ..base.hooks import Hook
from ..base.untraced import untraced
from ..errors import BackendError
from . import display, dlpack
from .device import Device
from .layout import Layout, address_of, basic_index, has_ellipsis, numpy_view, order_of
from .numpy_methods import NumPyMethods, call_numpy
from .queue import Queue, as_queue, numpy_queue

_REPR_BYTES = 1 << 20


@Hook
def assign(dst: USMArray, value: Any) -> None:
    """`copying` implements it, since `value` may be any library's array."""
    raise NotImplementedError


class USMArray(_core.Array, NumPyMethods):
    """A strided array on a device, made by `empty`, `to_device`, `asarray` and their kin.

    NumPy's operators, methods and functions work on it, and their results stay on its device.
    Slicing gives a view. A single number, such as `a[0]`, is a read-only 0-d copy.
    """

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        raise TypeError("make a USMArray with numba_rt.empty, to_device or asarray")

    @staticmethod
    def _borrowing(owner: object, layout: np.ndarray, queue: Queue, usm_type: str) -> USMArray:
        return _core.borrow(queue, layout.view(Layout), USM_TYPES[usm_type], owner)

    @classmethod
    def _of_numpy(cls, array: np.ndarray) -> USMArray:
        return cls._borrowing(array, array, numpy_queue(), "host")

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
    def itemsize(self) -> int:
        return self._layout.itemsize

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
        return list(USM_TYPES)[self._usm_code - 1]

    @property
    def T(self) -> Self:
        return self._part(self._layout.T)

    @property
    def flags(self) -> Any:
        """NumPy's, for contiguity and writability."""
        return self._layout.flags

    def __getitem__(self, key: Any) -> Self:
        if self._is_field(key):
            field = self._view(self._layout[key])
            return field._as_element() if self._is_scalar and not field.ndim else field
        if (basic := basic_index(key)) is None:
            return call_numpy(operator.getitem, self, key)
        view = self._part(self._layout[basic])
        return view if view._layout.ndim or has_ellipsis(key) else view._as_element()

    @property
    def _is_number(self) -> bool:
        return self._is_scalar and self.dtype.names is None

    def _part(self, layout: np.ndarray) -> Any:
        """A view, except that nothing changes one of NumPy's scalars."""
        view = self._view(layout)
        if not self._is_number or layout.size != 1:
            return view
        if layout.ndim:
            return view._copied(self._queue, self.usm_type)
        view._is_scalar = True
        return view

    def _as_element(self) -> Any:
        """A new 0-d view, as NumPy would give it: a record stays a view, and a number is copied.

        The copy is read-only, so that a write which is meant for the array cannot be lost.
        """
        element: USMArray = self
        if self.dtype.names is None:
            # A closed virtual device allocates nothing, but its arrays can still be read.
            queue = as_queue(self.device) if self._queue._is_closed else self._queue
            copy = self._copied(queue, self.usm_type)
            layout = copy._layout.view()
            layout.flags.writeable = False
            element = copy._view(layout)
        element._is_scalar = True
        return element

    def __setitem__(self, key: Any, value: Any) -> None:
        """Copy an array of any device, a nested list or a number to those elements, and wait."""
        if self._is_field(key):
            assign(self._view(self._layout[key]), value)
        elif (basic := basic_index(key)) is None:
            call_numpy(operator.setitem, self, key, value)
        else:
            assign(self._view(self._layout[basic]), value)

    def _is_field(self, key: object) -> bool:
        return isinstance(key, str) and self.dtype.names is not None

    def fill(self, value: Any) -> None:
        """Set every element to one number."""
        if np.ndim(value):
            raise ValueError(f"the fill value must be a scalar, not of shape {np.shape(value)}")
        assign(self, value)

    def item(self, *index: Any) -> Any:
        """One element as a Python number, read after the queue's pending work."""
        if not index:
            if self.size != 1:
                raise ValueError("can only convert an array of size 1 to a Python scalar")
            return self.to_numpy().item()
        place = index[0] if isinstance(index[0], tuple) else index
        if len(place) == 1 and self.ndim != 1:
            place = np.unravel_index(range(self.size)[place[0]], self.shape)
        return self[(*place, ...)].item()

    def tolist(self) -> Any:
        """The elements as nested lists, read after the queue's pending work."""
        return self.to_numpy().tolist()

    def tobytes(self, order: Any = "C") -> bytes:
        """The elements' bytes, read after the queue's pending work."""
        return self.to_numpy().tobytes(order)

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

    def __format__(self, spec: str) -> str:
        return format(self.to_numpy(), spec) if spec else str(self)

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"an array of {self.dtype} with shape {self.shape} is not an integer")
        return int(self)

    def __trunc__(self) -> int:
        return int(self)

    def __mul__(self, other: Any) -> Any:
        return NotImplemented if self._repeats(other) else super().__mul__(other)

    def __rmul__(self, other: Any) -> Any:
        return NotImplemented if self._repeats(other) else super().__rmul__(other)

    def _repeats(self, other: object) -> bool:
        """Whether multiplying is Python's repetition, as in `[0] * counts.max()`."""
        return self._is_scalar and self.dtype.kind in "iu" and isinstance(other, list | tuple | str)

    def __round__(self, digits: int | None = None) -> Any:
        if self.ndim:
            raise TypeError("round takes one number: for an array, call its method round()")
        number: Any = self.to_numpy()[()]
        return round(number, digits)

    def __str__(self) -> str:
        return str(self.to_numpy()) if self._is_scalar and self._can_be_shown() else repr(self)

    def __hash__(self) -> int:
        """A single number goes by its value, so that `set(a)` and `table[a[0]]` work."""
        return hash(self.to_numpy()[()]) if self._is_number else object.__hash__(self)

    @untraced
    def to_numpy(self) -> np.ndarray:
        """A copy on the host, taken after the queue's pending work."""
        _core.refuse_if_capturing("reading an array back")
        result = np.empty(self.shape, self.dtype, order=order_of(self._layout))  # type: ignore[call-overload]
        _core.copy(self._of_numpy(result), self, (), True)
        return result

    def __reduce__(self) -> tuple:
        return _restored, (self.to_numpy(), self.device, self.usm_type)

    def _is_host_readable(self) -> bool:
        return self.usm_type != "device" or self.device._driver.info.host_reads_device_memory

    def _host_view(self) -> np.ndarray:
        self._queue.wait()
        return self._as_numpy()

    def _as_numpy(self, loan: _Loan | None = None) -> np.ndarray:
        """It keeps this array alive. Its elements may be unreadable."""
        layout = self._layout
        return numpy_view(
            address_of(layout),
            self.shape,
            self.dtype,
            self.strides,
            readonly=not layout.flags.writeable,
            owner=loan or self,
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if not self._is_host_readable():
            if self._is_scalar and copy is not False:  # as `float` reads it
                return np.asarray(self.to_numpy(), dtype)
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
        self._queue.wait()
        self._queue._share()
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

    def __dlpack_device__(self) -> tuple[int, int]:
        if interop := self._queue._interop:
            return interop.dlpack_device(self._queue._native)
        if not self._is_host_readable():
            raise BufferError(f"DLPack has no name for device memory of {self.device}")
        return CPU

    @untraced
    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """A DLPack capsule that keeps this array alive, made after the queue's pending work.

        On a SYCL device, later work is in order with that on `stream` if it is a
        `dpctl.SyclQueue`, and otherwise with that on dpnp's default queue.
        """
        if dl_device is not None and tuple(dl_device) == CPU:
            shares = self._is_host_readable()
            if not shares and copy is False:
                raise BufferError(f"the host cannot read device memory of {self.device}")
            is_copy = bool(copy) or not shares
            array = self.to_numpy() if is_copy else self._host_view()
            return dlpack.capsule_of(array, CPU, max_version, is_copy=is_copy)
        own = self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) != own:
            raise BufferError(f"an array on {self.device} cannot go to DLPack's {dl_device}")
        # mpi4py asks in this way, and gives the address to a library that may not know the device.
        if dlpack.wants_no_order(stream) and not self._is_host_readable():
            raise BufferError(
                f"the host cannot read device memory of {self.device}: for MPI, stage it with "
                "numba_rt.mpi_buffer, or allocate with usm_type='shared'"
            )
        if copy:
            array = self._copied(self._queue, self.usm_type)._as_numpy()
            return dlpack.capsule_of(array, own, max_version, is_copy=True)
        return self._lend(own, stream, max_version)

    def _lend(self, device: tuple[int, int], stream: object, max_version: Any) -> object:
        self._queue.wait()
        loan = _Loan(self, None if dlpack.wants_no_order(stream) else self._queue._lend_to(stream))
        capsule = dlpack.capsule_of(self._as_numpy(loan), device, max_version, is_copy=False)
        _loans[manager_of(capsule)] = loan
        return capsule

    def _copied(self, queue: Queue, usm_type: str) -> USMArray:
        result = allocate(queue, self.shape, self.dtype, order_of(self._layout), usm_type)
        _core.copy(result, self, (), True)
        return result

    def _can_be_shown(self) -> bool:
        """Printing must neither wait for a kernel nor move much data."""
        return self.nbytes <= _REPR_BYTES and self._queue.is_idle() and not _core.active_capture()

    def __repr__(self) -> str:
        shown = self._can_be_shown()
        text = np.array2string(self.to_numpy(), separator=", ", prefix="USMArray(") if shown else ""
        return (
            f"USMArray({text}{', ' if shown else ''}shape={self.shape}, dtype={self.dtype}, "
            f"device={self.device.name!r}, usm_type={self.usm_type!r})"
        )

    def _repr_html_(self) -> str | None:
        return None if self._is_scalar else display.html_of(self)


@dataclass(eq=False)
class _Loan:
    """It lives as long as a DLPack tensor of ours."""

    array: USMArray
    consumer: Consumer | None


_loans: weakref.WeakValueDictionary[Manager, _Loan] = weakref.WeakValueDictionary()


def lender_of(manager: Manager) -> USMArray | None:
    """The array of a DLPack tensor, if that is one of ours."""
    loan = _loans.get(manager)
    return loan.array if loan else None


def check_usm_type(usm_type: str) -> None:
    if usm_type not in USM_TYPES:
        raise ValueError(f"usm_type must be 'device', 'shared' or 'host', not {usm_type!r}")


def allocate(
    queue: Queue, shape: tuple[int, ...], dtype: np.dtype, order: str, usm_type: str
) -> USMArray:
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    check_usm_type(usm_type)
    if order == "F":
        return allocate(queue, shape[::-1], dtype, "C", usm_type).T
    return _core.allocate(queue, shape, dtype, USM_TYPES[usm_type])


class _Unrestored:
    """An unpickled array whose device this process cannot use. Any use of it says why.

    A worker of `multiprocessing.Pool` dies if unpickling raises, and its pool then hangs.
    """

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def _refuse(self, *args: object) -> NoReturn:
        raise BackendError(self._reason)

    __getattr__ = __getitem__ = __setitem__ = __len__ = __int__ = __float__ = _refuse
    __reduce__ = _refuse

    def __repr__(self) -> str:
        return f"<no USMArray: {self._reason}>"


def _restored(values: np.ndarray, device: Device, usm_type: str) -> USMArray | _Unrestored:
    try:
        array = allocate(as_queue(device), values.shape, values.dtype, order_of(values), usm_type)
    except BackendError as error:
        return _Unrestored(str(error))
    _core.copy(array, USMArray._of_numpy(values), (), True)
    return array
