"""datetime64 and timedelta64, against NumPy."""

import numpy as np
import pytest

import numba_rt as rt

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EPOCH = np.datetime64("2000-01-01T12")
HOLIDAYS = np.array(["2020-01-01", "NaT"], "M8[D]")


def test_the_days_between_two_arrays(anywhere):
    @rt.kernel
    def kernel(item, start, end, out):
        i = item.get_id(0)
        out[i] = end[i] - start[i]

    start = np.array(["2020-01-01", "2021-03-04", "NaT"], "M8[D]")
    end = np.array(["2020-02-01", "2021-03-01", "2021-03-01"], "M8[D]")
    out = np.zeros(3, "m8[D]")
    anywhere(kernel, rt.Range(3), start, end, out)
    np.testing.assert_array_equal(out, end - start)


ARITHMETIC = """
day - second; day + span; span + second; day - hours; day + 1; hours + span; span - 3; -span; +span
abs(span); span * n; n * span; span * x; x * span; span / n; span // n; span / x; span // 2.5
span / hours; span // hours; span % hours; divmod(span, hours)[0]; divmod(hours, span)[1]
day < second; day <= second; day > second; day >= second; day == day; day != day; span > 0
np.isnat(day); np.isfinite(span); np.sign(span); np.minimum(day, second); np.maximum(span, hours)
np.fmin(span, hours); np.fmax(day, second); bool(span); not span; min(span, -span)
max(span, -span, span * 2); second - EPOCH; day == HOLIDAYS[0]; second + step; second < deadline
"""
UNITS = """
month + span; month - day; month < second; second.astype('M8[D]'); second.astype('M8[M]')
day.astype('M8[Y]'); day.astype('M8[W]'); month.astype('M8[s]'); month.astype('M8[Y]')
month.astype('M8[W]'); span.astype('m8[h]'); hours.astype('m8[M]'); span.astype(np.float64)
np.datetime64(second, 'h'); np.timedelta64(int(n), 'm') + span; np.datetime64(int(n), 'Y') + hours
day - np.datetime64('2020-02'); span / np.timedelta64(1, 'h'); span + np.timedelta64('NaT')
np.datetime64('NaT', 's'); day.astype(int) % 7; month + np.timedelta64(1, 'Y'); day.astype('M8')
"""


@pytest.mark.parametrize("texts", [ARITHMETIC, UNITS], ids=["arithmetic", "units"])
def test_expressions_have_numpys_values_and_units(launch, texts):
    rng, count = np.random.default_rng(0), 403

    def drawn(dtype, limit):
        values = rng.integers(-limit, limit, count).astype(dtype)
        values[rng.random(count) < 0.1] = 0
        values[rng.random(count) < 0.1] = "NaT" if values.dtype.kind in "mM" else 1
        return values

    arrays = {
        "day": drawn("M8[D]", 10**6),
        "second": drawn("M8[s]", 10**11),
        "month": drawn("M8[M]", 10**5),
        "span": drawn("m8[s]", 10**6),
        "hours": drawn("m8[h]", 2000),
        "n": drawn("i8", 9),
        "x": drawn("f8", 99) / 7,
    }
    texts = [text.strip() for line in texts.split("\n") for text in line.split(";") if text]
    lines = [f"{name} = all_{name}[i]" for name in arrays]
    lines += [f"out[{row}, i] = np.float64({text})" for row, text in enumerate(texts)]
    head = f"def kernel(item, {', '.join(f'all_{name}' for name in arrays)}, step, deadline, out):"
    exec("\n    ".join([head, "i = item.get_id(0)", *lines]), names := dict(globals()))

    args = (*arrays.values(), np.timedelta64(90, "m"), np.datetime64("1999-12-31"))
    got, wanted = np.zeros((2, len(texts), count))
    launch(rt.kernel(names["kernel"]), count, *args, got)
    rt.kernel_api.call_kernel(names["kernel"], rt.Range(count), *args, wanted)
    for text, ours, numpys in zip(texts, got, wanted, strict=True):
        np.testing.assert_array_equal(ours, numpys, text)


def test_stores_variables_views_and_records(anywhere, capsys):
    @rt.kernel
    def kernel(item, tile, times, gaps, report):
        i = item.get_global_id(0)
        total = 0
        for k in range(gaps.shape[1]):
            total += gaps[i, k]
        own = rt.PrivateArray(1, "m8[m]")
        own[0] = total
        tile[0] = times[i].max()
        report[i].day, report[i].total, report[i].sum = tile[0], own[0], gaps[i].sum()
        times[i] += gaps[i]
        if i == 0:
            print(tile[0], total, np.timedelta64("NaT"))

    rng = np.random.default_rng(1)
    times = rng.integers(-(10**9), 10**9, (3, 5)).astype("M8[s]")
    gaps = rng.integers(-999, 999, (3, 5)).astype("m8[h]")
    gaps[2, 1] = times[1, 2] = "NaT"
    report = np.zeros(3, [("day", "M8[D]"), ("total", "m8[s]"), ("sum", "m8[h]")])
    latest, later = times.max(axis=1), times + gaps
    anywhere(kernel, rt.NdRange(3, 1), rt.LocalAccessor(1, "M8[s]"), times, gaps, report)
    np.testing.assert_array_equal(report["day"], latest.astype("M8[D]"))
    np.testing.assert_array_equal(report["total"], gaps.sum(axis=1))
    np.testing.assert_array_equal(report["sum"], gaps.sum(axis=1))
    np.testing.assert_array_equal(times, later)
    assert capsys.readouterr().out == f"{latest[0]} {gaps[0].sum()} NaT\n"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a[0] + a[0]", "NumPy refuses this too"),
        ("a[0] + np.timedelta64(1, 'M')", "NumPy refuses this too"),
        ("np.datetime64('soon')", "NumPy refuses this too"),
        ("np.datetime64('now')", "pass the time as an argument"),
        ("a[0] if a[0] else a[1]", "neither true nor false"),
        ("np.datetime64(1, '10s')", "a multiple"),
        ("a[1] - a[0]", "timedelta64"),
    ],
)
def test_what_is_refused(text, reason):
    exec(f"def kernel(item, a):\n    a[0] = {text}", names := {"np": np})
    with pytest.raises(rt.CompileError, match=reason):
        rt.kernel(names["kernel"])[1](np.zeros(2, "M8[D]"))
