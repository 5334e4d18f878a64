"""How values and branches differ between neighbouring lanes, whose id `%i` rises by one."""

import pytest
from ir_support import Piece

from numba_rt.ir.analysis.cfg import ControlFlow
from numba_rt.ir.analysis.divergence import UNIFORM, Divergence, Variance, is_dense, query_seeds

LINEAR, IRREGULAR, SCATTERED = Variance.LINEAR, Variance.IRREGULAR, Variance.SCATTERED


def analysed(body):
    piece = Piece("i64 %i, i64 %n, i1 %flag, ptr %a", body)
    return piece, Divergence(piece.function, ControlFlow(piece.function), {piece["i"]: 1})


@pytest.mark.parametrize(
    ("body", "stride"),
    [
        ("%x = mul i64 %n, %n", UNIFORM),
        ("%x = add i64 %i, %n", 1),
        ("%x = sub i64 %n, %i", -1),
        ("%x = sub i64 %i, %i", UNIFORM),
        ("%x = xor i64 %i, -1", -1),
        ("%x = xor i64 %i, 1", IRREGULAR),
        ("%x = mul i64 3, %i", 3),
        ("%x = mul i64 %i, %n", LINEAR),
        ("%x = mul i64 %i, %i", IRREGULAR),
        ("%x = shl i64 %i, 4", 16),
        ("%x = shl i64 %i, %n", IRREGULAR),
        ("%y = shl i64 %i, 1 \n %x = or disjoint i64 %y, 1", 2),
        ("%x = or i64 %i, 1", IRREGULAR),
        ("%x = sdiv i64 %i, 4", IRREGULAR),
        # A narrow stride wraps, so widening the value again gives no stride.
        ("%y = mul i64 %i, 255 \n %x = trunc i64 %y to i8", -1),
        ("%y = trunc i64 %i to i32 \n %x = sext i32 %y to i64", IRREGULAR),
        ("%x = sitofp i64 %i to double", IRREGULAR),
        ("%x = select i1 %flag, i64 %i, i64 %i", 1),
        ("%x = select i1 %flag, i64 %i, i64 %n", LINEAR),
        ("%c = icmp slt i64 %i, %n \n %x = select i1 %c, i64 1, i64 2", IRREGULAR),
        # A pointer's stride is in bytes.
        ("%x = getelementptr float, ptr %a, i64 %i", 4),
        ("%x = getelementptr [3 x double], ptr %a, i64 %i, i64 %n", 24),
        ("%x = getelementptr [3 x double], ptr %a, i64 %n, i64 %i", 8),
        ("%x = getelementptr { i8, double }, ptr %a, i64 %i, i32 1", 16),
        ("%y = trunc i64 %i to i32 \n %x = getelementptr float, ptr %a, i32 %y", IRREGULAR),
        ("%x = alloca [5 x i64]", 40),
        ("%x = load i64, ptr %a", UNIFORM),
        ("%p = getelementptr i64, ptr %a, i64 %i \n %x = load i64, ptr %p", SCATTERED),
        ("%x = call i64 @llvm.smax(i64 %n, i64 0)", UNIFORM),
        # Each lane has its own turn, although the operands agree.
        ("%x = atomicrmw add ptr %a, i64 1 monotonic", SCATTERED),
        ("%x = load atomic i64, ptr %a monotonic, align 8", SCATTERED),
        ("%y = atomicrmw add ptr %a, i64 1 monotonic \n %x = add i64 %y, %i", SCATTERED),
    ],
)
def test_the_stride_of_a_value(body, stride):
    piece, divergence = analysed(body)
    assert divergence.lane_stride(piece["x"]) == stride


def test_lanes_differ_even_if_they_ask_for_no_id():
    piece = Piece("ptr %a", "%x = atomicrmw add ptr %a, i64 1 monotonic")
    flow = ControlFlow(piece.function)
    assert Divergence(piece.function, flow, {}).lane_stride(piece["x"]) == SCATTERED
    assert Divergence(piece.function, flow, None).lane_stride(piece["x"]) == UNIFORM  # one lane


def test_a_dense_pointer_reaches_one_element_or_adjacent_ones():
    strides = [-8, -4, UNIFORM, 2, 4, 8, LINEAR, IRREGULAR, SCATTERED]
    assert [stride for stride in strides if is_dense(stride, 4)] == [-4, UNIFORM, 4]


