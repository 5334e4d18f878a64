"""Small arrays in prange loops, and reductions into arrays."""

import numpy as np
import pytest

import numba_rt as rt


@rt.dpjit
def edges_and_steps(points, edges, out):
    for e in rt.prange(len(edges)):
        d = points[edges[e, 0]] - points[edges[e, 1]]
        for _ in range(e % 3):
            d = d * 0.5 + 0.25 * e  # which stays float32
        out[e] = d[0] * d[-1] + sum(x for x in d)


def test_a_body_follows_the_extent_and_the_dtype_of_its_rows(like_numpy):
    edges = np.array([[0, 1], [3, 1], [2, 0]])
    for extent in (2, 5):
        points = np.arange(4 * extent, dtype="f4").reshape(4, -1) ** 2
        like_numpy(edges_and_steps, points, edges, np.zeros(3))


@rt.dpjit
def totals(rows, total, counts, best):
    number = 0
    for i in rt.prange(len(rows)):
        total += rows[i]
        if rows[i, 0] % 3:
            number += 1
            counts -= np.outer(rows[i, :2], rows[i, :2] % 2)
        best = np.maximum(best, rows[i] % 1000 / 2)
    return number, best


def test_a_loop_reduces_into_arrays(like_numpy):
    for count in (1000, 17, 1):
        rows = np.arange(3 * count).reshape(count, 3) + 1
        like_numpy(totals, rows, np.arange(3), np.ones((2, 2), "i4"), np.array([0, 600, -1]))


def test_a_total_may_be_long_and_the_loop_empty(like_numpy):
    @rt.dpjit
    def f(rows, total):
        for i in rt.prange(len(rows)):
            total += rows[i] * 2
        return total

    for shape in ((40, 100_000), (0, 100_000)):
        like_numpy(f, np.random.default_rng(0).random(shape), np.ones(shape[1]))


def test_a_number_cannot_accumulate_arrays(device):
    @rt.dpjit
    def f(rows):
        total = 0.0
        for i in rt.prange(len(rows)):
            total += rows[i]
        return total

    with pytest.raises(rt.CompileError, match="'total' must start with the shape"):
        f(rt.ones((2, 3), device=device))


def test_flat_and_reshaped_views(like_numpy):
    @rt.dpjit
    def f(a, out):
        cells = a.flat
        for i in rt.prange(a.size):
            cells[i] += 100
        for i in rt.prange(len(a)):
            out[i] = a[i, :, :].reshape(6)[4]

    like_numpy(f, np.arange(24).reshape(4, 2, 3), np.zeros(4))
