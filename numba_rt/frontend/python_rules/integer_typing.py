"""The types of integer operations, where numba's would give a wrong value.

numba sends uint64 with a signed integer, a literal too, through float64 or int64. Here the
result is a uint64 at first; `mixed_integers` then makes it an int64 where it may be negative.
"""

import contextlib
import math
import operator as op
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import prange
from numba.core import types, typing
from numba.core.errors import TypingError

_SPELLINGS = {
    op.add: (op.iadd, np.add),
    op.sub: (op.isub, np.subtract),
    op.mul: (op.imul, np.multiply),
    op.floordiv: (op.ifloordiv, np.floor_divide),
    op.mod: (op.imod, np.mod),
    divmod: (np.divmod,),
    op.pow: (op.ipow, pow, np.power),
    op.and_: (op.iand, np.bitwise_and),
    op.or_: (op.ior, np.bitwise_or),
    op.xor: (op.ixor, np.bitwise_xor),
    op.lshift: (op.ilshift, np.left_shift),
    op.rshift: (op.irshift, np.right_shift),
    op.neg: (),
    math.gcd: (np.gcd,),
    min: (np.minimum, np.fmin),
    max: (np.maximum, np.fmax),
    op.lt: (np.less,),
    op.le: (np.less_equal,),
    op.gt: (np.greater,),
    op.ge: (np.greater_equal,),
    op.eq: (np.equal,),
    op.ne: (np.not_equal,),
}
OPERATIONS: dict[object, Any] = {
    spelling: operation
    for operation, others in _SPELLINGS.items()
    for spelling in (operation, *others)
}
"""The operation that each operator, builtin and ufunc is on integers."""
COMPARISONS = frozenset([op.lt, op.le, op.gt, op.ge, op.eq, op.ne])
ROUNDINGS = (round, np.round, np.around, math.floor, math.ceil, math.trunc)
SHIFTS = frozenset([op.lshift, op.rshift])
# An int64 holds their results on 8- and 16-bit values, and can go on below zero.
_NEVER_LARGE = frozenset([op.add, op.sub, op.mul, op.floordiv, op.mod, op.and_, op.or_, op.xor])


def key_of(function: Any) -> Any:
    return function.typing_key if isinstance(function, types.Function) else function


def is_whole(type_: types.Type) -> bool:
    return isinstance(type_, types.Integer | types.Boolean)


def is_uint64(type_: types.Type) -> bool:
    return isinstance(type_, types.Integer) and types.unliteral(type_) == types.uint64


def may_be_negative(type_: types.Type) -> bool:
    if isinstance(type_, types.IntegerLiteral):
        return type_.literal_value < 0
    return isinstance(type_, types.Integer) and type_.signed


def is_mixed(arguments: Any) -> bool:
    """Whether no integer type holds all these values."""
    return any(map(is_uint64, arguments)) and any(map(may_be_negative, arguments))


def changes_nothing(key: Any, arguments: Any) -> bool:
    """Whether a call rounds an integer to a whole number. numba's would go through a float."""
    keeps_units = not any(map(may_be_negative, arguments[1:]))
    return (
        key in ROUNDINGS
        and len(arguments) in (1, 2)
        and all(map(is_whole, arguments))
        and keeps_units
    )


def scalars_in(type_: types.Type) -> list[types.Type]:
    """The types of a tuple's members or of an array's elements, or else the type itself."""
    if isinstance(type_, types.BaseTuple):
        return [scalar for member in type_ for scalar in scalars_in(member)]
    return [type_.dtype if isinstance(type_, types.Array) else type_]


def holds_uint64(type_: types.Type) -> bool:
    return set(scalars_in(type_)) == {types.uint64}


def as_sequence(key: Any, argument: types.Type) -> types.Type:
    """The type as which a call reads an argument.

    Integer arithmetic gives int64, uint64 and uint32. A tuple of such results is looped over or
    indexed as if all were int64, or uint64 if none is signed.
    """
    is_reading = key in ("getiter", op.getitem, enumerate, zip, iter)
    members = set(map(types.unliteral, argument)) if type(argument) is types.Tuple else set()
    if not is_reading or len(members) < 2 or members - {types.int64, types.uint64, types.uint32}:
        return argument
    return types.UniTuple(types.int64 if types.int64 in members else types.uint64, len(argument))


def is_mixed_search(key: Any, arguments: Any) -> bool:
    """Whether a call is an `in` that compares a uint64 with a signed integer."""
    if key is not op.contains or getattr(arguments[0], "ndim", 1) != 1:
        return False
    scalars = [types.unliteral(scalar) for type_ in arguments for scalar in scalars_in(type_)]
    return all(map(is_whole, [*scalars, arguments[1]])) and is_mixed(scalars)


@contextlib.contextmanager
def standing_in(state: Any, context: Any) -> Iterator[None]:
    """Have numba infer with another typing context."""
    real, state.typingctx = state.typingctx, context
    try:
        yield
    finally:
        state.typingctx = real


