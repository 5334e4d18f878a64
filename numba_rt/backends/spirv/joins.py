"""Loops on both sides of a branch, on Intel's CPU driver.

Where work-items part, run a loop on each side and meet again, its vectoriser forgets that they
parted: if what they bring looks the same within each side, all get the first lane's value. It
also makes that shape itself, by copying a loop for the two outcomes of a condition that the loop
does not change. OpenCL C is miscompiled likewise.
"""

import functools

from ...compiler.ir.barriers import divergence_within
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.cfg import ControlFlow, Loop
from ...compiler.ir.divergence import UNIFORM, Divergence
from ...compiler.ir.model import Block, Function, Instruction, Value, i64
from .disguise import common_zero, disguised, own_zero

_SCALARS = ("i1", "i8", "i16", "i32", "i64", "float", "double", "ptr")
# The driver would move a disguise that all values have behind the join, so their numbers differ.
_LAYERS = 8


def protect_joins(function: Function, ndim: int) -> None:
    """The function must be in the loop forms."""
    flow = ControlFlow(function)
    if flow.loops:
        divergence = divergence_within(function, flow)
        for label in _joins_after_loops(flow, divergence):
            _disguise_arrivals(function, function.blocks[label], ndim)
        _Conditions(function, flow, divergence).keep_in_loops()


def _joins_after_loops(flow: ControlFlow, divergence: Divergence) -> list[str]:
    found: set[str | None] = set()
    for branch in divergence.branches:
        region = divergence.region_after(branch)
        if loops := [flow.loops[label] for label in region.blocks if label in flow.loops]:
            found |= {*region.blocks, region.end}.difference(*(loop.body for loop in loops))
    return [label for label in flow.order if label in found and label in divergence.joins]


def _disguise_arrivals(function: Function, join: Block, ndim: int) -> None:
    for phi in join.phis:
        if len(set(phi.operands)) > 1 and phi.type.split()[0] in _SCALARS:
            for i, label in enumerate(phi.labels):
                with Builder.at_end(function, function.blocks[label]) as builder:
                    for layer in range(i % _LAYERS):
                        zero = own_zero(builder, ndim, layer)
                        phi.operands[i] = disguised(builder, phi.operands[i], zero)


class _Conditions:
    """Makes each condition on which work-items may differ seem to change from round to round."""

    def __init__(self, function: Function, flow: ControlFlow, divergence: Divergence) -> None:
        self._function, self._flow, self._shape = function, flow, divergence.shape
        self._zero_in = functools.cache(self._new_zero)

    def keep_in_loops(self) -> None:
        loops = self._flow.loops.values()
        innermost = {label: loop for loop in loops for label in loop.body}
        changing = {loop: self._changed_by(loop) for loop in loops}
        wanted: dict[Instruction, dict[Value, Value]] = {}
        for label, loop in innermost.items():
            for instruction in list(self._function.blocks[label].instructions):
                if instruction.opcode in ("br", "select", "and", "or"):
                    wanted[instruction] = {
                        value: self._zero_in(loop)
                        for value in instruction.operands
                        if value.type == "i1"
                        and self._shape(value) != UNIFORM
                        and value not in changing[loop]
                    }

        def disguise(builder: Builder, instruction: Instruction) -> None:
            zeros = wanted.get(instruction, {})
            instruction.operands = [
                disguised(builder, value, zeros[value]) if value in zeros else value
                for value in instruction.operands
            ]

        rewrite(self._function, disguise)

    def _changed_by(self, loop: Loop) -> set[Value | None]:
        blocks = self._function.blocks
        changing = {phi.result for phi in blocks[loop.header].phis}
        for label in (label for label in self._flow.order if label in loop.body):
            for instruction in blocks[label].instructions:
                if changing.intersection(instruction.operands):
                    changing.add(instruction.result)
        return changing

    def _new_zero(self, loop: Loop) -> Value:
        """It is shifted in each round."""
        function, header = self._function, self._function.blocks[loop.header]
        zero = function.new_value("i64")
        phi = Instruction("phi", zero, [])
        for block in function.blocks.values():
            if loop.header in block.successors:
                with Builder.at_end(function, block) as builder:
                    is_latch = block.label in loop.body
                    given = (
                        builder.binary("shl", zero, i64(1)) if is_latch else common_zero(builder)
                    )
                phi.operands.append(given)
                phi.labels.append(block.label)
        header.instructions.insert(0, phi)
        return zero
