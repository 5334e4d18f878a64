"""Launch arguments as users give them, in the plain forms that csrc/python/marshal.c takes."""

import operator
from typing import Any

import numpy as np

from .. import _core
from ..errors import ArgumentError, LaunchError
from ..runtime.creation import dtype_problem, view_of


def plain_argument(kernel: str, name: str, value: Any) -> object:
    def refuse(what: str) -> ArgumentError:
        return ArgumentError(f"{kernel}: argument '{name}' {what}")

    if isinstance(value, tuple):
        members = (plain_argument(kernel, f"{name}[{i}]", part) for i, part in enumerate(value))
        return getattr(type(value), "_make", tuple)(members)
    if isinstance(value, np.void):
        raise refuse("is a single record: pass a slice of its array")
    if isinstance(value, np.ma.MaskedArray):
        raise refuse("is a masked array, whose mask a kernel cannot see: pass its .data and .mask")
    if isinstance(value, np.ndarray | np.generic) and (problem := dtype_problem(value.dtype)):
        raise refuse(f"has {problem}")
    if _core.classify(value):
        return value
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise refuse(f"does not fit in 64 bits: {value}")
        return operator.index(value) + 0
    if isinstance(value, float | complex):
        return float(value) if isinstance(value, float) else complex(value)
    try:
        array = view_of(value)
    except LaunchError as error:
        raise refuse(f"cannot be passed: {error}") from None
    if array is not None:
        return array
    hint = ": make it an array with numpy.array or numba_rt.to_device" * isinstance(value, list)
    raise refuse(
        f"is a {type(value).__name__}, but a kernel takes arrays, numbers and tuples{hint}"
    )
