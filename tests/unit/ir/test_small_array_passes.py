"""The room that new arrays get, and which of them stay apart."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.errors import CompileError
from numba_rt.ir.analysis.ranges.launches import Launch
from numba_rt.ir.fault_table import FaultTable
from numba_rt.ir.small_arrays.extents import Extents
from numba_rt.ir.small_arrays.resolving import open_small_arrays, resolve_small_arrays


def new(extent):
    return f"call ptr @numba_rt.array.new.1.i64(i32 0, i64 0, i64 {extent})"


def length(start, stop, step=1):
    operands = f"i64 %x, i64 {start}, i64 {stop}, i64 {step}, i64 %n"
    return f"%k = call i64 @numba_rt.hint.length.i64({operands})"


@pytest.mark.parametrize(
    ("body", "bound", "needed"),
    [
        ("%k = call i64 @llvm.smin.i64(i64 %x, i64 8)", 8, ""),
        ("%c = icmp eq i64 %x, 0 \n %k = select i1 %c, i64 2, i64 5", 5, ""),
        (f"%e = add i64 %x, 3 \n {length('%x', '%e')}", 3, ""),
        (f"%e = add i64 %x, -2 \n {length('%x', '%e', -1)}", 2, ""),
        (f"%e = add i64 %x, %w \n {length('%x', '%e')}", 0, "w"),
        (f"%e = add i64 %x, -2 \n {length('%x', '%e')}", 0, "n"),  # as in a[0:-2]
        ("%k = mul i64 %n, %w", 0, "nw"),
        ("%k = add i64 %x, 1", None, ""),
    ],
)
def test_the_bound_of_an_extent(body, bound, needed):
    piece = Piece("i64 %n, i64 %w, ptr %p", f"%x = load i64, ptr %p \n {body}")
    extents = Extents(piece.function)
    assert extents.bound(piece["k"]) == bound
    assert extents.needed == {piece[name] for name in needed}


def resolved(piece, launch=None):
    assert open_small_arrays(piece.module, (), FaultTable()) == bool(launch)
    return resolve_small_arrays(piece.module, (), launch, FaultTable())


def counting(extra):
    """`older = cur = [0]`, and then `older, cur = cur, cur + 1` and `extra` in a loop."""
    body = f"""
          %first = {new(1)}
          store i64 0, ptr %first
          br label %loop
        loop:
          %older = phi ptr [ %first, %entry ], [ %cur, %loop ]
          %cur = phi ptr [ %first, %entry ], [ %next, %loop ]
          %k = phi i64 [ 1, %entry ], [ %later, %loop ]
          {extra}
          %next = {new(1)}
          %old = load i64, ptr %cur
          %sum = add i64 %old, 1
          store i64 %sum, ptr %next
          %later = add i64 %k, 1
          %again = icmp slt i64 %k, %n
          br i1 %again, label %loop, label %end
        end:
          %a = load i64, ptr %older
          %tens = mul i64 %sum, 100
          %both = add i64 %a, %tens
          store i64 %both, ptr %out
    """
    resolved(piece := Piece("i64 %n, ptr %out", body))
    return piece


def test_arrays_that_are_only_read_become_registers():
    piece = counting("")
    assert "alloca" not in piece.text
    assert list(piece.map(np.int64, [1, 2, 5])) == [100, 200, 503]


def test_an_array_that_is_written_under_two_names_stays_one():
    piece = counting("store i64 7, ptr %older")
    assert list(piece.map(np.int64, [1, 2, 5])) == [807, 907, 1207]


def test_an_argument_becomes_a_constant_that_the_launch_must_have():
    def piece():
        return Piece("i64 %n, ptr %out", f"%a = {new('%n')} \n store i64 %n, ptr %out")

    def launch(n):
        return Launch((n, 0), (1, 1, 1), (0, 0, 0))

    assumed = resolved(fixed := piece(), launch(3))
    assert "store i64 3" in fixed.text
    assert [launch(n).meets(assumed) for n in (2, 3, 4)] == [False, True, False]
    with pytest.raises(CompileError, match="needs 32776 bytes"):
        resolved(piece(), launch(4097))
