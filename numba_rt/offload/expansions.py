"""NumPy's functions that are written out as element-wise operations, so that they are fused."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import ir, types

from ..frontend.statements import Statements
from ..types.arrays import USMArrayType
from .library_calls import Request
from .operations import UFUNC_NAMES

_FUSED = frozenset(getattr(np, name) for name in UFUNC_NAMES)


def expanded(new: Statements, request: Request, type_of: Callable) -> ir.Var | None:
    """The result of a library call's equivalent, which is added to `new`. None if it has none."""
    arguments, given = request.arguments, list(map(type_of, request.arguments))
    if request.keywords or request.starred or not all(map(_is_numeric, given)):
        return None
    function, owner = request.function, getattr(request.function, "__self__", None)
    ranks = [type_.ndim if isinstance(type_, USMArrayType) else None for type_ in given]
    is_outer = owner in _FUSED and function.__name__ == "outer"
    if (function is np.outer or is_outer) and ranks == [1, 1]:
        whole = new.call(slice, [new.constant(None), new.constant(None)])
        index = new.assign(ir.Expr.build_tuple([whole, new.constant(None)], new.location))
        column = new.assign(ir.Expr.getitem(arguments[0], index, new.location))
        return new.call(owner if is_outer else np.multiply, [column, arguments[1]])
    if function is np.clip and len(given) == 3 and ranks[0] and _holds_any_integer(given[0].dtype):
        return new.call(np.minimum, [new.call(np.maximum, arguments[:2]), arguments[2]])
    return None


def _is_numeric(type_: Any) -> bool:
    element = type_.dtype if isinstance(type_, USMArrayType) else type_
    return isinstance(element, types.Number | types.Boolean)


def _holds_any_integer(element: types.Type) -> bool:
    """`np.clip` takes a bound that its array cannot hold, which `np.maximum` refuses."""
    return element in (types.float32, types.float64, types.int64)
