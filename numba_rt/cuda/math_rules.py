"""Where numba-cuda gives `math`, some builtins and halves other types than numba's CPU target."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.np.numpy_support import as_dtype

from ..frontend.target.halves import is_half_call
from ..frontend.target.overrides import LoweredSignature
from ..types.elements import HalfType, element_of, float16, is_number
from .typed_functions import computing

FAST_MATH = ("afn", "arcp", "contract")
"""LLVM's flags for CUDA's `fastmath`, which keeps NaNs, infinities and the order of operations."""

_ROUNDINGS = {math.floor: np.floor, math.ceil: np.ceil, math.trunc: np.trunc}
_EXTREMES = {min: np.fmin, max: np.fmax}
_KEEPING_HALVES = {
    getattr(math, name): getattr(np, name)
    for name in ("sin", "cos", "sqrt", "log", "log2", "log10", "exp", "fabs")
}
_TAKING_COUNTS = (math.ldexp, round)


def common_with_half(numbers: Sequence[types.Type]) -> types.Type | None:
    """NumPy's type for all, if one is a float16. An integer literal counts as an int64."""
    if float16 not in numbers or not all(map(is_number, numbers)):
        return None
    others = {types.unliteral(number) for number in numbers} - {float16}
    dtypes = (np.float32 if isinstance(t, HalfType) else as_dtype(t) for t in others)
    return element_of(np.result_type(np.float16, *dtypes))


def promoted_operands(key: object, args: tuple) -> tuple:
    """Those with which an operator or a function computes, where one may be a float16."""
    if not is_half_call(key, args) or float16 not in args or key in (float, int, complex):
        return args
    is_math = getattr(key, "__module__", None) == "math"
    if is_math and not (len(args) == 1 and key in _KEEPING_HALVES | _ROUNDINGS):
        return tuple(types.float32 if arg == float16 else arg for arg in args)
    return args if key in _TAKING_COUNTS else (common_with_half(args),) * len(args)


def own_signature(key: Any, args: Sequence[types.Type]) -> LoweredSignature | None:
    """None if numba's CPU target has the same."""
    match [types.unliteral(arg) for arg in args]:
        case [types.Float() as x] if key in _ROUNDINGS:
            return _computed(_ROUNDINGS[key], x(x))
        case [types.float32 | types.float64 as x] if key is int:  # so that it saturates
            return _computed(np.positive, types.int64(x))
        case [types.Integer()] if key in _ROUNDINGS:
            return _computed(_ROUNDINGS[key], types.float64(types.float64))
        case [HalfType() as x] if key in _KEEPING_HALVES:
            return _computed(_KEEPING_HALVES[key], x(x))
        case [types.float32 | types.float64 as x, types.float32 | types.float64 as y] if (
            key in _EXTREMES
        ):
            common = max(x, y)
            return _computed(_EXTREMES[key], common(common, common))
        case [types.float32, types.Integer() as digits] if key is round:
            return _computed(round, types.float32(types.float64, digits))
        case [types.float32, types.int32] if key is math.pow:
            return _computed(pow, types.float32(types.float32, types.int32))
    return None


def _computed(function: Callable, signature: Any) -> LoweredSignature:
    return LoweredSignature(signature, computing(function))
