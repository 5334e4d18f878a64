"""Bounds on a kernel's integers. Each answer is held against running the kernel."""

import itertools
import random

import numpy as np
import pytest
from ir_support import ID, Piece

from numba_rt.ir.analysis.ranges import linear, loop_tests
from numba_rt.ir.analysis.ranges.conditions import Conditions
from numba_rt.ir.analysis.ranges.definitions import Definitions
from numba_rt.ir.analysis.ranges.launches import Launch
from numba_rt.ir.analysis.ranges.linear import Kind, Linear
from numba_rt.ir.analysis.ranges.loops import Loops
from numba_rt.ir.analysis.ranges.prover import Prover
from numba_rt.ir.analysis.ranges.solver import Solver
from numba_rt.ir.analysis.ranges.values import Values

NOTE = "call void @note(i64 %k)"
HINTS = {"numba_rt.hint.range.i64": lambda value, *_: value}


def piece(body):
    """`body` notes `%k` in the block `use`. `%n` is an extent, and `%a` any number."""
    if "use:" not in body:
        body += f"\n br label %use \n use: \n {NOTE}"
    return Piece("i64 %n, i64 %a, ptr %p", f"%i = {ID} \n {body}")


def guarded(test, index="%k = add i64 %i, 0"):
    return f"""{index}
        {test}
        br i1 %c, label %use, label %end
      use:
        {NOTE}
        br label %end
      end:"""


def in_bounds(kernel):
    """What a launch must meet for `0 <= k < n`, or None."""
    prover, k, n = Prover(kernel.function, [kernel["n"]]), kernel["k"], kernel["n"]
    sides = prover.at_most([(k, -1)], 0, "use"), prover.at_most([(k, 1), (n, -1)], -1, "use")
    return None if None in sides else sides[0] | sides[1]


RANGE = f"""
      br label %top
    top:
      %j = phi i64 [ %i, %entry ], [ %next, %use ]
      %more = icmp slt i64 %j, %a
      %k = call i64 @numba_rt.hint.range.i64(i64 %j, i1 %more, i64 %i, i64 %a, i64 3)
      br i1 %more, label %use, label %end
    use:
      {NOTE}
      %next = add i64 %j, 3
      br label %top
    end:"""
SEARCH = f"""
      %any = icmp sgt i64 %n, 0
      br i1 %any, label %use, label %end
    use:
      %low = phi i64 [ 0, %entry ], [ %new_low, %use ]
      %high = phi i64 [ %n, %entry ], [ %new_high, %use ]
      %sum = add i64 %low, %high
      %k = ashr i64 %sum, 1
      {NOTE}
      %right = icmp slt i64 %k, %i
      %above = add i64 %k, 1
      %new_low = select i1 %right, i64 %above, i64 %low
      %new_high = select i1 %right, i64 %high, i64 %k
      %more = icmp TEST i64 %new_low, %new_high
      br i1 %more, label %use, label %end
    end:"""
LOADED = "%k = load i64, ptr %p"
# With whether it holds in every launch, or only in some.
PROVABLE = {
    "id": ("%k = add i64 %i, 0", False),
    "shifted": ("%k = add i64 %i, %a", False),
    "scaled": ("%k = mul i64 %i, %a", False),
    "reversed": ("%m = sub i64 %n, %i \n %k = add i64 %m, -1", False),
    "halved": ("%s = add i64 %i, %a \n %k = ashr i64 %s, 1", False),
    "divided": ("%k = udiv i64 %i, 3", False),
    "narrowed": ("%s = add i64 %i, %a \n %t = trunc i64 %s to i8 \n %k = sext i8 %t to i64", False),
    "masked": ("%v = load i64, ptr %p \n %k = and i64 %v, %a", False),
    "clamped": (
        "%v = load i64, ptr %p \n %m = add i64 %n, -1 \n"
        "%u = call i64 @llvm.smax(i64 %v, i64 0) \n %k = call i64 @llvm.smin(i64 %u, i64 %m)",
        False,
    ),
    "guarded": (guarded("%c = icmp slt i64 %i, %n"), True),
    "guarded unsigned": (guarded("%c = icmp ult i64 %k, %n", LOADED), True),
    "not the last": (
        guarded("%m = add i64 %n, -1 \n %c = icmp ne i64 %i, %m", "%k = add i64 %i, 1"),
        False,
    ),
    "range": (RANGE, False),
    "search": (SEARCH.replace("TEST", "slt"), False),
}


