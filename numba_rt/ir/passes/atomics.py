"""Turns the front end's atomic builtins into LLVM's instructions.

`numba_rt.atomic.OPERATION.T` takes a `MemoryOrder` and a `MemoryScope`, and then the
instruction's operands. One that is not a constant by now counts as the strongest.
"""

from ...kernel_api import MemoryOrder, MemoryScope
from .. import builtins
from ..attributes import Atomicity, AtomicOperation, Ordering, Scope
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value

_ORDERINGS: dict[int | None, Ordering] = {
    MemoryOrder.RELAXED: Ordering.MONOTONIC,
    MemoryOrder.ACQUIRE: Ordering.ACQUIRE,
    MemoryOrder.CONSUME_UNSUPPORTED: Ordering.ACQUIRE,
    MemoryOrder.RELEASE: Ordering.RELEASE,
    MemoryOrder.ACQ_REL: Ordering.ACQ_REL,
}
_SCOPES: dict[int | None, Scope] = {
    MemoryScope.WORK_ITEM: Scope.WORK_ITEM,
    MemoryScope.SUB_GROUP: Scope.SUB_GROUP,
    MemoryScope.WORK_GROUP: Scope.WORK_GROUP,
    MemoryScope.DEVICE: Scope.DEVICE,
}

_READING = {Ordering.RELEASE: Ordering.MONOTONIC, Ordering.ACQ_REL: Ordering.ACQUIRE}
_WRITING = {Ordering.ACQUIRE: Ordering.MONOTONIC, Ordering.ACQ_REL: Ordering.RELEASE}


def resolve_atomics(function: Function) -> None:
    rewrite(function, _resolve)


def _resolve(builder: Builder, call: Instruction) -> Value | bool | None:
    if not call.calls(builtins.ATOMIC):
        return None
    order, reach, *operands = call.operands
    ordering = _ORDERINGS.get(order.integer, Ordering.SEQ_CST)
    scope = _SCOPES.get(reach.integer, Scope.SYSTEM)
    reading, writing = _READING.get(ordering, ordering), _WRITING.get(ordering, ordering)

    match name := builtins.atomic_name(call):
        case "fence":
            if not ordering.is_relaxed:
                builder.fence(Atomicity(ordering, scope))
            return True
        case "load":
            (pointer,) = operands
            atomicity = Atomicity(reading, scope)
            return builder.load(call.type, pointer, call.type.size, atomicity=atomicity)
        case "store":
            pointer, value = operands
            builder.store(value, pointer, value.type.size, atomicity=Atomicity(writing, scope))
            return True
        case "cmpxchg":
            pointer, expected, desired = operands
            atomicity = Atomicity(ordering, scope, reading)
            return builder.compare_exchange(pointer, expected, desired, atomicity)
    pointer, value = operands
    return builder.atomic_update(AtomicOperation(name), pointer, value, Atomicity(ordering, scope))
