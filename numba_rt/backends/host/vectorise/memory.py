"""Loads and stores for a gang: whole vectors where the addresses are consecutive."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from ....ir import constants
from ....ir.analysis.divergence import Variance
from ....ir.model import TRUE, Value, i32, i64
from ....ir.types import F32, F64, I1, I8, I16, I32, I64, PTR, VOID, Type, VectorType
from .lanes import LaneValues, Mask, VectorBuilder, lane_type
from .stride_guards import StrideGuards

VECTOR_ELEMENTS = frozenset((I8, I16, I32, I64, F32, F64, PTR))

# Up to here, loading the elements in between too is faster than a gather.
MAX_SKIP = 4
_UNALIGNED = 1

IS_NONTEMPORAL = Value(I1, "%is_nontemporal")
"""The last parameter of a work-item that has stores which may be non-temporal."""
_NONTEMPORAL_ALIGNMENTS = (64, 16)  # of our arrays, and of NumPy's


class _Access(ABC):
    """The forms of one load or store. A load's methods return its vector."""

    def __init__(self, builder: VectorBuilder, type_: Type, mask: Mask) -> None:
        self.builder, self.mask = builder, mask
        self.element, self.size = lane_type(type_), type_.size
        self.lanes = mask or builder.all_lanes

    @abstractmethod
    def single(self, pointer: Value) -> Value | None:
        """All lanes have one address."""

    @abstractmethod
    def consecutive(self, lowest: Value, *, backwards: bool = False) -> Value | None: ...

    @abstractmethod
    def one_by_one(self, first: Value, stride: Value) -> Value | None:
        """For a full gang, which scalar instructions serve faster than a gather or scatter does."""

    @abstractmethod
    def scattered(self, addresses: Value) -> Value | None: ...

    @abstractmethod
    def staged(self, lowest: Value, lanes: Value) -> Value:
        """Serves some consecutive lanes, and returns a stack slot that holds the gang's vector."""

    @abstractmethod
    def move(self, pointer: Value, in_slot: Value) -> None:
        """Serves one more lane."""

    def unstaged(self, slot: Value) -> Value | None:
        return None

    def strided(self, first: Value, stride: Value) -> Value | None:
        builder = self.builder
        if stride.integer == 0:
            return self.single(first)
        if stride.integer == self.size:
            return self.consecutive(first)
        if stride.integer == -self.size:
            lowest = builder.offset(first, i64((1 - builder.width) * self.size))
            return self.consecutive(lowest, backwards=True)

        def apart() -> Value | None:
            if self.mask:
                return self.scattered(builder.progression(first, stride))
            return self.one_by_one(first, stride)

        if stride.integer is not None:
            return apart()
        is_dense = builder.compare("eq", stride, i64(self.size))
        return builder.choose(is_dense, partial(self.consecutive, first), apart)

    def probably_consecutive(self, addresses: Value) -> Value | None:
        builder = self.builder
        addresses = builder.emit("freeze", addresses.type, addresses) if self.mask else addresses
        start = builder.lane(addresses, i32(0))
        strays = builder.compare("ne", addresses, builder.progression(start, i64(self.size)))
        return builder.choose(
            builder.any(builder.within(self.mask, strays)),
            lambda: self.scattered(addresses),
            lambda: self.consecutive(builder.pointers(start)),
        )

    def nearly_consecutive(self, addresses: Value) -> Value | None:
        """At an edge: the lanes in line with the middle one go together, the others alone."""
        builder, middle = self.builder, self.builder.width // 2
        addresses = builder.emit("freeze", addresses.type, addresses)
        start = builder.binary("sub", builder.lane(addresses, i32(middle)), i64(middle * self.size))
        in_line = builder.compare("eq", addresses, builder.progression(start, i64(self.size)))
        in_line = builder.within(self.mask, in_line)
        slot = self.staged(builder.pointers(start), in_line)
        strays = builder.binary("xor", in_line, self.lanes)
        with builder.if_then(builder.any(strays)):
            address_of = builder.reader(addresses)
            with builder.each_lane(strays) as lane:
                self.move(
                    builder.pointers(address_of(lane)), self.place(slot, i64(self.size), lane)
                )
        return self.unstaged(slot)

    def in_order(self, vector: Value, backwards: bool) -> Value:
        return (
            self.builder.shuffle(range(self.builder.width)[::-1], vector) if backwards else vector
        )

    def place(self, first: Value, stride: Value, lane: Value) -> Value:
        return self.builder.offset(first, self.builder.binary("mul", stride, lane))


