"""Which conditions are sure to have which outcome, in a block or on an edge."""

import functools
from collections.abc import Iterator

from ... import builtins
from ...attributes import IntPredicate
from ...model import FALSE, TRUE, Function, Instruction, Value
from ...types import I1, VOID
from ..dominators import Dominators, reverse_postorder

Outcome = tuple[Value, bool]
Outcomes = tuple[Outcome, ...]

_IMPURE = frozenset("phi load alloca atomicrmw cmpxchg freeze".split())


class Conditions:
    """It also numbers the function's values. One that repeats an earlier one counts as that."""

    def __init__(self, function: Function) -> None:
        self._blocks, self.dominators = function.blocks, Dominators(function)
        self.order = reverse_postorder(function)
        self._rank = {label: rank for rank, label in enumerate(self.order)}
        self._predecessors: dict[str, list[str]] = {label: [] for label in self.order}
        self.definitions: dict[Value, Instruction] = {}
        """In an order that puts each after those that it uses, apart from the phis of loops."""
        self.homes: dict[Value, str] = {}
        self._originals: dict[Value, Value] = {}
        computed: dict[tuple, list[Value]] = {}
        for label in self.order:
            for target in self._blocks[label].successors:
                self._predecessors[target].append(label)
            for instruction in self._blocks[label].instructions:
                if instruction.result:
                    self._number(instruction.result, instruction, label, computed)
        self._known: dict[str, Outcomes] = {}
        self.implied = functools.cache(self._implied)
        """An outcome, with those of the conditions that it is made of."""
        for label in self.order:
            self._known[label] = self._on_entering(label)

    def _number(
        self, value: Value, instruction: Instruction, label: str, computed: dict[tuple, list[Value]]
    ) -> None:
        self.definitions[value], self.homes[value] = instruction, label
        if instruction.opcode in _IMPURE or not value.type.is_integer:
            return
        if instruction.callee and not builtins.is_pure(instruction):
            return
        operation = instruction.opcode, instruction.callee, instruction.predicate, value.type
        same = computed.setdefault(
            (
                *operation,
                instruction.flags,
                instruction.indices,
                *map(self.original, instruction.operands),
            ),
            [],
        )
        if earlier := [v for v in same if self.dominators.dominates(self.homes[v], label)]:
            self._originals[value] = earlier[0]
        else:
            same.append(value)

    def original(self, value: Value) -> Value:
        return self._originals.get(value, value)

    def phis(self, label: str) -> list[Instruction]:
        return self._blocks[label].phis

    def in_block(self, label: str) -> Outcomes:
        return self._known[label]

    def on_edge(self, source: str, target: str) -> Outcomes:
        known, branch = self._known[source], self._blocks[source].terminator
        if branch.opcode != "br" or len(set(branch.labels)) < 2:
            return known
        return joined(known, self.implied(branch.operands[0], target == branch.labels[0]))

    def arrivals(self, phi: Instruction) -> Iterator[tuple[Value, str]]:
        """Each value, with the block that it comes from."""
        return (
            pair for pair in zip(phi.operands, phi.labels, strict=True) if pair[1] in self._rank
        )

    def is_back_edge(self, source: str, target: str) -> bool:
        return self._rank[source] >= self._rank[target]

    def is_in_header(self, phi: Value) -> bool:
        """Whether a loop leads back to its block."""
        label = self.homes[phi]
        return any(self.is_back_edge(source, label) for source in self._predecessors[label])

    def is_behind(self, label: str, value: Value) -> bool:
        """Whether the value is computed in that block, or in one that it dominates."""
        return value in self.homes and self.dominators.dominates(label, self.homes[value])

    def _on_entering(self, label: str) -> Outcomes:
        """In a loop with its test at the end, the label stands for what `loops` finds to hold."""
        latches = [s for s in self._predecessors[label] if self.dominators.dominates(label, s)]
        is_tested = any(len(self._blocks[latch].successors) > 1 for latch in latches)
        return self._from_outside(label) + ((Value(VOID, label), True),) * is_tested

    def _from_outside(self, label: str) -> Outcomes:
        sources = self._predecessors[label]
        outside = [source for source in sources if not self.dominators.dominates(label, source)]
        if len(outside) == 1:
            return self.on_edge(outside[0], label)
        return self._known[self.dominators.parent(label)] if outside else ()

    def _implied(self, condition: Value, outcome: bool) -> Outcomes:
        condition = self.original(condition)
        found: Outcomes = ((condition, outcome),)
        if definition := self.definitions.get(condition):
            for part in self._parts(definition, outcome):
                found = joined(found, self.implied(*part))
        return found

    def _parts(self, definition: Instruction, outcome: bool) -> Outcomes:
        match definition.opcode, definition.operands:
            case "and" | "or", operands if (definition.opcode == "and") == outcome:
                return tuple((operand, outcome) for operand in operands)
            case "xor", [operand, other] if other == TRUE:
                return ((operand, not outcome),)
            case "select", [test, first, second] if _constant(not outcome) in (first, second):
                took_first = second == _constant(not outcome)
                return (test, took_first), (first if took_first else second, outcome)
            case "phi", _ if definition.result and not self.is_in_header(definition.result):
                ways = [
                    way for way in self.arrivals(definition) if way[0] != _constant(not outcome)
                ]
                if len(ways) == 1:
                    ((value, source),) = ways
                    return (*self.on_edge(source, self.homes[definition.result]), (value, outcome))
            case "icmp", [flag, zero] if zero.integer == 0 and flag in self.definitions:
                widening = self.definitions[flag]
                if widening.opcode == "zext" and widening.operands[0].type == I1:
                    meanings = {IntPredicate.NE: outcome, IntPredicate.EQ: not outcome}
                    if definition.int_predicate in meanings:
                        return ((widening.operands[0], meanings[definition.int_predicate]),)
        return ()


def _constant(outcome: bool) -> Value:
    return TRUE if outcome else FALSE


def joined(first: Outcomes, second: Outcomes) -> Outcomes:
    return tuple(dict.fromkeys(first + second))
