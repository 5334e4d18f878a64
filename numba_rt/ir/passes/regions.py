"""Cutting a function at its barriers, into the stretches that run between them."""

import dataclasses
from collections.abc import Callable

from .. import builtins
from ..builder import Builder, rewrite
from ..model import Block, Function, Instruction, Value
from ..types import PTR


def is_barrier(instruction: Instruction) -> bool:
    return instruction.calls(builtins.BARRIER)


def isolate_barriers(function: Function) -> list[str]:
    """Make each barrier start a block that has one predecessor. Returns those blocks."""

    def split(builder: Builder, instruction: Instruction) -> None:
        if is_barrier(instruction):
            builder.jump(after := function.new_block())
            builder.block = after

    rewrite(function, split)
    return [label for label, block in function.blocks.items() if is_barrier(block.instructions[0])]


def live_values(function: Function) -> dict[str, set[Value]]:
    """For each block, the results from elsewhere that it or a later block uses."""
    home = {i.result: label for label, b in function.blocks.items() for i in b.instructions}
    predecessors: dict[str, list[str]] = {label: [] for label in function.blocks}
    pending = []
    for label, block in function.blocks.items():
        for successor in block.successors:
            predecessors[successor].append(label)
        for instruction in block.instructions:
            is_phi = instruction.opcode == "phi"
            for i, operand in enumerate(instruction.operands):
                pending.append((operand, instruction.labels[i] if is_phi else label))

    live: dict[str, set[Value]] = {label: set() for label in function.blocks}
    while pending:
        value, label = pending.pop()
        if home.get(value, label) != label and value not in live[label]:
            live[label].add(value)
            pending += [(value, predecessor) for predecessor in predecessors[label]]
    return live


class Demoted:
    """A function whose blocks pass values only through stack slots, and so can be copied.

    It takes `function` over, whose barriers must be isolated.
    """

    def __init__(self, function: Function, also_kept: set[Value] | None = None) -> None:
        self.function = function
        self.allocas = [i for i in function.instructions() if i.opcode == "alloca"]
        shared = {alloca.result for alloca in self.allocas}
        crossing = set(also_kept or ()).union(*live_values(function).values()) - shared
        results = function.definitions()
        self.slots = {value: self._new_slot(value) for value in results if value in crossing}
        phis = [phi for block in function.blocks.values() for phi in block.phis]
        self._incoming = {phi: self._new_slot(phi.operands[0]) for phi in phis}
        self.bodies = {label: self._demote(block) for label, block in function.blocks.items()}

    def _new_slot(self, value: Value) -> Value:
        slot = self.function.new_value(PTR)
        self.allocas.append(Instruction("alloca", slot, [], element_type=value.type))
        return slot

    def _demote(self, block: Block) -> list[Instruction]:
        builder = Builder(self.function, Block(block.label))
        own = {instruction.result for instruction in block.instructions}

        def fetch(value: Value) -> Value:
            is_elsewhere = value in self.slots and value not in own
            return builder.load(value.type, self.slots[value]) if is_elsewhere else value

        for instruction in block.instructions:
            if instruction is block.terminator:
                for phi in (p for s in block.successors for p in self.function.blocks[s].phis):
                    given = phi.operands[phi.labels.index(block.label)]
                    builder.store(fetch(given), self._incoming[phi])
            if instruction.opcode == "phi":
                copy = Instruction("load", instruction.result, [self._incoming[instruction]])
            else:
                copy = instruction.copy(instruction.result, map(fetch, instruction.operands))
            if instruction.opcode != "alloca":
                builder.block.instructions.append(copy)
            if instruction.result in self.slots:
                builder.store(instruction.result, self.slots[instruction.result])
        return builder.block.instructions

    def new_function(self) -> Builder:
        """An empty function like the original, with its slots."""
        function = dataclasses.replace(self.function, blocks={})
        function.parameters = list(function.parameters)
        entry = function.new_block()
        entry.instructions += self.allocas
        return Builder(function, entry)

    def copy_region(
        self,
        builder: Builder,
        start: str,
        stop: Callable[[Builder, str | None, Value | None], None],
    ) -> None:
        """Continue with a copy of what runs from block `start` up to a barrier or the return.

        `stop` ends each such place. It gets the barrier's block and code, or None twice.
        """
        function = builder.function
        copies: dict[str, Block] = {}
        pending = [(start, builder.block, True)]
        while pending:
            label, block, resumes = pending.pop()
            names: dict[Value, Value] = {}
            for original in self.bodies[label]:
                operands = [names.get(operand, operand) for operand in original.operands]
                if is_barrier(original) and resumes:
                    continue
                if is_barrier(original) or original.opcode == "ret":
                    where = (label, operands[0]) if operands else (None, None)
                    stop(Builder(function, block), *where)
                    break
                for target in original.labels:
                    if target not in copies:
                        copies[target] = function.new_block()
                        pending.append((target, copies[target], False))
                copy = original.copy(None, operands)
                copy.labels = [copies[target].label for target in original.labels]
                if original.result:
                    copy.result = names[original.result] = function.new_value(original.type)
                block.instructions.append(copy)


def demote(function: Function) -> None:
    """Afterwards it has no phis, and any edge may be added to it."""
    demoted = Demoted(function)
    for label, body in demoted.bodies.items():
        function.blocks[label].instructions = body
    function.entry.instructions[:0] = demoted.allocas
