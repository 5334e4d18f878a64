"""The front end's atomic builtins become LLVM's instructions."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.ir.passes.atomics import resolve_atomics
from numba_rt.kernel_api import MemoryOrder as Order
from numba_rt.kernel_api import MemoryScope as Scope

CALLS = {
    "add": "%old = call i32 @numba_rt.atomic.add.i32({}, ptr %p, i32 5)",
    "load": "%old = call i32 @numba_rt.atomic.load.i32({}, ptr %p)",
    "store": "call void @numba_rt.atomic.store.i32({}, ptr %p, i32 5)",
    "cmpxchg": "%old = call i32 @numba_rt.atomic.cmpxchg.i32({}, ptr %p, i32 1, i32 5)",
    "fence": "call void @numba_rt.atomic.fence({})",
}


def resolved(operation, order, scope, rest=""):
    order, scope = (f"i64 {x if isinstance(x, str) else int(x)}" for x in (order, scope))
    body = CALLS[operation].format(f"{order}, {scope}")
    return Piece("ptr %p, ptr %out, i64 %unknown", f"{body}\n{rest}").apply(resolve_atomics)


@pytest.mark.parametrize(
    ("operation", "order", "scope", "expected"),
    [
        ("add", Order.RELAXED, Scope.DEVICE, 'add ptr %p, i32 5 syncscope("device") monotonic'),
        ("add", Order.ACQ_REL, Scope.WORK_GROUP, 'syncscope("workgroup") acq_rel'),
        ("add", Order.SEQ_CST, Scope.SUB_GROUP, 'syncscope("subgroup") seq_cst'),
        ("add", Order.ACQUIRE, Scope.WORK_ITEM, 'syncscope("singlethread") acquire'),
        ("add", "%unknown", "%unknown", "i32 5 seq_cst"),
        ("fence", Order.RELEASE, Scope.DEVICE, 'syncscope("device") release'),
        # A load cannot release and a store cannot acquire. A failed exchange is a load.
        ("load", Order.ACQ_REL, Scope.SYSTEM, "load atomic i32, ptr %p acquire, align 4"),
        ("load", Order.RELEASE, Scope.SYSTEM, "load atomic i32, ptr %p monotonic, align 4"),
        ("store", Order.ACQ_REL, Scope.SYSTEM, "store atomic i32 5, ptr %p release, align 4"),
        ("store", Order.ACQUIRE, Scope.SYSTEM, "store atomic i32 5, ptr %p monotonic, align 4"),
        ("cmpxchg", Order.ACQ_REL, Scope.SYSTEM, "cmpxchg ptr %p, i32 1, i32 5 acq_rel acquire"),
    ],
)
def test_order_and_scope(operation, order, scope, expected):
    assert expected in resolved(operation, order, scope).text


def test_a_relaxed_fence_is_nothing():
    assert resolved("fence", Order.RELAXED, Scope.DEVICE).blocks == {"entry": ["ret void"]}


@pytest.mark.parametrize(
    ("operation", "before", "after"), [("add", 1, 6), ("cmpxchg", 1, 5), ("cmpxchg", 2, 2)]
)
def test_the_result_is_the_old_value(operation, before, after):
    piece = resolved(operation, Order.RELAXED, Scope.SYSTEM, "store i32 %old, ptr %out")
    cell, old = np.int32([before]), np.int32([0])
    piece.compile()(cell, old, 0)
    assert (old[0], cell[0]) == (before, after)


def test_llvms_own_atomics_stay():
    piece = Piece("ptr %p", "%old = atomicrmw add ptr %p, i32 1 acquire")
    assert piece.apply(resolve_atomics).is_unchanged
