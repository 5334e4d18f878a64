"""Checks that a model is well formed: its types, its control flow, and its definitions.

It runs on all that the parser reads, and after every pass if NUMBA_RT_VERIFY_IR is on.
"""

from collections.abc import Callable, Collection

from .analysis.dominators import Dominators
from .attributes import FloatPredicate, IntPredicate
from .errors import InvalidIRError
from .model import (
    CASTS,
    FLOAT_OPERATIONS,
    INTEGER_OPERATIONS,
    TERMINATORS,
    Function,
    Instruction,
    Module,
    Value,
)
from .printer import print_instruction
from .types import I1, I32, VOID, ArrayType, StructType, Type, VectorType, struct


def verify_module(module: Module) -> None:
    """Raises InvalidIRError, which names the first instruction that is wrong."""
    symbols = {constant.ref for constant in module.constants}
    symbols |= {f"@{function.name}" for function in module.functions}
    for function in module.functions:
        verify_function(function, symbols)


def verify_function(function: Function, symbols: Collection[str] | None = None) -> None:
    """With `symbols`, it may refer to no other `@name`, except as a callee."""
    _Verifier(function, symbols).run()


class _Verifier:
    def __init__(self, function: Function, symbols: Collection[str] | None) -> None:
        self._function, self._symbols = function, symbols
        self._predecessors: dict[str, list[str]] = {label: [] for label in function.blocks}
        self._definitions: dict[str, tuple[Type, str, int]] = {}
        """The type, the block and the position in that, by name."""

    def run(self) -> None:
        function = self._function
        if not function.blocks:
            raise self._error("it has no block")
        for parameter in function.parameters:
            self._define(parameter, function.entry.label, -1)
        for label in function.blocks:
            self._check_block(label)
        if self._predecessors[function.entry.label]:
            raise self._error("its entry block is branched to")
        dominators = Dominators(function)
        for label, block in function.blocks.items():
            for position, instruction in enumerate(block.instructions):
                problem = self._type_problem(instruction)
                if problem := problem or self._use_problem(
                    instruction, label, position, dominators
                ):
                    raise self._error(f"{problem}, in block {label}: {_shown(instruction)}")

    def _error(self, problem: str) -> InvalidIRError:
        return InvalidIRError(f"@{self._function.name}: {problem}")

    def _define(self, value: Value, label: str, position: int) -> None:
        if not value.is_local or not isinstance(value.type, Type) or value.type is VOID:
            raise self._error(f"`{value.type} {value.ref}` cannot be a result or a parameter")
        if value.ref in self._definitions:
            raise self._error(f"{value.ref} is defined twice")
        self._definitions[value.ref] = value.type, label, position

    def _check_block(self, label: str) -> None:
        block = self._function.blocks[label]
        if block.label != label:
            raise self._error(f"block {block.label} is listed as {label}")
        if not block.instructions or block.terminator.opcode not in TERMINATORS:
            raise self._error(f"block {label} does not end in a terminator")
        previous = "phi"
        for position, instruction in enumerate(block.instructions):
            if previous in TERMINATORS:
                raise self._error(f"block {label} goes on after a terminator")
            if instruction.opcode == "phi" and previous != "phi":
                raise self._error(f"block {label} has a phi after another instruction")
            previous = instruction.opcode
            if instruction.result:
                self._define(instruction.result, label, position)
        for target in block.successors:
            if target not in self._predecessors:
                raise self._error(f"block {label} branches to {target}, which does not exist")
            self._predecessors[target].append(label)

    def _type_problem(self, instruction: Instruction) -> str | None:
        if instruction.opcode not in _RULES:
            return "the opcode is unknown"
        types = [operand.type for operand in instruction.operands]
        for type_ in types:
            if type_ is VOID or not isinstance(type_, Type):
                return "an operand has no type"
        count, holds = _RULES[instruction.opcode]
        if count is not None and len(types) != count:
            return f"it needs {count} operands"
        if not holds(instruction, *types):
            return "its operands or fields do not suit its opcode"
        if instruction.opcode == "ret":
            wanted = self._function.return_type
            return None if (types or [VOID]) == [wanted] else f"the function returns {wanted}"
        if (implied := result_type(instruction)) and implied is not instruction.type:
            return f"its result must be {implied}"
        if instruction.alignment is not None and instruction.alignment.bit_count() != 1:
            return "its alignment is no power of two"
        return None

    def _use_problem(
        self, instruction: Instruction, label: str, position: int, dominators: Dominators
    ) -> str | None:
        is_phi = instruction.opcode == "phi"
        if is_phi:
            if sorted(instruction.labels) != sorted(self._predecessors[label]):
                return f"the predecessors are {', '.join(self._predecessors[label]) or 'none'}"
            pairs = set(zip(instruction.labels, instruction.operands, strict=True))
            if len(pairs) != len(set(instruction.labels)):
                return "one predecessor has two values"
        for i, operand in enumerate(instruction.operands):
            if not operand.is_local:
                if (
                    operand.is_global
                    and self._symbols is not None
                    and operand.ref not in self._symbols
                ):
                    return f"{operand.ref} is not defined"
                continue
            if operand.ref not in self._definitions:
                return f"{operand.ref} is not defined"
            type_, home, at = self._definitions[operand.ref]
            if type_ is not operand.type:
                return f"{operand.ref} is defined as {type_}"
            # A phi uses its operand at the end of the block that it comes from.
            user = instruction.labels[i] if is_phi else label
            is_available = (
                is_phi or at < position if home == user else dominators.dominates(home, user)
            )
            if not is_available and dominators.is_reachable(user):
                return f"the definition of {operand.ref} does not dominate this use"
        return None


