"""From a parsed llvmlite module, with one function and scalar code, to the model."""

from typing import Any

from .model import (
    CASTS,
    FLOAT_OPERATIONS,
    INTEGER_OPERATIONS,
    Block,
    Constant,
    Function,
    Instruction,
    Module,
    Value,
)
from .tokens import Tokens, member_types

_FAST_MATH = frozenset("fast nnan ninf nsz arcp contract afn reassoc".split())
_CONSTANT_WORDS = frozenset(["true", "false", "null", "undef", "poison", "zeroinitializer"])
_CONSTANT_EXPRESSIONS = CASTS | {"getelementptr", "add", "sub", "xor"}
# These only inform the optimiser, and neither back end has a use for them.
_HINTS = ("llvm.assume", "llvm.lifetime", "llvm.experimental.noalias", "llvm.dbg")


def read_module(module: Any) -> Module:
    (function,) = (f for f in module.functions if not f.is_declaration)
    constants = [_read_constant(str(variable)) for variable in module.global_variables]
    return Module([_FunctionReader(str(function)).function], constants)


def _read_constant(line: str) -> Constant:
    tokens = Tokens(line)
    name = tokens.take()[1:]
    tokens.words_before_type()
    value = Value(tokens.type(), tokens.item())
    _, _, alignment = tokens.rest().partition("align ")
    return Constant(name, value, int(alignment or 8))


