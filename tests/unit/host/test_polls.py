"""Which loops of a work-item get a poll."""

import pytest
from ir_support import Piece

from numba_rt.backends.host.polls import POLL, Polls, add_polls

WALK = "%p = getelementptr i64, ptr %a, i64 %k\nstore i64 %k, ptr %p"
NONE, WALKS = Polls(True, False, False), Polls(True, True, False)
POLLED = Polls(True, False, True)


def counting(body="", start="0", stop="%n", step="1"):
    return f"""
        br label %loop
    loop:
        %k = phi i64 [ {start}, %entry ], [ %next, %loop ]
        {body}
        %next = add i64 %k, {step}
        %done = icmp eq i64 %next, {stop}
        br i1 %done, label %after, label %loop
    after:
    """


def polled(body, *, has_vector_loops=False):
    """What the pass says, and the blocks in which it has put a poll."""
    piece = Piece("ptr %a, i64 %n, i1 %c", body)
    polls = add_polls(piece.function, has_vector_loops=has_vector_loops)
    blocks = piece.verified().blocks
    return polls, [label for label, lines in blocks.items() if POLL in "".join(lines)]


def test_straight_code_is_left_alone():
    assert polled("store i64 %n, ptr %a") == (Polls(False, False, False), [])


def test_a_short_count_needs_no_poll():
    assert polled(counting(stop="16")) == (NONE, [])


def test_a_tight_loop_along_an_array_needs_no_poll():
    assert polled(counting(WALK)) == (WALKS, [])


@pytest.mark.parametrize(
    "body",
    [
        counting(),
        counting(stop="1000000000"),
        counting(start="%n", stop="16"),
        counting(start="20", stop="16"),
        counting(stop="15", step="2"),
        counting("store i64 %k, ptr %a"),
        counting(WALK, step="%n"),
        counting("%j = and i64 %k, 7\n" + WALK.replace("%a, i64 %k", "%a, i64 %j")),
        counting("%j = mul i64 %k, %n\n" + WALK.replace("%a, i64 %k", "%a, i64 %j")),
        "br label %loop\nloop:\nbr label %loop\nnever:",
    ],
)
def test_a_loop_that_may_be_endless_is_polled(body):
    assert polled(body) == (POLLED, ["loop"])


def test_a_slow_loop_along_an_array_is_polled_unless_llvm_is_to_vectorise_it():
    body = counting(WALK + "\n%q = sdiv i64 %n, %k")
    assert polled(body) == (POLLED, ["loop"])
    assert polled(body, has_vector_loops=True) == (WALKS, [])


def test_an_outer_loop_is_polled():
    inner = counting(stop="16").replace("%entry", "%outer")
    body = f"br label %outer\nouter:\n{inner}\nbr i1 %c, label %outer, label %end\nend:"
    assert polled(body) == (POLLED, ["outer"])


def test_a_loop_with_two_entries_is_polled():
    body = """
        br i1 %c, label %left, label %right
    left:
        br label %right
    right:
        br i1 %c, label %left, label %end
    end:
    """
    assert polled(body) in ((POLLED, ["left"]), (POLLED, ["right"]))
