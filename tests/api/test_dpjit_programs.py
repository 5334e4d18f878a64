"""What @dpjit hands to the device's library, and the rest that ordinary array programs need.

tests/fuzz/random_programs.py covers the functions themselves, and examples/array_programs.py has
whole programs.
"""

import gc
import sys
import threading

import numpy as np
import pytest
from numba.core.errors import NumbaPerformanceWarning, TypingError
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

RANDOM = np.random.default_rng(0)
on_host = pytest.mark.parametrize("device", ["host"], indirect=True)  # for what is alike on all


@rt.dpjit
def scalars(single, double):
    sign, logarithm = np.linalg.slogdet(double)
    widened = single.std(dtype=np.float64)
    return (
        np.stack([single[:2], double[0, :2]]) * sign,
        np.add.outer(single, logarithm),
        np.add.outer(single, 0.5),
        np.clip(single, widened, 2),
        np.clip(single, double[:1, :1].item(), 2),
        np.zeros(2, np.result_type(single, 1j)),
        sum(double),
        max(single),
        single * logarithm,
    )


@on_host
def test_scalars_keep_their_kinds_on_the_way_in_and_out(like_numpy):
    like_numpy(scalars, np.float32([1, np.nan, 3, 0]), RANDOM.random((3, 3)), rtol=1e-6)


@rt.dpjit
def rows(a, v):
    first, second = a[:2]
    total, kept = 0.0, []
    for k, (row, element) in enumerate(zip(a, v)):  # noqa: B905
        total += row[k] * element
        kept.append(np.flip(row))
    kept[1][0] = -1
    for part in np.array_split(v, len(a) - 1):
        part[0] = 7
    a @= np.stack(kept)
    previous = None
    for row in a:
        if previous is not None:
            row -= np.sort(previous) * previous[0]
        previous = row
    return total, first, second, np.array([np.sort(row) for row in a]), np.array([True, k > 1])


def test_iteration_gives_views(like_numpy):
    like_numpy(rows, RANDOM.random((4, 4)), RANDOM.random(4))


@rt.dpjit
def flattened(a):
    b = np.cumsum(a, axis=0)
    i, j = np.mgrid[0 : len(a), 0:2]
    b.shape = i.shape = -1
    with np.errstate(divide="ignore"):
        inverses = np.divide(1, j, out=np.zeros(j.shape), where=j < 1)
    return b[i], inverses, np.ogrid[-0.5 : 1 : len(a) * 1j, 0:2][0]


@on_host
def test_grids_error_states_and_setting_a_shape(like_numpy):
    like_numpy(flattened, RANDOM.random((3, 2)))


@rt.dpjit
def running_sums(rows, counts, rounds):
    total = odd = 0
    for k in range(len(rows)):
        inner = 0.0
        for row in rows[: k + 1]:
            inner += row
        total += inner
        if k % 2:
            odd += rows[k]
    while rounds:
        for i in rt.prange(len(counts)):
            counts[i] += 1
        counts, rounds = counts / 2, rounds - 1
    return total, odd, inner, counts


@on_host
def test_a_loops_first_round_may_change_a_type(like_numpy, device):
    rows, counts = RANDOM.random((4, 3)).astype("f4"), np.arange(3)
    like_numpy(running_sums, rows, counts, 3, rtol=1e-6)
    rows, counts = (rt.to_device(array, device=device) for array in (rows, counts))
    for name, arguments in [("odd", (rows[:1], counts, 1)), ("counts", (rows, counts, 0))]:
        with pytest.raises(TypeError, match=rf"no round of the loop at line \d+ .* set '{name}'"):
            running_sums(*arguments)


@rt.dpjit
def idioms(a, b):
    if len(b.shape) == 1 and b.ndim != 2:
        b = b[:, None]
    order = [k for k in reversed(range(1, 8, 3))] + list(reversed(range(0)))  # noqa: C416
    for k in reversed(order):
        order[0] = 2 * k
    for position, element in enumerate(a.flat):
        a.T.flat[-1] = element + position
    a.flat[:: len(a) + 1] = b
    copied = a.flat[:2]
    a[np.s_[:1, ::2]] = k
    return copied, (a @ b).squeeze(), sum([row for row in reversed(a)])  # noqa: C416


@on_host
def test_flat_squeeze_reversed_and_tests_of_ranks(like_numpy, device):
    a, b = RANDOM.random((3, 3)), RANDOM.random(3)
    like_numpy(idioms, a, b)
    a, b = (rt.to_device(array, device=device) for array in (a, b))
    with pytest.raises(ValueError, match=r"exactly one axis of length 1, not .* \(1, 1\)"):
        idioms(a[:1, :1].copy(), b[:1])
    with pytest.raises(ValueError, match=r"write a.ravel\(\)"):
        rt.dpjit(lambda a: max(x for x in a.T.flat))(a)


def test_unpacking_the_wrong_number_of_results_says_so():
    def function(a):
        _, _, values = np.linalg.eigh(a)
        return values

    with pytest.raises(TypingError, match="wrong tuple length"):
        rt.dpjit(function)(rt.ones((2, 2), device="host"))


