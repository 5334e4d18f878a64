"""The memory that each array argument spans, as the entry point computes it."""

import functools
from collections.abc import Sequence

from ...ir.builder import Builder
from ...ir.model import TRUE, Value, i64
from ...ir.parameters import Parameter
from ...ir.types import I64


class Extents:
    """`arguments` are the values of `parameters`. An array is named by its pointer's position."""

    def __init__(
        self, builder: Builder, parameters: Sequence[Parameter], arguments: list[Value]
    ) -> None:
        self._builder, self._arguments = builder, arguments
        self._arrays = {i: p for i, p in enumerate(parameters) if p.is_array}

    def size(self, position: int) -> Value:
        """In bytes."""
        multiply = functools.partial(self._builder.binary, "mul")
        return functools.reduce(
            multiply, self._shape(position), i64(self._arrays[position].dtype.itemsize)
        )

    def is_alone(self, position: int) -> Value:
        """Whether no other array overlaps it."""
        builder, result = self._builder, TRUE
        low, high = self._bounds(position)
        for other in self._arrays.keys() - {position}:
            other_low, other_high = self._bounds(other)
            is_apart = [
                builder.compare("ule", *ends) for ends in ((high, other_low), (other_high, low))
            ]
            result = builder.binary("and", result, builder.binary("or", *is_apart))
        return result

    def _shape(self, position: int) -> list[Value]:
        return self._arguments[position + 1 :][: self._arrays[position].ndim]

    def _bounds(self, position: int) -> tuple[Value, Value]:
        builder, array, data = self._builder, self._arrays[position], self._arguments[position]
        if array.layout != "A":
            return data, builder.offset(data, self.size(position))
        low, high = data, builder.offset(data, i64(array.dtype.itemsize))
        strides = self._arguments[position + 1 + array.ndim :]
        for extent, stride in zip(self._shape(position), strides, strict=False):
            reach = builder.binary("mul", builder.binary("sub", extent, i64(1)), stride)
            low = builder.offset(low, builder.call("llvm.smin", I64, reach, i64(0)))
            high = builder.offset(high, builder.call("llvm.smax", I64, reach, i64(0)))
        return low, high
