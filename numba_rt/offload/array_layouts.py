"""Shapes and strides of an expression's arrays, as LLVM values of the host."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from numba.core import cgutils, types

from ..program.c_interface import I64


def every(builder: Any, conditions: Iterable) -> Any:
    return functools.reduce(builder.and_, conditions, cgutils.true_bit)


def equal(builder: Any, first: Sequence, second: Sequence) -> Any:
    pairs = zip(first, second, strict=True)
    return every(builder, (builder.icmp_signed("==", a, b) for a, b in pairs))


def size_of(builder: Any, shape: Sequence) -> Any:
    return functools.reduce(builder.mul, shape, I64(1))


def padded(shape: Sequence, rank: int) -> list:
    return [I64(1)] * (rank - len(shape)) + list(shape)


def broadcast(builder: Any, shapes: Sequence[Sequence]) -> tuple[list, Any]:
    """The common shape, and whether there is one."""
    rank = max(map(len, shapes))
    common, fits = padded([], rank), cgutils.true_bit
    for shape in shapes:
        for axis, extent in enumerate(shape, rank - len(shape)):
            common[axis] = builder.select(
                equal(builder, [common[axis]], [I64(1)]), extent, common[axis]
            )
            agrees = builder.or_(*(equal(builder, [extent], [e]) for e in (common[axis], I64(1))))
            fits = builder.and_(fits, agrees)
    return common, fits


@dataclass(frozen=True)
class View:
    """An array that borrows its memory."""

    dtype: types.Type
    meminfo: Any
    data: Any
    itemsize: Any
    shape: list
    strides: list

    @classmethod
    def of(cls, context: Any, builder: Any, type_: Any, value: Any) -> Self:
        array = context.make_helper(builder, type_, value)
        shape, strides = (
            cgutils.unpack_tuple(builder, t, type_.ndim) for t in (array.shape, array.strides)
        )
        return cls(type_.dtype, array.meminfo, array.data, array.itemsize, shape, strides)

    def value(self, context: Any, builder: Any) -> Any:
        type_ = types.Array(self.dtype, len(self.shape), "A")
        array = context.make_array(type_)(context, builder)
        members = {name: member for name, member in vars(self).items() if name != "dtype"}
        return context.populate_array(array, **members)._getvalue()

    def stretched(self, builder: Any, extents: Sequence) -> Self:
        """So that any index below `extents` can be used. Its shape is only padded."""
        shape = padded(self.shape, len(extents))
        strides = [I64(0)] * (len(extents) - len(self.strides)) + self.strides
        strides = [
            builder.select(equal(builder, [own], [extent]), stride, I64(0))
            for own, extent, stride in zip(shape, extents, strides, strict=True)
        ]
        return replace(self, shape=shape, strides=strides)

    def unless(self, builder: Any, condition: Any, other: "View") -> Self:
        """`other`, which has the same shape, if `condition` holds."""
        choose = functools.partial(builder.select, condition)
        return replace(
            self,
            meminfo=choose(other.meminfo, self.meminfo),
            data=choose(other.data, self.data),
            strides=list(map(choose, other.strides, self.strides)),
        )

    def transposed(self) -> Self:
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    def copy_from(self, builder: Any, source: "View") -> None:
        """Both are in the host's memory, and have one shape and dtype."""
        with cgutils.loop_nest(builder, self.shape, I64) as index:
            to, from_ = (
                cgutils.get_item_pointer2(None, builder, v.data, v.shape, v.strides, "A", index)
                for v in (self, source)
            )
            builder.store(builder.load(from_, align=1), to, align=1)

    def is_one_row(self, builder: Any, extents: Sequence) -> Any:
        """Whether its last stride, kept up, leads through all of `extents` in C order."""
        result, reach = cgutils.true_bit, self.strides[-1]
        for extent, stride in zip(extents[::-1], self.strides[::-1], strict=True):
            follows = builder.or_(
                equal(builder, [stride], [reach]), equal(builder, [extent], [I64(1)])
            )
            result, reach = builder.and_(result, follows), builder.mul(reach, extent)
        return result

    def overlaps(self, builder: Any, other: "View") -> Any:
        """Whether the two might have memory in common."""
        (low, high), (other_low, other_high) = self._bounds(builder), other._bounds(builder)
        return builder.and_(
            builder.icmp_unsigned("<", low, other_high), builder.icmp_unsigned("<", other_low, high)
        )

    def spoils(self, builder: Any, source: "View") -> Any:
        """Whether writing an element of this might change another element of `source`."""
        overlaps = self.overlaps(builder, source)
        layouts = ([builder.ptrtoint(v.data, I64), v.itemsize, *v.strides] for v in (self, source))
        return builder.and_(overlaps, builder.not_(equal(builder, *layouts)))

    def _bounds(self, builder: Any) -> tuple[Any, Any]:
        low = high = builder.ptrtoint(self.data, I64)
        for extent, stride in zip(self.shape, self.strides, strict=True):
            reach = builder.mul(builder.sub(extent, I64(1)), stride)
            falls = cgutils.is_neg_int(builder, reach)
            low = builder.add(low, builder.select(falls, reach, I64(0)))
            high = builder.add(high, builder.select(falls, I64(0), reach))
        return low, builder.add(high, self.itemsize)
