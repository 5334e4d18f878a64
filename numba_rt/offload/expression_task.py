"""The kernel of some fused operations, and its launch. For NumPy arrays it is a plain loop."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import cgutils, types

from ..frontend.integer_bounds import require_fit
from ..frontend.options import Options
from ..ir.source_lines import SourceLocation
from ..njit.arrays import held_type
from ..njit.c_calls import RuntimeCalls
from ..njit.context import RTContext
from ..program.c_interface import I64
from ..types.arrays import USMArrayType, is_array
from ..types.elements import element_of, has_half
from . import expression_elements
from .array_layouts import View, broadcast, equal, every, padded, size_of
from .device_code import function_of_source
from .expression_host_loop import HostLoop
from .generated_kernels import (
    MAX_RANK,
    Accumulator,
    GeneratedKernel,
    allocated,
    at_least_one,
    parameter_name,
    queue_of,
)
from .halves import class_name
from .host_code import host_function
from .loop_dependences import source_name
from .operations import REDUCTIONS, Operation
from .summation_loops import in_written_order
from .tasks import Task

_SUMS = ("sum", "mean", "dot")


@dataclass(frozen=True)
class Step:
    operation: Operation
    operands: list[int]
    """Positions among the leaves, which the steps follow."""
    location: SourceLocation


class ExpressionTask(Task):
    """It takes the leaves, and then the last step's destination or axis if it has one.

    It gives a new array for each step in `outputs`, and then the result of a reduction. The kernel
    has a fast variant for when the last stride is zero in the leaves numbered in `columns`, and
    the item's size in all other arrays.
    """

    def __init__(
        self,
        leaves: dict[str, types.Type],
        columns: set[int],
        steps: list[Step],
        outputs: list[int],
        destination: Any,
        options: Options,
    ) -> None:
        self._location, self._steps, self._outputs = steps[-1].location, steps, outputs
        self._leaves, self._destination = list(leaves.values()), destination
        self._root = steps[-1].operation
        dtypes = (d for step in steps for d in (step.operation.dtype, *step.operation.dtypes))
        elements = [type_.dtype for type_ in (*self._leaves, destination) if is_array(type_)]
        # Only device code has all operations on halves.
        has_halves = has_half([*elements, *map(element_of, dtypes)])
        self._is_host_loop = self._root.is_numpy and not has_halves
        self._rank = max(1, (destination or self._root).ndim)
        self._arrays = [n for n, type_ in enumerate(self._leaves) if is_array(type_)]
        self._columns = {self._arrays.index(leaf) for leaf in columns}
        # The host converts a scalar for each use, so that a kernel sees no needless float64.
        self._scalars = {
            (operand, dtype): f"_scalar{operand}_{dtype}"
            for step in steps
            for operand, dtype in zip(step.operands, step.operation.dtypes, strict=True)
            if operand < len(leaves) and operand not in self._arrays
        }
        self._python_integers = {
            operand
            for step in steps
            for operand, kind in zip(step.operands, step.operation.kinds, strict=False)
            if kind is int
        }
        # An earlier step's result may have elements even if the last one's has none.
        self._runs_if_empty = any(output < len(steps) - 1 for output in outputs)
        read: dict[str, Any] = {}
        for name, type_ in leaves.items():
            if is_array(type_):
                read[parameter_name(source_name(name), read)] = type_
        is_float_sum = self._root.reduction in _SUMS and self._root.dtype.kind in "fc"
        self._summed = element_of(self._root.dtype) if is_float_sum else None
        self._kernel = self._generate(read, in_written_order(options) if is_float_sum else options)

    def parameter_type(self, given: types.Type) -> types.Type:
        return types.unliteral(held_type(given))

    def result_types(self, arguments: tuple) -> list[types.Type]:
        results = [self._steps[output].operation.result for output in self._outputs]
        return results + [self._root.result] * bool(self._root.reduction)

    # The kernel

    def _element_function(self, options: Options) -> Any:
        """From the leaves' elements to those of the outputs and of the last step."""
        lines = []
        for number, step in enumerate(self._steps, len(self._leaves)):
            operands = [
                self._scalars.get((operand, dtype)) or f"{class_name(dtype)}(_value{operand})"
                for operand, dtype in zip(step.operands, step.operation.dtypes, strict=True)
            ]
            formula = step.operation.formula.format(*operands)
            lines.append(f"_value{number} = {class_name(step.operation.dtype)}({formula})")
        results = [len(self._leaves) + step for step in (*self._outputs, len(self._steps) - 1)]
        lines.append(f"return {', '.join(f'_value{number}' for number in results)},")
        parameters = [*(f"_value{n}" for n in self._arrays), *self._scalars.values()]
        names = {"_np": np, "_math": math, "_exponent": expression_elements.exponent}
        if self._is_host_loop:
            return host_function(self._location, parameters, lines, names, options)
        return function_of_source(self._location, parameters, lines, names)

    def _generate(self, read: dict[str, Any], options: Options) -> GeneratedKernel | HostLoop:
        """`read` has the types of the leaves that are arrays, by their parameters' names."""
        written = {f"_output{n}": self._steps[n].operation.result for n in self._outputs}
        if self._destination:
            written["_destination"] = self._destination
        accumulators, last = [], []
        if self._root.reduction:
            combination, is_float_sum = self._combined("_total0", "_other0"), bool(self._summed)
            accumulators = [
                Accumulator(element_of(self._root.dtype), combination, is_float_sum=is_float_sum)
            ]
            last = [f"_total0 = {self._combined('_total0', f'_results[{len(self._outputs)}]')}"]
        return self._generated(
            self._rank,
            self._parameters(read | written),
            lambda is_dense: [*self._statements(read, written, is_dense), *last],
            accumulators,
            options,
        )

    def _parameters(self, arrays: dict[str, Any]) -> dict[str, types.Type]:
        parameters = {name: types.Array(t.dtype, self._rank, "A") for name, t in arrays.items()}
        return parameters | {name: element_of(dtype) for (_, dtype), name in self._scalars.items()}

    def _combined(self, first: str, second: str) -> str:
        return f"{class_name(self._root.dtype)}(_np.{self._combiner.__name__}({first}, {second}))"

    @property
    def _combiner(self) -> np.ufunc:
        return REDUCTIONS[str(self._root.reduction)]

    def _generated(
        self,
        rank: int,
        parameters: dict[str, types.Type],
        statements: Callable[[bool], list[str]],
        accumulators: list[Accumulator],
        options: Options,
    ) -> GeneratedKernel | HostLoop:
        """Its last parameters are whether the fast variant suits, and the folded extents."""
        parameters = parameters | {"_is_dense": types.boolean}
        parameters |= {f"_extent{axis}": types.int64 for axis in range(1, rank - MAX_RANK + 1)}
        variants = {"_is_dense": statements(True), "True": statements(False)}
        names = {
            "_element": self._element_function(options),
            "_load": expression_elements.load,
            "_store": expression_elements.store,
        }
        rank, class_ = min(rank, MAX_RANK), HostLoop if self._is_host_loop else GeneratedKernel
        return class_(self._location, rank, parameters, variants, names, accumulators, options)

    def _statements(self, read: dict, written: dict, is_dense: bool) -> list[str]:
        lines, index = folded_index(self._rank)
        lines.append(f"_index = {', '.join(index)},")
        lines.append(f"_row_start = {', '.join([*index[:-1], '0'])},")

        is_guarded = self._runs_if_empty and not is_dense
        columns = self._columns if is_dense else ()
        loads = [
            f"_load({name}, {'_row_start' if n in columns else '_index'}, {is_dense})"
            + f" if {name}.size else {class_name(type_.dtype)}(0)" * is_guarded
            for n, (name, type_) in enumerate(read.items())
        ]
        lines.append(f"_results = _element({', '.join([*loads, *self._scalars.values()])})")
        return lines + [
            f"if {name}.size: " * is_guarded + f"_store({name}, _index, {is_dense}, _results[{n}])"
            for n, name in enumerate(written)
        ]

    # The launch

    def emit(self, context: Any, builder: Any, arguments: tuple, values: Sequence) -> list:
        views, shapes, scalars = self._operands(context, builder, arguments, values)
        if self._root.axis is not None:  # that of a 1-D array
            self._axis(context, builder, arguments[-1], values[-1])
        self._require_elements(context, builder, size_of(builder, shapes[-1]))
        shape = padded(views[-1].shape if self._destination else shapes[-1], self._rank)
        views = [view.stretched(builder, shape) for view in views]
        sources = views[: len(self._arrays)]

        with contextlib.ExitStack() as stack:
            queue = stack.enter_context(self._queue(context, builder, arguments, values))
            results, written = [], []
            for output in self._outputs:
                type_ = self._steps[output].operation.result
                new = self._new_array(context, builder, output, shapes[output], values, queue)
                results.append(stack.enter_context(new))
                written.append(
                    View.of(context, builder, type_, results[-1]).stretched(builder, shape)
                )
            if not self._destination:
                totals = self._launch(context, builder, shape, [*sources, *written], scalars, queue)
                return results + [
                    self._finished(context, builder, total, shape) for total in totals
                ]

            # NumPy reads all of the right side before it writes, so overlap needs a detour.
            overlaps = (views[-1].spoils(builder, source) for source in sources)
            spoils = functools.reduce(builder.or_, overlaps, cgutils.false_bit)
            type_ = self._root.array_class(self._destination.dtype, self._rank, "C")
            needed = [builder.select(spoils, extent, I64(0)) for extent in shape]
            detour = stack.enter_context(allocated(context, builder, type_, needed, queue))
            detour_view = View.of(context, builder, type_, detour)
            target = views[-1].unless(builder, spoils, detour_view)
            self._launch(context, builder, shape, [*sources, *written, target], scalars, queue)
            with builder.if_then(spoils):
                if self._root.is_numpy:
                    views[-1].copy_from(builder, detour_view)
                else:
                    RTContext(context).transfer(
                        builder, arguments[-1], values[-1], type_, detour, wait=True
                    )
            return results

    def _queue(self, context: Any, builder: Any, arguments: tuple, values: Sequence) -> Any:
        if self._is_host_loop:
            return contextlib.nullcontext()
        return queue_of(context, builder, arguments, values)

    def _axis(self, context: Any, builder: Any, type_: types.Type, value: Any) -> Any:
        axis, rank = context.cast(builder, value, type_, types.int64), I64(self._rank)
        axis = builder.select(cgutils.is_neg_int(builder, axis), builder.add(axis, rank), axis)
        error = ValueError(f"the axis is out of bounds for an array of {self._rank} dimensions")
        require(context, builder, builder.icmp_unsigned("<", axis, rank), error, self._location)
        return axis

    def _operands(
        self, context: Any, builder: Any, arguments: tuple, values: Sequence
    ) -> tuple[list[View], list[list], list]:
        """The arrays among the arguments, the shapes of the steps' results, and the scalars."""
        typed = zip(arguments, values, strict=True)
        views = [View.of(context, builder, *array) for array in typed if is_array(array[0])]
        shapes = self._checked_shapes(context, builder, views)
        scalars = [
            self._converted(context, builder, values[n], n, dtype) for n, dtype in self._scalars
        ]
        return views, shapes, scalars

    @contextlib.contextmanager
    def _new_array(
        self, context: Any, builder: Any, step: int, shape: list, values: Sequence, queue: Any
    ) -> Iterator[Any]:
        """For a step's result. A failure in the block releases it."""
        type_ = self._steps[step].operation.result
        if self._root.is_numpy:
            with allocated(context, builder, type_, shape, queue, keep=True) as array:
                yield array
            return
        usm_type, class_ = self._inherited(context, builder, step % len(self._steps), values)
        with allocated(context, builder, type_, shape, queue, usm_type, keep=True) as array:
            RuntimeCalls(context).set_array_class(builder, type_, array, class_)
            yield array

    def _checked_shapes(self, context: Any, builder: Any, views: list[View]) -> list[list]:
        """Those of the steps' results."""
        shapes: list[list] = [[] for _ in self._leaves]
        for n, view in zip(self._arrays, views, strict=False):
            shapes[n] = view.shape
        for step in self._steps:
            operands = [shapes[operand] for operand in step.operands]
            shape, fits = broadcast(builder, operands)
            problem = "the operands cannot be broadcast together"
            if step.operation.reduction == "dot":
                fits, problem = equal(builder, *operands), "dot's operands differ in length"
            if step.operation.is_masked:
                fits = equal(builder, operands[0], operands[-1])
                error = IndexError("the mask's shape is not that of the array")
                require(context, builder, fits, error, step.location)
            elif sum(map(bool, operands)) > 1:
                require(context, builder, fits, ValueError(problem), step.location)
            shapes.append(shape)
        if self._destination:
            common, fits = broadcast(builder, [views[-1].shape, shape])
            fits = builder.and_(fits, equal(builder, common, views[-1].shape))
            problem = "the value cannot be broadcast to its destination"
            require(context, builder, fits, ValueError(problem), self._location)
        return shapes[len(self._leaves) :]

    def _require_elements(self, context: Any, builder: Any, count: Any) -> None:
        if self._root.reduction in ("min", "max"):
            error = ValueError(f"an empty array has no {self._root.reduction}")
            require(context, builder, cgutils.is_not_null(builder, count), error, self._location)

    def _converted(self, context: Any, builder: Any, value: Any, leaf: int, dtype: np.dtype) -> Any:
        given, wanted = self._leaves[leaf], element_of(dtype)
        if given == types.int64 or leaf in self._python_integers:
            require_fit(context, builder, value, given, wanted, f"\n{self._location}")
        return context.cast(builder, value, given, wanted)

    def _inherited(self, context: Any, builder: Any, step: int, values: Sequence) -> tuple:
        """A result's kind of memory and its class, from its operands' as dpnp chooses them."""
        reached = {len(self._leaves) + step}
        for number, earlier in reversed(list(enumerate(self._steps, len(self._leaves)))):
            reached.update(earlier.operands if number in reached else ())
        arrays = [
            (type_, values[n])
            for n, type_ in enumerate(self._leaves)
            if n in reached and isinstance(type_, USMArrayType)
        ]

        def extreme(comparison: str, numbers: Any) -> Any:
            return functools.reduce(
                lambda a, b: builder.select(builder.icmp_signed(comparison, a, b), a, b), numbers
            )

        return (
            extreme("<", (RTContext(context).array_usm_type(builder, *array) for array in arrays)),
            extreme(">", (RuntimeCalls(context).array_class(builder, *array) for array in arrays)),
        )

    def _launch(
        self, context: Any, builder: Any, shape: list, views: list[View], scalars: list, queue: Any
    ) -> list:
        if self._root.is_numpy and (self._destination or self._root).layout == "F":
            shape, views = shape[::-1], [view.transposed() for view in views]
        is_one_row = every(builder, (view.is_one_row(builder, shape) for view in views))
        has_elements = cgutils.is_not_null(builder, size := size_of(builder, shape))
        is_one_row = builder.and_(is_one_row, has_elements)
        pairs = zip(padded([size], len(shape)), shape, strict=True)
        extents = [builder.select(is_one_row, *pair) for pair in pairs]
        if self._runs_if_empty:
            extents = [at_least_one(builder, extent) for extent in extents]
        dense = [I64(0) if n in self._columns else view.itemsize for n, view in enumerate(views)]
        is_dense = equal(builder, [view.strides[-1] for view in views], dense)

        arguments = [view.value(context, builder) for view in views]
        arguments += [*scalars, builder.and_(is_dense, has_elements)]
        extents, folded = fold_extents(builder, extents)
        arguments += folded
        initial = [self._identity(context, builder)] if self._root.reduction else []
        return self._kernel.launch(context, builder, extents, arguments, initial, queue)

    def _identity(self, context: Any, builder: Any) -> Any:
        dtype, name = self._root.dtype, self._root.reduction
        value: Any = self._combiner.identity
        if name in ("min", "max"):
            limits = (False, True) if dtype.kind == "b" else (-math.inf, math.inf)
            value = ((np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else limits)[
                name == "min"
            ]
        return context.get_constant_generic(builder, element_of(dtype), dtype.type(value).item())

    def _finished(self, context: Any, builder: Any, total: Any, shape: list) -> Any:
        type_ = element_of(self._root.dtype)
        value = self._reduced(context, builder, total, size_of(builder, shape), type_)
        return context.cast(builder, value, type_, self._root.result)

    def _reduced(self, context: Any, builder: Any, total: Any, size: Any, type_: Any) -> Any:
        total = builder.select(
            cgutils.is_null(builder, size), self._identity(context, builder), total
        )
        if self._root.reduction != "mean":
            return total
        part = getattr(type_, "underlying_float", type_)
        count = context.cast(builder, size, types.int64, part)
        if part is type_:
            return builder.fdiv(total, count)
        parts = cgutils.unpack_tuple(builder, total, 2)
        return cgutils.make_anonymous_struct(builder, [builder.fdiv(p, count) for p in parts])


def folded_index(rank: int) -> tuple[list[str], list[str]]:
    """Statements, and the variables of an element's index after them.

    Axes that a range has no dimension for are folded into its first.
    """
    folded = range(max(0, rank - MAX_RANK), 0, -1)
    lines = ["_i0 = _k0", *(f"_i0, _i{axis} = divmod(_i0, _extent{axis})" for axis in folded)]
    index = ["_i0", *(f"_i{axis}" for axis in reversed(folded))]
    return lines, index + [f"_k{axis}" for axis in range(1, min(rank, MAX_RANK))]


def fold_extents(builder: Any, extents: list) -> tuple[list, list]:
    """The range's extents, and the values of `_extent1` and so on."""
    count = max(1, len(extents) - MAX_RANK + 1)
    return [size_of(builder, extents[:count]), *extents[count:]], extents[1:count]


def require(
    context: Any, builder: Any, holds: Any, error: Exception, location: SourceLocation
) -> None:
    with cgutils.if_unlikely(builder, builder.not_(holds)):
        context.call_conv.return_user_exc(builder, type(error), (f"{error}\n{location}",))
