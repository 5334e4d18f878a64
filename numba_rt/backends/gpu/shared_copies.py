"""Copies of tiles, as loops in which neighbouring work-items take neighbouring elements.

OpGroupAsyncCopy is not used. Its one stride is unsigned and only for the global side, LLVM emits
an invalid module for two such copies, and Intel's CPU driver runs it several times slower.
"""

import functools

from ...ir import builtins
from ...ir.analysis.tile_rows import RowCopy
from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction, Value, i64

# A CPU runs a group's vectors of work-items in turn, so all but one would only repeat the loops.
_CPU_COPIERS = 16


def lower_copies(function: Function, ndim: int, *, is_cpu: bool) -> None:
    def lower(builder: Builder, call: Instruction) -> Value | bool | None:
        if not call.calls(builtins.IS_COPIER) and not call.calls(builtins.COPY_ROW):
            return None
        rank, copiers = builtins.linear_id(builder, "local", ndim), _copiers(builder, ndim, is_cpu)
        if call.calls(builtins.IS_COPIER):
            return builder.compare("slt", rank, copiers)
        row = RowCopy(call, call.operands)
        with builder.for_range(i64(0), row.count, copiers) as start:
            index = builder.binary("add", start, rank, nsw=True)
            with builder.if_then(builder.compare("slt", index, row.count)):
                row.copy_element(builder, index)
        return True

    rewrite(function, lower)


def _copiers(builder: Builder, ndim: int, is_cpu: bool) -> Value:
    sizes = [builder.call(builtins.query_name("local_size", d), "i64") for d in range(ndim)]
    everyone = functools.reduce(functools.partial(builder.binary, "mul"), sizes)
    if not is_cpu:
        return everyone
    limit = i64(_CPU_COPIERS)
    return builder.select(builder.compare("slt", everyone, limit), everyone, limit)
