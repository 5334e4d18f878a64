"""The kinds of memory that a pointer may point into."""

from ..builtins import NEW_ARRAY
from ..model import Instruction, Value
from ..types import GLOBAL_PTR, LOCAL_PTR

_SPACES = {GLOBAL_PTR: "global", LOCAL_PTR: "local"}


def memories_of(pointer: Value, definitions: dict[Value, Instruction]) -> set[str]:
    """The kinds of memory that it may point into."""
    found, seen, pending = set(), set(), [pointer]
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        definition = definitions.get(value)
        if value.type in _SPACES or value.is_global:  # a parameter, or a captured array
            found.add(_SPACES.get(value.type, "global"))
        elif definition and definition.opcode in ("alloca", "load", "inttoptr", "call"):
            is_private = definition.opcode == "alloca" or definition.calls(NEW_ARRAY)
            found.add("private" if is_private else "unknown")
        elif definition:
            pending += [operand for operand in definition.operands if operand.type.is_pointer]
    return found


def origins_of(pointer: Value, definitions: dict[Value, Instruction]) -> frozenset[Value]:
    """The parameters, allocas, constants and opaque pointers that it may be derived from."""
    found, seen, pending = set(), set(), [pointer]
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        definition = definitions.get(value)
        if definition and definition.opcode not in ("alloca", "load", "inttoptr", "call"):
            pending += [operand for operand in definition.operands if operand.type.is_pointer]
        elif value.is_local or value.is_global:
            found.add(value)
    return frozenset(found)
