"""Assignments to fields. An object is a value, so its variable is set to a changed copy.

A function that changes a parameter returns the new value with its result, and the caller sets its
own variable to that. `sharing` makes sure that no other name could tell the difference.
"""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar

from numba.core import analysis, ir, types
from numba.core.errors import TypingError

from ...ir.source_lines import SourceLocation, refusal
from ...types.classes import class_of, held
from ..statements import Statements, definition_of, operation_of, reanalyse
from .class_typing import check_assignable
from .operations import Held, Pack, WithField
from .typed_copy import TypedCopy

RESULTS, NEW_VALUE = "$updated", "$new_value"  # how the names of some variables start


class Updated(tuple):
    """A function's result, and then the new value of each parameter that it changes."""

    _asdict = None
    positions: ClassVar[tuple[int, ...]]
    returned: ClassVar[int | None]
    """Which of the new values is the result, if one always is. The first member is then None."""
    names: ClassVar[tuple[str, ...]]
    location: ClassVar[SourceLocation]


@functools.cache
def _updated_class(positions: tuple, returned: int | None, names: tuple, location: Any) -> type:
    attributes = {
        "positions": positions,
        "returned": returned,
        "names": names,
        "location": location,
    }
    fields = tuple(f"member{n}" for n in range(1 + len(positions)))
    return type("Updated", (Updated,), {"_fields": fields, **attributes})


def updated_in(type_: types.Type | None) -> Any:
    class_ = getattr(type_, "instance_class", None)
    return (
        class_
        if isinstance(type_, types.BaseTuple) and issubclass(class_ or object, Updated)
        else None
    )


def refuse_updated_arguments(result: types.Type, kernel: str) -> None:
    """For a function whose caller cannot take the new values."""
    if updated := updated_in(result):
        name = updated.names[0]
        raise refusal(
            f"{kernel}: this line changes a field of the argument '{name}', which is read-only: "
            f"keep what changes in an array, or work on a copy, "
            f"as in mine = dataclasses.replace({name})",
            [updated.location],
        )


@dataclass(frozen=True)
class Place:
    """A variable, and the fields that lead from it to an object."""

    root: ir.Var
    path: tuple[str, ...] = ()

    def is_apart_from(self, other: "Place") -> bool:
        """Whether they are different fields of one variable."""
        is_same = map(str.__eq__, self.path, other.path)
        return self.root.name == other.root.name and not all(is_same)


def place_of(function: Any, typed: TypedCopy, statement: Any, variable: ir.Var) -> Place:
    """Where the object in one of a statement's temporaries came from, if it is still there."""
    blocks = function.blocks
    graph = analysis.compute_cfg_from_blocks(blocks)

    def search(labels: tuple, before: list, place: Place, changed: frozenset) -> Place:
        for earlier in reversed(before):
            if not place.root.is_temp:
                return place
            if not isinstance(earlier, ir.Assign):
                continue
            if earlier.target.name != place.root.name:
                changed |= {earlier.target.name}
                continue
            source, step = _source_of(earlier, typed)
            if source is None or source.name in changed:
                return place
            place = Place(source, step + place.path)
        sources = [label for label, _ in graph.predecessors(labels[-1])]
        if not place.root.is_temp or not sources or set(sources) & set(labels):
            return place
        found = [search((*labels, n), blocks[n].body, place, changed) for n in sources]
        is_one = len({(each.root.name, each.path) for each in found}) == 1
        return found[0] if is_one else place

    label, position = next(
        (label, position)
        for label, block in blocks.items()
        for position, each in enumerate(block.body)
        if each is statement
    )
    return search((label,), blocks[label].body[:position], Place(variable), frozenset())


def _source_of(statement: ir.Assign, typed: TypedCopy) -> tuple[ir.Var | None, tuple[str, ...]]:
    """The variable whose object, or whose object's field, a statement takes."""
    value = statement.value
    if operation_of(value) == "getattr":
        owner = held(typed.type_of(statement, value.value))
        is_field = class_of(owner) is not None and value.attr in owner.fields
        return value.value if is_field else None, (value.attr,)
    if (
        operation_of(value) == "call"
        and typed.type_of(statement, value.func) == Held()._numba_type_
    ):
        return value.args[0], ()
    return value if isinstance(value, ir.Var) else None, ()


