"""prange loops in @dpjit. The oracle is the same function in Python, or under numba.njit."""

import math

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaPerformanceWarning
from numba.extending import register_jitable
from numpy.testing import assert_array_equal

import numba_rt as rt
from numba_rt import prange

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)


@rt.dpjit
def visit(x, start, stop, step):
    count = 0
    for i in prange(start, stop, step):
        x[i] += i
        count += 1
    for i in prange(start, stop, step):
        x[i] *= 2
    return count


def test_any_start_and_step(like_numpy):
    assert rt.prange is numba.prange
    for bounds in [
        (0, 50, 1),
        (3, 50, 7),
        (49, -1, -1),
        (40, 3, -6),
        (-9, -2, 2),
        (5, 5, 1),
        (9, 2, 1),
        (2, 9, -1),
    ]:
        like_numpy(visit, np.arange(50), *bounds)
    with pytest.raises(ValueError, match="must not be zero"):
        like_numpy(visit, np.arange(50), 0, 5, 0)


@rt.dpjit
def reductions(x, bits, n):
    total, rest, product, low, high, either, parity = 5, 100.0, 3.0, 0.5, -7.0, 64, 9
    for i in prange(n):
        total = x[i] + total + 1
        if x[i] > 0.5:
            rest -= x[i]
        for _ in range(2):
            product *= 1 + x[i] / 1e5
        low = min(low, x[i])
        high = max(x[i], high)
        either |= bits[i]
        parity ^= bits[i]
        rest += 1 if bits[i] else 2
    return total, rest, product, low, high, either, parity


@pytest.mark.parametrize("n", [0, 1, 17, 129, 2049, 40_001])
def test_reductions_start_from_their_initial_values(like_numpy, n):
    like_numpy(reductions, RANDOM.random(n), RANDOM.integers(0, 32, n), n, rtol=1e-10)


def test_a_float_reduction_repeats_exactly(device):
    x = rt.to_device(RANDOM.standard_normal(300_000), device=device)
    bits = rt.zeros(x.size, int, device=device)
    assert len({reductions(x, bits, x.size) for _ in range(20)}) == 1


@numba.njit
def tenth(value):
    return value * 0.1


@register_jitable
def third(value):
    return value / 3.0


@rt.dpjit
def mixed_precision(x, out, scale):
    total = 0.0
    for i in prange(x.size):
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = (
            x[i] * 0.1,
            x[i] * scale,
            tenth(x[i]),
            third(x[i]),
        )
        total += x[i]
    return total


def test_float32_widens_as_under_njit(like_numpy):
    x = RANDOM.random(1000, np.float32)
    like_numpy(
        mixed_precision, x, np.empty((1000, 4)), 0.7, oracle=numba.njit(mixed_precision.py_func)
    )


def test_kernels_keep_their_own_rule_for_the_same_helpers():
    @rt.kernel
    def kernel(item, x, out):
        out[0], out[1] = tenth(x[0]), third(x[1])

    x, out = np.float32([0.7, 0.3]), np.empty(2)  # whose results differ between the precisions
    mixed_precision(x, np.empty((2, 4)), 1.0)
    kernel[1](x, out)
    assert out.tolist() == [x[0] * np.float32(0.1), x[1] / np.float32(3)]


@rt.dpjit
def read_afterwards(x, n):
    i, latest, doubled = -1, -5, 0.25
    for i in prange(n):
        doubled = 2 * x[i]
        if x[i] > 0.99:
            latest = i
    return i, latest, doubled


@pytest.mark.parametrize("n", [0, 3, 30_000])
def test_a_variable_keeps_the_last_value_that_it_was_given(like_numpy, n):
    like_numpy(read_afterwards, np.random.default_rng(n).random(n), n)


