"""Array expressions in @dpjit. NumPy is the oracle for values, and dpnp too for dtypes."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import numba_rt as rt
from numba_rt.offload.operations import UFUNC_NAMES

RANDOM = np.random.default_rng(0)


def kernels_in(function):
    return function.offload_report(function.signatures[-1]).count("a kernel of")


def applying(names, module):
    """A function of two arrays that stacks the results of some ufuncs of one dtype."""
    calls = [f"module.{name}({'a' if getattr(np, name).nin == 1 else 'a, b'})" for name in names]
    chosen = "0"
    for row, call in enumerate(calls):  # one kernel is quicker to compile than many
        chosen = f"module.where(rows == {row}, {call}, {chosen})"
    return eval(f"lambda a, b, rows: {chosen}", {"module": module})


@pytest.mark.parametrize(("code", "dtype"), [("f", "f4"), ("i", "i4")])
@pytest.mark.slow
def test_every_ufunc(dpnp, code, dtype):
    names = [
        name
        for name in UFUNC_NAMES
        if any(set(loop[: loop.index("-")]) == {code} for loop in getattr(np, name).types)
        and (name, code) != ("reciprocal", "i")
    ]
    a, b = np.array([[-7, -1.5, -0.5, 0, 0.25, 1, 2.5, 9], [2, 3, 1, 4, 2, 0, 5, 3]]).astype(dtype)
    arrays, compiled = (a, b, np.arange(len(names))[:, None]), rt.dpjit(applying(names, dpnp))
    with np.errstate(all="ignore"):
        expected = applying(names, np)(*arrays)
    for device in ("host", dpnp.empty(0).sycl_device):
        results = compiled(*(rt.to_device(array, device=device) for array in arrays)).to_numpy()
        for name, got, wanted in zip(names, results, expected, strict=True):
            assert_allclose(got, wanted, 2e-6, err_msg=name, strict=True)


@rt.dpjit
def promotions(single, double, small, number):
    return (
        single * 0.1 + number,
        single * np.float64(2) - single / double.sum() + double[0],
        single - single.sum() / single.size,
        -((small + 100) ** 2) // 3 % 5,
        small / 2 + single,
        (small < 300) & ~(single > number),
        np.where(small > 2, abs(single), 0),
    )


@pytest.mark.slow
def test_scalars_give_way_to_arrays(like_numpy):
    arrays = np.float32([1, 2, 7]), np.float64([3, 4, 5]), np.int8([1, 3, 120])
    like_numpy(promotions, *arrays, 1.5, rtol=1e-6)


@rt.dpjit
def scaled_by_totals(single, double, small):
    narrow, wide, cast, root, count = 0.0, 0.0, 0.0, 0.0, 0
    for i in rt.prange(single.size):
        narrow += single[i] ** 2
        wide += double[i : i + 1].sum()
        cast += np.float64(single[i])
        root += math.sqrt(double[i])
        count += int(small[i])
    for k in range(3):
        growing = single * count
        count += single[k]
    return (
        single / np.sqrt(narrow),
        single / wide,
        single / cast,
        single / root,
        growing,
        small + (small[0] + small[1]),
    )


@pytest.mark.slow
def test_a_computed_scalar_has_the_dtype_that_python_would_give_it(like_numpy):
    arrays = np.float32([1, 2, 7]), np.float64([3, 4, 5]), np.uint8([1, 3, 120])
    like_numpy(scaled_by_totals, *arrays, rtol=1e-6)


@pytest.mark.slow
def test_dpnp_chooses_the_same_dtypes(dpnp):
    def operators(f, i, u, b):
        return f + i, u / u, (i + u) ** 2, (b + b) * 2, f * 2.0 * 1j, f < u, dpnp.reciprocal(i + 1)

    arrays = [dpnp.ones(2, dtype=dtype) for dtype in ("f4", "i4", "u2", "?")]
    for ours, theirs in zip(rt.dpjit(operators)(*arrays), operators(*arrays), strict=True):
        assert_allclose(ours.asnumpy(), theirs.asnumpy(), strict=True)


def test_an_integer_that_does_not_fit_is_an_error():
    add = rt.dpjit(lambda a, n: a + n)
    for number in (256, -1):
        with pytest.raises(OverflowError, match="out of bounds for uint8"):
            add(rt.ones(2, np.uint8, device="host"), number)


@rt.dpjit
def shared_part(a, b, c):
    part = a + b
    whole = part * c
    return part, whole, (whole - part).sum()


@pytest.mark.parametrize(
    "shapes",
    [
        [(5, 19), (5, 19), (5, 19)],
        [(5, 1), (1, 19), (5, 19)],
        [(1, 19), (1, 1), (5, 1)],
        [(1, 3), (1, 3), (0, 3)],
        [(0, 3), (0, 1), (1, 1)],
        [(), (4,), (2, 3, 2, 3, 4)],
    ],
)
def test_broadcasting(like_numpy, shapes):
    like_numpy(shared_part, *(np.asarray(RANDOM.random(shape)) for shape in shapes))
    assert kernels_in(shared_part) == 1


def test_shapes_that_do_not_broadcast(device):
    a, b = rt.ones((2, 3), device=device), rt.ones((2, 2), device=device)
    with pytest.raises(ValueError, match=r"(?s)cannot be broadcast together.*line \d+"):
        shared_part(a, a, b)


@rt.dpjit
def overlapping(a, m):
    a[1:] = a[:-1] + a[1:]
    a[:] = a[::-1] * 2
    a[:-1] += a[1:]
    m[:] = m.T - m[0]
    m[1:-1, 1:-1] = (m[:-2, 1:-1] + m[2:, 1:-1] + m[1:-1, :-2] + m[1:-1, 2:]) / 4


@pytest.mark.slow
def test_overlapping_sides_give_numpys_result(like_numpy):
    like_numpy(overlapping, RANDOM.random(5000), RANDOM.random((70, 70)))


@rt.dpjit
def interleaved(a, whole):
    before = a + 1
    a[0] = 50
    twice, same = a * 2, a
    a -= before
    for i in rt.prange(a.size):
        a[i] += 1
    copied = a.copy()
    copied *= copied
    whole[:, ::2] = twice[::2] / 3
    np.add(a, 1, out=same)
    for _ in range(3):
        twice = twice + before
    return before, twice, same, copied


@pytest.mark.slow
def test_an_expression_sees_its_operands_as_they_were(like_numpy):
    like_numpy(interleaved, np.arange(6.0), np.zeros((2, 6), np.int32))


@rt.dpjit
def fibonacci(a, b):
    for _ in range(4):
        a, b = b, a + b
    return a, b


def test_operands_that_a_loop_exchanges(like_numpy):
    like_numpy(fibonacci, RANDOM.random(5), RANDOM.random(5))


@rt.dpjit
def masked(a, mask):
    a[a[::-1] > 0.5] = -1
    whole = (a * 9).astype(np.int16)
    whole[mask] = 2.7
    return whole


def test_masks_and_casts(like_numpy):
    like_numpy(masked, RANDOM.random((40, 19)), RANDOM.random((40, 19)) > 0.5)
    with pytest.raises(IndexError, match="mask's shape"):
        like_numpy(masked, RANDOM.random((4, 3)), np.ones((1, 3), bool))


@rt.dpjit
def along(a, axis):
    centred = a - a.mean(axis, keepdims=True)
    return centred, np.max(centred * 2, axis=axis), (a > 0.9).any(axis)


def test_reductions_along_an_axis(like_numpy):
    for shape, axis in [((600, 3, 19), 0), ((2, 5, 19), 1), ((2, 3, 257), -1), ((0, 2, 3), 2)]:
        like_numpy(along, RANDOM.random(shape), axis, rtol=1e-8)
    with pytest.raises(ValueError, match="axis is out of bounds"):
        like_numpy(along, np.ones((2, 2, 2)), 3)
    with pytest.raises(ValueError, match="an empty array has no max"):
        like_numpy(along, np.ones((2, 0, 2)), 1)


def test_a_long_axis_is_summed_accurately_and_any_rank_will_do(like_numpy):
    total = rt.dpjit(lambda a: a.sum(axis=-2))
    a = RANDOM.random((2, 1, 3, 200_000, 2), np.float32)
    like_numpy(total, a, oracle=lambda a: a.sum(-2, np.float64).astype("f4"), rtol=2e-6)


def test_a_global_on_another_device_is_named(sycl):
    weights = np.ones(2)
    with pytest.raises(rt.LaunchError, match="'weights' is a NumPy array"):
        rt.dpjit(lambda a: a * weights)(rt.ones(2, device=sycl))


@rt.dpjit
def summaries(a):
    return a.sum(), np.prod(a[0]), a.min(), np.max(a[:, ::-2]), a.mean(), a[0] @ a[1]


@pytest.mark.parametrize("dtype", ["f4", "i1"])
@pytest.mark.slow
def test_reductions(like_numpy, dtype):
    like_numpy(summaries, RANDOM.uniform(-3, 3, (700, 21)).astype(dtype), rtol=1e-4)


@pytest.mark.slow
def test_reductions_of_nan_and_of_nothing(like_numpy, device):
    like_numpy(summaries, np.float32([[1, 2, 3], [4, 5, np.nan]]))
    with pytest.raises(ValueError, match="an empty array has no min"):
        summaries(rt.ones((2, 0), "f4", device=device))
    empty = rt.dpjit(lambda a, b: (a.sum(), a.prod(), np.dot(a, b)))
    assert empty(*[rt.ones(0, device=device)] * 2) == (0, 1, 0)
    with pytest.raises(ValueError, match="differ in length"):
        empty(rt.ones(3, device=device), rt.ones(1, device=device))


def test_a_failure_can_be_caught_and_a_method_kept():
    @rt.dpjit
    def function(a):
        total = (a + 1).sum
        try:
            return total() + total() + (a + a[:3]).sum()
        except Exception:
            return -1.0

    for size in (3, 5):
        assert function(rt.ones(size, device="host")) == function.py_func(np.ones(size))


def test_the_report_shows_what_was_fused():
    @rt.dpjit
    def function(a, b):
        doubled = a * 2
        a[:] = np.sqrt(doubled) + doubled
        return b + 1

    assert function(rt.ones(2, device="host"), np.ones(2)).tolist() == [2, 2]
    line = function.py_func.__code__.co_firstlineno + 2
    assert function.offload_report().splitlines()[1:] == [
        f"  line {line}: array expression: fused into line {line + 1}'s kernel",
        f"  line {line + 1}: array expression: a kernel of 3 operations",
        f"  line {line + 2}: array expression: not a kernel, "
        "since numba computes those of NumPy arrays",
    ]


def add_a_half(a):
    a += 0.5


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda a: a.tolist(), "a USM array has no 'tolist'"),
        (lambda a: 1 if a > 0 else 2, r"use its any\(\) or all\(\)"),
        (lambda a: a << 0.5, "'<<' cannot be used on"),
        (add_a_half, "cannot be stored in a usm array"),
    ],
)
def test_mistakes_point_at_the_line(function, words):
    with pytest.raises(rt.CompileError, match=words) as refusal:
        rt.dpjit(function)(rt.ones((2, 2), int, device="host"))
    assert __file__ in str(refusal.value) and str(refusal.value).count("\n") == 2
