"""Finding what a library call returns, by trying it with NumPy on tiny arrays.

Only types are known, so shapes and integers are guessed until NumPy accepts them. That decides
nothing but the result's form, which is checked when the call is made.
"""

import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype

from ..frontend.statements import definition_of, operation_of
from ..types.arrays import is_array
from ..types.elements import DateType
from .numpy_scalars import PYTHON_NUMBERS, MarkedType
from .python_calls import NOT_CONSTANT, constant_in

# NumPy drops some axes of length 1, so that comes second, but it fits nearly any shape.
_EXTENTS = (3, 1, 2, 4, 5, 6, 8)
_MAX_SIZE = 1 << 16
_MAX_LITERAL = 16  # a larger one may be an extent, and make a trial costly


class Rejected(Exception):
    """NumPy took no guess. The argument is its first complaint of types, or else its first."""


class Guess:
    """Makes the arguments of one trial, in a function in SSA form."""

    def __init__(
        self,
        function: Any,
        type_of: Callable,
        extent: int,
        integers: Iterator[int],
        keeps_literals: bool,
    ) -> None:
        self._function, self._type_of = function, type_of
        self._extent, self._integers, self._keeps_literals = extent, integers, keeps_literals
        self.arrays: list[np.ndarray] = []

    def argument(self, variable: ir.Var) -> Any:
        definition, type_ = definition_of(self._function, variable), self._type_of(variable)
        if operation_of(definition) in ("build_tuple", "build_list") and definition.items:
            items = list(map(self.argument, definition.items))
            return items if definition.op == "build_list" else tuple(items)
        is_known = isinstance(definition, ir.Const | ir.Global | ir.FreeVar)
        return self._value(type_, definition.value if is_known else NOT_CONSTANT)

    def _value(self, type_: types.Type, known: Any = NOT_CONSTANT) -> Any:
        if is_array(type_):
            return self._array(type_)
        if isinstance(type_, types.BaseTuple | types.LiteralList):
            members = known if isinstance(known, tuple) else itertools.repeat(NOT_CONSTANT)
            values = list(map(self._value, type_.types, members))
            return tuple(values) if isinstance(type_, types.BaseTuple) else values
        if isinstance(type_, types.List):
            return [self._value(type_.dtype) for _ in range(self._extent)]
        if isinstance(type_, types.SliceType | types.RangeType):
            return (slice if isinstance(type_, types.SliceType) else range)(0, self._extent)
        if (constant := constant_in(type_)) is not NOT_CONSTANT:
            known = constant
        if isinstance(type_, types.Number | types.Boolean | MarkedType):
            return self._number(types.unliteral(type_), known)
        if isinstance(type_, DateType):
            return np.ones((), as_dtype(type_))[()]
        if constant is not NOT_CONSTANT or isinstance(known, str):
            return known
        if isinstance(type_, types.UnicodeType):
            raise TypingError("a string must be a constant")
        raise TypingError(f"it takes only arrays, numbers, dtypes and their sequences, not {type_}")

    def _number(self, type_: types.Type, known: Any) -> Any:
        plain = getattr(type_, "plain", type_)
        if plain == types.boolean:
            return True if known is NOT_CONSTANT else known
        is_integer = isinstance(plain, types.Integer)
        if known is NOT_CONSTANT or not (self._keeps_literals and abs(known) <= _MAX_LITERAL):
            known = next(self._integers) if is_integer else 1
        if type_ in PYTHON_NUMBERS:
            return PYTHON_NUMBERS[type_](known)
        return getattr(type_, "numpy_dtype", as_dtype(plain)).type(known)

    def _array(self, type_: Any) -> np.ndarray:
        """Its integers are valid indices, its vectors rise, and its matrices can be factorised."""
        dtype, extent = as_dtype(type_.dtype), self._extent
        if extent**type_.ndim > _MAX_SIZE:
            raise ValueError("the arrays have too many dimensions")
        array = np.zeros((extent,) * type_.ndim, dtype, "F" if type_.layout == "F" else "C")
        if not dtype.names:
            values: Any = [0, np.arange(extent), np.eye(extent, dtype=int)][min(type_.ndim, 2)]
            array[...] = values + (dtype.kind not in "iu")
        array.flags.writeable = type_.mutable
        self.arrays.append(array)
        return array


def _guesses(function: Any, type_of: Callable) -> Iterator[Guess]:
    for keeps_literals, extent in itertools.product((True, False), _EXTENTS):
        for integers in (*map(itertools.repeat, dict.fromkeys((extent, 1, 0))), itertools.count()):
            yield Guess(function, type_of, extent, integers, keeps_literals)


def tried(
    callee: Callable, variables: Sequence[ir.Var], function: Any, type_of: Callable
) -> tuple[Any, list[np.ndarray]]:
    """What `callee` makes of values like those of the variables, and the arrays among those.

    `type_of` gives marked types. Raises TypingError for a type that Python cannot be given.
    """
    complaints = []
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        for guess in _guesses(function, type_of):
            try:
                return callee(*map(guess.argument, variables)), guess.arrays
            except TypingError:
                raise
            except Exception as complaint:
                complaints.append(complaint)
    of_types = (each for each in complaints if isinstance(each, TypeError | Warning))
    raise Rejected(next(of_types, complaints[0]))
