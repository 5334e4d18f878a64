"""The checks of an `AtomicRef`'s memory, which array types are too coarse for."""

from ...ir import builtins
from ...ir.analysis.pointer_origins import memories_of
from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction
from ...ir.source_lines import refusal
from ...kernel_api import AddressSpace
from ..target.fault_codes import location_of

_SPACES = {"global": AddressSpace.GLOBAL, "local": AddressSpace.LOCAL}


def check_address_spaces(function: Function) -> None:
    """Refuses private arrays and wrong constant address spaces, and removes `IN_SPACE`."""
    if not function.calls(builtins.IN_SPACE):
        return
    definitions = function.definitions()

    def check(builder: Builder, call: Instruction) -> bool | None:
        if not call.calls(builtins.IN_SPACE):
            return None
        line, space, pointer = call.operands
        if problem := _problem(space.integer, memories_of(pointer, definitions)):
            raise refusal(problem, filter(None, [location_of(line.integer or 0)]))
        return True

    rewrite(function, check)


def _problem(space: int | None, memories: set[str]) -> str | None:
    """None where the array may be in more than one kind of memory."""
    if memories == {"private"}:
        return "an atomic needs global or local (shared) memory, but this array is private"
    for memory, fitting in _SPACES.items():
        if memories == {memory} and space not in (None, fitting, AddressSpace.GENERIC):
            name = next((known.name for known in AddressSpace if known == space), space)
            return f"this AtomicRef's address_space is {name}, but its array is in {memory} memory"
    return None
