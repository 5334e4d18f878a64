"""Each pointer gets the address space that it points into: 1 is global, 3 local and 4 generic."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.backends.gpu.address_spaces import PointerTypes, assign_address_spaces
from numba_rt.ir.types import PointerType

SPIRV = PointerTypes(private=PointerType(0), generic=PointerType(4))
START = """
    %private = alloca i64
    %global = addrspacecast ptr addrspace(1) %a to ptr
    %local = addrspacecast ptr addrspace(3) %tile to ptr
"""


def assigned(body):
    parameters = "i1 %c, ptr addrspace(1) %a, ptr addrspace(3) %tile, ptr addrspace(1) %out"
    piece = Piece(parameters, START + body, constants="@table = internal constant i64 30")
    assign_address_spaces(piece.module, SPIRV)
    return piece.verified()


WALK = """
      br label %loop
    loop:
      %p = phi ptr [ %global, %entry ], [ %next, %loop ]
      %next = getelementptr i64, ptr {}, i64 1
      br i1 %c, label %loop, label %end
    end:
"""


@pytest.mark.parametrize(
    ("body", "type_"),
    [
        ("%p = getelementptr i64, ptr %global, i64 1", "ptr addrspace(1)"),
        ("%p = getelementptr i64, ptr %local, i64 1", "ptr addrspace(3)"),
        ("%p = getelementptr i64, ptr %private, i64 0", "ptr"),
        ("%p = select i1 %c, ptr %global, ptr @table", "ptr addrspace(1)"),
        ("%p = select i1 %c, ptr %local, ptr null", "ptr addrspace(3)"),
        ("%p = select i1 %c, ptr %global, ptr %local", "ptr addrspace(4)"),
        ("%p = inttoptr i64 8 to ptr", "ptr addrspace(4)"),
        (WALK.format("%p"), "ptr addrspace(1)"),
        (WALK.format("%private"), "ptr addrspace(4)"),
    ],
)
def test_the_space_of_a_pointer(body, type_):
    piece = assigned(f"{body} \n %x = load i64, ptr %p")
    assert piece.line("x").startswith(f"load i64, {type_} %p")


def test_a_captured_array_is_global():
    assert "@table = internal addrspace(1) constant" in assigned("").text


def test_pointers_are_stored_and_compared_as_integers():
    piece = assigned("""
        %cell = alloca [1 x ptr]
        %either = select i1 %c, ptr %global, ptr %local
        store ptr %either, ptr %cell
        %p = load ptr, ptr %cell
        %x = load i64, ptr %p
        %is_local = icmp eq ptr %p, %local
        %negated = sub i64 0, %x
        %r = select i1 %is_local, i64 %negated, i64 %x
        store i64 %r, ptr addrspace(1) %out
    """)
    assert piece.line("cell").startswith("alloca [1 x i64]")
    assert not any(words in piece.text for words in ("store ptr", "load ptr", "icmp eq ptr"))
    a, tile = np.array([10]), np.array([20])
    assert piece.map(np.int64, [True, False], [a] * 2, [tile] * 2) == [10, -20]


def test_pointers_that_have_their_spaces_stay():
    body = "%x = load i64, ptr addrspace(1) %a \n store i64 %x, ptr addrspace(3) %tile"
    piece = Piece("ptr addrspace(1) %a, ptr addrspace(3) %tile", body)
    assign_address_spaces(piece.module, SPIRV)
    assert piece.is_unchanged