@rt.dpjit
def nested(a, rows):
    total = 0.0
    for i in prange(a.shape[0]):
        for j in prange(a.shape[1] - 1, -1, -1):
            for k in prange(1, a.shape[2], 2):
                a[i, j, k] += i * 100 + j * 10 + k
                total += a[i, j, k]
    for i in prange(len(a)):
        for j in prange(a.shape[1]):
            rows[i] += a[i, j, 0]
    for i in prange(len(a)):
        for j in prange(1, a.shape[1]):
            a[i, j, 0] += a[i, j - 1, 0]
    for i in prange(len(a)):
        for j in prange(i):
            a[i, j, 1] = -1
    return total


def test_nested_loops_share_a_range_only_if_they_are_independent(like_numpy):
    for shape in [(5, 40, 37), (0, 3, 3), (2, 2, 2)]:
        like_numpy(nested, RANDOM.random(shape), np.ones(shape[0]))
    report = nested.offload_report()
    assert "a kernel over 3 nested loops, reducing total" in report
    assert report.count("serial within each work-item") == 3


@rt.dpjit
def shifted(a, is_in_place):
    source, total = (a if is_in_place else a.copy())[:, :-1], 0.0
    target = a[:, 1:]
    for i in prange(target.shape[0]):
        for j in prange(target.shape[1]):
            target[i, j] = source[i, j] + 1
            total += source[i, j]
    return total


def test_inner_loops_keep_their_order_if_two_arrays_share_memory(like_numpy):
    for is_in_place in (False, True):
        like_numpy(shifted, RANDOM.random((5, 40)), is_in_place)
    assert "over 2 nested loops" in shifted.offload_report()


@rt.dpjit
def first_largest(a, places):
    for i in prange(len(a)):
        largest = 0.0
        for j in range(a.shape[1]):
            if a[i, j] > largest:
                largest, place = a[i, j], j
        places[i] = place


def test_a_variable_that_only_some_paths_set_is_each_iterations_own(like_numpy):
    like_numpy(first_largest, RANDOM.random((40, 7)), np.zeros(40, int))
    with pytest.raises(UnboundLocalError, match="reads 'place' before it has set it"):
        like_numpy(first_largest, np.array([[1.0], [-1.0]]), np.zeros(2, int))


@rt.device_func
def clipped(value, limit):
    return min(value, limit)


@rt.dpjit
def surroundings(x, counts, pair, scale=2, missing=None):
    size, kind, root = 3, x.dtype.type, math.sqrt
    for i in prange(x.size):
        own = rt.PrivateArray(size, np.float64, True)
        for j in range(size):
            own[j] += pair[0] * j
        rt.AtomicRef(counts, i % 2).fetch_add(1)
        if missing is None:
            x[i] = kind(clipped(root(x[i]), pair[1])) * scale + own[2]


def test_what_a_body_can_use(device):
    x, counts = rt.to_device(np.arange(9.0) ** 2, device=device), rt.zeros(2, int, device=device)
    surroundings(x, counts, (0.5, 6))
    assert_array_equal(x.to_numpy(), np.minimum(np.arange(9), 6) * 2 + 1)
    assert counts.to_numpy().tolist() == [5, 4]


@rt.dpjit(boundscheck=True)
def checked_sum(x, n):
    total = 0.0
    for i in prange(n):
        if x[i] < 0:
            raise ValueError("negative")
        total += x[i]
    return total


def test_an_exception_in_the_body_reaches_the_caller_and_leaks_nothing(device):
    x = rt.to_device(np.float64([1, 2, -3]), device=device)
    before = device.memory_pool.statistics().used_bytes
    with pytest.raises(ValueError, match=r"(?s)negative in kernel checked_sum.*raise ValueError"):
        checked_sum(x, 3)
    with pytest.raises(IndexError):
        checked_sum(x[:2], 3)
    assert checked_sum(x, 2) == 3
    x.queue.wait()
    assert device.memory_pool.statistics().used_bytes == before


def test_numpy_arrays_and_no_arrays_run_on_the_host():
    @rt.dpjit
    def squares(n):
        result, total = np.empty(n), 0
        for i in prange(n):
            result[i] = i * i
        for i in prange(np.uint8(n)):
            total += i
        return result, total

    result, total = squares(7)
    assert result.tolist() == [i * i for i in range(7)] and total == 21
    assert squares.offload_report().count("prange loop: a kernel") == 2


