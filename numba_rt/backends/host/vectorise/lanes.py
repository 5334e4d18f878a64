"""Building vector code: a scalar function's values, held for a gang."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from ....ir import constants
from ....ir.analysis.divergence import Divergence, Variance, is_linear, linear_terms, wrapped
from ....ir.analysis.stride_speculation import StrideSpeculation
from ....ir.builder import Builder
from ....ir.model import TRUE, Block, Function, Instruction, Value, i32, i64
from ....ir.types import I1, I32, I64, PTR, VOID, IntType, Type, VectorType, struct

# The lanes that are running; None for all of them.
Mask = Value | None
# A vector; or the first lane's scalar, followed by the stride if that is not a constant.
Parts = tuple[Value, ...]


def lane_type(type_: Type) -> Type:
    return I64 if type_ == PTR else type_


class VectorBuilder(Builder):
    """A vector of pointers is one of addresses: LLVM aborts on some arithmetic with the former."""

    def __init__(self, function: Function, block: Block, width: int) -> None:
        super().__init__(function, block)
        self.width = width
        self.no_lanes = Value(self.wide(I1), "zeroinitializer")
        self.all_lanes = constants.splat(TRUE, width)

    def wide(self, type_: Type) -> Type:
        if type_.is_aggregate:
            return struct(*map(self.wide, type_.members))
        return type_ if type_ == VOID else VectorType(lane_type(type_), self.width)

    def numbers(self, type_: Type, numbers: Iterable[int]) -> Value:
        """A constant vector."""
        return constants.integers(type_, tuple(numbers))

    def shuffle(self, indices: Sequence[int], first: Value, second: Value | None = None) -> Value:
        type_ = VectorType(first.type.scalar, len(indices))
        second = second or constants.poison(first.type)
        return self.emit("shufflevector", type_, first, second, self.numbers(I32, indices))

    def splat(self, scalar: Value) -> Value:
        type_ = self.wide(scalar.type)
        if scalar.type == PTR:
            scalar = self.emit("ptrtoint", I64, scalar)
        if not scalar.is_local:
            return constants.splat(scalar, self.width)
        first = self.emit("insertelement", type_, constants.poison(type_), scalar, i32(0))
        return self.shuffle([0] * self.width, first)

    def lane(self, vector: Value, index: Value) -> Value:
        return self.emit("extractelement", vector.type.scalar, vector, index)

    def reader(self, value: Value) -> Callable[[Value], Value]:
        """Gives any lane of a vector or a scalar. LLVM would store the vector for each one."""
        if not value.type.is_vector:
            return lambda _: value
        if (element := value.type.scalar) == I1:
            return partial(self.lane, value)
        self.store(value, slot := self.variable(value.type))
        return lambda lane: self.load(element, self.element(element, slot, lane))

    @contextmanager
    def each_lane(self, mask: Mask) -> Iterator[Value]:
        """A loop over the lanes that are running, of which there must be one."""
        if mask is None:
            with self.for_range(i64(0), i64(self.width)) as lane:
                yield lane
            return
        waiting = self.variable(I64)
        bits = self.bits(mask)
        self.store(bits if bits.type == I64 else self.emit("zext", I64, bits), waiting)
        top, after = self.function.new_block(), self.function.new_block()
        self.jump(top)
        self.block = top
        bits = self.load(I64, waiting)
        yield self.call("llvm.cttz", I64, bits, TRUE)
        self.store(rest := self.binary("and", bits, self.binary("sub", bits, i64(1))), waiting)
        self.branch(self.compare("ne", rest, i64(0)), top, after)
        self.block = after

    def progression(self, start: Value, stride: Value) -> Value:
        """`start`, `start + stride` and so on. A pointer's stride is in bytes."""
        if stride.integer is None:
            numbers = self.numbers(stride.type, range(self.width))
            steps = self.binary("mul", self.splat(stride), numbers)
        else:
            products = (wrapped(i * stride.integer, stride.type) for i in range(self.width))
            steps = self.numbers(stride.type, products)
        return self.binary("add", self.splat(start), steps)

    def stride_of(
        self,
        instruction: Instruction,
        moving: list[bool],
        parts: Mapping[Value, tuple[Value, Value]],
    ) -> Value:
        """That of a linear result, from the first lane and the stride of each operand."""
        type_ = lane_type(instruction.type)
        total = Value(type_, "0")
        for value, factor in linear_terms(instruction, moving):
            stride = parts[value][1]
            stride = stride if stride.type == type_ else self.emit("trunc", type_, stride)
            if isinstance(factor, int):
                scale = Value(type_, str(wrapped(factor, type_)))
            else:
                scale = parts[factor][0]
            total = self.binary("add", total, self.binary("mul", stride, scale))
        return total

    def pointers(self, addresses: Value) -> Value:
        type_ = PTR if addresses.type == I64 else VectorType(PTR, self.width)
        return self.emit("inttoptr", type_, addresses)

    def bits(self, lanes: Value) -> Value:
        return self.emit("bitcast", IntType(self.width), lanes)

    def any(self, lanes: Value) -> Value:
        return self.call("llvm.vector.reduce.or", I1, lanes)

    def within(self, mask: Mask, condition: Value) -> Value:
        """A select and no `and`, because `condition` may be poison in the other lanes."""
        return condition if mask is None else self.select(mask, condition, self.no_lanes)


