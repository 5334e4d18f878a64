"""The kernel of a prange loop, and its launch."""

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils, types
from numba.np.numpy_support import as_dtype

from ..compiler import abi
from ..compiler.diagnostics import Site, refusal
from ..compiler.front_end import Options
from ..errors import CompileError
from ..lowering.c_interface import I64
from ..types.weak import strengthened
from .dependences import Reduction
from .device_code import LoopFunction
from .launching import Accumulator, GeneratedKernel, parameter_name, queue_of
from .tasks import Task

_NOT_CONSTANT = object()


class LoopTask(Task):
    """It takes the ranges, the inputs and the reductions' initial values.

    Its results are as those of the body, which `outlining` describes.
    """

    def __init__(
        self,
        site: Site,
        body: LoopFunction,
        bounds: list[tuple[int | None, int | None]],
        inputs: list[str],
        reductions: dict[str, Reduction],
        kept: list[str],
        options: Options,
    ) -> None:
        self.site, self.rank, self.reductions = site, len(bounds), reductions
        self._body, self._bounds, self._inputs = body, bounds, inputs
        self._kept, self._options = kept, options
        self.arguments: tuple = ()
        """Their types when the task was last typed."""
        self.failure: CompileError | None = None
        """Why those do not compile. numba's inference would bury it in a message of its own."""

    def _split(self, arguments: Sequence) -> tuple[Sequence, Sequence, Sequence]:
        end = self.rank + len(self._inputs)
        return arguments[: self.rank], arguments[self.rank : end], arguments[end:]

    # Typing

    def result_types(self, arguments: tuple) -> list[types.Type]:
        self.arguments, self.failure = arguments, None
        try:
            return self._result_types(*self._split(arguments))
        except CompileError as error:
            self.failure = CompileError(str(error))
            raise

    def _result_types(self, ranges: Sequence, inputs: Sequence, totals: Sequence) -> list:
        given = (*(type_.dtype for type_ in ranges), *map(self._type_inside, self._inputs, inputs))
        while True:  # as under njit, `total = 0` widens to hold what is added to it
            totals = list(map(self._number, self.reductions, totals))
            signature = (*given, *totals)
            self._body.compile(signature)
            returned = list(self._body.overloads[signature].signature.return_type)
            unify = self._body.typingctx.unify_pairs
            wider = [unify(old, new) or new for old, new in zip(totals, returned, strict=False)]
            if wider == totals:
                break
            totals = wider
        values = map(self._number, self._kept, returned[len(totals) :: 2])
        return [*totals, *(part for value in values for part in (value, types.boolean))]

    def _type_inside(self, name: str, type_: types.Type) -> types.Type:
        if (constant := _constant_of(type_)) is not _NOT_CONSTANT:
            return self._body.typingctx.resolve_value_type_prefer_literal(constant)
        if (passed := abi.passed_type(type_)) is None:
            cause = f"'{name}' is a {type_}, but a kernel takes arrays, numbers and tuples"
            raise refusal(cause, [self.site])
        return strengthened(passed)

    def _number(self, name: str, type_: types.Type) -> types.Type:
        if not isinstance(type_, types.Number | types.Boolean):
            cause = f"'{name}' is a {type_}, but only numbers can outlive an iteration"
            raise refusal(cause, [self.site])
        return types.unliteral(type_)

    # The kernel

    def build(self) -> None:
        """Compile for the types that inference has settled on."""
        ranges, inputs, _ = self._split(self.arguments)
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

        count = len(self.reductions)
        passed += [f"_total{n}" for n in range(count)]
        statements = [f"_results = _body({', '.join(passed)})"]
        statements += [f"_total{n} = _results[{n}]" for n in range(count)]
        results = self.result_types(self.arguments)
        accumulators = [
            Accumulator(type_, how.combination.format(f"_total{n}", f"_other{n}"), how.identity)
            for n, (type_, how) in enumerate(zip(results, self.reductions.values(), strict=False))
        ]
        # A kept value comes with the number of the iteration that set it, and the latest wins.
        iteration = ("_k0", "_k0 * _n1 + _k1", "(_k0 * _n1 + _k1) * _n2 + _k2")[self.rank - 1]
        for n in range(count, len(results), 2):
            statements.append(
                f"if _results[{n + 1}]: _total{n}, _total{n + 1} = _results[{n}], {iteration}"
            )
            accumulators += [
                Accumulator(
                    results[n], f"_other{n} if _other{n + 1} > _total{n + 1} else _total{n}"
                ),
                Accumulator(types.int64, f"max(_total{n + 1}, _other{n + 1})"),
            ]
        self._results = results
        self._kernel = GeneratedKernel(
            self.site,
            self.rank,
            parameters,
            {"True": statements},
            names,
            accumulators,
            self._options,
        )

    def emit(self, context: Any, builder: Any, arguments: tuple, values: Sequence) -> list:
        ranges, inputs, totals = self._split(list(zip(arguments, values, strict=True)))
        extents, passed = [], []
        for type_, value in ranges:
            extent, *bounds = _measure(context, builder, type_, value)
            extents.append(extent)
            passed += bounds
        passed += [value for type_, value in inputs if _constant_of(type_) is _NOT_CONSTANT]
        if not self._results:
            return self._kernel.launch(context, builder, extents, passed)

        initial = [
            context.cast(builder, value, type_, result)
            for (type_, value), result in zip(totals, self._results, strict=False)
        ]
        for type_ in self._results[len(totals) :: 2]:
            initial += [context.get_constant_null(type_), I64(-1)]
        with queue_of(context, builder, arguments, values) as queue:
            results = self._kernel.launch(context, builder, extents, passed, initial, queue)
        for n in range(len(totals) + 1, len(results), 2):
            results[n] = builder.not_(cgutils.is_neg_int(builder, results[n]))
        return results


def _measure(context: Any, builder: Any, type_: types.RangeType, value: Any) -> list:
    """The length, the start and the step of a range, as int64s."""
    members = context.make_helper(builder, type_, value)
    start, stop, step = (
        context.cast(builder, getattr(members, name), type_.dtype, types.int64)
        for name in ("start", "stop", "step")
    )
    compare = builder.icmp_signed if type_.dtype.signed else builder.icmp_unsigned
    is_falling = compare("<", step, I64(0))
    low, high = builder.select(is_falling, stop, start), builder.select(is_falling, start, stop)
    stride = builder.select(is_falling, builder.neg(step), step)
    length = builder.add(builder.udiv(builder.sub(builder.sub(high, low), I64(1)), stride), I64(1))
    return [builder.select(compare("<", low, high), length, I64(0)), start, step]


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
