"""The loops that add up an array, at least as accurately as NumPy.

numba adds the elements one by one, so its error grows with their number. Here a block of them is
added as NumPy adds it, and what is lost to rounding in adding a block is carried into the next.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numba.core import cgutils, types
from numba.cpython.mathimpl import is_finite

from ..support import I64
from .code import ONE, Code
from .elements import Elements

_BLOCK, _PARTS = 128, 8

Term = Callable[[Any], list]
"""Emits the real numbers of the element at a position: its parts, or just itself."""


def as_one_row(code: Code, elements: Elements) -> Elements:
    """A contiguous view in the order of its memory. Anything else stays as it is."""
    view = elements.view
    if view is None or view.type.layout == "A":
        return elements
    row = view.type.copy(ndim=1, layout="C")
    return replace(
        view, type=row, shape=[code.size(view.shape)], strides=[view.itemsize]
    ).elements()


def add_up(code: Code, elements: Elements) -> Any:
    """They are floats or complex numbers."""
    builder, size = code.builder, code.size(elements.shape)
    *outer, length = elements.shape or [ONE]
    is_complex = isinstance(elements.dtype, types.Complex)
    real = getattr(elements.dtype, "underlying_float", elements.dtype)
    zeros = [code.context.get_constant(real, 0)] * (1 + is_complex)
    total, lost = _Sums(builder, zeros), _Sums(builder, zeros)

    def for_each_row(add_row: Callable[[Term], None]) -> None:
        with code.loops(outer) as index:

            def term_at(position: Any) -> list:
                value = elements.at([*index, position][: len(elements.shape)])
                return cgutils.unpack_tuple(builder, value, 2) if is_complex else [value]

            add_row(term_at)

    def one_by_one(term_at: Term) -> None:
        with code.loop(length) as position:
            total.add(term_at(position))

    def in_blocks(term_at: Term) -> None:
        with code.loop(builder.udiv(builder.add(length, I64(_BLOCK - 1)), I64(_BLOCK)), size) as n:
            start = builder.mul(n, I64(_BLOCK))
            count = code.least(builder.sub(length, start), I64(_BLOCK))
            block = _add_block(code, term_at, start, count, zeros)
            block.add(lost.get())
            pairs = zip(total.get(), block.get(), strict=True)
            steps = [_two_sum(builder, *pair) for pair in pairs]
            total.set([rounded for rounded, _ in steps])
            lost.set([error for _, error in steps])

    # Short rows, as those of a 3 by 3 matrix are, would each be a block.
    is_few = code.any(
        code.less(size, I64(_PARTS)), code.all(code.is_short(size), code.less(length, I64(_PARTS)))
    )
    with builder.if_else(is_few) as (few, many):
        with few:
            for_each_row(one_by_one)
        with many:
            for_each_row(in_blocks)
    return cgutils.pack_struct(builder, total.get()) if is_complex else total.get()[0]


class _Sums:
    """Variables that start as `values`."""

    def __init__(self, builder: Any, values: list) -> None:
        self._builder = builder
        self._slots = [cgutils.alloca_once_value(builder, value) for value in values]

    def get(self) -> list:
        return [self._builder.load(slot) for slot in self._slots]

    def set(self, values: list) -> None:
        for value, slot in zip(values, self._slots, strict=True):
            self._builder.store(value, slot)

    def add(self, values: list) -> None:
        self.set(list(map(self._builder.fadd, self.get(), values)))


def _add_block(code: Code, term_at: Term, start: Any, count: Any, zeros: list) -> _Sums:
    """Eight interleaved sums, added in pairs, and then the elements that are left over."""
    builder = code.builder
    parts = [_Sums(builder, zeros) for _ in range(_PARTS)]
    rounds = builder.udiv(count, I64(_PARTS))
    with code.loop(rounds, count) as round_, code.loop(I64(_PARTS), count) as offset:
        # The sums take turns, so that a term's code is there only once until LLVM unrolls this.
        first = builder.add(start, builder.mul(round_, I64(_PARTS)))
        parts[0].add(term_at(builder.add(first, offset)))
        values = [part.get() for part in parts]
        for part, value in zip(parts, values[1:] + values[:1], strict=True):
            part.set(value)
    while len(parts) > 1:
        for even, odd in zip(parts[::2], parts[1::2], strict=True):
            even.add(odd.get())
        parts = parts[::2]
    whole = builder.add(start, builder.mul(rounds, I64(_PARTS)))
    with code.loop(builder.urem(count, I64(_PARTS)), count) as offset:
        parts[0].add(term_at(builder.add(whole, offset)))
    return parts[0]


def _two_sum(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """The rounded sum and its error, by Knuth's method. An infinite sum has no error."""
    total = builder.fadd(a, b)
    taken = builder.fsub(total, a)
    error = builder.fadd(builder.fsub(a, builder.fsub(total, taken)), builder.fsub(b, taken))
    return total, builder.select(is_finite(builder, error), error, error.type(0))
