"""Turns the front end's atomic builtins into LLVM's instructions.

`numba_rt.atomic.OPERATION.T` takes a `MemoryOrder` and a `MemoryScope`, and then the
instruction's operands. One that is not a constant by now counts as the strongest.
"""

from ...kernel_api import MemoryOrder, MemoryScope
from .. import builtins
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value
from ..tokens import size_of

# In the order of the two enumerations.
ORDERINGS = ("monotonic", "acquire", "acquire", "release", "acq_rel", "seq_cst")
SCOPES = ("singlethread", "subgroup", "workgroup", "device", "")

_READING = {"release": "monotonic", "acq_rel": "acquire"}
_WRITING = {"acquire": "monotonic", "acq_rel": "release"}


def resolve_atomics(function: Function) -> None:
    rewrite(function, _resolve)


def _resolve(builder: Builder, call: Instruction) -> Value | bool | None:
    if not call.calls(builtins.ATOMIC):
        return None
    operation = call.detail.split(".")[2]
    order, scope, *operands = call.operands
    ordering = ORDERINGS[order.integer if order.integer in range(6) else MemoryOrder.SEQ_CST]  # type: ignore[index]
    reach = SCOPES[scope.integer if scope.integer in range(5) else MemoryScope.SYSTEM]  # type: ignore[index]
    prefix = f' syncscope("{reach}") ' if reach else " "
    reading, writing = _READING.get(ordering, ordering), _WRITING.get(ordering, ordering)

    match operation:
        case "fence":
            if ordering != "monotonic":
                builder.emit("fence", "void", suffix=prefix + ordering)
            return True
        case "load":
            suffix = f"{prefix}{reading}, align {size_of(call.type)}"
            return builder.emit("load", call.type, *operands, flags=("atomic",), suffix=suffix)
        case "store":
            suffix = f"{prefix}{writing}, align {size_of(operands[1].type)}"
            builder.emit("store", "void", *operands[::-1], flags=("atomic",), suffix=suffix)
            return True
        case "cmpxchg":
            type_, suffix = f"{{ {call.type}, i1 }}", f"{prefix}{ordering} {reading}"
            outcome = builder.emit("cmpxchg", type_, *operands, suffix=suffix)
            return builder.emit("extractvalue", call.type, outcome, suffix=", 0")
    return builder.emit(
        "atomicrmw", call.type, *operands, detail=operation, suffix=prefix + ordering
    )
