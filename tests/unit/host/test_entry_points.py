"""The function that the runtime calls for a span of a range, or of work-groups."""

import itertools

import numpy as np
import pytest
from ir_support import Piece, compile_text, entry_arguments, text_of

from numba_rt.backends.host.entry import type_code
from numba_rt.backends.host.range_entry import RangeEntry
from numba_rt.backends.host.vectorise.gangs import Gangs
from numba_rt.backends.host.vectorise.planning import Plan
from numba_rt.backends.host.workgroup.group_entry import GroupEntry
from numba_rt.backends.host.workgroup.phases import Phases


def compiled(entry, *gangs):
    entry.run(entry.arguments)
    functions = [entry.finish(), *(function for each in gangs for function in each.functions)]
    return compile_text(text_of(*functions))


def adding(ndim, value):
    """Adds `value` to each work-item's element of an array that is shaped like the range."""
    lines = ["%at0 = add i64 0, 0"]
    for d in range(ndim):
        lines += [
            f"%id{d} = call i64 @numba_rt.global_id.{d}()",
            f"%size{d} = call i64 @numba_rt.global_size.{d}()",
            f"%start{d} = mul i64 %at{d}, %size{d}",
            f"%at{d + 1} = add i64 %start{d}, %id{d}",
        ]
    lines += [f"%p = getelementptr i64, ptr %out, i64 %at{ndim}", "%old = load i64, ptr %p"]
    lines += [f"%x = {value}", "%new = add i64 %old, %x", "store i64 %new, ptr %p"]
    return Piece("ptr %out", "\n".join(lines))


@pytest.mark.parametrize(
    ("plan", "shapes"),
    [
        (Plan(0, 1, 1), [(1,), (70,)]),
        (Plan(0, 8, 8), [(1,), (64,), (205,)]),
        (Plan(0, 8, 32), [(7,), (64,), (221,)]),
        (Plan(1, 8, 8), [(1, 1), (13, 11), (3, 150), (150, 1)]),
        (Plan(0, 8, 16), [(13, 11), (150, 3)]),
        (Plan(1, 8, 8, tiles_across=0), [(1, 1), (37, 21), (16, 16), (3, 150), (150, 3)]),
        (Plan(2, 8, 8, tiles_across=0), [(19, 3, 21), (2, 2, 2)]),
    ],
)
def test_the_spans_of_a_range_run_each_work_item_once(plan, shapes):
    item = adding(len(shapes[0]), "add i64 1, 0").function
    parameters = list(item.parameters)
    gangs = Gangs(item, "item", plan, ())
    run = compiled(RangeEntry(parameters, len(shapes[0]), gangs), gangs)
    for shape, span in itertools.product(shapes, (64, 192, 10**6)):
        size = int(np.prod(shape))
        out = np.zeros(size + 64, np.int64)
        for begin in range(0, size, span):
            run(*entry_arguments([out], shape), begin, min(begin + span, size), None)
        assert out.tolist() == [1] * size + [0] * 64, (shape, span)


# For the ids i and j, in groups of 2 by n that cover a range of 4 by 3n, with eight lanes.
QUERIES = {
    "local_id.0": lambda i, j, n: i % 2,
    "local_id.1": lambda i, j, n: j % n,
    "group_id.0": lambda i, j, n: i // 2,
    "group_id.1": lambda i, j, n: j // n,
    "group_count.1": lambda i, j, n: 3,
    "sub_group_local_id.0": lambda i, j, n: j % n % 8,
    "sub_group_id.0": lambda i, j, n: i % 2 * 2 + j % n // 8,
    "sub_group_size.0": lambda i, j, n: 8 if j % n < 8 else n - 8,
    "sub_group_count.0": lambda i, j, n: 4,
}


@pytest.mark.parametrize("query", QUERIES)
def test_a_groups_queries(query):
    piece = adding(2, f"call i64 @numba_rt.{query}()")
    parameters, phases = list(piece.function.parameters), Phases(piece.module, 2)
    gangs = Gangs(*phases.functions, "item", Plan(1, 8, 8), ())
    run = compiled(GroupEntry(parameters, 2, phases, [gangs]), gangs)
    for n in (11, 16):
        out = np.zeros((4, 3 * n), np.int64)
        for span in ((0, 2), (2, 6)):
            run(*entry_arguments([out], out.shape, (2, n)), *span, None)
        assert out.tolist() == [[QUERIES[query](i, j, n) for j in range(3 * n)] for i in range(4)]


def test_parameters_have_the_codes_of_the_c_header():
    piece = Piece("i8 %a, i64 %b, double %c, ptr addrspace(1) %d, ptr addrspace(3) %e", "")
    assert list(map(type_code, piece.function.parameters)) == [0, 6, 9, 10, 11]
