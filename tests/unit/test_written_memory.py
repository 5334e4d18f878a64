"""Which pointer parameters a function may write through."""

import pytest
from ir_support import Piece

from numba_rt.ir.analysis.written_memory import written_parameters

CASES = {
    "a copy": ("%v = load i64, ptr %a\nstore i64 %v, ptr %b", {1}),
    "an atomic": ("%v = atomicrmw add ptr %c, i64 1 monotonic", {2}),
    "a choice": ("%p = select i1 %flag, ptr %a, ptr %c\nstore i64 0, ptr %p", {0, 2}),
    "an unknown call": ("call void @numba_rt.new_builtin(ptr %b)", {1}),
    "private memory": ("%p = alloca ptr\nstore ptr %a, ptr %p", set()),
    "a pointer from memory": (
        "%p = alloca ptr\nstore ptr %a, ptr %p\n%q = load ptr, ptr %p\n"
        "%v = load i64, ptr %b\nstore i64 %v, ptr %q",
        {0},
    ),
    "a pointer from an integer": (
        "%n = ptrtoint ptr %c to i64\n%p = inttoptr i64 %n to ptr\nstore i64 0, ptr %p",
        {2},
    ),
}


@pytest.mark.parametrize(("body", "written"), CASES.values(), ids=CASES)
def test_written_parameters(body, written):
    assert written_parameters(Piece("ptr %a, ptr %b, ptr %c, i1 %flag", body).function) == written
