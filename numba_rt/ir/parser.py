"""From LLVM assembly to the model.

It reads only what LLVM itself has printed, which has one statement on each line. Metadata,
attributes and calls that are mere hints are dropped, named structs are replaced by their members,
and constant expressions become instructions. What the model cannot hold raises
UnsupportedIRError.
"""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from . import builtins, constants, llvm
from .attributes import Atomicity, AtomicOperation, FloatPredicate, IntPredicate, Ordering, Scope
from .errors import (
    INDIRECT_CALL,
    INLINE_ASSEMBLY,
    VARIABLE_ALLOCA,
    InvalidIRError,
    UnsupportedIRError,
)
from .model import (
    CASTS,
    FLOAT_OPERATIONS,
    INTEGER_OPERATIONS,
    OPCODES,
    TERMINATORS,
    Block,
    Constant,
    Function,
    Instruction,
    Module,
    Value,
    i32,
)
from .tokens import Tokens
from .types import PTR, VOID, ArrayType, Type
from .verifier import result_type, verify_module

_FAST_MATH = frozenset("fast nnan ninf nsz arcp contract afn reassoc".split())
_CONSTANT_WORDS = frozenset(["true", "false", "null", "undef", "poison", "zeroinitializer"])
_CONSTANT_EXPRESSIONS = CASTS | {"getelementptr", "add", "sub", "xor"}
_ONE_TYPE = INTEGER_OPERATIONS | FLOAT_OPERATIONS | {"icmp", "fcmp"}
_ORDERINGS = frozenset(Ordering)
# No back end has a use for these. The stack need not be restored, since no alloca's size varies.
_HINTS = tuple(
    f"llvm.{name}"
    for name in "assume lifetime experimental.noalias dbg stacksave stackrestore".split()
)
_NUMBERED_NAME = re.compile(r"%[vb](\d+)\b")


def parse_module(text: str) -> Module:
    """A verified model of any assembly, in which values and blocks keep their names.

    Raises InvalidIRError if LLVM rejects the text, and UnsupportedIRError if the model cannot
    hold it. Intrinsics need no declaration.
    """
    try:
        parsed = llvm.parse(text)
    except RuntimeError as error:
        raise InvalidIRError(str(error).strip()) from None
    return read_module(parsed, keep_names=True)


def read_module(parsed: Any, *, keep_names: bool = False) -> Module:
    """A verified model of one of llvmlite's modules."""
    module, structs = Module([]), dict[str, str]()
    lines = iter(str(parsed).split("\n"))
    for line in lines:
        if line.startswith("%"):
            name, _, structs[name] = line.rpartition(" = type ")
        elif line.startswith("@"):
            module.constants.append(_read_global(Tokens(line, structs)))
        elif line.startswith("define "):
            body = list(itertools.takewhile(lambda line: line != "}", lines))
            module.functions.append(_FunctionReader(line, body, structs, keep_names).function)
        elif line.startswith("module asm"):
            raise UnsupportedIRError(INLINE_ASSEMBLY)
    verify_module(module)
    return module


def _read_global(tokens: Tokens) -> Constant:
    name, address_space, words = tokens.take()[1:], 0, []
    while not tokens.at_type():
        if tokens.peek() == "addrspace":
            address_space = tokens.address_space()
        else:
            words.append(tokens.take())
    symbol = name.strip('"')
    if "constant" not in words:
        raise UnsupportedIRError(f"the mutable global variable {symbol}", symbol)
    type_ = tokens.type()
    if tokens.peek() in ("", ","):
        raise UnsupportedIRError(f"the external global variable {symbol}", symbol)
    value, alignment = _InitialiserReader(symbol).value(type_, tokens), 8
    while tokens.peek():
        if tokens.take() == "align":
            alignment = int(tokens.take())
    return Constant(name, value, alignment, address_space)


