"""The fault buffer and the scratch, which follow a kernel's own parameters."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.ir.builtins import MISSED_BARRIER
from numba_rt.ir.passes.implicit_arguments import add_implicit_arguments

RAISE = "call void @numba_rt.raise(i32 %code, i64 %item)"
# Exceptions come first in each pair, and missed barriers second.
FAULT_BUFFER = np.dtype([("codes", "i4", 2), ("items", "i8", 2), ("unused", "i8")])


@pytest.mark.parametrize(
    ("faults", "scratch", "spaces"), [(True, True, [1, 3]), (True, False, [1]), (False, True, [3])]
)
def test_the_fault_buffer_is_global_and_the_scratch_local(faults, scratch, spaces):
    piece = Piece("i64 %n", "").apply(add_implicit_arguments, fault_buffer=faults, scratch=scratch)
    types = [str(parameter.type) for parameter in piece.function.parameters]
    assert types == ["i64", *(f"ptr addrspace({space})" for space in spaces)]


def test_the_builtins_give_the_parameters():
    body = """
        %faults = call ptr @numba_rt.record()
        %scratch = call ptr @numba_rt.scratch()
        store i64 1, ptr %faults
        store i64 2, ptr %scratch
    """
    faults, scratch = np.zeros((2, 1), np.int64)
    Piece("", body).apply(add_implicit_arguments, fault_buffer=True, scratch=True).compile()(
        faults, scratch
    )
    assert (faults[0], scratch[0]) == (1, 2)


def test_the_first_exception_and_the_first_missed_barrier_are_kept():
    piece = Piece("i32 %code, i64 %item", RAISE)
    report = piece.apply(add_implicit_arguments, fault_buffer=True, scratch=False).compile()
    faults = np.zeros(1, FAULT_BUFFER)
    for item, code in enumerate([2048 | MISSED_BARRIER, 1024, 4096, 3072 | MISSED_BARRIER], 10):
        report(code, item, faults)
    assert faults["codes"].tolist() == [[1024, 2048 | MISSED_BARRIER]]
    assert faults["items"].tolist() == [[11, 10]]


def test_without_a_fault_buffer_only_the_marks_go():
    body = f"{RAISE} \n call void @numba_rt.sub_group.arrive(i32 1) \n %x = add i64 %item, 1"
    piece = Piece("i32 %code, i64 %item", body)
    piece.apply(add_implicit_arguments, fault_buffer=False, scratch=False)
    assert len(piece.function.parameters) == 2
    assert piece.blocks == {"entry": ["%x = add i64 %item, 1", "ret void"]}
