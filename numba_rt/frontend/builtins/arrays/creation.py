"""The functions that make arrays from a shape, from numbers or from another array."""

import functools
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype

from ...shapes import given_extents
from ...target.array_operations import Operation, array_operation
from ...target.redirects import Operand
from ..support import I64
from .code import ONE, ZERO, Code
from .dtypes import are_numeric, chosen_dtype, dtype_of, rank_of, require_literals_fit
from .elements import Elements, fitted


def rank_of_shape(shape: Operand | None) -> int:
    given = shape and shape.type
    extents = list(given) if isinstance(given, types.BaseTuple) else [given]
    if not all(isinstance(extent, types.Integer) for extent in extents):
        raise TypingError("a shape is an integer or a tuple of integers")
    return len(extents)


def _checked(code: Code, shape: list) -> list:
    is_negative = code.any(*(code.less(extent, ZERO) for extent in shape))
    code.raise_if(is_negative, "negative dimensions are not allowed")
    return shape


def _filled(
    like: Any, shape: Any, fill: Any, dtype: types.Type, *, number: int | None = None
) -> Operation:
    """The shape is that of `like` unless one is given. Without `fill` or `number` it is unset."""
    rank = rank_of(like.type) if like and not shape else rank_of_shape(shape)
    if fill and (not are_numeric(fill) or rank_of(fill.type) > rank):
        raise TypingError("an array is filled with a number, or an array that broadcasts to it")

    require_literals_fit([fill and fill.type], [as_dtype(dtype)])

    def build(code: Code, model: Any, value: Elements | None = None) -> Any:
        if shape:
            extents = _checked(
                code, given_extents(code.context, code.builder, [shape.type], [model])
            )
        else:
            extents = model.shape
        if value is None and number is None:
            return code.new_array(dtype, extents)
        value = value or Elements.number(types.int64, I64(number))
        return fitted(code, value.cast(code, dtype), extents, "the value cannot be broadcast")

    read = [*[like] * (not shape), *[fill] * bool(fill)]
    is_set = bool(fill) or number is not None
    return Operation(types.Array(dtype, rank, "C"), build, read, [shape] * bool(shape), is_set)


def _of_shape(number: int | None, shape: Any, dtype: Any = None) -> Operation:
    return _filled(None, shape, None, chosen_dtype(dtype, types.float64), number=number)


def _like(number: int | None, a: Any, dtype: Any = None, *, shape: Any = None) -> Operation | None:
    if not are_numeric(a):
        return None
    return _filled(a, shape, None, chosen_dtype(dtype, dtype_of(a.type)), number=number)


for _name, _number in {"empty": None, "zeros": 0, "ones": 1}.items():
    array_operation(getattr(np, _name))(functools.partial(_of_shape, _number))
    array_operation(getattr(np, f"{_name}_like"))(functools.partial(_like, _number))


@array_operation(np.full)
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Operation | None:
    if not are_numeric(fill_value):
        return None
    return _filled(None, shape, fill_value, chosen_dtype(dtype, dtype_of(fill_value.type)))


@array_operation(np.full_like)
def _full_like(
    a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None
) -> Operation | None:
    if not are_numeric(a, fill_value):
        return None
    return _filled(a, shape, fill_value, chosen_dtype(dtype, dtype_of(a.type)))


def _integers(code: Code, *numbers: Elements) -> list:
    return [number.cast(code, types.int64).at([]) for number in numbers]


def _require_integers(name: str, *operands: Operand | None) -> None:
    if not all(operand and isinstance(operand.type, types.Integer) for operand in operands):
        raise TypingError(f"in a kernel, np.{name} counts in integers")


@array_operation(np.eye)
def _eye(N: Any, M: Any = None, k: Any = None, dtype: Any = None) -> Operation:
    result, operands = chosen_dtype(dtype, types.float64), [N, M or N, *filter(None, [k])]
    _require_integers("eye", *operands)

    def build(code: Code, *numbers: Elements) -> Elements:
        rows, columns, offset, *_ = *_integers(code, *numbers), ZERO
        ones = Elements(
            types.boolean,
            _checked(code, [rows, columns]),
            lambda index: code.equal(code.builder.add(index[0], offset), index[1]),
        )
        return ones.cast(code, result)

    return Operation(types.Array(result, 2, "C"), build, operands)


@array_operation(np.identity)
def _identity(n: Any, dtype: Any = None) -> Operation | None:
    return _eye(n, dtype=dtype)


@array_operation(np.arange)
def _arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Operation:
    result, operands = chosen_dtype(dtype, types.int64), [start, *filter(None, [stop, step])]
    _require_integers("arange", *operands, *[stop] * bool(step))

    def build(code: Code, *numbers: Elements) -> Elements:
        builder = code.builder
        first, end, stride, *_ = *[ZERO] * (stop is None), *_integers(code, *numbers), ONE
        code.raise_if(code.equal(stride, ZERO), "division by zero", ZeroDivisionError)
        sign = builder.select(code.less(stride, ZERO), I64(-1), ONE)
        reach = builder.add(builder.sub(end, first), builder.sub(stride, sign))
        count = code.greatest(builder.sdiv(reach, stride), ZERO)
        counted = Elements(
            types.int64, [count], lambda index: builder.add(first, builder.mul(index[0], stride))
        )
        return counted.cast(code, result)

    return Operation(types.Array(result, 1, "C"), build, operands)


@array_operation(np.array)
def _array(object: Any, dtype: Any = None) -> Operation | None:
    if not are_numeric(object):
        return None
    result = chosen_dtype(dtype, dtype_of(object.type))
    type_ = types.Array(result, rank_of(object.type), "C")
    if not isinstance(object.type, types.BaseTuple):
        return Operation(type_, lambda code, source: source.cast(code, result), [object])
    require_literals_fit(list(object.type), [as_dtype(result)] * len(object.type))
    return Operation(
        type_, lambda code, members: Elements.of(code, object.type, members, result), plain=[object]
    )


@array_operation(np.copy, "copy")
def _copy(a: Any) -> Operation | None:
    return _array(a)


def _as_array(needs_order: bool, a: Any, dtype: Any = None) -> Operation | None:
    if not are_numeric(a):
        return None
    given = a.type
    if not isinstance(given, types.Array) or chosen_dtype(dtype, given.dtype) != given.dtype:
        return _array(a, dtype)
    if needs_order and given.layout != "C":
        raise TypingError("this view may or may not be contiguous; write .copy() for a copy")
    return Operation(given, lambda code, array: array, plain=[a], is_lazy=False)


array_operation(np.asarray)(functools.partial(_as_array, False))
array_operation(np.ascontiguousarray)(functools.partial(_as_array, True))
