"""One way round a loop, as a work-item would go it again and again if no other ran."""

import functools
import operator
from collections.abc import Iterator, Sequence

from .. import builtins
from ..attributes import AtomicOperation, Relation
from ..model import FALSE, TRUE, Function, Instruction, Value
from .cfg import Loop
from .places import Places

_SAME_BITS = ("bitcast", "freeze", "addrspacecast")
_LEAVE_THEIR_OPERAND = (AtomicOperation.XCHG, AtomicOperation.OR, AtomicOperation.AND)
_SIGNS = {AtomicOperation.ADD: 1, AtomicOperation.SUB: -1}
_FOLDS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


class LoneRound:
    """`way` is its blocks, from the header on. The loops in `inner` count as a whole.

    A value *moves* if it may be another in every round.
    """

    def __init__(
        self, function: Function, way: list[str], loop: Loop, inner: Sequence[Loop], places: Places
    ) -> None:
        self._blocks, self._way, self._loop, self._places = function.blocks, way, loop, places
        self._inner = {label for each in inner if each.header in way for label in each.body}
        whole = [i for label in loop.body for i in self._blocks[label].instructions]
        self._definitions = {i.result: i for i in whole if i.result}
        # Past a barrier, the ways of the other work-items matter too.
        is_together = any(i.calls(builtins.BARRIER) or i.calls(builtins.SUB_GROUP) for i in whole)
        labels = [*way, *sorted((loop.body if is_together else self._inner) - set(way))]
        self._run = [i for label in labels for i in self._blocks[label].instructions]
        self._passed_on: list[Instruction] = []
        """If the group only looks at global memory: the atomics that one may tell the rest of."""
        if is_together and not any(places.writes(i) and places.is_global(i) for i in whole):
            self._passed_on = [i for i in self._run if i.is_atomic_access and places.is_global(i)]

        inner_headers = {each.header for each in inner}
        self._chosen: dict[Value | None, Value] = {}
        self._next: dict[Value | None, Value] = {}
        for source, label in zip([way[-1], *way], way, strict=False):
            for phi in self._blocks[label].phis if label not in inner_headers else ():
                given = phi.operands[phi.labels.index(source)]
                (self._next if label == loop.header else self._chosen)[phi.result] = given
        self._facts = {
            condition: taken == branch.labels[0] for _, branch, condition, taken in self._branches()
        }
        self._constant = functools.cache(self._constant_of)

    def awaited(self) -> list[Instruction]:
        """The atomics that keep it on this way for ever; none if it would leave the way."""
        if any(self._is_retried(i) for i in self._run if i.opcode == "cmpxchg"):
            return []
        reads = []
        for label, branch, condition, taken in self._branches():
            if self._constant(condition) == (taken != branch.labels[0]):
                return []
            sources = self._sources([condition])
            if not any(map(self._moves, sources)):
                reads += [source for source in sources if source.is_atomic_access]
            elif self._can_avoid_way(label):
                return []
        return reads

    def _branches(self) -> Iterator[tuple[str, Instruction, Value, str]]:
        for label, taken in zip(self._way, [*self._way[1:], self._way[0]], strict=True):
            branch = self._blocks[label].terminator
            leaves = not self._loop.body.issuperset(branch.labels)
            if len(set(branch.labels)) == 2 and (leaves or label not in self._inner):
                yield label, branch, branch.operands[0], taken

    def _can_avoid_way(self, branching: str) -> bool:
        """Whether the branch's other side may leave the loop, or go round it in another way."""
        rest = self._way[self._way.index(branching) + 1 :]
        seen, pending = set(rest), [branching]
        while pending:
            for label in set(self._blocks[pending.pop()].successors) - seen:
                if label not in self._loop.body or label == self._loop.header:
                    return True
                seen.add(label)
                pending.append(label)
        return False

    # Values

    def _resolved(self, value: Value, *, across_rounds: bool = False) -> Value:
        """Past what only hands it on."""
        seen = set()
        while value not in seen and (definition := self._definitions.get(value)):
            seen.add(value)
            if definition.opcode in _SAME_BITS:
                value = definition.operands[0]
            elif definition.opcode == "select":
                holds = self._truth(definition.operands[0])
                value = value if holds is None else definition.operands[1 if holds else 2]
            elif across_rounds and definition.opcode == "load" and not definition.atomicity:
                value = self._last_stored(definition) or value
            else:
                value = (
                    self._chosen.get(value) or (across_rounds and self._next.get(value)) or value
                )
        return value

    def _last_stored(self, load: Instruction) -> Value | None:
        position = self._run.index(load) if load in self._run else 0
        for store in reversed(self._run[position:] + self._run[:position]):
            if store.opcode == "store" and store.operands[1] == load.operands[0]:
                return store.operands[0]
        return None

    def _truth(self, condition: Value) -> int | None:
        return self._facts.get(condition, self._constant(condition))

    def _constant_of(self, value: Value, depth: int = 0) -> int | None:
        """What it settles at, once exchanges find their own values and compare-exchanges fail."""
        if value in (TRUE, FALSE):
            return value == TRUE
        if (definition := self._definitions.get(value)) is None or depth > len(self._run):
            return value.integer

        def of(operand: Value) -> int | None:
            return self._facts.get(operand, self._constant(operand, depth + 1))

        operands = definition.operands
        if given := self._chosen.get(value) or self._next.get(value):
            return of(given)
        if definition.opcode in (*_SAME_BITS, "zext"):
            return of(operands[0])
        if definition.operation in _LEAVE_THEIR_OPERAND and not self._moves(definition):
            return of(operands[1])
        if definition.opcode == "extractvalue":
            return False if definition.indices == (1,) and self._exchange_of(value) else None
        if definition.opcode == "select":
            holds = of(operands[0])
            return None if holds is None else of(operands[1 if holds else 2])
        if definition.opcode == "icmp" and self._tests_exchange(definition):
            return definition.int_predicate.relation is Relation.NE
        if definition.opcode not in ("icmp", *_FOLDS):
            return None
        left, right = map(of, operands)
        if left is None or right is None:
            return None
        if definition.opcode in _FOLDS:
            return _FOLDS[definition.opcode](left, right)
        if not definition.int_predicate.is_signed:
            left, right = left % 2**64, right % 2**64
        return getattr(operator, definition.int_predicate.relation)(left, right)

    def _tests_exchange(self, test: Instruction) -> bool:
        """Whether it compares what a compare-exchange has found with what that expected."""
        return test.int_predicate.relation.is_equality and any(
            (exchange := self._exchange_of(found)) and exchange.operands[1] == expected
            for found, expected in (test.operands, test.operands[::-1])
        )

    def _exchange_of(self, value: Value) -> Instruction | None:
        """The compare-exchange of which it is a result."""
        part = self._definitions.get(value)
        whole = part and part.opcode == "extractvalue" and self._definitions.get(part.operands[0])
        return whole if whole and whole.opcode == "cmpxchg" else None

    def _is_retried(self, exchange: Instruction) -> bool:
        """Whether it expects what it has last seen there, and so would succeed."""
        expected = self._resolved(exchange.operands[1], across_rounds=True)
        origins = self._places.origins(exchange)
        looks = [i for i in self._run if i.opcode == "load" and self._places.origins(i) & origins]
        if self._exchange_of(expected) or any(look.result == expected for look in looks):
            return True
        # As when roots of trees are linked: it has compared what it saw with what it expects.
        is_derived = any(source in looks for source in self._sources([expected]))
        return bool(looks) and not is_derived

    # What moves

    def _sources(self, values: list[Value]) -> list[Instruction]:
        """The loop's instructions on which these depend, in this round or an earlier one."""
        found: dict[Instruction, None] = {}
        pending = list(values)
        while pending:
            value = pending.pop()
            if (definition := self._definitions.get(value)) is None or definition in found:
                continue
            found[definition] = None
            if given := self._chosen.get(value) or self._next.get(value):
                pending.append(given)
            elif definition.opcode == "cmpxchg":
                pointer, expected, _ = definition.operands
                pending += [pointer, self._resolved(expected, across_rounds=True)]
            else:
                pending += definition.operands
            if self._is_from_group(definition):
                pending += [atomic.result for atomic in self._passed_on if atomic.result]
        return list(found)

    def _is_from_group(self, instruction: Instruction) -> bool:
        is_shared_load = instruction.opcode == "load" and not self._places.is_global(instruction)
        return is_shared_load or instruction.calls(builtins.SUB_GROUP)

    def _moves(self, source: Instruction) -> bool:
        """Of its own accord, whatever its operands do."""
        if source.result and (following := self._next.get(source.result)):
            return source in self._sources([following]) and not self._may_stay(source, following)
        if self._passed_on and self._is_from_group(source):
            return False
        if source.opcode == "atomicrmw":
            return not self._has_no_net_effect(source)
        if source.opcode in ("load", "cmpxchg"):
            # A compare-exchange that is not retried fails, and so writes nothing.
            return self._places.is_written(source, (i for i in self._run if i.opcode != "cmpxchg"))
        return source.calls(builtins.SUB_GROUP)

    def _has_no_net_effect(self, update: Instruction) -> bool:
        writers = [i for i in self._run if self._places.is_written(update, [i])]
        if update.operation in _LEAVE_THEIR_OPERAND:
            return writers == [update]
        total = 0
        for writer in writers:
            if writer.operation not in _SIGNS or (amount := writer.operands[1].integer) is None:
                return False
            total += _SIGNS[writer.operation] * amount
        return total == 0

    def _may_stay(self, phi: Instruction, following: Value) -> bool:
        """Whether the phi keeps its value, at least while some atomic does."""
        if (value := self._resolved(following)) == phi.result:
            return True
        if (step := self._definitions.get(value)) is None:
            return False
        if step.opcode == "select":
            condition, *arms = step.operands
        elif step.opcode in ("add", "sub"):
            ordered = [step.operands, *[step.operands[::-1]] * (step.opcode == "add")]
            widened = [(a, d) for a, b in ordered if (d := self._definitions.get(b))]
            tests = [(d.operands[0], a) for a, d in widened if d.opcode in ("zext", "sext")]
            if not tests or tests[0][0].type.bits > 1 or self._truth(tests[0][0]):
                return False
            condition, *arms = tests[0]
        else:
            return False
        is_awaited = any(source.is_atomic_access for source in self._sources([condition]))
        return is_awaited and any(self._may_stay(phi, arm) for arm in arms)
