"""The check of an `AtomicRef`'s `address_space`, which array types are too coarse for."""

from ..kernel_api import AddressSpace
from .copy_checks import memories_of
from .diagnostics import refusal
from .faults import site_of
from .ir import builtins
from .ir.builder import Builder, rewrite
from .ir.model import Function, Instruction

_FITTING: dict[int, set[str]] = {
    AddressSpace.GLOBAL: {"global", "unknown"},
    AddressSpace.LOCAL: {"local", "unknown"},
    AddressSpace.GENERIC: {"global", "local", "unknown"},
}


def check_address_spaces(function: Function) -> None:
    """Refuses a constant address space that its array cannot be in, and removes `IN_SPACE`."""
    if not function.calls(builtins.IN_SPACE):
        return
    definitions = function.definitions()

    def check(builder: Builder, call: Instruction) -> bool | None:
        if not call.calls(builtins.IN_SPACE):
            return None
        line, space, pointer = call.operands
        found = memories_of(pointer, definitions)
        if space.integer is not None and found.isdisjoint(_FITTING.get(space.integer, ())):
            name = next((s.name for s in AddressSpace if s == space.integer), space.integer)
            raise refusal(
                f"this AtomicRef's address_space is {name}, but its array is in "
                f"{' or '.join(sorted(found))} memory; atomics work on global and local memory",
                filter(None, [site_of(line.integer or 0)]),
            )
        return True

    rewrite(function, check)
