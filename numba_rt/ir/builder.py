"""Appending instructions to a function of the model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .model import Block, Function, Instruction, Value, i64


def vector_type(element: str, width: int) -> str:
    return f"<{width} x {element}>"


def element_type(vector: str) -> str:
    return vector[vector.index(" x ") + 3 : -1]


class Builder:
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

    def emit(
        self,
        opcode: str,
        type_: str,
        *operands: Value,
        flags: tuple[str, ...] = (),
        detail: str = "",
        suffix: str = "",
    ) -> Value:
        """The result is meaningless if `type_` is void."""
        result = self.function.new_value(type_)
        self.block.instructions.append(
            Instruction(
                opcode, None if type_ == "void" else result, [*operands], flags, detail, [], suffix
            )
        )
        return result

    def binary(self, opcode: str, left: Value, right: Value, *, nsw: bool = False) -> Value:
        return self.emit(opcode, left.type, left, right, flags=("nsw",) * nsw)

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        type_ = f"{left.type[: left.type.index(' x ')]} x i1>" if left.type[0] == "<" else "i1"
        return self.emit("icmp", type_, left, right, detail=predicate)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.emit("select", if_true.type, condition, if_true, if_false)

    def call(self, name: str, type_: str, *operands: Value) -> Value:
        return self.emit("call", type_, *operands, detail=name)

    def offset(self, pointer: Value, size: Value) -> Value:
        """`pointer` moved by `size` bytes."""
        return self.emit("getelementptr", pointer.type, pointer, size, detail="i8")

    def variable(self, type_: str) -> Value:
        """A stack slot, which LLVM turns into a register."""
        slot = self.function.new_value("ptr")
        self.function.entry.instructions.insert(0, Instruction("alloca", slot, [], detail=type_))
        return slot

    def load(self, type_: str, pointer: Value, suffix: str = "") -> Value:
        return self.emit("load", type_, pointer, suffix=suffix)

    def store(self, value: Value, pointer: Value, suffix: str = "") -> None:
        self.emit("store", "void", value, pointer, suffix=suffix)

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
        counter = self.variable("i64")
        test, body, after = (self.function.new_block() for _ in range(3))
        self.store(start, counter)
        self.jump(test)
        self.block = test
        index = self.load("i64", counter)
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
