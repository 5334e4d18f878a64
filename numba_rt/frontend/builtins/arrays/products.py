"""`dot`, `@`, `cross`, `outer` and `trace`."""

import functools
import operator
from dataclasses import replace
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError

from ...target.array_operations import Operation, array_operation
from ...target.redirects import Operand
from ..support import I64
from .code import Code
from .dtypes import accumulated, are_numeric, has_elements, rank_of, result_type, ufunc_loop
from .elements import Elements, common_shape, known_one, mapped
from .rearranging import diagonal, flattened
from .reductions import folded, summed_dtype, total
from .stores import with_out


def _dtype(a: Operand, b: Operand) -> types.Type:
    return ufunc_loop(np.multiply, [a.type, b.type])[-1]


def _matrix_product(code: Code, a: Elements, b: Elements, dtype: types.Type) -> Elements:
    """As `a @ b`, where neither is a number."""
    result, dtype = dtype, accumulated(dtype)
    a, b = (each.cast(code, result).cast(code, dtype) for each in (a, b))
    rows, columns = a.shape[-2:-1], b.shape[-1:] if len(b.shape) > 1 else []
    inner = a.shape[-1], b.shape[-1 - len(columns)]
    code.often_short([*rows, *inner, *columns])
    code.raise_if(code.differ(*inner), "the shapes of a matrix product's operands are not aligned")
    length = known_one(code, *inner)
    stack = common_shape(code, [replace(each, shape=each.shape[:-2]) for each in (a, b)])
    left, right = (each.spread(code, stack + each.shape[-2:]) for each in (a, b))

    def at(index: list) -> Any:
        layer, row = index[: len(stack)], index[len(stack) : len(stack) + len(rows)]
        column = index[len(stack) + len(rows) :]

        def product(k: list) -> Any:
            factors = left.at(layer + row + k), right.at(layer + k + column)
            return code.combine(np.multiply, dtype, *factors)

        terms = Elements(dtype, [length], product)
        if rows and columns:  # so that a chain of products stays short
            add = functools.partial(code.combine, np.add, dtype)
            return folded(code, terms, add, code.number(0, dtype))
        return total(code, terms, dtype)

    return Elements.derived(dtype, stack + rows + columns, at, a, b).cast(code, result)


@array_operation(operator.matmul, np.matmul)
def _matmul(a: Any, b: Any, out: Any = None) -> Operation | None:
    if not are_numeric(a, b):
        return None
    ranks, dtype = (rank_of(a.type), rank_of(b.type)), _dtype(a, b)
    if 0 in ranks:
        raise TypingError("@ takes arrays; multiply by a number with *")
    rank = max(*ranks, 2) - ranks.count(1)
    build = functools.partial(_matrix_product, dtype=dtype)
    return with_out(Operation(result_type(dtype, rank), build, [a, b]), out)


@array_operation(operator.imatmul)
def _matmul_in_place(a: Any, b: Any) -> Operation | None:
    return _matmul(a, b, a)


@array_operation(np.dot, "dot")
def _dot(a: Any, b: Any, out: Any = None) -> Operation | None:
    if not are_numeric(a, b):
        return None
    ranks, dtype = (rank_of(a.type), rank_of(b.type)), _dtype(a, b)
    if ranks[1] > 2 and ranks[0] > 1:
        raise TypingError("in a kernel, np.dot takes vectors and matrices; for stacks, write @")
    if 0 not in ranks:
        return _matmul(a, b, out)

    def build(code: Code, *factors: Elements) -> Elements:
        multiply = functools.partial(code.combine, np.multiply, dtype)
        return mapped(code, dtype, multiply, *(factor.cast(code, dtype) for factor in factors))

    return with_out(Operation(result_type(dtype, max(ranks)), build, [a, b]), out)


@array_operation(np.inner)
def _inner(a: Any, b: Any) -> Operation | None:
    if are_numeric(b) and rank_of(b.type) > 1:
        raise TypingError("in a kernel, np.inner takes a vector second; write a @ b.T")
    return _dot(a, b)


@array_operation(np.vdot)
def _vdot(a: Any, b: Any) -> Operation | None:
    if not are_numeric(a, b):
        return None
    dtype = _dtype(a, b)

    def build(code: Code, left: Elements, right: Elements) -> Elements:
        left = flattened(code, left.cast(code, dtype))
        if isinstance(dtype, types.Complex):
            left = mapped(code, dtype, functools.partial(code.combine, np.conjugate, dtype), left)
        return _matrix_product(code, left, flattened(code, right), dtype)

    return Operation(dtype, build, [a, b])


@array_operation(np.outer)
def _outer(a: Any, b: Any, out: Any = None) -> Operation | None:
    if not are_numeric(a, b):
        return None
    dtype = _dtype(a, b)

    def build(code: Code, *given: Elements) -> Elements:
        left, right = (flattened(code, each.cast(code, dtype)) for each in given)

        def at(index: list) -> Any:
            return code.combine(np.multiply, dtype, left.at(index[:1]), right.at(index[1:]))

        return Elements.derived(dtype, left.shape + right.shape, at, left, right)

    return with_out(Operation(result_type(dtype, 2), build, [a, b]), out)


@array_operation(np.cross, np.linalg.cross)
def _cross(a: Any, b: Any) -> Operation | None:
    if not are_numeric(a, b):
        return None
    ranks, dtype = (rank_of(a.type), rank_of(b.type)), ufunc_loop(np.subtract, [a.type, b.type])[-1]
    if 0 in ranks:
        raise TypingError("np.cross takes vectors of three elements")

    def build(code: Code, *given: Elements) -> Elements:
        builder, three = code.builder, I64(3)
        for each in given:
            code.often_short(each.shape)
            code.raise_if(
                code.differ(each.shape[-1], three),
                "np.cross takes vectors of three elements; of two, write a[0] * b[1] - a[1] * b[0]",
            )
        stack = common_shape(code, [replace(each, shape=each.shape[:-1]) for each in given])
        left, right = (e.cast(code, dtype).spread(code, stack + e.shape[-1:]) for e in given)

        def at(index: list) -> Any:
            j, k = (
                [*index[:-1], builder.urem(builder.add(index[-1], I64(n)), three)] for n in (1, 2)
            )
            terms = (
                code.combine(np.multiply, dtype, left.at(p), right.at(q))
                for p, q in ((j, k), (k, j))
            )
            return code.combine(np.subtract, dtype, *terms)

        return Elements.derived(dtype, [*stack, three], at, left, right)

    return Operation(result_type(dtype, max(ranks)), build, [a, b])


@array_operation(np.trace, "trace")
def _trace(a: Any, offset: Any = None) -> Operation | None:
    if not are_numeric(a) or not has_elements(a):
        return None
    if rank_of(a.type) != 2:
        raise TypingError("in a kernel, np.trace takes a matrix")
    dtype = summed_dtype(a, None)

    def build(code: Code, *given: Elements) -> Elements:
        return Elements.number(dtype, total(code, diagonal(code, *given), dtype))

    return Operation(dtype, build, [a, *filter(None, [offset])])
