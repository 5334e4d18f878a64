import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

# Counter, key and result, from the file kat_vectors of D. E. Shaw Research's Random123.
KNOWN_ANSWERS = [
    [0] * 6 + [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
    [0xFFFFFFFF] * 6 + [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
    [
        0x243F6A88,
        0x85A308D3,
        0x13198A2E,
        0x03707344,
        0xA4093822,
        0x299F31D0,
        0xD16CFE09,
        0x94FDCCEB,
        0x5001E420,
        0x24126EA1,
    ],
]


def test_philox_gives_the_published_answers(anywhere):
    @rt.kernel
    def k(item, rows):
        r = rows[item.get_id(0)]
        r[6], r[7], r[8], r[9] = rt.philox4x32((r[0], r[1], r[2], r[3]), (r[4], r[5]))

    rows = np.array(KNOWN_ANSWERS, "u4")
    rows[:, 6:] = 0
    assert_array_equal(anywhere(k, 3, rows), KNOWN_ANSWERS)


def test_seed_stream_and_draw_are_the_key_and_the_counter():
    *_, (d0, d1, s0, s1, k0, k1, low, high, _, _) = KNOWN_ANSWERS
    arguments = k1 << 32 | k0, s1 << 32 | s0, d1 << 32 | d0
    assert rt.random_uint32(*arguments) == low
    assert rt.random_uint64(*arguments) == high << 32 | low
    assert rt.random_float32(*arguments) == (low >> 8) / 2**24
    assert rt.random_float64(*arguments) == ((high << 32 | low) >> 11) / 2**53


def draws(launch, function, dtype, seed, count):
    @rt.kernel
    def k(item, seed, out):
        i = item.get_id(0)
        out[i] = function(seed, i // 2, draw=i % 2)

    return launch(k, count, seed, np.zeros(count, dtype))


@pytest.mark.parametrize("seed", [np.int32(-5), 2**64 - 3], ids=repr)
@pytest.mark.parametrize(
    ("function", "dtype", "tolerance"),
    [
        (rt.random_uint32, "u8", 0),
        (rt.random_uint64, "u8", 0),
        (rt.random_float32, "f8", 0),
        (rt.random_float64, "f8", 0),
        (rt.random_normal32, "f8", 3e-6),
        (rt.random_normal64, "f8", 1e-14),
    ],
)
def test_devices_agree_with_plain_python(launch, function, dtype, tolerance, seed):
    expected = np.array([function(seed, i // 2, i % 2) for i in range(200)], dtype)
    got = draws(launch, function, dtype, seed, 200)
    assert_allclose(got, expected, 0, tolerance) if tolerance else assert_array_equal(got, expected)


@pytest.mark.parametrize(
    ("function", "moments"),
    [
        (rt.random_float32, [1 / 2, 1 / 3, 1 / 4, 1 / 5]),
        (rt.random_float64, [1 / 2, 1 / 3, 1 / 4, 1 / 5]),
        (rt.random_normal32, [0, 1, 0, 3]),
        (rt.random_normal64, [0, 1, 0, 3]),
    ],
)
def test_distributions(launch, function, moments):
    x = draws(launch, function, "f8", 1, 1_000_000)
    for power, expected in enumerate(moments, 1):
        assert abs((x**power).mean() - expected) < 4 * (x**power).std() / 1000
    assert abs(np.corrcoef(x[1:], x[:-1])[0, 1]) < 4 / 1000


def test_float32_numbers_need_no_float64():
    @rt.kernel
    def k(item, x):
        x[0] = rt.random_float32(1, item.get_id(0)) + rt.random_normal32(2, item.get_id(0))

    assert "double" not in k.compile_for(1, np.ones(1, "f4")).stages["optimised_llvm"]
