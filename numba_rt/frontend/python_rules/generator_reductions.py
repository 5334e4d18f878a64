"""`sum`, `min`, `max`, `any` and `all` of a generator expression, as a loop."""

import operator
from dataclasses import dataclass
from typing import Any

from numba.core import ir
from numba.core.errors import TypingError

from ..statements import (
    Statements,
    all_statements,
    names_read,
    new_label,
    operation_of,
    value_of,
)

_REDUCERS = (sum, min, max, any, all)
_KEYWORDS: dict[object, str] = {sum: "start", min: "default", max: "default"}
_UNSUPPORTED = (
    "a generator can only be passed straight to sum, min, max, any or all, and with no key=; "
    "otherwise write a loop"
)


@dataclass(frozen=True)
class Reducer:
    function: Any
    extra: list[ir.Var]
    """Its start or its default, if it is given one."""

    def absorb(self, generator: Any) -> None:
        """Makes a generator's IR return the result. `extra` follows its own arguments."""
        entry = generator.blocks[min(generator.blocks)]
        total, is_set = (ir.Var(entry.scope, name, entry.loc) for name in ("$total", "$has_total"))
        new = Statements(entry.scope, entry.loc)
        if self.extra:
            new.assign(ir.Arg("extra", generator.arg_count, entry.loc), total)
        elif self.function not in (min, max):
            new.constant({sum: 0, any: False, all: True}[self.function], total)
        new.constant(False, is_set)
        entry.body[:0] = new

        def block(statements: list) -> int:
            label = new_label(generator)
            generator.blocks[label] = ir.Block(entry.scope, entry.loc)
            generator.blocks[label].body = statements
            return label

        pending = list(generator.blocks.values())
        end = self._end(block, Statements(entry.scope, entry.loc), total, is_set)
        while pending:
            body = (current := pending.pop()).body
            yields = [s for s in body if isinstance(getattr(s, "value", None), ir.Yield)]
            if not yields:
                body[-1] = ir.Jump(end, entry.loc) if isinstance(body[-1], ir.Return) else body[-1]
                continue
            position, new = body.index(yields[0]), Statements(entry.scope, yields[0].loc)
            new.constant(None, yields[0].target)
            rest = block([*new, *body[position + 1 :]])
            pending.append(generator.blocks[rest])
            step = self._step(block, yields[0], total, is_set, (rest, end))
            current.body = [*body[:position], *step]

    def _end(self, block: Any, new: Statements, total: ir.Var, is_set: ir.Var) -> int:
        location = new.location
        end = block([ir.Return(total, location)])
        if self.extra or self.function not in (min, max):
            return end
        message = f"{self.function.__name__}() arg is an empty sequence"
        empty = block([ir.StaticRaise(ValueError, (message,), location)])
        return block([ir.Branch(is_set, end, empty, location)])

    def _step(
        self, block: Any, yielding: ir.Assign, total: ir.Var, is_set: ir.Var, ways: tuple[int, int]
    ) -> list:
        """What stands for a `yield`. The ways are to the next statement, and to the end."""
        (rest, end), value, location = ways, yielding.value.value, yielding.loc
        new, taking, comparing = (Statements(total.scope, location) for _ in range(3))
        if self.function is sum:
            new.assign(ir.Expr.binop(operator.add, total, value, location), total)
            return [*new, ir.Jump(rest, location)]
        if self.function in (any, all):
            taking.constant(self.function is any, total)
            targets = [block([*taking, ir.Jump(end, location)]), rest]
            truth = new.call(bool, [value])
            return [
                *new,
                ir.Branch(truth, *targets[:: 1 if self.function is any else -1], location),
            ]
        taking.assign(value, total)
        taking.constant(True, is_set)
        take = block([*taking, ir.Jump(rest, location)])
        beats = operator.lt if self.function is min else operator.gt
        wins = comparing.assign(ir.Expr.binop(beats, value, total, location))
        compare = block([*comparing, ir.Branch(wins, take, rest, location)])
        return [ir.Branch(is_set, compare, take, location)]


def take_reducer(function: Any, block: ir.Block, position: int) -> tuple[int, Reducer]:
    """The call of a generator at that position replaces the call that reduces it.

    Gives its new position. Raises TypingError if there is no such call.
    """
    making = block.body[position]
    name = making.target.name
    readers = [statement for statement in all_statements(function) if name in names_read(statement)]
    call: Any = getattr(readers[0], "value", None) if len(readers) == 1 else None
    is_call = operation_of(call) == "call" and call.args and not call.vararg
    is_call = is_call and readers[0] in block.body
    reducer = value_of(function, call.func) if is_call else None
    if not any(reducer is known for known in _REDUCERS) or not making.target.is_temp:
        raise TypingError(_UNSUPPORTED, making.loc)
    first, extra = call.args[0], [*call.args[1:], *dict(call.kws).values()]
    is_known = set(dict(call.kws)) <= {_KEYWORDS.get(reducer)} and len(extra) < 2
    if first.name != name or not is_known or len(call.args) > 1 + (reducer is sum):
        raise TypingError(_UNSUPPORTED, making.loc)
    readers[0].value = making.value
    del block.body[position]
    return block.body.index(readers[0]), Reducer(reducer, extra)