def test_only_the_chosen_queries_rise():
    body = """
        %row = call i64 @numba_rt.global_id.0()
        %column = call i64 @numba_rt.global_id.1()
        %size = call i64 @numba_rt.global_size.1()
    """
    piece = Piece("", body)
    seeds = query_seeds(piece.function, [("global_id", 1)])
    assert seeds == {piece["row"]: UNIFORM, piece["column"]: 1, piece["size"]: UNIFORM}


DIAMOND = """
      %c = icmp slt i64 {}, 5
      br i1 %c, label %then, label %else
    then:
      %inside = add i64 %n, 1
      br label %join
    else:
      br label %join
    join:
      %x = phi i64 [ %inside, %then ], [ 2, %else ]
      br label %end
    end:
"""


def test_lanes_agree_on_a_uniform_branch():
    piece, divergence = analysed(DIAMOND.format("%n"))
    assert not divergence.branches and not divergence.joins
    assert divergence.lane_stride(piece["x"]) == UNIFORM


def test_uniform_values_differ_where_lanes_meet_again():
    piece, divergence = analysed(DIAMOND.format("%i"))
    assert divergence.branches == {"entry"}
    assert divergence.joins == {"join"}
    assert divergence.lane_stride(piece["inside"]) == UNIFORM
    assert divergence.lane_stride(piece["x"]) == IRREGULAR
    region = divergence.region_after("entry")
    assert sorted(region.blocks) == ["else", "then"] and region.end == "join"


def test_a_uniform_branch_stays_one_inside_a_divergent_one():
    piece, divergence = analysed("""
          %c = icmp slt i64 %i, %n
          br i1 %c, label %guarded, label %end
        guarded:
          br i1 %flag, label %then, label %join
        then:
          br label %join
        join:
          %x = phi i64 [ 1, %then ], [ 2, %guarded ]
          br label %end
        end:
    """)
    assert divergence.joins == {"end"}
    assert divergence.lane_stride(piece["x"]) == UNIFORM


LOOP = """
      br label %loop
    loop:
      %k = phi i64 [ 0, %entry ], [ %next, %loop ]
      %steady = phi i64 [ %i, %entry ], [ %steady.next, %loop ]
      %growing = phi i64 [ 0, %entry ], [ %growing.next, %loop ]
      %steady.next = add i64 %steady, %n
      %growing.next = add i64 %growing, %i
      %next = add i64 %k, 1
      %more = icmp slt i64 %next, {}
      br i1 %more, label %loop, label %end
    end:
      %last = phi i64 [ %k, %loop ]
"""


def test_a_loop_that_lanes_leave_together():
    piece, divergence = analysed(LOOP.format("%n"))
    assert not divergence.loops
    strides = [divergence.lane_stride(piece[name]) for name in ("k", "steady", "growing", "last")]
    assert strides == [UNIFORM, 1, LINEAR, UNIFORM]


def test_a_counter_is_uniform_in_a_divergent_loop_but_not_after_it():
    piece, divergence = analysed(LOOP.format("%i"))
    assert divergence.loops == {"loop"}
    assert divergence.lane_stride(piece["k"]) == UNIFORM
    assert divergence.lane_stride(piece["last"]) == IRREGULAR


@pytest.mark.parametrize(("target", "loops"), [("latch", set()), ("left", {"loop"})])
def test_a_break_makes_a_loop_divergent_and_a_continue_does_not(target, loops):
    _, divergence = analysed(f"""
          br label %loop
        loop:
          %c = icmp slt i64 %i, %n
          br i1 %c, label %{target}, label %work
        work:
          br label %latch
        latch:
          br i1 %flag, label %loop, label %left
        left:
    """)
    assert divergence.loops == loops


def test_leaving_two_loops_at_once_makes_both_divergent():
    piece, divergence = analysed("""
          br label %outer
        outer:
          br label %inner
        inner:
          %c = icmp slt i64 %i, %n
          br i1 %c, label %escape, label %inner.latch
        inner.latch:
          br i1 %flag, label %inner, label %outer.latch
        outer.latch:
          br i1 %flag, label %outer, label %finished
        escape:
          br label %end
        finished:
          br label %end
        end:
    """)
    assert divergence.loops == {"outer", "inner"}
    loop = ControlFlow(piece.function).loops["outer"]
    assert divergence.region_of(loop).end == "end"
