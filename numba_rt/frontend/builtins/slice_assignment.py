"""Assigning a tuple to a slice, and a number through a mask. numba would allocate for messages."""

from typing import Any

import numpy as np

from ..target.device_function import DeviceFunction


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
