"""`cuda.fp16`. Each function casts its arguments to float16, and rounds its result once."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types

from ..types.elements import float16
from .typed_functions import computing, typed_function, with_signatures


def _function(name: str, function: Callable, arity: int = 1, result: types.Type = float16) -> Any:
    cases = [result(*[float16] * arity)]
    return typed_function(__name__, name, with_signatures(cases, computing(function)))


def _fused(a: Any, b: Any, c: Any) -> Any:
    """The float64 is exact wherever the next rounding could tell."""
    return np.float64(a) * np.float64(b) + np.float64(c)


hadd = _function("hadd", operator.add, 2)
hsub = _function("hsub", operator.sub, 2)
hmul = _function("hmul", operator.mul, 2)
hdiv = _function("hdiv", operator.truediv, 2)
hfma = _function("hfma", _fused, 3)
hmax = _function("hmax", lambda a, b: a if a > b else b, 2)
hmin = _function("hmin", lambda a, b: a if a < b else b, 2)

heq = _function("heq", operator.eq, 2, types.boolean)
hne = _function("hne", lambda a, b: (a < b) | (a > b), 2, types.boolean)  # false for a NaN
hge = _function("hge", operator.ge, 2, types.boolean)
hgt = _function("hgt", operator.gt, 2, types.boolean)
hle = _function("hle", operator.le, 2, types.boolean)
hlt = _function("hlt", operator.lt, 2, types.boolean)

hneg = _function("hneg", operator.neg)
habs = _function("habs", abs)
hsin = _function("hsin", np.sin)
hcos = _function("hcos", np.cos)
hlog = _function("hlog", np.log)
hlog2 = _function("hlog2", np.log2)
hlog10 = _function("hlog10", np.log10)
hexp = _function("hexp", np.exp)
hexp2 = _function("hexp2", np.exp2)
hexp10 = _function("hexp10", lambda x: np.float32(10) ** np.float32(x))
hsqrt = _function("hsqrt", np.sqrt)
hrsqrt = _function("hrsqrt", lambda x: np.reciprocal(np.sqrt(np.float32(x))))
hrcp = _function("hrcp", np.reciprocal)
hfloor = _function("hfloor", np.floor)
hceil = _function("hceil", np.ceil)
hrint = _function("hrint", np.rint)
htrunc = _function("htrunc", np.trunc)
