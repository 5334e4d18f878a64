"""NumPy's spellings of the operators that `arithmetic` corrects, and ufuncs that numba errs in."""

import itertools
import math
import operator
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.np import npyimpl, ufunc_db
from numba.np.numpy_support import as_dtype

from ..python_rules.exact_integers import magnitude
from ..target.overrides import UFUNC_LOOPS, Lowering, override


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


def _multiple(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`np.lcm`, in unsigned integers; numba's goes through float64 for uint64."""

    def least_common_multiple(a: Any, b: Any) -> Any:
        first, second = magnitude(a), magnitude(b)
        divisor, rest = first, second
        while rest:
            divisor, rest = rest, divisor % rest
        return first // divisor * second

    return context.compile_internal(builder, least_common_multiple, signature, args)


def _spacing(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Adding zero makes -0.0 positive, and changes nothing else."""
    numbas = ufunc_db.get_ufunc_info(np.spacing)[
        "{0}->{0}".format(as_dtype(signature.args[0]).char)
    ]
    return numbas(context, builder, signature, [builder.fadd(args[0], args[0].type(0.0))])


for _ufunc, _operator, _kinds in (
    (np.left_shift, operator.lshift, "iu"),
    (np.right_shift, operator.rshift, "iu"),
    (np.add, operator.add, "iu"),
    (np.subtract, operator.sub, "iu"),
    (np.multiply, operator.mul, "iu"),
    (np.floor_divide, operator.floordiv, "iuf"),
    (np.remainder, operator.mod, "iuf"),
    (np.divmod, divmod, "iuf"),
    (np.power, operator.pow, "iuc"),
    (np.float_power, operator.pow, "c"),
):
    UFUNC_LOOPS[_ufunc].update(dict.fromkeys(_kinds, _as_operator(_operator)))
UFUNC_LOOPS[np.fmod]["i"] = _truncated_remainder
UFUNC_LOOPS[np.lcm].update(dict.fromkeys("iu", _multiple))
UFUNC_LOOPS[np.spacing]["f"] = _spacing
UFUNC_LOOPS[np.sign]["u"] = _unsigned_sign
UFUNC_LOOPS[np.cbrt]["f"] = _as_operator(math.cbrt)


def _on_numbers(ufunc: np.ufunc) -> Lowering:
    """numba's would put a loop of one round, with a variable for the result, around this."""
    kernel = npyimpl._ufunc_db_function(ufunc)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        plain = signature.return_type(*map(types.unliteral, signature.args))
        return kernel(context, builder, plain).generate(*args)

    return lower


for _ufunc in ufunc_db.get_ufuncs():
    for _given in itertools.product((types.Number, types.Boolean), repeat=_ufunc.nin):
        if _ufunc.nout == 1:
            override(_ufunc, on=_given)(_on_numbers(_ufunc))