def steps(n):
    return np.arange(n), n / 2


@rt.dpjit
def made(a, n):
    placed = np.ndarray((n, 0), a.dtype), np.linspace(0, 1, n), steps(n)[0], np.random.rand(n)
    return placed, np.arange(n, device="cpu")


def test_new_arrays_are_on_the_queue_of_the_arguments(device):
    queue = rt.Queue(device)
    placed, numpys = made(rt.ones(2, "f4", queue=queue), 3)
    assert [array.queue for array in placed] == [queue] * 4 and type(numpys) is np.ndarray
    assert (placed[0].dtype, placed[0].shape) == ("f4", (3, 0))
    assert [array.to_numpy().tolist() for array in placed[1:3]] == [[0, 0.5, 1], [0, 1, 2]]


@on_host
def test_broadcast_arrays_gives_no_warning(like_numpy):
    like_numpy(rt.dpjit(lambda a, b: np.broadcast_arrays(a, b)), np.ones((2, 1)), np.arange(3))


def test_dates_go_to_the_library():
    days = np.array(["2024-01-01", "2024-03-01"], "M8[D]")
    gaps, last = rt.dpjit(lambda a: (a - a[0], a.max()))(rt.to_device(days, device="host"))
    assert_array_equal(gaps.to_numpy(), days - days[0], strict=True)
    assert last == days[1]


def test_numpy_arrays_get_what_numba_lacks():
    def function(a):
        b = np.linalg.inv(a) @ a.swapaxes(0, 1)
        b[a > 0.5] = a[a > 0.5]
        return b, np.ones(2), a.std(axis=0)

    a = RANDOM.random((3, 3))
    for ours, numpys in zip(rt.dpjit(function)(a), function(a), strict=True):
        assert type(ours) is np.ndarray
        assert_allclose(ours, numpys, strict=True)


def test_dpnps_spelling_and_arrays(dpnp):
    def function(a):
        view = dpnp.transpose(a)
        view[0, 1] = 9
        order = dpnp.argsort(dpnp.linalg.norm(a, axis=1))
        return view, dpnp.concatenate([a[order], dpnp.eye(2) @ a, dpnp.ones([1, len(a)])])

    compiled, values = rt.dpjit(function), [[3.0, 1.0], [2.0, 0.0]]
    expected = [array.asnumpy() for array in function(dpnp.asarray(values))]
    for given in (dpnp.asarray(values), rt.to_device(values, device="host")):
        for ours, theirs in zip(compiled(given), expected, strict=True):
            assert type(ours) is type(given)
            assert_array_equal(rt.asarray(ours).to_numpy(), theirs, strict=True)
    line = rt.dpjit(lambda n: dpnp.linspace(0, 1, n, usm_type="shared"))(3)
    assert (line + dpnp.ones(3)).asnumpy().tolist() == [1, 1.5, 2] and line.usm_type == "shared"


@rt.dpjit(nogil=True)
def gathered(a, places, is_caught):
    sums = np.cumsum(a)
    if not is_caught:
        return sums[places]
    try:
        return sums[places]
    except Exception:
        return sums


def test_a_librarys_exception_has_the_line_and_can_be_caught(device):
    a, good, bad = (rt.to_device(x, device=device) for x in ([1.0, 2.0], [1, -2], [0, 2]))
    with pytest.raises(IndexError, match="index 2 is out of bounds for axis 0 with size 2") as info:
        gathered(a, bad, False)
    assert "return sums[places]" in info.value.__notes__[0]
    results = []
    thread = threading.Thread(target=lambda: results.append(gathered(a, bad, True)))
    thread.start()
    thread.join()
    assert results[0].to_numpy().tolist() == [1, 3]
    assert gathered(a, good, False).to_numpy().tolist() == [3, 1]


def test_calls_and_their_failures_leak_nothing(device):
    a, good, bad = (rt.to_device(x, device=device) for x in ([1.0, 2.0], [1, -2], [0, 2]))

    def counts():
        for _ in range(20):
            gathered(a, good, False)
            with pytest.raises(IndexError):
                gathered(a, bad, False)
            gathered(a, bad, True)
        gc.collect()
        a.queue.wait()
        return rt._core.live_handles(), [sys.getrefcount(each) for each in (a, good, bad)]

    assert counts() == counts()


def test_a_result_whose_type_depends_on_values_is_checked():
    eigenvalues = rt.dpjit(lambda a: np.linalg.eigvals(a))
    assert eigenvalues(rt.to_device([[2.0, 0], [0, 2]], device="host")).to_numpy()[0] == 2
    with pytest.raises(TypeError, match=r"(?s)gave a 1-D array of complex128.*float64.*line \d+"):
        eigenvalues(rt.to_device([[0.0, -1], [1, 0]], device="host"))


