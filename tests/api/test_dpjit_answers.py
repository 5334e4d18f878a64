"""One @dpjit function gives NumPy's answer, for NumPy arrays and for USM arrays alike."""

import collections
import math

import numba
import numpy as np
import pytest
import random_functions
from numba.extending import intrinsic, register_jitable
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

LEAST = -(2**63)
RANDOM = np.random.default_rng(0)


@pytest.fixture(params=["numpy", "host", "opencl:cpu"])
def place(request):
    """A device, or None for NumPy arrays."""
    if request.param == "numpy":
        return None
    return rt.Device("host") if request.param == "host" else request.getfixturevalue("sycl")


def placed(place, *values):
    arrays = [v.copy(order="K") if isinstance(v, np.ndarray) else v for v in values]
    if place is None:
        return arrays
    return [rt.to_device(a, device=place) if isinstance(a, np.ndarray) else a for a in arrays]


def check(function, place, *args, rtol=0):
    """The results and the arguments afterwards must be Python's, in dtypes too."""
    ours, theirs = placed(place, *args), placed(None, *args)
    with np.errstate(all="ignore"):
        got, expected = function(*ours), function.py_func(*theirs)
    for value, wanted in zip((*got, *ours), (*expected, *theirs), strict=True):
        if isinstance(wanted, np.ndarray):
            assert type(value) is (rt.USMArray if place else np.ndarray)
            value = rt.asarray(value).to_numpy()
            assert (value.dtype, value.shape) == (wanted.dtype, wanted.shape)
        if rtol:
            assert_allclose(value, wanted, rtol)
        else:
            assert_array_equal(value, wanted)


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.slow
def test_generated_functions(place, seed):
    random_functions.Trial(seed).check([place])


# Long loops


def with_long_bodies(source):
    lines = []
    for line in source.splitlines():
        lines += [line] if "..." not in line else [line.replace("...", "t = t * 3 + i & 63")] * 16
    names = {"rt": rt, "__name__": __name__}
    exec("\n".join(lines), names)
    return rt.dpjit(names["function"])


LONG_LOOPS = """
def function(a, n):
    total = 0
    for step in range(n):
        for i in rt.prange(a.shape[0]):
            for j in rt.prange(a.shape[1]):
                t = j + step
                if t == 2:
                    continue
                ...
                a[i, j] += t
                total += t
    return (total,)
"""


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_long_bodies_are_kernels(place):
    function = with_long_bodies(LONG_LOOPS)
    check(function, place, np.ones((3, 5), int), 2)
    assert "a kernel over 2 nested loops, reducing total" in function.offload_report()


def test_a_long_loop_that_cannot_be_a_kernel_is_refused():
    function = with_long_bodies(LONG_LOOPS.replace("continue", "return (0,)"))
    with pytest.raises(rt.CompileError, match="left early"):
        function(rt.ones((3, 5), int, device="host"), 2)


# Refusals


@intrinsic
def broken(typing_context):
    return numba.int64(), lambda *_: {}["missing"]


def calls_broken(a):
    a[0] = 1
    a[1] = broken()


def imports(a):
    a[0] = 1
    import os  # noqa: F401


def halves(a):
    a[0] = 1
    a /= 2


def adds_signed_to_unsigned(a):
    b = a.astype(np.uint8)
    np.add(b, a, out=b)


def subtracts_booleans(a):
    b = a > 0
    return b - b


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (calls_broken, "KeyError"),
        (imports, "IMPORT_NAME"),
        (halves, "cannot be stored in"),
        (adds_signed_to_unsigned, "cannot be stored in"),
        (subtracts_booleans, "'-' cannot be used on"),
    ],
)
def test_a_refusal_has_the_line_and_the_reason(function, words):
    line = function.__code__.co_firstlineno + 2
    for array in (np.ones(2, int), rt.ones(2, int, device="host")):
        with pytest.raises(rt.CompileError, match=f"(?s){words}.*line {line},"):
            rt.dpjit(function)(array)


# Arrays