class _ValueReader(ABC):
    """Reads operands and constants. Subclasses say what becomes of those that are not plain."""

    @abstractmethod
    def symbol(self, type_: Type, name: str) -> Value:
        """For `%name` or `@name`."""

    @abstractmethod
    def expression(self, type_: Type, tokens: Tokens) -> Value:
        """For a constant expression, whose opcode is the next token."""

    def composite(self, type_: Type, members: list[Value]) -> Value:
        return constants.composite(type_, members)

    def typed(self, tokens: Tokens) -> Value:
        return self.value(tokens.type(), tokens)

    def value(self, type_: Type, tokens: Tokens) -> Value:
        while (word := tokens.peek())[:1].isalpha() and word[-1] != '"':
            if word in _CONSTANT_WORDS:
                break
            if word in _CONSTANT_EXPRESSIONS:
                return self.expression(type_, tokens)
            if word in OPCODES or word in ("blockaddress", "ptrtoaddr", "ptrauth"):
                raise UnsupportedIRError(f"the constant expression {word}", word)
            tokens.take()
            if word == "splat":
                tokens.expect("(")
                (scalar,) = tokens.each(")", lambda: self.typed(tokens))
                return self.composite(type_, [scalar] * len(type_.members))
            if word == "align" or tokens.peek() == "(":  # an attribute's argument
                tokens.skip()
        word = tokens.take()
        if word[0] in "%@":
            return self.symbol(type_, word)
        if word not in ("[", "{", "<"):
            return Value(type_, word)
        is_packed = word == "<" and tokens.accept("{")
        closing = "}" if is_packed else {"[": "]", "{": "}", "<": ">"}[word]
        members = tokens.each(closing, lambda: self.typed(tokens))
        if is_packed:
            tokens.expect(">")
        return self.composite(type_, members)


class _InitialiserReader(_ValueReader):
    """A global may hold only plain data, since a back end may move the other globals."""

    def __init__(self, name: str) -> None:
        self._refusal = f"the constant {name}, which holds an address", name

    def symbol(self, type_: Type, name: str) -> Value:
        raise UnsupportedIRError(*self._refusal)

    def expression(self, type_: Type, tokens: Tokens) -> Value:
        raise UnsupportedIRError(*self._refusal)


