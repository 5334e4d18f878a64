"""Scalar arithmetic, against NumPy and plain Python."""

import itertools
import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


def edge_pairs(dtype):
    info = np.iinfo(dtype)
    edges = {info.min, info.min + 1, -7, -1, 0, 1, 2, 3, 7, 8, 31, 63, 64, info.max - 1, info.max}
    values = [v for v in sorted(edges) if v >= info.min]
    return np.array(list(itertools.product(values, values)), dtype).T.copy()


@rt.kernel
def integer_operations(item, x, y, out):
    i = item.get_id(0)
    a, b = x[i], y[i]
    quotient, remainder = divmod(a, b)
    results = (a + b, a - b, a * b, a // b, a % b, a & b, a | b, a ^ b, a << b, a >> b)
    for row, value in enumerate(results):
        out[row, i] = value
    out[10, i], out[11, i] = quotient, remainder
    out[12, i], out[13, i], out[14, i], out[15, i] = min(a, b), max(a, b), abs(a), ~a
    out[16, i] = (a < b) + 2 * (a == b)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_divide_as_in_numpy(launch, dtype):
    x, y = edge_pairs(dtype)
    out = launch(integer_operations, x.size, x, y, np.zeros((17, x.size), dtype))
    with np.errstate(all="ignore"):
        expected = [x + y, x - y, x * y, x // y, x % y, x & y, x | y, x ^ y, x << y, x >> y]
        expected += [x // y, x % y, np.minimum(x, y), np.maximum(x, y), abs(x), ~x]
    assert_array_equal(out, np.array([*expected, ((x < y) + 2 * (x == y)).astype(dtype)]))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8"])
def test_numpys_spellings_follow_the_same_rules(launch, dtype):
    def compute(a, b, n):
        return np.left_shift(a, b), np.right_shift(a, b), np.fmod(a, b), np.power(a, n), np.sign(a)

    helper = rt.device_func(compute)

    @rt.kernel
    def k(item, x, y, n, out):
        i = item.get_id(0)
        for row, value in enumerate(helper(x[i], y[i], n[i])):
            out[row, i] = value

    x, y = edge_pairs(dtype)
    with np.errstate(all="ignore"):
        expected = np.array(compute(x, y, y & 63))
    assert_array_equal(launch(k, x.size, x, y, y & 63, np.zeros_like(expected)), expected)


def test_division_by_constants(launch):
    @rt.kernel
    def k(item, x, out):
        i = item.get_id(0)
        out[i, 0], out[i, 1], out[i, 2] = x[i] // 8, x[i] % 8, x[i] // 7
        out[i, 3], out[i, 4], out[i, 5] = x[i] % -7, x[i] // 0, x[i] // -1

    x = edge_pairs("i8")[1]
    with np.errstate(all="ignore"):
        expected = np.stack([x // 8, x % 8, x // 7, x % -7, x // 0, x // -1], 1)
    assert_array_equal(launch(k, x.size, x, np.zeros_like(expected)), expected)


def test_integer_powers_are_exact(launch):
    @rt.kernel
    def k(item, x, n, out):
        i = item.get_id(0)
        out[0, i], out[1, i] = x[i] ** n[i], x[i] ** 2

    x, n = np.array([2**30 + 1, 3, -3, 7, 0, 2]), np.array([2, 39, 39, 0, 0, 62])
    assert_array_equal(launch(k, x.size, x, n, np.zeros((2, x.size), "i8")), [x**n, x**2])


def test_overflowing_hash(launch):
    @rt.kernel
    def k(item, out):
        h = item.get_id(0)
        for _ in range(5):
            h = h * 6364136223846793005 + 1442695040888963407
        out[item.get_id(0)] = h if h + 1 > h else 0

    h = np.arange(100)
    for _ in range(5):
        h = h * 6364136223846793005 + 1442695040888963407
    assert_array_equal(launch(k, 100, np.zeros(100, "i8")), h)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_float_operators_with_special_values(launch, dtype):
    @rt.kernel
    def k(item, x, y, out):
        i = item.get_id(0)
        a, b = x[i], y[i]
        for row, value in enumerate((a + b, a - b, a * b, a / b, a // b, a % b, -a, abs(a))):
            out[row, i] = value
        out[8, i] = (a < b) + 2 * (a == b) + 4 * (a != b) + 8 * math.isnan(a) + 16 * math.isinf(a)

    values = [-np.inf, -7.5, -1, -0.0, 0, 0.5, 2, 9, np.inf, np.nan]
    x, y = np.array(list(itertools.product(values, values)), dtype).T.copy()
    out = launch(k, x.size, x, y, np.zeros((9, x.size), dtype))
    with np.errstate(all="ignore"):
        flags = (x < y) + 2 * (x == y) + 4 * (x != y) + 8 * np.isnan(x) + 16 * np.isinf(x)
        expected = [x + y, x - y, x * y, x / y, x // y, x % y, -x, abs(x), flags]
    for row, (got, wanted) in enumerate(zip(out, expected, strict=True)):
        assert_array_equal(got, wanted, err_msg=f"row {row}")


# The bounds, in units of the last place, are OpenCL's.
UNARY = {
    (-0.99, 0.99): {"acos": 4, "asin": 4, "atanh": 5, "log1p": 2, "erf": 16, "erfc": 16},
    (-9, 9): {"sin": 4, "cos": 4, "tan": 5, "atan": 5, "sinh": 4, "cosh": 4, "tanh": 5, "asinh": 4},
    (-20, 20): {"exp": 3, "exp2": 3, "expm1": 3, "cbrt": 2, "fabs": 0, "floor": 0, "ceil": 0},
    (2.5, 30): {"log": 3, "log2": 3, "log10": 3, "sqrt": 3, "acosh": 4, "gamma": 16, "lgamma": 16},
}


def assert_within_ulps(got, exact, ulps, name):
    error = abs(got - exact) / np.spacing(abs(exact).astype(got.dtype))
    assert error.max() <= ulps + (got.dtype == "f8"), name  # the reference is rounded too


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("name", "ulps", "domain"),
    [(*pair, d) for d, bounds in UNARY.items() for pair in bounds.items()],
)
def test_math_functions(launch, dtype, name, ulps, domain):
    function = getattr(math, name)

    @rt.kernel
    def k(item, x, out):
        out[item.get_id(0)] = function(x[item.get_id(0)])

    x = np.random.default_rng(1).uniform(*domain, 1001).astype(dtype)
    # Python's own lgamma is less exact than that.
    reference = (lambda value: math.log(math.gamma(value))) if name == "lgamma" else function
    exact = np.array([reference(float(value)) for value in x], "f8")
    assert_within_ulps(launch(k, x.size, x, np.zeros_like(x)), exact, ulps, name)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_math_functions_of_several_values(launch, dtype):
    def compute(a, b, n):
        fraction, exponent = math.frexp(a)
        return (
            *(math.atan2(a, b), math.hypot(a, b), math.copysign(b, a), math.fmod(a, b)),
            *(math.pow(b, a), b**a, a**3, b**n, math.ldexp(a, n), fraction, math.degrees(a)),
        ), (exponent, round(a), math.trunc(a), int(a))

    helper = rt.device_func(compute)

    @rt.kernel
    def k(item, x, y, n, whole, out):
        i = item.get_id(0)
        floats, integers = helper(x[i], y[i], n[i])
        for row, value in enumerate(floats):
            out[row, i] = value
        whole[0, i], whole[1, i], whole[2, i], whole[3, i] = integers

    rng = np.random.default_rng(2)
    x, y = rng.uniform(-5, 5, 99).astype(dtype), rng.uniform(0.5, 3, 99).astype(dtype)
    n, whole = rng.integers(-4, 5, 99), np.zeros((4, 99), "i8")
    out = launch(k, 99, x, y, n, whole, np.zeros((11, 99), dtype))
    floats, integers = zip(*map(compute, x.tolist(), y.tolist(), n.tolist()), strict=True)
    assert_within_ulps(out, np.array(floats).T, 16, "")
    assert_array_equal(whole, np.array(integers).T)


def test_a_result_does_not_depend_on_the_items_position(launch):
    @rt.kernel
    def k(item, x, out):
        i = item.get_id(0)
        out[i] = math.exp(x[i]) * math.sin(x[i]) + math.erf(x[i])

    for value in np.linspace(0.1, 3, 20):
        out = launch(k, 1003, np.full(1003, value, "f4"), np.zeros(1003, "f4"))
        assert len(set(out)) == 1


@pytest.mark.parametrize(("dtype", "tolerance"), [("c8", 1e-5), ("c16", 1e-13)])
@pytest.mark.slow
def test_complex_arithmetic(launch, dtype, tolerance):
    def compute(a, b):
        return (a + b, a * b, a / b, a**2, a**b, -a.conjugate(), abs(a) + a.real * 1j, a * 0.5 - 1)

    helper = rt.device_func(compute)

    @rt.kernel
    def k(item, x, y, out):
        i = item.get_id(0)
        for row, value in enumerate(helper(x[i], y[i])):
            out[row, i] = value

    x, y = np.random.default_rng(3).uniform(0.5, 2, (2, 37, 2)).view("c16")[..., 0].astype(dtype)
    out = launch(k, 37, x, y, np.zeros((8, 37), dtype))
    assert_allclose(out, compute(x.astype("c16"), y.astype("c16")), tolerance, tolerance)


def test_complex_division_by_zero_goes_on(launch):
    @rt.kernel
    def k(item, x, out):
        out[0] = x[0] / x[1]
        out[1] = 5

    out = launch(k, 1, np.array([1 - 2j, 0]), np.zeros(2, complex))
    assert_array_equal(out, [complex(np.inf, -np.inf), 5])


@pytest.mark.parametrize("source", ["f4", "f8"])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_floats_out_of_range_become_the_same_integers_everywhere(launch, source, dtype):
    constants = (510.0, -1.5, 3e9, 1.5 * 2**63, -1e30, math.inf, math.nan)

    @rt.kernel
    def k(item, x, out):
        out[0, item.get_id(0)] = x[item.get_id(0)]
        out[1, item.get_id(0)] = 1
        if item.get_id(0) == 1:
            out[1, 1] = constants[1]

    def converted(value):
        bits = 32 if np.iinfo(dtype).max < 2**31 else 64
        fits = abs(value) < 2 ** (bits - 1) or (dtype == "u8" and 0 <= value < 2**64)
        return (int(value) if fits else -(2 ** (bits - 1))) % 2**64

    expected = np.array([list(map(converted, constants)), [1, 2**64 - 1, 1, 1, 1, 1, 1]], "u8")
    out = launch(k, 7, np.array(constants, source), np.zeros((2, 7), dtype))
    assert_array_equal(out, expected.astype(dtype))


def test_booleans(launch):
    @rt.kernel
    def k(item, x, y, flags, out):
        i = item.get_id(0)
        flags[i] = x[i] and not y[i]
        out[i] = np.float64(x[i] ^ y[i]) - 2.0 * (x[i] > y[i]) + (1.5, 4.0)[x[i] + 0]

    x, y = np.random.default_rng(4).random((2, 50)) < 0.5
    flags = np.zeros(50, bool)
    out = launch(k, 50, x, y, flags, np.zeros(50))
    assert_array_equal(flags, x & ~y)
    assert_array_equal(out, (x ^ y) - 2.0 * (x > y) + np.where(x, 4.0, 1.5))


@pytest.mark.parametrize(
    "value",
    [
        *(np.int8(-7), np.uint8(250), np.int16(-300), np.uint16(65000), np.int32(-(2**31))),
        *(np.uint32(2**32 - 1), -(2**63), 2**64 - 1, np.uint64(2**63), True, np.False_),
        *(0.1, np.float32(0.1), np.float64(0.1), 0.1 - 2j, np.complex64(1 - 2j), np.longlong(5)),
    ],
    ids=repr,
)
def test_scalar_arguments(launch, value):
    @rt.kernel
    def k(item, before, value, after, out):
        out[0], out[1], out[2] = before, value, after

    out = launch(k, 1, np.int8(1), value, np.int8(1), np.zeros(3, np.asarray(value).dtype))
    assert out.tolist() == [1, np.asarray(value).item(), 1]


@pytest.mark.parametrize("operation", [operator.add, operator.mul, operator.truediv])
def test_mixed_integer_widths_follow_numba(launch, operation):
    @rt.kernel
    def k(item, x, y, out):
        out[item.get_id(0)] = operation(x[item.get_id(0)], y[item.get_id(0)])

    x, y = np.array([127, -128, 100], "i1"), np.array([2**31 - 1, 7, -9], "i4")
    assert_array_equal(launch(k, 3, x, y, np.zeros(3)), operation(x.astype("i8"), y))
