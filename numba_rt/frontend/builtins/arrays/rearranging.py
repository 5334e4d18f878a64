"""Reshaping, joining, and diagonals."""

import functools
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError

from ... import abi
from ...shapes import given_extents, shape_for
from ...target.array_operations import Operation, array_operation
from .code import ONE, ZERO, Code
from .creation import rank_of_shape
from .dtypes import are_numeric, axis_of, dtype_of, rank_of
from .elements import Elements, View, stacked

_NEEDS_COPY = "only a C-contiguous array can be reshaped without a copy; call .copy() on it first"


def _even_step(view: View) -> Any:
    """The stride from each element to the next in C order. Raises ValueError if it varies."""
    code, builder = view.code, view.code.builder
    step, count, misfits = view.itemsize, ONE, []
    for extent, stride in zip(view.shape[::-1], view.strides[::-1], strict=True):
        step = builder.select(code.equal(count, ONE), stride, step)
        is_out_of_step = code.differ(stride, builder.mul(step, count))
        misfits.append(code.all(code.differ(extent, ONE), is_out_of_step))
        count = builder.mul(count, extent)
    code.raise_if(code.all(code.differ(count, ZERO), code.any(*misfits)), _NEEDS_COPY)
    return step


@array_operation("reshape")
def _reshape(a: Any, *shape: Any) -> Operation:
    """With no shape, it has one axis."""
    if a.type.layout == "F" and a.type.ndim > 1:
        raise TypingError(_NEEDS_COPY)
    rank, layout = sum(map(rank_of_shape, shape)) if shape else 1, "CA"[a.type.layout == "A"]
    result = types.Array(a.type.dtype, rank, layout, not a.type.mutable, aligned=a.type.aligned)

    def build(code: Code, array: Any, *given: Any) -> Any:
        context, builder, view = code.context, code.builder, View.of(code, a.type, array)
        extents = given_extents(context, builder, [each.type for each in shape], given)
        size, strides = code.size(view.shape), None
        extents = shape_for(context, builder, size, extents) if shape else [size]
        if layout == "A":
            step = _even_step(view)
            strides = [builder.mul(step, code.size(extents[axis + 1 :])) for axis in range(rank)]
        return abi.make_array(context, builder, result, view.data, extents, strides)

    return Operation(result, build, plain=[a, *shape], is_lazy=False)


@array_operation(np.reshape)
def _reshape_function(a: Any, shape: Any) -> Operation | None:
    return _reshape(a, shape) if a and isinstance(a.type, types.Array) else None


@array_operation(np.ravel, "ravel")
def _ravel(a: Any) -> Operation | None:
    is_view = a and isinstance(a.type, types.Array) and (a.type.layout != "F" or a.type.ndim < 2)
    return _reshape(a) if is_view else _flatten(a)


def flattened(code: Code, source: Elements) -> Elements:
    if len(source.shape) == 1:
        return source

    def at(index: list) -> Any:
        return source.at(code.index(source.shape, index[0]))

    return Elements.derived(source.dtype, [code.size(source.shape)], at, source)


@array_operation("flatten")
def _flatten(a: Any) -> Operation | None:
    if not are_numeric(a):
        return None
    return Operation(types.Array(dtype_of(a.type), 1, "C"), flattened, [a])


def diagonal(code: Code, matrix: Elements, offset: Elements | None = None) -> Elements:
    builder = code.builder
    shift = offset.cast(code, types.int64).at([]) if offset else ZERO
    corner = [code.greatest(builder.neg(shift), ZERO), code.greatest(shift, ZERO)]
    code.often_short(matrix.shape)
    length = code.greatest(code.least(*map(builder.sub, matrix.shape, corner)), ZERO)

    def at(index: list) -> Any:
        return matrix.at([builder.add(start, index[0]) for start in corner])

    return Elements.derived(matrix.dtype, [length], at, matrix)


