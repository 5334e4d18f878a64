"""What an executable learns from a kernel: which id runs along which axis, and up to where."""

import pytest
from ir_support import ID, Piece, array

from numba_rt.executable.array_usage import Sweep, usage_of
from numba_rt.executable.id_guards import Guards


class Program:
    def __init__(self, module):
        self.module = module


def usage(body, layout="C"):
    """For a matrix `%a`, at position 0."""
    parameters = "ptr %a, i64 %rows, i64 %columns" + ", i64 %down, i64 %across" * (layout == "A")
    body = f"%i = {ID} \n %j = call i64 @numba_rt.global_id.1() \n {body}"
    return usage_of(Program(Piece(parameters, body).neutral(array("int64", 2, layout), ndim=2)))


READ = "\n %p = getelementptr i64, ptr %a, i64 %at \n %x = load i64, ptr %p"


@pytest.mark.parametrize(
    ("layout", "index", "axes"),
    [
        ("C", "%row = mul i64 %i, %columns \n %at = add i64 %row, %j", {0: 0, 1: 1}),
        ("C", "%row = mul i64 %j, %columns \n %at = add i64 %row, %i", {0: 1, 1: 0}),
        ("F", "%column = mul i64 %j, %rows \n %at = add i64 %column, %i", {0: 0, 1: 1}),
        ("A", "%at = mul i64 %i, %across", {0: 1}),
        # These stay inside the array, however far the id goes.
        ("C", "%at = urem i64 %i, %columns", {}),
        ("C", "%at = call i64 @llvm.smin(i64 %i, i64 %columns)", {}),
        ("C", "%at = load i64, ptr %a", {}),
    ],
)
def test_the_axis_along_which_each_id_runs(layout, index, axes):
    found = usage(index + READ, layout)
    assert set(found.sweeps) == {Sweep(dimension, 0, axis, ()) for dimension, axis in axes.items()}
    assert not found.written


def test_a_linear_id_spans_the_inner_dimension():
    index = """
        %size = call i64 @numba_rt.global_size.1()
        %start = mul i64 %i, %size
        %at = add i64 %start, %j
    """
    assert set(usage(index + READ).sweeps) == {Sweep(0, 0, 1, (1,)), Sweep(1, 0, 1, ())}


@pytest.mark.parametrize("access", ["store i64 0, ptr %a", "atomicrmw add ptr %a, i64 1 monotonic"])
def test_an_array_is_written(access):
    assert usage(access).written == {0}


def passing(condition, block="then"):
    """The ids of dimension 0 that may reach a block, if `%n` is 6."""
    body = f"""
          %i = {ID}
          {condition}
          br i1 %c, label %then, label %else
        then:
          ret void
        else:
    """
    piece = Piece("i64 %n, ptr %a", body)
    guards = Guards(piece.function)
    return [i for i in range(20) if block in guards.reached(0, i, {0: 6})]


BOTH = "%p = icmp slt i64 %i, %n \n %q = icmp slt i64 %i, 4 \n"


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("%c = icmp slt i64 %i, %n", 6),
        ("%c = icmp uge i64 %n, %i", 7),
        ("%c = icmp eq i64 %i, %n", 7),
        ("%m = sub i64 %n, 2 \n %c = icmp slt i64 %i, %m", 4),
        ("%k = shl i64 %i, 1 \n %l = or i64 %k, 1 \n %c = icmp slt i64 %l, %n", 3),
        ("%k = add i64 %i, -1 \n %c = icmp slt i64 %k, %n", 6),  # it guards `x[i - 1]`
        (
            "%x = load i64, ptr %a \n %m = call i64 @llvm.smin(i64 %x, i64 %n) \n"
            "%c = icmp slt i64 %i, %m",
            6,
        ),
        (BOTH + "%c = and i1 %p, %q", 4),
        (BOTH + "%c = select i1 %p, i1 %q, i1 false", 4),
        # These set no upper limit that is known.
        (BOTH + "%c = or i1 %p, %q", 20),
        ("%c = icmp sgt i64 %i, %n", 20),
        ("%x = load i64, ptr %a \n %c = icmp slt i64 %i, %x", 20),
        ("%j = call i64 @numba_rt.global_id.1() \n %c = icmp slt i64 %j, %n", 20),
    ],
)
def test_a_guard_limits_an_id(condition, count):
    assert passing(condition) == list(range(count))


def test_an_early_return_limits_the_other_arm():
    assert passing("%c = icmp sge i64 %i, %n", "else") == list(range(6))
    assert passing(BOTH + "%c = xor i1 %p, true", "else") == list(range(6))
