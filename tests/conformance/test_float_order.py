"""A work-item's float operations happen in the order in which they are written."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from random_float_loops import Trial

import numba_rt as rt


# A CPU driver runs whole vectors of work-items by one code, and the rest by another.
@pytest.mark.parametrize("rows", [1, 19])
def test_sums_products_and_steps(launch, rows):
    @rt.kernel
    def k(item, x, factors, step, out):
        i = item.get_id(0)
        total, product, time = np.float32(0), np.float32(1), np.float32(0)
        for j in range(x.shape[1]):
            total += x[i, j]
        for j in range(factors.shape[1]):
            product *= factors[i, j]
        for _ in range(x.shape[1]):
            time += step
        out[i, 0], out[i, 1], out[i, 2] = total, product, time

    x = np.full((rows, 30_000), 3 / 255, "f4")
    factors = np.tile(np.float32([2**100, 2**-100]), (rows, 100))
    out = launch(k, rows, x, factors, x[0, 0], np.zeros((rows, 3), "f4"))
    assert_array_equal(out, [[np.cumsum(x[0])[-1], 1, np.cumsum(x[0])[-1]]] * rows)


@pytest.mark.parametrize(("fastmath", "is_guarded"), [(False, True), (True, False)])
def test_the_driver_may_vectorise_what_has_no_order(sycl, fastmath, is_guarded):
    def total(item, x):
        for j in range(1, x.size):
            x[0] += x[j]

    def scale(item, x):
        for j in range(x.size):
            x[j] = 3 * x[j] + 1

    def carries_a_zero(function):
        compiled = rt.kernel(function, fastmath=fastmath).compile_for(1, rt.ones(9, device=sycl))
        return " = shl i64 " in compiled.stages["device_llvm"]

    assert (carries_a_zero(total), carries_a_zero(scale)) == (is_guarded, False)


SLOW_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(30, 42)]


@pytest.mark.parametrize("seed", [2, 8, 12, 15, 20, 21, *SLOW_SEEDS])
def test_generated_loops(device, seed):
    Trial(seed).check([device])
