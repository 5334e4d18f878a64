"""Device arrays and records, and NumPy arrays in memory that the device reaches.

A device array is an array of the C runtime, so a launch takes it as it is. `_as_array()` gives the
USMArray of any class here.
"""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numba.core import types
from numba.core.typing.typeof import Purpose, typeof_impl
from numba.np.numpy_support import as_dtype, from_dtype

from ... import _core
from ...base.dtypes import numpy_dtype
from ...runtime.array import USMArray, allocate
from ...runtime.creation import StandIn, view_of
from ...runtime.layout import address_of, basic_index, has_ellipsis
from .devices import current_queue
from .error import NeedsNvidiaError, refusing
from .layouts import (
    array_core,
    as_extents,
    check_array_compatibility,
    dense_strides,
    flags_of,
    sentry_contiguous,
    span,
    strides_like,
)
from .memory import MemoryPointer, memory_at
from .streams import checked_stream


class _OnDevice(StandIn):
    """What device arrays, records, and mapped and managed arrays have in common."""

    __cuda_memory__ = __cuda_ndarray__ = True
    stream: Any = 0
    _memory: MemoryPointer

    @property
    def gpu_data(self) -> MemoryPointer:
        return MemoryPointer(self._as_array(), self._memory.owner)

    @property
    def alloc_size(self) -> int:
        """The bytes from the first element to the last."""
        return self.gpu_data.size

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        first = address_of(self._as_array()._layout)
        return ctypes.c_void_p(self.gpu_data.device_pointer_value and first)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        layout = self._as_array()._layout
        return {
            "version": 3,
            "shape": layout.shape,
            "strides": None if layout.flags.c_contiguous else layout.strides,
            "typestr": layout.dtype.str,
            "descr": layout.dtype.descr,
            "data": (self.device_ctypes_pointer.value or 0, not layout.flags.writeable),
            "stream": int(self.stream) or None,
        }

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Copy a host or device array of the same dtype and shape to this one."""
        checked_stream(stream)
        source, mine = view_or_copy(ary), self._as_array()
        if not source.size and not mine.size:
            return
        sentry_contiguous(mine)
        if 0 in mine.strides:
            source, mine = array_core(source), array_core(mine)
        if is_cuda_ndarray(ary):
            sentry_contiguous(source)
        check_array_compatibility(mine, source, strides=is_cuda_ndarray(ary))
        _copy(mine, source)

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Any:
        """Copy to `ary`, which has the same dtype, shape and strides, or to a new NumPy array."""
        checked_stream(stream)
        mine = self._as_array()
        if ary is None:
            strides = strides_like(mine._layout)
            ary = np.ndarray(mine.shape, mine.dtype, strides=strides)
            _copy(USMArray._of_numpy(ary), mine)
            return ary
        if not isinstance(ary, np.ndarray | np.void):
            raise TypeError(f"copy_to_host fills a NumPy array, not a {type(ary).__name__}")
        target = USMArray._of_numpy(np.asarray(ary))
        check_array_compatibility(mine, target)
        _copy(target, mine)
        return ary

    get_ipc_handle = refusing("sharing device memory between processes (IPC)")


def _copy(target: USMArray, source: USMArray) -> None:
    """Their shapes differ at most in axes of one element."""
    if not target.flags.writeable:
        raise ValueError("the array that is copied to is read-only")
    if target.shape != source.shape:
        target, source = (each._view(each._layout.squeeze()) for each in (target, source))
    _core.copy(target, source, (), True)


class DeviceNDArrayBase(_core.Array, _OnDevice):
    """Memory of a device, with a shape, strides and a dtype. `gpu_data` is memory to lie in."""

    _array: USMArray

    def __new__(
        cls, shape: Any, strides: Any, dtype: Any, stream: Any = 0, gpu_data: Any = None
    ) -> Self:
        shape, dtype = as_extents(shape), checked_dtype(dtype)
        strides = dense_strides(shape, dtype, "C") if strides is None else strides
        before, size = span(shape, strides, dtype)
        memory = MemoryPointer.allocate(current_queue(), size) if gpu_data is None else gpu_data
        strides = tuple(strides) if np.iterable(strides) else (strides,)
        return cls._of(memory.as_array(shape, strides, dtype, before), memory, stream)

    @classmethod
    def _of(cls, array: USMArray, memory: MemoryPointer | None = None, stream: Any = 0) -> Self:
        self: Any = array._view(array._layout)
        self.__class__ = cls  # the C runtime makes objects of one class
        self._array, self._memory = array, memory or MemoryPointer(array)
        self.stream = checked_stream(stream)
        return self

    def _as_array(self) -> USMArray:
        return self._array

    def _with(self, layout: np.ndarray, stream: Any = 0) -> DeviceNDArray:
        class_ = type(self) if isinstance(self, DeviceNDArray) else DeviceNDArray
        return class_._of(self._array._view(layout), self._memory, stream or self.stream)

    shape = property(operator.attrgetter("_layout.shape"))
    strides = property(operator.attrgetter("_layout.strides"))
    dtype = property(operator.attrgetter("_layout.dtype"))
    ndim = property(operator.attrgetter("_layout.ndim"))
    size = property(operator.attrgetter("_layout.size"))
    nbytes = property(operator.attrgetter("_layout.nbytes"))

    @property
    def flags(self) -> dict[str, bool]:
        return flags_of(self._layout)

    @property
    def _numba_type_(self) -> Any:
        """What `numba.typeof` gives, for use in a signature."""
        is_c, is_f = self.flags.values()
        return types.Array(from_dtype(self.dtype), self.ndim, "C" if is_c else "F" if is_f else "A")

    def bind(self, stream: Any = 0) -> Self:
        """The same array, with another default stream."""
        return self._of(self._array, self._memory, stream)

    def __copy__(self) -> Self:
        return self.bind(self.stream)

    def __reduce__(self) -> tuple:
        return _restored, (type(self), self.copy_to_host())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.dtype} {self.shape} on {self._queue.device}>"

    def __getitem__(self, key: Any) -> Any:
        return self.getitem(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.setitem(key, value)

    def getitem(self, item: Any, stream: Any = 0) -> Any:
        """`self[item]`: a view, or a NumPy scalar for one number."""
        layout = self._select(item)
        if layout.ndim or has_ellipsis(item):
            return self._with(layout, stream)
        element = self._array._view(layout)
        if layout.dtype.names is not None:
            return DeviceRecord._of(element, self._memory, stream or self.stream)
        return element.to_numpy()[()]

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        """`self[key] = value`, which broadcasts and casts."""
        checked_stream(stream)
        target = self._array._view(self._select(key))
        if isinstance(value, tuple) and target.dtype.names:
            value = np.array(value, target.dtype)
        source = view_or_copy(value)
        _check_broadcast(target.shape, source.shape)
        if source.dtype != target.dtype:
            source = USMArray._of_numpy(source.to_numpy().astype(target.dtype))
        if not target.flags.writeable:
            raise ValueError("assignment destination is read-only")
        _core.copy(target, source, (), True)

    def _select(self, key: Any) -> np.ndarray:
        if isinstance(key, str) and self.dtype.names:
            return self._layout[key]
        if (basic := basic_index(key)) is None:
            raise TypeError(
                f"a device array's index is made of integers and slices, but got {key!r}: "
                "call copy_to_host() first"
            )
        return self._layout[basic]


def _check_broadcast(target: tuple[int, ...], source: tuple[int, ...]) -> None:
    if len(source) > len(target):
        raise ValueError(f"Can't assign {len(source)}-D array to {len(target)}-D self")
    for axis, extent in enumerate(source, len(target) - len(source)):
        if extent not in (1, target[axis]):
            raise ValueError(
                f"Can't copy sequence with size {extent} to array axis {axis} with dimension "
                f"{target[axis]}"
            )


def _restored(class_: type[DeviceNDArrayBase], values: np.ndarray) -> DeviceNDArrayBase:
    return auto_device(values[()] if class_ is DeviceRecord else values)[0]


class DeviceRecord(DeviceNDArrayBase):
    """One record on a device. A field's name is its index."""

    def __new__(cls, dtype: Any, stream: Any = 0, gpu_data: Any = None) -> Self:
        return super().__new__(cls, (), (), dtype, stream, gpu_data)

    @property
    def _numba_type_(self) -> Any:
        return from_dtype(self.dtype)


