"""Which lanes pass a guard such as `i < n`, found without a vector of 64-bit ids."""

import operator

import numpy as np
import pytest
from ir_support import Piece, columns, edges

from numba_rt.backends.host.vectorise.lanes import VectorBuilder
from numba_rt.backends.host.vectorise.thresholds import compare_ids
from numba_rt.ir.attributes import IntPredicate


@pytest.mark.parametrize("width", [8, 64])
@pytest.mark.parametrize("predicate", ["eq", "ne", "slt", "sge", "sle", "ult", "ugt"])
def test_each_lane_is_compared_with_the_bound(predicate, width):
    def emit(builder, first, bound, out):
        lanes = VectorBuilder(builder.function, builder.block, width)
        lanes.store(lanes.bits(compare_ids(lanes, IntPredicate(predicate), first, bound)), out)

    parameters = "i64 %first, i64 %bound, ptr %out"
    piece = Piece(parameters, f"call void @hole({parameters})").fill(emit)
    assert "x i64>" not in piece.text

    def expected(first, bound):
        bound = bound % 2**64 if predicate[0] == "u" else bound
        holds = getattr(operator, predicate[-2:])
        return sum(holds(first + lane, bound) << lane for lane in range(width))

    cases = columns([0, 60, 2**32], [*edges(64), 7, 8, 67, 68, 123, 124, 316, 2**32 + 5])
    assert piece.map(np.uint64, *cases) == list(map(expected, *cases))
