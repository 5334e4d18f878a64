"""Which indices are wrapped and checked, and how a failed check leaves the kernel."""

import numpy as np
import pytest
from ir_support import BARRIER, ID, LOCAL_ID, Piece, Vectorised, compile_text, text_of

from numba_rt.backends.host.vectorise import checks
from numba_rt.backends.host.vectorise.control_flow import vectorise
from numba_rt.ir import builtins
from numba_rt.ir.analysis.ranges.conditions import Conditions
from numba_rt.ir.passes.failed_checks import lower_checks
from numba_rt.ir.passes.indices import apply_options, resolve_indices
from numba_rt.ir.passes.loop_checks import CountedLoops
from numba_rt.ir.reading import LOOP_FORMS


def index(name, value, extent="%n", code=1024, flags=3):
    operands = f"i64 {value}, i64 {extent}, i64 0, i32 {code}, i32 {flags}"
    return f"%{name} = call i64 @numba_rt.index({operands})"


def resolved(body, may_assume=lambda _: True):
    piece = Piece("i64 %n, i64 %m, ptr %p", f"%i = {ID} \n %v = load i64, ptr %p \n {body}")
    piece.assumed = resolve_indices(piece.function, [piece["n"], piece["m"]], 1, may_assume)
    return piece.verified()


def count(piece, builtin):
    return piece.text.count(f"call void @{builtin}(")


def test_what_is_assumed_is_not_checked():
    body = f"{index('k', '%i')} \n store i64 %k, ptr %p"
    assert "store i64 %i," in resolved(body).text and len(resolved(body).assumed) == 1
    refused = resolved(body, lambda _: False)
    assert count(refused, builtins.RAISE_INDEX) == 1 and not refused.assumed
    before_a_barrier = resolved(f"{body} \n {BARRIER}", lambda _: False)
    assert count(before_a_barrier, builtins.CHECK) == 1
    assert count(resolved(body, None), builtins.CHECK) == 0


def test_one_check_serves_arrays_of_one_length():
    body = f"{index('k', '%v')} \n {index('l', '%v', '%m')} \n {index('again', '%v')}"
    assert count(resolved(body), builtins.CHECK) == 1
    assert count(resolved(body, lambda _: False), builtins.CHECK) == 2


def test_an_unchecked_index_that_overflowed_still_wraps():
    body = f"""
          %h = mul i64 %i, {(2**64 - 1) // 3}
          %c = icmp eq i64 %h, -1
          br i1 %c, label %use, label %end
        use:
          {index("k", "%h")}
          store i64 %k, ptr %p
          br label %end
        end:
    """
    piece, out = resolved(body), np.zeros(1, "i8")
    assert count(piece, builtins.CHECK) == 0
    piece.launch(4, 10, 10, out)
    assert out[0] == 9


@pytest.mark.parametrize(
    ("options", "given", "flags"),
    [((True, True), 3, 3), ((False, True), 3, 2), ((True, False), 3, 1), ((True, False), 5, 7)],
)
def test_options_and_the_users_line_reach_each_index(options, given, flags):
    body = f"call void @numba_rt.line(i32 2048) \n {index('k', '%n', code=5, flags=given)}"
    piece = Piece("i64 %n", body).apply(
        apply_options, wraparound=options[0], boundscheck=options[1]
    )
    assert piece.line("k").endswith(f"i32 2053, i32 {flags})")
    assert "@numba_rt.line" not in piece.apply(resolve_indices, (), 1, None).text


def sweep(inside="br label %latch"):
    return f"""
          %q = getelementptr i64, ptr %p, i64 1
          %stop = load i64, ptr %q
          br label %top
        top:
          %j = phi i64 [ %v, %entry ], [ %next, %latch ]
          %more = icmp slt i64 %j, %stop
          %h = call i64 @numba_rt.hint.range.i64(i64 %j, i1 %more, i64 %v, i64 %stop, i64 1)
          br i1 %more, label %use, label %end
        use:
          {index("k", "%h")}
          {inside}
        latch:
          %next = add i64 %j, 1
          br label %top
        end:
    """


def test_a_loop_is_checked_once_and_reports_its_first_bad_index():
    piece, failures = resolved(sweep()), []
    assert not any(builtins.CHECK in line for line in piece.blocks["use"])
    note = {builtins.CHECK: lambda holds, code, item, k, n: holds or failures.append(k)}
    run = piece.compile(note | {"numba_rt.global_id.0": lambda: 0})
    for start in range(-7, 8):
        for stop in range(-7, 8):
            run(5, 0, np.array([start, stop]))
            assert failures == [k for k in range(start, stop) if not -5 <= k < 5][:1]
            failures.clear()


def test_a_loop_with_another_way_out_is_not_checked_in_front():
    body = sweep("%c = icmp eq i64 %k, %m \n br i1 %c, label %end, label %latch")
    piece = Piece("i64 %n, i64 %m, ptr %p", f"%v = load i64, ptr %p \n {body}")
    loops = CountedLoops(piece.function, Conditions(piece.function))
    assert loops.swept_by(piece["h"], piece["n"], "use") is None


ROUNDS = f"""
      %l = {LOCAL_ID}
      %own = getelementptr i64, ptr %done, i64 %l
      br label %top
    top:
      %round = phi i64 [ 0, %entry ], [ %next, %top ]
      %place = mul i64 %round, 4
      %at = add i64 %place, %l
      %holds = icmp ne i64 %at, %bad
      call void @numba_rt.check(i1 %holds, i32 1024, i64 %l, i64 %at, i64 9)
      %next = add i64 %round, 1
      {BARRIER}
      store i64 %next, ptr %own
      %more = icmp slt i64 %next, 3
      br i1 %more, label %top, label %end
    end:
"""


@pytest.mark.parametrize("bad", [1, 6, 11, 99])
def test_a_group_stops_together_at_its_next_barrier_with_no_vote(bad):
    piece = Piece("i64 %bad, ptr %done", ROUNDS, passes=LOOP_FORMS).apply(lower_checks, 1)
    assert count(piece, builtins.BARRIER) == 2  # one more, ahead of the loop
    scratch, done, raised = np.zeros(2, "i8"), np.zeros(4, "i8"), []
    externals = {
        builtins.SCRATCH: lambda: scratch.ctypes.data,
        builtins.RAISE_INDEX: lambda *report: raised.append(report),
    }
    piece.launch(4, bad, done, externals=externals)
    assert done.tolist() == [min(bad // 4, 3)] * 4
    assert raised == [(1024, bad % 4, bad, 9)] * (bad < 12)


def test_a_gang_stops_whole_and_reports_its_first_failed_lane():
    body = """
        %p = getelementptr i64, ptr %x, i64 %i
        %k = load i64, ptr %p
        %holds = icmp ult i64 %k, 5
        call void @numba_rt.check(i1 %holds, ptr %buffer, i32 1024, i64 %i, i64 %k, i64 5)
        store i64 -1, ptr %p
    """
    item = Vectorised("ptr %x, ptr %buffer", body).item
    gang = vectorise(item.function, [item["i"]], 8, (), masked=True)
    run = compile_text(text_of(gang, checks.reporting_function()))
    for lanes, expected in ((0b0111, None), (0xFF, (3, 7)), (0b110000, (5, 9))):
        x, buffer = np.array([0, 1, 2, 7, 4, 9, 0, 0]), np.zeros(7, "i8")
        run(0, x, buffer[2:], lanes)
        assert (-1 in x) == (expected is None)
        assert buffer[:4].tolist() == ([expected[1], 5, 1024, expected[0]] if expected else [0] * 4)
