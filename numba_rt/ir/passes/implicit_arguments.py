"""The parameters that follow a kernel's own. They mean the same on every back end.

The fault buffer (csrc/core/fault_buffer.c) takes what a launch raises and prints. The
scratch is local memory: a few cells for `barriers`, then a slot for each work-item's collectives.
"""

from .. import builtins
from ..attributes import Atomicity, Ordering, Scope
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value, i32, i64
from ..types import GLOBAL_PTR, LOCAL_PTR, PTR

_CODES_OFFSET, _ITEMS_OFFSET, _UNUSED_OFFSET, PRINTED_WORDS_OFFSET, PRINTED_OFFSET = (
    0,
    8,
    24,
    32,
    40,
)
_INDEX_OFFSET, _EXTENT_OFFSET = -16, -8
LOCK_OFFSET = 36
HAS_MESSAGE_OFFSET, MESSAGE_WORDS = _INDEX_OFFSET - 8, 32
MESSAGE_OFFSET = HAS_MESSAGE_OFFSET - 8 * MESSAGE_WORDS
SCRATCH_SLOTS_OFFSET = 16


def add_implicit_arguments(function: Function, *, fault_buffer: bool, scratch: bool) -> None:
    """Without a parameter, the calls that ask for it are known to be unreachable.

    A check gets the fault buffer as its second operand.
    """
    parameters = {
        builtins.FAULT_BUFFER: Value(
            GLOBAL_PTR, "%implicit.fault_buffer" if fault_buffer else "null"
        ),
        builtins.SCRATCH: Value(LOCAL_PTR, "%implicit.scratch" if scratch else "null"),
    }
    function.parameters += [value for value in parameters.values() if value.is_local]

    def lower(builder: Builder, instruction: Instruction) -> Value | bool | None:
        if instruction.callee == builtins.CHECK:
            instruction.operands.insert(1, parameters[builtins.FAULT_BUFFER])
            return None if fault_buffer else True
        if instruction.calls(builtins.RAISE):
            if fault_buffer and instruction.callee == builtins.RAISE_INDEX:
                report_index(builder, parameters[builtins.FAULT_BUFFER], *instruction.operands)
            elif fault_buffer:
                _report(builder, parameters[builtins.FAULT_BUFFER], *instruction.operands)
            return True
        if instruction.calls(builtins.ARRIVE):
            return True
        if instruction.callee in parameters:
            return builder.emit("addrspacecast", PTR, parameters[instruction.callee])
        return None

    rewrite(function, lower)


def _report(builder: Builder, fault_buffer: Value, code: Value, item: Value) -> None:
    """Only the first work-item to raise fills the buffer."""
    library_code = builder.binary("and", code, i32(2**builtins.LIBRARY_CODE_BITS - 1))
    is_missed = builder.compare("eq", library_code, i32(builtins.MISSED_BARRIER))
    cell = builder.offset(
        fault_buffer, builder.select(is_missed, i64(_CODES_OFFSET + 4), i64(_CODES_OFFSET))
    )
    relaxed = Atomicity(Ordering.MONOTONIC, Scope.DEVICE, Ordering.MONOTONIC)
    earlier = builder.compare_exchange(cell, i32(0), code, relaxed)
    offset = builder.select(is_missed, i64(_ITEMS_OFFSET + 8), i64(_ITEMS_OFFSET))
    offset = builder.select(builder.compare("eq", earlier, i32(0)), offset, i64(_UNUSED_OFFSET))
    builder.store(item, builder.offset(fault_buffer, offset))


def report_index(
    builder: Builder, fault_buffer: Value, code: Value, item: Value, index: Value, extent: Value
) -> None:
    relaxed = Atomicity(Ordering.MONOTONIC, Scope.DEVICE, Ordering.MONOTONIC)
    cell = builder.offset(fault_buffer, i64(_CODES_OFFSET))
    is_first = builder.compare("eq", builder.compare_exchange(cell, i32(0), code, relaxed), i32(0))
    for value, offset in ((item, _ITEMS_OFFSET), (index, _INDEX_OFFSET), (extent, _EXTENT_OFFSET)):
        place = builder.select(is_first, i64(offset), i64(_UNUSED_OFFSET))
        builder.store(value, builder.offset(fault_buffer, place))
