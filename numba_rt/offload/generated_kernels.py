"""Generated kernels: the frame around what one iteration does, and its launch.

Without accumulators, each iteration is a work-item. With them, each work-item takes a share that
depends only on the extents, and a second kernel folds the work-items' results as a tree. So a
floating-point reduction repeats exactly.
"""

import contextlib
import functools
import keyword
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np import arrayobj

from ..backend_api.interop import USM_TYPES
from ..errors import ArgumentError
from ..frontend.builtins.support import hinted
from ..frontend.options import Options
from ..frontend.whole_kernel.compiling import compile_kernel
from ..ir.source_lines import SourceLocation, refusal
from ..njit import launch_arguments
from ..njit.context import RTContext
from ..program.c_interface import I64
from ..program.program import Program
from ..runtime.device import numpy_device
from ..types import ItemType, USMArrayType
from ..types.arrays import is_array
from .device_code import function_of_source
from .speed import note_kernel
from .summation_loops import indented, loop

MAX_RANK = 3
LANES = 16  # neighbouring work-items take neighbouring iterations
MAX_SHARES = 1024
_FOLD_WIDTH = 128


@dataclass(frozen=True)
class Accumulator:
    """The variable `_total{n}` of a kernel, where n is its position."""

    type: types.Type
    combination: str
    """An expression that joins `_total{n}` and `_other{n}`."""
    identity: object = None
    """None if combining the initial value more than once does no harm."""
    is_float_sum: bool = False
    """Whether it must be as accurate as NumPy's `sum`. It is then the only accumulator."""


def summed_type(accumulators: Sequence[Accumulator]) -> types.Type | None:
    """For `summation_loops.loop`."""
    return next((a.type for a in accumulators if a.is_float_sum), None)


class GeneratedKernel:
    """Runs some statements for each index (`_k0`, ...) below some extents (`_n0`, ...).

    `variants` maps conditions to statements, which are run for the first that holds. The last
    must always hold. `names` are their globals, to which `_np` is added. With `has_shares`, as with
    accumulators, each work-item takes a share, and has its number in `_slot`.
    """

    def __init__(
        self,
        location: SourceLocation,
        rank: int,
        parameters: Mapping[str, types.Type],
        variants: Mapping[str, Sequence[str]],
        names: dict,
        accumulators: Sequence[Accumulator],
        options: Options,
        *,
        has_shares: bool = False,
    ) -> None:
        self._accumulators = tuple(accumulators)
        self._has_shares = has_shares = has_shares or bool(accumulators)
        parameters = {**parameters, **{f"_n{axis}": types.int64 for axis in range(rank)}}
        summed = summed_type(accumulators)
        lines = first_that_holds(
            {
                condition: _over_share(rank, body, summed) if has_shares else _once(rank, body)
                for condition, body in variants.items()
            }
        )
        if has_shares:
            parameters |= dict.fromkeys(("_row_units", "_units", "_share"), types.int64)
            lines = ["_slot = _item.get_linear_id()", *lines]
        for n, accumulator in enumerate(accumulators):
            parameters[f"_initial{n}"] = accumulator.type
            parameters[f"_partials{n}"] = accumulator.type[::1]
            start = f"_initial{n}"
            if accumulator.identity is not None:
                names = names | {
                    f"_identity{n}": np.dtype(str(accumulator.type)).type(accumulator.identity)
                }
                start += f" if _slot == 0 else _identity{n}"
            lines.insert(1, f"_total{n} = {start}")
            lines.append(f"_partials{n}[_slot] = _total{n}")
        self._program = _compiled(
            location, 2 if has_shares else rank, parameters, lines, names, options
        )
        self._fold = _fold_program(self._accumulators) if accumulators else None

    @property
    def has_open_extents(self) -> bool:
        """Whether only a launch can tell if its small arrays fit."""
        return self._program.module.has_open_extents

    def launch(
        self,
        context: Any,
        builder: Any,
        extents: Sequence,
        arguments: Sequence,
        initial: Sequence = (),
        queue: Any = None,
        max_shares: Any = None,
    ) -> list:
        """Waits, and gives the accumulators' values. Those need `initial` and `queue`."""
        if not self._has_shares:
            _submit(context, builder, self._program, extents, [*arguments, *extents], wait=True)
            return []

        runtime = RTContext(context)
        row_units = _divide_up(builder, extents[-1], I64(LANES))
        units = functools.reduce(builder.mul, extents[:-1], row_units)
        share = at_least_one(builder, _divide_up(builder, units, max_shares or I64(MAX_SHARES)))
        shares = at_least_one(builder, _divide_up(builder, units, share))
        values = [*arguments, *extents, row_units, units, share]
        if self._fold is None:
            _submit(context, builder, self._program, [shares, I64(LANES)], values, wait=True)
            return []
        count = builder.mul(shares, I64(LANES))
        array_types = [USMArrayType(a.type, 1, "C") for a in self._accumulators]
        with contextlib.ExitStack() as stack:
            partials = [
                stack.enter_context(allocated(context, builder, type_, [count], queue))
                for type_ in array_types
            ]
            values += [value for pair in zip(initial, partials, strict=True) for value in pair]
            _submit(context, builder, self._program, [shares, I64(LANES)], values, wait=False)

            is_wide = builder.icmp_signed(">", count, I64(_FOLD_WIDTH))
            with builder.if_then(is_wide):
                width = I64(_FOLD_WIDTH)
                _submit(context, builder, self._fold, [width], [count, *partials], wait=False)
            count = builder.select(is_wide, I64(_FOLD_WIDTH), count)
            _submit(context, builder, self._fold, [I64(1)], [count, *partials], wait=False)
            return [
                runtime.array_load(
                    builder, type_, array, context.make_helper(builder, type_, array).data
                )
                for type_, array in zip(array_types, partials, strict=True)
            ]


