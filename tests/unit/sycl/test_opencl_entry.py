"""A neutral function as an OpenCL kernel, whose launches are padded and split into tiles. Its
leading guards become plain bounds on the ids, which Intel's CPU driver solves correctly."""

import numpy as np
import pytest
from ir_support import BARRIER, ID, Piece, edges

from numba_rt.backends.sycl.intel_cpu.guards import LeadingGuards
from numba_rt.backends.sycl.spirv.entry import make_kernel


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        # The driver's first dimension is our last.
        ("global_id.0", 7 + 100),
        ("global_id.1", 13 + 40),
        ("global_size.1", 80),
        ("local_id.1", 3),
        ("local_size.0", 5),
        ("group_id.0", 1 + 100 // 5),
        ("group_count.1", 80 // 10),
        ("sub_group_max_size.0", 16),
    ],
)
def test_a_query_counts_from_the_start_of_the_whole_launch(query, answer):
    piece = Piece("ptr %out", f"%x = call i64 @numba_rt.{query}() \n store i64 %x, ptr %out")
    piece.apply(make_kernel, 2, is_grouped=True)
    assert "define spir_kernel void" in piece.text
    externals = {
        "_Z13get_global_idj": [13, 7].__getitem__,
        "_Z12get_local_idj": [3, 2].__getitem__,
        "_Z12get_group_idj": [1, 1].__getitem__,
        "_Z14get_local_sizej": [10, 5].__getitem__,
        "_Z22get_max_sub_group_sizev": lambda: 16,
    }
    piece.compile(externals)(out := np.zeros(1, np.int64), 100, 200, 40, 80)
    assert out[0] == answer


def guarded(condition, arms="label %body, label %skip"):
    """Marks the work-items for which `%c` chooses the body."""
    body = f"""
          %i = {ID}
          %p = getelementptr i8, ptr %out, i64 %i
          {condition}
          br i1 %c, {arms}
        skip:
          ret void
        body:
          store i8 1, ptr %p
    """
    return Piece("i64 %n, ptr %out", body)


def check_launches(piece):
    """A range of 13, as two tiles of 8, must do what the neutral function does for 13 ids."""
    neutral = piece.compile({"numba_rt.global_id.0": lambda: i})
    kernel = piece.apply(make_kernel, 1, is_grouped=False).compile(
        {"_Z13get_global_idj": lambda dimension: i % 8}
    )
    assert piece.text.count("ret void") == 1
    for n in {*edges(64), *range(-5, 18)}:
        expected, got = np.zeros((2, 16), np.int8)
        for i in range(16):
            if i < 13:
                neutral(n, expected)
            kernel(n, got, i - i % 8, 13)
        assert got.tolist() == expected.tolist(), n


def is_solved(piece):
    return LeadingGuards(piece.function).body.label == "body"


RANGE = "%low = icmp sgt i64 %i, 2 \n %high = icmp slt i64 %i, %n \n"


@pytest.mark.parametrize(
    "condition",
    [
        *(f"%c = icmp {p} i64 %i, %n" for p in "slt sle sgt sge ult ule ugt uge eq".split()),
        "%c = icmp sge i64 %n, %i",
        "%c = icmp ne i64 %i, 0",
        "%c = icmp sgt i64 %n, 3",
        "%j = add i64 %i, 3 \n %c = icmp slt i64 %j, %n",
        "%j = add i64 %i, -3 \n %c = icmp sge i64 %j, %n",
        "%j = add i64 %i, -3 \n %c = icmp ult i64 %j, 7",
        RANGE + "%c = and i1 %low, %high",
        RANGE + "%c = select i1 %low, i1 %high, i1 false",
    ],
)
def test_a_guard_that_becomes_bounds(condition):
    assert is_solved(guarded(condition))
    check_launches(guarded(condition))


@pytest.mark.parametrize(
    "condition",
    ["%c = icmp sle i64 %i, %n", "%c = icmp eq i64 %n, 3", RANGE + "%c = or i1 %low, %high"],
)
def test_an_early_return_becomes_bounds(condition):
    assert is_solved(guarded(condition, "label %skip, label %body"))
    check_launches(guarded(condition, "label %skip, label %body"))


@pytest.mark.parametrize(
    "condition",
    [
        "%j = sub i64 %n, %i \n %c = icmp sgt i64 %j, 3",
        "%j = add i64 %i, -3 \n %c = icmp ult i64 %j, %n",
        "%c = icmp ne i64 %i, %n",
        RANGE + "%c = or i1 %low, %high",
        # The work-items that pad the range must not do these.
        "store i8 2, ptr %p \n %c = icmp slt i64 %i, %n",
        "call void @llvm.memset.p0.i64(ptr %p, i8 2, i64 1, i1 false) \n %c = icmp slt i64 %i, %n",
    ],
)
def test_another_guard_stays_behind_the_ranges_own(condition):
    check_launches(guarded(condition))
    assert not is_solved(guarded(condition))


def test_a_kernel_with_a_barrier_keeps_its_guards():
    body = f"""
          %c = icmp sgt i64 %n, 3
          br i1 %c, label %body, label %end
        body:
          {BARRIER}
          br label %end
        end:
    """
    assert not is_solved(Piece("i64 %n", body))
