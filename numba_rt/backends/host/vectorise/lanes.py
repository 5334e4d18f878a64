"""Building vector code: a scalar function's values, held for a row of lanes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from ....ir.analysis.divergence import Divergence, Spread, is_linear, linear_terms, wrapped
from ....ir.analysis.stride_speculation import Outlook
from ....ir.builder import Builder, element_type, vector_type
from ....ir.model import Block, Function, Instruction, Value, i32, i64
from ....ir.tokens import is_aggregate, member_types

# The lanes that are running; None for all of them.
Mask = Value | None
# A vector; or the first lane's scalar, followed by the stride if that is not a constant.
Parts = tuple[Value, ...]


def lane_type(type_: str) -> str:
    return "i64" if type_ == "ptr" else type_


class VectorBuilder(Builder):
    """A vector of pointers is one of addresses: LLVM aborts on some arithmetic with the former."""

    def __init__(self, function: Function, block: Block, width: int) -> None:
        super().__init__(function, block)
        self.width = width
        self.no_lanes = Value(self.wide("i1"), "zeroinitializer")
        self.all_lanes = Value(self.wide("i1"), "splat (i1 true)")

    def wide(self, type_: str) -> str:
        if is_aggregate(type_):
            return f"{{ {', '.join(map(self.wide, member_types(type_)))} }}"
        return type_ if type_ == "void" else vector_type(lane_type(type_), self.width)

    def constants(self, type_: str, numbers: Iterable[int]) -> Value:
        elements = [f"{type_} {number}" for number in numbers]
        return Value(vector_type(type_, len(elements)), f"<{', '.join(elements)}>")

    def shuffle(self, indices: Sequence[int], first: Value, second: Value | None = None) -> Value:
        type_ = vector_type(element_type(first.type), len(indices))
        second = second or Value(first.type, "poison")
        return self.emit("shufflevector", type_, first, second, self.constants("i32", indices))

    def splat(self, scalar: Value) -> Value:
        type_ = self.wide(scalar.type)
        if scalar.type == "ptr":
            scalar = self.emit("ptrtoint", "i64", scalar)
        if not scalar.is_local:
            return Value(type_, f"splat ({scalar})")
        first = self.emit("insertelement", type_, Value(type_, "poison"), scalar, i32(0))
        return self.shuffle([0] * self.width, first)

    def lane(self, vector: Value, index: Value) -> Value:
        return self.emit("extractelement", element_type(vector.type), vector, index)

    def reader(self, value: Value) -> Callable[[Value], Value]:
        """Gives any lane of a vector or a scalar. LLVM would store the vector for each one."""
        if value.type[0] != "<":
            return lambda _: value
        if (element := element_type(value.type)) == "i1":
            return partial(self.lane, value)
        self.store(value, slot := self.variable(value.type))
        return lambda lane: self.load(
            element, self.emit("getelementptr", "ptr", slot, lane, detail=element)
        )

    @contextmanager
    def each_lane(self, mask: Mask) -> Iterator[Value]:
        """A loop over the lanes that are running, of which there must be one."""
        if mask is None:
            with self.for_range(i64(0), i64(self.width)) as lane:
                yield lane
            return
        waiting = self.variable("i64")
        bits = self.bits(mask)
        self.store(bits if bits.type == "i64" else self.emit("zext", "i64", bits), waiting)
        top, after = self.function.new_block(), self.function.new_block()
        self.jump(top)
        self.block = top
        bits = self.load("i64", waiting)
        yield self.call("llvm.cttz", "i64", bits, Value("i1", "true"))
        self.store(rest := self.binary("and", bits, self.binary("sub", bits, i64(1))), waiting)
        self.branch(self.compare("ne", rest, i64(0)), top, after)
        self.block = after

    def progression(self, start: Value, stride: Value) -> Value:
        """`start`, `start + stride` and so on. A pointer's stride is in bytes."""
        if stride.integer is None:
            numbers = self.constants(stride.type, range(self.width))
            steps = self.binary("mul", self.splat(stride), numbers)
        else:
            products = (wrapped(i * stride.integer, stride.type) for i in range(self.width))
            steps = self.constants(stride.type, products)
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
        type_ = "ptr" if addresses.type == "i64" else vector_type("ptr", self.width)
        return self.emit("inttoptr", type_, addresses)

    def bits(self, lanes: Value) -> Value:
        return self.emit("bitcast", f"i{self.width}", lanes)

    def any(self, lanes: Value) -> Value:
        return self.call("llvm.vector.reduce.or", "i1", lanes)

    def within(self, mask: Mask, condition: Value) -> Value:
        """A select and no `and`, because `condition` may be poison in the other lanes."""
        return condition if mask is None else self.select(mask, condition, self.no_lanes)


class LaneValues:
    """The vector form of each value of a scalar function.

    A block may be emitted several times, so a value that outlives its block goes through
    stack slots, which LLVM turns back into registers.
    """

    def __init__(self, builder: VectorBuilder, source: Function, divergence: Divergence) -> None:
        self._builder, self.shape = builder, divergence.shape
        self.outlook = Outlook(source, divergence, builder.width)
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
        """A later block may ask for a trend, which starts again from the operands."""
        if instruction.result is None or is_linear(self.shape(instruction.result)):
            return False
        return self.shape(operand) is not Spread.SCATTERED and not self.outlook.depth(operand)

    def start_block(self) -> None:
        self._current = {}

    @contextmanager
    def side_path(self) -> Iterator[dict[Value, Parts]]:
        """Values put into the dictionary take the place of the usual ones for a while."""
        usual, self._current = self._current, dict(self._current)
        yield self._current
        self._current = usual

    def part_types(self, value: Value) -> tuple[str, ...]:
        if not is_linear(self.shape(value)):
            return (self._builder.wide(value.type),)
        return (value.type, lane_type(value.type))[: 1 + (self.shape(value) is Spread.LINEAR)]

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
        shape = self.shape(value)
        return (
            Value(lane_type(value.type), str(shape))
            if isinstance(shape, int)
            else self._parts(value)[1]
        )

    def vector(self, value: Value) -> Value:
        if self.shape(value) == 0:
            return self._builder.splat(self.first(value))
        if is_linear(self.shape(value)):
            return self._builder.progression(self.first(value), self.stride(value))
        return self._parts(value)[0]

    def natural(self, value: Value) -> Value:
        """A scalar if the value is uniform, else a vector."""
        return self.first(value) if self.shape(value) == 0 else self.vector(value)

    def shaped_like(self, value: Value, model: Value) -> Parts:
        """`value` in the form of `model`, whose shape is at least as general."""
        if not is_linear(self.shape(model)):
            return (self.vector(value),)
        if self.shape(model) is Spread.LINEAR:
            return (self.first(value), self.stride(value))
        return (self.first(value),)
