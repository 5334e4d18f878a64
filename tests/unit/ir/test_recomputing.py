"""What is computed again behind a barrier."""

from ir_support import LOCAL_ID, Piece

from numba_rt.ir.analysis.recomputing import Recomputing


def test_only_cheap_work_on_ids_and_shared_values_is_repeated():
    body = f"""
        %id = {LOCAL_ID}
        %shared = load i64, ptr %p
        %own = load i64, ptr %p
        %near = add i64 %id, %shared
        %far = add i64 %id, %own
        %slow = udiv i64 %id, 3
    """
    piece = Piece("ptr %p", body)
    again = Recomputing(piece.function.definitions(), lambda v: v == piece["shared"], "freeze")
    kept = again.ingredients(piece[name] for name in ("id", "near", "far", "slow"))
    assert set(kept) == {piece[name] for name in ("shared", "far", "slow")}
