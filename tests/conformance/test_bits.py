import math

import numpy as np
import pytest

import numba_rt as rt


@pytest.mark.parametrize("dtype", [np.int8, np.uint64])
def test_counts_and_reversals(anywhere, dtype):
    @rt.kernel
    def k(item, x, widths, out):
        i = item.get_id(0)
        v, width = x[i], widths[i]
        out[0, i], out[1, i], out[2, i] = v.bit_count(), np.bitwise_count(v), int(v).bit_length()
        out[3, i], out[4, i] = rt.leading_zeros(v, width), rt.trailing_zeros(v, width=width)
        out[5, i], out[6, i] = rt.trailing_zeros(v), rt.reverse_bits(v, width) >> 1
        out[7, i] = np.bitwise_count(x[:3]).sum() + (i > 4).bit_count() + (5).bit_length()

    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    x = rng.integers(limits.min, limits.max, 195, dtype) >> rng.integers(0, limits.bits, 195, dtype)
    x[[0, 1, 2, 64, 129]] = limits.min, limits.max, 0, limits.max, 0
    widths = np.arange(195) % 65
    out = anywhere(k, rt.Range(195), x, widths, np.zeros((8, 195), np.int64))
    for i, (v, width) in enumerate(zip(x.tolist(), widths.tolist(), strict=True)):
        whole = f"{v % 2**64:064b}"
        low = whole[64 - width :]
        turned = int(low[::-1] or "0", 2) - (2**64 if v % 2 and width == 64 and limits.min else 0)
        assert out[:, i].tolist() == [
            *[bin(v).count("1")] * 2,
            v.bit_length(),
            width - len(low.lstrip("0")),
            width - len(low.rstrip("0")),
            64 - len(whole.rstrip("0")),
            turned >> 1,
            np.bitwise_count(x[:3]).sum() + (i > 4) + 3,
        ]


def test_a_bad_width_is_an_error(anywhere):
    @rt.kernel
    def k(item, width, out):
        out[0] = rt.reverse_bits(1, width)

    for width in (-1, 65):
        with pytest.raises(ValueError, match="from 0 to 64 bits"):
            anywhere(k, rt.Range(1), width, np.zeros(1, np.int64))


def test_a_float_has_no_bits_to_count(launch):
    @rt.kernel
    def k(item, x):
        x[0] = rt.leading_zeros(x[0], 32)

    with pytest.raises(rt.CompileError, match="takes an integer"):
        launch(k, rt.Range(1), np.zeros(1, np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fma_rounds_once(anywhere, dtype):
    @rt.kernel
    def k(item, x, out):
        i = item.get_id(0)
        out[0, i], out[1, i] = rt.fma(x[i, 0], x[i, 1], x[i, 2]), rt.fma(x[i, 0], 1, 0.1)

    eps, top = float(np.finfo(dtype).eps), np.finfo(dtype).max
    cases = [
        (1 + eps, 1 - eps, -1, -(eps**2)),
        (1 + eps, (1 - eps) * eps / 2, 1 + eps, 1 + eps),  # just short of a tie
        (top, 2, -top, top),
        (top, top, -np.inf, -np.inf),
        (top, -2, 0, -np.inf),
        (np.inf, 0, 1, np.nan),
    ]
    x = np.array(cases, dtype)
    out = anywhere(k, rt.Range(len(x)), x, np.zeros((2, len(x))))
    np.testing.assert_array_equal(out, [x[:, 3], x[:, 0] + 0.1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_modf_and_remainder(launch, dtype):
    @rt.kernel
    def k(item, x, out):
        i = item.get_id(0)
        out[0, i], out[1, i] = math.modf(x[i])
        out[2, i] = math.remainder(x[i], 3)

    x = np.array([0, -0.0, 1.5, 4.5, -7.5, -6, 2.25, 1e30, -1e-30, np.inf, -np.inf, np.nan], dtype)
    out = launch(k, rt.Range(len(x)), x, np.zeros((3, len(x)), dtype))
    wanted = np.array([*np.modf(x), [math.remainder(v, 3) for v in x[:-3]] + [np.nan] * 3])
    np.testing.assert_array_equal(out, wanted)
    assert (np.signbit(out) == np.signbit(wanted))[:, :-3].all()