@rt.dpjit
def overlapping(a, m):
    a[1:] += a[:-1]
    m -= m[0]
    np.multiply(m.T, 2, m)
    a[:] = a[::-1] * 2
    return (np.subtract(a[:-1], 1, out=a[1:]),)


@pytest.mark.slow
def test_overlap(place):
    check(overlapping, place, np.arange(40.0), np.arange(16).reshape(4, 4))


def test_shapes_are_checked(place):
    @rt.dpjit
    def add(a, b):
        a += b

    for sizes in ((3, 7), (7, 3), (1, 3)):
        with pytest.raises(ValueError, match="broadcast"):
            add(*placed(place, *map(np.ones, sizes)))


def test_what_numba_computes_is_guarded_too():
    twice = numba.vectorize(["f8(f8)"])(lambda x: 2 * x)

    @rt.dpjit
    def function(times, a, b):
        times[1:] += times[:-1]
        twice(a, b)

    times, a = np.ones(5, "m8[s]"), np.ones(5)
    function(times, a[:-1], a[1:])
    assert times.astype(int).tolist() == a.tolist() == [1, 2, 2, 2, 2]
    with pytest.raises(ValueError, match="broadcast"):
        function(times, a, np.ones(7))


@rt.dpjit
def promotions(single, small, unsigned):
    return single * 0.1, small + 100, small * unsigned, unsigned << 9, np.reciprocal(small)


@pytest.mark.slow
def test_dtypes(place):
    check(promotions, place, np.float32([1, 7]), np.int8([1, 120]), np.uint8([3, 200]))


@pytest.mark.slow
def test_what_only_numpy_arrays_can_do_still_works():
    @rt.dpjit
    def function(m, index, flag):
        maybe = m[0] if flag else None
        m[m[:, 0] > 5] = 0
        m[0, index] += 1
        return (
            m[:, index] * 2,
            np.rint(m / 3) + maybe,
            np.where(m[0] > 1)[0],
            m.sum(0, np.float32),
            (m.T * 2).T.reshape(-1),
            np.cumsum(m - 1),
            np.asarray(m[0, 0]) + 1,
        )

    check(function, None, np.arange(12.0).reshape(3, 4), np.array([2, 0]), True)


def test_stores_through_views_survive_a_comprehension():
    @rt.dpjit
    def function(m):
        for row in m:
            row += 1
        for row in m:
            row[len(row) - 1] = 7
        return (np.array([n for n in range(3)]),)  # noqa: C416

    check(function, None, np.zeros((2, 3)))


def test_a_block_in_object_mode():
    @rt.dpjit
    def function(a, k):
        doubled = a * 2
        with numba.objmode(total="float64"):
            total = math.fsum(doubled)
        return (doubled * k + total,)

    check(function, None, np.float32([1, 2]), np.float64(3))


def test_numpy_arrays_are_computed_at_once_in_a_capture():
    function = rt.dpjit(lambda a: (a * 2).sum())
    with rt.capture(rt.Queue("host")):
        assert function(np.ones(3)) == 6


# Sums


@rt.dpjit
def sums(a):
    return a.sum(), a.mean(), a.sum(axis=0), np.mean(a.T, 1), a[:, 0] @ a[:, 1], a[:, ::2].sum()


@pytest.mark.slow
def test_long_float32_sums_are_accurate(place):
    a = np.full((2_000_000, 3), 0.7, "f4")
    for got, exact in zip(sums(*placed(place, a)), sums.py_func(a.astype("f8")), strict=True):
        assert_allclose(got.to_numpy() if isinstance(got, rt.USMArray) else got, exact, 3e-7)
    a = a[:100]
    a[3, 0], a[50, 1], a[70, 1] = np.inf, np.inf, -np.inf
    check(sums, place, a, rtol=1e-5)


def test_fastmath_leaves_sums_accurate(place):
    mean = rt.dpjit(fastmath=True)(lambda a: a.mean(0)[0])
    assert mean(*placed(place, np.full((2_000_000, 1), 0.7, "f4"))) == pytest.approx(0.7, 3e-7)


