"""uint64 beside literals and signed integers, narrow unsigned integers, and ranges."""

import itertools
import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

LARGE = [0, 1, 999, 2**53 + 1, 2**61 - 1, 2**63 - 1, 2**63, 2**64 - 1001, 2**64 - 1]
SIGNED = [-(2**63), -(2**53) - 1, -7, -1, 1, 10, 2**53 + 1, 2**63 - 1]


def each(launch, function, dtype, *columns):
    """The results of `function` on each row of the columns, in a kernel."""
    helper = rt.device_func(function)

    @rt.kernel
    def k(item, x, y, out):
        i = item.get_id(0)
        out[i] = helper(x[i], y[i])

    with np.errstate(all="ignore"):
        shape = np.shape(function(*(column[0].item() for column in columns)))
    return launch(k, len(columns[0]), *columns, np.zeros((len(columns[0]), *shape), dtype))


def pairs(first, second, dtypes):
    columns = zip(*itertools.product(first, second), strict=True)
    return [np.array(column, dtype) for column, dtype in zip(columns, dtypes, strict=True)]


def test_a_uint64_with_literals_stays_a_uint64(launch):
    def compute(a, b):
        s = a + b
        if s >= 2**61 - 1:
            s = s - (2**61 - 1)
        chosen = a if b > 5 else 0
        return (
            *(s, a >= b + 1000, (a - 1) >> 3, (a + 1) // 10, a * 31 % 1000003, divmod(a, 7)[0]),
            *(min(a, 2**62 + 1), max(a, 5), chosen, a == 2**53, a in (2**53, 2**63)),
            *(np.add(a, 1), np.minimum(a, 2**53 + 1), round(a), math.gcd(a, 2**64 - 1)),
        )

    x, y = pairs(LARGE, LARGE, ["u8", "u8"])
    with np.errstate(all="ignore"):
        expected = [list(map(int, compute(a, b))) for a, b in zip(x, y, strict=True)]
    assert each(launch, compute, "u8", x, y).tolist() == expected


def test_a_uint64_with_a_signed_integer_is_compared_and_divided_exactly(launch):
    def compute(item, x, y, out):
        i = item.get_id(0)
        a, b = x[i], y[i]
        out[i] = a < b, a <= b, a == b, a != b, b > a, b >= a, a % b, b // (a | 1), min(a, b)

    x, y = pairs(LARGE, SIGNED, ["u8", "i8"])
    expected = np.zeros((x.size, 9), "i8")
    rt.kernel_api.call_kernel(compute, rt.Range(x.size), x.astype("O"), y.astype("O"), expected)
    assert_array_equal(launch(rt.kernel(compute), x.size, x, y, expected * 0), expected)


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_a_uint64_with_numpys_signed_integers_goes_below_zero(launch, dtype):
    @rt.kernel
    def k(item, x, y, out):
        i = item.get_id(0)
        out[i] = x[i] + y[i], x[i] - y[i], x[i] * y[i], x[i] // y[i]

    x, y = pairs([0, 3, 1000], [-2000, -1, 7], ["u8", dtype])
    expected = np.transpose([x + y, x - y, x * y, x // y])
    assert_array_equal(launch(k, x.size, x, y, np.zeros((x.size, 4))), expected)


def test_hashes_and_totals_that_start_from_a_literal(launch):
    def digest(item, x, factor, out):
        i = item.get_id(0)
        h, total = 0, 0
        for value in x:
            h = (h * factor + value + i) ^ (h >> 33)
            total += value
        out[i] = h, total, sum(x)

    x, expected = np.array(LARGE, "u8"), np.zeros((3, 3), "u8")
    rt.kernel_api.call_kernel(np.errstate(all="ignore")(digest), rt.Range(3), x, 31, expected)
    assert_array_equal(launch(rt.kernel(digest), 3, x, 31, np.zeros_like(expected)), expected)


@rt.device_func
def first_above(x, least):
    for value in x:
        if value > least:
            return value, True
    return -1, False


@rt.kernel
def search(item, x, least, out):
    out[item.get_id(0)] = first_above(x, least + item.get_id(0))[0]


def test_a_negative_sentinel_beside_a_uint64(launch):
    x = np.array([3, 2**60 + 1], "u8")
    assert launch(search, 2, x, 2**60, np.zeros(2, "i8")).tolist() == [2**60 + 1, -1]
    with pytest.raises(OverflowError, match=r"(?s)uint64 is out of bounds.*return value, True"):
        launch(search, 1, np.array([2**63], "u8"), 0, np.zeros(1, "i8"))


def test_a_negative_argument_beside_a_uint64(launch):
    @rt.kernel
    def k(item, x, step, factor, out):
        out[0] = (x[0] + step) * factor

    x = np.array([5], "u8")
    assert launch(k, 1, x, -2, 2, np.zeros(1))[0] == 6
    for arguments in [(-6, 1), (0, -1)]:
        with pytest.raises(OverflowError, match="negative integer is out of bounds"):
            launch(k, 1, x, *arguments, np.zeros(1))


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
def test_narrow_unsigned_integers_widen_to_pythons_values(launch, dtype):
    def compute(a, b):
        return a - b, abs(a - b), (a + b) - 70000, a * b % 1000003 - 5000, -(a + b), (a + b) * -3

    top = np.iinfo(dtype).max
    x, y = pairs([0, 3, top - 4, top], [0, 5, top], [dtype, dtype])
    expected = [list(compute(a, b)) for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    assert each(launch, compute, "f8", x, y).tolist() == expected


def test_a_mixed_tuple_has_no_least_member(launch):
    with pytest.raises(rt.CompileError, match=r"cast one with np\.uint64"):
        each(launch, lambda a, b: min((a, b)), "u8", *pairs([1], [1], ["u8", "i8"]))


def test_negative_powers(launch):
    x, n = np.array([2, -1, 1]), np.array([3, -3, -2])
    got = each(launch, lambda a, b: (a**-2, a**b), "f8", x, n)
    assert got.tolist() == [[0.25, 8], [1, -1], [1, 1]]
    with pytest.raises(ValueError, match="negative integer powers"):
        each(launch, lambda a, b: operator.pow(a, b), "f8", x, -n)


def test_a_literal_that_does_not_fit_is_not_stored(launch):
    @rt.kernel
    def k(item, x, fills):
        x[0] = 255
        if fills:
            x[:] = 256

    launch(k, 1, np.zeros(2, "u1"), False)
    with pytest.raises(OverflowError, match="256 out of bounds for uint8"):
        launch(k, 1, np.zeros(2, "u1"), True)


def test_ranges_between_far_ends(launch):
    @rt.kernel
    def k(item, bounds, out):
        i = item.get_id(0)
        start, stop, step = bounds[i]
        out[i, 0] = len(range(start, stop, step))
        for _ in range(start, stop, step):
            out[i, 1] += 1
        for _ in range(start, stop):
            out[i, 2] = 1
            break

    ends = [-(2**63), -5, 0, 2**62, 2**63 - 1]
    bounds = [*itertools.product(ends, ends, [-(2**63), -(2**61), 2**62 + 1]), (-(2**63), 0, -1)]
    expected = [[len(range(*b)), len(range(*b)), b[0] < b[1]] for b in bounds]
    out = np.zeros((len(bounds), 3), "i8")
    assert launch(k, len(bounds), np.array(bounds), out).tolist() == expected
    with pytest.raises(OverflowError, match="too long"):
        launch(k, 1, np.array([[0, -(2**63), -1]]), out)


@rt.device_func
def centred(v):
    return v - 128


@pytest.mark.parametrize("dtype", ["u1", "u4"])
def test_narrow_integers_stay_widened_through_int_and_helpers(launch, dtype):
    def compute(a, b):
        shift = int(b) % 3
        passed = centred(a >> shift), centred(a + b), centred(a ^ b), centred(int(a))
        return (*passed, -int(a), ~int(a), round(a + b) - 128, (a % 251) * (b % 251) % 7)

    x, y = pairs([0, 3, 200], [1, 5, 255], [dtype, dtype])
    expected = [list(compute(a, b)) for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    assert each(launch, compute, "f8", x, y).tolist() == expected


def test_a_shifted_one_beside_a_uint64(launch):
    def compute(a, k):
        return a % (1 << k), a >= (1 << k)

    x, y = pairs(LARGE, [3, 63], ["u8", "i8"])
    expected = [list(compute(a, k)) for a, k in zip(x.tolist(), y.tolist(), strict=True)]
    assert each(launch, compute, "u8", x, y).tolist() == expected


def test_reductions_over_uint64(device):
    @rt.dpjit
    def summary(u):
        total, least, greatest = 0, 2**63 - 1, -1
        for i in rt.prange(u.size):
            total += u[i]
            least = min(least, u[i])
            greatest = max(greatest, u[i])
        return total, total & 255, least, greatest

    u = np.array([2**60 + 1, 2**62 + 3, 2**62 + 5, 2**62 + 7], "u8")
    assert summary(rt.to_device(u, device=device)) == summary.py_func(u)
    assert summary(rt.to_device(u[:0], device=device)) == (0, 0, 2**63 - 1, -1)
    with pytest.raises(OverflowError):
        summary(rt.to_device(u * 2, device=device))


def test_a_uint64_as_a_count():
    def shapes(c):
        return np.arange(c.sum() + 1).size, np.ones(12).reshape((c.sum() // 2, -1)).shape

    c = np.array([1, 5], "u4")
    assert rt.dpjit(shapes)(c) == shapes(c)


def test_a_tuple_of_uint32_results_is_a_sequence(launch):
    @rt.kernel
    def k(item, x, out):
        a, b = x[0], x[1]
        for row, value in enumerate((a & b, a * b)):
            out[row] = value
        out[2] = (a >> 1, a * b)[item.get_id(0) + 1] // 2
        out[3] = (a // b, b - a)[item.get_id(0) + 1] < 0

    a, b = 2**32 - 1, 2**32 - 3
    out = launch(k, 1, np.array([a, b], "u4"), np.zeros(4, "u8"))
    assert out.tolist() == [a & b, a * b, a * b // 2, 1]