def test_mixing_devices_names_both_arrays(sycl):
    with pytest.raises(rt.LaunchError, match=r"'x' is on opencl.* but 'bits' is on host"):
        reductions(rt.ones(3, device=sycl), rt.ones(3, int, device="host"), 3)


def running_sum(x):
    total = 0.0
    for i in prange(x.size):
        total += x[i]
        x[i] = total


def recurrence(x):
    value = 0.0
    for i in prange(x.size):
        value = value * 2 + x[i]
    x[0] = value


def alternating(x):
    value = 0.0
    for i in prange(x.size):
        value = x[i] - value
    x[0] = value


def previous(x):
    before = 0.0
    for i in prange(x.size):
        x[i], before = before, x[i]


def conditional_maximum(x):
    best = 0.0
    for i in prange(x.size):
        if x[i] > best:
            best = x[i]
    x[0] = best


def search(x):
    for i in prange(x.size):
        if x[i] > 2:
            break
        x[i] = 0


def early_return(x):
    for i in prange(x.size):
        if x[i] > 2:
            return
        x[i] = 0


def allocating(x):
    for i in prange(x.size):
        x[i] = len([i] * i)


def with_a_list(x):
    weights = [1.0, 2.0]
    for i in prange(x.size):
        x[i] *= weights[i % 2]


def comprehension(x):
    x[0] = sum([x[i] * 2 for i in prange(4)])


def enumerated(x):
    for n, i in enumerate(prange(1, x.size)):
        x[i] = n


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (running_sum, "'total' carries a value"),
        (recurrence, "'value' carries a value"),
        (alternating, "'value' carries a value"),
        (previous, "'before' carries a value"),
        (conditional_maximum, r"best = max\(best, x\)"),
        (search, "left early"),
        (early_return, "left early"),
        (allocating, "allocates memory"),
        (with_a_list, "'weights' is a list"),
        (comprehension, "fills a list"),
        (enumerated, "only `for i in prange"),
    ],
)
def test_a_loop_that_cannot_be_a_kernel_says_why(function, reason):
    compiled, x, expected = rt.dpjit(function), np.arange(1.0, 6), np.arange(1.0, 6)
    with pytest.raises(rt.CompileError, match=reason) as refusal:
        compiled(rt.to_device(x, device="host"))
    assert "prange(" in str(refusal.value) and str(refusal.value).count("\n") < 8

    with pytest.warns(NumbaPerformanceWarning, match=reason):
        compiled(x)
    function(expected)
    assert_array_equal(x, expected)
    assert "not a kernel, so it runs serially" in compiled.offload_report()


def test_small_arrays_that_do_not_fit_make_a_loop_serial():
    def centre(a, rows, out):
        total = 0
        for i in prange(1, len(rows)):
            d = a[rows[i]] - a[0]
            for k in range(2):
                last = d[k]
            out[i] = d[-1] + last
            total += d[1]
        return total, last

    def check(length):
        a, rows, got, wanted = RANDOM.random((3, length)), np.arange(3), np.zeros(3), np.zeros(3)
        assert compiled(a, rows, got) == centre(a, rows, wanted)
        assert_array_equal(got, wanted)

    def check_error(length):
        with pytest.raises(IndexError, match="index 7 is out of bounds"):
            compiled(np.ones((3, length)), np.array([0, 7]), np.zeros(3))

    compiled = rt.dpjit(centre)
    check(3)
    check_error(3)
    with pytest.warns(NumbaPerformanceWarning, match="serially from now on.*48000 bytes"):
        check(6000)
    check(7000)
    check_error(7000)


def test_a_float_is_no_bound():
    @rt.dpjit
    def halve(x):
        for i in prange(len(x) / 2):
            x[i] = 0

    with pytest.raises(numba.TypingError, match="prange takes integers"):
        halve(np.ones(4))
