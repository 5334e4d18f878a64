"""Values, instructions, blocks, functions and modules."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .attributes import Atomicity, AtomicOperation, FloatPredicate, IntPredicate
from .types import I1, I32, I64, VOID, Type

CASTS = frozenset(
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast "
    "addrspacecast".split()
)
INTEGER_OPERATIONS = frozenset("add sub mul udiv sdiv urem srem shl lshr ashr and or xor".split())
DIVISIONS = frozenset(("sdiv", "udiv", "srem", "urem"))
FLOAT_OPERATIONS = frozenset(["fneg", "fadd", "fsub", "fmul", "fdiv", "frem"])
TERMINATORS = frozenset(("br", "switch", "ret", "unreachable"))
OPCODES = (
    CASTS
    | INTEGER_OPERATIONS
    | FLOAT_OPERATIONS
    | TERMINATORS
    | frozenset(
        "icmp fcmp select phi freeze call alloca load store getelementptr atomicrmw cmpxchg fence "
        "extractvalue insertvalue extractelement insertelement shufflevector".split()
    )
)


class Value(NamedTuple):
    """A tuple, because the passes spend much of their time on hashing and comparing values."""

    type: Type
    ref: str
    """`%name`, `@name`, or a constant as LLVM writes it."""
    members: tuple[Value, ...] = ()
    """Those of a constant that lists them. `constants.members_of` knows the other forms too."""

    def __str__(self) -> str:
        return f"{self.type.text} {self.ref}"

    @property
    def is_local(self) -> bool:
        return self.ref[0] == "%"

    @property
    def is_global(self) -> bool:
        return self.ref[0] == "@"

    @property
    def is_undefined(self) -> bool:
        return self.ref in ("undef", "poison")

    @property
    def integer(self) -> int | None:
        """The value of an integer constant, other than `TRUE` and `FALSE`."""
        return int(self.ref) if self.ref.lstrip("-").isdigit() else None


TRUE, FALSE = Value(I1, "true"), Value(I1, "false")


def i32(value: int) -> Value:
    return Value(I32, str(value))


def i64(value: int) -> Value:
    return Value(I64, str(value))


@dataclass(slots=True, eq=False)
class Instruction:
    """Operands are in LLVM's order. The verifier checks which fields each opcode must have."""

    opcode: str
    result: Value | None
    operands: list[Value]
    flags: tuple[str, ...] = ()
    """Promises that may be dropped, such as `nsw` and the fast-math flags."""
    labels: list[str] = field(default_factory=list)
    """A branch's targets, or the block that each operand of a phi comes from."""
    callee: str = ""
    calling_convention: str = ""
    predicate: IntPredicate | FloatPredicate | None = None
    element_type: Type = VOID
    """What an alloca makes room for, or what a getelementptr's first index counts."""
    indices: tuple[int, ...] = ()
    """The path to the member of an extractvalue or insertvalue."""
    alignment: int | None = None
    """In bytes. None stands for the type's own."""
    operation: AtomicOperation | None = None
    atomicity: Atomicity | None = None
    """Of an atomicrmw, a cmpxchg, a fence, and an atomic load or store."""
    is_volatile: bool = False
    is_nontemporal: bool = False

    def calls(self, prefix: str) -> bool:
        return self.opcode == "call" and self.callee.startswith(prefix)

    @property
    def type(self) -> Type:
        return self.result.type if self.result else VOID

    @property
    def int_predicate(self) -> IntPredicate:
        """That of an icmp."""
        assert isinstance(self.predicate, IntPredicate)
        return self.predicate

    @property
    def is_atomic_access(self) -> bool:
        return self.atomicity is not None and self.opcode != "fence"

    def copy(self, result: Value | None, operands: Iterable[Value]) -> Instruction:
        """The same operation on other values."""
        return Instruction(
            self.opcode,
            result,
            list(operands),
            self.flags,
            list(self.labels),
            self.callee,
            self.calling_convention,
            self.predicate,
            self.element_type,
            self.indices,
            self.alignment,
            self.operation,
            self.atomicity,
            self.is_volatile,
            self.is_nontemporal,
        )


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
    return_type: Type = VOID
    linkage: str = ""
    calling_convention: str = ""
    attributes: tuple[str, ...] = ()
    """They are only printed."""
    noalias: tuple[Value, ...] = ()
    """The parameters through which alone their memory is reached."""
    numbers: Iterator[int] = field(default_factory=itertools.count)
    """For the names of new values and blocks, which are `%vN` and `bN`."""

    @property
    def entry(self) -> Block:
        return next(iter(self.blocks.values()))

    def new_value(self, type_: Type) -> Value:
        return Value(type_, f"%v{next(self.numbers)}")

    def new_block(self) -> Block:
        block = Block(f"b{next(self.numbers)}")
        self.blocks[block.label] = block
        return block

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks.values():
            yield from block.instructions

    def definitions(self) -> dict[Value, Instruction]:
        return {i.result: i for i in self.instructions() if i.result}

    def value(self, name: str) -> Value:
        """The parameter or result that is written `name`, such as "%x". Raises KeyError."""
        return {value.ref: value for value in (*self.parameters, *self.definitions())}[name]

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

        if replacements:
            for instruction in self.instructions():
                instruction.operands = [final(value) for value in instruction.operands]


@dataclass
class Constant:
    """A read-only global variable."""

    name: str
    value: Value
    alignment: int
    address_space: int = 0

    @property
    def ref(self) -> str:
        return f"@{self.name}"


@dataclass
class Module:
    """Declarations are not kept: the printer makes them from the calls."""

    functions: list[Function]
    constants: list[Constant] = field(default_factory=list)

    @property
    def kernel(self) -> Function:
        """The only function."""
        (function,) = self.functions
        return function
