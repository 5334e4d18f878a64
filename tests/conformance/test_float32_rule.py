"""float32 stays float32 until it meets a float64 array element or `np.float64(...)`.

Each result is stored in a float64 array, where the two precisions differ.
"""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt
from numba_rt._demo import damped_wave

X = np.array([3, 7, 9, 11, 1e-3], np.float32)
WIDE = X.astype(np.float64)
CAPTURED = 0.1
CAPTURED_NUMPY = np.float64(0.1)
I = np.arange(5)  # noqa: E741


@rt.device_func
def tenth(x):
    return x * 0.1


CASES = {
    "literal": (lambda x, i, s, wide: x * 0.1, X * 0.1),
    "captured": (lambda x, i, s, wide: x * CAPTURED, X * 0.1),
    "captured numpy": (lambda x, i, s, wide: x * CAPTURED_NUMPY, X * 0.1),
    "module constant": (lambda x, i, s, wide: x * math.pi, X * math.pi),
    "argument": (lambda x, i, s, wide: x * s, X * 0.1),
    "integer quotient": (lambda x, i, s, wide: x * (i / 7), X * (I / 7).astype("f4")),
    "math of a literal": (lambda x, i, s, wide: x * math.sqrt(2.0), X * math.sqrt(2.0)),
    "integer": (lambda x, i, s, wide: x * (i + 16777217), X * (I + 16777217).astype("f4")),
    "helper": (lambda x, i, s, wide: tenth(x), X * 0.1),
    "max": (lambda x, i, s, wide: max(x, 0.1), np.maximum(X, 0.1)),
    "conditional": (lambda x, i, s, wide: x if i > 2 else 0.1, np.where(I > 2, X, np.float32(0.1))),
    "tuple": (lambda x, i, s, wide: x * (0.1, 0.3)[i % 2], X * np.float32([0.1, 0.3])[I % 2]),
    "mixed tuple": (lambda x, i, s, wide: (0.1, x)[i % 2], np.where(I % 2, X, np.float32(0.1))),
    "mixed wide tuple": (lambda x, i, s, wide: (0.3, wide[0])[i % 2], np.where(I % 2, 0.1, 0.3)),
    "weak values alone": (lambda x, i, s, wide: s * 3 / 7, np.full(5, 0.1 * 3 / 7)),
    "weak values first": (lambda x, i, s, wide: (1e50 * s / 1e50) * x, X * 0.1),
    "cast": (lambda x, i, s, wide: x * np.float64(0.1), WIDE * 0.1),
    "float64 element": (lambda x, i, s, wide: x * wide[0], WIDE * 0.1),
    "weak with float64": (lambda x, i, s, wide: x * (wide[0] * 2.0), WIDE * 0.2),
}


@pytest.mark.parametrize("name", CASES)
def test_precision(launch, name):
    function, expected = CASES[name]
    compute = rt.device_func(function)

    @rt.kernel
    def k(item, x, s, wide, out):
        i = item.get_id(0)
        out[i] = compute(x[i], i, s, wide)

    assert_array_equal(launch(k, 5, X.copy(), 0.1, np.full(1, 0.1), np.zeros(5)), expected)


def test_accumulators(launch):
    @rt.kernel
    def k(item, x, out):
        narrow, wide = 0.0, np.float64(0)
        for value in x:
            narrow += value
            wide += value
        out[0], out[1] = narrow, wide

    x = np.float32([2**24, 1, 1, 1, 1])
    assert launch(k, 1, x, np.zeros(2)).tolist() == [2**24, 2**24 + 4]


def test_complex64_stays_complex64(launch):
    @rt.kernel
    def k(item, z, out):
        out[0], out[1] = z[0] * 0.1, z[0].real * 0.1j

    z = np.complex64([3 + 7j])
    assert_array_equal(launch(k, 1, z, np.zeros(2, complex)), [z[0] * 0.1, z[0].real * 0.1j])


def test_a_float32_kernel_has_no_doubles(device):
    @rt.kernel
    def k(item, x):
        i = item.get_id(0)
        x[i] = math.exp(x[i] / 3) ** 2 + x[i] ** 0.5 * i - abs(x[i] % 2.5) + math.hypot(x[i], 1)

    stages = k.compile_for(1, rt.empty(1, "f4", device=device)).stages
    assert "float" in stages["optimised_llvm"]
    assert "double" not in stages["optimised_llvm"]


def test_the_demo_computes_in_float32():
    module = damped_wave.compile_for(X.size, 0.1, X, X.copy()).stages["optimised_llvm"]
    assert "exp.f32" in module and "exp.f64" not in module
