"""Finds the updates that commute, such as `a[k] += v` and `if v > a[k]: a[k] = v`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ... import builtins
from ...model import Instruction, Value
from .accesses import Access, synchronises
from .families import Classifier, Family, Old, Step, Term, is_complex_product, steps_of
from .numbering import inputs_of
from .survey import Survey

_MAX_DEPTH = 40


@dataclass(frozen=True, eq=False)
class Update:
    family: Family
    stores: tuple[Access, ...]
    """One, or those of a complex number's two parts."""
    terms: tuple[Term, ...]
    """What each stores. The values in them are at hand in front of the last store."""
    loads: tuple[Access, ...]
    """Of the old value, which serve nothing else but to decide branches."""
    crossed: tuple[Access, ...]
    """Stores between a load and the last store. It is an update only if they miss its element."""


def find_updates(survey: Survey) -> list[Update]:
    plain = [access for access in survey.memory.accesses.values() if not access.is_atomic]
    read = {access.arrays for access in plain if not access.writes}
    stores = [access for access in plain if access.writes and access.arrays in read]
    if not stores:
        return []
    loaded = {survey.address(a) for a in plain if not a.writes and a.arrays & survey.memory.written}
    stores = [store for store in stores if survey.address(store) in loaded]
    updates, previous = [], None
    for store in stores:
        update = _Reading(survey, [store]).update()
        if not update and previous and _are_parts(survey, previous, store):
            update = _Reading(survey, [previous, store]).update()
        updates += [update] if update else []
        previous = None if update else store
    return updates


def _are_parts(survey: Survey, real: Access, imaginary: Access) -> bool:
    first, second = survey.address(real), survey.address(imaginary)
    is_next = (
        first.base == second.base and (second.offset - first.offset).constant == real.type.size
    )
    step = survey.definitions.get(imaginary.pointer)
    return (
        is_next
        and real.type == imaginary.type
        and real.label == imaginary.label
        and bool(step and step.operands[0] == real.pointer)
    )


