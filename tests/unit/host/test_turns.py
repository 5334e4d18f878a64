"""A work-item as a function that runs one turn at a time."""

import ctypes

import numpy as np
from ir_support import BARRIER, ID, Piece, array, entry_arguments, link

from numba_rt.backends.host.machine import host_cpu
from numba_rt.backends.host.turns import work_item
from numba_rt.backends.host.turns.codegen import text_in_turns
from numba_rt.backends.host.turns.suspending import State
from numba_rt.ir import llvm

TURN = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 3)


def test_it_pauses_and_goes_on_with_its_values():
    piece = Piece(
        "ptr addrspace(1) %data, i64 %n",
        f"""
        %a = addrspacecast ptr addrspace(1) %data to ptr
        %i = {ID}
        {BARRIER}
        br label %wait
        wait:
        %flag = load atomic i64, ptr %a acquire, align 8
        %is_set = icmp ne i64 %flag, 0
        br i1 %is_set, label %end, label %wait
        end:
        %sum = add i64 %i, %flag
        store i64 %sum, ptr %a
        """,
    )
    machine = host_cpu().target_machine(0)
    text = text_in_turns("turns", piece.neutral(array("int64"), is_grouped=True))
    address, _tracker = link(machine.emit_object(llvm.parse(text, machine)), "turns")
    turn = TURN(ctypes.c_void_p.from_address(address).value)

    data, frame, item = np.zeros(1, np.int64), np.zeros(16, np.int64), np.zeros(32, np.int64)
    item[0], item[work_item.WORDS["frame"]] = 30, frame.ctypes.data
    arguments = *entry_arguments([data, 1], [64], [64]), item
    addresses = [argument.ctypes.data for argument in arguments]
    assert [turn(*addresses) for _ in range(3)] == [State.AT_BARRIER, *[State.WAITING] * 2]
    data[0], item[0] = 4, 0
    assert (turn(*addresses), data[0]) == (State.FINISHED, 34)
