"""An access whose index may wrap around gets a second path, which a CPU driver handles better."""

import numpy as np
import pytest
from ir_support import ID, Piece

from numba_rt.backends.sycl.intel_cpu.access_versioning import is_plain_access, versioned_access
from numba_rt.backends.sycl.intel_cpu.narrow_wraps import narrow_wrapped_indices
from numba_rt.backends.sycl.intel_cpu.wraps import separate_wrapped_accesses
from numba_rt.ir.builder import rewrite

A = np.arange(100, 120)


def test_each_path_makes_the_access_through_its_own_pointer():
    body = """
        %x = load i64, ptr %own
        %seen = load atomic i64, ptr %own monotonic, align 8
        %y = add i64 %x, 1
        store i64 %y, ptr %own
    """
    piece = Piece("i1 %c, ptr %own, ptr %better", body)

    def version(builder, access):
        if is_plain_access(access):
            return versioned_access(builder, access, piece["c"], lambda: piece["better"])
        return None

    assert piece.apply(rewrite, version).text.count("load atomic") == 1
    own, better = np.array([10]), np.array([20])
    piece.launch(1, True, own, better)
    assert (own[0], better[0]) == (11, 20)
    piece.launch(1, False, own, better)
    assert (own[0], better[0]) == (11, 21)


def reading(index):
    """`out[i] = a[j]`, as LLVM leaves it."""
    body = f"""
        %i = {ID}
        {index}
        %negative = icmp slt i64 %j, 0
        %addend = select i1 %negative, i64 %n, i64 0
        %wrapped = add i64 %j, %addend
        %p = getelementptr i64, ptr %a, i64 %wrapped
        %x = load i64, ptr %p
        %q = getelementptr i64, ptr %out, i64 %i
        store i64 %x, ptr %q
    """
    return Piece("ptr %a, i64 %n, i64 %shift, ptr %out", body).apply(separate_wrapped_accesses, 1)


@pytest.mark.parametrize("shift", [-20, -9, -4, -1, 0, 4])
def test_a_rising_index_wraps_only_in_the_groups_where_it_must(shift):
    piece = reading("%j = add i64 %i, %shift")
    assert "getelementptr i64, ptr %a, i64 %v" in piece.text and piece.text.count("load") == 2
    piece.launch(16, A, len(A), shift, out := np.zeros(16, np.int64), group=4)
    assert out.tolist() == A[np.arange(16) + shift].tolist()


@pytest.mark.parametrize(
    "index",
    [
        "%j = sub i64 %shift, %i",
        "%j = add i64 %shift, 1",
        "%k = mul i64 %i, 2 \n %j = add i64 %k, %shift",
        "%t = getelementptr i64, ptr %out, i64 %i \n %j = load i64, ptr %t",
    ],
)
def test_an_index_that_does_not_rise_by_one_stays(index):
    assert reading(index).is_unchanged


SUMMED = "%sum = add i64 %wide, %addend \n %p = getelementptr i64, ptr %a, i64 %sum"
CHAINED = "%r = getelementptr i64, ptr %a, i64 %addend \n %p = getelementptr i64, ptr %r, i64 %wide"


def gathering(address, place="%i"):
    """`out[i] = a[indices[place]]`, with indices of 32 bits."""
    body = f"""
        %i = {ID}
        %t = getelementptr i32, ptr %indices, i64 {place}
        %j = load i32, ptr %t
        %wide = sext i32 %j to i64
        %negative = icmp slt i32 %j, 0
        %addend = select i1 %negative, i64 %n, i64 0
        {address}
        %x = load i64, ptr %p
        %q = getelementptr i64, ptr %out, i64 %i
        store i64 %x, ptr %q
    """
    return Piece("ptr %a, i64 %n, ptr %indices, ptr %out", body).apply(narrow_wrapped_indices)


@pytest.mark.parametrize("address", [SUMMED, CHAINED])
def test_an_int32_index_wraps_in_32_bits(address):
    piece, indices = gathering(address), np.int32([0, -1, 19, -20, 7])
    assert "add i32 %j" in piece.text
    piece.launch(5, A, len(A), indices, out := np.zeros(5, np.int64))
    assert out.tolist() == A[indices].tolist()


@pytest.mark.parametrize("extent", [2**31 - 1, 2**31, 2**31 + 20, 2**32 + 20])
def test_a_long_array_wraps_in_64_bits(extent):
    """`A` stands for the array's end."""
    start, out = A.ctypes.data + A.nbytes - 8 * extent, np.zeros(2, np.int64)
    gathering(SUMMED).launch(2, start, extent, np.int32([-1, -20]), out)
    assert out.tolist() == [A[-1], A[-20]]


def test_a_shared_index_or_a_row_of_ones_own_stays():
    assert gathering(SUMMED, place="0").is_unchanged
    own_row = "%row = getelementptr [9 x i64], ptr %a, i64 %i \n" + SUMMED.replace("%a,", "%row,")
    assert gathering(own_row).is_unchanged
