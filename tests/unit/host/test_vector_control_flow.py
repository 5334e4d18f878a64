"""Branches and loops in a gang of lanes, against the same work-items in Python."""

import numpy as np
import pytest
from ir_support import Vectorised

from numba_rt.backends.host.vectorise.control_flow import vectorise

# With eight lanes: gangs that agree either way, gangs that do not, and a partial one.
INPUTS = np.array([*[1] * 8, *[6] * 8, *np.random.default_rng(0).integers(0, 12, 29)])


def gangs(body, width=8):
    """`body` computes `%r` from `%x`."""
    body = f"""
        %p = getelementptr i64, ptr %a, i64 %i
        %x = load i64, ptr %p
        {body}
        %q = getelementptr i64, ptr %out, i64 %i
        store i64 %r, ptr %q
    """
    return Vectorised("ptr %a, i64 %n, ptr %out", body, width=width)


def check(body, python, *, width=8):
    kernel = gangs(body, width)
    for n in (0, 5):
        out = np.full(len(INPUTS) + width, -99)
        kernel.launch(len(INPUTS), INPUTS, n, out)
        expected = [python(i, x, n) for i, x in enumerate(INPUTS.tolist())]
        assert out.tolist() == expected + [-99] * width


BRANCH = """
      %c = icmp slt i64 {}, 4
      br i1 %c, label %then, label %else
    then:
      %doubled = mul i64 %x, 2
      br label %join
    else:
      %lowered = sub i64 %i, %n
      br label %join
    join:
      %r = phi i64 [ %doubled, %then ], [ %lowered, %else ]
"""


@pytest.mark.parametrize("width", [1, 8, 32])
def test_each_lane_gets_the_value_of_its_own_arm(width):
    check(BRANCH.format("%x"), lambda i, x, n: 2 * x if x < 4 else i - n, width=width)


def test_a_uniform_branch_stays_a_branch():
    check(BRANCH.format("%n"), lambda i, x, n: 2 * x if n < 4 else i - n)
    text = gangs(BRANCH.format("%n")).text()
    assert "br i1" in text and "x i1>" not in text


def test_a_short_divergent_branch_becomes_straight_code():
    text = gangs(BRANCH.format("%x")).text()
    assert "br i1" not in text and "select <8 x i1>" in text


def test_one_lane_is_scalar_code():
    item = gangs(BRANCH.format("%x")).item
    assert "<" not in item.apply(vectorise, [item["i"]], 1, (), masked=False).text


