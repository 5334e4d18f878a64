"""Assigning a scalar through an array of indices, or through a mask."""

from typing import Any

from ..target.device_function import DeviceFunction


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
