"""Assigning arrays and tuples to slices. numba would allocate, for overlap and for messages."""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from .. import abi
from ..target import DeviceFunction
from .support import I64


@intrinsic
def _address(typing_context: Any, array: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.ptrtoint(data, context.get_value_type(types.int64))

    return types.int64(array), lower


@DeviceFunction
def _byte_bounds(array: Any) -> tuple[int, int]:
    low = high = _address(array)
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high + array.itemsize


@DeviceFunction
def _element_address(array: Any, position: int) -> int:
    address = _address(array)
    for axis in range(array.ndim - 1, -1, -1):
        address += position % array.shape[axis] * array.strides[axis]
        position //= array.shape[axis]
    return address


@DeviceFunction
def _spoils_source(target: Any, source: Any, backwards: bool) -> bool:
    """Whether copying in this direction would write an element that is still to be read."""
    if target.strides == source.strides and _address(target) == _address(source):
        return False
    if target.ndim == 1 and target.strides[0] == source.strides[0] != 0:
        distance, step = _address(target) - _address(source), target.strides[0]
        if distance % step == 0:
            return (distance // step < 0) == backwards
    for written in range(target.size):
        start = _element_address(target, written)
        for read in range(written) if backwards else range(written + 1, target.size):
            if -source.itemsize < _element_address(source, read) - start < target.itemsize:
                return True
    return False


@intrinsic
def _broadcast(typing_context: Any, source: Any, target: Any) -> Any:
    """`source` with the shape of `target`."""
    result = source.copy(ndim=target.ndim, layout="A")

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given, model = (
            context.make_helper(builder, *pair) for pair in zip(signature.args, args, strict=True)
        )
        shape = cgutils.unpack_tuple(builder, model.shape, target.ndim)
        extents = [I64(1)] * target.ndim + cgutils.unpack_tuple(builder, given.shape, source.ndim)
        steps = [I64(0)] * target.ndim + cgutils.unpack_tuple(builder, given.strides, source.ndim)
        strides = []
        for wanted, extent, step in zip(
            [I64(1)] * source.ndim + shape, extents, steps, strict=True
        ):
            differs = builder.icmp_signed("!=", extent, wanted)
            with cgutils.if_unlikely(
                builder, builder.and_(differs, builder.icmp_signed("!=", extent, I64(1)))
            ):
                message = "cannot assign to a slice from an array of another shape"
                context.call_conv.return_user_exc(builder, ValueError, (message,))
            strides.append(builder.select(differs, I64(0), step))
        return abi.make_array(context, builder, result, given.data, shape, strides[source.ndim :])

    return result(source, target), lower


@DeviceFunction
def _copy(target: Any, given: Any) -> None:
    source = _broadcast(given, target)
    (low, high), (source_low, source_high) = _byte_bounds(target), _byte_bounds(source)
    if low < source_high and source_low < high and _spoils_source(target, source, False):
        if _spoils_source(target, source, True):
            raise ValueError("the two sides of this assignment overlap, and would need a copy")
        target, source = np.flip(target), np.flip(source)
    for index in np.ndindex(target.shape):
        target[index] = source[index]


@DeviceFunction
def assign_array(array: Any, index: Any, value: Any) -> None:
    _copy(array[index], value)


@DeviceFunction
def assign_only_element(array: Any, index: Any, value: Any) -> None:
    array[index] = value[()]


@DeviceFunction
def assign_tuple(array: Any, index: Any, values: Any) -> None:
    target = array[index]
    if target.shape[-1] != len(values):
        raise ValueError("cannot assign to a slice from a tuple of another length")
    for position in np.ndindex(target.shape):
        target[position] = values[position[-1]]


@DeviceFunction
def assign_at(array: Any, indices: Any, value: Any) -> None:
    for index in indices:
        array[index] = value


@DeviceFunction
def assign_where(array: Any, mask: Any, value: Any) -> None:
    if len(mask) != len(array):
        raise IndexError("the mask's length is not that of the array")
    for index, is_chosen in enumerate(mask):
        if is_chosen:
            array[index] = value
