"""`sum`, `mean` and their kin in kernels and loops, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt


def statistics(x):
    return x.sum(), np.mean(x), x.var(), np.std(x, ddof=1), np.average(x)


def nan_statistics(x):
    return np.nansum(x), np.nanmean(x), np.nanvar(x), np.nanstd(x), x.sum(dtype=np.float64)


def of_each(launch, function, rows, dtype):
    helper = rt.device_func(function)

    @rt.kernel
    def k(item, x, out):
        out[item.get_id(0)] = helper(x[item.get_id(0)])

    return launch(k, len(rows), rows, np.zeros((len(rows), 5), dtype))


@pytest.mark.parametrize("shape", [(4_000_000,), (700_000, 3)])
@pytest.mark.parametrize("function", [statistics, nan_statistics])
@pytest.mark.slow
def test_long_float32_rows_are_as_accurate_as_in_numpy(launch, function, shape):
    rows = np.full((2, *shape), 0.7, "f4", order="C" if len(shape) == 1 else "F")
    rows[:, ::2] = 0.1
    if function is nan_statistics:
        rows[1, 5] = np.nan
    exact = [function(row.astype("f8")) for row in rows]
    assert_allclose(of_each(launch, function, rows, "f8"), exact, 4e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_short_rows_have_numpys_bits(launch, dtype):
    @rt.kernel
    def k(item, x, out):
        out[item.get_id(0)] = x[: item.get_id(0)].sum()

    x = np.random.default_rng(0).normal(size=128).astype(dtype)
    assert_array_equal(launch(k, 129, x, np.zeros(129)), [x[:n].sum() for n in range(129)])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["c8", "u1", "f8"])
@pytest.mark.slow
def test_other_dtypes_and_special_values(launch, dtype):
    rows = np.random.default_rng(1).uniform(0, 250, (4, 300)).astype(dtype)
    if dtype == "c8":
        rows.imag = rows.real[::-1]
    if dtype == "f8":
        rows[0, 3], rows[1, 200], rows[2, :2] = np.inf, np.nan, [np.inf, -np.inf]
    expected = list(map(statistics, rows))
    assert_allclose(of_each(launch, statistics, rows, "c16"), expected, 1e-6)


def test_float32_statistics_need_no_float64():
    @rt.kernel
    def k(item, x, out):
        out[0] = x.mean() + x.std()

    x = np.ones(3, "f4")
    assert "double" not in k.compile_for(1, x, x).stages["optimised_llvm"]


def test_in_a_loop(like_numpy):
    @rt.dpjit
    def means(x, out):
        for i in rt.prange(len(x)):
            out[i] = x[i].mean()

    like_numpy(means, np.full((2, 4_000_000), 0.7, "f4"), np.zeros(2, "f4"), rtol=4e-7)