class Updates:
    def __init__(self, function: Any, typed: TypedCopy) -> None:
        self._function, self._typed = function, typed
        self._unchanged: dict[str, Place] = {}
        """The variables that hold the very object which is at some place."""

    def rewrite(self, statement: Any, new: Statements) -> bool:
        """Adds what stands for a statement, if it changes an object."""
        if isinstance(statement, ir.SetAttr):
            return self._assignment(statement, new)
        is_call = isinstance(statement, ir.Assign) and operation_of(statement.value) == "call"
        if not is_call or statement.target.name.startswith(RESULTS):
            return False
        callee = self._typed.type_of(statement, statement.value.func)
        updated = updated_in(self._typed.result_of(statement))
        if updated and isinstance(callee, types.Dispatcher):
            self._call(statement, callee.dispatcher, updated, new)
        return bool(updated) and isinstance(callee, types.Dispatcher)

    def _place(self, statement: Any, variable: ir.Var) -> Place:
        return place_of(self._function, self._typed, statement, variable)

    def _assignment(self, statement: ir.SetAttr, new: Statements) -> bool:
        owner = held(self._typed.type_of(statement, statement.target))
        if (class_ := class_of(owner)) is None:
            return False
        try:
            check_assignable(class_, owner, statement.attr)
        except TypingError:
            return False  # it has a setter, or inference will report it
        place = self._place(statement, statement.target)
        place = Place(place.root, (*place.path, str(statement.attr)))
        stored = definition_of(self._function, statement.value)
        if operation_of(stored) == "inplace_binop":
            operand = self._typed.types_of(stored.lhs.name)
            if not operand or None in operand or any(class_of(held(type_)) for type_ in operand):
                return False  # it may turn out to be a call that changes the field itself
            if isinstance(operand[0], types.Array):
                self._unchanged[statement.value.name] = self._place(statement, stored.lhs)
        if self._unchanged.get(statement.value.name) != place:
            new.call(
                WithField(place.path, True),
                [place.root, statement.value, statement.target],
                place.root,
            )
        return True

    def _call(self, statement: ir.Assign, callee: Any, updated: Any, new: Statements) -> None:
        call = statement.value
        if call.vararg:
            raise TypingError(
                f"{callee.__name__} changes an argument, so write the arguments out, with no *",
                call.loc,
            )
        operands = operands_by_position(callee, call)
        places = [
            self._place(statement, operands[p]) if p in operands else None
            for p in updated.positions
        ]
        if None in places:
            raise TypingError(f"{callee.__name__} changes a default value: pass it one", call.loc)
        results = new.assign(call, new.scope.redefine(RESULTS, call.loc))
        values = [
            new.member(results, position, new.scope.redefine(NEW_VALUE, call.loc))
            for position in range(1 + len(places))
        ]
        for place, value in zip(filter(None, places), values[1:], strict=True):
            if place.path:
                new.call(WithField(place.path, False), [place.root, value], place.root)
            else:
                new.assign(value, place.root)
        if updated.returned is None:
            new.assign(values[0], statement.target)
        else:
            new.assign(values[1 + updated.returned], statement.target)
            self._unchanged[statement.target.name] = places[updated.returned]


def operands_by_position(callee: Any, call: ir.Expr) -> dict[int, ir.Var]:
    """Without those that go to `*args`."""
    parameters = callee._compiler.pysig.parameters
    bound = callee._compiler.pysig.bind(*call.args, **dict(call.kws)).arguments
    given = ((position, bound.get(name)) for position, name in enumerate(parameters))
    return {position: operand for position, operand in given if isinstance(operand, ir.Var)}


def return_updated(function: Any, changed: dict[str, tuple[int, ir.Loc]]) -> None:
    """`changed` has the variables of the parameters, with their positions and a line for each."""
    names, exits = (
        list(changed),
        [b for b in function.blocks.values() if isinstance(b.terminator, ir.Return)],
    )
    results = [definition_of(function, block.terminator.value).value for block in exits]
    is_one = len({result.name for result in results}) == 1 and results[0].name in changed
    class_ = _updated_class(
        tuple(position for position, _ in changed.values()),
        names.index(results[0].name) if is_one else None,
        tuple(names),
        SourceLocation.of(function.func_id.func, changed[names[0]][1]),
    )
    for block, result in zip(exits, results, strict=True):
        cast = block.find_variable_assignment(block.terminator.value.name)
        new = Statements(block.scope, block.terminator.loc)
        members = [new.constant(None) if is_one else result, *map(new.variable, names)]
        packed = new.call(Pack(class_), members, new.scope.redefine(RESULTS, new.location))
        returned = new.assign(
            ir.Expr.cast(packed, new.location), new.scope.redefine(RESULTS, new.location)
        )
        block.body = [
            *(s for s in block.body[:-1] if s is not cast),
            *new,
            ir.Return(returned, new.location),
        ]
    reanalyse(function)
