"""The instructions that make one update atomic.

| the update | becomes |
|---|---|
| a sum, a bitwise operation, or an integer's minimum or maximum | an `atomicrmw` |
| any other, of one aligned number | a compare-exchange loop |
| a complex product | a turn at the element, whose real part is its lock |
| any of a misaligned field | a turn at the launch's one lock, in the fault buffer |
"""

import functools
from collections.abc import Callable, Sequence

from .. import builtins
from ..analysis.races.accesses import Access
from ..analysis.races.families import Family, Old, Step, Term, steps_of
from ..analysis.races.updates import Update
from ..attributes import Atomicity, AtomicOperation, Ordering, Scope
from ..builder import Builder
from ..model import Instruction, Value, i32, i64
from ..types import I1, I32, I64, PTR, IntType, Type
from .implicit_arguments import LOCK_OFFSET

# With the old value on which the update gives its own operand.
_MODULAR = {
    Family.SUM: (AtomicOperation.ADD, 0),
    Family.OR: (AtomicOperation.OR, 0),
    Family.XOR: (AtomicOperation.XOR, 0),
    Family.AND: (AtomicOperation.AND, -1),
}
_DIRECT = {
    "fadd": AtomicOperation.FADD,
    "fsub": AtomicOperation.FSUB,
    "smin": AtomicOperation.MIN,
    "smax": AtomicOperation.MAX,
    "umin": AtomicOperation.UMIN,
    "umax": AtomicOperation.UMAX,
}
# Signalling NaNs, which no arithmetic gives.
_TAKEN = {I32: 0x7F80_10C4, I64: 0x7FF0_0000_10C4_ED00}


def _scope(access: Access) -> Scope:
    return Scope.WORK_GROUP if access.is_local else Scope.DEVICE


def _may_be_misaligned(access: Access) -> bool:
    return (access.instruction.alignment or access.type.size) < access.type.size


def _cast(builder: Builder, value: Value, type_: Type) -> Value:
    return value if value.type == type_ else builder.emit("bitcast", type_, value)


def load_atomically(builder: Builder, load: Access) -> Value | None:
    """For the old value, where a branch still tests it. None if it must stay a plain load."""
    if _may_be_misaligned(load):
        return None
    relaxed, type_ = Atomicity(Ordering.MONOTONIC, _scope(load)), load.type
    bits = builder.load(IntType(type_.bits), load.pointer, type_.size, atomicity=relaxed)
    return _cast(builder, bits, type_)


