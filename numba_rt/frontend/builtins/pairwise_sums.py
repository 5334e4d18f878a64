"""The loops that add up an array, at least as accurately as NumPy.

numba adds the elements one by one, so its error grows with their number. Here a block of them is
added as NumPy adds it, and what is lost to rounding in adding a block is carried into the next.
"""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.cpython.mathimpl import is_finite

from .support import I64

_BLOCK, _PARTS = 128, 8

Term = Callable[[Any], list]
"""Emits what an element adds to each of the sums, which are a number's parts or a single float."""


def add_up(
    context: Any, builder: Any, type_: types.Array, value: Any, term: Term, zeros: list
) -> list:
    """`zeros` has a zero for each of the term's values."""
    array = context.make_helper(builder, type_, value)
    if type_.layout == "A" and type_.ndim:
        *outer, length = cgutils.unpack_tuple(builder, array.shape)
        *strides, step = cgutils.unpack_tuple(builder, array.strides)
    else:
        outer, strides, length = [], [], array.nitems
        step = I64(context.get_abi_sizeof(context.get_data_type(type_.dtype)))
    total, lost = _Sums(builder, zeros), _Sums(builder, zeros)

    def for_each_row(add_row: Callable[[Term], None]) -> None:
        with cgutils.loop_nest(builder, outer, I64) as index:
            row = array.data
            for position, stride in zip(index, strides, strict=True):
                row = _moved(builder, row, builder.mul(position, stride))

            def term_at(position: Any) -> list:
                pointer = _moved(builder, row, builder.mul(position, step))
                align = None if type_.aligned else 1
                return term(context.unpack_value(builder, type_.dtype, pointer, align))

            add_row(term_at)

    def one_by_one(term_at: Term) -> None:
        with cgutils.for_range(builder, length) as loop:
            total.add(term_at(loop.index))

    def in_blocks(term_at: Term) -> None:
        with cgutils.for_range_slice(builder, I64(0), length, I64(_BLOCK)) as (start, _):
            left = builder.sub(length, start)
            count = builder.select(builder.icmp_signed("<", left, I64(_BLOCK)), left, I64(_BLOCK))
            block = _add_block(builder, term_at, start, count, zeros)
            block.add(lost.get())
            pairs = zip(total.get(), block.get(), strict=True)
            steps = [_two_sum(builder, *pair) for pair in pairs]
            total.set([rounded for rounded, _ in steps])
            lost.set([error for _, error in steps])

    with builder.if_else(builder.icmp_signed("<", array.nitems, I64(_PARTS))) as (few, many):
        with few:
            for_each_row(one_by_one)
        with many:
            for_each_row(in_blocks)
    return total.get()


def _moved(builder: Any, pointer: Any, offset: Any) -> Any:
    moved = builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [offset], inbounds=True)
    return builder.bitcast(moved, pointer.type)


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


def _add_block(builder: Any, term_at: Term, start: Any, count: Any, zeros: list) -> _Sums:
    """Eight interleaved sums, added in pairs, and then the elements that are left over."""
    parts = [_Sums(builder, zeros) for _ in range(_PARTS)]
    whole = builder.add(start, builder.and_(count, I64(-_PARTS)))
    with cgutils.for_range_slice(builder, start, whole, I64(_PARTS)) as (first, _):
        for offset, part in enumerate(parts):
            part.add(term_at(builder.add(first, I64(offset))))
    while len(parts) > 1:
        for even, odd in zip(parts[::2], parts[1::2], strict=True):
            even.add(odd.get())
        parts = parts[::2]
    with cgutils.for_range_slice(builder, whole, builder.add(start, count), I64(1)) as (last, _):
        parts[0].add(term_at(last))
    return parts[0]


def _two_sum(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """The rounded sum and its error, by Knuth's method. An infinite sum has no error."""
    total = builder.fadd(a, b)
    taken = builder.fsub(total, a)
    error = builder.fadd(builder.fsub(a, builder.fsub(total, taken)), builder.fsub(b, taken))
    return total, builder.select(is_finite(builder, error), error, error.type(0))
