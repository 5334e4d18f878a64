"""The limits that a kernel's branches set on its work-item ids."""

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..ir import builtins
from ..ir.attributes import IntPredicate, Relation
from ..ir.model import FALSE, TRUE, Function, Instruction, Value

ID_QUERIES = ("global_id", "group_id")

_COPIES = ("sext", "zext", "trunc", "freeze")
_RISING_WITH_ANY = (*_COPIES, "add", "or", "mul", "phi", "select")
_RISING_WITH_FIRST = ("sub", "shl", "lshr", "ashr", "sdiv", "udiv")
_OPERATIONS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(_COPIES, int),
    **dict.fromkeys(("smax", "umax"), max),
    **dict.fromkeys(("sdiv", "udiv"), lambda a, b: a // (b or 1)),
    **dict.fromkeys(("lshr", "ashr"), lambda a, b: a >> b % 64),
    "shl": lambda a, b: a << b % 64,
    IntPredicate.SLT: operator.lt,
    IntPredicate.SGT: operator.gt,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


class _Guard(NamedTuple):
    """`scale * id + offset < limit`, for the id of one dimension."""

    dimension: int
    limit: Value
    scale: int
    offset: int


class Guards:
    def __init__(self, function: Function) -> None:
        self._parameters, self._definitions = function.parameters, function.definitions()
        self._entry = function.entry.label
        self._edges = {label: self._exits(b.terminator) for label, b in function.blocks.items()}

    def reached(self, dimension: int, id_: int, numbers: dict[int, int]) -> set[str]:
        """The blocks that no guard keeps this id from. `numbers` has the parameters by position."""
        known: dict[Value, int | None] = {self._parameters[i]: n for i, n in numbers.items()}

        def passes(guard: _Guard) -> bool:
            limit = self._evaluate(guard.limit, known) if guard.dimension == dimension else None
            return limit is None or guard.scale * id_ + guard.offset < limit

        seen, pending = {self._entry}, [self._entry]
        while pending:
            for target, guards in self._edges[pending.pop()]:
                if target not in seen and all(map(passes, guards)):
                    seen.add(target)
                    pending.append(target)
        return seen

    def _exits(self, end: Instruction) -> list[tuple[str, list[_Guard]]]:
        if end.opcode != "br" or not end.operands:
            return [(target, []) for target in end.labels]
        arms = zip(end.labels, (True, False), strict=True)
        return [(to, list(self._implied(end.operands[0], is_true=arm))) for to, arm in arms]

    def _evaluate(self, value: Value, known: dict[Value, int | None]) -> int | None:
        if value not in known:
            made = self._definitions.get(value)
            known[value] = self._result(made, known) if made else value.integer
        return known[value]

    def _result(self, made: Instruction, known: dict[Value, int | None]) -> int | None:
        if made.opcode == "select":  # as in a `range` whose step may have either sign
            test = self._evaluate(made.operands[0], known)
            return None if test is None else self._evaluate(made.operands[1 if test else 2], known)
        name = made.predicate or builtins.math_function(made) or made.opcode
        if name not in (*_OPERATIONS, "smin", "umin"):
            return None
        operands = [self._evaluate(operand, known) for operand in made.operands]
        if name == "sub":  # in `n - k`, a loop's k only lowers the limit
            operands[1] = operands[1] or 0
        if name in ("smin", "umin"):  # either operand is a limit
            return min((operand for operand in operands if operand is not None), default=None)
        return None if None in operands else _OPERATIONS[name](*operands)

    def _implied(self, condition: Value, *, is_true: bool) -> Iterator[_Guard]:
        if (made := self._definitions.get(condition)) is None:
            return
        if made.opcode == "icmp":
            relation = (made.int_predicate if is_true else made.int_predicate.negated).relation
            if relation is Relation.EQ:
                for low, high in itertools.permutations(made.operands):
                    yield from self._below(low, high, is_strict=False)
            elif relation is not Relation.NE:
                low, high = made.operands[:: 1 if relation.is_less else -1]
                yield from self._below(low, high, is_strict=relation.is_strict)
        elif made.opcode == "xor" and made.operands[1] == TRUE:
            yield from self._implied(made.operands[0], is_true=not is_true)
        else:
            for part in _alike(made, is_true=is_true):
                yield from self._implied(part, is_true=is_true)

    def _below(self, low: Value, limit: Value, *, is_strict: bool) -> Iterator[_Guard]:
        counter, difference = self._definitions.get(low), self._definitions.get(limit)
        if counter and counter.opcode == "phi" and difference and difference.opcode == "sub":
            whole, part = difference.operands  # LLVM makes `k < n - i` of `i < n - k`
            yield from self._below(part, whole, is_strict=is_strict)
        scale, offset = 1, 0 if is_strict else -1
        while (made := self._definitions.get(low)) and made.opcode in ("add", "or", "mul", "shl"):
            if (constant := made.operands[1].integer) is None:
                break
            if made.opcode in ("mul", "shl"):
                scale *= constant if made.opcode == "mul" else 1 << constant
            elif constant > 0 or not limit.is_local:  # `i - 1 < len(x)` is the guard of `x[i - 1]`
                offset += scale * constant
            low = made.operands[0]
        if scale > 0:
            yield from (_Guard(d, limit, scale, offset) for d in self._rising_with(low))

    def _rising_with(self, value: Value) -> Iterator[int]:
        """The dimensions with whose ids it grows."""
        seen, pending = set(), [value]
        while pending:
            if (made := self._definitions.get(pending.pop())) is None or made in seen:
                continue
            seen.add(made)
            if (query := builtins.query_of(made)) and query[0] in ID_QUERIES:
                yield query[1]
            elif made.opcode in _RISING_WITH_ANY:
                pending += made.operands
            elif made.opcode in _RISING_WITH_FIRST or _is_cast_to_uint32(made):
                pending.append(made.operands[0])


def _is_cast_to_uint32(instruction: Instruction) -> bool:
    return instruction.opcode == "and" and instruction.operands[1].integer == 2**32 - 1


def _alike(condition: Instruction, *, is_true: bool) -> list[Value]:
    """The operands that are true if it is true, or false if it is false."""
    if condition.opcode in ("freeze", "and" if is_true else "or"):
        return condition.operands
    if condition.opcode == "select":
        test, first, second = condition.operands
        if is_true and second == FALSE:
            return [test, first]
        if not is_true and first == TRUE:
            return [test, second]
    return []
