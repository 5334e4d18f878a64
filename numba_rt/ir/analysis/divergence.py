"""How values and control flow differ between work-items that run side by side, as lanes.

The function must be in LLVM's loop-simplified and loop-closed forms, with one return.
"""

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from .. import builtins
from ..model import Function, Instruction, Value, i64
from ..tokens import member_offsets, member_types, size_of
from .cfg import ControlFlow, Loop


class Spread(enum.Enum):
    LINEAR = 1
    """A stride that is known only at run time."""
    IRREGULAR = 2
    """Computed from ids, and so often consecutive after all."""
    SCATTERED = 3
    """Depends on what was loaded from memory."""


# An integer is the difference between neighbouring lanes, modulo the value's width.
Shape = int | Spread
UNIFORM = 0

LINEAR_TYPES = ("i8", "i16", "i32", "i64", "ptr")


def is_linear(shape: Shape) -> bool:
    return shape not in (Spread.IRREGULAR, Spread.SCATTERED)


def is_dense(shape: Shape, size: int) -> bool:
    """Whether a pointer of this shape reaches one element of `size` bytes, or adjacent ones."""
    return shape in (UNIFORM, size, -size)


def _merged(*shapes: Shape) -> Shape:
    if len(set(shapes)) == 1:
        return shapes[0]
    spreads = [shape for shape in shapes if isinstance(shape, Spread)]
    return max(spreads, key=lambda spread: spread.value, default=Spread.LINEAR)


def acts_for_each_lane(instruction: Instruction) -> bool:
    """Whether running it twice with the same operands differs from running it once."""
    if instruction.opcode == "call":
        return builtins.math_function(instruction) is None
    return instruction.opcode in ("atomicrmw", "cmpxchg") or "atomic" in instruction.flags


def linear_terms(
    instruction: Instruction, varies: Iterable[bool]
) -> list[tuple[Value, Value | int]]:
    """Operands and factors whose strides, multiplied and summed, give the result's stride.

    Empty if there are none. `varies` says which operands are not uniform.
    """
    operands, varying = instruction.operands, list(varies)
    if instruction.type not in LINEAR_TYPES or any(v.type not in LINEAR_TYPES for v in operands):
        return []
    match instruction.opcode:
        case "add":
            return [(operands[0], 1), (operands[1], 1)]
        case "or" if "disjoint" in instruction.flags:
            return [(operands[0], 1), (operands[1], 1)]
        case "sub":
            return [(operands[0], 1), (operands[1], -1)]
        case "xor" if operands[1].integer == -1:
            return [(operands[0], -1)]
        case "mul" if not all(varying):
            value, factor = operands if varying[0] else operands[::-1]
            return [(value, factor if factor.integer is None else factor.integer)]
        case "shl" if operands[1].integer is not None:
            return [(operands[0], 1 << operands[1].integer)]
        case "trunc" | "freeze":
            return [(operands[0], 1)]
        case "getelementptr":
            pairs = zip(offset_terms(instruction), varying[1:], strict=True)
            terms = [term for term, moves in pairs if moves]
            return [(operands[0], 1), *terms] if all(i.type == "i64" for i, _ in terms) else []
    return []


def stride_of_terms(
    terms: list[tuple[Value, Value | int]], shape_of: Callable[[Value], Shape], type_: str
) -> Shape:
    stride = 0
    for value, factor in terms:
        shape = shape_of(value)
        if isinstance(shape, Spread) or isinstance(factor, Value):
            return Spread.LINEAR
        stride += shape * factor
    return wrapped(stride, type_)


def offset_terms(gep: Instruction) -> Iterator[tuple[Value, int]]:
    """For each index of a getelementptr, two factors of the bytes that it adds."""
    type_ = gep.detail
    yield gep.operands[1], size_of(type_)
    for index in gep.operands[2:]:
        if type_[0] == "[":
            type_ = member_types(type_)[0]
            yield index, size_of(type_)
        else:
            yield i64(1), member_offsets(type_)[index.integer or 0]
            type_ = member_types(type_)[index.integer or 0]


def wrapped(number: int, type_: str) -> int:
    """`number` as a signed integer of a linear type's width."""
    half = 1 << 8 * size_of(type_) - 1
    return (number + half) % (2 * half) - half


