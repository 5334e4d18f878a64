"""The ufunc that each operator is in NumPy."""

import operator as op
from typing import Any

import numpy as np

_SPELLINGS: dict[np.ufunc, tuple] = {
    np.add: (op.add, op.iadd),
    np.subtract: (op.sub, op.isub),
    np.multiply: (op.mul, op.imul),
    np.divide: (op.truediv, op.itruediv),
    np.floor_divide: (op.floordiv, op.ifloordiv),
    np.remainder: (op.mod, op.imod),
    np.power: (op.pow, op.ipow, pow),
    np.divmod: (divmod,),
    np.negative: (op.neg,),
    np.positive: (op.pos,),
    np.absolute: (abs,),
    np.less: (op.lt,),
    np.less_equal: (op.le,),
    np.greater: (op.gt,),
    np.greater_equal: (op.ge,),
    np.equal: (op.eq,),
    np.not_equal: (op.ne,),
}
OPERATORS = {spelling: ufunc for ufunc, spellings in _SPELLINGS.items() for spelling in spellings}
TRUTH_TESTS = (bool, op.truth, op.not_)


def key_of(function: Any) -> Any:
    """The Python object that a function's type stands for."""
    return getattr(function, "typing_key", function)


def ufunc_of(key: object) -> np.ufunc | None:
    return key if isinstance(key, np.ufunc) and not key.signature else OPERATORS.get(key)