class _FunctionReader:
    """Local names are replaced, so that new ones can never collide with them."""

    def __init__(self, text: str) -> None:
        lines = iter(line for line in text.splitlines() if line and line[0] not in ";}")
        self._names: dict[str, str] = {}
        self.function = self._read_header(Tokens(next(lines)))
        # An entry block with no label takes the first free number.
        self._block = self._start_block("%0")
        for line in lines:
            if line[0] != " ":
                label = "%" + Tokens(line).take()
                if not self._block.instructions:
                    del self.function.blocks[self._block.label]
                self._block = self._start_block(label)
            elif not line.lstrip().startswith("#dbg"):
                while line.startswith("  switch") and "]" not in line:
                    line += next(lines)
                self._read_statement(Tokens(line))

    def _read_header(self, tokens: Tokens) -> Function:
        tokens.words_before_type()
        tokens.type()
        function = Function(tokens.take()[1:], [])
        tokens.take()
        while not tokens.accept(")"):
            type_ = tokens.type()
            while tokens.peek()[0] != "%":
                tokens.item()
            name = tokens.take()
            self._names[name] = name
            function.parameters.append(Value(type_, name))
            tokens.accept(",")
        return function

    def _local(self, name: str) -> str:
        if name not in self._names:
            self._names[name] = self.function.new_value("").ref
        return self._names[name]

    def _label(self, name: str) -> str:
        return "b" + self._local(name)[2:]

    def _start_block(self, name: str) -> Block:
        block = Block(self._label(name))
        self.function.blocks[block.label] = block
        return block

    def _read_statement(self, tokens: Tokens) -> None:
        name = None
        if tokens.peek(1) == "=":
            name, _ = self._local(tokens.take()), tokens.take()
        while tokens.peek() in ("tail", "musttail", "notail"):
            tokens.take()
        instruction, type_ = self._read_instruction(tokens.take(), tokens)
        if instruction.opcode == "call" and instruction.detail.startswith(_HINTS):
            return
        instruction.result = Value(type_, name) if name else None
        self._block.instructions.append(instruction)

    def _value(self, type_: str, tokens: Tokens) -> Value:
        while (word := tokens.peek())[0].isalpha() and word[-1] != '"':
            if word in _CONSTANT_WORDS:
                break
            if word in _CONSTANT_EXPRESSIONS:
                return self._hoist_expression(type_, tokens)
            if tokens.take() == "align" or tokens.peek() == "(":  # an attribute
                tokens.item()
        text = tokens.item()
        return Value(type_, self._local(text) if text[0] == "%" else text)

    def _typed(self, tokens: Tokens) -> Value:
        return self._value(tokens.type(), tokens)

    def _more_typed(self, tokens: Tokens) -> list[Value]:
        values = []
        while (
            tokens.peek() == ","
            and tokens.peek(1) != "align"
            and tokens.peek(1)[0] not in "!0123456789"
        ):
            tokens.take()
            values.append(self._typed(tokens))
        return values

    def _hoist_expression(self, type_: str, tokens: Tokens) -> Value:
        """Turn a constant expression into an instruction of the entry block."""
        opcode = tokens.take()
        while tokens.take() != "(":
            pass
        expression = Instruction(opcode, self.function.new_value(type_), [])
        if opcode == "getelementptr":
            expression.detail = tokens.type()
        else:
            expression.operands.append(self._typed(tokens))
        expression.operands += self._more_typed(tokens)
        while tokens.item() != ")":
            pass
        entry = self.function.entry.instructions
        entry.insert(len(entry) - (self._block is not self.function.entry), expression)
        assert expression.result
        return expression.result

    def _read_instruction(self, opcode: str, tokens: Tokens) -> tuple[Instruction, str]:
        """The instruction, without its result, and the type of that."""
        new = Instruction(opcode, None, [])
        if opcode in ("br", "switch", "ret", "unreachable"):
            self._read_terminator(new, tokens)
            return new, "void"
        words = tokens.words_before_type() if opcode != "fence" else []
        if opcode in ("icmp", "fcmp", "atomicrmw"):
            new.detail = words.pop()
        new.flags = tuple(word for word in words if opcode != "call" or word in _FAST_MATH)
        type_ = tokens.type() if opcode != "fence" else "void"

        if opcode == "call":
            self._read_call(new, tokens)
            return new, type_
        if opcode == "phi":
            while tokens.accept("["):
                new.operands.append(self._value(type_, tokens))
                tokens.take()
                new.labels.append(self._label(tokens.take()))
                tokens.take()
                tokens.accept(",")
        elif opcode in INTEGER_OPERATIONS | FLOAT_OPERATIONS | {"icmp", "fcmp"}:
            new.operands = [self._value(type_, tokens)]
            if opcode != "fneg":
                tokens.take()
                new.operands.append(self._value(type_, tokens))
        elif opcode in CASTS:
            new.operands = [self._value(type_, tokens)]
            tokens.take()
            type_ = tokens.type()
        elif opcode in ("load", "getelementptr", "alloca"):
            new.operands = self._more_typed(tokens)
            new.detail = "" if opcode == "load" else type_
        elif opcode != "fence":
            new.operands = [self._value(type_, tokens), *self._more_typed(tokens)]
        if opcode != "phi":
            new.suffix = tokens.rest()
        return new, _result_type(new, type_)

    def _read_call(self, call: Instruction, tokens: Tokens) -> None:
        call.detail = tokens.take()[1:]
        tokens.take()
        if call.detail.startswith(_HINTS):
            return
        if call.detail.startswith("llvm.mem"):
            # Its name spells address spaces that may yet change; LLVM adds them again.
            call.detail = ".".join(call.detail.split(".")[:2])
        if tokens.peek() != ")":
            call.operands = [self._typed(tokens), *self._more_typed(tokens)]

    def _read_terminator(self, terminator: Instruction, tokens: Tokens) -> None:
        while (word := tokens.peek()) and word[0] != "!" and word != "void":
            if tokens.accept("label"):
                terminator.labels.append(self._label(tokens.take()))
            elif word in (",", "[", "]"):
                tokens.take()
            else:
                terminator.operands.append(self._typed(tokens))


def member_path(instruction: Instruction) -> tuple[int, ...]:
    """The indices of an extractvalue or insertvalue."""
    return tuple(int(index) for index in instruction.suffix.split(",")[1:])


def _result_type(instruction: Instruction, first_type: str) -> str:
    match instruction.opcode:
        case "icmp" | "fcmp":
            return "i1"
        case "alloca":
            return "ptr"
        case "getelementptr":
            return instruction.operands[0].type
        case "select" | "atomicrmw":
            return instruction.operands[1].type
        case "cmpxchg":
            return f"{{ {instruction.operands[1].type}, i1 }}"
        case "extractvalue":
            for index in member_path(instruction):
                first_type = member_types(first_type)[index]
    return first_type
