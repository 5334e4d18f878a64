"""DLPack capsules.

NumPy writes and reads them without touching an element, but knows only the CPU. So the
capsule's device is set after NumPy has written one, and hidden while NumPy reads one. In the
same way NumPy sees a bfloat16 as a uint16.
"""

import contextlib
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..backend_api.dlpack_structs import CPU, VERSION, Manager, Versioned, contents_of, manager_of
from ..base.dtypes import is_bfloat16, numpy_dtype
from ..errors import ArgumentError
from .layout import address_of, numpy_view

_READ_ONLY, _IS_COPIED = 1, 2
_UNSIGNED, _BFLOAT = 1, 4  # codes of dtypes


def wants_no_order(stream: object) -> bool:
    return isinstance(stream, int) and stream == -1


def capsule_of(
    array: np.ndarray, device: tuple[int, int], max_version: Any, *, is_copy: bool
) -> object:
    # Older NumPy leaves out the strides of a contiguous array, and dpnp then crashes.
    strides = np.array([stride // array.itemsize for stride in array.strides], np.int64)
    exported = _view_of(array, readonly=not array.flags.writeable, owner=(array, strides))
    is_bfloat = is_bfloat16(array.dtype)
    capsule = (exported.view(np.uint16) if is_bfloat else exported).__dlpack__(
        max_version=max_version
    )
    contents = contents_of(capsule)
    if is_bfloat:
        contents.tensor.dtype_code = _BFLOAT
    if is_copy and isinstance(contents, Versioned):
        contents.flags |= _IS_COPIED
    tensor = contents.tensor
    tensor.device[:], tensor.strides = device, address_of(strides)
    # On a SYCL device dpnp takes `data` for the lowest address, which negative strides put before
    # the first item. On the CPU it ignores `byte_offset`.
    if device != CPU and array.size:
        tensor.data = byte_bounds(array)[0]
        tensor.byte_offset = address_of(array) - tensor.data
    return capsule


def take(producer: Any, stream: object) -> tuple[np.ndarray, Manager]:
    """An array that owns the producer's tensor. Its elements may be unreadable."""
    capsule, knows_versions = _ask(producer, stream)
    contents, manager = contents_of(capsule), manager_of(capsule)
    # NumPy before 2.2.5 takes every tensor for read-only. One without flags is so if its producer
    # could have sent them, as JAX could; older producers have no way to say that theirs is not.
    is_versioned = isinstance(contents, Versioned)
    readonly = bool(contents.flags & _READ_ONLY) if is_versioned else knows_versions
    tensor = contents.tensor
    device, code = tensor.device[:], tensor.dtype_code
    bfloat = numpy_dtype("bfloat16") if (code, tensor.dtype_bits) == (_BFLOAT, 16) else None
    tensor.device[:], tensor.dtype_code = CPU, code if bfloat is None else _UNSIGNED
    try:
        array = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    except (BufferError, RuntimeError) as error:  # as for float8
        raise ArgumentError(
            f"a USMArray cannot view this {type(producer).__name__}: {error}"
        ) from None
    finally:
        tensor.device[:], tensor.dtype_code = device, code
    array = array if bfloat is None else array.view(bfloat)
    return _view_of(array, readonly=readonly, owner=array), manager


def _view_of(array: np.ndarray, *, readonly: bool, owner: object) -> np.ndarray:
    return numpy_view(
        address_of(array), array.shape, array.dtype, array.strides, readonly=readonly, owner=owner
    )


def _ask(producer: Any, stream: object) -> tuple[object, bool]:
    """A capsule, and whether the producer takes the keywords of DLPack 1.0.

    The protocol does not say what a SYCL stream is. dpnp wants a queue, and PyTorch refuses one.
    """
    keywords = {"max_version": VERSION, "copy": False}
    for options in (keywords, {}):
        for offered in dict.fromkeys((stream, None)):
            with contextlib.suppress(TypeError):
                return producer.__dlpack__(stream=offered, **options), bool(options)
    return producer.__dlpack__(), False
