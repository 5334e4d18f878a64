"""Which of a function's pointer parameters it may write through."""

from .. import builtins
from ..model import Function, Instruction, Value
from .accesses import accesses_of
from .pointer_origins import origins_of

_ONLY_LOOK = (builtins.SAME_VIEWS, builtins.IN_SPACE, builtins.HINT, "llvm.lifetime")
_PRIVATE = (builtins.NEW_ARRAY, builtins.PRIVATE)


def written_parameters(function: Function) -> set[int]:
    """Their positions. It errs towards writes."""
    definitions, accesses = function.definitions(), accesses_of(function)
    written = {origin for access in accesses if access.writes for origin in access.origins}
    understood = {access.instruction for access in accesses}
    escaped: set[Value] = set()
    for instruction in function.instructions():
        for pointer in _given_away(instruction):
            escaped |= origins_of(pointer, definitions)
        is_unknown = instruction.opcode == "call" and instruction not in understood
        if is_unknown and not any(map(instruction.calls, _ONLY_LOOK)):
            for pointer in (each for each in instruction.operands if each.type.is_pointer):
                written |= origins_of(pointer, definitions)
    if any(_is_opaque(definitions[origin]) for origin in written if origin in definitions):
        written |= escaped
    return {position for position, value in enumerate(function.parameters) if value in written}


def _given_away(instruction: Instruction) -> list[Value]:
    """The pointers that may come back by a way which `origins_of` does not follow."""
    if instruction.opcode in ("store", "ptrtoint"):
        operands = instruction.operands[:1]
    else:
        operands = instruction.operands if instruction.opcode == "call" else []
    return [operand for operand in operands if operand.type.is_pointer]


def _is_opaque(origin: Instruction) -> bool:
    return origin.opcode != "alloca" and not any(map(origin.calls, _PRIVATE))
