import gc
import io
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt
from numba_rt.transfer import progress


@rt.kernel
def blur(item, x, weights, out):
    i, j = item.get_id(0), item.get_id(1)
    if 2 <= i < len(x) - 2:
        out[i, j] = weights[0] * x[i - 2, j] + weights[1] * x[i + 2, j]


@rt.kernel
def number(item, x, scale, first):
    i = item.get_id(0)
    x[i] += scale * (first + i)


def test_ten_times_the_budget_stays_within_it(device, tmp_path):
    x = np.memmap(tmp_path / "a file", "i4", "w+", shape=(1280, 1024))
    x[...] = np.random.default_rng(0).integers(1000, size=x.shape)
    out, weights = np.full(x.shape, -1, "i8"), rt.to_device([2, 3], device=device)
    budget, pool = x.nbytes // 10, device.memory_pool
    gc.collect()
    pool.clear()
    before = pool.statistics()
    rt.stream(blur, x, weights, out, out=out, budget=budget, halo=2, device=device)
    after = pool.statistics()
    # Nothing has left the pool, so this is all that was ever taken from the device.
    assert budget // 2 < after.cached_bytes <= budget and after.used_bytes == before.used_bytes
    assert_array_equal(out[2:-2], 2 * x[:-4] + 3 * x[4:])
    assert (out[:2] == -1).all() and (out[-2:] == -1).all()


@pytest.mark.parametrize("rows", [0, 1, 4, 5, 6, 7, 23])
@pytest.mark.parametrize("budget", [15_000, 22_000, 1e9])
def test_every_way_that_tiles_can_end(device, rows, budget):
    x, expected = np.arange(rows * 160).reshape(rows, 160)[::-1, ::2], np.zeros((rows, 80), int)
    out = np.zeros_like(expected, order="F")
    blur[rt.Range(x.shape)](x, (2, 3), expected)
    rt.stream(blur, x, (2, 3), out, out=[out], budget=budget, halo=2, queue=rt.Queue(device))
    assert_array_equal(out, expected)


def test_in_place_with_the_first_rows_number(device):
    x = np.ones(10_000, int)
    rt.stream(number, x, 2, out=x, budget=4096, offset="first", device=device)
    assert_array_equal(x, 1 + 2 * np.arange(10_000))


def test_an_exception_in_a_tile(device):
    @rt.kernel
    def check(item, x):
        if x[item.get_id(0)] == 5000:
            raise LookupError("found")

    x = np.arange(10_000)
    with pytest.raises(LookupError, match="found"):
        rt.stream(check, x, out=x, budget=4096, device=device)
    rt.ones(1, device=device).to_numpy()
    rt.asarray(x).queue.wait()


def test_refusals_come_before_any_write(device):
    x, out = np.ones((100, 100)), np.zeros((100, 100))
    for args, options, words in (
        ((x, (1, 1), out), {"budget": 15_000}, r"budget is 15000 bytes, .* 5 rows .* need 18000"),
        ((x[1:], (1, 1), out), {}, r"out has the shape \(100, 100\) but an argument \(99, 100\)"),
        ((out[::-1], (1, 1), out), {}, "overlaps"),
        ((x, (1, 1), x), {}, "out must be one or more of the NumPy arrays"),
        ((x, (1, 1), out), {"halo": -1}, "must not be negative"),
        ((x, (1, 1), out), {"ndim": 3}, "ndim is 3"),
    ):
        with pytest.raises(rt.LaunchError, match=words):
            rt.stream(
                blur, *args, **{"out": out, "budget": 10**6, "halo": 2, "device": device} | options
            )
    with pytest.raises(rt.CompileError, match="read-only"):
        rt.stream(blur, x, (1, 1), out, out=x, budget=10**6, device=device)
    assert not out.any() and x.all()


@pytest.mark.parametrize(
    ("is_terminal", "is_long", "asked", "shown"),
    [
        (1, 1, None, True),
        (1, 0, None, False),
        (0, 1, None, False),
        (1, 1, False, False),
        (0, 0, True, True),
    ],
)
def test_the_progress_bar(monkeypatch, is_terminal, is_long, asked, shown):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0 if is_long else 1e9)
    monkeypatch.setattr(sys, "stderr", text := io.StringIO())
    text.isatty = lambda: is_terminal
    x = np.zeros(1000)
    rt.stream(number, x, 1, 0, out=x, budget=4500, device="host", progress=asked)
    assert (f"\rnumber [{'#' * 30}] 4/4 tiles" in text.getvalue()) is shown
    assert bool(text.getvalue()) is shown
