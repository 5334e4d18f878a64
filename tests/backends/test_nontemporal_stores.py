"""Large launches on the host write past the caches, with the same results."""

import platform

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt
from numba_rt.backends.host import nontemporal_stores
from numba_rt.backends.host.vectorise import planning

HAS_BYPASSING_STORES = platform.machine() == "x86_64"


def doubled(item, x, out):
    out[item.get_id(0)] = x[item.get_id(0)] + x[item.get_id(0)]


def guarded(item, x, out):
    i = item.get_id(0)
    if 3 <= i < out.size - 70:
        out[i] = x[i - 3]


def as_grid(item, x, out):
    out[item.get_id(0), item.get_id(1)] = x[item.get_id(1)] + item.get_id(0)


def updating(item, x, out):
    out[item.get_id(0)] += x[item.get_id(0)]


def choosing(item, x, out):
    if x[item.get_id(0)] > 0:
        out[item.get_id(0)] = 1


def publishing(item, x, out):
    out[item.get_id(0)] = 1
    rt.AtomicRef(x, 0, memory_order=rt.MemoryOrder.RELEASE).fetch_add(1)


@pytest.mark.skipif(not HAS_BYPASSING_STORES, reason="only x86-64 has these stores")
@pytest.mark.parametrize("function", [doubled, guarded, updating, choosing, publishing])
def test_only_plain_writes_skip_the_caches_and_a_fence_follows(function):
    x = np.ones(4, "i4")
    assembly = rt.kernel(function).compile_for(4, x, x.copy()).stages["assembly"]
    assert ("movnt" in assembly) == ("sfence" in assembly) == (function in (doubled, guarded))


def test_a_large_launch():
    x, out = np.arange(9_000_001, dtype="i4"), rt.zeros(9_000_001, "i4", device="host")
    rt.kernel(doubled)[x.size](x, out)
    assert_array_equal(out.to_numpy(), 2 * x)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_every_alignment_and_direction(dtype, monkeypatch):
    monkeypatch.setattr(nontemporal_stores, "_LEAST_BYTES", 0)
    kernels, n = [rt.kernel(f) for f in (doubled, guarded, as_grid)], 640
    x = np.random.default_rng(0).integers(1, 100, n).astype(dtype)
    assembly = kernels[0].compile_for(n, x, x.copy()).stages["assembly"]
    assert ("movnt" in assembly) == HAS_BYPASSING_STORES
    for start in range(65):
        for step in (1, -1, 2):
            got, expected = np.zeros((2, 9 * n), dtype)
            views = (each[start:][: 4 * n * abs(step)][::step] for each in (got, expected))
            out, wanted = (view.reshape(4, n) for view in views)
            kernels[0][n](x, out[0])
            kernels[1][n](x, out[1])
            rt.call_kernel(kernels[2], (2, n), x, out[2:])
            wanted[0], wanted[1, 3:-70], wanted[2:] = 2 * x, x[:-73], [x, x + 1]
            assert_array_equal(got, expected)


def test_a_gang_of_eight_bytes_stores_as_usual(monkeypatch):
    """Only every other one would be aligned, and skip the caches."""

    def positive(item, x, out):
        out[item.get_id(0)] = x[item.get_id(0)] > 0

    monkeypatch.setattr(planning, "natural_width", lambda functions: 8)
    compiled = rt.kernel(positive).compile_for(4, np.ones(4), np.ones(4, bool))
    assert "movnt" not in compiled.stages["assembly"]
