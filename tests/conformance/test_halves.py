"""float16 and bfloat16, against NumPy and ml_dtypes."""

import math

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

import numba_rt as rt

both = pytest.mark.parametrize("half", [np.float16, bfloat16])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every(half):
    return np.arange(2**16, dtype=np.uint16).view(half)


def assert_same_bits(got, wanted, what=""):
    """Of a NaN, only the sign counts."""
    assert got.dtype == wanted.dtype
    np.testing.assert_array_equal(np.signbit(got), np.signbit(wanted), what)
    np.testing.assert_array_equal(got.astype(float), wanted.astype(float), what)


def near_ties(half, wide):
    """Each half, each point midway between two, and the numbers next to those."""
    values = np.unique(np.abs(every(half).astype(float)))[:-2]
    values = np.append(values, 2 * values[-1] - values[-2])  # the first that overflows
    points = np.concatenate([values, (values[1:] + values[:-1]) / 2]).astype(wide)
    limits = np.finfo(wide)
    ends = np.array([np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal], wide)
    low_nan = (ends[:1].view(f"u{ends.itemsize}") + 1).view(wide)
    near = [np.nextafter(points, wide(goal)) for goal in (0, np.inf)]
    positive = np.concatenate([points, *near, ends, low_nan])
    return np.concatenate([positive, -positive])


@rt.kernel
def convert(item, sources, targets):
    i = item.get_id(0)
    if i < len(sources[0]):
        targets[0][i] = sources[0][i]
    if i < len(sources[1]):
        targets[1][i] = sources[1][i]
    if i < len(sources[2]):
        targets[2][i] = sources[2][i]
    if i < len(sources[3]):
        targets[3][i] = sources[3][i]


def check_conversions(device, *pairs):
    sources = tuple(rt.to_device(values, device=device) for values, _ in pairs)
    targets = tuple(rt.empty(len(values), dtype, device=device) for values, dtype in pairs)
    convert[max(map(len, sources))](sources, targets)
    for (values, dtype), target in zip(pairs, targets, strict=True):
        assert_same_bits(target.to_numpy(), values.astype(dtype), f"from {values.dtype}")


@both
def test_every_value_converts_both_ways(device, half):
    widening = [(every(half), wide) for wide in (np.float32, np.float64)]
    narrowing = [(near_ties(half, wide), half) for wide in (np.float32, np.float64)]
    check_conversions(device, *widening, *narrowing)


@both
def test_integers_and_the_other_half_round_once(device, half):
    ties = [(tie << shift) + off for tie in (257, 259) for shift in range(54) for off in (-1, 0, 1)]
    signed = np.array([*range(-70_000, 70_000), *ties, *(-tie for tie in ties), -(2**63)])
    other = every(bfloat16 if half is np.float16 else np.float16)
    other = other[~np.isnan(other)]
    check_conversions(
        device, *((signed.astype(t), half) for t in ("i8", "u8", "i4")), (other, half)
    )


EXACT = """
a + b; a - b; a * b; a / b; a // b; a % b; -a; +a; abs(a); a * b + a; a * 0.1; 1 / a; a + 2049
a * scale; a + single; a + double; a + small; a + short; a * True; a == 0.1; a < b; a >= b; a != b
not a; bool(a); np.sqrt(a); np.floor(a); np.rint(a); np.sign(a); np.maximum(a, b); np.fmin(a, b)
np.copysign(a, b); np.isnan(a); np.isfinite(a); np.signbit(a); np.square(a); np.reciprocal(a)
np.nextafter(a, b); np.spacing(a); np.fmod(a, b); np.ldexp(a, small); np.round(a, 1); a ** 2
divmod(a, b)[1]; half(double); half(0.1) * a; np.float32(a) * b; float(a) * 0.1; math.fabs(a) * 0.1
math.isinf(a); a.astype(np.float32) * b; single.astype(half); a if a > b else b; a * TENTH
a * TABLE[1]; np.logical_and(a, b); max(a, b, -a); min(a, single); abs(a + 1j) > 0; np.add(a, 0.1)
np.round(a); a in (0.1, 1.0); 0.1 in x[i : i + 1]; np.isclose(a, 0.1); x.dtype == np.float16
"""
ROUNDED = """
np.exp(a); np.log(a); np.tanh(a); np.sin(a); np.hypot(a, b); abs(a) ** b; np.arctan2(a, b)
half(math.erf(a)); np.cbrt(a); np.log1p(a); np.radians(a)
"""


