"""`x in array` for halves. numba's compares 0-d arrays, which its ufuncs cannot do for them."""

import operator
from typing import Any

from numba.core import types

from ...types.elements import has_half, is_number
from ..target.device_function import DeviceFunction
from ..target.redirects import Choice, Operand, redirect


@DeviceFunction
def _holds(array: Any, value: Any) -> bool:
    for element in array.flat:  # noqa: SIM110
        if element == value:
            return True
    return False


@redirect(operator.contains)
def _choose(key: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Choice:
    array, value = (operand.type for operand in operands)
    is_search = isinstance(array, types.Array) and is_number(value)
    return (_holds, operands) if is_search and has_half([array.dtype, value]) else None
