"""The kernel of a prange loop, and its launch."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.np.numpy_support import as_dtype

from ..errors import CompileError
from ..frontend import abi
from ..frontend.builtins.ranges import measure_range
from ..frontend.diagnostics import condensed
from ..frontend.integer_bounds import require_fit
from ..frontend.options import Options
from ..frontend.python_rules.exact_integers import as_int64
from ..frontend.python_rules.integer_typing import IntegerTyping, is_negative_literal, is_uint64
from ..ir.source_lines import SourceLocation, refusal
from ..program.c_interface import I64
from ..types.arrays import is_array
from ..types.weak_scalars import strengthened
from .array_layouts import View
from .array_reductions import ArrayReduction, new_array_type, share_limit
from .device_code import LoopFunction
from .generated_kernels import (
    Accumulator,
    GeneratedKernel,
    arrays_in,
    parameter_name,
    queue_of,
    value_at,
)
from .halves import HalfTyping
from .library_calls import holds_usm
from .loop_dependences import Reduction, source_name
from .serial_stand_by import SerialLoop, standing_by
from .summation_loops import indented
from .tasks import Task

_NOT_CONSTANT = object()


@dataclass(frozen=True)
class Variables:
    """What a loop has to do with the function around it, by the names in numba's IR."""

    inputs: list[str]
    reductions: dict[str, Reduction]
    in_place: dict[str, set[bool]]
    """For each reduction, whether its steps are operators such as `+=`."""
    kept: list[str]
    """Those that are set in the loop and read after it."""
    written: set[str]
    """The arrays that the body itself stores into."""
    sources: dict[str, set[str | np.dtype]]
    """The variables and casts that decide the dtype of each reduction and kept variable."""


