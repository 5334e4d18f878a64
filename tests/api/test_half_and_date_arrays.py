"""Halves and dates outside kernels: in arrays, host code, executables and the cache."""

import ml_dtypes
import numba
import numpy as np
import pytest
from ml_dtypes import bfloat16
from numba import prange

import numba_rt as rt
from numba_rt.backend_api.dlpack_structs import contents_of


def same(got, wanted):
    got = got.to_numpy() if isinstance(got, rt.USMArray) else np.asarray(got)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes(), (got, wanted)


def sample(half, *shape):
    return np.random.default_rng(0).normal(0, 3, shape).astype(half)


@rt.kernel
def axpy(item, a, x, y):
    i = item.get_id(0)
    y[i] += a * x[i]


@rt.kernel
def postpone(item, delay, dates):
    dates[item.get_id(0)] += delay


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("f2", 0.1),
        ("bfloat16", bfloat16(0.1)),
        ("M8[s]", "2020-02-29"),
        ("m8[h]", np.timedelta64(2, "D")),
    ],
)
def test_creation_fills_and_copies(device, dtype, value):
    ours, numpys = rt.zeros((3, 5), dtype, device=device), np.zeros((3, 5), dtype)
    ours[1], numpys[1] = rt.full(5, value, dtype, device=device), np.full(5, value, dtype)
    ours[:, ::2], numpys[:, ::2] = [7, 8, 9], [7, 8, 9]
    ours[2, 1], numpys[2, 1] = value, value
    same(rt.to_device(ours.T[::-1], device="host"), numpys.T[::-1])
    same(rt.ones_like(ours), np.ones_like(numpys))
    assert str(np.dtype(dtype)) in repr(ours)


@pytest.mark.parametrize(
    ("dtype", "advice"),
    [("M8[10s]", r"astype\('M8\[s\]'\)"), (">f2", "byte-swapped"), (ml_dtypes.float8_e5m2, "use")],
)
def test_their_relatives_are_refused(dtype, advice):
    with pytest.raises(rt.errors.ArgumentError, match=advice):
        rt.zeros(2, dtype)
    with pytest.raises(rt.errors.ArgumentError, match=advice):
        postpone[1](1, np.zeros(2, dtype))


