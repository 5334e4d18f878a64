"""Which variables may lead to the same object. A field can be assigned only where no other does.

The analysis runs once for each class. Its facts are pairs of variables that may hold one object of
that class, at any depth; a variable paired with itself may hold one twice.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from numba.core import analysis, ir, types
from numba.core.errors import TypingError

from ...types.classes import class_of, held, is_mutable, parts_of
from ..statements import assignments, names_read, operation_of, value_of
from .operations import WithField
from .typed_copy import TypedCopy
from .updates import NEW_VALUE, Place, operands_by_position, place_of

SUMMARY = "numba_rt_sharing"
"""In a compile result's metadata."""
_GLOBALS, _ITSELF = "#globals", "#itself"

Pairs = set[frozenset[str]]


@dataclass
class Summary:
    """What a caller must know of a function."""

    shared: dict[type, set[int | str]] = dataclasses.field(default_factory=dict)
    """For each class, the parameters, by position, with which the result may share an object."""
    changed: dict[int, set[type]] = dataclasses.field(default_factory=dict)
    """For each parameter, the classes of the objects in it whose fields are assigned."""


@dataclass(frozen=True)
class _Change:
    place: Place
    classes: frozenset[type]
    others: tuple[tuple[ir.Var, Place], ...] = ()
    """For a call, its other arguments."""


def _parameter(position: int) -> str:
    return f"#{position}"


