"""Tells the runtime what one work-item of a kernel costs, so that small launches get few groups.

The cost is counted on the IR, and written into the name of the kernel's last parameter. SPIR-V
keeps that name, so the number goes wherever the binary does: into the disk cache, a batch, a bundle
or a user's own build. Other people's SPIR-V has no such name, and so no bound.
"""

import re

from ....ir.model import Function, Instruction, Value
from .workarounds import workaround

_MARK = "item_cost"


@workaround("small_launches")
def state_cost(kernel: Function) -> None:
    """The kernel must be lowered, and have its final name."""
    from ....ir.analysis.item_cost import item_cost  # code from the disk cache does without it

    cost, last = item_cost(kernel, _is_cheap), kernel.parameters[-1]
    if not cost:
        return
    # GROUP_WORK in csrc/backends/gpu/tiling.c is measured in a count that includes these.
    cost += len(kernel.parameters) + len(kernel.blocks)
    named = Value(last.type, f"{last.ref}.{_MARK}.{cost}.{kernel.name}")
    kernel.map_values(lambda value: named if value == last else value)


def stated_cost(binary: bytes, entry: str) -> int:
    """In instructions. Zero if the kernel of this name has no bound, or states none."""
    found = re.search(rf"\.{_MARK}\.(\d{{1,9}})\.{re.escape(entry)}\0".encode(), binary)
    return int(found[1]) if found else 0


def _is_cheap(call: Instruction) -> bool:
    """Queries such as `get_global_id`, and SPIR-V's own operations, are no math functions."""
    return "get_" in call.callee or "__spirv_" in call.callee
