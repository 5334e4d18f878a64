"""Atomic extremes that keep a NaN, as loops."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.backends.gpu.nan_atomics import expand_nan_atomics


@pytest.mark.parametrize("ordering", ["monotonic", "seq_cst"])
@pytest.mark.parametrize("ufunc", [np.minimum, np.maximum])
def test_a_loop_gives_numpys_extreme_and_the_old_value(ufunc, ordering):
    body = f"""
        %x = load float, ptr %given
        %old = atomicrmw f{ufunc.__name__} ptr %cell, float %x {ordering}
        store float %old, ptr %given
    """
    piece = Piece("ptr %cell, ptr %given", body).apply(expand_nan_atomics)
    assert "atomicrmw" not in piece.text
    update = piece.compile()
    for old, new in (1, 2), (2, 1), (1, np.nan), (np.nan, 1):
        update(cell := np.float32([old]), given := np.float32([new]))
        np.testing.assert_array_equal([cell[0], given[0]], [ufunc(old, new), old])
