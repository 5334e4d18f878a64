"""`mean`, `var`, `std`, their `nan` forms, and norms."""

import functools
import math
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError

from ...target.array_operations import Operation, array_operation
from ...target.redirects import Operand
from .code import ZERO, Code
from .dtypes import accumulated, chosen_dtype, dtype_of, rank_of
from .elements import Elements
from .pairwise_sums import as_one_row
from .reductions import folded, is_reducible, reduction, summed_dtype, total


def inexact(dtype: types.Type) -> types.Type:
    return dtype if isinstance(dtype, types.Float | types.Complex) else types.float64


def _real(dtype: types.Type) -> types.Type:
    return getattr(dtype, "underlying_float", dtype)


def _squared_magnitude(code: Code, dtype: types.Type, value: Any) -> Any:
    builder = code.builder
    is_complex = isinstance(dtype, types.Complex)
    parts = cgutils.unpack_tuple(builder, value, 2) if is_complex else [value]
    return functools.reduce(builder.fadd, (builder.fmul(part, part) for part in parts))


class _Sample:
    """The elements that a statistic is taken of, in the dtype that it is computed in."""

    def __init__(self, code: Code, source: Elements, dtype: types.Type, skips_nans: bool) -> None:
        self._code, self._dtype, self._skips_nans = code, dtype, skips_nans
        self._elements = as_one_row(code, source).cast(code, dtype)

    def _is_number(self, value: Any) -> Any:
        return self._code.apply(np.equal, [self._dtype] * 2, value, value, to=types.boolean)

    def sum(self, dtype: types.Type | None = None, term: Any = lambda value: value) -> Any:
        code, dtype = self._code, dtype or self._dtype

        def counted(value: Any) -> Any:
            if not self._skips_nans:
                return term(value)
            return code.builder.select(self._is_number(value), term(value), code.number(0, dtype))

        return total(code, self._elements.each(dtype, counted), dtype)

    @functools.cached_property
    def _count(self) -> Any:
        code, real = self._code, _real(self._dtype)
        if not self._skips_nans:
            return code.cast(code.size(self._elements.shape), types.int64, real)
        numbers = self._elements.each(types.boolean, self._is_number)
        return code.cast(total(code, numbers, types.int64), types.int64, real)

    def mean(self) -> Any:
        code, dtype = self._code, self._dtype
        count = code.cast(self._count, _real(dtype), dtype)
        return code.combine(np.true_divide, dtype, self.sum(), count)

    def var(self, ddof: Elements | None = None) -> Any:
        code, dtype, real, centre = self._code, self._dtype, _real(self._dtype), self.mean()
        builder, zero = code.builder, code.number(0, real)

        def term(value: Any) -> Any:
            return _squared_magnitude(code, dtype, code.combine(np.subtract, dtype, value, centre))

        freedom = builder.fsub(self._count, ddof.cast(code, real).at([]) if ddof else zero)
        least = code.context.get_constant(real, math.nan) if self._skips_nans else zero
        freedom = builder.select(builder.fcmp_ordered(">", freedom, zero), freedom, least)
        return builder.fdiv(self.sum(real, term), freedom)

    def std(self, ddof: Elements | None = None) -> Any:
        return self._code.combine(np.sqrt, _real(self._dtype), self.var(ddof))


def _statistic(
    name: str,
    skips_nans: bool,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Any = None,
    keepdims: Any = None,
) -> Operation | None:
    if not is_reducible(a):
        return None
    if name == "sum":
        number = summed_dtype(a, dtype)
    elif inexact(number := chosen_dtype(dtype, inexact(dtype_of(a.type)))) != number:
        raise TypingError(f"in a kernel, the dtype of {name} must be a float")
    is_spread = name in ("var", "std")
    if ddof and not is_spread:
        raise TypingError(f"{name} does not take ddof=")

    def reduce(code: Code, source: Elements, *given: Elements) -> Any:
        sample = _Sample(code, source.cast(code, number), accumulated(number), skips_nans)
        return code.cast(getattr(sample, name)(*given), accumulated(result), result)

    result = _real(number) if is_spread else number
    return reduction(a, result, reduce, axis, keepdims, *filter(None, [ddof]))


for _name in ("mean", "var", "std"):
    array_operation(getattr(np, _name), _name)(functools.partial(_statistic, _name, False))
for _name in ("sum", "mean", "var", "std"):
    array_operation(getattr(np, f"nan{_name}"))(functools.partial(_statistic, _name, True))


@array_operation(np.average)
def _average(a: Any, axis: Any = None, weights: Any = None) -> Operation | None:
    if weights:
        raise TypingError("in a kernel, np.average takes no weights; write (a * w).sum() / w.sum()")
    return _statistic("mean", False, a, axis)


@array_operation(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = None) -> Operation | None:
    if not is_reducible(x):
        return None
    result, named = (
        _real(inexact(dtype_of(x.type))),
        ord and getattr(ord.type, "literal_value", None),
    )
    dtype = accumulated(inexact(dtype_of(x.type)))
    real, is_vector = _real(dtype), bool(axis) or rank_of(x.type) == 1
    is_euclidean = ord is None or named == (2 if is_vector else "fro")
    if not is_euclidean and not (is_vector and isinstance(ord.type, types.Integer | types.Float)):
        raise TypingError(
            "in a kernel, the norm of a matrix is Frobenius's; for another, write its sums, as in "
            "np.abs(m).sum(axis=0).max()"
        )

    def reduce(code: Code, source: Elements, order: Elements | None = None) -> Any:
        code.often_short(source.shape)
        source = as_one_row(code, source).cast(code, dtype)
        if order is None:
            squares = source.each(real, functools.partial(_squared_magnitude, code, dtype))
            return code.cast(code.combine(np.sqrt, real, total(code, squares, real)), real, result)
        sizes = source.each(real, lambda value: code.apply(np.absolute, [dtype], value, to=real))
        return code.cast(_vector_norm(code, sizes, order.cast(code, real).at([])), real, result)

    others: list[Operand] = [] if is_euclidean else [ord]
    return reduction(x, result, reduce, axis, keepdims, *others)


def _vector_norm(code: Code, sizes: Elements, order: Any) -> Any:
    """The order is no literal if it is a float, but LLVM keeps only the case that it asks for."""
    builder, real = code.builder, sizes.dtype
    number = functools.partial(code.context.get_constant, real)
    combine = functools.partial(functools.partial, code.combine)

    def least() -> Any:
        code.raise_if(code.equal(sizes.shape[0], ZERO), "an empty vector has no least element")
        return folded(code, sizes, combine(np.minimum, real), number(math.inf))

    def root_of_powers() -> Any:
        powers = sizes.each(real, lambda size: code.combine(np.power, real, size, order))
        return code.combine(
            np.power, real, total(code, powers, real), builder.fdiv(number(1), order)
        )

    result = code.variable(number(0))
    cases = {
        math.inf: lambda: folded(code, sizes, combine(np.maximum, real), number(0)),
        -math.inf: least,
        0: lambda: total(code, sizes.cast(code, types.boolean), real),
    }
    tests = [builder.fcmp_ordered("==", order, number(case)) for case in cases]
    tests.append(builder.not_(code.any(*tests)))
    for test, compute in zip(tests, [*cases.values(), root_of_powers], strict=True):
        with builder.if_then(test):
            builder.store(compute(), result)
    return builder.load(result)
