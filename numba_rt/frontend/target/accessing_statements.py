"""The statements whose line is marked in the IR, since they may read or write an array."""

from collections.abc import Mapping
from typing import Any

from numba.core import ir, types

from ..statements import names_read, operation_of

_MOVES = ("build_tuple", "cast", "phi", "pair_first", "pair_second")


def may_access_memory(statement: Any, typemap: Mapping[str, types.Type]) -> bool:
    """A mark is a call that LLVM cannot move, so what only passes an array on gets none.

    Neither does the step of a loop over an array, which the mark of its start covers.
    """
    used = [typemap.get(name) for name in names_read(statement)]
    if not any(map(_refers_to_memory, used)):
        return False
    if not isinstance(statement, ir.Assign):
        return isinstance(statement, ir.SetItem | ir.StaticSetItem | ir.SetAttr)
    match operation_of(statement.value):
        case "getattr":
            return isinstance(used[0], types.Record)
        case "getitem" | "static_getitem":
            is_view = isinstance(typemap[statement.target.name], types.Array)
            return not is_view and not isinstance(used[0], types.BaseTuple)
        case "call":
            return getattr(typemap[statement.value.func.name], "typing_key", None) is not len
        case operation:
            return operation not in (None, "iternext", *_MOVES)


def _refers_to_memory(type_: types.Type | None) -> bool:
    if isinstance(type_, types.BaseTuple):
        return any(map(_refers_to_memory, type_))
    if isinstance(type_, types.BoundFunction):
        return _refers_to_memory(type_.this)
    kinds = types.Array | types.Record | types.NumpyFlatType
    return isinstance(type_, kinds) or getattr(type_, "refers_to_memory", False)
