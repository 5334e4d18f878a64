"""How values and control flow differ between work-items that run side by side, as lanes.

The function must be in LLVM's loop-simplified and loop-closed forms, with one return.
"""

import enum
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from .. import builtins
from ..model import Function, Instruction, Value
from ..types import I8, I16, I32, I64, PTR, Type
from .addresses import offset_terms
from .cfg import ControlFlow, Loop


class Variance(enum.Enum):
    """How a value differs between lanes, where that is not by a constant."""

    LINEAR = 1
    """A stride that is known only at run time."""
    IRREGULAR = 2
    """Computed from ids, and so often consecutive after all."""
    SCATTERED = 3
    """Depends on what was loaded from memory."""


# An integer is the difference between neighbouring lanes, modulo the value's width.
LaneStride = int | Variance
UNIFORM = 0

LINEAR_TYPES = (I8, I16, I32, I64, PTR)


def is_linear(stride: LaneStride) -> bool:
    return stride not in (Variance.IRREGULAR, Variance.SCATTERED)


def is_dense(stride: LaneStride, size: int) -> bool:
    """Whether a pointer of this stride reaches one element of `size` bytes, or adjacent ones."""
    return stride in (UNIFORM, size, -size)


def _merged(*strides: LaneStride) -> LaneStride:
    if len(set(strides)) == 1:
        return strides[0]
    variances = [stride for stride in strides if isinstance(stride, Variance)]
    return max(variances, key=lambda variance: variance.value, default=Variance.LINEAR)


def acts_for_each_lane(instruction: Instruction) -> bool:
    """Whether running it twice with the same operands differs from running it once."""
    if instruction.opcode == "call":
        return builtins.math_function(instruction) is None and instruction.callee != builtins.CHECK
    return instruction.is_atomic_access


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
            return [(operands[0], 1), *terms] if all(i.type == I64 for i, _ in terms) else []
    return []


def stride_of_terms(
    terms: list[tuple[Value, Value | int]], stride_of: Callable[[Value], LaneStride], type_: Type
) -> LaneStride:
    total = 0
    for value, factor in terms:
        stride = stride_of(value)
        if isinstance(stride, Variance) or isinstance(factor, Value):
            return Variance.LINEAR
        total += stride * factor
    return wrapped(total, type_)


def wrapped(number: int, type_: Type) -> int:
    """`number` as a signed integer of a linear type's width."""
    half = 1 << 8 * type_.size - 1
    return (number + half) % (2 * half) - half


def query_seeds(function: Function, rising: list[tuple[str, int]]) -> dict[Value, LaneStride]:
    """The strides of a function's queries, if these count up from lane to lane."""
    queries = {v: builtins.query_of(i) for v, i in function.definitions().items()}
    return {value: int(query in rising) for value, query in queries.items() if query}


@dataclass(frozen=True)
class Region:
    """Blocks that lanes pass through apart, in order, and the one where all meet again."""

    blocks: list[str]
    end: str | None


class Divergence:
    """`seeds` holds the strides of calls, and of the parameters that are not uniform.

    With None there is only one lane, and so everything is uniform. An empty mapping is not that:
    the results of atomics differ, and so do private arrays.
    """

    def __init__(
        self, function: Function, flow: ControlFlow, seeds: Mapping[Value, LaneStride] | None
    ) -> None:
        self._function, self._flow, self._seeds = function, flow, seeds or {}
        self._strides: dict[Value, LaneStride] = dict.fromkeys(function.parameters, UNIFORM)
        self._strides.update(self._seeds)
        self.branches: set[str] = set()
        """The blocks whose branch lanes may take differently."""
        self.loops: set[str] = set()
        """The headers of the loops that lanes may leave at different times."""
        self.joins: set[str] = set()
        """The blocks that lanes may reach on different edges."""
        while seeds is not None and self._propagate():
            pass

    def lane_stride(self, value: Value) -> LaneStride:
        return self._strides.get(value, UNIFORM)

    def _propagate(self) -> bool:
        changed = False
        for label in self._flow.order:
            block = self._function.blocks[label]
            for instruction in block.instructions:
                if instruction.result:
                    stride = self._derive(instruction, label)
                    known = self._strides.get(instruction.result)
                    stride = stride if known is None else _merged(known, stride)
                    changed |= stride != known
                    self._strides[instruction.result] = stride
            condition = block.terminator.operands
            if (
                condition
                and self.lane_stride(condition[0]) != UNIFORM
                and label not in self.branches
            ):
                self.branches.add(label)
                self._find_joins(label)
                changed = True
        return changed

    def _derive(self, instruction: Instruction, label: str) -> LaneStride:
        if instruction.result and instruction.result in self._seeds:
            return self._seeds[instruction.result]
        if instruction.opcode == "phi":
            # A value that has no stride yet comes from a back edge.
            strides = [
                self.lane_stride(v)
                for v in instruction.operands
                if v in self._strides or not v.is_local
            ]
            return _merged(*strides, *[Variance.IRREGULAR] * (label in self.joins))
        if instruction.opcode == "alloca":
            return instruction.element_type.size
        if acts_for_each_lane(instruction):
            return Variance.SCATTERED
        strides = [self.lane_stride(operand) for operand in instruction.operands]
        if all(stride == UNIFORM for stride in strides):
            return UNIFORM
        if instruction.opcode == "load":
            return Variance.SCATTERED
        if instruction.opcode == "select" and strides[0] == UNIFORM:
            return _merged(*strides[1:])
        terms = linear_terms(instruction, (stride != UNIFORM for stride in strides))
        if not terms or not all(map(is_linear, strides)):
            return _merged(*strides, Variance.IRREGULAR)
        return stride_of_terms(terms, self.lane_stride, instruction.type)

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
