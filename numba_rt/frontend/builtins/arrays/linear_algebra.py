"""`det`, `inv` and `solve`, by Gaussian elimination with partial pivoting, as LAPACK does them.

Every loop runs over a whole axis, and no index depends on an element. So for a matrix of up to 4
by 4 all of it unrolls, and stays in registers.
"""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError

from ...target.array_operations import Operation, array_operation
from ...target.redirects import Operand
from .code import ONE, ZERO, Code
from .dtypes import accumulated, are_numeric, dtype_of, promoted, rank_of, result_type
from .elements import Elements, View
from .statistics import inexact


class _System:
    """Copies of a square matrix and of any columns on the right-hand side."""

    def __init__(self, code: Code, dtype: types.Type, matrix: Elements, *sides: Elements) -> None:
        message = "Last 2 dimensions of the array must be square"
        code.raise_if(code.differ(*matrix.shape), message, np.linalg.LinAlgError)
        self._code, self._dtype, self._size = code, dtype, matrix.shape[0]
        self._views = [each.cast(code, dtype).in_memory(code) for each in (matrix, *sides)]
        self._matrix = self._views[0]
        self._combine = lambda ufunc, *values: code.combine(ufunc, dtype, *values)
        self._determinant = code.variable(code.number(1, dtype))
        self._is_singular = code.variable(cgutils.false_bit)
        with code.loop(self._size) as k:
            self._bring_up_pivot(k)
            self._eliminate_below(k)

    def _bring_up_pivot(self, k: Any) -> None:
        code, builder, dtype = self._code, self._code.builder, self._dtype
        real = getattr(dtype, "underlying_float", dtype)
        with code.loop(self._size) as row, builder.if_then(code.less(k, row)):
            old, new = (
                code.apply(np.absolute, [dtype], self._matrix.get([i, k]), to=real)
                for i in (k, row)
            )
            swaps = builder.fcmp_ordered(">", new, old)
            for view in self._views:
                with code.loop(view.shape[1]) as column:
                    upper, lower = view.get([k, column]), view.get([row, column])
                    view.set([k, column], builder.select(swaps, lower, upper))
                    view.set([row, column], builder.select(swaps, upper, lower))
            product = builder.load(self._determinant)
            negated = self._combine(np.negative, product)
            builder.store(builder.select(swaps, negated, product), self._determinant)

    def _eliminate_below(self, k: Any) -> None:
        code, builder, dtype = self._code, self._code.builder, self._dtype
        pivot = self._matrix.get([k, k])
        is_zero = builder.not_(code.cast(pivot, dtype, types.boolean))
        builder.store(code.any(is_zero, builder.load(self._is_singular)), self._is_singular)
        product = self._combine(np.multiply, builder.load(self._determinant), pivot)
        builder.store(product, self._determinant)
        divisor = builder.select(is_zero, code.number(1, dtype), pivot)
        with code.loop(self._size) as row, builder.if_then(code.less(k, row)):
            factor = self._combine(np.true_divide, self._matrix.get([row, k]), divisor)
            for view in self._views:
                self._subtract_row(view, row, factor, k)

    def _subtract_row(self, view: View, row: Any, factor: Any, other: Any) -> None:
        with self._code.loop(view.shape[1]) as column:
            product = self._combine(np.multiply, factor, view.get([other, column]))
            view.set([row, column], self._combine(np.subtract, view.get([row, column]), product))

    def determinant(self) -> Any:
        builder, zero = self._code.builder, self._code.number(0, self._dtype)
        return builder.select(
            builder.load(self._is_singular), zero, builder.load(self._determinant)
        )

    def solution(self) -> Elements:
        code, builder, side = self._code, self._code.builder, self._views[1]
        code.raise_if(builder.load(self._is_singular), "Singular matrix", np.linalg.LinAlgError)
        with code.loop(self._size) as step:
            k = builder.sub(builder.sub(self._size, ONE), step)
            with code.loop(side.shape[1]) as column:
                pair = side.get([k, column]), self._matrix.get([k, k])
                side.set([k, column], self._combine(np.true_divide, *pair))
            with code.loop(self._size) as row, builder.if_then(code.less(row, k)):
                self._subtract_row(side, row, self._matrix.get([row, k]), k)
        return Elements(self._dtype, side.shape, side.get)


def _dtype(name: str, matrix: Operand, *others: Operand) -> types.Type:
    if rank_of(matrix.type) != 2 or any(rank_of(other.type) not in (1, 2) for other in others):
        raise TypingError(f"in a kernel, np.linalg.{name} takes one matrix; loop over a stack")
    return promoted([accumulated(inexact(dtype_of(o.type))) for o in (matrix, *others)])


@array_operation(np.linalg.det)
def _det(a: Any) -> Operation | None:
    def build(code: Code, matrix: Elements) -> Elements:
        return Elements.number(dtype, _System(code, dtype, matrix).determinant())

    return Operation(dtype := _dtype("det", a), build, [a]) if are_numeric(a) else None


@array_operation(np.linalg.inv)
def _inv(a: Any) -> Operation | None:
    if not are_numeric(a):
        return None
    dtype = _dtype("inv", a)

    def build(code: Code, matrix: Elements) -> Elements:
        identity = Elements(types.boolean, matrix.shape, lambda index: code.equal(*index))
        return _System(code, dtype, matrix, identity).solution()

    return Operation(result_type(dtype, 2), build, [a])


@array_operation(np.linalg.solve)
def _solve(a: Any, b: Any) -> Operation | None:
    if not are_numeric(a, b):
        return None
    dtype = _dtype("solve", a, b)

    def build(code: Code, matrix: Elements, side: Elements) -> Elements:
        size, rank = matrix.shape[0], len(side.shape)
        is_misfit = code.all(code.equal(*matrix.shape), code.differ(size, side.shape[0]))
        code.often_short(side.shape)
        code.raise_if(is_misfit, "the right-hand side must have as many rows as the matrix")
        shape = [size, *side.shape[1:], ONE][:2]
        columns = Elements(side.dtype, shape, lambda index: side.at(index[:rank]))
        solution = _System(code, dtype, matrix, columns).solution()
        return Elements(dtype, shape[:rank], lambda index: solution.at([*index, ZERO][:2]))

    return Operation(result_type(dtype, rank_of(b.type)), build, [a, b])
