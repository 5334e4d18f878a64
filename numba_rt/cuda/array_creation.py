"""The functions of `numba.cuda` that make arrays."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..runtime.array import USMArray
from ..runtime.creation import view_of
from .cudadrv.devicearray import (
    DeviceNDArray,
    ManagedNDArray,
    MappedNDArray,
    auto_device,
    checked_dtype,
    from_interface,
    is_cuda_ndarray,
    viewing,
)
from .cudadrv.devices import current_queue, get_context
from .cudadrv.error import refusing
from .cudadrv.layouts import as_extents, dense_strides, span, strides_like
from .cudadrv.memory import MemoryPointer

open_ipc_array = refusing("sharing device memory between processes (IPC)")


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    """A copy of an array or a record on the device: in `to`, or else in new memory.

    Without `copy` the elements are not set. A device array is returned as it is.
    """
    if to is None:
        return auto_device(obj, stream, copy)[0]
    if copy:
        to.copy_to_device(obj, stream)
    return to


def _allocate(shape: Any, dtype: Any, strides: Any, order: str, usm_type: str) -> USMArray:
    shape, dtype = as_extents(shape), checked_dtype(dtype)
    if strides is None:
        strides = dense_strides(shape, dtype, order)
    before, size = span(shape, strides, dtype)
    memory = MemoryPointer.allocate(current_queue(), size, usm_type)
    steps = tuple(strides) if np.iterable(strides) else (strides,)
    return memory.as_array(shape, steps, dtype, before)


def _layout_like(ary: Any) -> tuple[tuple[int, ...], np.dtype, tuple[int, ...]]:
    if not hasattr(ary, "flags") and (ary := view_of(given := ary)) is None:
        raise TypeError(f"an array is needed, not a {type(given).__name__}")
    return ary.shape, ary.dtype, strides_like(ary)


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C", stream: Any = 0
) -> DeviceNDArray:
    """A new device array, whose elements are not set."""
    return DeviceNDArray._of(_allocate(shape, dtype, strides, order, "device"), None, stream)


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    return device_array(*_layout_like(ary), stream=stream)


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C"
) -> np.ndarray:
    """A new NumPy array in memory that the device copies from and to directly."""
    return _allocate(shape, dtype, strides, order, "host")._as_numpy()


def pinned_array_like(ary: Any) -> np.ndarray:
    return pinned_array(*_layout_like(ary))


def mapped_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> MappedNDArray:
    """A new NumPy array that kernels use with no copy. `portable` and `wc` change nothing."""
    return MappedNDArray._over(_allocate(shape, dtype, strides, order, "host"), stream)


def mapped_array_like(
    ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False
) -> MappedNDArray:
    return mapped_array(*_layout_like(ary), stream=stream)


def managed_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> ManagedNDArray:
    """A new NumPy array in memory that moves to whichever side uses it."""
    return ManagedNDArray._over(_allocate(shape, dtype, strides, order, "shared"), stream)


@contextlib.contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    """Copies take any NumPy array here, so nothing needs pinning."""
    yield


@contextlib.contextmanager
def mapped(*arylist: Any, stream: Any = 0) -> Iterator[Any]:
    """Device arrays over the memory of these NumPy arrays: one, or a list of several."""
    views = [as_cuda_array(each).bind(stream) for each in arylist]
    yield views[0] if len(views) == 1 else views


def is_cuda_array(obj: object) -> bool:
    """Whether it has `__cuda_array_interface__`, as device arrays do."""
    return is_cuda_ndarray(obj) or hasattr(obj, "__cuda_array_interface__")


def from_cuda_array_interface(
    desc: dict[str, Any], owner: object = None, sync: bool = True
) -> DeviceNDArray:
    """A view of the device array that `desc` describes. It keeps the memory alive itself."""
    number = desc.get("stream")
    return from_interface(desc, get_context().create_external_stream(number) if number else 0)


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    """A view, with no copy, of a device array or of anything that `numba_rt.asarray` takes."""
    if is_cuda_ndarray(obj):
        return viewing(obj._as_array(), obj.gpu_data, obj.stream)
    if is_cuda_array(obj):
        return from_cuda_array_interface(obj.__cuda_array_interface__)
    if (view := view_of(obj)) is None:
        raise TypeError(f"a {type(obj).__name__} is not an array that can be viewed: use to_device")
    return viewing(view)