class _Load(_Access):
    def single(self, pointer: Value) -> Value:
        return self.builder.splat(self.builder.load(self.element, pointer, _UNALIGNED))

    def consecutive(self, lowest: Value, *, backwards: bool = False) -> Value:
        if self.mask is None:
            vector = self.builder.load(self.builder.wide(self.element), lowest, _UNALIGNED)
        else:
            vector = self._masked("load", lowest, self.in_order(self.mask, backwards))
        return self.in_order(vector, backwards)

    def one_by_one(self, first: Value, stride: Value) -> Value:
        builder = self.builder
        if stride.integer and stride.integer in range(
            self.size, MAX_SKIP * self.size + 1, self.size
        ):
            step = stride.integer // self.size
            wanted = range(0, builder.width * step, step)
            span = VectorType(self.element, wanted[-1] + 1)
            return builder.shuffle(wanted, builder.load(span, first, _UNALIGNED))
        vector = constants.poison(builder.wide(self.element))
        for lane in range(builder.width):
            element = builder.load(self.element, self.place(first, stride, i64(lane)), _UNALIGNED)
            vector = builder.emit("insertelement", vector.type, vector, element, i32(lane))
        return vector

    def scattered(self, addresses: Value) -> Value:
        return self._masked("gather", self.builder.pointers(addresses), self.lanes)

    def staged(self, lowest: Value, lanes: Value) -> Value:
        vector = self._masked("load", lowest, lanes)
        self.builder.store(vector, slot := self.builder.variable(vector.type))
        return slot

    def move(self, pointer: Value, in_slot: Value) -> None:
        self.builder.store(self.builder.load(self.element, pointer, _UNALIGNED), in_slot)

    def unstaged(self, slot: Value) -> Value:
        return self.builder.load(self.builder.wide(self.element), slot)

    def _masked(self, name: str, where: Value, lanes: Value) -> Value:
        """Frozen, or LLVM would merge it into a later select of it, even across a store."""
        zeros = Value(self.builder.wide(self.element), "zeroinitializer")
        loaded = self.builder.call(f"llvm.masked.{name}", zeros.type, where, lanes, zeros)
        return self.builder.emit("freeze", loaded.type, loaded)


class _Store(_Access):
    def __init__(
        self, builder: VectorBuilder, type_: Type, mask: Mask, vector: Value, may_skip_caches: bool
    ) -> None:
        super().__init__(builder, type_, mask)
        self._vector, self._may_skip_caches = vector, may_skip_caches

    def single(self, pointer: Value) -> None:
        """The items race, and the first one wins."""
        builder, bits = self.builder, self.builder.bits(self.lanes)
        winner = builder.call("llvm.cttz", bits.type, bits, TRUE)
        builder.store(builder.lane(self._vector, winner), pointer, _UNALIGNED)

    def consecutive(self, lowest: Value, *, backwards: bool = False) -> None:
        vector = self.in_order(self._vector, backwards)
        # Of shorter vectors only some are aligned, and a line that gets both kinds of store crawls.
        is_long = self.size * self.builder.width >= min(_NONTEMPORAL_ALIGNMENTS)
        if self.mask is None and self._may_skip_caches and is_long:
            nontemporal = partial(self._store, vector, lowest, _NONTEMPORAL_ALIGNMENTS)
            ordinary = partial(self.builder.store, vector, lowest, _UNALIGNED)
            self.builder.choose(IS_NONTEMPORAL, nontemporal, ordinary)
        elif self.mask is None:
            self.builder.store(vector, lowest, _UNALIGNED)
        else:
            lanes = self.in_order(self.mask, backwards)
            self.builder.call("llvm.masked.store", VOID, vector, lowest, lanes)

    def _store(self, vector: Value, lowest: Value, alignments: tuple[int, ...]) -> None:
        """It is non-temporal if its address has one of these alignments."""
        builder = self.builder
        if not alignments:
            builder.store(vector, lowest, _UNALIGNED)
            return
        excess = builder.binary(
            "and", builder.emit("ptrtoint", I64, lowest), i64(alignments[0] - 1)
        )

        builder.choose(
            builder.compare("eq", excess, i64(0)),
            partial(builder.store, vector, lowest, alignments[0], nontemporal=True),
            partial(self._store, vector, lowest, alignments[1:]),
        )

    def one_by_one(self, first: Value, stride: Value) -> None:
        for lane in range(self.builder.width):
            element = self.builder.lane(self._vector, i32(lane))
            self.builder.store(element, self.place(first, stride, i64(lane)), _UNALIGNED)

    def scattered(self, addresses: Value) -> None:
        pointers = self.builder.pointers(addresses)
        self.builder.call("llvm.masked.scatter", VOID, self._vector, pointers, self.lanes)

    def staged(self, lowest: Value, lanes: Value) -> Value:
        self.builder.call("llvm.masked.store", VOID, self._vector, lowest, lanes)
        self.builder.store(self._vector, slot := self.builder.variable(self._vector.type))
        return slot

    def move(self, pointer: Value, in_slot: Value) -> None:
        self.builder.store(self.builder.load(self.element, in_slot), pointer, _UNALIGNED)


class VectorMemory:
    """`recompute` emits an irregular value's vector anew."""

    def __init__(
        self, builder: VectorBuilder, values: LaneValues, recompute: Callable[[Value, Mask], Value]
    ) -> None:
        self._builder, self._values, self._recompute = builder, values, recompute

    def load(self, type_: Type, pointer: Value, mask: Mask) -> Value:
        result = self._run(_Load(self._builder, type_, mask), pointer)
        assert result
        return result

    def store(
        self,
        type_: Type,
        vector: Value,
        pointer: Value,
        mask: Mask,
        *,
        may_skip_caches: bool = False,
    ) -> None:
        self._run(_Store(self._builder, type_, mask, vector, may_skip_caches), pointer)

    def _run(self, access: _Access, pointer: Value) -> Value | None:
        values, stride = self._values, self._values.lane_stride(pointer)
        if values.speculation.rule(pointer):
            guarded = StrideGuards(self._builder, values).of(pointer)
            return self._builder.choose(
                self._builder.emit("freeze", I1, guarded.holds),
                lambda: access.strided(guarded.first, guarded.stride),
                lambda: access.nearly_consecutive(self._recompute(pointer, access.mask)),
            )
        if stride is Variance.IRREGULAR:
            return access.probably_consecutive(values.vector(pointer))
        if stride is Variance.SCATTERED:
            return access.scattered(values.vector(pointer))
        return access.strided(values.first(pointer), values.stride(pointer))
