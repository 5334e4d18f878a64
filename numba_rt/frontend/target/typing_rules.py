"""Type inference for the user's code: numba's rules, except that float32 stays float32.

Precision only ever rises along integer < weak < 32 bits < 64 bits, which numba's iterative
inference needs: `acc = 0.0; acc += x32[i]` settles on float32. Weak types stay among the
user's variables; numba's own functions are resolved and lowered with ordinary ones.
"""

import enum
import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any, TypeGuard

import numpy as np
from numba.core import types, typing
from numba.core.errors import ForceLiteralArg, TypingError
from numba.core.typing.templates import Signature
from numba.core.utils import OPERATORS_TO_BUILTINS

from ...errors import CompileError
from ...kernel_api import LocalAccessor
from ...kernel_api.memory import FlagEnum
from ...runtime.array import USMArray
from ...types.weak_scalars import strengthened, weak_complex, weak_float, weakened
from ..diagnostics import is_users
from ..explanations import advice_on_call, why_unknown, why_unusable
from ..python_rules.integer_typing import COMPARISONS
from . import overrides
from .array_operations import array_signature, attribute_unknown_to_numba, function_unknown_to_numba
from .element_rules import common_element
from .half_operands import widen_numpy_integers
from .halves import has_weak_result, is_half_call, with_weak_as_half
from .redirects import redirected_signature


class _Precision(enum.IntEnum):
    INTEGER = 0
    WEAK = 1
    SINGLE = 2
    DOUBLE = 3


_REAL_AND_COMPLEX = {
    _Precision.WEAK: (weak_float, weak_complex),
    _Precision.SINGLE: (types.float32, types.complex64),
    _Precision.DOUBLE: (types.float64, types.complex128),
}
_PRECISIONS = {type_: level for level, pair in _REAL_AND_COMPLEX.items() for type_ in pair}

# Their second argument counts something, and must stay an integer.
_COUNTING = {operator.pow, operator.ipow, pow, round, math.ldexp}
_WHOLE = types.slice2_type
_NOISE = ("Failed in ", "- Resolution failure")
_TRAILING = '".'
_COUNTING_NAMES = {"ldexp", "round", "around"}
_OWN_LINEAR_ALGEBRA = ("norm", "det", "inv", "solve", "cross")
_NO_LINEAR_ALGEBRA = (
    ": it needs a host library; of np.linalg a kernel has norm, det, inv, solve and cross"
)


def _is_number(type_: types.Type) -> bool:
    return isinstance(type_, types.Number | types.Boolean)


def _scalars(arguments: Iterable[types.Type]) -> Iterator[types.Type]:
    for type_ in arguments:
        yield from _scalars(type_) if isinstance(type_, types.BaseTuple) else [type_]


def _precision(numbers: Iterable[types.Type]) -> _Precision:
    return max(
        (_PRECISIONS.get(n, _Precision.INTEGER) for n in numbers), default=_Precision.INTEGER
    )


def _single(type_: types.Type) -> types.Type:
    if isinstance(type_, types.BaseTuple):
        return types.BaseTuple.from_types([_single(member) for member in type_])
    return types.complex64 if isinstance(type_, types.Complex) else types.float32


class WeakSignature(Signature):
    """A call whose result is weak. `plain` is the signature with which it is lowered."""

    __slots__ = ("plain",)

    def __init__(self, plain: Signature) -> None:
        super().__init__(weakened(plain.return_type), plain.args, plain.recvr, plain.pysig)
        self.plain = plain