class _Reading:
    """Takes the stored values apart, down to the loads of the same addresses."""

    def __init__(self, survey: Survey, stores: Sequence[Access]) -> None:
        self._survey, self._stores, self._last = survey, tuple(stores), stores[-1]
        self._parts = {(survey.address(store), store.type): n for n, store in enumerate(stores)}
        self._terms: dict[Value, Term] = {}
        self._loads: dict[Value, Access] = {}
        self._branches: list[Instruction] = []

    def update(self) -> Update | None:
        terms = tuple(self._term(store.instruction.operands[0]) for store in self._stores)
        classifier = Classifier(self._survey.numbers)
        if len(terms) == 2:
            family = Family.PRODUCT if is_complex_product(*terms) else None
        elif isinstance(terms[0], Value):
            return self._guarded(classifier, terms[0])
        else:
            family = classifier.family(terms[0])
        if family in (None, Family.UNCHANGED) or not self._serves_only_this():
            return None
        return self._checked(family, terms)

    def _guarded(self, classifier: Classifier, stored: Value) -> Update | None:
        """A store that runs only if its value passes the old one."""
        for condition, outcome in reversed(
            self._survey.prover.conditions.in_block(self._last.label)
        ):
            self._terms, self._loads = {}, {}
            if isinstance(test := self._term(condition), Step):
                arms = (stored, Old()) if outcome else (Old(), stored)
                term = Step(Instruction("select", stored, []), (test, *arms))
                if (family := classifier.family(term)) in (Family.LEAST, Family.GREATEST):
                    return self._checked(family, (term,))
        return None

    def _checked(self, family: Family | None, terms: tuple[Term, ...]) -> Update | None:
        conditions, label = self._survey.prover.conditions, self._last.label
        given = [v for step in steps_of(*terms) for v in step.operands if isinstance(v, Value)]
        homes = (conditions.homes.get(value, label) for value in given)
        if not all(conditions.dominators.dominates(home, label) for home in homes):
            return None
        loads, crossed = tuple(self._loads.values()), dict[Access, None]()
        for stores in map(self._crossed, loads):
            if stores is None:
                return None
            crossed |= dict.fromkeys(stores)
        return Update(family, self._stores, terms, loads, tuple(crossed)) if family else None

    def _term(self, value: Value, depth: int = _MAX_DEPTH) -> Term:
        if value not in self._terms:
            self._terms[value] = value
            if depth and (definition := self._survey.definitions.get(value)):
                self._terms[value] = self._dependent(value, definition, depth) or value
        return self._terms[value]

    def _dependent(self, value: Value, definition: Instruction, depth: int) -> Term | None:
        survey = self._survey
        if (load := survey.memory.accesses.get(definition)) and not load.is_atomic:
            if (part := self._parts.get((survey.address(load), load.type))) is None:
                return self._of_either(value, load, depth)
            self._loads[value] = load
            return Old(part)
        branch = None
        if definition.opcode == "phi" and (choice := self._as_choice(value, definition)):
            definition, branch = choice
        if inputs_of(definition) is None or definition.callee == builtins.INDEX:
            return None
        operands = [self._term(operand, depth - 1) for operand in definition.operands]
        if all(isinstance(operand, Value) for operand in operands):
            return None
        if branch:
            self._branches.append(branch)
            test, *arms = operands
            # In `old or v` only one way computes `v`. Once `old` is true it stays so, and the
            # phi will do for both.
            if not isinstance(test, Value) and all(isinstance(arm, Value) for arm in arms):
                operands[1:] = [value if arm in survey.definitions else arm for arm in arms]
        return Step(definition, tuple(map(self._at_hand, operands)))

    def _of_either(self, value: Value, load: Access, depth: int) -> Term | None:
        """LLVM makes one load of the two in `a[k] if a[k] > x[i] else x[i]`."""
        survey, phi = self._survey, self._survey.definitions.get(load.pointer)
        if not phi or phi.opcode != "phi" or not (choice := self._as_choice(load.pointer, phi)):
            return None
        (test, *pointers), arms = choice[0].operands, list[Term]()
        for pointer in pointers:
            part = self._parts.get((survey.positions.address(pointer), load.type))
            number = survey.numbers.loaded(pointer, load.type)
            if number is None or not (earlier := survey.numbers.value_in(number, load.label)):
                return None
            if part is None and not survey.memory.is_constant(survey.definitions[earlier]):
                return None
            arms.append(earlier if part is None else Old(part))
        if all(isinstance(arm, Value) for arm in arms):
            return None
        self._loads[value] = load
        self._branches.append(choice[1])
        return Step(Instruction("select", value, []), (self._term(test, depth - 1), *arms))

    def _at_hand(self, term: Term) -> Term:
        if not isinstance(term, Value):
            return term
        numbers, conditions = self._survey.numbers, self._survey.prover.conditions
        label = self._last.label
        if conditions.dominators.dominates(conditions.homes.get(term, label), label):
            return term
        return numbers.value_in(numbers[term], label) or term

    def _as_choice(self, value: Value, phi: Instruction) -> tuple[Instruction, Instruction] | None:
        """A select that equals the phi of an `if`, and the branch of that `if`."""
        conditions = self._survey.prover.conditions
        home, ways = conditions.homes[value], list(conditions.arrivals(phi))
        if len(ways) != 2 or conditions.is_in_header(value):
            return None
        branch = self._survey.function.blocks[conditions.dominators.parent(home)].terminator
        if branch.opcode != "br" or not branch.operands:
            return None
        test = conditions.original(branch.operands[0])
        arms = [
            given
            for outcome in (True, False)
            for given, source in ways
            if (test, outcome) in conditions.on_edge(source, home)
        ]
        choice = Instruction("select", value, [branch.operands[0], *arms])
        return (choice, branch) if len(arms) == 2 else None

    def _serves_only_this(self) -> bool:
        """A kernel that uses the old or the new value again could tell the updates' order."""
        dependent = {value for value, term in self._terms.items() if not isinstance(term, Value)}
        ends = [*self._branches, *(store.instruction for store in self._stores)]
        users = (user for value in dependent for user in self._survey.users[value])
        return all(user.result in dependent or user in ends for user in users)

    def _crossed(self, load: Access) -> list[Access] | None:
        """The stores that may change its element before the update's own store does.

        None if their addresses cannot tell whether the loaded value is still there.
        """
        survey, last, crossed = self._survey, self._last, []
        is_first = survey.prover.conditions.dominators.dominates(load.label, last.label)
        for other in survey.memory.between(load.instruction, last.instruction):
            if synchronises(other) or other is last.instruction:  # in a loop that the load is not
                return None
            written, store = survey.memory.writers.get(other), survey.memory.accesses.get(other)
            if written and store not in self._stores and self._may_change(load, store, written):
                runs_once = store and store.label in (last.label, is_first and load.label)
                if not store or not runs_once or self._gap(load, store) is not None:
                    return None
                crossed.append(store)
        return crossed

    def _may_change(self, load: Access, store: Access | None, written: frozenset[Value]) -> bool:
        survey = self._survey
        if written.isdisjoint(load.arrays):
            if load.is_local or (store and store.is_local):
                return False
            # Arguments may overlap. Only within one statement is that taken to be no concern.
            return survey.line_of(load) != survey.line_of(self._last)
        if store is None or (gap := self._gap(load, store)) is None:
            return True
        return -store.type.size < gap < load.type.size

    def _gap(self, load: Access, store: Access) -> int | None:
        """In bytes, if it is a constant."""
        ours, theirs = self._survey.address(load), self._survey.address(store)
        gap = self._survey.positions.with_literal_indices(theirs.offset - ours.offset).constant
        return gap if ours.base == theirs.base else None
