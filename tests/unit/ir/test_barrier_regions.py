"""Cutting a function at its barriers."""

import numpy as np
from ir_support import BARRIER, Piece, compile_text, text_of

from numba_rt.ir.passes.regions import Demoted, isolate_barriers, live_values

# The two phis swap their values in each round.
SWAPS = """
      %early = add i64 %n, 100
      br label %loop
    loop:
      %k = phi i64 [ 0, %entry ], [ %next, %loop ]
      %a = phi i64 [ 1, %entry ], [ %b, %loop ]
      %b = phi i64 [ 2, %entry ], [ %a, %loop ]
      %next = add i64 %k, 1
      %more = icmp slt i64 %k, %n
      br i1 %more, label %loop, label %end
    end:
      %result = mul i64 %a, %early
      store i64 %result, ptr %out
"""


def test_each_barrier_starts_a_block():
    piece = Piece("ptr %p", f"store i8 1, ptr %p \n {BARRIER} \n store i8 2, ptr %p \n {BARRIER}")
    labels = isolate_barriers(piece.function)
    blocks = piece.verified().blocks
    assert list(blocks) == ["entry", *labels]
    assert [blocks[label][0] for label in labels] == [BARRIER] * 2


def test_a_function_without_barriers_stays():
    piece = Piece("i64 %n, ptr %out", SWAPS)
    assert isolate_barriers(piece.function) == [] and piece.is_unchanged


def test_a_value_is_live_from_its_block_to_its_last_use():
    piece = Piece("i64 %n, ptr %out", SWAPS)
    live = live_values(piece.function)
    assert live["entry"] == set()
    assert live["loop"] == {piece["early"]}
    assert live["end"] == {piece["early"], piece["a"]}


def copy_of(demoted, start):
    """The region as a function, and the barriers at which it stops."""
    builder, stops = demoted.new_function(), []
    (end := builder.function.new_block()).instructions.append(Piece("", "").instruction("ret"))

    def stop(at, barrier, code):
        stops.append((barrier, code and str(code)))
        at.jump(end)

    demoted.copy_region(builder, start, stop)
    return text_of(builder.function), stops


def test_a_copy_passes_its_values_through_slots():
    piece = Piece("i64 %n, ptr %out", SWAPS)
    text, stops = copy_of(Demoted(piece.function), "entry")
    assert "phi" not in text and stops == [(None, None)]
    function, out = compile_text(text), np.zeros(1, np.int64)
    assert [function(n, out) or out[0] for n in range(4)] == [100, 202, 102, 206]


def test_a_region_runs_from_one_barrier_to_the_next():
    body = f"store i8 1, ptr %p \n {BARRIER} \n store i8 2, ptr %p"
    piece = Piece("ptr %p", body)
    (barrier,) = isolate_barriers(piece.function)
    demoted = Demoted(piece.function)
    before, stops = copy_of(demoted, "entry")
    assert "i8 1" in before and "i8 2" not in before and stops == [(barrier, "i32 1025")]
    after, stops = copy_of(demoted, barrier)
    assert "i8 2" in after and "i8 1" not in after and stops == [(None, None)]
    assert "barrier" not in before + after