class AtomicForms:
    """It emits in the place of the update's last store."""

    def __init__(self, builder: Builder, update: Update) -> None:
        self._builder, self._update, self._store = builder, update, update.stores[0]
        self._type, self._scope = self._store.type, _scope(self._store)
        self._bits = IntType(self._type.bits)

    def _relaxed(self, *, exchanges: bool = False) -> Atomicity:
        failure = Ordering.MONOTONIC if exchanges else None
        kind = self._update.family.kind
        return Atomicity(Ordering.MONOTONIC, self._scope, failure, update_kind=kind)

    def _computed(self, olds: Sequence[Value]) -> list[Value]:
        values: dict[Term, Value] = {Old(part): old for part, old in enumerate(olds)}

        def value(term: Term) -> Value:
            return term if isinstance(term, Value) else values[term]

        for step in steps_of(*self._update.terms):
            emit = (
                self._builder.recompute if step.instruction.type.is_integer else self._builder.copy
            )
            values[step] = emit(step.instruction, *map(value, step.operands))
        return list(map(value, self._update.terms))

    def is_missed_by(self, other: Access) -> Value:
        """Whether that access has no byte in common with the element."""
        builder, size = self._builder, self._type.size * len(self._update.stores)
        ours, theirs = (builder.emit("ptrtoint", I64, a.pointer) for a in (self._store, other))
        last = builder.binary("add", builder.binary("sub", theirs, ours), i64(other.type.size - 1))
        return builder.compare("uge", last, i64(size + other.type.size - 1))

    def as_written(self) -> None:
        """From the value that the kernel loaded, which the element may no longer hold."""
        for store in self._update.stores:
            value = store.instruction.operands[0]
            self._builder.store(value, store.pointer, store.instruction.alignment)

    def plain(self) -> None:
        builder, stores = self._builder, self._update.stores
        olds = [builder.load(s.type, s.pointer, s.instruction.alignment) for s in stores]
        for store, new in zip(stores, self._computed(olds), strict=True):
            builder.store(new, store.pointer, store.instruction.alignment)

    def atomic(self) -> None:
        if not _may_be_misaligned(self._store):
            return self._aligned()
        builder = self._builder
        address = builder.emit("ptrtoint", I64, self._store.pointer)
        excess = builder.binary("and", address, i64(self._type.size - 1))
        builder.choose(builder.compare("eq", excess, i64(0)), self._aligned, self._under_lock)
        return None

    def _aligned(self) -> None:
        if len(self._update.stores) == 2:
            self._in_turns()
        elif operation := self._as_one_instruction():
            relaxed = self._relaxed()
            self._builder.atomic_update(operation[0], self._store.pointer, operation[1], relaxed)
        else:
            self._by_exchange()

    def _as_one_instruction(self) -> tuple[AtomicOperation, Value] | None:
        (term,), type_ = self._update.terms, self._type
        types = [step.instruction.type for step in steps_of(term)]
        if self._update.family in _MODULAR and all(
            t.is_integer and t.bits >= type_.bits for t in types
        ):
            operation, identity = _MODULAR[self._update.family]
            return operation, self._computed([Value(type_, str(identity))])[0]
        if isinstance(term, Step) and term.name in _DIRECT and Old() in term.operands:
            (operand,) = (operand for operand in term.operands if isinstance(operand, Value))
            return _DIRECT[term.name], operand
        return None

    def _by_exchange(self) -> None:
        """It writes nothing if nothing would change, as for most rivals for a maximum."""
        builder, function, pointer = self._builder, self._builder.function, self._store.pointer
        first = builder.load(self._bits, pointer, self._type.size, atomicity=self._relaxed())
        entry, (top, attempt, done) = builder.block, (function.new_block() for _ in range(3))
        builder.jump(top)
        builder.block = top
        phi = Instruction("phi", None, [first], labels=[entry.label, attempt.label])
        old = builder.append(phi, self._bits)
        new = _cast(builder, self._computed([_cast(builder, old, self._type)])[0], self._bits)
        builder.branch(builder.compare("eq", new, old), done, attempt)
        builder.block = attempt
        found = builder.compare_exchange(pointer, old, new, self._relaxed(exchanges=True))
        phi.operands.append(found)
        builder.branch(builder.compare("eq", found, old), done, top)
        builder.block = done

    def _in_turns(self) -> None:
        builder, (real, imaginary) = self._builder, self._update.stores
        taken = Value(self._bits, str(_TAKEN[self._bits]))

        def update(bits: Value) -> Value:
            olds = _cast(builder, bits, self._type), builder.load(self._type, imaginary.pointer)
            new_real, new_imaginary = self._computed(olds)
            builder.store(new_imaginary, imaginary.pointer)
            return _cast(builder, new_real, self._bits)

        self._with_lock(real.pointer, taken, self._scope, update)

    def _under_lock(self) -> None:
        builder = self._builder
        lock = builder.offset(builder.call(builtins.FAULT_BUFFER, PTR), i64(LOCK_OFFSET))

        def update(free: Value) -> Value:
            self.plain()
            return free

        self._with_lock(lock, i32(1), Scope.DEVICE, update)

    def _with_lock(
        self, lock: Value, taken: Value, scope: Scope, inside: Callable[[Value], Value]
    ) -> None:
        """`inside` takes what the lock held, and gives what it is to hold afterwards.

        A work-item frees the lock in the round in which it takes it, so lanes in lockstep cannot
        starve each other. The volatile flag keeps optimisers from moving that part out of the loop.
        """
        builder, function = self._builder, self._builder.function
        flag, top, done = builder.variable(I32), function.new_block(), function.new_block()
        builder.jump(top)
        builder.block = top
        acquire, release = (Atomicity(o, scope) for o in (Ordering.ACQUIRE, Ordering.RELEASE))
        held = builder.atomic_update(AtomicOperation.XCHG, lock, taken, acquire)
        is_ours = builder.compare("ne", held, taken)
        volatile = functools.partial(Instruction, result=None, is_volatile=True)
        builder.block.instructions.append(
            volatile("store", operands=[builder.emit("zext", I32, is_ours), flag])
        )
        with builder.if_then(is_ours):
            builder.store(inside(held), lock, taken.type.size, atomicity=release)
        was_ours = builder.append(volatile("load", operands=[flag]), I32)
        builder.branch(builder.emit("trunc", I1, was_ours), done, top)
        builder.block = done
