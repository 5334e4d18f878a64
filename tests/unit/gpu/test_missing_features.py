"""Devices that lack float64 or 64-bit atomics."""

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.backends.gpu.features import fit_to_features
from numba_rt.errors import CompileError

BOTH = ("float64", "64-bit atomics")
LOCATION = {"function": "f", "filename": "user.py", "line": 7, "source": "a[i] += 1"}


def fit(piece, lacks):
    neutral = piece.neutral(needs={feature: [LOCATION] for feature in BOTH})
    return piece.apply(fit_to_features, neutral, "this GPU", lacks)


def test_a_double_that_only_meets_floats_is_passed_as_a_float():
    body = "%y = fptrunc double %x to float \n store float %y, ptr %out"
    piece = fit(Piece("double %x, ptr %out", body), BOTH)
    assert "double" not in piece.text and piece.map(np.float32, [1.5]) == [1.5]


def test_a_double_that_is_computed_with_is_still_refused():
    piece = Piece("double %x", "%y = fmul double %x, %x \n %z = fptrunc double %y to float")
    with pytest.raises(CompileError, match="needs float64"):
        fit(piece, BOTH)


@pytest.mark.parametrize(
    ("body", "needs"),
    [
        ("%x = load i64, ptr %p", []),
        ("%x = atomicrmw fadd ptr %p, float 1.0 monotonic", []),
        ("store double 1.0, ptr %p", ["float64"]),
        ("%x = atomicrmw add ptr %p, i64 1 monotonic", ["64-bit atomics"]),
        ("%x = cmpxchg ptr %p, i64 0, i64 1 monotonic monotonic", ["64-bit atomics"]),
        ("%x = load atomic i64, ptr %p monotonic, align 8", ["64-bit atomics"]),
        ("%x = atomicrmw fadd ptr %p, double 1.0 monotonic", BOTH),
    ],
)
def test_a_refusal_names_the_feature_the_device_and_the_line(body, needs):
    piece = Piece("ptr %p", body)
    assert fit(piece, [feature for feature in BOTH if feature not in needs]).is_unchanged
    for feature in needs:
        with pytest.raises(CompileError, match=f"needs {feature}, which this GPU lacks\n.*line 7"):
            fit(piece, [feature])
