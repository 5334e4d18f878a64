"""Operators, ufuncs and the other functions that compute each element from its own place."""

import functools
import operator as op
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError

from ....types.weak_scalars import weak_complex, weak_float, weakened
from ...target.array_operations import Operation, array_operation
from ...target.redirects import Operand
from .code import Code
from .dtypes import (
    are_numeric,
    chosen_dtype,
    dtype_of,
    has_elements,
    promoted,
    rank_of,
    result_type,
    ufunc_loop,
)
from .elements import Elements, View, mapped
from .reductions import folded
from .stores import require_writable, store, update, with_out

_ARITHMETIC = {
    (op.add, op.iadd): np.add,
    (op.sub, op.isub): np.subtract,
    (op.mul, op.imul): np.multiply,
    (op.truediv, op.itruediv): np.true_divide,
    (op.floordiv, op.ifloordiv): np.floor_divide,
    (op.mod, op.imod): np.remainder,
    (op.pow, op.ipow): np.power,
    (op.lshift, op.ilshift): np.left_shift,
    (op.rshift, op.irshift): np.right_shift,
    (op.and_, op.iand): np.bitwise_and,
    (op.or_, op.ior): np.bitwise_or,
    (op.xor, op.ixor): np.bitwise_xor,
}
_OPERATORS: dict[object, np.ufunc] = {
    **{plain: ufunc for (plain, _), ufunc in _ARITHMETIC.items()},
    op.lt: np.less,
    op.le: np.less_equal,
    op.gt: np.greater,
    op.ge: np.greater_equal,
    op.eq: np.equal,
    op.ne: np.not_equal,
    op.neg: np.negative,
    op.pos: np.positive,
    op.invert: np.invert,
    abs: np.absolute,
}
_UFUNCS = {u for u in vars(np).values() if isinstance(u, np.ufunc) and not u.signature}
_MAX_MULTIPLIED_POWER = 4


def _computation(
    ufunc: np.ufunc, operands: Sequence[Operand], loop: list[types.Type]
) -> Callable[..., Any]:
    """A function of a `Code` and the operands' elements, which have the types of the loop."""
    *given, result = loop
    power = getattr(operands[-1].type, "literal_value", None) if ufunc is np.power else None
    if isinstance(power, int) and 2 <= power <= _MAX_MULTIPLIED_POWER:
        return lambda code, x, _: functools.reduce(
            functools.partial(code.combine, np.multiply, result), [x] * power
        )
    return lambda code, *values: code.apply(ufunc, given, *values, to=result)


def _operation(
    operands: Sequence[Operand], given: Sequence[types.Type], dtype: types.Type, compute: Callable
) -> Operation:
    """The operands are cast to the types `given`."""

    def build(code: Code, *elements: Elements) -> Elements:
        cast = (each.cast(code, type_) for each, type_ in zip(elements, given, strict=True))
        return mapped(code, dtype, functools.partial(compute, code), *cast)

    result = result_type(dtype, max(rank_of(operand.type) for operand in operands))
    strong = {dtype_of(o.type) for o in operands if o.type not in (weak_float, weak_complex)}
    has_weak = any(operand.type in (weak_float, weak_complex) for operand in operands)
    is_weak = has_weak and not strong & {types.float64, types.complex128}
    return Operation(weakened(result) if is_weak else result, build, operands)


def _applying(ufunc: np.ufunc, operands: Sequence[Operand], out: Any = None) -> Operation:
    loop = ufunc_loop(ufunc, [operand.type for operand in operands], out and out.type.dtype)
    operation = _operation(operands, loop[:-1], loop[-1], _computation(ufunc, operands, loop))
    return with_out(operation, out)


def _operator(ufunc: np.ufunc, *operands: Any) -> Operation | None:
    has_array = any(operand and isinstance(operand.type, types.Array) for operand in operands)
    return _applying(ufunc, operands) if has_array and are_numeric(*operands) else None


def _in_place(ufunc: np.ufunc, target: Any, value: Any) -> Operation | None:
    if not target or not isinstance(target.type, types.Array):
        return _operator(ufunc, target, value)
    if not are_numeric(target, value):
        return None
    require_writable(target.type, rank_of(value.type))
    dtype = target.type.dtype
    loop = ufunc_loop(ufunc, [target.type, value.type], dtype)
    compute = _computation(ufunc, [target, value], loop)

    def build(code: Code, array: Any, elements: Elements) -> Any:
        def updated(old: Any, operand: Any) -> Any:
            return code.cast(compute(code, code.cast(old, dtype, loop[0]), operand), loop[2], dtype)

        update(View.of(code, target.type, array), elements.cast(code, loop[1]), updated)
        return array

    return Operation(target.type, build, [value], [target], is_lazy=False, writes=True)


def _ufunc(ufunc: np.ufunc, *given: Any, out: Any = None) -> Operation | None:
    operands, outs = given[: ufunc.nin], list(filter(None, [*given[ufunc.nin :], out]))
    if outs and (len(outs) > 1 or ufunc.nout > 1 or not isinstance(outs[0].type, types.Array)):
        raise TypingError("in a kernel, out= is one array, for a ufunc with one result")
    if len(operands) < ufunc.nin or not are_numeric(*operands, *outs):
        return None
    if not has_elements(*operands, *outs):
        return None
    if ufunc.nout > 1:
        raise TypingError(f"in a kernel, np.{ufunc.__name__} takes numbers; write a loop")
    return _applying(ufunc, operands, *outs)


