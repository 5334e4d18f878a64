"""Moves every alloca to the entry block, where back ends expect it.

An intrinsic may emit one anywhere. In a loop, all rounds then share its memory, as they do a
local variable's in C.
"""

from ..model import Function


def hoist_allocas(function: Function) -> None:
    entry, *others = function.blocks.values()
    for block in others:
        if allocas := [i for i in block.instructions if i.opcode == "alloca"]:
            block.instructions = [i for i in block.instructions if i.opcode != "alloca"]
            entry.instructions[:0] = allocas
