"""Atomics that need no lock, because one thread has the memory to itself.

Local memory is like that. So is a thread's own copy of an array that a kernel only accumulates
into, such as a histogram; the copy is merged into the array after the thread's span of work.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...ir import builtins
from ...ir.analysis.pointer_origins import memories_of
from ...ir.attributes import Atomicity, AtomicOperation, Ordering
from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction, Value, i64
from ...ir.parameters import Parameter
from ...ir.types import I1, PTR, VOID, IntType, Type
from .extents import Extents
from .vectorise.atomic_updates import MERGERS
from .vectorise.sub_groups import identity

_MAX_COPY_BYTES = 4 << 20
_NULL = Value(PTR, "null")
_ADDING = {AtomicOperation.SUB: AtomicOperation.ADD, AtomicOperation.FSUB: AtomicOperation.FADD}


@dataclass(frozen=True)
class Accumulator:
    position: int
    """Of the array's pointer, among the parameters."""
    operation: AtomicOperation
    """Of the atomicrmw that merges."""
    type: Type


def _unlocked_update(builder: Builder, update: Instruction) -> Value:
    name = f"{builtins.UNLOCKED_UPDATE}{update.operation}.{update.type}"
    return builder.call(name, update.type, *update.operands)


def unlock_local_atomics(function: Function) -> None:
    definitions = function.definitions()

    def unlock(builder: Builder, update: Instruction) -> Value | None:
        if update.opcode != "atomicrmw":
            return None
        is_local = memories_of(update.operands[0], definitions) == {"local"}
        return _unlocked_update(builder, update) if is_local else None

    rewrite(function, unlock)


def _may_synchronise(instruction: Instruction) -> bool:
    """Whether another thread could tell by it that an earlier update has not arrived."""
    if instruction.atomicity is None:
        return False
    is_update = instruction.opcode in ("atomicrmw", "cmpxchg")
    return not is_update or not all(order.is_relaxed for order in instruction.atomicity.orderings)


def _merging_operation(update: Instruction) -> AtomicOperation:
    """What a copy has lost is added to the array too."""
    operation = builtins.update_operation(update)
    return _ADDING.get(operation, operation)


def _only_updates(pointer: Value, users: dict[Value, list[Instruction]]) -> list[Instruction]:
    """The updates through a pointer, if it has no other use and nothing reads their results."""
    updates, derived, merges, pending = [], {pointer}, [], [pointer]
    while pending:
        for user in users.get(pending.pop(), ()):
            if user.opcode == "atomicrmw" and user.result not in users:
                updates.append(user)
            elif user.opcode not in ("getelementptr", "phi", "select"):
                return []
            elif user.result and user.result not in derived:
                derived.add(user.result)
                pending.append(user.result)
                merges.append(user)
    sources = {v for user in merges for v in user.operands if v.type == PTR}
    return updates if sources <= derived else []


def find_accumulators(function: Function, parameters: Sequence[Parameter]) -> list[Accumulator]:
    """The function gets a last parameter for each, which says whether its array is a copy."""
    if any(map(_may_synchronise, function.instructions())):
        return []
    users: dict[Value, list[Instruction]] = {}
    for instruction in function.instructions():
        for operand in instruction.operands:
            users.setdefault(operand, []).append(instruction)

    found = []
    flags: dict[Instruction, Value] = {}
    for position, parameter in enumerate(parameters):
        if not parameter.is_array or parameter.layout == "A":
            continue
        updates = _only_updates(function.parameters[position], users)
        kinds = {(_merging_operation(update), update.type) for update in updates}
        if len(kinds) != 1:
            continue
        operation, type_ = kinds.pop()
        # Not a field of a record, nor a view as another type.
        if operation in MERGERS and type_.size == parameter.dtype.itemsize:
            found.append(Accumulator(position, operation, type_))
            function.parameters.append(Value(I1, f"%is_copy.{position}"))
            flags |= dict.fromkeys(updates, function.parameters[-1])

    def unlock_if_copy(builder: Builder, update: Instruction) -> bool | None:
        if update not in flags:
            return None

        def locked() -> None:
            builder.block.instructions.append(update)

        def unlocked() -> None:
            _unlocked_update(builder, update)

        builder.choose(flags[update], unlocked, locked)
        return True

    rewrite(function, unlock_if_copy)
    return found


class PrivateCopies:
    """The entry point's part. `arguments` are those that the launch passed."""

    def __init__(self, builder: Builder, extents: Extents, arguments: list[Value]) -> None:
        self._builder, self._extents, self._arguments = builder, extents, arguments

    @contextlib.contextmanager
    def in_place_of(self, accumulators: list[Accumulator], work: Value) -> Iterator[list[Value]]:
        """Gives the kernel's arguments. A copy pays only if it has fewer than `work` elements."""
        builder, arguments, copies = self._builder, list(self._arguments), []
        for accumulator in accumulators:
            copies.append(copy := self._allocate(accumulator, work))
            arguments.append(is_copy := builder.compare("ne", copy, _NULL))
            at = accumulator.position
            arguments[at] = builder.select(is_copy, copy, arguments[at])
            with builder.if_then(is_copy), self._each_offset(accumulator) as offset:
                builder.store(_nothing(accumulator), builder.offset(copy, offset))
        yield arguments
        for accumulator, copy in zip(accumulators, copies, strict=True):
            with builder.if_then(builder.compare("ne", copy, _NULL)):
                self._merge(accumulator, copy)
                builder.call("free", VOID, copy)

    def _allocate(self, accumulator: Accumulator, work: Value) -> Value:
        """Null if the array is too large, or another argument overlaps it."""
        builder, size = self._builder, self._extents.size(accumulator.position)
        elements = builder.binary("udiv", size, i64(accumulator.type.size))
        pays = builder.binary(
            "and",
            builder.compare("ule", elements, work),
            builder.compare("ule", size, i64(_MAX_COPY_BYTES)),
        )
        pays = builder.binary("and", pays, self._extents.is_alone(accumulator.position))
        return builder.either(pays, lambda: builder.call("malloc", PTR, size), lambda: _NULL)

    def _each_offset(self, accumulator: Accumulator) -> contextlib.AbstractContextManager[Value]:
        size = self._extents.size(accumulator.position)
        return self._builder.for_range(i64(0), size, accumulator.type.size)

    def _merge(self, accumulator: Accumulator, copy: Value) -> None:
        builder, type_ = self._builder, accumulator.type
        bits = IntType(type_.bits)
        with self._each_offset(accumulator) as offset:
            value = builder.load(type_, builder.offset(copy, offset))
            both = (builder.emit("bitcast", bits, v) for v in (value, _nothing(accumulator)))
            with builder.if_then(builder.compare("ne", *both)):
                target = builder.offset(self._arguments[accumulator.position], offset)
                relaxed = Atomicity(Ordering.MONOTONIC)
                builder.atomic_update(accumulator.operation, target, value, relaxed)


def _nothing(accumulator: Accumulator) -> Value:
    return identity(MERGERS[accumulator.operation], accumulator.type)
