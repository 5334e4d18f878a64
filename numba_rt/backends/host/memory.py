"""Loads and stores for a row of lanes: whole vectors where the addresses are consecutive."""

from collections.abc import Callable

from ...compiler.ir.builder import vector_type
from ...compiler.ir.divergence import Spread
from ...compiler.ir.model import Value, i32, i64
from ...compiler.ir.tokens import size_of
from .lanes import LaneValues, Mask, VectorBuilder, lane_type

VECTOR_ELEMENTS = frozenset(("i8", "i16", "i32", "i64", "float", "double", "ptr"))

# Up to here, loading the elements in between too is faster than a gather.
_MAX_SKIP = 4
_UNALIGNED = ", align 1"


class VectorMemory:
    def __init__(self, builder: VectorBuilder, values: LaneValues) -> None:
        self._builder, self._values = builder, values

    def load(self, type_: str, pointer: Value, mask: Mask) -> Value:
        builder, shape, size = self._builder, self._values.shape(pointer), size_of(type_)
        zeros = Value(builder.wide(type_), "zeroinitializer")

        def pinned(loaded: Value) -> Value:
            """LLVM merges a masked load into a later select of it, even across a store."""
            return builder.emit("freeze", loaded.type, loaded)

        def consecutive(start: Value, lanes: Mask = mask) -> Value:
            if lanes is None:
                return builder.load(zeros.type, start, _UNALIGNED)
            return pinned(builder.call("llvm.masked.load", zeros.type, start, lanes, zeros))

        def gather(pointers: Value) -> Value:
            lanes = mask or builder.all_lanes
            return pinned(builder.call("llvm.masked.gather", zeros.type, pointers, lanes, zeros))

        if shape == -size:
            return self._reversed(consecutive(self._last(pointer), mask and self._reversed(mask)))
        if mask is None and shape in range(2 * size, _MAX_SKIP * size + 1, size):
            assert isinstance(shape, int)
            wanted = range(0, builder.width * shape // size, shape // size)
            span = vector_type(lane_type(type_), wanted[-1] + 1)
            return builder.shuffle(
                wanted, builder.load(span, self._values.first(pointer), _UNALIGNED)
            )
        result = self._access(pointer, size, mask, consecutive, gather)
        assert result
        return result

    def store(self, value: Value, pointer: Value, mask: Mask) -> None:
        builder, size = self._builder, size_of(value.type)
        vector = self._values.vector(value)

        def consecutive(start: Value, lanes: Mask = mask, data: Value = vector) -> None:
            if lanes is None:
                builder.store(data, start, _UNALIGNED)
            else:
                builder.call("llvm.masked.store", "void", data, start, lanes)

        def scatter(pointers: Value) -> None:
            builder.call("llvm.masked.scatter", "void", vector, pointers, mask or builder.all_lanes)

        if self._values.shape(pointer) == 0:  # the items race, and the first one wins
            bits = builder.bits(mask or builder.all_lanes)
            winner = builder.lane(
                vector, builder.call("llvm.cttz", bits.type, bits, Value("i1", "true"))
            )
            builder.store(winner, self._values.first(pointer), _UNALIGNED)
        elif self._values.shape(pointer) == -size:
            consecutive(self._last(pointer), mask and self._reversed(mask), self._reversed(vector))
        else:
            self._access(pointer, size, mask, consecutive, scatter)

    def _reversed(self, vector: Value) -> Value:
        return self._builder.shuffle(range(self._builder.width)[::-1], vector)

    def _last(self, pointer: Value) -> Value:
        distance = (self._builder.width - 1) * (self._values.stride(pointer).integer or 0)
        return self._builder.offset(self._values.first(pointer), i64(distance))

    def _access(
        self,
        pointer: Value,
        size: int,
        mask: Mask,
        consecutive: Callable[[Value], Value | None],
        apart: Callable[[Value], Value | None],
    ) -> Value | None:
        """Where the stride is not known yet, the code looks at the addresses when it runs."""
        builder, values, shape = self._builder, self._values, self._values.shape(pointer)
        if shape == size:
            return consecutive(values.first(pointer))
        if shape is Spread.LINEAR:
            return builder.choose(
                builder.compare("eq", values.stride(pointer), i64(size)),
                lambda: consecutive(values.first(pointer)),
                lambda: apart(builder.pointers(values.vector(pointer))),
            )
        addresses = values.vector(pointer)
        if shape is not Spread.IRREGULAR:
            return apart(builder.pointers(addresses))
        addresses = builder.emit("freeze", addresses.type, addresses) if mask else addresses
        start = builder.lane(addresses, i32(0))
        strays = builder.compare("ne", addresses, builder.progression(start, i64(size)))
        return builder.choose(
            builder.any(builder.within(mask, strays)),
            lambda: apart(builder.pointers(addresses)),
            lambda: consecutive(builder.pointers(start)),
        )
