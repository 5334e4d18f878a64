"""In-place operators and `out=` on views in kernels and loops, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

AT_ANY_SIZE = [
    "m -= m[0]",
    "m -= m[len(m) // 2]",
    "m /= m[:, 1:2]",
    "m[1, 1:] += m[1, :-1]",
    "m[:-1] *= m[1:]",
    "m.T[1:, 1:] -= m.T[:-1, :-1]",
    "m[:, 1] += m[:, 0]",
    "m[:, :-1:2] += m[::-1, 1::2]",
    "np.clip(m, 1.2, 1.7, out=m)",
    "np.subtract(m[:-1], m[1:-1].T[0, 0], out=m[1:])",
    "np.sqrt(m[:-1], m[1:])",
    "np.negative(m[0, 0], out=m[1, 1:2].reshape(()))",
]
WHEN_SMALL = ["m += m.T", "m[::-1] -= m", "np.add(m[:-2], m[2:], out=m[1:-1])"]


def updating(line):
    names = {"np": np}
    exec(f"def update(m):\n    {line}", names)
    helper = rt.device_func(names["update"])
    return names["update"], rt.kernel(lambda item, a: helper(a[item.get_id(0)]))


def check(launch, update, kernel, side):
    a = np.random.default_rng(side).uniform(1, 2, (5, side, side))
    expected = a.copy()
    for square in expected:
        update(square)
    assert_array_equal(launch(kernel, 5, a), expected)


@pytest.mark.parametrize("line", AT_ANY_SIZE)
@pytest.mark.slow
def test_an_order_of_work_gives_numpys_result(launch, line):
    update, kernel = updating(line)
    for side in (3, 300):
        check(launch, update, kernel, side)


@pytest.mark.parametrize("line", WHEN_SMALL)
@pytest.mark.slow
def test_a_private_copy_gives_numpys_result_or_is_too_large(launch, line):
    update, kernel = updating(line)
    check(launch, update, kernel, 8)
    with pytest.raises(ValueError, match="would need a copy of more than 64 elements"):
        check(launch, update, kernel, 12)


@pytest.mark.parametrize("length", [2, 7])
@pytest.mark.slow
def test_shapes_are_checked_in_kernels_and_loops(device, length):
    @rt.kernel
    def k(item, a, b):
        a[item.get_id(0)] += b[item.get_id(0)]

    @rt.dpjit
    def loop(a, b):
        for i in rt.prange(len(a)):
            np.add(a[i], b[i], out=a[i])

    for run in (k[2], loop):
        a = rt.zeros((2, 3), device=device)
        with pytest.raises(ValueError, match="cannot be broadcast"):
            run(a, rt.ones((2, length), device=device))
        assert not a.to_numpy().any()


@pytest.mark.slow
def test_dtypes_are_numpys(launch):
    def update(item, single, big, small, flags):
        single *= 0.1
        big += 1
        big //= 3
        small %= -1
        small -= 100
        flags += flags[::-1]

    arrays = [
        np.linspace(1, 9, 50, dtype="f4"),
        np.array([2**64 - 2, 2**53], "u8"),
        np.array([-128, 5], "i1"),
        np.array([True, False, False]),
    ]
    expected = [array.copy() for array in arrays]
    update(None, *expected)
    launch(rt.kernel(update), 1, *arrays)
    for got, wanted in zip(arrays, expected, strict=True):
        assert_array_equal(got, wanted)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("m /= 2", "Cannot cast ufunc 'divide'"),
        ("m[0] += 0.5", "Cannot cast ufunc 'add'"),
        ("m += 2**63", "out of bounds for int64"),
        ("m[0] += m", "more dimensions"),
        ("np.add(m, 1, out=m, where=False)", "does not take where="),
        ("np.divmod(m, 2, m, m)", "one result"),
    ],
)
def test_refusals(line, reason):
    with pytest.raises(rt.CompileError, match=f"(?s){reason}.*line 2"):
        updating(line)[1][1](np.ones((1, 2, 2), int))


def test_interleaved_and_transposed_assignments_of_large_views(launch):
    def shift(item, a):
        a[:, 0] = a[:, 1]
        a.T[1:, 1:] = a.T[:-1, :-1]

    a = np.arange(1_500_000.0).reshape(-1, 3)
    expected = a.copy()
    shift(None, expected)
    assert_array_equal(launch(rt.kernel(shift), 1, a), expected)


def test_clip_into_an_overlapping_view():
    update, kernel = updating("np.clip(m[:-1], 0, 100, m[1:])")
    got, expected = np.arange(5.0), np.arange(5.0)
    kernel[1](got[None]), update(expected)
    assert_array_equal(got, expected)
    rt.dpjit(update)(got), update(expected)
    assert_array_equal(got, expected)
