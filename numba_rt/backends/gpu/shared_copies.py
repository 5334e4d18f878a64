"""Copies of tiles, as loops in which neighbouring work-items take neighbouring elements."""

import functools

from ...ir import builtins
from ...ir.analysis.tile_rows import RowCopy
from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction, Value, i64
from ...ir.types import I64


def lower_copies(function: Function, ndim: int, *, max_copiers: int | None = None) -> None:
    """The whole group copies, or only its first `max_copiers` work-items."""

    def lower(builder: Builder, call: Instruction) -> Value | bool | None:
        if not call.calls(builtins.IS_COPIER) and not call.calls(builtins.COPY_ROW):
            return None
        rank, copiers = (
            builtins.linear_id(builder, "local", ndim),
            _copiers(builder, ndim, max_copiers),
        )
        if call.calls(builtins.IS_COPIER):
            return builder.compare("slt", rank, copiers)
        row = RowCopy(call, call.operands)
        with builder.for_range(i64(0), row.count, copiers) as start:
            index = builder.binary("add", start, rank, nsw=True)
            with builder.if_then(builder.compare("slt", index, row.count)):
                row.copy_element(builder, index)
        return True

    rewrite(function, lower)


def _copiers(builder: Builder, ndim: int, most: int | None) -> Value:
    sizes = [builder.call(builtins.query_name("local_size", d), I64) for d in range(ndim)]
    everyone = functools.reduce(functools.partial(builder.binary, "mul"), sizes)
    if most is None:
        return everyone
    limit = i64(most)
    return builder.select(builder.compare("slt", everyone, limit), everyone, limit)
