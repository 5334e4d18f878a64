"""Loops on both sides of a branch, on Intel's CPU driver.

Where work-items part, run a loop on each side and meet again, its vectoriser forgets that they
parted: if what they bring looks the same within each side, all get the first lane's value. It
also makes that pattern itself, by copying a loop for the two outcomes of a condition that the loop
does not change. OpenCL C is miscompiled likewise.
"""

import functools

from ....ir.analysis.cfg import ControlFlow, Loop
from ....ir.analysis.divergence import UNIFORM, Divergence
from ....ir.builder import Builder, rewrite
from ....ir.model import Block, Function, Instruction, Value
from ....ir.passes.barriers import divergence_within
from ....ir.types import F32, F64, I1, I8, I16, I32, I64
from .opaque_values import changing_zero, opaque, own_zero
from .workarounds import workaround

_SCALARS = (I1, I8, I16, I32, I64, F32, F64)
# The driver would move an operation that all values share behind the join, so their numbers differ.
_LAYERS = 8
_TESTING = ("br", "select", "and", "or")


@workaround("divergent_joins")
def protect_joins(function: Function, ndim: int) -> None:
    """The function must be in the loop forms."""
    flow = ControlFlow(function)
    if flow.loops:
        divergence = divergence_within(function, flow)
        for label in _joins_after_loops(flow, divergence):
            _make_arrivals_opaque(function, function.blocks[label], ndim)
        _Conditions(function, flow, divergence).keep_in_loops()


def _joins_after_loops(flow: ControlFlow, divergence: Divergence) -> list[str]:
    found: set[str | None] = set()
    for branch in divergence.branches:
        region = divergence.region_after(branch)
        if loops := [flow.loops[label] for label in region.blocks if label in flow.loops]:
            found |= {*region.blocks, region.end}.difference(*(loop.body for loop in loops))
    return [label for label in flow.order if label in found and label in divergence.joins]


def _make_arrivals_opaque(function: Function, join: Block, ndim: int) -> None:
    for phi in join.phis:
        if len(set(phi.operands)) > 1 and (phi.type.is_pointer or phi.type in _SCALARS):
            for i, label in enumerate(phi.labels):
                with Builder.at_end(function, function.blocks[label]) as builder:
                    for layer in range(i % _LAYERS):
                        zero = own_zero(builder, ndim, layer)
                        phi.operands[i] = opaque(builder, phi.operands[i], zero)


def _is_logic(instruction: Instruction) -> bool:
    return instruction.type == I1 and instruction.opcode in _TESTING


def steady_values(loop: Loop, blocks: list[Block]) -> set[Value]:
    """What may be the same in all rounds of a loop, or of a copy that the driver makes of it.

    In a copy, `x[k] if mode else own` is just `own`. `blocks` are the loop's, in order.
    """
    inside = [instruction for block in blocks for instruction in block.instructions]
    definitions = {i.result: i for i in inside if i.result}
    carried = blocks[0].phis
    steady = {operand for i in inside for operand in i.operands} - definitions.keys()

    def alternatives(instruction: Instruction) -> list[Value]:
        """The operands to which it may be reduced."""
        operands = instruction.operands
        if instruction in carried:
            pairs = zip(operands, instruction.labels, strict=True)
            return [value for value, label in pairs if label in loop.body]
        if instruction.opcode == "select":
            return operands[1:] if operands[0] in steady else []
        return operands if instruction.opcode == "phi" or _is_logic(instruction) else []

    def may_keep_itself(phi: Instruction) -> bool:
        seen, pending = set(), alternatives(phi)
        while pending:
            if (value := pending.pop()) in definitions and value not in seen:
                seen.add(value)
                pending += alternatives(definitions[value])
        return phi.result in seen

    def is_steady(instruction: Instruction) -> bool:
        return (
            steady.issuperset(instruction.operands)
            or not steady.isdisjoint(alternatives(instruction))
            or (instruction in carried and may_keep_itself(instruction))
        )

    known = -1
    while known < len(steady):
        known = len(steady)
        for value, instruction in definitions.items():
            if value not in steady and is_steady(instruction):
                steady.add(value)
    return steady


class _Conditions:
    """Makes each condition on which work-items may differ seem to change from round to round."""

    def __init__(self, function: Function, flow: ControlFlow, divergence: Divergence) -> None:
        self._function, self._flow, self._lane_stride = function, flow, divergence.lane_stride
        self._zero_in = functools.cache(functools.partial(changing_zero, function))

    def keep_in_loops(self) -> None:
        loops = self._flow.loops.values()
        innermost = {label: loop for loop in loops for label in sorted(loop.body)}
        exposed = {loop: self._exposed_conditions(loop) for loop in loops}
        wanted: dict[Instruction, dict[Value, Value]] = {}
        for label, loop in innermost.items():
            for instruction in list(self._function.blocks[label].instructions):
                if instruction.opcode in _TESTING:
                    conditions = exposed[loop].intersection(instruction.operands)
                    wanted[instruction] = {value: self._zero_in(loop) for value in conditions}

        def make_opaque(builder: Builder, instruction: Instruction) -> None:
            zeros = wanted.get(instruction, {})
            instruction.operands = [
                opaque(builder, value, zeros[value]) if value in zeros else value
                for value in instruction.operands
            ]

        rewrite(self._function, make_opaque)

    def _exposed_conditions(self, loop: Loop) -> set[Value]:
        """Not those that the loop combines from others, which are opaque already."""
        blocks = [self._function.blocks[label] for label in self._flow.order if label in loop.body]
        combined = {i.result for block in blocks for i in block.instructions if _is_logic(i)}
        steady = steady_values(loop, blocks) - combined
        return {
            value for value in steady if value.type == I1 and self._lane_stride(value) != UNIFORM
        }