class UserTyping:
    """Stands in for the typing context while one of the user's functions is inferred."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    unify_types = typing.BaseContext.unify_types
    resolve_value_type_prefer_literal = typing.BaseContext.resolve_value_type_prefer_literal

    def adjust_function(self, state: Any) -> bool:
        """May change the function by the types found so far. If so, they are inferred again."""
        return widen_numpy_integers(state)

    def resolve_value_type(self, value: object) -> types.Type:
        _refuse_host_object(value)
        if _is_users_flag(value):
            return types.IntegerLiteral(int(value))
        try:
            return weakened(self._context.resolve_value_type(value))
        except ValueError:
            if function := function_unknown_to_numba(value):
                return function
            raise ValueError(why_unusable(value)) from None  # numba adds the name and the line

    def resolve_getattr(self, owner: types.Type, name: str) -> types.Type | None:
        if isinstance(owner, types.Module):
            _refuse_host_object(getattr(owner.pymod, name, None))
        if isinstance(owner, types.IntEnumClass) and _is_users_flag(
            member := getattr(owner.instance_class, name, None)
        ):
            return types.IntegerLiteral(int(member))
        found = self._context.resolve_getattr(owner, name)
        if found is None:
            found = attribute_unknown_to_numba(owner, name)
        if found is None and isinstance(owner, types.Module):
            raise TypingError(why_unknown(owner.pymod, name))
        return weakened(found) if found is not None and isinstance(owner, types.Module) else found

    def unify_pairs(self, first: types.Type, second: types.Type) -> types.Type | None:
        if common := common_element(first, second):
            return common
        if not (_is_number(first) and _is_number(second)):
            return typing.BaseContext.unify_pairs(self, first, second)
        precision = _precision([first, second])
        if precision is _Precision.INTEGER:  # int64 and uint64 meet in a float
            return weakened(self._context.unify_pairs(first, second))
        is_complex = isinstance(first, types.Complex) or isinstance(second, types.Complex)
        return _REAL_AND_COMPLEX[precision][is_complex]

    def resolve_setitem(self, target: types.Type, index: types.Type, value: types.Type) -> Any:
        if isinstance(target, types.Array) and not target.mutable:
            raise TypingError("this line writes to a read-only array")
        if advice := isinstance(value, types.BaseTuple) and advice_on_call(
            None, operator.setitem, (target, index, value)
        ):
            raise TypingError(f"'setitem' cannot store a {value} in an {target}{advice}")
        if type(value) is types.Tuple and len(value) and all(map(_is_number, value)):
            value = types.UniTuple(self._element_for(target, value), len(value))
        return self._resolve_plainly(
            self.resolve_value_type(operator.setitem), (target, index, strengthened(value)), {}
        )

    def _element_for(self, target: types.Type, numbers: types.Tuple) -> types.Type:
        """Each number is cast to the array's dtype at once, since a common type might round it."""
        common = self.unify_types(*map(types.unliteral, numbers))
        dtype = getattr(target, "dtype", common)
        return dtype if _is_number(dtype) and self.can_convert(common, dtype) else common

    def resolve_setattr(self, target: types.Type, name: str, value: types.Type) -> Any:
        field = target.fields.get(name) if isinstance(target, types.Record) else None
        if field and isinstance(field.type, types.NestedArray):  # as in `p.pos[:] = value`
            return types.none(target, self.resolve_setitem(field.type, _WHOLE, value).args[2])
        return self._context.resolve_setattr(target, name, value)

    def resolve_static_setitem(self, target: types.Type, index: object, value: types.Type) -> Any:
        return self._context.resolve_static_setitem(target, index, strengthened(value))

    def resolve_function_type(self, function: Any, args: tuple, kws: Any) -> Any:
        kws = dict(kws)
        if signature := array_signature(function, tuple(args), kws):
            return signature
        redirected = redirected_signature(self._resolve_plainly, function, args, kws)
        return redirected or self._resolve_call(function, tuple(args), kws)

    def _resolve_call(self, function: Any, args: tuple, kws: dict) -> Signature:
        key = getattr(function, "typing_key", function)
        if _needs_lapack(key):  # which numba would call if SciPy is installed
            raise TypingError(_unsupported_call(function, args, kws, None))
        scalars = list(_scalars([*args, *kws.values()]))
        if key is operator.contains and getattr(args[0], "dtype", None) == types.float32:
            args = args[0], _single(args[1]) if _precision(args[1:]) <= _Precision.WEAK else args[1]
        if key in (operator.contains, np.isclose, *COMPARISONS) and not is_half_call(key, args):
            args = with_weak_as_half(args[:2]) + args[2:]
        if is_half_call(key, args):
            signature = self._resolve_plainly(function, args, kws)
            return WeakSignature(signature) if has_weak_result(key, args) else signature
        if key is operator.add and all(isinstance(arg, types.BaseTuple) for arg in args):
            return self._resolve_plainly(function, args, kws)  # as in f(x, *rest)
        if _passes_values_on(key):
            return self._resolve_plainly(function, tuple(map(self._with_one_precision, args)), kws)
        if isinstance(function, types.Dispatcher) and is_users(function.dispatcher.py_func):
            return self._resolve_plainly(function, args, kws)
        if _is_users_overload(function):
            try:
                return self._resolve_plainly(function, args, kws)
            except TypingError:
                pass  # it may be written for numba's own types only

        # A cast such as np.float64(x) says what it wants.
        is_arithmetic = all(map(_is_number, scalars)) and isinstance(function, types.Function)
        is_arithmetic |= function in OPERATORS_TO_BUILTINS and all(map(_is_number, scalars))
        precision = _precision(scalars)
        if is_arithmetic and precision is _Precision.SINGLE and not _is_users_overload(function):
            counts = key in _COUNTING or getattr(key, "__name__", "") in _COUNTING_NAMES
            args = tuple(
                arg if i == 1 and counts and _keeps_count(args) else _single(arg)
                for i, arg in enumerate(args)
            )
        signature = self._resolve_plainly(
            function,
            tuple(map(strengthened, args)),
            {name: strengthened(type_) for name, type_ in kws.items()},
        )
        passes_weak_value = isinstance(function, types.Dispatcher) and precision is _Precision.WEAK
        if passes_weak_value or (is_arithmetic and precision <= _Precision.WEAK):
            return WeakSignature(signature)
        return signature

    def _with_one_precision(self, type_: types.Type) -> types.Type:
        """So that `(0.5, x[i])` can be indexed and iterated over."""
        if type(type_) is not types.Tuple or len(set(map(_kind_of_inexact, type_))) != 1:
            return type_
        is_inexact = _kind_of_inexact(type_[0])
        return types.UniTuple(self.unify_types(*type_), len(type_)) if is_inexact else type_

    def _resolve_plainly(self, function: Any, args: tuple, kws: dict) -> Signature:
        try:
            signature = self._context.resolve_function_type(function, args, kws)
        except (ForceLiteralArg, CompileError):
            raise
        except Exception as error:  # numba's templates fail in many ways for our target
            raise TypingError(_unsupported_call(function, args, kws, error)) from error
        if signature is None:
            raise TypingError(_unsupported_call(function, args, kws, None))
        return signature


