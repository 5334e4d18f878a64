"""Operators and functions on halves. Each computes in float32 and rounds once, as NumPy does."""

import functools
import math
import operator as op
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import Signature
from numba.np.numpy_support import as_dtype

from ...types.elements import HalfType, bfloat16, element_of, has_half, is_number, promoted
from ...types.weak_scalars import strengthened, weak_float, weakened
from ..python_rules.integer_typing import scalars_in
from .half_casts import narrowed, widened
from .operators import TRUTH_TESTS, ufunc_of
from .overrides import Lowering

_ROUNDINGS = (round, np.round, np.around)
_BUILTINS = (*TRUTH_TESTS, *_ROUNDINGS, min, max, int)
# Their second argument counts something, and stays an integer.
_COUNTING = (op.pow, op.ipow, pow, math.ldexp, np.ldexp, *_ROUNDINGS)


def gives_python_floats(key: object) -> bool:
    return key in (float, complex) or getattr(key, "__module__", None) in ("math", "cmath")


def is_half_call(key: object, args: Sequence[types.Type]) -> bool:
    if not has_half(args) or not all(map(is_number, args)):
        return False
    ufunc = ufunc_of(key)
    return len(args) <= ufunc.nin if ufunc else key in _BUILTINS or gives_python_floats(key)


def _counts(key: object, args: Sequence[types.Type]) -> bool:
    return key in _COUNTING and len(args) == 2 and isinstance(args[1], types.Integer)


def _replaced(type_: types.Type, old: types.Type, new: types.Type) -> types.Type:
    if isinstance(type_, types.BaseTuple):
        members = [_replaced(member, old, new) for member in type_]
        return types.BaseTuple.from_types(members, getattr(type_, "instance_class", None))
    return new if type_ == old else type_


def _in_singles(context: Any, key: Any, args: Sequence[types.Type]) -> tuple[Any, Any]:
    """The function's type, and its signature with a float32 for each half."""
    function = context.resolve_value_type(key)
    singles = tuple(types.float32 if isinstance(arg, HalfType) else arg for arg in args)
    return function, context.resolve_function_type(function, singles, {})


def computes_in_halves(key: object, args: Sequence[types.Type]) -> bool:
    """Whether a call rounds all its operands to a half, or would if its float64 were weak."""
    if not is_half_call(key, args) or gives_python_floats(key) or _counts(key, args):
        return False
    return isinstance(promoted(map(weakened, args)), HalfType)


def _operand_type(key: Any, args: Sequence[types.Type]) -> types.Type:
    operands = args[:1] if _counts(key, args) and ufunc_of(key) is not np.power else args
    common = promoted(operands)
    if not isinstance(common, HalfType):
        return common
    if gives_python_floats(key) and (key is complex or not all(t == common for t in operands)):
        return types.float64
    if isinstance(key, np.ufunc) and key is not np.ldexp:  # a few have no loop for halves
        try:
            loop = key.resolve_dtypes((as_dtype(common),) * key.nin + (None,) * key.nout)
        except TypeError:
            return common
        return element_of(loop[0])
    return common


def half_signature(context: Any, key: Any, args: Sequence[types.Type]) -> Signature | None:
    """For a call of which `is_half_call` holds. `context` is a typing context."""
    common = _operand_type(key, args)
    given = [common] * len(args)
    if _counts(key, args) and not isinstance(common, types.Complex):
        given[1] = types.unliteral(args[1])
    if key in (min, max) and isinstance(common, HalfType):
        return common(*given) if len(args) > 1 else None
    if key in _ROUNDINGS and isinstance(args[0], HalfType) and _counts(key, args):
        return common(*given)
    _, wide = _in_singles(context, key, given)
    if wide is None or not isinstance(common, HalfType):
        return wide
    if key in (np.round, np.around):
        return common(*given)
    result = types.float64 if gives_python_floats(key) else common
    return _replaced(wide.return_type, types.float32, result)(*given)


