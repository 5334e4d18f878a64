import numpy as np
import pytest

import numba_rt as rt
from numba_rt.algorithms.tuning import trials
from numba_rt.algorithms.tuning.agreement import first_difference


@rt.kernel
def shift(item, x, out, step: rt.Const):
    i = item.get_global_id(0)
    own = rt.PrivateArray(step, x.dtype)
    own[0] = x[i]
    out[i] += own[0]


@pytest.fixture
def timed(monkeypatch):
    """The candidates that have been timed. One takes as long as its group is small."""
    seen, really = [], trials.Trials._time

    def time(self, candidate):
        really(self, candidate)
        seen.append(candidate)
        return 1 / candidate["group_size"]

    monkeypatch.setattr(trials.Trials, "_time", time)
    return seen


def test_it_picks_the_fastest_that_fits_and_adds_only_once(device, timed):
    tuned = rt.autotune({"group_size": np.array([2, 8, 7, 2**20]), "step": [1, 2**20]})(shift)
    values = np.arange(2.0**21)
    x, out = rt.to_device(values, device=device), rt.ones(2**21, device=device)
    tuned[2**20](x, out[::2])
    np.testing.assert_array_equal(out.to_numpy()[::2], values[: 2**20] + 1)
    assert (out.to_numpy()[1::2] == 1).all()
    assert tuned.choice(2**20, x, out=out[::2]) == {"group_size": 8, "step": 1}
    assert {(each["group_size"], each["step"]) for each in timed} == {(2, 1), (8, 1)}


def test_a_choice_is_kept_for_each_key_and_on_disk(timed):
    def tunes(tuned, size, dtype="f8"):
        timed.clear()
        tuned[size](np.ones(size, dtype), out := np.ones(size, dtype))
        assert (out == 2).all()
        return bool(timed)

    candidates = [{"group_size": size, "step": 1} for size in (2, 4, 3, 9)]
    by_shape = rt.autotune(candidates)(shift)
    assert [tunes(by_shape, size) for size in (8, 8, 16, 8)] == [True, False, True, False]
    assert tunes(by_shape, 8, "f4")
    assert not tunes(rt.autotune(candidates)(shift), 16)
    assert tunes(rt.autotune(candidates[:2])(shift), 16)

    once = rt.autotune(candidates, key=lambda x, out: len(x) > 100)(shift)
    assert [tunes(once, size) for size in (8, 6, 9, 12, 200)] == [True, False, True, False, True]
    assert [once.choice(n, np.ones(n), np.ones(n))["group_size"] for n in (8, 6, 9)] == [4, 2, 9]


def test_results_that_differ_and_exceptions_leave_the_arguments_alone():
    @rt.kernel
    def mark(item, out, scratch, n):
        i = item.get_global_id(0)
        out[i + n * (item.get_local_range(0) == 4)] = 1
        scratch[i] = item.get_local_id(0)

    out, scratch = np.zeros(8), np.zeros(8, int)
    with pytest.raises(rt.LaunchError, match=r"'scratch' differs between group_size=4 and gr"):
        rt.autotune({"group_size": [2, 4]})(mark)[8](out, scratch, 0)
    tuned = rt.autotune({"group_size": [2, 4]}, ignore="scratch", key="n")(mark)
    with pytest.raises(IndexError) as raised:
        tuned[8](out, scratch, 1)
    assert raised.value.__notes__[-1] == "autotune was trying group_size=4"
    assert not out.any() and not scratch.any()
    tuned[8](out, scratch, 0)
    assert out.all()


def test_a_capture_needs_the_choice_and_a_print_comes_once(capsys):
    tuned = rt.autotune({"step": [1], "group_size": [2, 4]})(shift)
    x, out = np.ones(4), np.zeros(4)
    with pytest.raises(rt.CaptureError, match="call its method choice"), rt.capture():
        tuned[lambda chosen: rt.NdRange(4, chosen["group_size"])](x, out)
    tuned.choice(4, x, out)
    with rt.capture():
        tuned[4](x, out)

    @rt.autotune({"group_size": [1, 2]})
    @rt.kernel
    def show(item, x):
        if item.get_global_id(0) == 0:
            print(x[0])

    show[2](x)
    assert capsys.readouterr().out == "1.0\n"


def test_floats_may_differ_by_rounding_alone():
    x = np.array([1e4, 0, np.nan, np.inf], "f4")
    assert first_difference(x + np.float32(1e-3), x, None) is None
    assert first_difference(x + np.float32(1e-3), x, 0).startswith("at [0]")
    for position in range(4):
        changed = np.where(np.arange(4) == position, np.float32(-50), x)
        assert first_difference(changed, x, None).startswith(f"at [{position}]: -50.0 against")


def test_mistakes_are_named():
    x = np.ones(6)
    tuned = rt.autotune({"group_size": [4, 5], "step": [1]})(shift)
    for mistake, text in [
        (lambda: rt.autotune(shift), "needs what to try"),
        (lambda: rt.autotune({"step": 4}), "'step' needs a list"),
        (lambda: rt.autotune({"step": []}), "nothing to try"),
        (lambda: rt.autotune({"step": range(10**12)}), "at most 1024"),
        (lambda: rt.autotune([{"step": 1}, {}]), "the same names"),
        (lambda: rt.autotune({"x": [1]})(shift), "cannot set 'x'"),
        (lambda: rt.autotune({"step": [1]})(shift.py_func), "write it above @kernel"),
        (lambda: rt.autotune({"step": [1]}, key=["n"])(shift), "key names 'n'"),
        (lambda: tuned[8](x, x, 1), r"takes \(x, out\), since autotune sets step"),
        (lambda: tuned[8, 4](x, x), "give only the global size"),
        (lambda: tuned[6](x, x), r"no candidate of autotune fits\n  group_size=4, step=1: the lo"),
    ]:
        with pytest.raises(rt.LaunchError, match=text):
            mistake()
