"""Rough costs of one work-item, as a lane of a gang and as scalar code. The unit is one simple
instruction. Only the comparison matters, and only where one side wins clearly."""

from collections.abc import Iterator

from ....ir import builtins
from ....ir.analysis.cfg import ControlFlow, Loop
from ....ir.analysis.divergence import (
    UNIFORM,
    Divergence,
    LaneStride,
    Variance,
    acts_for_each_lane,
    is_dense,
    is_linear,
    query_seeds,
)
from ....ir.analysis.stride_speculation import StrideSpeculation
from ....ir.model import DIVISIONS, FALSE, Function, Instruction, Value
from ....ir.types import F64, I64
from .memory import MAX_SKIP
from .vector_math import has_vector_math
from .widen import is_vector_intrinsic

_TRIPS = 16  # of a loop
_FREE = frozenset(("phi", "getelementptr", "freeze", "trunc", "sext", "zext", "bitcast", "ret"))
_SATURATING = frozenset(
    f"{name}.sat" for name in "fptosi fptoui sadd ssub uadd usub sshl ushl".split()
)
_CALL, _SLOW_ARITHMETIC = 50, 12
# For each lane: a scalar load and an insertion, a gather's share, and a turn on its own.
_STRIDED, _GATHERED, _ALONE = 3, 8, 3
_SLICE = 0.5
# A loop that adds floats in order waits this long in each round.
_SUM_LATENCY = 10
# And a search this long, for its load and for a branch that cannot be predicted.
_SEARCH_LATENCY = 40
_IDLE_LANES = 2  # the factor in a loop that lanes leave at different times
_STREAMING = 8  # the gain in a loop that LLVM vectorises


def accessed(instruction: Instruction) -> tuple[Value, int] | None:
    """The pointer and the size of a plain load or store."""
    if instruction.opcode not in ("load", "store") or acts_for_each_lane(instruction):
        return None
    element = instruction.result or instruction.operands[0]
    return instruction.operands[-1], element.type.size


class Lanes:
    """A work-item's function, seen with lanes along one dimension."""

    def __init__(self, function: Function, flow: ControlFlow, dimension: int, width: int) -> None:
        self.function, self.flow, self.dimension, self.width = function, flow, dimension, width
        self._definitions = function.definitions()
        rising = builtins.rising_queries(dimension)
        self.divergence = Divergence(function, flow, query_seeds(function, rising))
        self.lane_stride = StrideSpeculation(function, self.divergence, width).lane_stride
        """A value's stride in most gangs."""

    def accesses(self) -> Iterator[tuple[str, Instruction, LaneStride, int]]:
        """The block, the instruction, the stride of its pointer and its size."""
        for label, block in self.function.blocks.items():
            for instruction in block.instructions:
                if access := accessed(instruction):
                    yield label, instruction, self.lane_stride(access[0]), access[1]

    def cost(self) -> float:
        total = 0.0
        for label, block in self.function.blocks.items():
            loops = enclosing_loops(self.flow, label)
            is_masked = any(loop.header in self.divergence.loops for loop in loops)
            own = sum(self._cost(instruction, is_masked) for instruction in block.instructions)
            total += own * _TRIPS ** len(loops) * (_IDLE_LANES if is_masked else 1)
        return total

    def _cost(self, instruction: Instruction, is_masked: bool) -> float:
        shared = _scalar_cost(instruction) / self.width
        if builtins.query_of(instruction):
            return 0
        if acts_for_each_lane(instruction):
            is_merged = self.lane_stride(next(iter(instruction.operands), FALSE)) == UNIFORM
            return 1 if is_merged else _scalar_cost(instruction) + _ALONE
        if access := accessed(instruction):
            return self._access_cost(instruction, *access, is_masked)
        if instruction.result is None or is_linear(self.lane_stride(instruction.result)):
            return shared
        name = builtins.math_function(instruction)
        has_vector_form = is_vector_intrinsic(instruction) or has_vector_math(
            name, instruction.type
        )
        if instruction.opcode in DIVISIONS or (name and not has_vector_form):
            return _scalar_cost(instruction) + _ALONE
        return 2 * shared * (2 if instruction.type in (I64, F64) else 1)

    def _access_cost(
        self, instruction: Instruction, pointer: Value, size: int, is_masked: bool
    ) -> float:
        stride = self.lane_stride(pointer)
        if is_dense(stride, size) or (stride is Variance.IRREGULAR and not is_masked):
            return 3 / self.width if is_linear(stride) else _GATHERED / 2
        if is_masked or not is_linear(stride):
            return _GATHERED
        if stride is Variance.LINEAR and self._follows_array_stride(pointer):
            return _SLICE
        is_load = instruction.opcode == "load"
        if is_load and stride in range(size, MAX_SKIP * size + 1, size):
            return 3 * MAX_SKIP / self.width
        return _STRIDED if is_load else 2 * _STRIDED

    def _follows_array_stride(self, pointer: Value) -> bool:
        """Whether the lanes move by a stride that the launch passes, which is mostly an element."""
        pending, seen = [pointer], set()
        while pending:
            if (value := pending.pop()) in self._definitions and value not in seen:
                seen.add(value)
                pending += self._definitions[value].operands if self.lane_stride(value) else []
            elif ".strides." in value.ref:
                return True
        return False


