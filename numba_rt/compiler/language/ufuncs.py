"""NumPy's spellings of the operators that `arithmetic` corrects, and two that numba gets wrong."""

import operator
from typing import Any

import numpy as np
from numba.core import cgutils

from ..overrides import UFUNC_LOOPS, Lowering


def _as_operator(function: Any) -> Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_function(function, signature)(builder, args)

    return lower


def _truncated_remainder(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    dividend, divisor = args
    traps = builder.or_(
        cgutils.is_null(builder, divisor), builder.icmp_signed("==", divisor, divisor.type(-1))
    )
    return builder.srem(dividend, builder.select(traps, divisor.type(1), divisor))


def _unsigned_sign(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.zext(cgutils.is_not_null(builder, args[0]), args[0].type)


for _ufunc, _operator, _kinds in (
    (np.left_shift, operator.lshift, "iu"),
    (np.right_shift, operator.rshift, "iu"),
    (np.add, operator.add, "iu"),
    (np.subtract, operator.sub, "iu"),
    (np.multiply, operator.mul, "iu"),
    (np.power, operator.pow, "iuc"),
):
    UFUNC_LOOPS[_ufunc].update(dict.fromkeys(_kinds, _as_operator(_operator)))
UFUNC_LOOPS[np.fmod]["i"] = _truncated_remainder
UFUNC_LOOPS[np.sign]["u"] = _unsigned_sign