@pytest.mark.parametrize("divisor", ["%x", "%n"])
def test_lanes_that_skip_a_division_do_not_divide_by_zero(divisor):
    body = f"""
          %both = mul i64 %x, %n
          %c = icmp ne i64 %both, 0
          br i1 %c, label %then, label %join
        then:
          %quotient = sdiv i64 100, {divisor}
          br label %join
        join:
          %r = phi i64 [ %quotient, %then ], [ -1, %entry ]
    """
    check(body, lambda i, x, n: 100 // {"%x": x, "%n": n}[divisor] if x and n else -1)


def test_a_block_that_no_lane_reaches_touches_no_memory():
    body = """
          %c = icmp slt i64 %x, 0
          br i1 %c, label %then, label %join
        then:
          %nowhere = inttoptr i64 %n to ptr
          %y = load i64, ptr %nowhere
          br label %join
        join:
          %r = phi i64 [ %y, %then ], [ %x, %entry ]
    """
    check(body, lambda i, x, n: x)


def test_a_guard_has_an_unmasked_path_for_gangs_that_agree():
    body = """
          %c = icmp slt i64 %i, %n
          br i1 %c, label %then, label %end
        then:
          %p = getelementptr i64, ptr %out, i64 %i
          store i64 %i, ptr %p
          br label %end
        end:
    """
    kernel = Vectorised("i64 %n, ptr %out", body)
    assert "llvm.masked.store" in kernel.text() and ", align 1" in kernel.text()
    for n in range(-1, 26):
        kernel.launch(24, n, out := np.full(24, -1))
        assert out.tolist() == [i if i < n else -1 for i in range(24)]


SUM = """
      br label %loop
    loop:
      %k = phi i64 [ 0, %entry ], [ %next, %loop ]
      %total = phi i64 [ %i, %entry ], [ %sum, %loop ]
      %sum = add i64 %total, %k
      %next = add i64 %k, 1
      %more = icmp slt i64 %k, {}
      br i1 %more, label %loop, label %end
    end:
      %r = mul i64 %sum, %next
"""


def test_a_uniform_loop_needs_no_mask():
    check(SUM.format("%n"), lambda i, x, n: (i + sum(range(n + 1))) * (n + 1))
    assert "x i1>" not in gangs(SUM.format("%n")).text()


def test_a_lane_keeps_the_values_with_which_it_left_a_loop():
    check(SUM.format("%x"), lambda i, x, n: (i + sum(range(x + 1))) * (x + 1))


def test_a_loop_with_a_break_and_a_continue():
    def python(i, x, n):
        total = 0
        for k in range(9):
            if k == x:
                return -total
            if (k + i) % 2 == 0:
                total += k + n
        return total

    body = """
          br label %loop
        loop:
          %k = phi i64 [ 0, %entry ], [ %next, %latch ]
          %total = phi i64 [ 0, %entry ], [ %kept, %latch ]
          %breaks = icmp eq i64 %k, %x
          br i1 %breaks, label %broken, label %test
        test:
          %both = add i64 %k, %i
          %is_odd = trunc i64 %both to i1
          br i1 %is_odd, label %latch, label %work
        work:
          %term = add i64 %k, %n
          %sum = add i64 %total, %term
          br label %latch
        latch:
          %kept = phi i64 [ %total, %test ], [ %sum, %work ]
          %next = add i64 %k, 1
          %more = icmp slt i64 %next, 9
          br i1 %more, label %loop, label %end
        broken:
          %negated = sub i64 0, %total
          br label %end
        end:
          %r = phi i64 [ %negated, %broken ], [ %kept, %latch ]
    """
    check(body, python)


def test_a_uniform_loop_on_one_side_of_a_divergent_branch():
    body = """
          %c = icmp slt i64 %x, 4
          br i1 %c, label %start, label %join
        start:
          br label %loop
        loop:
          %k = phi i64 [ 0, %start ], [ %next, %loop ]
          %next = add i64 %k, 2
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %join
        join:
          %r = phi i64 [ %next, %loop ], [ -1, %entry ]
    """
    check(body, lambda i, x, n: -1 if x >= 4 else 6 if n == 5 else 2)


def test_leaving_two_loops_at_once():
    def python(i, x, n):
        found = (10 * j + k for j in range(4) for k in range(4) if j * k + n == x)
        return next(found, -1)

    body = """
          br label %outer
        outer:
          %j = phi i64 [ 0, %entry ], [ %j.next, %outer.latch ]
          br label %inner
        inner:
          %k = phi i64 [ 0, %outer ], [ %k.next, %inner.latch ]
          %product = mul i64 %j, %k
          %value = add i64 %product, %n
          %hit = icmp eq i64 %value, %x
          br i1 %hit, label %found, label %inner.latch
        inner.latch:
          %k.next = add i64 %k, 1
          %k.more = icmp slt i64 %k.next, 4
          br i1 %k.more, label %inner, label %outer.latch
        outer.latch:
          %j.next = add i64 %j, 1
          %j.more = icmp slt i64 %j.next, 4
          br i1 %j.more, label %outer, label %end
        found:
          %tens = mul i64 %j, 10
          %place = add i64 %tens, %k
          br label %end
        end:
          %r = phi i64 [ %place, %found ], [ -1, %outer.latch ]
    """
    check(body, python)


def test_only_the_lanes_in_the_mask_run():
    out = np.full(8, -99)
    gangs("%r = add i64 %i, 0").run(0, INPUTS, 0, out, lanes=0b10100100)
    assert out.tolist() == [-99, -99, 2, -99, -99, 5, -99, 7]