@array_operation(np.diag)
def _diag(v: Any) -> Operation | None:
    """NumPy's diagonal of a matrix is a view that cannot be written, and so is this."""
    if not are_numeric(v) or rank_of(v.type) not in (1, 2):
        return None
    dtype = dtype_of(v.type)

    def build_matrix(code: Code, vector: Elements) -> Elements:
        def at(index: list) -> Any:
            zero = code.number(0, dtype)
            return code.builder.select(code.equal(*index), vector.at(index[:1]), zero)

        return Elements.derived(dtype, vector.shape * 2, at, vector)

    def build_view(code: Code, array: Any) -> Any:
        view = View.of(code, v.type, array)
        shape, strides = [code.least(*view.shape)], [code.builder.add(*view.strides)]
        return abi.make_array(code.context, code.builder, result, view.data, shape, strides)

    if rank_of(v.type) == 1:
        return Operation(types.Array(dtype, 2, "C"), build_matrix, [v])
    if not isinstance(v.type, types.Array):
        return Operation(types.Array(dtype, 1, "C"), diagonal, [v])
    result = types.Array(dtype, 1, "A", readonly=True, aligned=v.type.aligned)
    return Operation(result, build_view, plain=[v], is_lazy=False)


@array_operation(np.diagonal, "diagonal")
def _diagonal(a: Any) -> Operation | None:
    return _diag(a) if are_numeric(a) and rank_of(a.type) == 2 else None


def _members(code: Code, type_: types.BaseTuple, value: Any, dtype: types.Type) -> list[Elements]:
    return [
        Elements.of(code, member, code.builder.extract_value(value, position), dtype)
        for position, member in enumerate(type_)
    ]


def _is_tuple_of_arrays(arrays: Any) -> bool:
    return are_numeric(arrays) and isinstance(arrays.type, types.BaseTuple) and len(arrays.type) > 0


@array_operation(np.stack)
def _stack(arrays: Any, axis: Any = None) -> Operation | None:
    if not _is_tuple_of_arrays(arrays):
        return None
    dtype, rank = dtype_of(arrays.type), rank_of(arrays.type)
    along = axis_of(axis, rank, 0)

    def build(code: Code, value: Any) -> Elements:
        whole = stacked(code, _members(code, arrays.type, value, dtype), dtype)
        count, *shape = whole.shape
        return Elements.derived(
            dtype,
            [*shape[:along], count, *shape[along:]],
            lambda index: whole.at([index[along], *index[:along], *index[along + 1 :]]),
            whole,
        )

    return Operation(types.Array(dtype, rank, "C"), build, plain=[arrays])


@array_operation(np.concatenate)
def _concatenate(arrays: Any, axis: Any = None) -> Operation | None:
    if not _is_tuple_of_arrays(arrays):
        return None
    dtype, (rank, *others) = dtype_of(arrays.type), set(map(rank_of, arrays.type))
    if others or not rank:
        raise TypingError("np.concatenate takes arrays with the same number of dimensions")
    along = axis_of(axis, rank, 0)

    def build(code: Code, value: Any) -> Elements:
        join = functools.partial(_joined, code, along)
        return functools.reduce(join, _members(code, arrays.type, value, dtype))

    return Operation(types.Array(dtype, rank, "C"), build, plain=[arrays])


@array_operation(np.vstack)
def _vstack(tup: Any) -> Operation | None:
    are_rows = _is_tuple_of_arrays(tup) and set(map(rank_of, tup.type)) == {1}
    return _stack(tup) if are_rows else _concatenate(tup)


@array_operation(np.hstack)
def _hstack(tup: Any) -> Operation | None:
    if _is_tuple_of_arrays(tup) and set(map(rank_of, tup.type)) != {1}:
        raise TypingError("in a kernel, np.hstack joins vectors; write np.concatenate with an axis")
    return _concatenate(tup)


def _joined(code: Code, axis: int, first: Elements, second: Elements) -> Elements:
    builder, length = code.builder, first.shape[axis]
    pairs = enumerate(zip(first.shape, second.shape, strict=True))
    code.raise_if(
        code.any(*(code.differ(*pair) for other, pair in pairs if other != axis)),
        "arrays must have the same shape, except along the axis on which they are joined",
    )

    def at(index: list) -> Any:
        result = code.variable(code.number(0, first.dtype))
        with builder.if_else(code.less(index[axis], length)) as (before, after):
            with before:
                builder.store(first.at(index), result)
            with after:
                own = [*index[:axis], builder.sub(index[axis], length), *index[axis + 1 :]]
                builder.store(second.at(own), result)
        return builder.load(result)

    shape = [*first.shape[:axis], builder.add(length, second.shape[axis]), *first.shape[axis + 1 :]]
    return Elements.derived(first.dtype, shape, at, first, second)