def test_a_capture_records_views_and_new_arrays_and_refuses_the_library(device):
    @rt.dpjit
    def function(x, out):
        out[:] = np.flip(np.outer(x, np.arange(2)) + np.ones((3, 1)), 0)

    x, out = rt.zeros(3, device=device), rt.zeros((3, 2), device=device)
    with rt.capture() as executable:
        function(x, out)
    x[:] = [1, 2, 3]
    executable.run()
    assert out.to_numpy().tolist() == [[1, 4], [1, 3], [1, 2]]
    with pytest.raises(rt.CaptureError, match="cannot be captured"), rt.capture():
        rt.dpjit(lambda a: np.linalg.inv(a))(out[:2])


def doubled(number):
    return 2 * number


def quadrupled(number):
    return doubled(doubled(number))


@on_host
def test_a_loops_helpers_need_no_decorator(like_numpy):
    @rt.dpjit
    def function(a):
        out = np.empty(len(a))
        for i in rt.prange(len(a)):
            out[i] = quadrupled(a[i])
        return out, np.full(1, True), np.full(1, 1)

    like_numpy(function, RANDOM.random(5))


@on_host
def test_a_prange_loop_of_library_calls_runs_serially(like_numpy):
    @rt.dpjit
    def function(a, out):
        for i in rt.prange(len(a)):
            out[i] = np.linalg.matrix_power(a, i)[0]

    with pytest.warns(NumbaPerformanceWarning, match="runs serially: .*matrix_power"):
        like_numpy(function, RANDOM.random((3, 3)), np.zeros((3, 3)))


SHIFT = 1


def shifted(a, axis=0):
    return np.roll(a, SHIFT, axis)


def test_an_undecorated_helper_is_compiled_and_reported(monkeypatch):
    function = rt.dpjit(lambda a: np.sort(a)[np.newaxis] @ shifted(a))
    a = rt.to_device([3.0, 1.0, 2.0], device="host")
    assert function(a).to_numpy().tolist() == [11]
    line = function.py_func.__code__.co_firstlineno
    assert function.offload_report().splitlines()[1:] == [
        f"  line {line}: np.sort: a call of the device's library",
        f"  line {line}: '@': a call of the device's library",
        "  in shifted(usm array(float64, 1d, C), omitted(default=0))",
        f"    line {shifted.__code__.co_firstlineno + 1}: np.roll: a call of the device's library",
    ]
    monkeypatch.setitem(globals(), "SHIFT", 2)
    assert function(a).to_numpy().tolist() == [14]


CACHED = """
    import os, numpy as np, numba_rt as rt
    os.utime(__file__, (0, 0))  # the fixture rewrites it

    def spread(a):
        return np.linalg.eigh(np.cov(a)).eigenvalues

    @rt.dpjit(cache=True)
    def function(a):
        return np.multiply.accumulate(spread(a))[np.arange(2)]

    print(function(rt.to_device([[1.0, -1, 0], [1, 1, -2]], device="host")).to_numpy())
    print(len(function.stats.cache_hits), function.offload_report().count("library"))
"""


@pytest.mark.slow
def test_library_calls_are_cached(python):
    for hits in (0, 1):
        done = python(CACHED)
        assert (done.stdout, done.stderr) == (f"[1. 3.]\n{hits} 4\n", "")


@rt.dpjit
def few_results(a, axis):
    return a.mean(axis, keepdims=True), a.min(axis)


def test_a_long_axis_with_few_results_is_split(device):
    a = RANDOM.random((50_021, 3))
    for array, axis in [(a, 0), (a.T.copy(), 1), (a[:1100], 0)]:
        mean, least = few_results(rt.to_device(array, device=device), axis)
        assert_allclose(mean.to_numpy(), array.mean(axis, keepdims=True), 1e-12, strict=True)
        assert_array_equal(least.to_numpy(), array.min(axis), strict=True)


def shares_its_shape(a):
    b = a
    b.shape = -1


def asks_for_errors(a):
    with np.errstate(all="raise"):
        a /= 0


def stores_complex(a):
    a[a > 0] = np.fft.fft(a)[0]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda a: np.linalg.cholesky(a[0]), "NumPy refuses .* at least two-dimensional"),
        (lambda a: np.sort(a, colour=1), "unexpected keyword argument 'colour'"),
        (lambda a: np.apply_along_axis(abs, 0, a), "takes only arrays, numbers"),
        (lambda a: a[a], "must be of integer"),
        (lambda a: np.array2string(a), "it gives a str"),
        (lambda a: np.save("never.npy", a), "cannot use numpy.save"),
        (stores_complex, "discards the imaginary part"),
        (asks_for_errors, "takes only 'ignore'"),
        (shares_its_shape, r"write x = x.reshape\(shape\)"),
    ],
)
def test_what_cannot_be_compiled_has_the_line_and_the_reason(function, words):
    with pytest.raises(rt.CompileError, match=words) as refusal:
        rt.dpjit(function)(rt.ones((2, 2), device="host"))
    assert __file__ in str(refusal.value) and str(refusal.value).count("\n") == 2
