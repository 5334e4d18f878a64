"""Barriers, collectives and atomics become calls of SPIR-V's builtins.

Scopes are 0 (all devices), 1 (device), 2 (work-group) and 3 (sub-group). Memory semantics are 0 if
relaxed, and otherwise 0x300 (local and global memory) with 2 (acquire), 4 (release), 8 (both) or 16
(sequentially consistent).
"""

import numpy as np
import pytest
from ir_support import BARRIER, Piece

from numba_rt.backends.sycl.spirv.cooperation import lower_cooperation

GLOBAL, LOCAL = "ptr addrspace(1) %a", "ptr addrspace(3) %tile"


@pytest.mark.parametrize(
    ("body", "call"),
    [
        (BARRIER, f"ControlBarrieriii(i32 2, i32 2, i32 {0x310})"),
        (
            "call void @numba_rt.sub_group.barrier()",
            f"ControlBarrieriii(i32 3, i32 3, i32 {0x310})",
        ),
        ('fence syncscope("workgroup") release', f"MemoryBarrierii(i32 2, i32 {0x304})"),
        ("fence acq_rel", f"MemoryBarrierii(i32 0, i32 {0x308})"),
        (
            "%r = call i64 @numba_rt.sub_group.reduce.umax.i64(i64 7)",
            "GroupNonUniformUMaxiil(i32 3, i32 0, i64 7)",
        ),
        (
            "%r = call float @numba_rt.sub_group.scan.fadd.f32(float %x)",
            "GroupNonUniformFAddiif(i32 3, i32 1, float %x)",
        ),
        (
            "%r = call float @numba_rt.sub_group.shuffle.f32(float %x, i32 5)",
            "GroupNonUniformShuffleifi(i32 3, float %x, i32 5)",
        ),
        (
            f'%r = load atomic i32, {GLOBAL} syncscope("device") acquire, align 4',
            f"AtomicLoadPU3AS1iii({GLOBAL}, i32 1, i32 {0x302})",
        ),
        (
            f'store atomic i64 7, {LOCAL} syncscope("subgroup") monotonic, align 8',
            f"AtomicStorePU3AS3liil({LOCAL}, i32 3, i32 0, i64 7)",
        ),
        (
            f"%r = cmpxchg {GLOBAL}, i32 5, i32 7 acq_rel acquire",
            f"AtomicCompareExchangePU3AS1iiiiii({GLOBAL}, i32 0, i32 {0x308}, i32 {0x302}, i32 7, "
            "i32 5)",
        ),
    ],
)
def test_the_builtin_and_its_operands(body, call):
    piece = Piece(f"{GLOBAL}, {LOCAL}, float %x", body).apply(lower_cooperation)
    assert piece.blocks["entry"][0].endswith(f"__spirv_{call}")


def test_an_exchange_has_succeeded_if_the_old_value_is_the_expected_one():
    body = """
        %pair = cmpxchg ptr %cell, i32 5, i32 7 monotonic monotonic
        %old = extractvalue { i32, i1 } %pair, 0
        %won = extractvalue { i32, i1 } %pair, 1
        %r = select i1 %won, i32 -1, i32 %old
        store i32 %r, ptr %out
    """
    piece = Piece("ptr %cell, ptr %out", body).apply(lower_cooperation)
    externals = {"_Z29__spirv_AtomicCompareExchangePiiiiii": lambda cell, *_: cell}
    assert piece.map(np.int32, [5, 6], externals=externals) == [-1, 6]


def test_plain_accesses_and_updates_stay():
    body = f"%x = load i32, {GLOBAL} \n %old = atomicrmw add {GLOBAL}, i32 %x seq_cst"
    assert Piece(GLOBAL, body).apply(lower_cooperation).is_unchanged