def enclosing_loops(flow: ControlFlow, label: str) -> list[Loop]:
    return [loop for loop in flow.loops.values() if label in loop.body]


def _scalar_cost(instruction: Instruction) -> float:
    name = builtins.math_function(instruction)
    if instruction.opcode in _FREE or builtins.query_of(instruction):
        return 0
    if instruction.opcode in DIVISIONS | {"fdiv"} or name == "sqrt":
        return _SLOW_ARITHMETIC
    if name in _SATURATING:
        return 5
    return _CALL if name and not is_vector_intrinsic(instruction) else 1


def _sums_floats_in_order(function: Function, loop: Loop) -> bool:
    carried = {p.result for p in function.blocks[loop.header].phis if p.type.is_float}
    users = (i for label in loop.body for i in function.blocks[label].instructions)
    return any(
        carried.intersection(user.operands) and not {"reassoc", "fast"}.intersection(user.flags)
        for user in users
    )


def _searches(function: Function, loop: Loop) -> bool:
    """Whether comparing what it has loaded decides the next address, as in a descent of a tree.
    Neighbours then take about equally long, which they do not if they only follow links."""
    inside = {i.result: i for label in loop.body for i in function.blocks[label].instructions}

    def sources_of(instruction: Instruction) -> set[Instruction]:
        pending, found = list(instruction.operands), set()
        while pending:
            if (source := inside.get(pending.pop())) and source not in found:
                found.add(source)
                pending += source.operands
        return found

    return any(
        test in sources_of(load)
        for test in inside.values()
        if test.opcode in ("icmp", "fcmp")
        for load in map(inside.get, test.operands)
        if load and load.opcode == "load"
    )


def streams(function: Function, flow: ControlFlow, loop: Loop) -> bool:
    """Whether it is a simple loop along memory, which LLVM's vectoriser will take."""
    instructions = function.blocks[loop.header].instructions
    if len(loop.body) > 1 or _sums_floats_in_order(function, loop):
        return False
    if any(i.callee == builtins.CHECK for i in instructions):
        return False
    if any(acts_for_each_lane(i) or _scalar_cost(i) >= _CALL for i in instructions):
        return False
    increments = {i.result: i.operands for i in instructions if i.opcode == "add"}
    seeds = query_seeds(function, [])
    for phi in function.blocks[loop.header].phis:
        assert phi.result
        following = phi.operands[phi.labels.index(loop.header)]
        is_counter = increments.get(following) == [phi.result, Value(phi.type, "1")]
        seeds[phi.result] = 1 if is_counter else Variance.SCATTERED
    lane_stride = Divergence(function, flow, seeds).lane_stride
    accesses = [access for i in instructions if (access := accessed(i))]
    return bool(accesses) and all(
        is_dense(lane_stride(pointer), size) for pointer, size in accesses
    )


def scalar_cost(function: Function, flow: ControlFlow) -> float:
    total = 0.0
    for label, block in function.blocks.items():
        own = sum(map(_scalar_cost, block.instructions))
        if loop := flow.loops.get(label):
            if streams(function, flow, loop):
                own /= _STREAMING
            elif len(loop.body) == 1 and _sums_floats_in_order(function, loop):
                own = max(own, _SUM_LATENCY)
            if _searches(function, loop):
                own = max(own, _SEARCH_LATENCY)
        total += own * _TRIPS ** len(enclosing_loops(flow, label))
    return total
