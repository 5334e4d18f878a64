"""The kernel of some fused operations that end in a reduction along one axis."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numba.core import cgutils, types

from ..frontend.options import Options
from ..ir.source_lines import SourceLocation
from ..program.c_interface import I64
from ..types.arrays import USMArrayType
from ..types.elements import element_of
from .array_layouts import View, equal, size_of
from .expression_host_loop import HostLoop
from .expression_task import ExpressionTask, fold_extents, folded_index
from .generated_kernels import GeneratedKernel, allocated, at_least_one
from .summation_loops import loop

_ENOUGH_WORK_ITEMS = 1 << 14
_MAX_PIECES = 1 << 10
_MIN_PIECE = 1 << 9


class AxisTask(ExpressionTask):
    """It takes the leaves and then the axis, and gives only the reduced array.

    The host moves the axis to the front. Each work-item walks along it for one of the results.
    If those are few, it walks along one piece, and a second kernel joins the pieces. Their number
    depends only on the shape, so floats repeat exactly.
    """

    def _generate(self, read: dict[str, Any], options: Options) -> GeneratedKernel | HostLoop:
        element, result = element_of(self._root.dtype), self._root.result.dtype
        parameters = self._parameters(read) | {"_result": types.Array(result, self._rank, "A")}
        parameters |= {"_identity": element}
        parameters |= dict.fromkeys(("_length", "_span", "_count"), types.int64)
        lines, (piece, *index) = folded_index(self._rank)
        place, combination = ", ".join(index), self._combined("_total0", "{}")
        total = "_total0" + f" / _np.{self._root.dtype}(_count)" * (self._root.reduction == "mean")
        can_split = not self._root.is_numpy and result == element  # a half would round each piece
        self._join = (
            _joining(self._root.dtype, combination, total, self._summed) if can_split else None
        )

        def statements(is_dense: bool) -> list[str]:
            loads = [f"_load({name}, (_along, {place}), {is_dense})" for name in read]
            value = f"_element({', '.join([*loads, *self._scalars.values()])})[0]"
            step = [f"_total0 = {combination.format(value)}"]
            return [
                *lines,
                f"_total0, _start = _identity, {piece} * _span",
                "_stop = min(_start + _span, _length)",
                *loop("_along", "_start", "_stop", step, self._summed),
                f"_store(_result, ({piece}, {place}), True, {total})",
            ]

        return self._generated(self._rank, parameters, statements, [], options)

    def emit(self, context: Any, builder: Any, arguments: tuple, values: Sequence) -> list:
        views, shapes, scalars = self._operands(context, builder, arguments, values)
        shape, axis = shapes[-1], self._axis(context, builder, arguments[-1], values[-1])
        length, *extents = _to_front(builder, shape, axis)
        self._require_elements(context, builder, length)
        views = [view.stretched(builder, shape) for view in views]
        views = [replace(view, strides=_to_front(builder, view.strides, axis)) for view in views]
        is_dense = equal(builder, [v.strides[-1] for v in views], [v.itemsize for v in views])
        kept = [builder.select(_is(builder, axis, n), I64(1), e) for n, e in enumerate(shape)]
        operands = [*(view.value(context, builder) for view in views), *scalars]

        def reduce_into(target: View, count: Any) -> None:
            """`target` has a first axis for the pieces, and `count` divides a mean."""
            pieces = target.shape[0]
            span = builder.udiv(builder.add(length, builder.sub(pieces, I64(1))), pieces)
            range_, folded = fold_extents(builder, target.shape)
            passed = [*operands, target.value(context, builder), self._identity(context, builder)]
            passed += [length, span, count, is_dense, *folded]
            self._kernel.launch(context, builder, range_, passed)

        with (
            self._queue(context, builder, arguments, values) as queue,
            self._new_array(
                context, builder, -1, kept if self._root.keepdims else extents, values, queue
            ) as result,
        ):
            target = View.of(context, builder, self._root.result, result)
            strides = target.strides
            strides = _to_front(builder, strides, axis)[1:] if self._root.keepdims else strides
            target = replace(target, shape=[I64(1), *extents], strides=[I64(0), *strides])
            if self._join is None:
                reduce_into(target, length)
                return [result]
            size = size_of(builder, extents)
            pieces = _piece_count(builder, length, size)
            with builder.if_else(equal(builder, [pieces], [I64(1)])) as (whole, in_pieces):
                with whole:
                    reduce_into(target, length)
                type_ = USMArrayType(target.dtype, self._rank, "C")
                with (
                    in_pieces,
                    allocated(context, builder, type_, [pieces, *extents], queue) as new,
                ):
                    partials = View.of(context, builder, type_, new)
                    reduce_into(partials, I64(1))
                    sizes = (partials, builder.mul(pieces, size)), (target, size)
                    rows = [
                        replace(view, shape=[n], strides=[view.itemsize]).value(context, builder)
                        for view, n in sizes
                    ]
                    self._join.launch(context, builder, [size], [*rows, pieces, length])
            return [result]


def _piece_count(builder: Any, length: Any, results: Any) -> Any:
    limits = (
        builder.udiv(I64(_ENOUGH_WORK_ITEMS), at_least_one(builder, results)),
        builder.udiv(length, I64(_MIN_PIECE)),
        builder.select(cgutils.is_null(builder, results), I64(1), I64(_MAX_PIECES)),
    )
    least = functools.reduce(
        lambda a, b: builder.select(builder.icmp_signed("<", a, b), a, b), limits
    )
    return at_least_one(builder, least)


@functools.cache
def _joining(
    dtype: np.dtype, combination: str, total: str, summed: types.Type | None
) -> GeneratedKernel:
    """`combination` is a format that joins a value to `_total0`, of which `total` is the result."""
    row = types.Array(element_of(dtype), 1, "C")
    step = [f"_total0 = {combination.format('_partials[_piece * _n0 + _k0]')}"]
    lines = [
        "_total0 = _partials[_k0]",
        *loop("_piece", "1", "_pieces", step, summed),
        f"_result[_k0] = {total}",
    ]
    return GeneratedKernel(
        SourceLocation.of(_joining.__wrapped__),
        1,
        {"_partials": row, "_result": row, "_pieces": types.int64, "_count": types.int64},
        {"True": lines},
        {},
        [],
        Options(wraparound=False, boundscheck=False, fastmath=(), assume_no_races=True),
    )


def _is(builder: Any, axis: Any, position: int) -> Any:
    return builder.icmp_signed("==", axis, I64(position))


def _to_front(builder: Any, values: Sequence, axis: Any) -> list:
    first, others = values[0], []
    for position in range(1, len(values)):
        first = builder.select(_is(builder, axis, position), values[position], first)
        is_before = builder.icmp_signed(">=", axis, I64(position))
        others.append(builder.select(is_before, values[position - 1], values[position]))
    return [first, *others]