class DeviceNDArray(DeviceNDArrayBase):
    """An array on a device, made by `to_device`, `device_array` and their kin."""

    def is_c_contiguous(self) -> bool:
        return self._layout.flags.c_contiguous

    def is_f_contiguous(self) -> bool:
        return self._layout.flags.f_contiguous

    def __len__(self) -> int:
        return len(self._layout)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """A copy on the host, even where a view could be had."""
        if copy is False:
            raise ValueError("a device array cannot become a NumPy array without a copy")
        return np.asarray(self.copy_to_host(), dtype)

    def __dlpack__(self, **options: Any) -> object:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def reshape(self, *newshape: Any, order: Any = "C") -> DeviceNDArray:
        """A view with another shape. Raises NotImplementedError if only a copy could have it."""
        shape = newshape[0] if len(newshape) == 1 else newshape
        np.broadcast_to(False, self.size).reshape(shape, order=order)  # for NumPy's errors
        try:
            return self._with(self._layout.reshape(shape, order=order, copy=False))
        except ValueError:
            raise NotImplementedError("operation requires copying") from None

    def ravel(self, order: str = "C", stream: Any = 0) -> DeviceNDArray:
        """A view of one dimension. Raises NotImplementedError unless it is contiguous."""
        if not self._layout.flags.forc:
            raise NotImplementedError("ravel of an array that is not contiguous requires copying")
        return self.reshape(self.size, order=order).bind(stream or self.stream)

    def squeeze(self, axis: Any = None, stream: Any = 0) -> DeviceNDArray:
        """A view without these axes of one element, or without all such."""
        return self._with(self._layout.squeeze(axis), stream)

    def view(self, dtype: Any) -> DeviceNDArray:
        """The same bytes with another dtype."""
        dtype = checked_dtype(dtype)
        if dtype.itemsize != self.dtype.itemsize and not self.is_c_contiguous():
            raise ValueError(
                "To change to a dtype of a different size, the array must be C-contiguous"
            )
        return self._with(self._layout.view(dtype))

    def split(self, section: int, stream: Any = 0) -> Iterator[DeviceNDArray]:
        """Views of `section` elements each. The last may be shorter."""
        if self.ndim != 1:
            raise ValueError("only support 1d array")
        for start in range(0, self.size, section):
            yield self._with(self._layout[start : start + section], stream)

    def transpose(self, axes: Any = None) -> DeviceNDArray:
        """A transposed copy of a matrix, in C order."""
        if axes is not None and tuple(axes) == tuple(range(self.ndim)):
            return self
        if self.ndim != 2:
            raise NotImplementedError("transposing a non-2D DeviceNDArray isn't supported")
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError(f"invalid axes list {axes!r}")
        result = allocate(self._queue, self.shape[::-1], self.dtype, "C", "device")
        _copy(result, self._array.T)
        return self._of(result, None, self.stream)

    T = property(transpose)