def parameter_name(wanted: str, taken: Collection[str]) -> str:
    """Errors of a launch name its arguments, so they keep the user's names where they can.

    csrc/core/program.c knows the others by their prefix.
    """
    is_free = wanted not in (*taken, "range", "min", "max", "divmod") and not keyword.iskeyword(
        wanted
    )
    is_usable = is_free and wanted.isidentifier() and not wanted.startswith("_")
    return wanted if is_usable else f"_operand{len(taken)}"


def first_that_holds(variants: Mapping[str, Sequence[str]]) -> list[str]:
    """The statements of the first condition that holds. The last must always hold."""
    *conditions, _ = variants
    heads = [f"{'el' * bool(n)}if {condition}:" for n, condition in enumerate(conditions)]
    if not heads:
        return [line for statements in variants.values() for line in statements]
    branches = zip([*heads, "else:"], variants.values(), strict=True)
    return [line for head, statements in branches for line in (head, *indented(statements))]


def _once(rank: int, statements: Sequence[str]) -> list[str]:
    return [*(f"_k{axis} = _item.get_id({axis})" for axis in range(rank)), *statements]


@intrinsic
def _iteration(typing_context: Any, index: types.Type) -> Any:
    """Marks one of the indices that together tell the iterations apart."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return hinted(builder, "iteration", args[0])

    return index(index), lower


def _over_share(rank: int, statements: Sequence[str], summed: types.Type | None) -> list[str]:
    """A unit is a piece of a row with one iteration for each lane."""
    last = rank - 1
    # The masks change nothing, but spare negative indices' wraparound.
    mask = 2**56 - 1
    place = {
        1: ["_piece = _unit"],
        2: ["_k0, _piece = divmod(_unit, _row_units)"],
        3: ["_row, _piece = divmod(_unit, _row_units)", "_k0, _k1 = divmod(_row, _n1)"],
    }[rank]
    place += [f"_k{axis} &= {mask}" for axis in range(last)]
    place.append(f"_k{last} = (_piece & {mask}) * {LANES} + _item.get_id(1)")
    place += [f"_k{axis} = _iteration(_k{axis})" for axis in range(rank)]
    unit = [*place, f"if _k{last} < _n{last}:", *indented(statements)]
    return [
        "_first = _item.get_id(0) * _share",
        "_end = min(_first + _share, _units)",
        *loop("_unit", "_first", "_end", unit, summed),
    ]


@functools.cache
def _fold_program(accumulators: tuple[Accumulator, ...]) -> Program:
    """Folds the first `_count` partial results into as many as there are work-items."""
    numbers = range(len(accumulators))
    step = [f"_other{n} = _partials{n}[_start + _slot]" for n in numbers]
    step += [f"_total{n} = {accumulators[n].combination}" for n in numbers]
    round_ = ["_start = _round * _width", "if _start + _slot < _count:", *indented(step)]
    lines = [
        "_slot, _width = _item.get_id(0), _item.get_range(0)",
        *(f"_total{n} = _partials{n}[_slot]" for n in numbers),
        "_rounds = (_count + _width - 1) // _width",
        *loop("_round", "1", "_rounds", round_, summed_type(accumulators), block_size=2),
        *(f"_partials{n}[_slot] = _total{n}" for n in numbers),
    ]
    parameters = {"_count": types.int64}
    parameters |= {f"_partials{n}": accumulators[n].type[::1] for n in numbers}
    options = Options(wraparound=False, boundscheck=False, fastmath=(), assume_no_races=True)
    return _compiled(
        SourceLocation.of(_fold_program.__wrapped__), 1, parameters, lines, {}, options
    )


def _compiled(
    location: SourceLocation,
    rank: int,
    parameters: dict,
    lines: list[str],
    names: dict,
    options: Options,
) -> Program:
    function = function_of_source(
        location, ["_item", *parameters], lines, {"_np": np, "_iteration": _iteration, **names}
    )
    signature = (ItemType(rank), *parameters.values())
    module = compile_kernel(function, signature, signature, options)
    try:
        program = Program(location.function, signature, module, cache=True)
    except ArgumentError as error:
        raise refusal(str(error), [location]) from None
    note_kernel(location, function, options, program)
    return program


def _submit(
    context: Any, builder: Any, program: Program, extents: Sequence, values: list, *, wait: bool
) -> None:
    launch = launch_arguments.marshal(context, builder, program, [list(extents)], values)
    if (event := launch_arguments.submit(context, builder, launch, wait=wait)) is not None:
        RTContext(context).event_release(builder, event)


def _divide_up(builder: Any, dividend: Any, divisor: Any) -> Any:
    return builder.udiv(builder.add(dividend, builder.sub(divisor, I64(1))), divisor)


def at_least_one(builder: Any, count: Any) -> Any:
    return builder.select(cgutils.is_null(builder, count), I64(1), count)


@contextlib.contextmanager
def allocated(
    context: Any,
    builder: Any,
    type_: USMArrayType | types.Array,
    shape: Sequence,
    queue: Any,
    usm_type: Any = None,
    *,
    keep: bool = False,
) -> Iterator[Any]:
    """A new array, which a failure in the block releases, and unless `keep` so does its end."""
    runtime = RTContext(context)
    if isinstance(type_, USMArrayType):
        usm_type = usm_type or I64(USM_TYPES["device"])
        array = runtime.array_alloc(builder, type_, shape, usm_type, queue)
    else:
        array = arrayobj._empty_nd_impl(context, builder, type_, shape)._getvalue()
    meminfo = context.make_helper(builder, type_, array).meminfo
    with runtime.cleanup(builder, runtime.meminfo_release, meminfo, only_on_failure=keep):
        yield array


@contextlib.contextmanager
def queue_of(context: Any, builder: Any, arguments: Sequence, values: Sequence) -> Iterator[Any]:
    """The queue of the first USM array among some values, and otherwise the host's."""
    runtime = RTContext(context)
    if arrays := [found for found in arrays_in(arguments) if isinstance(found[0], USMArrayType)]:
        type_, path = arrays[0]
        queue = runtime.array_queue(builder, type_, value_at(builder, values, path))
    else:
        name = context.insert_const_string(builder.module, numpy_device().name)
        queue = runtime.get_queue_from_filter_string(builder, name)
    with runtime.cleanup(builder, runtime.queue_release, queue):
        yield queue


def arrays_in(arguments: Sequence[types.Type]) -> Iterator[tuple[Any, tuple[int, ...]]]:
    """The arrays among some types and their tuples, each with the positions that lead to it."""
    for position, type_ in enumerate(arguments):
        if isinstance(type_, types.BaseTuple):
            yield from ((array, (position, *path)) for array, path in arrays_in(type_))
        elif is_array(type_):
            yield type_, (position,)


def value_at(builder: Any, values: Sequence, path: tuple[int, ...]) -> Any:
    return functools.reduce(builder.extract_value, path[1:], values[path[0]])
