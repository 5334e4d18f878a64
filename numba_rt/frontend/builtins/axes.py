"""Queries by CUDA's axes, of which x is the last dimension, or in a reversed kernel the first.

A device function is compiled for launches of any rank, so it calls functions that only the entry
point's module defines.
"""

from typing import Any

from llvmlite import ir

from ...ir import builtins
from ..explanations import AXIS_QUERY
from .support import I64, call_builtin, query

AXES = "xyz"
_QUERIES = ("global_id", "local_id", "group_id", *builtins.SIZE_QUERIES)


def axis_query(builder: Any, name: str, axis: str) -> Any:
    """An int64. Along an axis that the launch lacks, ids are 0 and sizes are 1."""
    return call_builtin(builder, f"{AXIS_QUERY}{name}_{axis}", I64, attribute="readnone")


def define_axis_queries(module: ir.Module, ndim: int, *, is_reversed: bool) -> None:
    for name in _QUERIES:
        for position, axis in enumerate(AXES):
            dimension = position if is_reversed else ndim - 1 - position
            function = ir.Function(module, ir.FunctionType(I64, []), f"{AXIS_QUERY}{name}_{axis}")
            builder = ir.IRBuilder(function.append_basic_block("entry"))
            least = I64(int(name in builtins.SIZE_QUERIES))
            answer = query(builder, name, dimension) if position < ndim else least
            if position < ndim:  # with its range, LLVM takes CUDA's int32 for the answer itself
                limit = I64(builtins.ID_LIMIT if name.startswith("global") else 2**31)
                answer.set_metadata("range", module.add_metadata([least, limit]))
            builder.ret(answer)