class _FunctionReader(_ValueReader):
    """Unless `keep_names`, only the parameters keep theirs. No new name can collide with one."""

    def __init__(
        self, header: str, body: list[str], structs: Mapping[str, str], keep_names: bool
    ) -> None:
        self._structs, self._keeps_names = structs, keep_names
        self._names: dict[str, str] = {}
        self.function = self._read_header(Tokens(header, structs))
        kept = "\n".join([header, *("%" + line for line in body)]) if keep_names else header
        taken = map(int, _NUMBERED_NAME.findall(kept))
        self.function.numbers = itertools.count(max(taken, default=-1) + 1)
        # An entry block with no label takes the first free number.
        self._block = self._start_block(f"%{sum(name[1:].isdigit() for name in self._names)}")
        for line in _statements(iter(body)):
            tokens = Tokens(line, structs)
            if line[0] == " ":
                self._read_statement(tokens)
                continue
            if not self._block.instructions:
                del self.function.blocks[self._block.label]
            self._block = self._start_block("%" + tokens.take())

    def _read_header(self, tokens: Tokens) -> Function:
        tokens.words_before_type()
        return_type = tokens.type()
        name = tokens.take()[1:]
        tokens.expect("(")

        def parameter() -> Value:
            type_ = tokens.type()
            while not tokens.peek().startswith("%"):
                tokens.skip()
            name = tokens.take()
            self._names[name] = name
            return Value(type_, name)

        return Function(name, tokens.each(")", parameter), return_type=return_type)

    def _local(self, name: str) -> str:
        if name not in self._names:
            is_kept = self._keeps_names and not name[1:].isdigit()
            self._names[name] = name if is_kept else self.function.new_value(VOID).ref
        return self._names[name]

    def _label(self, name: str) -> str:
        is_kept = self._keeps_names and not name[1:].isdigit()
        return name[1:] if is_kept else "b" + self._local(name)[2:]

    def _start_block(self, name: str) -> Block:
        block = Block(self._label(name))
        self.function.blocks[block.label] = block
        return block

    # Operands

    def symbol(self, type_: Type, name: str) -> Value:
        return Value(type_, self._local(name) if name[0] == "%" else name)

    def expression(self, type_: Type, tokens: Tokens) -> Value:
        new = Instruction(tokens.take(), self.function.new_value(type_), [])
        while not tokens.accept("("):  # its flags
            if tokens.take() == "inrange":
                tokens.skip()
        if new.opcode == "getelementptr":
            new.element_type = tokens.type()
        else:
            new.operands.append(self.typed(tokens))
        new.operands += self._more_typed(tokens)
        if tokens.accept("to"):
            tokens.type()
        tokens.expect(")")
        return self._in_entry(new)

    def composite(self, type_: Type, members: list[Value]) -> Value:
        """Members that were constant expressions are inserted at run time."""
        known = (constants.poison(member.type) if member.is_local else member for member in members)
        whole = constants.composite(type_, known)
        for i, member in enumerate(members):
            if member.is_local:
                new = Instruction("insertvalue", self.function.new_value(type_), [whole, member])
                if type_.is_vector:
                    new.opcode, new.operands = "insertelement", [whole, member, i32(i)]
                else:
                    new.indices = (i,)
                whole = self._in_entry(new)
        return whole

    def _in_entry(self, instruction: Instruction) -> Value:
        entry = self.function.entry.instructions
        entry.insert(len(entry) - (self._block is not self.function.entry), instruction)
        assert instruction.result
        return instruction.result

    def _more_typed(self, tokens: Tokens) -> list[Value]:
        values = []
        while (
            tokens.peek() == ","
            and tokens.peek(1) not in ("align", "addrspace")
            and tokens.peek(1)[:1] not in "!0123456789"
        ):
            tokens.take()
            values.append(self.typed(tokens))
        return values

    # Instructions

    def _read_statement(self, tokens: Tokens) -> None:
        name = None
        if tokens.peek(1) == "=":
            name, _ = self._local(tokens.take()), tokens.take()
        while (opcode := tokens.take()) in ("tail", "musttail", "notail"):
            pass
        if opcode not in OPCODES:
            raise UnsupportedIRError(f"the LLVM instruction {opcode}", opcode)
        new = Instruction(opcode, None, [])
        if opcode in TERMINATORS:
            self._read_terminator(new, tokens)
            type_ = VOID
        elif opcode == "call":
            type_ = self._read_call(new, tokens)
            if new.callee.startswith(_HINTS):
                return
        else:
            type_ = self._read_operation(new, tokens)
        new.result = Value(type_, name) if name else None
        self._block.instructions.append(new)

    def _read_operation(self, new: Instruction, tokens: Tokens) -> Type:
        """Gives the type of the result."""
        opcode = new.opcode
        if opcode == "fence":
            _read_trailer(new, tokens)
            return VOID
        _set_modifiers(new, tokens.words_before_type())
        type_ = tokens.type()
        if opcode == "phi":
            while tokens.accept("["):
                new.operands.append(self.value(type_, tokens))
                tokens.expect(",")
                new.labels.append(self._label(tokens.take()))
                tokens.expect("]")
                tokens.accept(",")
            return type_
        if opcode in _ONE_TYPE:
            new.operands = [self.value(type_, tokens)]
            if opcode != "fneg":
                tokens.expect(",")
                new.operands.append(self.value(type_, tokens))
        elif opcode in CASTS:
            new.operands = [self.value(type_, tokens)]
            tokens.expect("to")
            type_ = tokens.type()
        elif opcode == "load":
            new.operands = self._more_typed(tokens)
        elif opcode == "getelementptr":
            new.element_type, new.operands = type_, self._more_typed(tokens)
        elif opcode == "alloca":
            new.element_type, type_ = _allocated(type_, self._more_typed(tokens)), PTR
        else:
            new.operands = [self.value(type_, tokens), *self._more_typed(tokens)]
        _read_trailer(new, tokens)
        return result_type(new) or type_

    def _read_call(self, call: Instruction, tokens: Tokens) -> Type:
        """Gives the type of the result."""
        call.flags = tuple(word for word in tokens.words_before_type() if word in _FAST_MATH)
        type_ = tokens.type()
        if tokens.peek() == "(":  # the parameters of a variadic function
            tokens.skip()
        if (callee := tokens.take())[0] != "@":
            raise UnsupportedIRError(INLINE_ASSEMBLY if callee == "asm" else INDIRECT_CALL)
        call.callee = callee[1:]
        if call.callee.startswith(_HINTS):
            return type_
        if memory_intrinsic := re.match(r"llvm\.mem(cpy|move|set)\b", call.callee):
            # Its name spells address spaces that may yet change; LLVM adds them again.
            call.callee = memory_intrinsic[0]
        tokens.expect("(")
        try:
            call.operands = tokens.each(")", lambda: self.typed(tokens))
        except UnsupportedIRError as error:
            name = (
                f"llvm.{builtins.untyped_name(call.callee)}" if call.calls("llvm.") else call.callee
            )
            raise UnsupportedIRError(f"{name} with {error}", name) from None
        return type_

    def _read_terminator(self, terminator: Instruction, tokens: Tokens) -> None:
        while (word := tokens.peek()) and word[0] != "!" and word != "void":
            if tokens.accept("label"):
                terminator.labels.append(self._label(tokens.take()))
            elif word == "," or (word in ("[", "]") and terminator.opcode == "switch"):
                tokens.take()
            else:
                terminator.operands.append(self.typed(tokens))


