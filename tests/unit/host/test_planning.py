"""How a work-item is spread over lanes, and the estimates that decide it."""

import pytest
from ir_support import ID, Piece

from numba_rt.backends.host.machine import Cpu
from numba_rt.backends.host.vectorise import planning
from numba_rt.backends.host.vectorise.costs import Lanes, scalar_cost, streams
from numba_rt.backends.host.vectorise.planning import Plan, plan_phases, plan_range
from numba_rt.ir.analysis.cfg import ControlFlow


@pytest.fixture(autouse=True)
def vector_bits(monkeypatch):
    def choose(bits):
        monkeypatch.setattr(planning, "host_cpu", lambda: Cpu("any", "", bits))

    choose(256)
    return choose


def copy(source, target, type_="float", work=""):
    """Each index is `%i`, `%j`, or a place in a matrix, such as `%ij`."""
    body = f"""
        %i = {ID}
        %j = call i64 @numba_rt.global_id.1()
        %i.row = mul i64 %i, %n
        %ij = add i64 %i.row, %j
        %j.row = mul i64 %j, %n
        %ji = add i64 %j.row, %i
        {work}
        %p = getelementptr {type_}, ptr %a, i64 {source}
        %x = load {type_}, ptr %p
        %q = getelementptr {type_}, ptr %out, i64 {target}
        store {type_} %x, ptr %q
    """
    return Piece("ptr %a, ptr %out, i64 %n", body).function


def summing(index, type_="i32", add="add"):
    """Each work-item sums a row of a matrix (`%ik`) or a column (`%ki`)."""
    body = f"""
          %i = {ID}
          %i.row = mul i64 %i, %n
          br label %loop
        loop:
          %k = phi i64 [ 0, %entry ], [ %next, %loop ]
          %total = phi {type_} [ zeroinitializer, %entry ], [ %sum, %loop ]
          %ik = add i64 %i.row, %k
          %k.row = mul i64 %k, %n
          %ki = add i64 %k.row, %i
          %p = getelementptr {type_}, ptr %a, i64 {index}
          %x = load {type_}, ptr %p
          %sum = {add} {type_} %total, %x
          %next = add i64 %k, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %end
        end:
          %result = phi {type_} [ %sum, %loop ]
          %q = getelementptr {type_}, ptr %out, i64 %i
          store {type_} %result, ptr %q
    """
    return Piece("ptr %a, ptr %out, i64 %n", body).function


def lane_cost(function):
    return Lanes(function, ControlFlow(function), 0, 16).cost()


def test_an_access_costs_more_the_less_regular_it_is():
    lookup = "%t = getelementptr i64, ptr %a, i64 %i \n %k = load i64, ptr %t"
    works = ["%k = add i64 %i, 1", "%k = mul i64 %i, 2", "%k = mul i64 %i, 9", lookup]
    costs = [lane_cost(copy("%k", "%i", work=work)) for work in works]
    assert costs == sorted(set(costs))


def test_a_clamped_index_costs_about_as_much_as_a_plain_one():
    clamped = copy("%k", "%i", work="%k = call i64 @llvm.smin(i64 %i, i64 %n)")
    assert lane_cost(clamped) < 1.5 * lane_cost(copy("%i", "%i"))


@pytest.mark.parametrize(
    ("loop", "is_stream"),
    [
        (("%ik",), True),
        (("%ki",), False),
        (("%ik", "float", "fadd"), False),
        (("%ik", "float", "fadd reassoc"), True),
    ],
)
def test_which_loops_llvm_will_vectorise(loop, is_stream):
    function = summing(*loop)
    flow = ControlFlow(function)
    assert streams(function, flow, *flow.loops.values()) == is_stream
    assert (scalar_cost(function, flow) < lane_cost(summing("%ik")) / 2) == is_stream


@pytest.mark.parametrize(
    ("bits", "type_", "width"),
    [(128, "float", 8), (256, "float", 16), (256, "double", 8), (512, "double", 16)],
)
def test_a_value_takes_one_or_two_registers(vector_bits, bits, type_, width):
    vector_bits(bits)
    assert plan_range(copy("%i", "%i", type_), 1) == Plan(0, width, width)


@pytest.mark.parametrize(("index", "dimension"), [("%ij", 1), ("%ji", 0)])
def test_lanes_follow_the_dimension_that_is_contiguous(index, dimension):
    assert plan_range(copy(index, index), 2) == Plan(dimension, 16, 16)


def test_a_transposition_is_visited_in_tiles():
    plan = plan_range(copy("%ji", "%ij"), 2)
    assert (plan.dimension, plan.tiles_across) == (1, 0)


def test_sums_of_rows_are_left_to_llvm():
    assert plan_range(summing("%ik"), 1) == Plan(0, 1, 1, has_vector_loops=True)


def test_sums_of_columns_run_several_gangs_as_one():
    assert plan_range(summing("%ki"), 1) == Plan(0, 16, 64)


def test_a_cycle_with_two_entries_stays_scalar():
    body = """
          br i1 %c, label %left, label %right
        left:
          br label %right
        right:
          br i1 %c, label %left, label %end
        end:
    """
    assert plan_range(Piece("i1 %c", body).function, 1) == Plan(0, 1, 1)


def test_each_phase_has_its_own_plan():
    plans = plan_phases([copy("%i", "%i"), summing("%ik")], 1)
    assert plans == [Plan(0, 16, 32), Plan(0, 1, 1)]


def test_sub_groups_have_one_size_in_all_phases():
    asking = copy("%i", "%i", work="%s = call i64 @numba_rt.sub_group_size.0()")
    assert plan_phases([asking, summing("%ik")], 1) == [Plan(0, 16, 16)] * 2


def test_a_kernel_that_tells_only_groups_apart_is_scalar():
    group = "%g = call i64 @numba_rt.group_id.0()"
    body = f"{group}\n %p = getelementptr i64, ptr %out, i64 %g\n store i64 %g, ptr %p"
    assert plan_phases([Piece("ptr %out", body).function], 1)[0].width == 1
    assert plan_phases([copy("%g", "%i", work=group)], 1)[0].width == 16
