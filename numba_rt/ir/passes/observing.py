"""Reports a kernel's accesses to the observer of csrc/core/races.c.

Each report has a site: its number, and below that an update's kind, the `Flags` and a scope.
"""

import enum
from collections.abc import Collection, Sequence

from .. import builtins
from ..analysis.accesses import Access, heeded_atomics
from ..attributes import Ordering, Scope
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value, i32, i64
from ..types import I64, LOCAL_PTR, PTR, VOID, IntType

FLAG_BITS = 14
KIND_SHIFT, KIND_MASK = 11, 7 << 11
SCOPE_MASK = 3
SCOPES = [Scope.WORK_ITEM, Scope.SUB_GROUP, Scope.WORK_GROUP, Scope.DEVICE]
"""By their numbers in a site."""

_ACQUIRING = (Ordering.ACQUIRE, Ordering.ACQ_REL, Ordering.SEQ_CST)
_RELEASING = (Ordering.RELEASE, Ordering.ACQ_REL, Ordering.SEQ_CST)


class Flags(enum.IntFlag):
    READS = 1 << 2
    WRITES = 1 << 3
    ATOMIC = 1 << 4
    ACQUIRES = 1 << 5
    RELEASES = 1 << 6
    BY_GROUP = 1 << 7
    FROM_MEMORY = 1 << 8
    FILLS = 1 << 9
    MAY_HAVE_GAPS = 1 << 10
    """It may copy a record's padding, which nothing sets."""


def scope_number(scope: Scope) -> int:
    return SCOPES.index(Scope.DEVICE if scope is Scope.SYSTEM else scope)


def synchronising_scopes(function: Function, accesses: Sequence[Access]) -> int:
    """A bit for each scope at which a release may meet an acquire. The lowest is for `syncwarp`."""
    syncs_warps = function.calls(builtins.WARP + "sync")
    return syncs_warps | _atomic_scopes(function, accesses)


def _atomic_scopes(function: Function, accesses: Sequence[Access]) -> int:
    atomicities = [i.atomicity for i in function.instructions() if i.atomicity]
    orderings = {ordering for each in atomicities for ordering in each.orderings}
    heeded = heeded_atomics(function)
    if not any(access.instruction in heeded for access in accesses):
        return 0
    if orderings.isdisjoint(_ACQUIRING) or orderings.isdisjoint(_RELEASING):
        return 0
    scopes = {each.scope for each in atomicities}
    origins = (o for a in accesses if a.instruction.atomicity for o in a.origins)
    scopes |= {Scope.WORK_GROUP for origin in origins if origin.type == LOCAL_PTR}
    return sum({1 << scope_number(scope) for scope in scopes})


def observe(
    function: Function,
    observer: Value,
    accesses: Sequence[Access],
    by_group: Collection[Instruction],
    private_arrays: Collection[Value],
) -> None:
    """A site's number is one more than its position in `accesses`. Fences are reported too.

    Only in `private_arrays` is a read of unset private memory a mistake.
    """
    numbered: dict[Instruction, list[tuple[int, Access]]] = {}
    for number, access in enumerate(accesses, 1):
        numbered.setdefault(access.instruction, []).append((number, access))

    def report(builder: Builder, site: Value, pointer: Value, size: Value, value: Value) -> None:
        pointer = pointer if pointer.type == PTR else builder.emit("addrspacecast", PTR, pointer)
        builder.call(
            builtins.OBSERVE, VOID, observer, site, pointer, _as_word(builder, size), value
        )

    def instrument(builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.opcode == "fence":
            report(builder, i32(_ordering_bits(instruction)), Value(PTR, "null"), i64(0), i64(0))
        for number, access in numbered.get(instruction, ()):
            bits = number << FLAG_BITS | Flags.READS * access.reads
            bits |= Flags.BY_GROUP * (instruction in by_group)
            if instruction.opcode == "cmpxchg":  # which only reads, unless it succeeds
                outcome = builder.copy(instruction, *instruction.operands)
                success = i32(int(bits | Flags.WRITES | _ordering_bits(instruction)))
                failure = i32(int(bits | _ordering_bits(instruction, -1) & ~int(Flags.RELEASES)))
                site = builder.select(builder.extract(outcome, 1), success, failure)
                report(builder, site, access.pointer, access.size, i64(0))
                return outcome
            flags, value = _contents(builder, access, private_arrays)
            bits |= flags | Flags.WRITES * access.writes | _ordering_bits(instruction)
            report(builder, i32(int(bits)), access.pointer, access.size, value)
        return None

    rewrite(function, instrument)


def _ordering_bits(instruction: Instruction, which: int = 0) -> int:
    if (atomicity := instruction.atomicity) is None:
        return 0
    ordering = atomicity.orderings[which]
    acquires = ordering in _ACQUIRING and instruction.opcode != "store"
    releases = ordering in _RELEASING and instruction.opcode != "load"
    flags = Flags.ATOMIC | Flags.ACQUIRES * acquires | Flags.RELEASES * releases
    return int(flags) | atomicity.update_kind << KIND_SHIFT | scope_number(atomicity.scope)


def _contents(builder: Builder, access: Access, private: Collection[Value]) -> tuple[int, Value]:
    """The last operand of a report, with the flags that explain it."""
    instruction = access.instruction
    if not access.writes:
        arrays = [origin for origin in access.origins if origin in private]
        # Of several, the element cannot be named.
        start = access.pointer if len(arrays) > 1 else arrays[0] if arrays else i64(0)
        return Flags.MAY_HAVE_GAPS * (instruction.opcode == "call"), _as_word(builder, start)
    if instruction.opcode == "call":
        flag = Flags.FILLS if instruction.callee == "llvm.memset" else Flags.FROM_MEMORY
        return flag, _as_word(builder, instruction.operands[1])
    if instruction.opcode != "store":
        return 0, i64(0)
    if (value := instruction.operands[0]).type.size <= I64.size:
        return 0, _as_word(builder, value)
    builder.store(value, copy := builder.variable(value.type))
    return Flags.FROM_MEMORY, _as_word(builder, copy)


def _as_word(builder: Builder, value: Value) -> Value:
    if value.type.is_pointer:
        return builder.emit("ptrtoint", I64, value)
    if value.type.is_float:
        value = builder.emit("bitcast", IntType(value.type.bits), value)
    return value if value.type == I64 else builder.emit("zext", I64, value)
