"""DLPack capsules.

NumPy writes and reads them without touching an element, but knows only the CPU. So the
capsule's device is set after NumPy has written one, and hidden while NumPy reads one.
"""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .layout import address_of, numpy_view

CPU = (1, 0)
# Where the DLTensor lies in DLManagedTensor and in DLManagedTensorVersioned.
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("rank_dtype_shape_and_strides", ctypes.c_uint64 * 3),
        ("byte_offset", ctypes.c_uint64),
    )


def _tensor_in(capsule: object) -> _Tensor:
    name = _capsule_name(capsule)
    if name not in _TENSOR_OFFSETS:
        raise BufferError(f"expected an unused DLPack capsule, not one named {name!r}")
    return _Tensor.from_address(_capsule_pointer(capsule, name) + _TENSOR_OFFSETS[name])


def capsule_of(array: np.ndarray, device: tuple[int, int], max_version: Any) -> object:
    capsule = array.__dlpack__(max_version=max_version)
    tensor = _tensor_in(capsule)
    tensor.device[:] = device
    # On a SYCL device dpnp takes `data` for the lowest address, which negative strides put before
    # the first item. On the CPU it ignores `byte_offset`.
    if device != CPU and array.size:
        tensor.data = byte_bounds(array)[0]
        tensor.byte_offset = address_of(array) - tensor.data
    return capsule


def layout_of(producer: Any, stream: object) -> np.ndarray:
    """An array that owns the producer's tensor. Its elements may be unreadable."""
    try:
        capsule = producer.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:  # a producer from before DLPack 1.0
        capsule = producer.__dlpack__(stream=stream)
    has_flags = _capsule_name(capsule) != b"dltensor"
    field = _tensor_in(capsule).device
    device, field[:] = field[:], CPU
    array = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    field[:] = device
    # Where a tensor cannot say whether it is writable, NumPy assumes that it is not.
    readonly = has_flags and not array.flags.writeable
    return numpy_view(
        address_of(array), array.shape, array.dtype, array.strides, readonly=readonly, owner=array
    )
