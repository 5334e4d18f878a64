"""Sums, products, extremes and votes, of a whole array or along one axis."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.np.numpy_support import as_dtype

from ....types.elements import element_of, is_number
from ...target.array_operations import Operation, array_operation
from ...target.redirects import Operand
from .code import ONE, ZERO, Code
from .dtypes import (
    accumulated,
    are_numeric,
    axis_of,
    chosen_dtype,
    constant,
    dtype_of,
    has_elements,
    rank_of,
    result_type,
)
from .elements import Elements
from .pairwise_sums import add_up, as_one_row

Reduce = Callable[..., Any]
"""Takes a `Code`, the `Elements` to reduce, and the values of any further operands."""


def reduction(
    a: Operand,
    dtype: types.Type,
    reduce: Reduce,
    axis: Operand | None,
    keepdims: Operand | None,
    *others: Operand,
    if_empty: str = "",
) -> Operation:
    """With `if_empty`, to reduce no elements raises ValueError with that message."""
    rank = rank_of(a.type)
    along, keeps = axis_of(axis, rank), bool(constant(keepdims, "keepdims", False))
    is_whole = along is None or rank == 1

    def build(code: Code, source: Elements, *numbers: Elements) -> Elements:
        if if_empty:
            count = code.size(source.shape) if is_whole else source.shape[along]
            code.raise_if(code.equal(count, ZERO), if_empty)
        if is_whole:
            value = reduce(code, source, *numbers)
            return Elements(dtype, [ONE] * rank * keeps, lambda index: value)

        def at(index: list) -> Any:
            before, after = index[:along], index[along + keeps :]
            line = Elements(
                source.dtype, [source.shape[along]], lambda k: source.at([*before, *k, *after])
            )
            return reduce(code, line, *numbers)

        shape = [*source.shape[:along], *[ONE] * keeps, *source.shape[along + 1 :]]
        return Elements.derived(dtype, shape, at, source)

    result_rank = rank if keeps else 0 if is_whole else rank - 1
    return Operation(result_type(dtype, result_rank), build, [a, *others])


def is_reducible(a: Operand | None) -> bool:
    """numba reduces views of dates."""
    return bool(a and are_numeric(a) and has_elements(a) and is_number(dtype_of(a.type)))


def folded(code: Code, elements: Elements, step: Callable[[Any, Any], Any], start: Any) -> Any:
    total = code.variable(start)
    with code.loops(elements.shape) as index:
        code.builder.store(step(code.builder.load(total), elements.at(index)), total)
    return code.builder.load(total)


def total(code: Code, elements: Elements, dtype: types.Type) -> Any:
    """The sum, in that dtype."""
    elements, wide = as_one_row(code, elements).cast(code, dtype), accumulated(dtype)
    if isinstance(dtype, types.Float | types.Complex):
        return code.cast(add_up(code, elements.cast(code, wide)), wide, dtype)
    return _combined(np.add, 0, dtype, code, elements)


def _combined(ufunc: np.ufunc, start: int, dtype: types.Type, code: Code, source: Elements) -> Any:
    step = functools.partial(code.combine, ufunc, dtype)
    return folded(code, source.cast(code, dtype), step, code.number(start, dtype))


def summed_dtype(a: Operand, dtype: Operand | None) -> types.Type:
    return chosen_dtype(dtype, element_of(np.zeros(1, as_dtype(dtype_of(a.type))).sum().dtype))


@array_operation(np.sum, "sum")
def _sum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = None) -> Operation | None:
    if not is_reducible(a):
        return None
    result = summed_dtype(a, dtype)
    return reduction(a, result, functools.partial(total, dtype=result), axis, keepdims)


@array_operation(np.prod, "prod")
def _prod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = None) -> Operation | None:
    if not is_reducible(a):
        return None
    result = summed_dtype(a, dtype)
    wide = accumulated(result)

    def reduce(code: Code, source: Elements) -> Any:
        return code.cast(
            _combined(np.multiply, 1, wide, code, source.cast(code, result)), wide, result
        )

    return reduction(a, result, reduce, axis, keepdims)


def _counting(
    ufunc: np.ufunc, dtype: types.Type, a: Any, axis: Any = None, *, keepdims: Any = None
) -> Operation | None:
    def reduce(code: Code, source: Elements) -> Any:
        start = int(ufunc is np.logical_and)
        return _combined(ufunc, start, dtype, code, source.cast(code, types.boolean))

    return reduction(a, dtype, reduce, axis, keepdims) if is_reducible(a) else None


def first_of(elements: Elements) -> Any:
    return elements.at([ZERO] * len(elements.shape))


def _extreme(
    ufunc: np.ufunc, a: Any, axis: Any = None, *, keepdims: Any = None
) -> Operation | None:
    if not is_reducible(a):
        return None

    def reduce(code: Code, source: Elements) -> Any:
        step = functools.partial(code.combine, ufunc, source.dtype)
        return folded(code, source, step, first_of(source))

    empty = f"zero-size array to reduction operation {ufunc.__name__} which has no identity"
    return reduction(a, dtype_of(a.type), reduce, axis, keepdims, if_empty=empty)


def _place_of_extreme(
    name: str, beats: np.ufunc, a: Any, axis: Any = None, *, keepdims: Any = None
) -> Operation | None:
    """The first NaN wins."""

    def reduce(code: Code, source: Elements) -> Any:
        builder, pair = code.builder, [source.dtype] * 2
        best, place = code.variable(first_of(source)), code.variable(ZERO)
        with code.loops(source.shape) as index:
            old, new = builder.load(best), source.at(index)
            wins, is_nan, was_number = (
                code.apply(ufunc, pair, *values, to=types.boolean)
                for ufunc, *values in (
                    (beats, new, old),
                    (np.not_equal, new, new),
                    (np.equal, old, old),
                )
            )
            wins = code.all(was_number, code.any(wins, is_nan))
            builder.store(builder.select(wins, new, old), best)
            position = code.position(source.shape, index)
            builder.store(builder.select(wins, position, builder.load(place)), place)
        return builder.load(place)

    if not is_reducible(a):
        return None
    empty = f"attempt to get {name} of an empty sequence"
    return reduction(a, types.int64, reduce, axis, keepdims, if_empty=empty)


def _is_sequence(a: Operand | None) -> bool:
    """Whether Python's own function gets the numbers of an array. `python_rules` has uint64."""
    is_row = a and isinstance(a.type, types.Array) and a.type.ndim == 1
    return bool(a and is_row and is_reducible(a) and a.type.dtype != types.uint64)


