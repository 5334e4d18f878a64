"""The arrays that a primitive is given and returns, in Python and in compiled code."""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic, overload, register_jitable
from numba.np.numpy_support import as_dtype

from ... import _core
from ...backend_api.interop import ArrayClass
from ...errors import ArgumentError, LaunchError
from ...njit.arrays import as_layout, as_usm, held, held_type
from ...njit.c_calls import RuntimeCalls
from ...runtime.array import USMArray
from ...runtime.copying import to_device
from ...runtime.creation import array_of_class, view_of
from ...runtime.layout import address_of
from ...runtime.tensors import as_tensors, is_tensor
from ...types.arrays import is_array

# Arguments


def is_list(given: object) -> bool:
    return isinstance(given, list | tuple | range)


def _check_rank(call: str, name: str, ndim: int, *, may_have_rows: bool) -> None:
    if ndim == 0 or (ndim > 1 and not may_have_rows):
        hint = f": pass {name}.reshape(-1), and segments for its rows" * (ndim > 1)
        raise ArgumentError(f"{call}: {name} must have one dimension, but has {ndim}{hint}")


def viewed(
    call: str, name: str, given: Any, beside: USMArray | None = None, *, may_have_rows: bool = False
) -> USMArray:
    """A list becomes an array on the device of `beside`, or else on the host."""
    if is_list(given):
        given = np.array(given) if beside is None else to_device(given, queue=beside.queue)
    try:
        array = view_of(given)
    except ArgumentError as error:
        raise ArgumentError(f"{call}: {name} cannot be used: {error}") from None
    if array is None:
        raise ArgumentError(f"{call}: {name} must be an array, but is a {type(given).__name__}")
    _check_rank(call, name, array.ndim, may_have_rows=may_have_rows)
    if beside is not None and array.device is not beside.device:
        raise LaunchError(
            f"{call}: {name} is on {array.device}, but the first array is on {beside.device}: "
            "copy it there with numba_rt.to_device"
        )
    if capture := _core.active_capture():
        capture.measure(array)
    return array


def dtype_of(call: str, name: str, type_: types.Type, *, may_have_rows: bool = False) -> np.dtype:
    """The checks of `viewed` that can be made of a type."""
    if not is_array(array := held_type(type_)):
        raise ArgumentError(f"{call}: {name} must be an array, but is a {array}")
    _check_rank(call, name, array.ndim, may_have_rows=may_have_rows)
    return as_dtype(array.dtype)


def compiled_view(given: Any, beside: Any = None) -> Any:
    """The rest of `viewed`, in compiled code. None stays None."""


@overload(compiled_view, strict=False)
def _compiled_view(given: Any, beside: Any = None) -> Any:
    def on_one_device(given: Any, beside: Any = None) -> Any:
        array = as_usm(held(given))
        if array.device != beside.device:
            raise LaunchError("the arrays are on different devices: copy with numba_rt.to_device")
        return array

    if cgutils.is_nonelike(given):
        return lambda given, beside=None: None
    if cgutils.is_nonelike(beside):
        return lambda given, beside=None: as_usm(held(given))
    return on_one_device


def _address(array: Any) -> int:
    return address_of(array._layout)


@overload(_address, strict=False)
def _compiled_address(array: Any) -> Any:
    return lambda array: np.int64(as_layout(array).ctypes.data)


@register_jitable
def may_spoil(out: Any, x: Any) -> bool:
    """Whether writing an element of `out` may change another element of `x`, of the same length."""
    written, read, last = _address(out), _address(x), len(x) - 1
    if last < 1 or (written == read and out.strides[0] == x.strides[0]):
        return last > 0 and abs(x.strides[0]) < max(x.itemsize, out.itemsize)
    write_span, read_span = last * out.strides[0], last * x.strides[0]
    return (
        written + min(write_span, 0) < read + max(read_span, 0) + x.itemsize
        and read + min(read_span, 0) < written + max(write_span, 0) + out.itemsize
    )


# Results


def returned(result: Any, given: Any) -> Any:
    """As an array of the library that `given` is from."""
    if isinstance(given, np.ndarray) or is_list(given):
        return result._as_numpy()
    if is_tensor(given):
        return as_tensors(result)
    if not isinstance(given, USMArray) and _core.view_dpnp(given) is not None:
        class_ = ArrayClass.DPNP if hasattr(given, "get_array") else ArrayClass.USM_NDARRAY
        return array_of_class(class_, result, _address(result), result.nbytes)
    return result


@intrinsic
def _take_class(typing_context: Any, result: Any, given: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        calls = RuntimeCalls(context)
        calls.set_array_class(builder, result, args[0], calls.array_class(builder, given, args[1]))
        return context.get_dummy_value()

    given = held_type(given)
    return types.none(result, given), lower


@overload(returned, strict=False)
def _returned(result: Any, given: Any) -> Any:
    def of_its_class(result: Any, given: Any) -> Any:
        _take_class(result, given)
        return result

    is_numpy = isinstance(held_type(given), types.Array)
    return (lambda result, given: as_layout(result)) if is_numpy else of_its_class