class LaneValues:
    """The vector form of each value of a scalar function.

    A block may be emitted several times, so a value that outlives its block goes through
    stack slots, which LLVM turns back into registers.
    """

    def __init__(self, builder: VectorBuilder, source: Function, divergence: Divergence) -> None:
        self._builder, self.lane_stride = builder, divergence.lane_stride
        self.speculation = StrideSpeculation(source, divergence, builder.width)
        self.used = {operand for i in source.instructions() for operand in i.operands}
        self._slots: dict[tuple[Value, str], Parts] = {}
        self._parameters: dict[Value, Parts] = {value: (value,) for value in source.parameters}
        self._current: dict[Value, Parts] = {}
        home = {i.result: b for b in source.blocks.values() for i in b.instructions}
        self._outliving = {
            operand
            for block in source.blocks.values()
            for instruction in block.instructions
            for operand in instruction.operands
            if instruction.opcode in ("phi", "br")
            or home.get(operand) is not block
            or self._may_be_revisited(instruction, operand)
        }

    def _may_be_revisited(self, instruction: Instruction, operand: Value) -> bool:
        """A later block may ask for a guarded stride, which starts again from the operands."""
        if instruction.result is None or is_linear(self.lane_stride(instruction.result)):
            return False
        return self.lane_stride(operand) is not Variance.SCATTERED and not self.speculation.depth(
            operand
        )

    def start_block(self) -> None:
        self._current = {}

    @contextmanager
    def side_path(self) -> Iterator[dict[Value, Parts]]:
        """Values put into the dictionary take the place of the usual ones for a while."""
        usual, self._current = self._current, dict(self._current)
        yield self._current
        self._current = usual

    def part_types(self, value: Value) -> tuple[Type, ...]:
        if not is_linear(self.lane_stride(value)):
            return (self._builder.wide(value.type),)
        return (value.type, lane_type(value.type))[
            : 1 + (self.lane_stride(value) is Variance.LINEAR)
        ]

    def slots(self, value: Value, purpose: str = "value") -> Parts:
        if (value, purpose) not in self._slots:
            self._slots[value, purpose] = tuple(map(self._builder.variable, self.part_types(value)))
        return self._slots[value, purpose]

    def read(self, value: Value, purpose: str = "value") -> Parts:
        return tuple(map(self._builder.load, self.part_types(value), self.slots(value, purpose)))

    def define(self, value: Value, parts: Parts) -> None:
        self._current[value] = parts
        if value in self._outliving:
            for part, slot in zip(parts, self.slots(value), strict=True):
                self._builder.store(part, slot)

    def _parts(self, value: Value) -> Parts:
        if not value.is_local:
            return (value,)
        return self._current.get(value) or self._parameters.get(value) or self.read(value)

    def first(self, value: Value) -> Value:
        """The first lane of a value that is uniform or linear."""
        return self._parts(value)[0]

    def stride(self, value: Value) -> Value:
        stride = self.lane_stride(value)
        return (
            Value(lane_type(value.type), str(stride))
            if isinstance(stride, int)
            else self._parts(value)[1]
        )

    def vector(self, value: Value) -> Value:
        if self.lane_stride(value) == 0:
            return self._builder.splat(self.first(value))
        if is_linear(self.lane_stride(value)):
            return self._builder.progression(self.first(value), self.stride(value))
        return self._parts(value)[0]

    def natural(self, value: Value) -> Value:
        """A scalar if the value is uniform, else a vector."""
        return self.first(value) if self.lane_stride(value) == 0 else self.vector(value)

    def in_form_of(self, value: Value, model: Value) -> Parts:
        """`value` in the form of `model`, whose lane stride is at least as general."""
        if not is_linear(self.lane_stride(model)):
            return (self.vector(value),)
        if self.lane_stride(model) is Variance.LINEAR:
            return (self.first(value), self.stride(value))
        return (self.first(value),)
