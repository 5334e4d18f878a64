"""The order of a function's blocks, and its loops."""

from ir_support import Piece

from numba_rt.ir.analysis.cfg import ControlFlow, sort_blocks, unify_returns
from numba_rt.ir.analysis.dominators import Dominators, reverse_postorder

NEST = """
      br label %outer
    after:
      br label %end
    inner:
      br i1 %c, label %inner, label %latch
    latch:
      br label %outer
    outer:
      br i1 %c, label %inner, label %after
    end:
"""


def test_a_block_comes_after_its_dominators():
    piece = Piece("i1 %c", NEST)
    place = reverse_postorder(piece.function).index
    assert place("entry") < place("outer") < place("inner") < place("latch")
    assert place("outer") < place("after") < place("end")


def test_a_dominator_lies_on_every_path_to_a_block():
    body = """
          br i1 %c, label %left, label %right
        dead:
          br label %join
        left:
          br label %join
        right:
          br label %join
        join:
          br i1 %c, label %right, label %end
        end:
    """
    piece = Piece("i1 %c", body)
    dominators = Dominators(piece.function)
    found = {b: [a for a in piece.blocks if dominators.dominates(a, b)] for b in piece.blocks}
    assert found["right"] == ["entry", "right"] and found["end"] == ["entry", "join", "end"]
    assert found["dead"] == [] and not dominators.is_reachable("dead")


def test_each_loop_is_in_one_piece_and_the_return_is_last():
    piece = Piece("i1 %c", NEST)
    order = ControlFlow(piece.function).order
    assert order == ["entry", "outer", "inner", "latch", "after", "end"]


def test_nested_loops():
    piece = Piece("i1 %c", NEST)
    flow = ControlFlow(piece.function)
    assert flow.is_reducible and flow.has_cycles
    assert list(flow.loops) == ["outer", "inner"]
    outer, inner = flow.loops.values()
    assert outer.body == {"outer", "inner", "latch"}
    assert outer.exits == {"after"}
    assert (inner.body, inner.exits) == ({"inner"}, {"latch"})
    assert flow.loop_continued_by("latch", "outer") == outer
    assert flow.loop_continued_by("entry", "outer") is None


def test_a_branch_is_no_cycle():
    piece = Piece("i1 %c", "br i1 %c, label %then, label %end \n then: br label %end \n end:")
    flow = ControlFlow(piece.function)
    assert flow.is_reducible and not flow.has_cycles and not flow.loops


def test_a_cycle_with_two_entries_is_no_loop():
    body = """
          br label %plain
        plain:
          br i1 %c, label %plain, label %fork
        fork:
          br i1 %c, label %left, label %right
        left:
          br label %right
        right:
          br i1 %c, label %left, label %end
        end:
    """
    piece = Piece("i1 %c", body)
    flow = ControlFlow(piece.function)
    assert flow.has_cycles and not flow.is_reducible and not flow.loops
    assert [loop.header for loop in flow.natural_loops] == ["plain"]


def test_sorting_drops_unreachable_blocks_and_their_phi_operands():
    body = """
          br label %end
        dead:
          br label %end
        end:
          %x = phi i64 [ 1, %entry ], [ 2, %dead ]
    """
    piece = Piece("", body).apply(sort_blocks)
    assert list(piece.blocks) == ["entry", "end"]
    assert piece.line("x") == "phi i64 [ 1, %entry ]"


def test_returns_and_unreachable_become_one_return():
    body = """
          br i1 %c, label %early, label %more
        early:
          ret void
        more:
          br i1 %c, label %never, label %end
        never:
          unreachable
        end:
    """
    piece = Piece("i1 %c", body).apply(unify_returns)
    assert piece.text.count("ret void") == 1 and "unreachable" not in piece.text
    assert piece.blocks["early"] == piece.blocks["never"] == piece.blocks["end"]