class DistantNDArray(DeviceNDArray):
    """A view of memory that the device cannot reach. Its class makes a launch copy it both ways."""


def viewing(array: USMArray, memory: MemoryPointer | None = None, stream: Any = 0) -> DeviceNDArray:
    class_ = DeviceNDArray if array.queue._place == current_queue()._place else DistantNDArray
    return class_._of(array, memory, stream)


class _HostArray(_OnDevice, np.ndarray):
    """A NumPy array in memory that kernels reach too. One that NumPy computes from it is not."""

    def __array_finalize__(self, parent: Any) -> None:
        if isinstance(parent, _HostArray):
            self._memory, self.stream = parent._memory, parent.stream
        else:
            self._memory = None  # type: ignore[assignment]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    @classmethod
    def _over(cls, array: USMArray, stream: Any) -> Self:
        self = array._as_numpy().view(cls)
        self._memory, self.stream = MemoryPointer(array), checked_stream(stream)
        return self

    def _as_array(self) -> USMArray:
        memory, plain = self._memory, np.asarray(self)
        if memory is None or not memory.contains(plain):
            return USMArray._of_numpy(plain)
        return memory.view_like(plain)

    @property
    def gpu_data(self) -> MemoryPointer:
        is_inside = self._memory is not None and self._memory.contains(np.asarray(self))
        return MemoryPointer(self._as_array(), self._memory if is_inside else None)