def results_of(texts, half, launch):
    """For each expression: its text, the kernel's values and those of NumPy's scalars."""
    texts = [text.strip() for line in texts.split("\n") for text in line.split(";") if text]
    lines = [f"out[{row}, i] = {text}" for row, text in enumerate(texts)]
    reading = "a, b, single, double, small, short = x[i], y[i], f4[i], f8[i], i1[i], i2[i]"
    head = "def kernel(item, x, y, f4, f8, i1, i2, scale, out):"
    names = {"np": np, "math": math, "half": half, "TENTH": half(0.1)}
    names["TABLE"] = np.array([1, 0.3], half)
    exec("\n    ".join([head, "i = item.get_id(0)", reading, *lines]), names)

    rng = np.random.default_rng(0)
    limits = finfo(half)
    edges = [0, -0.0, 1, -1, 0.1, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
    pairs = np.array(np.meshgrid(edges, edges)).reshape(2, -1)
    x, y = np.concatenate([pairs, rng.normal(0, 9, (2, 199))], axis=1).astype(half)
    wide = rng.normal(0, 9, len(x))
    args = (x, y, *(wide.astype(dtype) for dtype in ("f4", "f8", "i1", "i2")), 0.3)
    got, wanted = np.zeros((2, len(texts), len(x)))
    launch(rt.kernel(names["kernel"]), len(x), *args, got)
    rt.kernel_api.call_kernel(names["kernel"], rt.Range(len(x)), *args, wanted)
    return zip(texts, got, wanted, strict=True)


@both
def test_arithmetic_has_numpys_bits(launch, half):
    for text, got, wanted in results_of(EXACT, half, launch):
        np.testing.assert_array_equal(got, wanted, text)


def test_functions_are_within_a_last_place(launch):
    half = np.float16
    limits = finfo(half)
    for text, got, wanted in results_of(ROUNDED, half, launch):
        tolerances = {"rtol": float(limits.eps), "atol": float(limits.smallest_subnormal)}
        np.testing.assert_allclose(got, wanted, **tolerances, err_msg=text)


def test_an_int64_element_is_not_rounded_to_a_half(launch):
    @rt.kernel
    def kernel(item, x, counts, out):
        i = item.get_id(0)
        out[0, i] = x[i] * counts[i]
        out[1, i] = np.add(counts[i] + 1, x[i])
        out[2, i] = x[i] == counts[i]
        out[3, i] = x[i] * int(counts[i])
        out[4, i : i + 1] = x[i : i + 1] / counts[i]

    x, counts = np.array([0.5, 2048], "f2"), np.array([100_000, 2049])
    out = launch(kernel, 2, x, counts, np.zeros((5, 2)))
    wanted = [x * counts, counts + 1 + x, x == counts, [np.inf] * 2, x / counts.astype("f4")]
    np.testing.assert_array_equal(out, wanted)


def test_small_arrays_of_halves(anywhere):
    @rt.kernel
    def kernel(item, points, out):
        i = item.get_id(0)
        step = (points[i] - points[0]) * 0.1 + np.ones(3, points.dtype)
        out[i] = np.where(step > 1, np.sqrt(step), -step) / np.dot(step, step)

    points = np.random.default_rng(6).normal(0, 3, (9, 3)).astype("f2")
    steps = (points - points[0]) * 0.1 + 1
    lengths = (steps.astype("f4") ** 2).sum(axis=1, keepdims=True).astype("f2")
    out = anywhere(kernel, rt.Range(9), points, np.zeros_like(points))
    assert_same_bits(out, np.where(steps > 1, np.sqrt(steps), -steps) / lengths)


@rt.device_func
def lerp(a, b, t):
    return a + (b - a) * t


def test_variables_helpers_and_private_arrays(anywhere):
    half = np.float16

    @rt.kernel
    def kernel(item, rows, step, out):
        i = item.get_id(0)
        own = rt.PrivateArray(2, half, fill_zeros=True)
        total, wide = 0.0, np.float32(0)
        for x in rows[i]:
            total += x
            wide += x
            own[1] += lerp(x, step, 0.3)
        out[i] = total, wide, own[1], rows[i].max(), max(rows[i, 0], 0.5), np.argmin(rows[i])

    rows = np.random.default_rng(1).normal(1, 1, (19, 50)).astype(half)
    out = np.zeros((19, 6))
    anywhere(kernel, rt.Range(19), rows, half(0.7), out)
    columns = [
        np.add.accumulate(rows, axis=1)[:, -1],
        np.add.accumulate(rows.astype("f4"), axis=1)[:, -1],
        np.add.accumulate(lerp(rows, half(0.7), half(0.3)), axis=1)[:, -1],
        rows.max(axis=1),
        np.maximum(rows[:, 0], half(0.5)),
        rows.argmin(axis=1),
    ]
    np.testing.assert_array_equal(out.T, [column.astype(float) for column in columns])


def test_views_are_summed_in_float32_and_updated_in_halves(launch):
    half = bfloat16

    @rt.kernel
    def kernel(item, rows, others, out):
        i = item.get_id(0)
        out[i] = rows[i].sum(), rows[i].mean(), np.var(rows[i])
        rows[i] *= 0.1
        rows[i] += others[i]

    rows, others = np.random.default_rng(2).integers(0, 9, (2, 3, 4096)).astype(half)
    out, exact, updated = np.zeros((3, 3)), rows.astype(float), rows * half(0.1) + others
    launch(kernel, 3, rows, others, out)
    wanted = np.array([exact.sum(axis=1), exact.mean(axis=1), exact.var(axis=1)]).astype(half)
    np.testing.assert_array_equal(out.T, wanted.astype(float))
    assert_same_bits(rows, updated)


def test_local_memory_and_collectives(anywhere):
    half = bfloat16

    @rt.kernel
    def kernel(item, tile, x, out):
        group, i = item.get_group(), item.get_global_id(0)
        start = 24 * group.get_group_id(0)
        rt.group_copy(group, tile, x[start : start + 24]).wait()
        out[0, i] = tile[-1 - item.get_local_id(0)]
        out[1, i] = rt.reduce_over_group(group, x[i])
        out[2, i] = rt.exclusive_scan_over_group(group, x[i], rt.minimum)
        out[3, i] = rt.group_broadcast(group, x[i], 5)

    x = (np.random.default_rng(3).integers(-9, 9, (2, 24)) / 4).astype(half)
    out = np.zeros((4, 48), half)
    anywhere(kernel, rt.NdRange(48, 24), rt.LocalAccessor(24, half), x.ravel(), out)
    wide = x.astype(float)
    least = np.minimum.accumulate(np.insert(wide[:, :-1], 0, np.inf, axis=1), axis=1)
    wanted = np.broadcast_arrays(wide[:, ::-1], wide.sum(axis=1)[:, None], least, wide[:, 5:6])
    np.testing.assert_array_equal(out.astype(float), np.reshape(wanted, (4, 48)))


def test_records_and_print(launch, capsys):
    @rt.kernel
    def kernel(item, points):
        point = points[item.get_id(0)]
        point.weight = point.at[0] * point.at[1]
        print(point.at[0], point.weight, (point.at[1], 1))

    points = np.zeros(1, [("tag", "u1"), ("at", "f2", 2), ("weight", bfloat16)])
    points["at"] = 0.1, 3.3
    launch(kernel, 1, points)
    weight = bfloat16(np.float16(0.1) * np.float16(3.3))
    assert points["weight"][0] == weight
    assert capsys.readouterr().out == f"0.1 {weight!s} (3.3, 1)\n"


@both
def test_atomics(anywhere, half):
    """Neighbours share a word, and every partial sum is exact."""

    @rt.kernel
    def kernel(item, bins, tickets, cells):
        i = item.get_id(0)
        tickets[i] = rt.AtomicRef(cells, (0, bins[i])).fetch_add(1)
        rt.AtomicRef(cells, (1, bins[i])).fetch_sub(0.5)
        rt.AtomicRef(cells, (2, bins[i])).fetch_max(i)
        rt.AtomicRef(cells, (3, bins[i])).fetch_min(-i)
        rt.AtomicRef(cells, (4, bins[i])).store(bins[i])

    bins = np.random.default_rng(4).integers(0, 5, 1000)
    tickets, cells = np.zeros(1000), np.zeros((5, 5), half)
    anywhere(kernel, rt.Range(1000), bins, tickets, cells)
    for k, count in enumerate(np.bincount(bins)):
        last = np.flatnonzero(bins == k)[-1]
        assert sorted(tickets[bins == k]) == list(range(count))
        assert_same_bits(cells[:, k], np.array([count, -count / 2, last, -last, k]).astype(half))
