"""Refuses a `group_copy` between the wrong memories, which array types do not tell."""

from ...ir import builtins
from ...ir.analysis.pointer_origins import memories_of
from ...ir.model import Function
from ...ir.source_lines import refusal
from ...kernel_api.group_copies import NEEDS_BOTH_MEMORIES
from ..target.fault_codes import location_of


def check_copied_memories(function: Function) -> None:
    definitions = function.definitions()
    for call in (i for i in function.instructions() if i.calls(builtins.SAME_VIEWS)):
        line, *pointers, _ = call.operands
        dst, src = (" or ".join(sorted(memories_of(p, definitions))) for p in pointers)
        if {dst, src} != {"global", "local"}:
            raise refusal(
                f"group_copy from {src} to {dst} memory: {NEEDS_BOTH_MEMORIES}",
                filter(None, [location_of(line.integer or 0)]),
            )
