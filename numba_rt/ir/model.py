"""Values, instructions, blocks and functions. Types are LLVM's text for them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

CASTS = frozenset(
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast "
    "addrspacecast".split()
)
INTEGER_OPERATIONS = frozenset("add sub mul udiv sdiv urem srem shl lshr ashr and or xor".split())
DIVISIONS = frozenset(("sdiv", "udiv", "srem", "urem"))
FLOAT_OPERATIONS = frozenset(["fneg", "fadd", "fsub", "fmul", "fdiv", "frem"])
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def mirrored(predicate: str) -> str:
    """For the operands in the other order."""
    return predicate[0] + _MIRRORED[predicate[1:]] if predicate[1:] in _MIRRORED else predicate


@dataclass(frozen=True, slots=True)
class Value:
    type: str
    ref: str
    """`%name`, `@name` or a constant."""

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    @property
    def is_local(self) -> bool:
        return self.ref[0] == "%"

    @property
    def integer(self) -> int | None:
        """The value of an integer constant."""
        return int(self.ref) if self.ref.lstrip("-").isdigit() else None


def i32(value: int) -> Value:
    return Value("i32", str(value))


def i64(value: int) -> Value:
    return Value("i64", str(value))


@dataclass(slots=True, eq=False)
class Instruction:
    opcode: str
    result: Value | None
    operands: list[Value]
    flags: tuple[str, ...] = ()
    """Words after the opcode that may be dropped, such as `nsw` and fast-math flags."""
    detail: str = ""
    """A callee's name, a predicate, an atomic operation, or the type of a GEP or alloca."""
    labels: list[str] = field(default_factory=list)
    """A branch's targets, or the block that each operand of a phi comes from."""
    suffix: str = ""
    """What follows the operands: orderings, alignment, an aggregate's indices."""

    def calls(self, prefix: str) -> bool:
        return self.opcode == "call" and self.detail.startswith(prefix)

    @property
    def type(self) -> str:
        return self.result.type if self.result else "void"

    def __str__(self) -> str:
        assignment = f"{self.result.ref} = " if self.result else ""
        return f"{assignment}{' '.join((self.opcode, *self.flags))} {self._body()}{self.suffix}"

    def _body(self) -> str:
        opcode, operands = self.opcode, self.operands
        typed = ", ".join(map(str, operands))
        labels = [f"label %{label}" for label in self.labels]
        if opcode in INTEGER_OPERATIONS or opcode in FLOAT_OPERATIONS or opcode in ("icmp", "fcmp"):
            return f"{self.detail} {operands[0].type} {', '.join(v.ref for v in operands)}".lstrip()
        if opcode in CASTS:
            return f"{typed} to {self.type}"
        match opcode:
            case "call":
                return f"{self.type} @{self.detail}({typed})"
            case "phi":
                pairs = zip(operands, self.labels, strict=True)
                return f"{self.type} " + ", ".join(f"[ {v.ref}, %{b} ]" for v, b in pairs)
            case "br":
                return ", ".join([*map(str, operands), *labels])
            case "switch":
                cases = zip(operands[1:], labels[1:], strict=True)
                return f"{operands[0]}, {labels[0]} [ {' '.join(f'{v}, {b}' for v, b in cases)} ]"
            case "ret":
                return typed or "void"
            case "load":
                return f"{self.type}, {typed}"
            case "getelementptr" | "alloca":
                return ", ".join([self.detail, *map(str, operands)])
        return f"{self.detail} {typed}".lstrip()


@dataclass(slots=True, eq=False)
class Block:
    label: str
    instructions: list[Instruction] = field(default_factory=list)

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def successors(self) -> list[str]:
        return self.terminator.labels

    @property
    def phis(self) -> list[Instruction]:
        return list(itertools.takewhile(lambda i: i.opcode == "phi", self.instructions))


@dataclass(eq=False)
class Function:
    name: str
    parameters: list[Value]
    blocks: dict[str, Block] = field(default_factory=dict)
    """In order, from the entry."""
    return_type: str = "void"
    prefix: str = ""
    """Linkage and calling convention."""
    attributes: str = ""
    _names: Iterator[int] = field(default_factory=itertools.count)

    @property
    def entry(self) -> Block:
        return next(iter(self.blocks.values()))

    def new_value(self, type_: str) -> Value:
        return Value(type_, f"%v{next(self._names)}")

    def new_block(self) -> Block:
        block = Block(f"b{next(self._names)}")
        self.blocks[block.label] = block
        return block

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks.values():
            yield from block.instructions

    def definitions(self) -> dict[Value, Instruction]:
        return {i.result: i for i in self.instructions() if i.result}

    def calls(self, prefix: str) -> bool:
        return any(instruction.calls(prefix) for instruction in self.instructions())

    def map_values(self, change: Callable[[Value], Value]) -> None:
        """Pass every parameter, operand and result through `change`."""
        self.parameters = [change(value) for value in self.parameters]
        for instruction in self.instructions():
            instruction.operands = [change(value) for value in instruction.operands]
            instruction.result = instruction.result and change(instruction.result)

    def replace_uses(self, replacements: Mapping[Value, Value]) -> None:
        def final(value: Value) -> Value:
            while value in replacements:
                value = replacements[value]
            return value

        for instruction in self.instructions():
            instruction.operands = [final(value) for value in instruction.operands]

    def __str__(self) -> str:
        parameters = ", ".join(map(str, self.parameters))
        words = [self.prefix, self.return_type, f"@{self.name}({parameters})", self.attributes]
        lines = [f"define {' '.join(filter(None, words))} {{"]
        for block in self.blocks.values():
            lines.append(f"{block.label}:")
            lines.extend(f"  {instruction}" for instruction in block.instructions)
        return "\n".join([*lines, "}"])


@dataclass
class Constant:
    """A read-only global variable."""

    name: str
    value: Value
    alignment: int
    address_space: int = 0

    def __str__(self) -> str:
        space = f"addrspace({self.address_space}) " if self.address_space else ""
        return f"@{self.name} = internal {space}constant {self.value}, align {self.alignment}"


@dataclass
class Module:
    functions: list[Function]
    constants: list[Constant] = field(default_factory=list)

    @property
    def kernel(self) -> Function:
        (function,) = self.functions
        return function

    def text(self, declare: Callable[[Instruction], str]) -> str:
        """The module as LLVM assembly; `declare` gives the declaration of a call's callee."""
        defined = {function.name for function in self.functions}
        declarations = {
            call.detail: declare(call)
            for function in self.functions
            for call in function.instructions()
            # LLVM's parser declares intrinsics itself.
            if call.opcode == "call" and call.detail not in defined and not call.calls("llvm.")
        }
        parts = [*self.constants, *self.functions, *declarations.values()]
        return "\n\n".join(map(str, parts)) + "\n"


def declaration(call: Instruction, attributes: str, result_attributes: str = "") -> str:
    parameters = ", ".join(operand.type for operand in call.operands)
    result = f"{result_attributes} {call.type}".lstrip()
    return f"declare {result} @{call.detail}({parameters}) {attributes}"
