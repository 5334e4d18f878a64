"""The memory that an array argument spans."""

import numpy as np
import pytest
from ir_support import Piece, array

from numba_rt.backends.host.extents import Extents

MEMORY = np.zeros(40, np.int32)


def computed(question, dtype):
    """For a contiguous matrix and a strided vector."""

    def emit(builder, *arguments):
        described = Piece("", "").neutral(array("int32", 2), array("int32", 1, "A")).parameters
        builder.store(question(Extents(builder, described, list(arguments))), arguments[-1])

    parameters = "ptr %m, i64 %rows, i64 %columns, ptr %v, i64 %n, i64 %stride, ptr %out"
    piece = Piece(parameters, f"call void @hole({parameters})").fill(emit)
    return lambda m, v: piece.map(dtype, *zip([m, *m.shape, v, *v.shape, *v.strides]))[0]


def test_the_size_is_in_bytes():
    size = computed(lambda extents: extents.size(0), np.int64)
    assert size(MEMORY[:6].reshape(2, 3), MEMORY) == 24


@pytest.mark.parametrize(
    ("vector", "is_alone"),
    [
        (np.s_[:10], True),
        (np.s_[:11], False),
        (np.s_[16:], True),
        (np.s_[15:], False),
        (np.s_[:15:-1], True),
        (np.s_[:14:-1], False),
        (np.s_[9::-3], True),
        (np.s_[9::7], False),  # it only passes over the matrix
    ],
)
def test_an_array_is_alone_if_no_other_spans_its_memory(vector, is_alone):
    answer = computed(lambda extents: extents.is_alone(0), bool)
    assert answer(MEMORY[10:16].reshape(2, 3), MEMORY[vector]) == is_alone