@rt.dpjit
def statistics(a, gaps):
    return (
        *(a.var(), np.std(a), np.average(a), np.average(a, weights=a)),
        *(np.nansum(gaps), np.nanmean(gaps), np.nanvar(gaps), np.nanstd(gaps, ddof=1)),
    )


@pytest.mark.slow
def test_statistics_of_numpy_arrays_are_accurate():
    a = 100 + RANDOM.random(2_000_000, "f4")
    gaps = np.where(a > 100.9, np.nan, a)
    assert_allclose(
        statistics(a, gaps), statistics.py_func(a.astype("f8"), gaps.astype("f8")), 1e-6
    )


# Division and powers


@rt.dpjit
def divisions(a, b):
    quotient, remainder = np.divmod(a, b)
    return a // b, a % b, np.mod(a, b, out=a), quotient, remainder


@pytest.mark.parametrize("dtype", ["i1", "i8", "f8"])
@pytest.mark.slow
def test_division_of_arrays(place, dtype):
    ends = [np.inf, 0.1] if dtype == "f8" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
    values = np.array([*ends, -7, -1, 0, 1, 2], dtype)
    check(divisions, place, values.repeat(7), np.tile(values, 7))


def test_division_of_complex_arrays_by_zero():
    check(rt.dpjit(lambda a, b: (a / b,)), None, np.array([1 + 1j, 2j]), np.array([0, 1j]))


def test_division_of_integers_in_host_code():
    @rt.dpjit
    def divide(a, b):
        return a // b, a % b, *divmod(a, b)

    assert divide(LEAST, -1) == (LEAST, 0, LEAST, 0)
    assert divide(-7, 2) == (-4, 1, -4, 1)
    with pytest.raises(ZeroDivisionError):
        divide(1, 0)


def test_extreme_ranges_in_host_code():
    @rt.dpjit
    def second(start, stop, step):
        for n, i in enumerate(range(start, stop, step)):
            if n:
                return i

    length = rt.dpjit(lambda start, stop, step: len(range(start, stop, step)))
    for bounds in ((0, LEAST, -2), (LEAST, 2**62, 2**61), (5, LEAST, 1), (9, 2, -3), (3, 3, -1)):
        assert length(*bounds) == len(range(*bounds))
    assert second(0, LEAST, -1) == -1
    with pytest.raises(OverflowError):
        length(0, LEAST, -1)
    with pytest.raises(ValueError, match="must not be zero"):
        length(0, 1, 0)


def test_an_integer_has_no_negative_power(place):
    power = rt.dpjit(lambda a, b: (a**b,))
    check(power, place, np.int32([3, -2]), np.int32([20, 31]))
    with pytest.raises(ValueError, match="negative integer powers"):
        power(*placed(place, np.int32([3, 2]), np.int32([1, -1])))


def test_powers_of_integers_in_host_code():
    powers = rt.dpjit(lambda a, b: (a**2, a**b, 0.5**a, (a + 0.0) ** -2))
    assert powers(2, 62) == powers.py_func(2, 62)
    with pytest.raises(ValueError, match="negative integer powers"):
        powers(2, -1)


# Scalars

Scales = collections.namedtuple("Scales", "python numpy")
scaled = rt.dpjit(lambda a, k: a * k)
shifted = register_jitable(lambda a, k: a + k)
first = register_jitable(lambda a: a[0])


@rt.dpjit
def with_scalars(a, k, scales, default=np.int64(100_000)):  # noqa: B008
    python, numpy = scales
    return a * k, a * python, a * numpy, a * scales.numpy, a * default, scaled(a, k), shifted(a, k)


@pytest.mark.slow
def test_numpy_scalars_keep_their_dtypes():
    a, scales = np.int32([100_000]), Scales(100_000, np.int64(100_000))
    for place in (None, rt.Device("host")):
        for k in (np.int64(100_000), 100_000):
            check(with_scalars, place, a, k, scales)
    for k in (np.float64(0.1), 0.1, np.complex128(1j), 1j, np.float32(2)):
        assert scaled(np.float32([3]), k=k).dtype == (np.float32([3]) * k).dtype


