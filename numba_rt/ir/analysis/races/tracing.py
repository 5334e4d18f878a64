"""The accesses that one work-item of a known launch is sure to make, whatever its arrays hold.

A trace leaves out what lies under a test of loaded data, and ends where that could hide a barrier.
"""

import collections
import functools
from collections.abc import Iterator, MutableMapping
from typing import NamedTuple

from ... import builtins
from ...model import Instruction, Value
from ..dominators import post_dominators
from ..ranges.launches import Launch
from .accesses import Access, synchronises
from .evaluation import Known, Pointer, Unknown, constant, result_of, signed
from .numbering import wraps
from .survey import Survey

_MAX_STEPS = 1500
_STEPS_TO_AN_EXCEPTION = 12

Item = tuple[int, ...]


class Event(NamedTuple):
    access: Access
    place: Pointer
    value: Known | Unknown
    """What is stored, or else what was loaded."""
    item: Item
    interval: int
    """How many barriers the work-item has passed."""


class Tracer:
    def __init__(self, survey: Survey, launch: Launch) -> None:
        self.survey, self.launch = survey, launch
        self.arguments: dict[Value, Known | Unknown] = {}
        for parameter, slot in zip(survey.function.parameters, launch.slots, strict=False):
            if parameter.type.is_pointer:
                self.arguments[parameter] = Pointer(parameter, 0)
            elif parameter.type.is_integer:
                self.arguments[parameter] = slot % 2**parameter.type.bits
        loads = (access.arrays for access in survey.memory.accesses.values() if not access.writes)
        self._read = frozenset[Value]().union(*loads)
        self.barriers: dict[Item, list[Instruction]] = {}
        """Those that each traced work-item has passed."""
        self.joins = post_dominators(survey.function)
        self.skipped = functools.cache(self._skipped)

    def trace(self, item: Item) -> list[Event]:
        run = _Run(self, item, dict(self.arguments))
        run.follow(None, self.survey.function.entry.label, _MAX_STEPS)
        self.barriers[item] = run.barriers
        return run.events

    def shows(self, write: Access) -> bool:
        """Whether anything can see what it writes."""
        return not write.is_local or not write.arrays.isdisjoint(self._read)

    def _skipped(self, fork: str, join: str) -> list[Instruction]:
        blocks, seen, pending = self.survey.function.blocks, {join}, [fork]
        while pending:
            following = set(blocks[pending.pop()].successors) - seen
            seen |= following
            pending += following
        return [i for label in seen - {join} for i in blocks[label].instructions]


class _Run:
    def __init__(
        self, tracer: Tracer, item: Item, values: MutableMapping[Value, Known | Unknown]
    ) -> None:
        self._tracer, self._item, self._values = tracer, item, values
        self._blocks = tracer.survey.function.blocks
        self._may_be_ordered = False
        self.barriers: list[Instruction] = []
        self.events: list[Event] = []
        self.raises = False
        self._is_trial = isinstance(values, collections.ChainMap)

    def _value(self, operand: Value) -> Known | Unknown:
        if operand not in self._values:
            return Unknown() if operand.is_local else constant(operand)
        return self._values[operand]

    def follow(self, source: str | None, label: str | None, steps: int) -> None:
        """`source` is None where the way into the block is not known."""
        while label and steps > 0:
            block = self._blocks[label]
            steps -= len(block.instructions)
            self._values.update(
                {
                    phi.result: self._value(phi.operands[phi.labels.index(source)])
                    if source
                    else Unknown()
                    for phi in block.phis
                    if phi.result
                }
            )
            for instruction in block.instructions[len(block.phis) : -1]:
                if not self._goes_past(instruction):
                    return
            source, label = self._way_on(label)

    def _way_on(self, label: str) -> tuple[str | None, str | None]:
        branch = self._blocks[label].terminator
        if not branch.operands or not branch.labels:
            return label, next(iter(branch.labels), None)
        test, *cases = map(self._value, branch.operands)
        if not isinstance(test, Unknown):
            if branch.opcode == "br":
                return label, branch.labels[not test]
            return label, branch.labels[cases.index(test) + 1 if test in cases else 0]
        if len(ways := [to for to in branch.labels if not self._raises_at_once(label, to)]) == 1:
            return label, ways[0]
        test.use()
        join = self._tracer.joins[label]
        skipped = self._tracer.skipped(label, join) if join else []
        if any(synchronises(i) or (i.is_atomic_access and i.opcode == "load") for i in skipped):
            return None, None
        self._values.update({i.result: Unknown() for i in skipped if i.result})
        return None, join

    def _raises_at_once(self, source: str, label: str) -> bool:
        if self._is_trial:
            return False
        trial = _Run(self._tracer, self._item, collections.ChainMap({}, self._values))
        trial.follow(source, label, _STEPS_TO_AN_EXCEPTION)
        return trial.raises

    def _goes_past(self, instruction: Instruction) -> bool:
        operands = list(map(self._value, instruction.operands))
        result: Known | Unknown | None = Unknown()
        if instruction.callee == builtins.BARRIER:
            self.barriers.append(instruction)
            self._may_be_ordered = False
        elif instruction.calls(builtins.RAISE):
            self.raises, result = True, None
        elif synchronises(instruction):
            self._may_be_ordered = True
            result = None if instruction.atomicity else result
        elif query := builtins.query_of(instruction):
            result = self._answer(*query)
        elif instruction.callee == builtins.INDEX:
            result = _offset(instruction, *operands[:2])
        elif instruction.callee == builtins.SAME_VIEWS:
            result = 1
        elif instruction.opcode in ("load", "store", "atomicrmw", "cmpxchg"):
            result = self._access(instruction, operands)
        elif instruction.result:
            result = result_of(instruction, operands)
        if result is not None and instruction.result:
            self._values[instruction.result] = result
        return result is not None

    def _answer(self, query: str, dimension: int) -> int | Unknown:
        launch = self._tracer.launch
        own = self._item[dimension] if dimension < len(self._item) else 0
        whole, group = launch.global_size[dimension], launch.local_size[dimension] or 1
        answers = {
            **{"global_id": own, "local_id": own % group, "group_id": own // group},
            **{"global_size": whole, "local_size": group, "group_count": whole // group},
        }
        return answers.get(query, Unknown())

    def _access(self, instruction: Instruction, operands: list[Known | Unknown]) -> Unknown:
        stores = instruction.opcode == "store"
        access, place = self._tracer.survey.memory.accesses.get(instruction), operands[stores]
        known = place if isinstance(place, Pointer) else None
        loaded = Unknown(list(_unknowns(operands)), loaded_from=known)
        if access and access.writes and self._tracer.shows(access) and not self._is_trial:
            for operand in loaded.sources:
                operand.use()
        if access and known and not self._may_be_ordered:
            value = operands[0] if stores else loaded
            self.events.append(Event(access, known, value, self._item, len(self.barriers)))
        return loaded


def _unknowns(values: list[Known | Unknown]) -> Iterator[Unknown]:
    return (value for value in values if isinstance(value, Unknown))


def _offset(
    call: Instruction, index: Known | Unknown, extent: Known | Unknown
) -> int | Unknown | None:
    """None if it is out of bounds."""
    if not isinstance(index, int) or not isinstance(extent, int):
        return Unknown(list(_unknowns([index, extent])))
    index = signed(index, 64)
    index += extent if index < 0 and wraps(call) else 0
    return index if 0 <= index < extent else None