class MappedNDArray(_HostArray):
    """From `mapped_array`: the host's memory."""


class ManagedNDArray(_HostArray):
    """From `managed_array`: memory that moves to whichever side uses it."""


@typeof_impl.register(DeviceNDArrayBase)
def _typeof_device_array(value: DeviceNDArrayBase, context: Any) -> types.Type:
    """As a global it is a USMArray, since numba would freeze a plain array's elements."""
    return (value if context.purpose is Purpose.argument else value._array)._numba_type_


@typeof_impl.register(_HostArray)
def _typeof_host_array(value: _HostArray, context: Any) -> types.Type:
    return typeof_impl(np.asarray(value), context)


def checked_dtype(dtype: Any) -> np.dtype:
    checked = as_dtype(dtype) if isinstance(dtype, types.Type) else numpy_dtype(dtype)
    if checked.hasobject:
        raise TypeError(f"a device array cannot hold Python objects, as the dtype {checked} does")
    return checked


def is_cuda_ndarray(obj: object) -> bool:
    return getattr(obj, "__cuda_ndarray__", False)


def require_cuda_ndarray(obj: object) -> None:
    if not is_cuda_ndarray(obj):
        raise ValueError(f"a device array is needed, not a {type(obj).__name__}")


verify_cuda_ndarray_interface = require_cuda_ndarray


def from_array_like(ary: Any, stream: Any = 0, gpu_data: Any = None) -> DeviceNDArray:
    """A device array with the shape, strides and dtype of `ary`."""
    return DeviceNDArray(ary.shape, ary.strides, ary.dtype, stream, gpu_data)


def from_record_like(rec: Any, stream: Any = 0, gpu_data: Any = None) -> DeviceRecord:
    return DeviceRecord(rec.dtype, stream, gpu_data)


def from_interface(desc: dict[str, Any], stream: Any = 0) -> DeviceNDArray:
    """The array that a `__cuda_array_interface__` describes, if the memory is ours."""
    if desc.get("mask") is not None:
        raise NotImplementedError("Masked arrays are not supported")
    shape, dtype = as_extents(desc["shape"]), checked_dtype(desc["typestr"])
    if dtype.kind == "V" and "descr" in desc:
        dtype = np.lib.format.descr_to_dtype(desc["descr"])
    if 0 in shape:
        return DeviceNDArray(shape, desc.get("strides"), dtype, stream)
    if (found := memory_at(desc["data"][0])) is None:
        raise NeedsNvidiaError.of("another library's CUDA memory (__cuda_array_interface__)")
    memory, offset = found
    array = memory.as_array(shape, desc.get("strides"), dtype, offset)
    array._layout.flags.writeable &= not desc["data"][1]
    return viewing(array, memory, stream)


def view_or_copy(obj: Any) -> USMArray:
    """Any library's array, a record, a list or a number."""
    if isinstance(obj, StandIn):
        return obj._as_array()
    if hasattr(obj, "__cuda_array_interface__"):
        return from_interface(obj.__cuda_array_interface__)._array
    if not isinstance(obj, np.ndarray) and (view := view_of(obj)) is not None:
        return view
    array = np.asarray(obj)
    checked_dtype(array.dtype)
    return USMArray._of_numpy(array)


def auto_device(
    obj: Any, stream: Any = 0, copy: bool = True, user_explicit: bool = False
) -> tuple[Any, bool]:
    """A device array or record for `obj`, and whether it is new. `copy` fills a new one."""
    if is_cuda_ndarray(obj):
        return obj, False
    if hasattr(obj, "__cuda_array_interface__"):
        return from_interface(obj.__cuda_array_interface__, stream), False
    source = view_or_copy(obj)
    sentry_contiguous(source)
    if isinstance(obj, np.void):
        result: DeviceNDArrayBase = from_record_like(obj, stream)
    else:
        result = from_array_like(source, stream)
    if copy:
        _copy(array_core(result._array), array_core(source))
    return result, True
