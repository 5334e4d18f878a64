"""Captured arrays that are too large to be constants, and so reach a kernel as memory.

All of a kernel's are joined in one table. Its address is the entry point's last parameter, and
csrc/core/launch.c adds it to a launch. The table is found by the entry point's name, so that the
code needs nothing else with it.
"""

from __future__ import annotations

import hashlib
import re
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import builtins
from .builder import Builder, rewrite
from .model import Function, Instruction, Value, i64
from .types import GLOBAL_PTR, PTR

ADDRESS = f"{builtins.PREFIX}table."
"""`ptr numba_rt.table.DIGEST()` gives the elements of one array. No back end sees it."""
POINTER = Value(GLOBAL_PTR, "%implicit.table")

_ALIGNMENT = 64
_IN_NAME = re.compile(r"_table_([0-9a-f]{32})(_\d+)?$")  # a batch numbers its entry points

_tables: weakref.WeakValueDictionary[str, Table] = weakref.WeakValueDictionary()


class Table:
    """Bytes that never change. There is one object for each contents: use `of`."""

    def __init__(self, digest: str, contents: np.ndarray) -> None:
        room = np.empty(contents.size + _ALIGNMENT, np.uint8)
        self.digest, self.contents = digest, room[-room.ctypes.data % _ALIGNMENT :][: contents.size]
        self.contents[:] = contents
        self.copies: dict[object, Any] = {}
        """The array that holds it in each place where a kernel has needed it."""

    @classmethod
    def of(cls, data: Any) -> Table:
        """For the present contents of a contiguous buffer."""
        contents = np.frombuffer(data, np.uint8)
        digest = hashlib.sha256(contents.data).hexdigest()[:32]
        return _tables.get(digest) or _tables.setdefault(digest, cls(digest, contents))

    @property
    def suffix(self) -> str:
        """That of an entry point's name."""
        return f"_table_{self.digest}"


def table_named_in(entry: str) -> Table | None:
    found = _IN_NAME.search(entry)
    return _tables.get(found[1]) if found else None


def resolve_tables(function: Function, known: Mapping[str, Table]) -> Table | None:
    """Replaces the calls of `ADDRESS`, and gives the table that the function now takes, if any."""
    used = {operand for instruction in function.instructions() for operand in instruction.operands}
    calls = (i for i in function.instructions() if i.calls(ADDRESS) and i.result in used)
    joined, offsets = bytearray(), {}
    for name in sorted({call.callee for call in calls}):
        joined += bytes(-len(joined) % _ALIGNMENT)
        offsets[name] = len(joined)
        joined += known[name.removeprefix(ADDRESS)].contents.data

    def resolve(builder: Builder, call: Instruction) -> Value | bool | None:
        if not call.calls(ADDRESS):
            return None
        if call.result not in used:
            return True
        start = builder.emit("addrspacecast", PTR, POINTER)
        return builder.offset(start, i64(offsets[call.callee]))

    rewrite(function, resolve)
    if not offsets:
        return None
    table = Table.of(joined)
    function.parameters.append(POINTER)
    function.name += table.suffix
    return table