class Sharing:
    def __init__(self, function: Any, typed: TypedCopy) -> None:
        self._function, self._typed = function, typed
        self._changes = {
            id(statement): changes
            for statement in assignments(function)
            if (changes := list(self._changes_of(statement)))
        }

    # What the function changes

    def _callee(self, statement: Any) -> tuple[Any, Summary | None]:
        callee = self._typed.type_of(statement, statement.value.func)
        signature = self._typed.signature_of(statement)
        if not isinstance(callee, types.Dispatcher) or signature is None:
            return None, None
        result = callee.dispatcher.overloads.get(tuple(signature.args))
        return callee.dispatcher, (getattr(result, "metadata", None) or {}).get(SUMMARY)

    def _changes_of(self, statement: ir.Assign) -> Iterator[_Change]:
        if operation_of(call := statement.value) != "call":
            return
        operation = value_of(self._function, call.func)
        if isinstance(operation, WithField) and operation.is_assignment:
            owner = held(self._typed.type_of(statement, call.args[0]))
            for name in operation.path[:-1] if class_of(owner) else ():
                owner = held(owner[owner.fields.index(name)])
            classes = [class_of(owner)] if class_of(owner) else self._classes()
            place = place_of(self._function, self._typed, statement, call.args[2])
            if place.root.name != call.args[0].name:  # it may have moved since the line read it
                raise TypingError("this line changes an object twice: write it as two", call.loc)
            yield _Change(place, frozenset(classes))
        callee, summary = self._callee(statement)
        for number, changed_classes in summary.changed.items() if summary else ():
            operands = operands_by_position(callee, call)
            changed = operands[number]
            others = [*call.args, *dict(call.kws).values()]
            others.remove(changed)
            places = tuple((v, place_of(self._function, self._typed, statement, v)) for v in others)
            place = place_of(self._function, self._typed, statement, changed)
            yield _Change(place, frozenset(changed_classes), places)

    def _classes(self) -> set[type]:
        results = map(self._typed.result_of, assignments(self._function))
        found = {class_of(part) for type_ in set(results) for part in parts_of(type_)}
        return {class_ for class_ in found if class_ and is_mutable(class_)}

    def changed_parameters(self) -> dict[str, tuple[int, ir.Loc]]:
        """By their variables. One that the user's code sets to another object is left out."""
        parameters, rebound = {}, set()
        places: dict[str, ir.Loc] = {}
        for statement in assignments(self._function):
            name = statement.target.name
            if isinstance(statement.value, ir.Arg):
                parameters[name] = statement.value.index
            elif not self._is_new_value(statement):
                rebound.add(name)
            for change in self._changes.get(id(statement), ()):
                places.setdefault(change.place.root.name, statement.loc)
        return {
            n: (p, places[n]) for n, p in parameters.items() if n in places and n not in rebound
        }

    def _is_new_value(self, statement: ir.Assign) -> bool:
        """Whether it sets a variable to what has become of its own object."""
        value = statement.value
        if operation_of(value) == "call":
            return isinstance(value_of(self._function, value.func), WithField)
        return isinstance(value, ir.Var) and value.name.startswith(NEW_VALUE)

    # The analysis

    def check(self, parameters: dict[str, tuple[int, ir.Loc]]) -> Summary:
        summary, changes = Summary(), [c for each in self._changes.values() for c in each]
        for change in changes:
            if (name := change.place.root.name) in parameters:
                summary.changed.setdefault(parameters[name][0], set()).update(change.classes)
        own = {name: _parameter(position) for name, (position, _) in parameters.items()}
        for class_ in self._classes().union(*(change.classes for change in changes)):
            summary.shared[class_] = set()
            for statement, pairs, live in self._facts(class_):
                for change in self._changes.get(id(statement), ()):
                    if class_ in change.classes:
                        self._require_alone(statement, change, pairs, live, own, class_)
                if isinstance(statement, ir.Return):
                    summary.shared[class_] |= _outside(pairs, statement.value.name)
        return summary

    def _count(self, name: str, class_: type) -> int:
        """How many such objects a variable may hold."""
        counts = (
            2 if type_ is None else sum(class_of(part) is class_ for part in parts_of(type_))
            for type_ in self._typed.types_of(name)
        )
        return max(counts, default=0)

    def _facts(self, class_: type) -> Iterator[tuple[Any, Pairs, set[str]]]:
        """Each statement, with the pairs before it and the variables that are read after it."""
        blocks = self._function.blocks
        entering: dict[int, Pairs] = {min(blocks): set()}
        pending = [min(blocks)]
        while pending:
            pairs = entering[label := pending.pop()]
            for statement in blocks[label].body:
                pairs = self._after(statement, pairs, class_)
            for successor in blocks[label].terminator.get_targets():
                if successor not in entering or not pairs <= entering[successor]:
                    entering[successor] = entering.get(successor, set()) | pairs
                    pending.append(successor)

        uses, graph = analysis.compute_use_defs(blocks), analysis.compute_cfg_from_blocks(blocks)
        live_in = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
        for label, pairs in entering.items():
            live = set().union(*(live_in[n] for n in blocks[label].terminator.get_targets()))
            lives = []
            for statement in reversed(blocks[label].body):
                live = live - {statement.target.name} if isinstance(statement, ir.Assign) else live
                lives.append(live)
                live = live | set(names_read(statement))
            for statement in blocks[label].body:
                yield statement, pairs, lives.pop()
                pairs = self._after(statement, pairs, class_)

    def _after(self, statement: Any, pairs: Pairs, class_: type) -> Pairs:
        if not isinstance(statement, ir.Assign):
            return pairs
        target = statement.target.name
        if not (count := self._count(target, class_)):
            return pairs
        sources, is_apart = self._sources(statement, class_)
        sources = [name for name in sources if name[0] == "#" or self._count(name, class_)]
        groups = [_partners(pairs, name) | {name} for name in sources if name != _ITSELF]
        related = set().union(*groups) - {target}
        is_twice = _ITSELF in sources or _GLOBALS in sources
        is_twice |= any(frozenset([name]) in pairs for name in sources)
        is_twice |= not is_apart and any(
            name in group for n, name in enumerate(sources) for group in groups[n + 1 :]
        )
        kept = {pair for pair in pairs if target not in pair}
        twice = {frozenset([target])} if is_twice and count > 1 else set()
        return kept | twice | {frozenset([target, name]) for name in related}

    def _sources(self, statement: ir.Assign, class_: type) -> tuple[list[str], bool]:
        """Where the value's objects come from, and whether no two of them can be the same."""
        value = statement.value
        if isinstance(value, ir.Arg):
            return [_parameter(value.index)], False
        if isinstance(value, ir.Global | ir.FreeVar):
            return [_GLOBALS], False
        if operation_of(value) != "call":
            return names_read(statement), False
        if isinstance(operation := value_of(self._function, value.func), WithField):
            return [variable.name for variable in value.args[:2]], not operation.is_assignment
        callee, summary = self._callee(statement)
        if callee is None and self._typed.result_of(statement) is not None:
            return names_read(statement), False
        if summary is None or class_ not in summary.shared:
            return [*names_read(statement), _GLOBALS], False
        shared = summary.shared[class_]
        operands = {} if value.vararg else operands_by_position(callee, value)
        positions = [source for source in shared if isinstance(source, int)]
        others = sorted(str(source) for source in shared if source not in positions)
        if any(position not in operands for position in positions):
            return [*names_read(statement), *others, _ITSELF], False
        return [*(operands[position].name for position in positions), *others], False

    def _require_alone(
        self, statement: Any, change: _Change, pairs: Pairs, live: set, own: dict, class_: type
    ) -> None:
        root = change.place.root.name
        partners = _partners(pairs, root) - {root, own.get(root)}
        rivals = {name for name in partners if name in live or name[0] == "#"}
        for variable, place in change.others:
            shares = variable.name in partners or variable.name == root
            if shares and not place.is_apart_from(change.place):
                rivals.add(place.root.name)
        if frozenset([root]) in pairs:
            rivals.add(_ITSELF)
        if rivals:
            raise TypingError(_message(class_, root, min(rivals, key=_is_unnamed)), statement.loc)


def _is_unnamed(name: str) -> tuple[bool, bool, str]:
    return name[0] == "$", name[0] == "#", name


def _partners(pairs: Pairs, name: str) -> set[str]:
    return {other for pair in pairs if name in pair for other in pair}


def _outside(pairs: Pairs, name: str) -> set[int | str]:
    sources = {other for other in _partners(pairs, name) if other[0] == "#"}
    found: set[int | str] = {s if s == _GLOBALS else int(s[1:]) for s in sources}
    return found | ({_ITSELF} if frozenset([name]) in pairs else set())


def _message(class_: type, root: str, rival: str) -> str:
    if rival in (_ITSELF, root):
        other = "be there twice"
    elif rival == _GLOBALS:
        other = "be a global"
    elif rival[0] == "#":
        other = "come from outside this function or loop"
    else:
        other = (
            "have another name"
            if rival[0] == "$"
            else f"be reached by '{rival.partition('.')[0]}' too"
        )
    return (
        f"this line changes a {class_.__name__} that may {other}, which a kernel cannot follow: "
        "change a copy, as in mine = dataclasses.replace(it), or make a new object"
    )
