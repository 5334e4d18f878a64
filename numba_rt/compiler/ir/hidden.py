"""The parameters that follow a kernel's own. They mean the same on every back end.

The record, a `fault_record` of csrc/fault.c, takes what a launch raises and prints. The scratch
is local memory: a few cells for `barriers`, then a slot for each work-item's collectives.
"""

from . import builtins
from .builder import Builder, rewrite
from .model import Function, Instruction, Value, i32, i64

# The record starts with the code of the exception.
_ITEM_OFFSET, _UNUSED_OFFSET = 8, 16
PRINTED_WORDS_OFFSET, PRINTED_OFFSET = 24, 32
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
        if instruction.opcode == "call" and instruction.detail in parameters:
            return builder.emit("addrspacecast", "ptr", parameters[instruction.detail])
        return None

    rewrite(function, lower)


def _report(builder: Builder, record: Value, code: Value, item: Value) -> None:
    """Only the first work-item to raise fills the record."""
    ordering = ' syncscope("device") monotonic monotonic'
    exchange = builder.emit("cmpxchg", "{ i32, i1 }", record, i32(0), code, suffix=ordering)
    earlier = builder.emit("extractvalue", "i32", exchange, suffix=", 0")
    first = builder.compare("eq", earlier, i32(0))
    offset = builder.select(first, i64(_ITEM_OFFSET), i64(_UNUSED_OFFSET))
    builder.store(item, builder.offset(record, offset))
