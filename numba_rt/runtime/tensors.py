"""PyTorch's tensors as arrays. PyTorch is never imported here: whoever has a tensor has done that.

A view's memory knows its tensor, and the C runtime calls `use_tensor` before each command on it.
csrc/python/tensors.c passes ordinary CPU tensors to a blocking launch with no view at all.
"""

import ctypes
import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _core
from ..base.dtypes import is_bfloat16, is_date, numpy_dtype
from ..errors import ArgumentError, LaunchError
from .array import USMArray
from .device import numpy_device
from .layout import address_of, numpy_view
from .queue import numpy_queue

_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}
_FORKED_WITHOUT_EXEC = 0x40  # among the flags of a Linux process
_dtypes_for_c: dict[int, np.dtype] = {}


def tensor_class() -> Any:
    """For `isinstance`. It is an empty tuple until PyTorch has been imported."""
    return getattr(sys.modules.get("torch"), "Tensor", ())


def is_tensor(value: object) -> bool:
    return isinstance(value, tensor_class())


@functools.cache
def imported_torch() -> Any:
    """The module, once C has been told of it."""
    torch = sys.modules["torch"]
    for code in "?bBhHiIlLefdFD":
        _tell_c(np.dtype(code))
    if api := getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):  # since PyTorch 2.10
        classes = torch.Tensor, torch.nn.Parameter, torch.Size
        functions = torch.is_grad_enabled, torch._C._increment_version
        _core.trust_torch(*classes, *functions, vars(torch.autograd.forward_ad), _dtypes_for_c, api)
    if torch.backends.openmp.is_available() and not _is_forked():
        library = ctypes.CDLL(torch._C.__file__)  # whose symbols include those of its OpenMP
        wanted = library.GOMP_parallel, library.omp_get_thread_num, library.omp_get_max_threads
        _core.trust_openmp(*(ctypes.cast(each, ctypes.c_void_p).value or 0 for each in wanted))
    return torch


def _is_forked() -> bool:
    """OpenMP then waits for ever for threads that only the parent has."""
    with open("/proc/self/stat", "rb") as status:
        return bool(int(status.read().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)


def _tell_c(dtype: np.dtype) -> np.dtype:
    return _dtypes_for_c.setdefault(16 * _DLPACK_CODES[dtype.kind] + dtype.itemsize - 1, dtype)


@functools.cache
def _dtype_of(dtype: Any) -> np.dtype:
    return _tell_c(numpy_dtype(dtype))


def view_of_tensor(tensor: Any, through_dlpack: Callable[[Any], Any]) -> USMArray:
    """`through_dlpack` gives the view of one that is not on the CPU."""
    torch = imported_torch()
    if not _core.is_plain_tensor(tensor) and (problem := _problem(tensor)):
        raise ArgumentError(f"this tensor {problem}")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ArgumentError(
            "this tensor requires a gradient, and autograd cannot see what a kernel does: make the "
            "kernel an operation with numba_rt.torch.as_op, or pass tensor.detach(), or work "
            "under torch.no_grad()"
        )
    # It shares the count of versions, and keeps the memory even if `tensor.data` is set.
    kept = torch.Tensor.detach(tensor)
    view = _core.view_tensor(kept, numpy_queue())
    if view is None:
        theirs = USMArray._of_numpy(_layout_of(kept)) if kept.is_cpu else through_dlpack(kept)
        view = USMArray._borrowing(kept, theirs._layout, theirs.queue, theirs.usm_type)
    _core.set_tensor_behind(view, kept)
    return view


def _layout_of(tensor: Any) -> np.ndarray:
    dtype, shape, strides = _dtype_of(tensor.dtype), tensor.shape, tensor.stride()
    if 0 in shape:
        return np.empty(shape, dtype)
    is_expanded = 0 in strides and any(n > 1 and not s for n, s in zip(shape, strides, strict=True))
    in_bytes = [stride * dtype.itemsize for stride in strides]
    return numpy_view(tensor.data_ptr(), shape, dtype, in_bytes, readonly=is_expanded)


def _problem(tensor: Any) -> str | None:
    """Why its values are not in its memory, or are not all that there is to it."""
    torch, class_ = imported_torch(), type(tensor)
    if tensor.is_nested:
        return "is nested: pass its members, or pad it"
    if tensor.layout is not torch.strided:
        return f"has the layout {tensor.layout}: pass tensor.to_dense(), or its values and indices"
    if tensor.is_quantized:
        return "is quantized: pass tensor.dequantize() or tensor.int_repr()"
    if tensor.is_meta:
        return "is on the device 'meta', so it has no elements"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return (
            "is inside vmap or another transform of torch.func, and has no memory of its own: "
            "make the kernel an operation with numba_rt.torch.as_op"
        )
    if class_.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return (
            f"is a {class_.__name__}, whose class decides what its elements are: pass a plain "
            "tensor, or make the kernel an operation with numba_rt.torch.as_op"
        )
    if tensor.is_conj():
        return "is a conjugate that has not been computed yet: pass tensor.resolve_conj()"
    if tensor.is_neg():
        return "is a negation that has not been computed yet: pass tensor.resolve_neg()"
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        return "has a tangent, which a kernel would lose: pass tensor.detach()"
    if tensor.numel() and not tensor.data_ptr():
        return "has no memory: its storage has been freed, or it stands for zeros"
    return None


def outline_of_tensor(tensor: Any) -> Any:
    """One that can be viewed, for those who look only at its layout and its device."""
    return tensor.detach().resolve_conj().resolve_neg()


def use_tensor(tensor: Any, address: int, writes: bool) -> None:
    """A command is about to use a view that was made when the tensor's elements lay there."""
    if address and tensor.data_ptr() != address:
        raise LaunchError(
            "a tensor has got other memory since it was viewed or captured, as resize_ and "
            "share_memory_ do: view or capture it again"
        )
    if writes:
        imported_torch().autograd.graph.increment_version(tensor)


def as_tensors(result: Any, given: Mapping[int, Any] = {}) -> Any:
    """A result with a tensor for each array on the host, in its tuples and lists too.

    `given` has what to return for some arrays, by their ids.
    """
    if isinstance(result, USMArray):
        return given[id(result)] if id(result) in given else _as_tensor(result)
    if not isinstance(result, tuple) and type(result) is not list:
        return result
    members = [as_tensors(member, given) for member in result]
    return tuple.__new__(type(result), members) if isinstance(result, tuple) else members


def _as_tensor(array: USMArray) -> Any:
    torch, dtype = imported_torch(), array.dtype
    if array.device is not numpy_device() or dtype.names or is_date(dtype):
        return array
    is_possible = all(stride >= 0 and stride % dtype.itemsize == 0 for stride in array.strides)
    whole = _core.tensor_behind(array)
    if is_possible and whole is not None and _dtype_of(whole.dtype) == dtype:
        offset = (address_of(array._layout) - whole.data_ptr()) // dtype.itemsize
        strides = [stride // dtype.itemsize for stride in array.strides]
        start = whole.storage_offset() + offset * bool(array.size)
        return whole.as_strided(array.shape, strides, start)  # which shares its versions
    if not is_possible or whole is not None or not array.flags.writeable:
        array = array._copied(array.queue, array.usm_type)
    if not _core.active_capture():
        array.queue.wait()
    values = array._as_numpy()
    if is_bfloat16(dtype):
        return torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(values)
