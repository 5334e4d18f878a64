"""`reduce`, `scan`, `sort`, `select` and `run_lengths` as they are called.

tests/fuzz/test_primitives_against_numpy.py has their results on random arrays. Both files keep to
a few dtypes, since compiling is what takes the time.
"""

import collections

import numba
import numpy as np
import pytest

import numba_rt as rt

LIMIT = 0
X = np.array([3, -1, 2, 2, -5, 8], np.int64)
OFFSETS = np.array([0, 2, 2, 6])
BEST = np.dtype([("value", "f8"), ("where", "i4", (2,))])
Best = collections.namedtuple("Best", "where value")


@rt.device_func
def above_limit(value):
    return value > LIMIT


@rt.device_func
def better(a, b):
    return a if a.value >= b["value"] else b


def on(device, *arrays):
    return [rt.to_device(np.asarray(array), device=device) for array in arrays]


def listed(*arrays):
    return [array.to_numpy().tolist() for array in arrays]


def test_empty_segments_and_arrays_give_init_or_the_identity(device):
    x, offsets, nothing = on(device, X, OFFSETS, X[:0])
    assert listed(rt.reduce(x, rt.plus, init=10, segments=offsets)) == [[12, 10, 17]]
    assert listed(rt.reduce(x, rt.plus, segments=[1, 3, 3, 5])) == [[1, 0, -3]]
    assert listed(rt.reduce(x, rt.plus, segments=[4])) == [[]]
    assert (rt.reduce(nothing, rt.plus, init=7), rt.reduce(nothing, rt.plus)) == (7, 0)
    assert listed(rt.scan(x, exclusive=True, segments=offsets)) == [[0, 3, 0, 2, 4, -1]]


def test_results_have_numpys_dtypes_unless_one_is_given():
    x = np.full(300, 200, np.uint8)
    assert repr(rt.reduce(x, rt.plus, init=0)) == repr(x.sum())
    np.testing.assert_array_equal(rt.scan(x, dtype="u1"), np.cumsum(x, dtype="u1"), strict=True)
    assert repr(rt.reduce(x > 0, rt.plus)) == repr(np.int64(300))
    assert repr(rt.reduce(np.ones(5000, "f2"), rt.plus)) == repr(np.float16(5000))


def test_a_float32_sum_is_as_accurate_as_numpys(device):
    (x,) = on(device, np.full(3_000_000, 0.1, np.float32))
    wanted = 3_000_000 * float(np.float32(0.1))
    assert rt.reduce(x, rt.plus) == pytest.approx(wanted, rel=1e-6)


def test_a_scan_of_several_waves(device):
    values = np.random.default_rng(0).integers(-(2**40), 2**40, 1_600_000)
    (x,) = on(device, values)
    assert rt.scan(x, out=x) is x
    np.testing.assert_array_equal(x.to_numpy(), np.cumsum(values))


def test_sums_in_place_of_several_waves_and_of_negative_zeros(device):
    x = np.random.default_rng(0).integers(-3, 4, 2_500_003).astype("f4")
    moved = rt.to_device(x, device=device)
    rt.scan(moved, out=moved)
    np.testing.assert_array_equal(moved.to_numpy(), np.cumsum(x))
    assert np.signbit(rt.scan(rt.full(40_000, -0.0, "f4", device=device)).to_numpy()).all()


def test_a_function_scans_several_waves(device):
    x = np.random.default_rng(0).integers(0, 2**62, 1_200_003)
    result = rt.scan(rt.to_device(x, device=device), lambda a, b: a ^ b, init=5)
    np.testing.assert_array_equal(result.to_numpy(), np.bitwise_xor.accumulate(x) ^ 5)


@pytest.mark.parametrize(("source", "target"), [(np.s_[:-1], np.s_[1:]), (np.s_[9:], np.s_[:-9])])
def test_out_may_overlap(device, source, target):
    values = np.arange(40_000)
    (x,) = on(device, values)
    rt.scan(x[source], out=x[target])
    values[target] = np.cumsum(values[source])
    np.testing.assert_array_equal(x.to_numpy(), values)