def _shown(instruction: Instruction) -> str:
    try:
        return f"`{print_instruction(instruction)}`"
    except (AttributeError, IndexError, ValueError):  # it lacks types, operands or labels
        return f"`{instruction.opcode} {', '.join(value.ref for value in instruction.operands)}`"


_AS_FIRST_OPERAND = (
    INTEGER_OPERATIONS | FLOAT_OPERATIONS | {"freeze", "insertvalue", "insertelement"}
)


def result_type(instruction: Instruction) -> Type | None:
    """The type that its operands imply; None for a cast, a load, an alloca, a phi or a call."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode in _AS_FIRST_OPERAND:
        return operands[0].type
    match opcode:
        case "getelementptr":
            vector = next((v.type for v in operands if v.type.is_vector), operands[0].type)
            return vector.with_scalar(operands[0].type.scalar)
        case "icmp" | "fcmp":
            return operands[0].type.with_scalar(I1)
        case "select" | "atomicrmw":
            return operands[1].type
        case "cmpxchg":
            return struct(operands[1].type, I1)
        case "extractvalue":
            return _member_at(operands[0].type, instruction.indices)
        case "extractelement":
            return operands[0].type.scalar
        case "shufflevector":
            return operands[2].type.with_scalar(operands[0].type.scalar)
    return VOID if opcode in TERMINATORS or opcode in ("store", "fence") else None


def _member_at(type_: Type, indices: tuple[int, ...]) -> Type | None:
    for index in indices:
        if not type_.is_aggregate or not 0 <= index < len(type_.members):
            return None
        type_ = type_.members[index]
    return type_ if indices else None


def _length(type_: Type) -> int | None:
    return type_.count if isinstance(type_, VectorType) else None


def _is_valid_cast(cast: Instruction, source: Type) -> bool:
    old, new = source.scalar, cast.type.scalar
    if cast.opcode == "bitcast" and not (old.is_pointer or new.is_pointer):
        return source.bits == cast.type.bits and not (old.is_aggregate or new.is_aggregate)
    if _length(source) != _length(cast.type):
        return False
    match cast.opcode:
        case "trunc" | "zext" | "sext":
            are_integers = old.is_integer and new.is_integer and old is not new
            return are_integers and (new.bits < old.bits) == (cast.opcode == "trunc")
        case "fptrunc" | "fpext":
            are_floats = old.is_float and new.is_float and old is not new
            return are_floats and (new.bits < old.bits) == (cast.opcode == "fptrunc")
        case "fptoui" | "fptosi":
            return old.is_float and new.is_integer
        case "uitofp" | "sitofp":
            return old.is_integer and new.is_float
        case "ptrtoint":
            return old.is_pointer and new.is_integer
        case "inttoptr":
            return old.is_integer and new.is_pointer
    return old.is_pointer and new.is_pointer and (old is new) == (cast.opcode == "bitcast")


def _is_valid_gep(gep: Instruction, *types: Type) -> bool:
    if not types or not types[0].scalar.is_pointer or gep.element_type is VOID:
        return False
    type_ = gep.element_type
    for index in gep.operands[2:]:
        if isinstance(type_, ArrayType | VectorType):
            type_ = type_.element
        elif not isinstance(type_, StructType) or index.type.scalar is not I32:
            return False
        elif (number := (*index.members, index)[0].integer or 0) < len(type_.members):
            if index.is_local or number < 0:
                return False
            type_ = type_.members[number]
        else:
            return False
    return all(index.scalar.is_integer for index in types[1:])


def _is_valid_update(update: Instruction, pointer: Type, value: Type) -> bool:
    if not (pointer.is_pointer and update.atomicity and update.operation):
        return False
    if update.operation is update.operation.XCHG:
        return not value.is_aggregate
    return value.scalar.is_float if update.operation.is_float else value.is_integer


def _is_valid_switch(switch: Instruction, *types: Type) -> bool:
    cases = switch.operands[1:]
    are_distinct = len(set(cases)) == len(cases) and not any(case.is_local for case in cases)
    has_one_type = len(set(types)) == 1 and types[0].is_integer
    return has_one_type and are_distinct and len(switch.labels) == len(types)


# For each opcode: how many operands it has, and a test of the instruction and their types.
_RULES: dict[str, tuple[int | None, Callable[..., object]]] = {
    **dict.fromkeys(INTEGER_OPERATIONS, (2, lambda _, a, b: a is b and a.scalar.is_integer)),
    **dict.fromkeys(FLOAT_OPERATIONS, (2, lambda _, a, b: a is b and a.scalar.is_float)),
    **dict.fromkeys(CASTS, (1, _is_valid_cast)),
    "fneg": (1, lambda _, a: a.scalar.is_float),
    "icmp": (
        2,
        lambda i, a, b: (
            a is b
            and (a.scalar.is_integer or a.scalar.is_pointer)
            and isinstance(i.predicate, IntPredicate)
        ),
    ),
    "fcmp": (
        2,
        lambda i, a, b: a is b and a.scalar.is_float and isinstance(i.predicate, FloatPredicate),
    ),
    "select": (3, lambda _, test, a, b: a is b and test in (I1, a.with_scalar(I1))),
    "freeze": (1, lambda _, a: True),
    "phi": (
        None,
        lambda i, *types: i.result and set(types) <= {i.type} and len(types) == len(i.labels),
    ),
    "call": (None, lambda i, *types: i.callee),
    "alloca": (0, lambda i: i.type.is_pointer and i.element_type is not VOID),
    "load": (1, lambda i, pointer: pointer.is_pointer and i.result),
    "store": (2, lambda _, value, pointer: pointer.is_pointer),
    "getelementptr": (None, _is_valid_gep),
    "atomicrmw": (2, _is_valid_update),
    "cmpxchg": (
        3,
        lambda i, pointer, a, b: (
            pointer.is_pointer
            and a is b
            and (a.is_integer or a.is_pointer)
            and i.atomicity
            and i.atomicity.failure_ordering
        ),
    ),
    "fence": (0, lambda i: i.atomicity and not i.atomicity.ordering.is_relaxed),
    "extractvalue": (1, lambda i, whole: _member_at(whole, i.indices)),
    "insertvalue": (2, lambda i, whole, member: _member_at(whole, i.indices) is member),
    "extractelement": (2, lambda _, vector, index: vector.is_vector and index.is_integer),
    "insertelement": (
        3,
        lambda _, vector, new, index: (
            vector.is_vector and new is vector.scalar and index.is_integer
        ),
    ),
    "shufflevector": (
        3,
        lambda i, a, b, mask: (
            a is b
            and a.is_vector
            and mask.is_vector
            and mask.scalar is I32
            and not i.operands[2].is_local
        ),
    ),
    "br": (None, lambda i, *types: (types, len(i.labels)) in (((), 1), ((I1,), 2))),
    "switch": (None, _is_valid_switch),
    "ret": (None, lambda i, *types: not i.labels),
    "unreachable": (0, lambda i: not i.labels),
}
