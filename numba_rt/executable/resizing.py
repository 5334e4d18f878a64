"""Whether a captured launch still suits its arrays, once a run has given it others."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..base.dtypes import passed_bits
from ..errors import ArgumentError
from ..program.program import Program
from ..runtime.array import USMArray
from ..runtime.layout import address_of
from .array_usage import Sweep, usage_of
from .parameters import Reference, has_same_layout, may_overlap
from .steps import Launch, Values, leading_parameters, references, resolved

_AGAIN = "capture or bind it again for these arrays"


class _Operand(NamedTuple):
    name: str
    original: USMArray
    present: USMArray


class _Span(NamedTuple):
    """How far an array extends along a dimension of the range, and how far the ids go."""

    operand: _Operand
    original: int
    present: int
    ids: int


def check_launch(launch: Launch, original: Values, present: Values) -> None:
    """Both mappings hold the parameters' values."""
    program = launch.kernel
    is_resized = any(original[r.name].shape != present[r.name].shape for r in references(launch))
    if not isinstance(program, Program) or not (is_resized or launch.is_generated):
        return
    operands, numbers = _arguments(launch, program, original, present)
    if launch.is_generated:
        _check_layouts(launch, operands)
        _check_overlap(launch, program, operands)
    else:
        _check_range(launch, program, operands, numbers)


def _arguments(
    launch: Launch, program: Program, original: Values, present: Values
) -> tuple[dict[int, _Operand], dict[int, int]]:
    """The arrays, and the present integers with the arrays' extents, by their positions."""
    operands: dict[int, _Operand] = {}
    numbers: dict[int, int] = {}
    leading = leading_parameters(program.module).items()
    for (position, parameter), (name, _, value) in zip(leading, launch.arguments, strict=True):
        dtype, is_parameter = parameter.dtype, isinstance(value, Reference)
        if parameter.is_array:
            name = f"parameter '{value.name}'" if is_parameter else f"'{name}'"
            operands[position] = _Operand(name, resolved(value, original), resolved(value, present))
            numbers |= dict(enumerate(operands[position].present.shape, position + 1))
        elif parameter.kind == "scalar" and dtype.kind in "iu":
            number: Any = present[value.name] if is_parameter else np.frombuffer(value, dtype)[0]
            numbers[position] = passed_bits(number)
    return operands, numbers


# Kernels of the user's. Their ranges were given as numbers, which may have been sizes.


def _check_range(
    launch: Launch, program: Program, operands: dict[int, _Operand], numbers: dict[int, int]
) -> None:
    usage = usage_of(program)
    for sweep, blocks in sorted(usage.sweeps.items()):
        span = _span(launch, sweep, operands[sweep.array])
        is_short = span.present < min(span.original, span.ids)
        if is_short and blocks & usage.guards.reached(sweep.dimension, span.present, numbers):
            name, before, now = span.operand
            raise ArgumentError(
                f"{name} was recorded with the shape {before.shape}, but got {now.shape}, and "
                f"{launch.name} keeps its range {launch.extents}, which would go past its end: "
                f"{_AGAIN}"
            )


def _span(launch: Launch, sweep: Sweep, operand: _Operand) -> _Span:
    (_, original, present), axis = operand, sweep.axis
    ids = math.prod(launch.extents[d] for d in (sweep.dimension, *sweep.inner))
    items = math.prod(launch.extents)
    if original.shape[axis] != ids and original.size == items:  # it is indexed as if it were flat
        return _Span(operand, original.size, present.size, items)
    return _Span(operand, original.shape[axis], present.shape[axis], ids)


# Kernels that @dpjit made. Its host code chose their arguments by the arrays that it was given.


def _check_layouts(launch: Launch, operands: dict[int, _Operand]) -> None:
    for name, original, present in operands.values():
        # For a row with gaps, it has chosen the code that takes any stride.
        takes_any = original.ndim == 1 and original.strides[0] not in (0, original.itemsize)
        if not (
            original.shape == present.shape if takes_any else has_same_layout(original, present)
        ):
            raise ArgumentError(
                f"{name} keeps its shape {original.shape} and strides {original.strides}, for "
                f"which {launch.name} planned a kernel, but got {present.shape} and "
                f"{present.strides}: {_AGAIN}"
            )


def _check_overlap(launch: Launch, program: Program, operands: dict[int, _Operand]) -> None:
    for positions in _new_overlaps(operands):
        if not usage_of(program).written.isdisjoint(positions):
            first, second = (operands[position].name for position in positions)
            raise ArgumentError(
                f"{first} and {second} overlap, which they did not when {launch.name} planned a "
                f"kernel for them: {_AGAIN}"
            )


def _new_overlaps(operands: dict[int, _Operand]) -> Iterator[tuple[int, int]]:
    for (i, a), (j, b) in itertools.combinations(operands.items(), 2):
        if _are_entangled(a.present, b.present) and not _are_entangled(a.original, b.original):
            yield i, j


def _are_entangled(a: USMArray, b: USMArray) -> bool:
    """Whether an element of one is another element of the other."""
    if not may_overlap(a, b):
        return False
    is_aligned = address_of(a._layout) == address_of(b._layout) and a.itemsize == b.itemsize
    return not (is_aligned and has_same_layout(a, b)) and np.shares_memory(a._layout, b._layout)