def query_seeds(function: Function, rising: list[tuple[str, int]]) -> dict[Value, Shape]:
    """The shapes of a function's queries, if these count up from lane to lane."""
    queries = {v: builtins.query_of(i) for v, i in function.definitions().items()}
    return {value: int(query in rising) for value, query in queries.items() if query}


@dataclass(frozen=True)
class Region:
    """Blocks that lanes pass through apart, in order, and the one where all meet again."""

    blocks: list[str]
    end: str | None


class Divergence:
    """`seeds` holds the shapes of calls, and of the parameters that are not uniform."""

    def __init__(self, function: Function, flow: ControlFlow, seeds: Mapping[Value, Shape]) -> None:
        self._function, self._flow, self._seeds = function, flow, seeds
        self._shapes: dict[Value, Shape] = dict.fromkeys(function.parameters, UNIFORM) | dict(seeds)
        self.branches: set[str] = set()
        """The blocks whose branch lanes may take differently."""
        self.loops: set[str] = set()
        """The headers of the loops that lanes may leave at different times."""
        self.joins: set[str] = set()
        """The blocks that lanes may reach on different edges."""
        while seeds and self._propagate():
            pass

    def shape(self, value: Value) -> Shape:
        return self._shapes.get(value, UNIFORM)

    def _propagate(self) -> bool:
        changed = False
        for label in self._flow.order:
            block = self._function.blocks[label]
            for instruction in block.instructions:
                if instruction.result:
                    shape = self._derive(instruction, label)
                    known = self._shapes.get(instruction.result)
                    shape = shape if known is None else _merged(known, shape)
                    changed |= shape != known
                    self._shapes[instruction.result] = shape
            condition = block.terminator.operands
            if condition and self.shape(condition[0]) != UNIFORM and label not in self.branches:
                self.branches.add(label)
                self._find_joins(label)
                changed = True
        return changed

    def _derive(self, instruction: Instruction, label: str) -> Shape:
        if instruction.result and instruction.result in self._seeds:
            return self._seeds[instruction.result]
        if instruction.opcode == "phi":
            # A value that has no shape yet comes from a back edge.
            shapes = [
                self.shape(v) for v in instruction.operands if v in self._shapes or not v.is_local
            ]
            return _merged(*shapes, *[Spread.IRREGULAR] * (label in self.joins))
        if instruction.opcode == "alloca":
            return size_of(instruction.detail)
        if acts_for_each_lane(instruction):
            return Spread.SCATTERED
        shapes = [self.shape(operand) for operand in instruction.operands]
        if all(shape == UNIFORM for shape in shapes):
            return UNIFORM
        if instruction.opcode == "load":
            return Spread.SCATTERED
        if instruction.opcode == "select" and shapes[0] == UNIFORM:
            return _merged(*shapes[1:])
        terms = linear_terms(instruction, (shape != UNIFORM for shape in shapes))
        if not terms or not all(map(is_linear, shapes)):
            return _merged(*shapes, Spread.IRREGULAR)
        return stride_of_terms(terms, self.shape, instruction.type)

    def _find_joins(self, branch: str) -> None:
        """Follow the branch's two sides; a block that both reach chooses its phis by lane."""
        sides: dict[str, str] = {}

        def follow(source: str, side: str | None) -> None:
            for target in self._function.blocks[source].successors:
                if loop := self._flow.loop_continued_by(source, target):
                    if branch in loop.body:
                        self.loops.add(target)
                        self.joins.update(loop.exits)
                        sides.update({exit_: exit_ for exit_ in loop.exits})
                        return
                elif sides.setdefault(target, side or target) != (side or target):
                    self.joins.add(target)
                    sides[target] = target

        follow(branch, None)
        while len(sides) > 1:
            label = min(sides, key=self._flow.position.__getitem__)
            follow(label, sides.pop(label))

    def region_after(self, label: str) -> Region:
        """The region that a divergent branch opens."""
        return self._region([], set(self._function.blocks[label].successors))

    def region_of(self, loop: Loop) -> Region:
        return self._region(
            [label for label in self._flow.order if label in loop.body], set(loop.exits)
        )

    def _region(self, blocks: list[str], pending: set[str]) -> Region:
        while len(pending) > 1:
            label = min(pending, key=self._flow.position.__getitem__)
            pending.remove(label)
            blocks.append(label)
            successors = self._function.blocks[label].successors
            pending.update(s for s in successors if not self._flow.loop_continued_by(label, s))
        return Region(blocks, next(iter(pending), None))