class IntegerTyping:
    """Stands in for the typing context while one of the user's functions is inferred."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    unify_types = typing.BaseContext.unify_types

    def unify_pairs(self, first: types.Type, second: types.Type) -> types.Type | None:
        pair = first, second
        if first != second and all(map(is_whole, pair)) and any(map(is_uint64, pair)):
            return types.uint64
        return typing.BaseContext.unify_pairs(self, first, second)

    def resolve_function_type(self, function: Any, args: tuple, kws: Any) -> Any:
        counts = tuple(map(_with_int64, args))
        if counts == tuple(args) or not _takes_counts(function):
            return self._resolve(function, args, kws)
        return self._resolve(function, counts, kws)

    def _resolve(self, function: Any, args: tuple, kws: Any) -> Any:
        key = key_of(function)
        if args and not kws and all(map(is_whole, args)):
            return self._of_integers(function, key, tuple(args))
        if key in (range, prange) and any(isinstance(arg, types.Float) for arg in args):
            raise TypingError(
                f"{key.__name__} takes integers, and here has a float; divide with //, "
                "or write int(...)"
            )
        args = tuple(as_sequence(key, arg) for arg in args)
        if is_mixed_search(key, args):
            return types.boolean(*args)
        if key is sum and args and holds_uint64(args[0]):
            return self._of_sum(function, args, kws)
        if key in (min, max, sum, *COMPARISONS):
            _refuse_mixed_tuples(key, args)
        return self._context.resolve_function_type(function, args, kws)

    def _of_sum(self, function: Any, args: tuple, kws: Any) -> Any:
        signature = self._context.resolve_function_type(function, args, kws)
        starts_whole = all(map(is_whole, [*args[1:], *dict(kws).values()]))
        return signature.replace(return_type=types.uint64) if starts_whole else signature

    def _of_integers(self, function: Any, key: Any, args: tuple) -> Any:
        def resolve(*arguments: types.Type) -> Any:
            return self._context.resolve_function_type(function, arguments, {})

        operation, is_ufunc = OPERATIONS.get(key), isinstance(key, np.ufunc)
        if key is int and len(args) == 1 and not is_uint64(args[0]):
            return resolve(types.int64)
        if key is range:
            return resolve(*[_type_of_counter(args)] * len(args))
        if changes_nothing(key, args):  # `mixed_integers` drops the call
            return resolve(*args).replace(return_type=types.unliteral(args[0]))
        if operation is op.pow and not is_ufunc and is_negative_literal(args[-1]):
            return resolve(types.float64, args[1])
        if operation in SHIFTS and not is_ufunc:
            stays_small = operation is op.rshift or getattr(args[1], "literal_value", 64) < 48
            is_small = stays_small and _is_short_unsigned(args[0])
            return resolve(types.int64, args[1]) if is_small else resolve(*args)
        if operation in _NEVER_LARGE and not is_ufunc and all(map(_is_short_unsigned, args)):
            return resolve(*[types.int64] * len(args))
        if operation in (op.add, op.sub) and not is_ufunc and all(map(is_narrow_unsigned, args)):
            return resolve(types.int64, types.int64)
        if not any(map(is_uint64, args)) or not (operation or is_ufunc) or len(args) == 1:
            return resolve(*args)
        if operation is None and is_mixed(args):
            return resolve(*args)
        if operation is op.pow and is_mixed(args) and not is_ufunc:
            return resolve(*args).replace(return_type=types.uint64)
        return resolve(*[types.uint64] * len(args))


def is_negative_literal(type_: types.Type) -> bool:
    return isinstance(type_, types.IntegerLiteral) and type_.literal_value < 0


def is_narrow_unsigned(type_: types.Type) -> bool:
    return type_ in (types.uint8, types.uint16, types.uint32)


def _takes_counts(function: Any) -> bool:
    """Whether its integers are extents, of which numba takes no mixture of types."""
    key = getattr(function, "typing_key", None)
    return key in (np.arange, np.empty, np.zeros, np.ones, np.reshape, np.ndindex, "array.reshape")


def _with_int64(type_: types.Type) -> types.Type:
    if isinstance(type_, types.BaseAnonymousTuple):
        return types.BaseTuple.from_types(list(map(_with_int64, type_)))
    return types.int64 if type_ == types.uint64 else type_


def _is_short_unsigned(type_: types.Type) -> bool:
    return type_ in (types.uint8, types.uint16)


def _type_of_counter(bounds: tuple) -> types.Type:
    """That of `range`. Only one that starts at a uint64 and rises can reach past 2**63."""
    rises = len(bounds) > 1 and not any(map(may_be_negative, bounds[1:]))
    return types.uint64 if rises and is_uint64(bounds[0]) else types.int64


def _refuse_mixed_tuples(key: Any, args: tuple) -> None:
    if not all(isinstance(arg, types.BaseTuple) for arg in args):
        return
    columns = zip(*map(scalars_in, args), strict=False) if len(args) > 1 else map(scalars_in, args)
    for column in columns:
        if any(map(is_uint64, column)) and any(getattr(t, "signed", False) for t in column):
            raise TypingError(
                "a uint64 meets a signed integer in a tuple; cast one with np.uint64 or np.int64"
            )