def has_weak_result(key: object, args: Sequence[types.Type]) -> bool:
    """Whether the call gives Python's numbers, computed from nothing more precise than those."""
    numbers = (arg for arg in args if isinstance(arg, types.Float | types.Complex))
    return gives_python_floats(key) and all(
        isinstance(arg, HalfType) or strengthened(arg) != arg for arg in numbers
    )


def with_weak_as_half(args: tuple) -> tuple:
    """Values or tuples that are compared. Among halves of one type, a weak float is one too."""
    floats = {s for arg in args for s in scalars_in(arg) if isinstance(s, types.Float)}
    others = list(floats - {weak_float})
    if len(others) != 1 or not has_half(others):
        return args
    return tuple(_replaced(arg, weak_float, others[0]) for arg in args)


def half_lowering(key: Any) -> Lowering:
    return _SPECIAL.get(key) or functools.partial(_through_singles, key)


def _through_singles(key: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    function, wide = _in_singles(context.typing_context, key, signature.args)
    operands = [
        context.cast(builder, *part) for part in zip(args, signature.args, wide.args, strict=True)
    ]
    result = context.get_function(function, wide)(builder, operands)
    return context.cast(builder, result, wide.return_type, signature.return_type)


def _next_after(builder: Any, half: HalfType, start: Any, goal: Any) -> Any:
    """`start` is a half, and `goal` a float32."""
    here, bits = widened(builder, start, half), start.type
    rises = builder.fcmp_ordered("<", here, goal)
    shrinks = builder.icmp_unsigned("==", rises, cgutils.is_neg_int(builder, start))
    stepped = builder.add(start, builder.select(shrinks, bits(-1), bits(1)))
    least = builder.select(rises, bits(1), bits(0x8001))
    result = builder.select(builder.fcmp_ordered("==", here, here.type(0)), least, stepped)
    # Between zeros of two signs, NumPy keeps the first and ml_dtypes takes the second.
    same = narrowed(builder, goal, half) if half == bfloat16 else start
    result = builder.select(builder.fcmp_ordered("==", here, goal), same, result)
    return builder.select(builder.fcmp_unordered("uno", here, goal), bits(0x7FC0), result)


def _nextafter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    half = signature.return_type
    return _next_after(builder, half, args[0], widened(builder, args[1], half))


def _spacing(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """NumPy measures a float16's towards infinity, and ml_dtypes a bfloat16's away from zero."""
    half = signature.return_type
    here = widened(builder, args[0], half)
    goal = here.type(math.inf)
    if half == bfloat16:
        goal = builder.select(cgutils.is_neg_int(builder, args[0]), here.type(-math.inf), goal)
    step = builder.fsub(widened(builder, _next_after(builder, half, args[0], goal), half), here)
    is_infinite = builder.fcmp_unordered("uno", builder.fsub(here, here), here)
    return narrowed(builder, builder.select(is_infinite, here.type(math.nan), step), half)


def _round(key: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """NumPy scales a float16 by a power of ten in float16 too."""
    if len(args) == 1:
        return _through_singles(
            round if key is round else np.rint, context, builder, signature, args
        )
    half = signature.return_type

    def to_digits(x: Any, digits: int) -> Any:
        scale = half(10.0 ** abs(digits))
        return np.rint(x * scale) / scale if digits >= 0 else np.rint(x / scale) * scale

    return context.compile_internal(builder, to_digits, signature, args)


def _extreme(comparison: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """As in Python, a value stays until a later one is beyond it."""

    def choose(best: Any, other: Any) -> Any:
        pair = (widened(builder, value, signature.return_type) for value in (other, best))
        return builder.select(builder.fcmp_ordered(comparison, *pair), other, best)

    return functools.reduce(choose, args)


_SPECIAL: dict[object, Lowering] = {
    min: functools.partial(_extreme, "<"),
    max: functools.partial(_extreme, ">"),
    np.nextafter: _nextafter,
    np.spacing: _spacing,
    **{key: functools.partial(_round, key) for key in _ROUNDINGS},
}
