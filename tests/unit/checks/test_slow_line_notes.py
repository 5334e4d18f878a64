"""The notes that show, after optimisation, which lines gather or check for wraparound."""

import pytest
from ir_support import ID, Piece

from numba_rt.backend_api.driver import LaneLayout
from numba_rt.frontend.whole_kernel import slow_lines
from numba_rt.ir.passes.indices import resolve_indices


def optimised(index, *, wraparound):
    """`a[j] = 0`, on the line with the number 7."""
    body = f"""
        %i = {ID}
        {index}
        %wrapped = call i64 @numba_rt.index(i64 %j, i64 %n, i64 7, i32 0, i32 {int(wraparound)})
        %p = getelementptr float, ptr %a, i64 %wrapped
        store float 0.0, ptr %p
    """
    piece = Piece("ptr %a, i64 %n", body).apply(slow_lines._add_notes)
    return slow_lines._simplified(piece.apply(resolve_indices, [], 1, None).module)


def lines(notes):
    return [note.operands[0].integer for note in notes]


@pytest.mark.parametrize(
    ("index", "is_checked"),
    [("%j = add i64 %i, 1", False), ("%j = add i64 0, -1", False), ("%j = add i64 %i, -1", True)],
)
def test_an_index_is_checked_if_its_sign_is_unknown(index, is_checked):
    notes = slow_lines._notes(optimised(index, wraparound=True), slow_lines._WRAP_NOTE)
    assert lines(filter(slow_lines._is_checked, notes)) == [7] * is_checked


CLAMPED = "%j = call i64 @llvm.smin(i64 %i, i64 %n)"


@pytest.mark.parametrize(
    ("index", "speculates", "is_gather"),
    [
        ("%j = sub i64 %n, %i", False, False),
        ("%j = mul i64 %i, 2", True, True),
        (CLAMPED, False, True),
        (CLAMPED, True, False),
    ],
)
def test_an_access_is_a_gather_unless_its_lanes_are_adjacent(index, speculates, is_gather):
    found = slow_lines._gathers(optimised(index, wraparound=False), LaneLayout(8, 0, speculates))
    assert lines(found) == [7] * is_gather


@pytest.mark.parametrize(("source", "counts"), [("%i", True), ("%n", False)])
def test_only_doubles_that_differ_between_work_items_count(source, counts):
    piece = Piece("i64 %n", f"%i = {ID} \n %x = sitofp i64 {source} to double")
    assert slow_lines._computes_doubles(piece.function) == counts