@pytest.mark.parametrize("name", PROVABLE)
def test_the_launches_that_meet_the_provisos_stay_in_bounds(name):
    body, is_certain = PROVABLE[name]
    provisos = in_bounds(kernel := piece(body))
    assert provisos is not None and (not provisos) == is_certain
    seen, met, choose = [], 0, random.Random(0)
    externals = HINTS | {"note": seen.append, "numba_rt.global_id.0": lambda: ids.pop()}
    run = kernel.compile(externals)
    numbers = [0, 1, 2, 3, 5, 9, 125, -1, -4, *[2**63 - 2, -(2**63)] * (name != "range")]
    for size, n, a in itertools.product((1, 2, 6), (0, 1, 2, 5, 6, 7, 12, 200), numbers):
        if Launch((n, a % 2**64, 0), (size, 1, 1), (0, 0, 0)).meets(provisos):
            met, ids = met + 1, list(range(size))
            while ids:
                run(n, a, np.array([choose.choice(numbers)]))
            assert all(0 <= k < n for k in seen), (size, n, a)
            seen.clear()
    assert met > 20


@pytest.mark.parametrize(
    "body",
    [
        LOADED,
        "%v = load i32, ptr %p \n %k = zext i32 %v to i64",
        guarded("%c = icmp slt i64 %k, %n", LOADED),
        guarded("%w = add i64 %k, 1 \n %c = icmp ult i64 %w, %n", LOADED),  # k may be -1
        SEARCH.replace("TEST", "ne").replace("%above = add i64 %k, 1", "%above = add i64 %k, 2"),
    ],
)
def test_what_no_launch_can_tell(body):
    assert in_bounds(piece(body)) is None


def test_a_search_that_goes_one_too_far_is_not_proved():
    provisos = in_bounds(piece(SEARCH.replace("TEST", "sle")))
    assert provisos is None or not Launch((8, 0, 0), (20, 1, 1), (0, 0, 0)).meets(provisos)


def test_the_invariant_of_a_loop_is_guessed_from_its_test_and_proved():
    kernel = piece(SEARCH.replace("TEST", "slt"))
    prover = Prover(kernel.function, [kernel["n"]])
    conditions, solver = Conditions(kernel.function), Solver(prover)
    values = Values(kernel.function, [kernel["n"]], conditions, solver)
    low, high = (values.atom_of(kernel[name]) for name in ("low", "high"))
    guessed = loop_tests.guesses(conditions, values, [kernel["low"], kernel["high"]], "use")
    assert list(guessed) == [low - high + 1]
    assert prover.at_most([(kernel["low"], 1), (kernel["high"], -1)], -1, "use") is not None
    # With no steps left, nothing that needs a search is claimed.
    assert Loops(conditions, values, solver).invariants("use") == []
    cases = Definitions(conditions, values, solver).cases(kernel.instruction("%new_low ="), 1)
    assert [case.outcomes[0] for case in cases] == [(kernel["right"], b) for b in (True, False)]


def test_a_condition_holds_only_behind_its_own_edge():
    test = "%x = icmp slt i64 %i, %n \n %y = icmp ne i64 %a, 0 \n %c = and i1 %x, %y"
    conditions = Conditions((kernel := piece(guarded(test))).function)
    assert set(conditions.in_block("use")) == {(kernel[name], True) for name in "cxy"}
    assert conditions.in_block("end") == ()


def test_symbolic_integers_cancel_and_keep_their_plain_range():
    n = Linear.of(Kind.ARGUMENT, (0, 8), 0, 100)
    i = Linear.of(Kind.VALUE, (0,), 0, 9)
    assert linear.product(i + 1, n) - linear.product(i, n) == n
    assert linear.quotient(n * 4 + 3, Linear(2)) == n * 2 + 1
    assert linear.minimum(n, n + 1) == n and linear.maximum(n, Linear(-1)) == n
    assert ((n - i * 2).low, (n - i * 2).high) == (-18, 100)
