"""Appending instructions to a function of the model."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .attributes import Atomicity, AtomicOperation, FloatPredicate, IntPredicate
from .model import Block, Function, Instruction, Value, i64
from .types import I1, I8, I64, PTR, VOID, Type, struct


class Builder:
    """A method's result is meaningless if its instruction has none."""

    def __init__(self, function: Function, block: Block) -> None:
        self.function = function
        self.block = block

    @classmethod
    @contextmanager
    def at_end(cls, function: Function, block: Block) -> Iterator["Builder"]:
        """For straight code in front of a finished block's terminator."""
        terminator = block.instructions.pop()
        yield cls(function, block)
        block.instructions.append(terminator)

    def append(self, instruction: Instruction, type_: Type) -> Value:
        """Gives the instruction a new result of that type."""
        result = self.function.new_value(type_)
        instruction.result = None if type_ is VOID else result
        self.block.instructions.append(instruction)
        return result

    def emit(
        self, opcode: str, type_: Type, *operands: Value, flags: tuple[str, ...] = ()
    ) -> Value:
        """For an opcode that needs no other field."""
        return self.append(Instruction(opcode, None, [*operands], flags), type_)

    def copy(self, original: Instruction, *operands: Value, type_: Type | None = None) -> Value:
        """The same operation on other operands."""
        return self.append(original.copy(None, operands), type_ or original.type)

    def recompute(
        self, original: Instruction, *operands: Value, type_: Type | None = None
    ) -> Value:
        """Like `copy`, for operands of which the original's flags may not hold."""
        result = self.copy(original, *operands, type_=type_)
        self.block.instructions[-1].flags = ()
        return result

    def binary(self, opcode: str, left: Value, right: Value, *, nsw: bool = False) -> Value:
        return self.emit(opcode, left.type, left, right, flags=("nsw",) * nsw)

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        """Of integers or pointers. `predicate` is an `IntPredicate`, or its value."""
        new = Instruction("icmp", None, [left, right], predicate=IntPredicate(predicate))
        return self.append(new, left.type.with_scalar(I1))

    def compare_floats(self, predicate: str, left: Value, right: Value) -> Value:
        """`predicate` is a `FloatPredicate`, or its value."""
        new = Instruction("fcmp", None, [left, right], predicate=FloatPredicate(predicate))
        return self.append(new, left.type.with_scalar(I1))

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.emit("select", if_true.type, condition, if_true, if_false)

    def extract(self, whole: Value, *indices: int) -> Value:
        """A member of a struct or an array."""
        type_ = functools.reduce(lambda outer, i: outer.members[i], indices, whole.type)
        return self.append(Instruction("extractvalue", None, [whole], indices=indices), type_)

    def insert(self, whole: Value, member: Value, *indices: int) -> Value:
        new = Instruction("insertvalue", None, [whole, member], indices=indices)
        return self.append(new, whole.type)

    def call(self, callee: str, type_: Type, *operands: Value, convention: str = "") -> Value:
        new = Instruction("call", None, [*operands], callee=callee, calling_convention=convention)
        return self.append(new, type_)

    def element(self, element_type: Type, pointer: Value, *indices: Value) -> Value:
        """A getelementptr."""
        new = Instruction("getelementptr", None, [pointer, *indices], element_type=element_type)
        return self.append(new, pointer.type)

    def offset(self, pointer: Value, size: Value) -> Value:
        """`pointer` moved by `size` bytes."""
        return self.element(I8, pointer, size)

    def alloca(self, type_: Type) -> Value:
        return self.append(Instruction("alloca", None, [], element_type=type_), PTR)

    def variable(self, type_: Type) -> Value:
        """A stack slot in the entry block, which LLVM turns into a register."""
        slot = self.function.new_value(PTR)
        alloca = Instruction("alloca", slot, [], element_type=type_)
        self.function.entry.instructions.insert(0, alloca)
        return slot

    def load(
        self,
        type_: Type,
        pointer: Value,
        alignment: int | None = None,
        *,
        atomicity: Atomicity | None = None,
    ) -> Value:
        new = Instruction("load", None, [pointer], alignment=alignment, atomicity=atomicity)
        return self.append(new, type_)

    def store(
        self,
        value: Value,
        pointer: Value,
        alignment: int | None = None,
        *,
        atomicity: Atomicity | None = None,
        nontemporal: bool = False,
    ) -> None:
        new = Instruction("store", None, [value, pointer], alignment=alignment)
        new.atomicity, new.is_nontemporal = atomicity, nontemporal
        self.append(new, VOID)

    def atomic_update(
        self, operation: AtomicOperation, pointer: Value, value: Value, atomicity: Atomicity
    ) -> Value:
        """An atomicrmw, which gives the old value."""
        new = Instruction("atomicrmw", None, [pointer, value])
        new.operation, new.atomicity = operation, atomicity
        return self.append(new, value.type)

    def compare_exchange(
        self, pointer: Value, expected: Value, desired: Value, atomicity: Atomicity
    ) -> Value:
        """Gives the old value."""
        new = Instruction("cmpxchg", None, [pointer, expected, desired], atomicity=atomicity)
        return self.extract(self.append(new, struct(expected.type, I1)), 0)

    def fence(self, atomicity: Atomicity) -> None:
        self.append(Instruction("fence", None, [], atomicity=atomicity), VOID)

    def jump(self, target: Block) -> None:
        self.block.instructions.append(Instruction("br", None, [], labels=[target.label]))

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        labels = [if_true.label, if_false.label]
        self.block.instructions.append(Instruction("br", None, [condition], labels=labels))

    def switch(self, value: Value, default: Block, cases: dict[int, Block]) -> None:
        operands = [value, *(Value(value.type, str(case)) for case in cases)]
        labels = [block.label for block in (default, *cases.values())]
        self.block.instructions.append(Instruction("switch", None, operands, labels=labels))

    @contextmanager
    def if_then(self, condition: Value) -> Iterator[None]:
        then, after = self.function.new_block(), self.function.new_block()
        self.branch(condition, then, after)
        self.block = then
        yield
        self.jump(after)
        self.block = after

    def choose(
        self,
        condition: Value,
        if_true: Callable[[], Value | None],
        if_false: Callable[[], Value | None],
    ) -> Value | None:
        """An if-else whose value is that of the arm that ran."""
        arms = [self.function.new_block(), self.function.new_block()]
        after = self.function.new_block()
        self.branch(condition, *arms)
        values, labels = [], []
        for self.block, emit_arm in zip(arms, (if_true, if_false), strict=True):
            if (value := emit_arm()) is not None:
                values.append(value)
                labels.append(self.block.label)
            self.jump(after)
        self.block = after
        if not values:
            return None
        result = self.function.new_value(values[0].type)
        after.instructions.append(Instruction("phi", result, values, labels=labels))
        return result

    def either(
        self, condition: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]
    ) -> Value:
        """`choose`, for arms that have values."""
        result = self.choose(condition, if_true, if_false)
        assert result
        return result

    @contextmanager
    def for_range(self, start: Value, stop: Value, step: int | Value = 1) -> Iterator[Value]:
        counter = self.variable(I64)
        test, body, after = (self.function.new_block() for _ in range(3))
        self.store(start, counter)
        self.jump(test)
        self.block = test
        index = self.load(I64, counter)
        self.branch(self.compare("slt", index, stop), body, after)
        self.block = body
        yield index
        step = i64(step) if isinstance(step, int) else step
        self.store(self.binary("add", index, step, nsw=True), counter)
        self.jump(test)
        self.block = after


Rule = Callable[[Builder, Instruction], "Value | bool | None"]


def rewrite(function: Function, rule: Rule) -> None:
    """Offer each instruction to `rule`, which may emit others in front of it.

    The rule returns a value to replace the instruction, True to delete it, or None to keep it.
    """
    replacements: dict[Value, Value] = {}
    original = list(function.blocks.values())
    last_labels = {}
    phis = [phi for block in original for phi in block.phis]
    for block in original:
        instructions, block.instructions = block.instructions, []
        builder = Builder(function, block)
        for instruction in instructions:
            outcome = rule(builder, instruction)
            if outcome is None:
                builder.block.instructions.append(instruction)
            elif instruction.result and isinstance(outcome, Value):
                replacements[instruction.result] = outcome
        last_labels[block.label] = builder.block.label
    for phi in phis:  # a rule may have split the block that an operand comes from
        phi.labels = [last_labels[label] for label in phi.labels]
    function.replace_uses(replacements)
