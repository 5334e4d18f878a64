"""A group's copies as plain loops, so that each of their accesses can be instrumented."""

from .. import builtins
from ..analysis.tile_rows import RowCopy
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value, i64
from ..types import I64

_COPIERS = 16


def copies_as_loops(function: Function, ndim: int) -> set[Instruction]:
    """The group's first work-items share each row. Gives the instructions that this has added."""
    before = set(function.instructions())

    def lower(builder: Builder, call: Instruction) -> Value | bool | None:
        if call.callee == builtins.IS_COPIER:
            return builder.compare("slt", builtins.linear_id(builder, "local", ndim), i64(_COPIERS))
        if not call.calls(builtins.COPY_ROW):
            return None
        size = i64(1)
        for dimension in range(ndim):
            extent = builder.call(builtins.query_name("local_size", dimension), I64)
            size = builder.binary("mul", size, extent)
        step = builder.select(builder.compare("slt", size, i64(_COPIERS)), size, i64(_COPIERS))
        row, rank = RowCopy(call, call.operands), builtins.linear_id(builder, "local", ndim)
        with builder.for_range(i64(0), row.count, step) as first:
            index = builder.binary("add", first, rank)
            with builder.if_then(builder.compare("slt", index, row.count)):
                row.copy_element(builder, index)
        return True

    rewrite(function, lower)
    return set(function.instructions()) - before