class Foreign:
    """Another library's array, as far as DLPack tells."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(("half", "code"), [(np.float16, 2), (bfloat16, 4)])
def test_dlpack_in_both_directions(device, half, code):
    values = sample(half, 4, 6)
    array = rt.to_device(values, device=device)
    tensor = contents_of(capsule := array.__dlpack__(max_version=(1, 0))).tensor
    assert (tensor.dtype_code, tensor.dtype_bits, tensor.dtype_lanes) == (code, 16, 1), capsule
    view = rt.asarray(Foreign(array[:, ::2]))
    same(view, values[:, ::2])
    view[0, 1] = values[0, 2] = 5
    same(array, values)


def test_dpnps_float16(dpnp):
    x = sample(np.float16, 50)
    y = dpnp.ones(50, dtype="f2", device="opencl:cpu")
    axpy[50](0.1, dpnp.asarray(x, device="opencl:cpu"), y)
    same(dpnp.asnumpy(y), 1 + 0.1 * x)
    same(dpnp.asnumpy(dpnp.from_dlpack(rt.to_device(x, device="opencl:cpu"))), x)


def test_a_signature_may_name_numbas_float16():
    kernel = rt.kernel("(float16, float16[::1], float16[::1])")(axpy.py_func)
    x, y = sample(np.float16, 9), np.ones(9, "f2")
    kernel[9](0.1, x, y)
    same(y, 1 + 0.1 * x)


def test_under_njit(device):
    @numba.njit
    def run(x):
        y = rt.full_like(x, 0.3)
        y[1] = x[0] * x[2]
        rt.call_kernel(axpy, len(x), x[3], x, y)
        return y, y[0], rt.ones(2, np.float16), rt.zeros(2, "bfloat16")

    x = sample(bfloat16, 20)
    y, first, ones, zeros = run(rt.to_device(x, device=device))
    start = np.full_like(x, 0.3)
    start[1] = x[0] * x[2]
    same(y, start + x[3] * x)
    same(first, (start + x[3] * x)[0])
    same(ones, np.ones(2, "f2"))
    same(zeros, np.zeros(2, bfloat16))


def test_dates_in_dpjit(device):
    @rt.dpjit
    def run(dates, delay):
        first = dates[0]
        later = rt.full_like(dates, first)
        rt.call_kernel(postpone, len(dates), delay, later)
        late = 0
        for i in prange(len(dates)):
            late += dates[i] - first > np.timedelta64(36, "h")
        return later, late

    dates = np.arange("2020-02-27", "2020-03-05", dtype="M8[D]")
    later, late = run(rt.to_device(dates, device=device), np.timedelta64(1, "W"))
    same(later, np.full(7, "2020-03-05", "M8[D]"))
    assert late == 5


@pytest.mark.slow
def test_dpjit():
    device, half = "host", bfloat16

    @rt.dpjit
    def run(a, weak, x):
        out, total, wide = rt.empty_like(x), half(0), 0.0
        for i in prange(len(x)):
            out[i] = 0.1 * x[i] + a + weak
            wide += x[i]
            total += half(i % 2)
        scaled = np.sqrt(np.abs(x)) * 0.1 + a
        return (
            out,
            total,
            wide,
            scaled,
            (x / x.max()).astype(np.float32),
            x.reshape(4, 9).sum(axis=1),
        )

    @rt.dpjit
    def mean(x):
        return x.astype(half).mean()

    a, x = half(1.7), sample(half, 36)
    out, total, wide, scaled, ratios, sums = run(a, 0.3, rt.to_device(x, device=device))
    same(out, 0.1 * x + a + 0.3)
    assert wide == x.astype(float).sum()
    same(total, half(18))
    same(scaled, np.sqrt(np.abs(x)) * 0.1 + a)
    same(ratios, (x / x.max()).astype("f4"))
    same(sums, x.astype(float).reshape(4, 9).sum(axis=1).astype(half))
    same(mean(rt.full(100_000, 1.1, device=device)), half(1.1))


def test_captures_and_bundles(device, tmp_path):
    x = sample(bfloat16, 30)
    dates = np.array(["2020-02-28", "NaT"], "M8[h]")
    xs, ys, moved = (rt.to_device(a, device=device) for a in (x, np.zeros(30, "f2"), dates))
    sums = rt.zeros_like(xs)
    with rt.capture() as steps:
        scale = rt.Param("scale", bfloat16(1))
        sums[:] = 1
        axpy[30](scale, xs, sums)
        axpy[30](np.float16(2), xs, ys)
        postpone[2](rt.Param("delay", np.timedelta64(1, "h")), moved)
    steps.run(scale=0.1, delay=np.timedelta64(2, "D"))
    same(sums, 1 + bfloat16(0.1) * x)
    same(moved, dates + np.timedelta64(2, "D"))
    for wrong in (np.timedelta64(1, "s"), 1.5):
        with pytest.raises(rt.errors.ArgumentError, match="'delay' takes a timedelta64"):
            steps.run(delay=wrong)
    steps.save(tmp_path / "steps")
    with rt.Executable.load(tmp_path / "steps", device="host") as again:
        report = again.replay()
    assert report.ok and report.compared


SCRIPT = """
    import sys
    import numpy as np
    import numba_rt as rt

    assert "ml_dtypes" not in sys.modules
    from ml_dtypes import bfloat16

    SCALE, START = bfloat16({scale}), np.datetime64("2020-01-01", "{unit}")

    @rt.kernel
    def kernel(item, x, dates):
        x[0] = bfloat16(3) * SCALE
        dates[0] = START + np.timedelta64(1, "D") + 1
        print(x[0], dates[0])

    kernel[1](np.zeros(1, bfloat16), np.zeros(1, "M8[h]"))
    print("numba_rt.frontend.whole_kernel.compiling" in sys.modules)
"""


@pytest.mark.slow
def test_the_disk_cache(python):
    runs = [(2, "D"), (2, "D"), (4, "h")]
    printed = [python(SCRIPT.format(scale=s, unit=unit)).stdout.split() for s, unit in runs]
    assert printed == [
        ["6", "2020-01-03T00", "True"],
        ["6", "2020-01-03T00", "False"],
        ["12", "2020-01-02T01", "True"],
    ]


def test_dpjit_takes_numpy_arrays_of_halves():
    def softmax(x, out):
        for i in rt.prange(len(x)):
            e = np.exp(x[i] - x[i].max())
            out[i] = e / e.sum()
        return np.sqrt(out[1:])

    x = np.linspace(-2, 2, 60).astype("f2").reshape(3, 20)
    got = rt.dpjit(softmax)(x, np.empty_like(x))
    assert got.dtype == np.float16
    np.testing.assert_allclose(got, softmax(x, np.empty_like(x)), rtol=2e-3)
