"""The globals, attributes and modules that a function's bytecode names."""

import dataclasses
import dis
import functools
from collections.abc import Iterator
from types import CodeType
from typing import Any

from .provenance import is_library_module

_HARMLESS_DUNDERS = {
    f"__{name}__" for name in "name qualname module class init post_init setattr".split()
}


@dataclasses.dataclass(frozen=True)
class Names:
    """The names that a function and its inner functions use."""

    globals: list[str]
    attributes: set[str]
    assigned: set[str]
    imports: list[str]
    is_opaque: bool
    line_count: int


def _compiled_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Without an `objmode` block's reads of globals, which it makes anew each time that it runs."""
    bytecode: Any = dis.Bytecode(code)
    ends = {entry.start: entry.end for entry in bytecode.exception_entries}
    names_objmode, block_end = False, 0
    for instruction in bytecode:
        if instruction.opname == "BEFORE_WITH":
            if names_objmode:
                block_end = ends.get(instruction.offset + 2, 0)
            names_objmode = False
        elif instruction.opcode in dis.hasname and instruction.argval == "objmode":
            names_objmode = True
        if instruction.opname != "LOAD_GLOBAL" or instruction.offset >= block_end:
            yield instruction


@functools.lru_cache(maxsize=1024)
def names_in(outermost: CodeType) -> Names:
    global_names: set[str] = set()
    attributes: set[str] = set()
    assigned: set[str] = set()
    imports: set[str] = set()
    is_opaque, last_line = False, outermost.co_firstlineno
    codes = [outermost]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        last_line = max(last_line, *(line or 0 for _, line, _, _ in code.co_positions()))
        arguments: list = []
        for instruction in _compiled_instructions(code):
            name = instruction.argval
            if instruction.opname == "IMPORT_NAME":
                level = arguments[-2]
                is_opaque |= bool(level) or not is_library_module(name)
                imports |= {name, name.partition(".")[0]}
            elif instruction.opcode in dis.hasname:
                is_global = "GLOBAL" in instruction.opname or "NAME" in instruction.opname
                (global_names if is_global else attributes).add(name)
            if instruction.opname == "STORE_GLOBAL" or (
                instruction.opname == "STORE_DEREF" and name in outermost.co_freevars
            ):
                assigned.add(name)
            if instruction.opname != "EXTENDED_ARG":
                arguments.append(name)
    is_opaque |= any(name.startswith("__") for name in attributes - _HARMLESS_DUNDERS)
    line_count = last_line - outermost.co_firstlineno + 1
    return Names(sorted(global_names), attributes, assigned, sorted(imports), is_opaque, line_count)
