"""Gives the raise builtin its meaning, which is the same on every back end."""

from . import builtins
from .builder import Builder, rewrite
from .model import Function, Instruction, Value, i32, i64

# The members of fault_record in csrc/fault.c, after the code at offset 0.
_ITEM_OFFSET, _UNUSED_OFFSET = 8, 16


def lower_raises(function: Function, *, can_raise: bool) -> None:
    """Add the fault record as a last parameter, and let the first work-item to raise fill it.

    Without `can_raise`, the calls are known to be unreachable and are dropped.
    """
    record = Value("ptr addrspace(1)", "%fault.record")
    if can_raise:
        function.parameters.append(record)

    def lower(builder: Builder, instruction: Instruction) -> bool | None:
        if not instruction.calls(builtins.RAISE):
            return None
        if can_raise:
            code, item = instruction.operands
            ordering = ' syncscope("device") monotonic monotonic'
            exchange = builder.emit("cmpxchg", "{ i32, i1 }", record, i32(0), code, suffix=ordering)
            earlier = builder.emit("extractvalue", "i32", exchange, suffix=", 0")
            first = builder.compare("eq", earlier, i32(0))
            offset = builder.select(first, i64(_ITEM_OFFSET), i64(_UNUSED_OFFSET))
            builder.store(item, builder.offset(record, offset))
        return True

    rewrite(function, lower)