def _refuse_host_object(value: object) -> None:
    if value is LocalAccessor or isinstance(value, LocalAccessor | USMArray):
        name = "USMArray" if isinstance(value, USMArray) else "LocalAccessor"
        raise TypingError(f"a kernel cannot make or capture a {name}: pass it as an argument")


def _is_users_flag(value: object) -> TypeGuard[FlagEnum]:
    """Our own flags keep their classes, so that an order cannot pass for a scope."""
    return isinstance(value, FlagEnum) and is_users(type(value))


def _kind_of_inexact(type_: types.Type) -> type | None:
    return next((kind for kind in (types.Float, types.Complex) if isinstance(type_, kind)), None)


def _keeps_count(args: tuple) -> bool:
    return isinstance(args[1], types.Integer) and not isinstance(args[0], types.Complex)


def _passes_values_on(key: object) -> bool:
    """Whether a function only moves its arguments' members, so that weak ones stay weak."""
    return isinstance(key, str) or key in (operator.getitem, enumerate, zip, iter, next, tuple)


def _is_users_overload(function: object) -> bool:
    key = getattr(function, "typing_key", None)
    return isinstance(function, types.Function) and hasattr(key, "__code__") and _outside_numpy(key)


def _outside_numpy(function: Any) -> bool:
    return is_users(function) and not (function.__module__ or "").startswith("numpy")


def _is_array_function(function: object) -> bool:
    return isinstance(function, type(np.clip))


def _needs_lapack(function: object) -> bool:
    is_linalg = _is_array_function(function) and function.__module__ == "numpy.linalg"
    return is_linalg and getattr(function, "__name__", "") not in _OWN_LINEAR_ALGEBRA


def _unsupported_call(function: Any, args: tuple, kws: dict, error: Exception | None) -> str:
    key = getattr(function, "typing_key", function)
    if isinstance(function, types.Dispatcher):
        key = function.dispatcher
    key = overrides.public_for(key)
    if isinstance(key, tuple):  # a method
        key = key[-1]
    name = OPERATORS_TO_BUILTINS.get(key) or getattr(key, "__name__", str(key))
    shown = [*map(str, map(types.unliteral, args)), *(f"{k}={v}" for k, v in kws.items())]
    reason = advice_on_call(function, key, args) or reason_in(error)
    if _needs_lapack(key) or "is required for linear algebra" in reason:  # SciPy would not help
        reason = _NO_LINEAR_ALGEBRA
    elif not reason and _is_array_function(key) and args and _is_number(args[0]):
        reason = ": of NumPy's functions, use ufuncs on numbers, or else those of math"
    return f"'{name}' cannot be used on ({', '.join(shown)}) in a kernel{reason}"


def reason_in(error: Exception | None) -> str:
    """The specific reason among numba's list of candidates, if there is one."""
    if error is None:
        return ""
    lines = [line.strip() for line in str(error).splitlines()]
    marker = "Rejected as the implementation raised a specific error:"
    specific = next((lines[i + 1 :] for i, line in enumerate(lines) if marker in line), None)
    if specific is None and any("No implementation of function" in line for line in lines):
        return ""
    useful = [line for line in specific or lines if line and not line.startswith(_NOISE)]
    first = useful[0].partition("Error: ")[2] or useful[0] if useful else ""
    is_noise = not first or first.startswith(_NOISE) or "No implementation" in first
    return "" if is_noise else f": {first.lstrip('- ').rstrip(_TRAILING)}"
