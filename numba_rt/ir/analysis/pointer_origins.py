"""The kinds of memory that a pointer may point into."""

from ..model import Instruction, Value
from ..parameters import GLOBAL_SPACE, LOCAL_SPACE

_SPACES = {
    f"ptr addrspace({GLOBAL_SPACE})": "global",
    f"ptr addrspace({LOCAL_SPACE})": "local",
}


def memories_of(pointer: Value, definitions: dict[Value, Instruction]) -> set[str]:
    """The kinds of memory that it may point into."""
    found, seen, pending = set(), set(), [pointer]
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        definition = definitions.get(value)
        if value.type in _SPACES or "@" in value.ref:  # a parameter, or a captured array
            found.add(_SPACES.get(value.type, "global"))
        elif definition and definition.opcode in ("alloca", "load", "inttoptr", "call"):
            found.add("private" if definition.opcode == "alloca" else "unknown")
        elif definition:
            pending += [
                operand for operand in definition.operands if operand.type.startswith("ptr")
            ]
    return found
