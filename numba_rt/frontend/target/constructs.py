"""Notes the unusual IR that a line of the user's code emits, so that a refusal can name the line.

LLVM keeps no lines for us, and whether such IR survives is known only once all is inlined. The
words are those of `UnsupportedIRError.construct`.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from llvmlite import ir

from ...ir import builtins
from ...ir.errors import INDIRECT_CALL, INLINE_ASSEMBLY, VARIABLE_ALLOCA
from ...ir.model import OPCODES
from .math_calls import math_name

_USUAL_OPCODES = (OPCODES | {"ret void"}) - {"atomicrmw", "cmpxchg", "fence"}
_UNUSUAL_TYPE = re.compile(
    r"<\d+ x \w+>|\b(?:half|bfloat|\w*fp\d+|vscale|i(?!(?:1|8|16|32|64)\b)\d+)\b"
)


class EmittedIR:
    """What a builder emits from now on, also in blocks and functions that it adds."""

    def __init__(self, builder: Any) -> None:
        self._block, self._function = builder.block, builder.function
        self._instructions = len(self._block.instructions)
        self._blocks, self._globals = len(self._function.blocks), len(builder.module.globals)

    def constructs(self) -> list[str]:
        """The names of the new globals, and a word for each unusual thing."""
        new = list(itertools.islice(self._function.module.globals.values(), self._globals, None))
        blocks = self._function.blocks[self._blocks :]
        blocks += [block for symbol in new for block in getattr(symbol, "blocks", ())]
        instructions = itertools.chain(
            self._block.instructions[self._instructions :], *(b.instructions for b in blocks)
        )
        words = {word for instruction in instructions for word in _words_for(instruction)}
        return [*(symbol.name for symbol in new), *words]


def _words_for(instruction: Any) -> Iterator[str]:
    opcode, operands = instruction.opname, instruction.operands
    if opcode not in _USUAL_OPCODES:
        yield opcode
    elif opcode == "call":
        callee = instruction.callee
        if not isinstance(callee, ir.Function):
            yield INLINE_ASSEMBLY if isinstance(callee, ir.InlineAsm) else INDIRECT_CALL
        elif callee.name.startswith("llvm."):
            yield f"llvm.{builtins.untyped_name(callee.name)}"
        elif name := math_name(callee):
            yield f"{builtins.MATH}{name}"
    elif opcode == "alloca" and operands and not isinstance(operands[0], ir.Constant):
        yield VARIABLE_ALLOCA
    yield from _unusual_types(str((operands[0] if opcode == "store" else instruction).type))


@functools.lru_cache(maxsize=1024)
def _unusual_types(text: str) -> tuple[str, ...]:
    """For a vector, also those of its element."""
    found = _UNUSUAL_TYPE.findall(text)
    elements = (_unusual_types(word[1:-1]) for word in found if word.startswith("<"))
    return (*found, *itertools.chain(*elements))
