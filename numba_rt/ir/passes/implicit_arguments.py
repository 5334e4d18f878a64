"""The parameters that follow a kernel's own. They mean the same on every back end.

The fault buffer (csrc/core/fault_buffer.c) takes what a launch raises and prints. The scratch
is local memory: a few cells for `barriers`, then a slot for each work-item's collectives.
"""

from .. import builtins
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value, i32, i64

_CODES_OFFSET, _ITEMS_OFFSET, _UNUSED_OFFSET, PRINTED_WORDS_OFFSET, PRINTED_OFFSET = (
    0,
    8,
    24,
    32,
    40,
)
SCRATCH_SLOTS_OFFSET = 16


def add_hidden_parameters(function: Function, *, record: bool, scratch: bool) -> None:
    """Without a parameter, the calls that ask for it are known to be unreachable."""
    parameters = {
        builtins.RECORD: Value("ptr addrspace(1)", "%hidden.record" if record else "null"),
        builtins.SCRATCH: Value("ptr addrspace(3)", "%hidden.scratch" if scratch else "null"),
    }
    function.parameters += [value for value in parameters.values() if value.is_local]

    def lower(builder: Builder, instruction: Instruction) -> Value | bool | None:
        if instruction.calls(builtins.RAISE):
            if record:
                _report(builder, parameters[builtins.RECORD], *instruction.operands)
            return True
        if instruction.calls(builtins.ARRIVE):
            return True
        if instruction.opcode == "call" and instruction.detail in parameters:
            return builder.emit("addrspacecast", "ptr", parameters[instruction.detail])
        return None

    rewrite(function, lower)


def _report(builder: Builder, record: Value, code: Value, item: Value) -> None:
    """Only the first work-item to raise fills the record."""
    library_code = builder.binary("and", code, i32(2**builtins.LIBRARY_CODE_BITS - 1))
    is_missed = builder.compare("eq", library_code, i32(builtins.MISSED_BARRIER))
    cell = builder.offset(
        record, builder.select(is_missed, i64(_CODES_OFFSET + 4), i64(_CODES_OFFSET))
    )
    ordering = ' syncscope("device") monotonic monotonic'
    exchange = builder.emit("cmpxchg", "{ i32, i1 }", cell, i32(0), code, suffix=ordering)
    earlier = builder.emit("extractvalue", "i32", exchange, suffix=", 0")
    offset = builder.select(is_missed, i64(_ITEMS_OFFSET + 8), i64(_ITEMS_OFFSET))
    offset = builder.select(builder.compare("eq", earlier, i32(0)), offset, i64(_UNUSED_OFFSET))
    builder.store(item, builder.offset(record, offset))