def _statements(lines: Iterator[str]) -> Iterator[str]:
    """The labels and the instructions, with each switch on one line."""
    for line in lines:
        if line.startswith("  switch "):
            cases = itertools.takewhile(lambda case: not case.startswith("  ]"), lines)
            yield " ".join([line, *cases, "]"])
        elif line and not line.lstrip().startswith((";", "#dbg", "uselistorder")):
            yield line


def _set_modifiers(new: Instruction, words: list[str]) -> None:
    """From the words between an opcode and its first type."""
    if new.opcode == "icmp":
        new.predicate = IntPredicate(words.pop())
    elif new.opcode == "fcmp":
        new.predicate = FloatPredicate(words.pop())
    elif new.opcode == "atomicrmw":
        try:
            new.operation = AtomicOperation(name := words.pop())
        except ValueError:
            raise UnsupportedIRError(f"the atomic operation {name}", new.opcode) from None
    if words:
        new.is_volatile = "volatile" in words
        new.flags = tuple(word for word in words if word not in ("atomic", "volatile"))


def _allocated(type_: Type, count: list[Value]) -> Type:
    if not count:
        return type_
    if count[0].integer is None:
        raise UnsupportedIRError(VARIABLE_ALLOCA)
    return ArrayType(type_, count[0].integer % 2 ** count[0].type.bits)


def _read_trailer(new: Instruction, tokens: Tokens) -> None:
    """What follows the operands, up to the metadata."""
    if not tokens.peek():
        return
    scope, orderings = Scope.SYSTEM, []
    if tokens.accept("syncscope"):
        tokens.expect("(")
        try:
            scope = Scope(name := tokens.take().strip('"'))
        except ValueError:
            raise UnsupportedIRError(f"the atomic scope {name}", new.opcode) from None
        tokens.expect(")")
    while tokens.peek() in _ORDERINGS:
        orderings.append(Ordering(tokens.take()))
    if orderings:
        new.atomicity = Atomicity(orderings[0], scope, *orderings[1:])
    while tokens.peek():
        tokens.expect(",")
        if (word := tokens.take()) == "align":
            new.alignment = int(tokens.take())
        elif word.isdigit():
            new.indices += (int(word),)
        elif word[0] == "!":
            return
        else:
            raise tokens.unreadable()
