"""Atomics on 8 and 16 bits, for devices that have them only on whole words.

Each works on the aligned word around its element, and leaves the other bytes as it finds them.
"""

from collections.abc import Callable

from ...ir.attributes import Atomicity, AtomicOperation, Ordering
from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction, Value, i32, i64
from ...ir.types import I8, I16, I32, I64, Type

_EXTREMES = {
    AtomicOperation.MIN: "slt",
    AtomicOperation.MAX: "sgt",
    AtomicOperation.UMIN: "ult",
    AtomicOperation.UMAX: "ugt",
}


def widen_narrow_atomics(function: Function) -> None:
    exchanges: dict[Value | None, tuple[Value, Value]] = {}

    def widen(builder: Builder, access: Instruction) -> Value | bool | None:
        operands = access.operands
        if access.opcode == "extractvalue" and operands[0] in exchanges:
            return exchanges[operands[0]][access.indices[0]]
        if not access.atomicity or access.opcode == "fence":
            return None
        pointer, *given = operands[::-1] if access.opcode == "store" else operands
        if (type_ := given[0].type if given else access.type) not in (I8, I16):
            return None
        word = _Word(builder, pointer, type_, access.atomicity)
        if access.opcode == "load":
            return word.element_of(builder.load(I32, word.pointer, 4, atomicity=access.atomicity))
        old = word.replace(lambda old: _following(builder, access, old, *given))
        if access.opcode == "cmpxchg":
            exchanges[access.result] = old, builder.compare("eq", old, given[0])
        return old if access.opcode == "atomicrmw" else True

    rewrite(function, widen)


def _following(builder: Builder, access: Instruction, old: Value, *given: Value) -> Value:
    if access.opcode == "cmpxchg":
        return builder.select(builder.compare("eq", old, given[0]), given[1], old)
    if access.operation in (None, AtomicOperation.XCHG):
        return given[0]
    if access.operation in _EXTREMES:
        return builder.select(
            builder.compare(_EXTREMES[access.operation], old, *given), old, *given
        )
    return builder.binary(str(access.operation), old, given[0])


class _Word:
    def __init__(self, builder: Builder, element: Value, type_: Type, atomicity: Atomicity) -> None:
        self._builder, self._type, self._atomicity = builder, type_, atomicity
        place = builder.binary("and", builder.emit("ptrtoint", I64, element), i64(3))
        self.pointer = builder.offset(element, builder.binary("sub", i64(0), place))
        self._shift = builder.binary("shl", builder.emit("trunc", I32, place), i32(3))

    def element_of(self, word: Value) -> Value:
        return self._builder.emit(
            "trunc", self._type, self._builder.binary("lshr", word, self._shift)
        )

    def replace(self, following: Callable[[Value], Value]) -> Value:
        """Gives the element's old value."""
        builder, scope = self._builder, self._atomicity.scope
        first = builder.load(I32, self.pointer, 4, atomicity=Atomicity(Ordering.MONOTONIC, scope))
        entry, top, done = builder.block, builder.function.new_block(), builder.function.new_block()
        builder.jump(top)
        builder.block = top
        phi = Instruction("phi", None, [first], labels=[entry.label, top.label])
        word = builder.append(phi, I32)
        old = self.element_of(word)
        change = builder.emit("zext", I32, builder.binary("xor", old, following(old)))
        new = builder.binary("xor", word, builder.binary("shl", change, self._shift))
        failing = self._atomicity.failure_ordering or Ordering.MONOTONIC
        exchanging = Atomicity(self._atomicity.ordering, scope, failing)
        phi.operands.append(found := builder.compare_exchange(self.pointer, word, new, exchanging))
        builder.branch(builder.compare("eq", found, word), done, top)
        builder.block = done
        return old