@pytest.mark.slow
def test_a_later_process_repeats_the_floats_on_more_threads_and_compiles_nothing(python):
    source = """
        import hashlib, numpy as np, numba_rt as rt
        from numba.core import event
        x = np.random.default_rng(0).normal(size=2_500_000).astype("f4")
        with event.install_recorder("numba:compile") as compiled:
            total, sums = rt.reduce(x, add := lambda a, b: a + b, init=0), rt.scan(x, add)
        print(bool(compiled.buffer), float(total).hex(), hashlib.sha256(sums).hexdigest())
    """
    one, three = (python(source, NUMBA_RT_NUM_THREADS=n).stdout.split() for n in "13")
    assert (one[0], three[0]) == ("True", "False") and one[1:] == three[1:]


def test_op_may_return_one_of_its_records(device):
    rows = np.zeros(40_000, BEST)
    rows["value"], rows["where"] = np.arange(40_000) % 999, np.arange(80_000).reshape(-1, 2)
    best = rt.reduce(*on(device, rows), better, init=Best((0, 0), -np.inf))
    assert best.dtype == BEST and best == rows[998]


def test_keep_follows_its_globals(device, monkeypatch):
    (x,) = on(device, X)
    assert listed(rt.select(x, above_limit)) == [[3, 2, 2, 8]]
    monkeypatch.setitem(globals(), "LIMIT", 2)
    assert listed(rt.select(x, above_limit)) == [[3, 8]]


def test_a_lambda_is_compiled_again_only_if_it_has_changed():
    def above(limit):
        return rt.select(X, lambda value: value > limit).tolist()

    assert (above(2), above(3)) == ([3, 8], [8])
    with numba.core.event.install_recorder("numba:compile") as compiled:
        assert above(3) == [8]
    assert not compiled.buffer


def test_the_users_indices_are_checked(device):
    table = np.arange(4) > 1
    with pytest.raises(IndexError, match="out of bounds"):
        rt.select(*on(device, X), lambda value: table[value])


def test_results_are_of_the_library_that_was_given(dpnp):
    for make in np.array, dpnp.asarray, list:
        x = make(X.tolist())
        results = *rt.sort(x, x), rt.scan(x), rt.select(x, above_limit), *rt.run_lengths(x)
        results += (rt.reduce(x, rt.plus, segments=[0, 2, 2, 6]),)
        assert {type(result) for result in results} == {np.ndarray if make is list else type(x)}
        assert [
            result.tolist() if make is not dpnp.asarray else result.asnumpy().tolist()
            for result in results
        ] == [
            *[sorted(X)] * 2,
            np.cumsum(X).tolist(),
            [3, 2, 2, 8],
            [3, -1, 2, -5, 8],
            [0, 1, 2, 4, 5, 6],
            [2, 0, 7],
        ]


@numba.njit(nogil=True)
def sums_by_key(keys, values):
    keys, values = rt.sort(keys, values, descending=True)
    distinct, offsets = rt.run_lengths(keys)
    return distinct, rt.reduce(values, rt.plus, init=100, segments=offsets)


@rt.dpjit
def positive_sums(x):
    kept = rt.select(x, above_limit)
    return rt.scan(kept, exclusive=True, init=rt.reduce(x, rt.plus)) * 2


@pytest.mark.slow
def test_compiled_functions_call_them(device):
    x, values = on(device, X, np.arange(6))
    assert listed(*sums_by_key(x, values)) == [[8, 3, 2, -1, -5], [105, 100, 105, 101, 104]]
    assert listed(positive_sums(x)) == [[18, 24, 28, 32]]
    with pytest.raises(ValueError, match="values must have the length of keys"):
        sums_by_key(x, values[1:])


@pytest.mark.slow
def test_compiled_functions_keep_an_arrays_library_and_device(dpnp):
    x = dpnp.asarray(X)
    assert all(isinstance(result, dpnp.ndarray) for result in sums_by_key(x, x))
    with pytest.raises(rt.LaunchError, match="different devices"):
        sums_by_key(x, *on("host", X))


@pytest.mark.slow
def test_a_record_is_a_named_tuple_in_compiled_code():
    rows = np.array([(1.0, (1, 2)), (4.0, (3, 4))], BEST)
    best = numba.njit(lambda rows: rt.reduce(rows, better, init=rows[0]))(rows)
    assert (best.value, best.where) == (4, (3, 4))
    with pytest.raises(
        numba.TypingError, match="init is a float64, which the result's dtype int64"
    ):
        numba.njit(lambda x: rt.reduce(x, rt.plus, init=0.5))(X)


