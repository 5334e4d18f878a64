"""Assigning to slices, and through a mask. numba would allocate, for overlap and for messages."""

from typing import Any

import numpy as np

from ..target.device_function import DeviceFunction
from .overlap import (
    BACKWARDS,
    along_memory,
    broadcast,
    index_at,
    is_same_view,
    may_interfere,
    safe_orders,
)


@DeviceFunction
def _copy_with_care(target: Any, source: Any) -> None:
    orders = safe_orders(target, source, True)
    if orders == 0:
        raise ValueError("the two sides of this assignment overlap, and would need a copy")
    for step in range(target.size):
        index = index_at(target, target.size - 1 - step if orders == BACKWARDS else step)
        target[index] = source[index]


@DeviceFunction
def _copy(target: Any, given: Any) -> None:
    source = broadcast(given, target, "cannot assign to a slice from an array of another shape")
    if may_interfere(target, source):
        _copy_with_care(along_memory(target, target), along_memory(source, target))
    elif not is_same_view(target, source):  # as after `a[i] += b`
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
def assign_where(array: Any, mask: Any, value: Any) -> None:
    if len(mask) != len(array):
        raise IndexError("the mask's length is not that of the array")
    for index, is_chosen in enumerate(mask):
        if is_chosen:
            array[index] = value