class LoopTask(Task):
    """It takes the ranges, the inputs and the reductions' initial values.

    Its results are as those of the body, which `loop_outlining` describes.
    """

    def __init__(
        self,
        location: SourceLocation,
        body: LoopFunction,
        bounds: list[tuple[int | None, int | None]],
        variables: Variables,
        options: Options,
    ) -> None:
        self.location, self.rank = location, len(bounds)
        self._body, self._bounds, self._variables, self._options = body, bounds, variables, options
        self._inputs, self.reductions, self._kept = (
            list(map(source_name, names))
            for names in (variables.inputs, variables.reductions, variables.kept)
        )
        self.arguments: tuple = ()
        """Their types when the task was last typed."""
        self.failure: CompileError | None = None
        """Why those do not compile. numba's inference would bury it in a message of its own."""

    def _split(self, arguments: Sequence) -> tuple[Sequence, Sequence, Sequence]:
        end = self.rank + len(self._inputs)
        return arguments[: self.rank], arguments[self.rank : end], arguments[end:]

    # Typing

    def parameter_type(self, given: types.Type) -> types.Type:
        return given if is_negative_literal(given) else super().parameter_type(given)

    def sources_of(self, result: int) -> list[int | np.dtype]:
        known = self._variables
        name = [*known.reductions, *(name for name in known.kept for _ in range(2))][result]
        arguments = enumerate([*known.inputs, *known.reductions], self.rank)
        casts = [source for source in known.sources[name] if isinstance(source, np.dtype)]
        return [*casts, *(n for n, given in arguments if given in known.sources[name])]

    def result_types(self, arguments: tuple) -> list[types.Type]:
        self.arguments, self.failure = arguments, None
        try:
            return self._result_types(*self._split(arguments))
        except CompileError as error:
            self.failure = condensed(error, None)
            raise

    def _result_types(self, ranges: Sequence, inputs: Sequence, totals: Sequence) -> list:
        given = (*(type_.dtype for type_ in ranges), *map(self._type_inside, self._inputs, inputs))
        starts = totals
        while True:  # as under njit, `total = 0` widens to hold what is added to it
            totals = list(map(self._total, self._variables.reductions, totals))
            rows = (types.Array(t.dtype, t.ndim, "C") if is_array(t) else t for t in totals)
            signature = (*given, *rows)
            self._body.compile(signature)
            returned = self._body.overloads[signature].signature.return_type
            if returned == types.none:
                raise refusal("each of its iterations raises an exception", [self.location])
            wider = list(map(self._wider, self.reductions, starts, totals, returned))
            if wider == totals:
                break
            totals = wider
        values = map(self._number, self._kept, returned[len(totals) :: 2])
        return [*totals, *(part for value in values for part in (value, types.boolean))]

    def _total(self, name: str, type_: Any) -> types.Type:
        if not is_array(type_):
            return self._number(source_name(name), type_)
        self._number(source_name(name), type_.dtype)
        in_place, cause = self._variables.in_place[name], ""
        if len(in_place) > 1:
            cause = "is updated both in place, as by +=, and by assignment; use one of them"
        elif True in in_place and not type_.mutable:
            cause = "is a read-only array"
        if cause:
            raise refusal(f"'{source_name(name)}' {cause}", [self.location])
        return type_ if True in in_place else new_array_type(type_, type_.dtype)

    def _wider(self, name: str, start: types.Type, old: Any, new: Any) -> types.Type:
        if is_array(old) != is_array(new) or getattr(old, "ndim", 0) != getattr(new, "ndim", 0):
            cause = f"'{name}' must start with the shape of what it accumulates, as np.zeros(3) has"
            raise refusal(cause, [self.location])
        if is_array(old):
            return old if old.dtype == new.dtype else new_array_type(old, new.dtype)
        if is_uint64(new) and is_negative_literal(start):
            return types.int64
        return HalfTyping(IntegerTyping(self._body.typingctx)).unify_pairs(old, new) or new

    def _type_inside(self, name: str, type_: types.Type) -> types.Type:
        if (constant := _constant_of(type_)) is not _NOT_CONSTANT:
            return self._body.typingctx.resolve_value_type_prefer_literal(constant)
        if (passed := abi.passed_type(types.unliteral(type_))) is None:
            cause = (
                f"'{name}' is a {type_}, but a kernel takes arrays, numbers, tuples and dataclasses"
            )
            raise refusal(cause, [self.location])
        return strengthened(passed)

    def _number(self, name: str, type_: types.Type) -> types.Type:
        if not isinstance(type_, types.Number | types.Boolean):
            cause = f"'{name}' is a {type_}, but only numbers can outlive an iteration"
            raise refusal(cause, [self.location])
        return types.unliteral(type_)

    # The kernel

    def build(self) -> None:
        """Compile for the types that inference has settled on."""
        ranges, inputs, starts = self._split(self.arguments)
        parameters: dict[str, types.Type] = {}
        names: dict[str, object] = {"_body": self._body}
        passed = []
        for axis, (type_, known) in enumerate(zip(ranges, self._bounds, strict=True)):
            start, step = (
                f"_{word}{axis}" if value is None else f"({value})"
                for word, value in zip(("start", "step"), known, strict=True)
            )
            parameters |= {f"_start{axis}": types.int64, f"_step{axis}": types.int64}
            passed.append(f"_np.{type_.dtype}({start} + _k{axis} * {step})")
        for name, type_ in zip(self._inputs, inputs, strict=True):
            passed.append(parameter_name(name, passed))
            if (constant := _constant_of(type_)) is _NOT_CONSTANT:
                parameters[passed[-1]] = self._type_inside(name, type_)
            else:
                names[passed[-1]] = constant

        results, names["_signed"] = self.result_types(self.arguments), as_int64
        statements, accumulators = [], list[Accumulator]()
        self._arrays: dict[int, ArrayReduction] = {}
        for r, (name, how) in enumerate(self._variables.reductions.items()):
            n, type_ = len(accumulators), results[r]
            if is_array(type_):
                is_in_place = True in self._variables.in_place[name]
                self._arrays[r] = ArrayReduction(
                    self.location, how, starts[r], type_, is_in_place=is_in_place
                )
                parameters[f"_rows{r}"] = self._arrays[r].rows_type
                passed.append(f"_rows{r}[_slot]")
                statements += [f"_rows{r}[_slot] = _results[{r}]"] * (not is_in_place)
                continue
            passed.append(f"_total{n}")
            statements.append(f"_total{n} = {'_signed' * (type_ == types.int64)}(_results[{r}])")
            combination = how.combination.format(f"_total{n}", f"_other{n}")
            accumulators.append(Accumulator(type_, combination, how.identity))
        statements.insert(0, f"_results = _body({', '.join(passed)})")
        # A kept value comes with the number of the iteration that set it, and the latest wins.
        iteration = ("_k0", "_k0 * _n1 + _k1", "(_k0 * _n1 + _k1) * _n2 + _k2")[self.rank - 1]
        for r in range(len(starts), len(results), 2):
            n = len(accumulators)
            statements.append(
                f"if _results[{r + 1}]: _total{n}, _total{n + 1} = _results[{r}], {iteration}"
            )
            accumulators += [
                Accumulator(
                    results[r], f"_other{n} if _other{n + 1} > _total{n + 1} else _total{n}"
                ),
                Accumulator(types.int64, f"max(_total{n + 1}, _other{n + 1})"),
            ]
        self._results = results

        def kernel(rank: int, lines: list[str]) -> GeneratedKernel:
            return GeneratedKernel(
                *(self.location, rank, parameters, {"True": lines}, names, accumulators),
                self._options,
                has_shares=bool(self._arrays),
            )

        self._kernel, self._outer_kernel = kernel(self.rank, statements), None
        if self.rank > 1 and self._pairs(inputs):
            for axis in range(self.rank - 1, 0, -1):
                statements = [f"for _k{axis} in range(_n{axis}):", *indented(statements)]
            parameters |= {f"_n{axis}": types.int64 for axis in range(1, self.rank)}
            self._outer_kernel = kernel(1, statements)

    def _pairs(self, inputs: Sequence[types.Type]) -> list[tuple[int, int]]:
        """Each array that is written with each other one, as positions in `arrays_in(inputs)`."""
        owners = [self._variables.inputs[path[0]] for _, path in arrays_in(inputs)]
        pairs = itertools.permutations(range(len(owners)), 2)
        return [pair for pair in pairs if owners[pair[0]] in self._variables.written]

    def emit(self, context: Any, builder: Any, arguments: tuple, values: Sequence) -> list:
        ranges, inputs, totals = self._split(list(zip(arguments, values, strict=True)))
        extents, passed = [], []
        for type_, value in ranges:
            extent, *bounds = measure_range(context, builder, type_, value)
            extents.append(extent)
            passed += bounds
        passed += [value for type_, value in inputs if _constant_of(type_) is _NOT_CONSTANT]
        initial = []
        for (type_, value), result in zip(totals, self._results, strict=False):
            if is_array(type_):
                continue
            require_fit(context, builder, value, type_, result, f"\n{self.location}")
            initial.append(context.cast(builder, value, type_, result))
        for type_ in self._results[len(totals) :: 2]:
            initial += [context.get_constant_null(type_), I64(-1)]
        with contextlib.ExitStack() as stack:
            queue = (
                stack.enter_context(queue_of(context, builder, arguments, values))
                if initial or self._arrays
                else None
            )
            sizes = [context.make_helper(builder, *totals[r]).nitems for r in self._arrays]
            shares = share_limit(builder, extents, sizes) if sizes else None
            rows = {
                r: stack.enter_context(array.rows(context, builder, totals[r][1], shares, queue))
                for r, array in self._arrays.items()
            }
            passed += rows.values()
            with self._standing_by(context, builder, arguments, values):
                results = self._launch(
                    context, builder, inputs, extents, passed, initial, queue, shares
                )
            for r, array in self._arrays.items():
                folding = array.folded(context, builder, totals[r][1], rows[r], queue)
                results.insert(r, stack.enter_context(folding))
        for r, array in self._arrays.items():
            if array.is_in_place:
                context.nrt.incref(builder, *totals[r])
        for n in range(len(totals) + 1, len(results), 2):
            results[n] = builder.not_(cgutils.is_neg_int(builder, results[n]))
        return results

    def _standing_by(
        self, context: Any, builder: Any, arguments: tuple, values: Sequence
    ) -> contextlib.AbstractContextManager:
        if not self._kernel.has_open_extents or any(map(holds_usm, arguments)):
            return contextlib.nullcontext()
        loop = SerialLoop(
            *(self.location, self._body.py_func, self._body.locals),
            types.Tuple(self._results)(*arguments),
            *(self.rank, len(self.reductions)),
            {"boundscheck": self._options.boundscheck, "fastmath": set(self._options.fastmath)},
        )
        return standing_by(context, builder, loop, values)

    def _launch(
        self, context: Any, builder: Any, inputs: Sequence, extents: list, passed: list, *rest: Any
    ) -> list:
        """Nested loops share a range only if no array is written under another's name.

        numba runs inner prange loops serially, so its users' programs may depend on their order.
        """
        if self._outer_kernel is None:
            return self._kernel.launch(context, builder, extents, passed, *rest)
        overlaps = cgutils.false_bit
        given, values = zip(*inputs, strict=True)
        views = [
            View.of(context, builder, type_, value_at(builder, values, path))
            for type_, path in arrays_in(given)
        ]
        for written, other in self._pairs(given):
            overlaps = builder.or_(overlaps, views[written].overlaps(builder, views[other]))
        launches = (
            (self._outer_kernel, extents[:1], [*passed, *extents[1:]]),
            (self._kernel, extents, passed),
        )
        slots = [cgutils.alloca_once(builder, initial.type) for initial in rest[0]]
        with builder.if_else(overlaps) as branches:
            for branch, (kernel, *launch) in zip(branches, launches, strict=True):
                with branch:
                    results = kernel.launch(context, builder, *launch, *rest)
                    for result, slot in zip(results, slots, strict=True):
                        builder.store(result, slot)
        return list(map(builder.load, slots))


def _constant_of(type_: types.Type) -> object:
    """The value of a type that has only one."""
    match type_:
        case types.NoneType():
            return None
        case types.StringLiteral():
            return type_.literal_value
        case types.Module():
            return type_.pymod
        case types.Dispatcher():
            return type_.dispatcher
        case types.Function():
            return type_.typing_key
        case types.DType():
            return as_dtype(type_.dtype)
        case types.NumberClass():
            return type_.instance_type
    return _NOT_CONSTANT