@array_operation(sum)
def _pythons_sum(a: Any) -> Operation | None:
    if not _is_sequence(a):
        return None
    is_inexact = isinstance(a.type.dtype, types.Float | types.Complex)
    dtype = a.type.dtype if is_inexact else types.int64
    return reduction(a, dtype, functools.partial(_combined, np.add, 0, dtype), None, None)


def _pythons_extreme(function: Any, beats: Any, a: Any) -> Operation | None:
    def reduce(code: Code, source: Elements) -> Any:
        def step(old: Any, new: Any) -> Any:
            wins = code.apply(beats, [source.dtype] * 2, new, old, to=types.boolean)
            return code.builder.select(wins, new, old)

        return folded(code, source, step, first_of(source))

    if not _is_sequence(a) or isinstance(a.type.dtype, types.Complex):
        return None
    empty = f"{function.__name__}() arg is an empty sequence"
    return reduction(a, a.type.dtype, reduce, None, None, if_empty=empty)


def _pythons_vote(ufunc: np.ufunc, a: Any) -> Operation | None:
    is_row = is_reducible(a) and rank_of(a.type) == 1
    return _counting(ufunc, types.boolean, a) if is_row else None


for _keys, _typer in {
    (np.any, "any"): functools.partial(_counting, np.logical_or, types.boolean),
    (np.all, "all"): functools.partial(_counting, np.logical_and, types.boolean),
    (np.count_nonzero,): functools.partial(_counting, np.add, types.int64),
    (np.min, np.amin, "min"): functools.partial(_extreme, np.minimum),
    (np.max, np.amax, "max"): functools.partial(_extreme, np.maximum),
    (np.nanmin,): functools.partial(_extreme, np.fmin),
    (np.nanmax,): functools.partial(_extreme, np.fmax),
    (np.argmin, "argmin"): functools.partial(_place_of_extreme, "argmin", np.less),
    (np.argmax, "argmax"): functools.partial(_place_of_extreme, "argmax", np.greater),
    (min,): functools.partial(_pythons_extreme, min, operator.lt),
    (max,): functools.partial(_pythons_extreme, max, operator.gt),
    (any,): functools.partial(_pythons_vote, np.logical_or),
    (all,): functools.partial(_pythons_vote, np.logical_and),
}.items():
    array_operation(*_keys)(_typer)
