"""The user's `op` and `keep`."""

import inspect
import operator
from dataclasses import dataclass
from types import BuiltinFunctionType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc

from ...base.dtypes import is_half, kind_of
from ...errors import ArgumentError
from ...frontend.fingerprint.extensions import closure_values
from ...kernel_api import collectives
from ...types.elements import element_of
from .elements import as_element, as_result
from .plans import helper, kept

_ASSOCIATIVE = frozenset(
    getattr(np, name)
    for name in """
        add multiply minimum maximum fmin fmax bitwise_and bitwise_or bitwise_xor logical_and
        logical_or logical_xor gcd lcm hypot logaddexp logaddexp2
    """.split()
)
_EXTREMES = {np.fmin: "min", np.minimum: "min", np.fmax: "max", np.maximum: "max"}


@kept
def _last_made(code: object, module: int) -> list:
    return []


def _state(function: Any) -> tuple:
    return *closure_values(function), *(function.__defaults__ or ())


def _device_function(function: Any) -> Any:
    """A lambda is a new object each time that its line runs, but should not be compiled again."""
    made = _last_made(function.__code__, id(function.__globals__))
    last = made[0] if made else None
    if last is None or list(map(id, _state(last.py_func))) != list(map(id, _state(function))):
        made[:] = [last := helper(function)]
    return last


def is_function(given: object) -> bool:
    kinds = Dispatcher | DUFunc | np.ufunc | BuiltinFunctionType
    return isinstance(given, kinds) or inspect.isfunction(given)


def callable_in_kernels(call: str, name: str, given: Any, count: int) -> Any:
    """`given` is a function that takes `count` arguments, or its numba type."""
    if isinstance(given, types.Dispatcher):
        given = given.dispatcher
    elif isinstance(given, types.Function):
        given = given.typing_key
    if not is_function(given):
        hint = ", such as numba_rt.plus" * (count == 2)
        shown = given if isinstance(given, types.Type | str) else type(given).__name__
        raise ArgumentError(f"{call}: {name} must be a function{hint}, not '{shown}'")
    if inspect.isfunction(source := getattr(given, "py_func", given)):
        try:
            inspect.signature(source).bind(*range(count))
        except TypeError:
            wanted = "two elements" if count == 2 else "one element"
            raise ArgumentError(
                f"{call}: {name} must take {wanted}, but is "
                f"{source.__name__}{inspect.signature(source)}"
            ) from None
    return _device_function(given) if inspect.isfunction(given) else given


@dataclass(frozen=True, eq=False)
class Operation:
    """An associative function, on one dtype."""

    result: np.dtype
    working: np.dtype
    """That of the partial results."""
    identity: Any
    """None if none is known."""
    combine: Any
    """A device function of two values of the working dtype."""
    may_reorder: bool = False
    is_sum: bool = False
    """Of integers or floats."""


def operation_of(call: str, op: Any, source: np.dtype, wanted: np.dtype | None) -> Operation:
    """For elements of the dtype `source`, and a result of the dtype `wanted`."""
    function = callable_in_kernels(call, "op", op, 2)
    if name := collectives.operation_named_by(function):
        function = collectives.OPERATIONS[name][0]
    is_library = isinstance(function, np.ufunc | BuiltinFunctionType)
    if is_library and function not in _ASSOCIATIVE:
        raise ArgumentError(
            f"{call}: op must be associative, and {function.__name__} is not known to be: pass "
            f"{collectives.OPERATION_NAMES}, or a function of your own"
        )
    if wanted is not None and not _can_become(source, wanted):
        raise ArgumentError(f"{call}: elements of {source} cannot give a result of {wanted}")
    try:  # NumPy counts None as equal to float64, which would confuse the two as keys
        return _operation(function, source, *([] if wanted is None else [wanted]))
    except TypeError:
        hint = ": pass a function of your own" if source.names else ""
        dtype = source if wanted is None else wanted
        raise ArgumentError(f"{call}: {function.__name__} cannot combine {dtype}{hint}") from None


def _can_become(source: np.dtype, wanted: np.dtype) -> bool:
    kinds = ["biu", "f", "c"]
    given, result = ([i for i, k in enumerate(kinds) if kind_of(d) in k] for d in (source, wanted))
    return given <= result if given and result else source == wanted


@kept
def _operation(function: Any, source: np.dtype, *wanted: np.dtype) -> Operation:
    if not isinstance(function, np.ufunc):
        result = wanted[0] if wanted else source
        return Operation(result, result, None, _combiner(function, result))
    result = wanted[0] if wanted else function.accumulate(np.zeros(1, source)).dtype
    working = function.resolve_dtypes((None, result, None), reduction=True)[0]
    if is_half(result):
        working = np.dtype(np.float32)
    elif result.kind in "iu" and working.kind in "iu":
        working = result
    # In another order, a product of floats may overflow on the way.
    may_reorder = function is not np.multiply or working.kind in "biu"
    identity, combine = _identity(function, working), _combiner(function, working)
    is_sum = function is np.add and working.kind in "iuf"
    return Operation(result, working, identity, combine, may_reorder, is_sum)


def _identity(function: np.ufunc, dtype: np.dtype) -> Any:
    if function in _EXTREMES:
        return collectives.identity(_EXTREMES[function], dtype) if dtype.kind in "biuf" else None
    identity = 1 if function is np.lcm else function.identity
    return np.array(identity).astype(dtype)[()]


@kept
def _combiner(function: Any, dtype: np.dtype) -> Any:
    element = element_of(dtype)
    if dtype.kind in "iufc":  # these compile sooner than ufuncs do
        function = {np.add: operator.add, np.multiply: operator.mul}.get(function, function)

    def combine(a: Any, b: Any) -> Any:
        return as_result(function(as_element(a, element), as_element(b, element)), element)

    return helper(combine)
