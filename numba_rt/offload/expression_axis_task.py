"""The kernel of some fused operations that end in a reduction along one axis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numba.core import types

from ..frontend.options import Options
from ..program.c_interface import I64
from ..types.elements import element_of
from .array_layouts import View, equal
from .expression_host_loop import HostLoop
from .expression_task import ExpressionTask, fold_extents, folded_index
from .generated_kernels import GeneratedKernel
from .summation_loops import loop


class AxisTask(ExpressionTask):
    """It takes the leaves and then the axis, and gives only the reduced array.

    The host moves the axis to the front. Each work-item walks along it for one of the results.
    """

    def _generate(self, read: dict[str, Any], options: Options) -> GeneratedKernel | HostLoop:
        element, rank = element_of(self._root.dtype), self._rank - 1
        parameters = self._parameters(read) | {
            "_result": types.Array(self._root.result.dtype, rank, "A")
        }
        parameters |= {"_identity": element, "_length": types.int64}
        lines, index = folded_index(rank)
        place = ", ".join(index)
        divisor = f" / _np.{self._root.dtype}(_length)" * (self._root.reduction == "mean")

        def statements(is_dense: bool) -> list[str]:
            loads = [f"_load({name}, (_along, {place}), {is_dense})" for name in read]
            value = f"_element({', '.join([*loads, *self._scalars.values()])})[0]"
            step = [f"_total0 = {self._combined('_total0', value)}"]
            return [
                *lines,
                "_total0 = _identity",
                *loop("_along", "0", "_length", step, self._summed),
                f"_store(_result, ({place},), True, _total0{divisor})",
            ]

        return self._generated(rank, parameters, statements, [], options)

    def emit(self, context: Any, builder: Any, arguments: tuple, values: Sequence) -> list:
        views, shapes, scalars = self._operands(context, builder, arguments, values)
        shape, axis = shapes[-1], self._axis(context, builder, arguments[-1], values[-1])
        length, *extents = _to_front(builder, shape, axis)
        self._require_elements(context, builder, length)
        views = [view.stretched(builder, shape) for view in views]
        views = [replace(view, strides=_to_front(builder, view.strides, axis)) for view in views]
        is_dense = equal(builder, [v.strides[-1] for v in views], [v.itemsize for v in views])
        kept = [builder.select(_is(builder, axis, n), I64(1), e) for n, e in enumerate(shape)]

        with (
            self._queue(context, builder, arguments, values) as queue,
            self._new_array(
                context, builder, -1, kept if self._root.keepdims else extents, values, queue
            ) as result,
        ):
            target = View.of(context, builder, self._root.result, result)
            if self._root.keepdims:
                strides = _to_front(builder, target.strides, axis)[1:]
                target = replace(target, shape=extents, strides=strides)
            range_, folded = fold_extents(builder, extents)
            passed = [*(view.value(context, builder) for view in views), *scalars]
            passed += [target.value(context, builder), self._identity(context, builder), length]
            self._kernel.launch(context, builder, range_, [*passed, is_dense, *folded])
            return [result]


def _is(builder: Any, axis: Any, position: int) -> Any:
    return builder.icmp_signed("==", axis, I64(position))


def _to_front(builder: Any, values: Sequence, axis: Any) -> list:
    first, others = values[0], []
    for position in range(1, len(values)):
        first = builder.select(_is(builder, axis, position), values[position], first)
        is_before = builder.icmp_signed(">=", axis, I64(position))
        others.append(builder.select(is_before, values[position - 1], values[position]))
    return [first, *others]