for _key, _function in _OPERATORS.items():
    array_operation(_key)(functools.partial(_operator, _function))
for (_, _key), _function in _ARITHMETIC.items():
    array_operation(_key)(functools.partial(_in_place, _function))
for _function in _UFUNCS:
    array_operation(_function)(functools.partial(_ufunc, _function))
array_operation("conj", "conjugate")(functools.partial(_operator, np.conjugate))


@array_operation(np.where)
def _where(condition: Any, x: Any = None, y: Any = None) -> Operation | None:
    if x is None and y is None:
        raise TypingError("in a kernel, np.where takes a condition and two values")
    if not are_numeric(condition, x, y):
        return None
    dtype = promoted([x.type, y.type])
    return _operation(
        [condition, x, y],
        [types.boolean, dtype, dtype],
        dtype,
        lambda code, *values: code.builder.select(*values),
    )


@array_operation(np.clip, "clip")
def _clip(
    a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, min: Any = None, max: Any = None
) -> Operation | None:
    bounds = {np.maximum: a_min or min, np.minimum: a_max or max}
    bounds = {ufunc: bound for ufunc, bound in bounds.items() if bound}
    operands = [a, *bounds.values()]
    if not are_numeric(*operands):
        return None
    dtype = promoted([operand.type for operand in operands])

    def compute(code: Code, value: Any, *limits: Any) -> Any:
        for ufunc, limit in zip(bounds, limits, strict=True):
            value = code.combine(ufunc, dtype, value, limit)
        return value

    return with_out(_operation(operands, [dtype] * len(operands), dtype, compute), out)


@array_operation(np.round, np.around, "round")
def _round(a: Any, decimals: Any = None, out: Any = None) -> Operation | None:
    if not are_numeric(a) or not has_elements(a):
        return None
    dtype = dtype_of(a.type)
    if not isinstance(dtype, types.Float | types.Complex) and decimals is None:
        return with_out(_operation([a], [dtype], dtype, lambda code, value: value), out)
    operands, given = [a, *[decimals] * bool(decimals)], [dtype, *[types.int64] * bool(decimals)]

    def compute(code: Code, *values: Any) -> Any:
        return code.apply(round if decimals else np.rint, given, *values, to=dtype)

    return with_out(_operation(operands, given, dtype, compute), out)


@array_operation(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = None, atol: Any = None) -> Operation | None:
    if not are_numeric(a, b) or not has_elements(a, b):
        return None
    dtype = ufunc_loop(np.true_divide, [a.type, b.type])[-1]
    real = getattr(dtype, "underlying_float", dtype)
    tolerances = list(filter(None, [rtol, atol]))

    def compute(code: Code, x: Any, y: Any, *given: Any) -> Any:
        rest, constant = iter(given), functools.partial(code.context.get_constant, real)
        relative = next(rest) if rtol else constant(1e-5)
        absolute = next(rest) if atol else constant(1e-8)
        gap, size = (
            code.apply(np.absolute, [dtype], value, to=real)
            for value in (code.combine(np.subtract, dtype, x, y), y)
        )
        allowed = code.combine(
            np.add, real, absolute, code.combine(np.multiply, real, relative, size)
        )
        is_near = code.apply(np.less_equal, [real, real], gap, allowed, to=types.boolean)
        is_finite = code.apply(np.isfinite, [dtype], y, to=types.boolean)
        is_equal = code.apply(np.equal, [dtype, dtype], x, y, to=types.boolean)
        return code.any(code.all(is_near, is_finite), is_equal)

    given = [dtype, dtype, *[real] * len(tolerances)]
    return _operation([a, b, *tolerances], given, types.boolean, compute)


@array_operation(np.allclose)
def _allclose(a: Any, b: Any, rtol: Any = None, atol: Any = None) -> Operation | None:
    if (close := _isclose(a, b, rtol, atol)) is None:
        return None

    def build(code: Code, *operands: Elements) -> Elements:
        truths = close.build(code, *operands)
        return Elements.number(types.boolean, folded(code, truths, code.all, code.all()))

    return Operation(types.boolean, build, close.read)


@array_operation("astype", np.astype)
def _astype(a: Any, dtype: Any) -> Operation | None:
    if not are_numeric(a) or not isinstance(a.type, types.Array):
        return None
    wanted = chosen_dtype(dtype, types.float64)
    return Operation(
        types.Array(wanted, a.type.ndim, "C"), lambda code, source: source.cast(code, wanted), [a]
    )


@array_operation("fill")
def _fill(a: Any, value: Any) -> Operation | None:
    if not are_numeric(a, value) or has_elements(value):
        return None
    require_writable(a.type, 0)

    def build(code: Code, array: Any, number: Elements) -> Any:
        store(View.of(code, a.type, array), number)
        return code.context.get_dummy_value()

    return Operation(types.none, build, [value], [a], is_lazy=False, writes=True)