@rt.dpjit
def with_computed_scalars(small, large):
    count = 0
    for i in rt.prange(large.size):
        count += large[i] > 0
    for element in large:  # noqa: B007
        pass
    return small * count, small * element, small * first(large), small * np.argmax(large)


@pytest.mark.slow
def test_scalars_that_come_from_arrays_keep_their_dtypes():
    check(with_computed_scalars, None, np.int8([100]), np.int64([5, 6, 7]))
    spread = rt.dpjit(lambda a, b: (a * math.sqrt(b[0]), a * b.std()))
    check(spread, None, np.float32([1]), np.arange(4.0), rtol=1e-7)


def test_a_scalar_may_come_from_later_in_a_loop():
    @rt.dpjit
    def function(single, double):
        scale, result = 0.0, double[0]
        for i in range(len(double)):
            result = single * scale
            row = double[i]
            scale = row[0]
        return (result,)

    check(function, None, np.float32([1, 2]), np.full((3, 2), 0.1))


CACHED = """
    import os, numpy as np, numba_rt as rt
    os.utime(__file__, (0, 0))  # the fixture rewrites it

    @rt.dpjit(cache=True)
    def scaled(a, k):
        return a * k

    a = np.int32([100_000])
    print(scaled(a, 100_000), scaled(a, np.int64(100_000)), len(scaled.stats.cache_hits))
"""


@pytest.mark.slow
def test_the_cache_tells_numpy_scalars_from_pythons(python):
    for hits in (0, 2):
        assert python(CACHED).stdout == f"[1410065408] [10000000000] {hits}\n"


def test_a_signature_keeps_a_numpy_scalars_dtype_and_converts_the_result():
    scale = rt.dpjit("i8[:](i4[:], i8)")(lambda a, k: a * k)
    a = np.int32([100_000])
    for k in (np.int64(100_000), 100_000):
        assert_array_equal(scale(a, k=k), (a * k).astype("i8"), strict=True)
    assert len(scale.signatures) == 1


def test_an_integer_must_fit_a_signature():
    function = rt.dpjit("i8(i1, UniTuple(u2, 2))")(lambda a, b: a + b[0])
    assert function(-128, (65535, 0)) == 65407
    for args in ((128, (0, 0)), (-129, (0, 0)), (0, (0, 65536))):
        with pytest.raises(OverflowError, match="out of bounds"):
            function(*args)
    caller = rt.dpjit(lambda a, b: function(a, b=b))
    assert caller(127, (np.uint16(1),) * 2) == 128
    with pytest.raises(OverflowError, match="out of bounds for int8"):
        caller(128, (np.uint16(1),) * 2)


@rt.dpjit
def stores(a, number, how):
    if how == 0:
        a[0] = number
    elif how == 1:
        a[:] = number
    elif how == 2:
        a[a > 0] = number
    elif how == 3:
        a[:] = a + number
    else:
        a[0] = a[0] * 31 + a[1]
    return ()


@pytest.mark.slow
def test_a_python_integer_must_fit_and_numpys_wraps():
    for place in (None, rt.Device("host")):
        for how in range(5):
            check(stores, place, np.int8([100, 1]), -128, how)
        for how in range(4):
            with pytest.raises(OverflowError, match="out of bounds for int8"):
                stores(*placed(place, np.int8([100, 1])), 128, how)
    with pytest.raises(OverflowError, match="out of bounds for uint8"):
        rt.dpjit(lambda v: np.full(2, v, np.uint8))(-1)


@pytest.mark.slow
def test_a_ufunc_of_numbers_fills_its_out(place):
    @rt.dpjit
    def f(n, a, b, c):
        np.negative(n, out=a[1, 1:4])
        np.add(n, 0.1, b)
        np.less(n, 300, out=c[::2])
        return (np.multiply(n, n, out=a[0]) + 1,)

    check(f, place, 7, np.ones((2, 5), "i4"), np.zeros((3, 2), "f4"), np.zeros(5, bool))
