"""Whether the loops that wait are spin locks.

If a device runs each work-item to a barrier or to its end, whoever holds a lock is running, and
frees it. Any other wait may be for a work-item that has not started, and never will.
"""

from collections.abc import Callable

from .. import builtins
from ..attributes import AtomicOperation
from ..model import Function, Instruction, Value
from .accesses import heeded_atomics
from .cfg import ControlFlow, Loop
from .dominators import Dominators
from .places import Places


def pointer_of(access: Instruction) -> Value:
    return access.operands[access.opcode == "store"]


def writes_a_constant(write: Instruction) -> bool:
    values = [operand for operand in write.operands if not operand.type.is_pointer]
    is_swap = write.opcode != "atomicrmw" or write.operation is AtomicOperation.XCHG
    return is_swap and not any(value.is_local for value in values)


class Locks:
    """`waits` are accesses on which loops of the optimised function spin."""

    def __init__(self, function: Function, waits: list[Instruction]) -> None:
        self._function, self._waits = function, waits
        self._places = places = Places(function)
        self._definitions = function.definitions()
        blocks = function.blocks
        self._labels = {i: label for label, block in blocks.items() for i in block.instructions}
        writes = [i for i in self._labels if any(places.is_written(wait, [i]) for wait in waits)]
        heeded = heeded_atomics(function)
        self.takes = [write for write in writes if write in heeded]
        self.frees = [write for write in writes if write not in heeded]

    def _share_address(self, first: Instruction, second: Instruction) -> bool:
        return self._are_equal(pointer_of(first), pointer_of(second))

    def _are_equal(self, first: Value, second: Value) -> bool:
        """Whether they are computed in the same way, from memory that the kernel does not write."""
        seen, pending = set(), [(first, second)]
        while pending:
            if (pair := pending.pop()) in seen or pair[0] == pair[1]:
                continue
            seen.add(pair)
            one, other = map(self._definitions.get, pair)
            if not one or not other or not self._is_repeatable(one):
                return False
            if _operation(one) != _operation(other):
                return False
            pending += zip(one.operands, other.operands, strict=True)
        return True

    def _is_repeatable(self, instruction: Instruction) -> bool:
        if instruction.opcode == "load":
            places = self._places
            return places.is_global(instruction) and not places.is_written_by_kernel(instruction)
        if instruction.opcode == "call":
            return builtins.is_pure(instruction)
        return instruction.opcode not in ("phi", "alloca") and not instruction.atomicity

    def wait_only_to_take(self) -> bool:
        """Whether each loop tries to take a lock, and no loop around it waits for anything else."""
        around = [
            loop
            for loop in ControlFlow(self._function).natural_loops
            if any(self._labels[take] in loop.body for take in self.takes)
        ]
        return all(
            any(self._share_address(wait, take) for take in self.takes) for wait in self._waits
        ) and not any(map(self._ends_by_shared_data, around))

    def are_freed_by_holders(self) -> bool:
        """Whether a work-item frees only a lock that it has tried to take itself."""
        dominators, labels = Dominators(self._function), self._labels
        return all(
            any(
                self._share_address(take, free) and dominators.dominates(labels[take], labels[free])
                for take in self.takes
            )
            for free in self.frees
        )

    def are_freed_after_takes(self) -> bool:
        """Whether each place that frees a lock lies behind one that takes it."""

        def may_follow(take: Instruction, free: Instruction) -> bool:
            return self._share_address(take, free) and self._may_reach(
                take, lambda i: i is free, []
            )

        return all(any(may_follow(take, free) for take in self.takes) for free in self.frees)

    def are_freed_before(self, stops: Callable[[Instruction], bool]) -> bool:
        """Whether every way on from a take frees the lock, or tries again, before such a place."""
        ends = [*self.frees, *self._waits]
        return not any(self._may_reach(take, stops, [take, *ends]) for take in self.takes)

    def _may_reach(
        self, take: Instruction, is_goal: Callable[[Instruction], bool], ends: list[Instruction]
    ) -> bool:
        blocks = self._function.blocks
        instructions = blocks[self._labels[take]].instructions
        seen, pending = set[str](), [instructions[instructions.index(take) + 1 :]]
        while pending:
            for instruction in pending.pop():
                if instruction in ends and self._share_address(instruction, take):
                    break
                if is_goal(instruction):
                    return True
                if instruction.opcode == "br":
                    pending += [blocks[to].instructions for to in {*instruction.labels} - seen]
                    seen.update(instruction.labels)
        return False

    def _ends_by_shared_data(self, loop: Loop) -> bool:
        """If so, it may take the lock again and again to see whether another work-item has come."""
        function, places = self._function, self._places
        blocks = [function.blocks[label] for label in loop.body]
        definitions = {i.result: i for block in blocks for i in block.instructions if i.result}
        carried = function.blocks[loop.header].phis
        exits = [block.terminator for block in blocks if not loop.body.issuperset(block.successors)]
        seen = {*self.takes, *self._waits}
        pending = [operand for branch in exits for operand in branch.operands]
        while pending:
            if (source := definitions.get(pending.pop())) is None or source in seen:
                continue
            seen.add(source)
            if places.origins(source) and places.is_written_by_kernel(source):
                return True
            pending += source.operands
            if source.opcode == "phi" and source not in carried:  # any branch may have chosen it
                pending += [operand for block in blocks for operand in block.terminator.operands]
        return False


def _operation(instruction: Instruction) -> tuple:
    details = (
        instruction.callee,
        instruction.predicate,
        instruction.element_type,
        instruction.indices,
    )
    return instruction.opcode, instruction.type, len(instruction.operands), *details