def test_a_capture_runs_them_on_new_elements(device):
    x, offsets = on(device, np.zeros(6, np.int64), [0, 0, 0, 6])
    with rt.capture(x.queue) as step:
        total = rt.reduce(x, rt.plus, init=rt.Param("start", 0))
        results = rt.reduce(x, rt.plus, segments=offsets), rt.scan(x), *rt.sort(x, x)
        for refused in (lambda: rt.select(x, above_limit)), (lambda: rt.run_lengths(x)):
            with pytest.raises(rt.CaptureError, match=r"depends? on the elements"):
                refused()
    x[:], offsets[:] = X << 40, OFFSETS
    step.run(start=1)
    wanted = [2, 0, 7], np.cumsum(X), np.sort(X), np.sort(X)
    assert listed(total, *results) == [
        (9 << 40) + 1,
        *(np.left_shift(w, 40).tolist() for w in wanted),
    ]

    offsets[:] = [0, 10**12, -(10**12), 6]
    with pytest.raises(ValueError, match="segments"):
        step.run()


@pytest.mark.slow
def test_they_have_no_races():
    x = np.random.default_rng(0).integers(0, 5000, 70_000)
    with rt.check_races():
        keys, values = rt.sort(x, x)
        totals = rt.reduce(values, rt.plus, segments=rt.run_lengths(keys)[1])
        assert rt.scan(x)[-1] == rt.reduce(x, rt.plus) == totals.sum() == x.sum()


@pytest.mark.parametrize(
    ("offsets", "problem"),
    [
        ([0, 4, 2, 6], "never fall"),
        ([0, 7, 6], "past the array's end"),
        ([-1, 6], "negative"),
        ([0, 2, 4], "start at 0 and end at the array's length"),
        (np.zeros(0, int), "is empty"),
    ],
)
def test_bad_offsets_are_named(device, offsets, problem):
    with pytest.raises(ValueError, match=problem):
        rt.scan(*on(device, X), segments=on(device, offsets)[0])


def test_other_bad_input_is_named(sycl):
    records, (far,) = np.zeros(2, BEST), on(sycl, X)
    for call, problem in [
        (lambda: rt.scan(X.reshape(2, 3)), "x must have one dimension, but has 2"),
        (lambda: rt.sort(3), "keys must be an array, but is a int"),
        (lambda: rt.sort(np.array(["a"])), "keys cannot be used"),
        (lambda: rt.sort(X, X[1:]), "values must have the length of keys"),
        (lambda: rt.sort(X, far), "values is on opencl:cpu:0, but the first array is on host"),
        (lambda: rt.scan(X, segments=[0.0, 6.0]), "segments must be integer offsets"),
        (lambda: rt.scan(X, out=X[1:].copy()), "out must have the length of x"),
        (lambda: rt.scan(X, out=np.broadcast_to(0, 6)), "out is read-only"),
        (lambda: rt.scan(X / 2, out=X.copy()), "float64 cannot give a result of int64"),
        (lambda: rt.scan(X, np.subtract), "must be associative"),
        (lambda: rt.scan(X, "sum"), "op must be a function"),
        (lambda: rt.scan(X, above_limit), "must take two elements"),
        (lambda: rt.scan(X, lambda a, b: a / b), "op returns a float"),
        (lambda: rt.scan(X / 2, rt.bit_or), "bitwise_or cannot combine float64"),
        (lambda: rt.scan(records), "pass a function of your own"),
        (lambda: rt.scan(records, better, exclusive=True), "pass init="),
        (lambda: rt.reduce(records, better, init=(1, 2, 3)), "pass a tuple of its fields"),
        (lambda: rt.reduce(X, rt.plus, init=0.5), "int64 cannot hold"),
        (lambda: rt.reduce(X, rt.minimum, init=np.inf), "int64 cannot hold"),
        (lambda: rt.select(X, X), "must hold booleans"),
        (lambda: rt.select(X, X[1:] > 0), "must have the length of x"),
        (lambda: rt.select(X, True), "must be a function or an array of booleans"),
    ]:
        with pytest.raises((rt.Error, ValueError, OverflowError), match=problem):
            call()
