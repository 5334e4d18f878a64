import gc
import io
import re
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt
from numba_rt.algorithms import progress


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
    rt.stream_tiles(blur, x, weights, out, reads=x, writes=out, budget=budget, halo=2)
    after = pool.statistics()
    # Nothing has left the pool, so this is all that was ever taken from the device.
    assert budget // 2 < after.cached_bytes <= budget and after.used_bytes == before.used_bytes
    assert_array_equal(out[2:-2], 2 * x[:-4] + 3 * x[4:])
    assert (out[:2] == -1).all() and (out[-2:] == -1).all()


@pytest.mark.parametrize("rows", [0, 1, 4, 5, 6, 7, 23])
@pytest.mark.parametrize("budget", [18_000, 22_000, 1e9])
def test_every_way_that_tiles_can_end(device, rows, budget):
    x, expected = np.arange(rows * 160).reshape(rows, 160)[::-1, ::2], np.zeros((rows, 80), int)
    out = np.zeros_like(expected, order="F")
    blur[rt.Range(x.shape)](x, (2, 3), expected)
    rt.stream_tiles(
        blur,
        x,
        (2, 3),
        out,
        reads=(x,),
        writes=[out],
        budget=budget,
        halo=2,
        queue=rt.Queue(device),
    )
    assert_array_equal(out, expected)


def test_in_place_with_the_first_rows_number(device):
    x = np.ones(10_000, int)
    rt.stream_tiles(number, x, 2, writes=x, budget=4096, offset="first", device=device)
    assert_array_equal(x, 1 + 2 * np.arange(10_000))


def test_an_exception_in_a_tile(device):
    @rt.kernel
    def check(item, x):
        if x[item.get_id(0)] == 5000:
            raise LookupError("found")

    x = np.arange(10_000)
    with pytest.raises(LookupError, match=r"found in kernel check on the tile from row \d+"):
        rt.stream_tiles(check, x, writes=x, budget=4096, device=device)
    rt.ones(1, device=device).to_numpy()
    rt.asarray(x).queue.wait()


def test_refusals_come_before_any_write(device):
    x, out = np.ones((100, 100)), np.zeros((100, 100))
    short, mirror = x[1:], out[::-1]
    for args, options, words in (
        ((x, (1, 1), out), {"budget": 15_000}, r"budget is 15000 bytes, .* 6 rows.* need 21600"),
        ((short, (1, 1), out), {"reads": short}, r"shapes \(100, 100\) and \(99, 100\)"),
        ((mirror, (1, 1), out), {"reads": mirror}, "overlaps"),
        ((x, (1, 1), x), {}, "name NumPy arrays among the arguments"),
        ((x, x[0], out), {}, r"shape \(100,\) is in a tuple, or in neither"),
        ((x, (x, x), out), {}, "is in a tuple"),
        ((x, (1, 1), out), {"halo": -1}, "must not be negative"),
        ((x, (1, 1), out), {"ndim": 3}, "ndim is 3"),
    ):
        usual = {"reads": x, "writes": out, "budget": 10**6, "halo": 2, "device": device}
        with pytest.raises(rt.LaunchError, match=words):
            rt.stream_tiles(blur, *args, **usual | options)
    with pytest.raises(rt.CompileError, match="read-only"):
        rt.stream_tiles(blur, x, (1, 1), out, reads=out, writes=x, budget=10**6, device=device)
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
    rt.stream_tiles(number, x, 1, 0, writes=x, budget=4500, device="host", progress=asked)
    assert bool(re.search(r"\rnumber: 100%.* 4/4 .*tile.*\n$", text.getvalue())) is shown
    assert bool(text.getvalue()) is shown


def test_tqdm_comes_only_for_a_bar_and_leaves_the_process_as_it_was(python):
    script = """
        import multiprocessing, sys, threading, numpy as np, numba_rt as rt

        @rt.kernel
        def k(item, x):
            x[item.get_id(0)] = 1

        x = np.zeros(1000)
        for asked in (None, False, True):
            rt.stream_tiles(k, x, writes=x, budget=4500, device="host", progress=asked)
            assert ("tqdm" in sys.modules) is bool(asked)
        assert threading.active_count() == 1
        multiprocessing.set_start_method("spawn")
    """
    assert "4/4" in python(script).stderr


def test_a_sum_of_all_tiles_unless_a_halo_would_count_twice(device):
    @rt.kernel
    def add_up(item, x, total):
        rt.AtomicRef(total, 0).fetch_add(x[item.get_id(0)])

    x, total = np.arange(5000), rt.zeros(1, int, device=device)
    rt.stream_tiles(add_up, x, total, reads=x, budget=4096)
    assert int(total[0]) == x.sum()
    with pytest.raises(rt.CompileError, match="read-only"):
        rt.stream_tiles(add_up, x, total, reads=x, budget=4096, halo=1)


def test_a_halo_never_reaches_rows_that_were_written_back(device):
    @rt.kernel
    def gather(item, x):
        i = item.get_id(0)
        x[i, 1] = x[i, 1] + x[max(i - 14, 0), 0]

    for budget in (1550, 1600, 2000):
        x = np.arange(600).reshape(300, 2)
        expected = x[:, 1] + x[np.maximum(np.arange(300) - 14, 0), 0]
        rt.stream_tiles(gather, x, writes=x, ndim=1, halo=14, budget=budget, device=device)
        assert_array_equal(x[:, 1], expected)
    with pytest.raises(rt.LaunchError, match="two tiles of 42 rows"):
        rt.stream_tiles(gather, x, writes=x, ndim=1, halo=14, budget=1100, device=device)
