"""Operators and NumPy's functions on views and small arrays: values, shapes and dtypes."""

import functools
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import numba_rt as rt

ITEMS = 5
WEIGHTS = np.array([0.25, 0.5, 0.25])
NAMES = "u v m single ints small z long".split()

# `u` and `v` have 3 elements, `m` 3 by 3, and `long` 150. Each is a view of an argument.
GROUPS = {
    "operators": """
        u + v; -u * 2 - v / 3; u ** 2 + abs(v) ** 0.5; 2.0 ** u; u // 0.3 + v % 0.7; m * u
        m - u[:, None]; u[:1] + v; u < v; (u > 0) & ~(v > 0); u * WEIGHTS; u + (1, 2.5, 3)
        ints << 2 | 1; ints / 2; single * 0.1 + 1; single * i; single + u; single * ints; ints * 0.5
        small + 1; small * small; small < 300; z * z.conj() + u; np.abs(z); np.exp(single)
        np.arctan2(u, v); np.maximum(u, 0); np.where(u > v, single, 0.0); np.where(u > 0, 1, ints)
        np.clip(u, -0.5, v); ints.clip(max=2); np.clip(u[0], 0, 1); np.round(u * 10); np.round(u, 1)
        (u * 9).astype(np.int32); np.isclose(u, u + 1e-9); np.sqrt(small); u.astype("f2") * 3
    """,
    "creation": """
        np.zeros(3); np.ones((2, 3), np.int32); np.full(u.shape, i); np.full((2, 3), single)
        np.eye(3); np.eye(2, 3, k=1, dtype=bool); np.identity(len(u), "f4"); np.zeros_like(small)
        np.ones_like(m, float); np.full_like(ints, 2.7); np.array([u[0], 1, 2.5])
        np.array(((1, 2), (3, i))); np.array([u, v * 2])
        np.array([1.0, 2.0, 3.0], dtype=np.float32); np.array([[0, -u[2]], [u[2], 0]]); m.T.copy()
        np.copy(z); np.arange(3); np.arange(7, 0, -3); np.asarray((i, 2)); np.stack((u, v), axis=1)
        np.diag(u); np.diag(m); np.concatenate((u, [1.0], single)); m.T.flatten()
        m[1:].reshape(3, -1); m[:, 0].reshape(3, 1); (m + 1).T[1:, ::-1]
        (u + v).shape[0] + len(m * 2); m[ints % 3]; long[small % 9] * 2; (m * 2).flat[4]
        np.array([x * i for x in u]) * [1, 2, 3]; np.vstack((u, np.hstack((v[:2], [i]))))
    """,
    "reductions": """
        (u * v).sum(); np.sum(m * m); m.sum(axis=0); m.sum(-1, keepdims=True); small.sum()
        np.prod(u + 1); (u > 0).sum(); m.min(axis=1); (u - v).max(); np.argmin(u * v); m.argmax()
        m.argmax(axis=0); (u < v).any(); np.all(m > -1, axis=0); np.count_nonzero(ints)
        single.mean(); ints.mean(); m.std(axis=0, ddof=1); np.var(z); np.nansum(np.sqrt(u))
        np.nanmax(np.sqrt(long)); np.sum((long - 1) ** 2); np.mean(long * long[::-1]); sum(u * v)
        max(u + v); any(u > v); all(ints); np.allclose(u, v)
        (m @ m).trace(1); sum(x * x for x in u)
        sum((k for k in range(i)), 10); min(abs(x - y) for x in u for y in v if x != y)
        max((x for x in u if x > 9), default=-1.0); any(x > 1 for x in u)
        all(x < y for x, y in zip(u, v))
    """,
    "products": """
        u @ v; np.dot(u, single); m @ u; u @ m; m @ m.T; m.dot(m) @ (u + v); np.matmul(ints, ints)
        np.vdot(z, z); long @ long[::-1]; np.cross(u, v); np.cross(m, u); np.outer(u, ints)
        np.inner(m, u); np.stack((m, m.T)) @ u; np.linalg.norm(u - v); np.linalg.norm(m)
        np.linalg.norm(m, axis=1); np.linalg.norm(z); np.linalg.norm(ints, 1)
        np.linalg.norm(u, np.inf); np.linalg.norm(single, ord=3); np.linalg.norm(long)
    """,
    "linear algebra": """
        np.linalg.det(m); np.linalg.det(m[:2, :2]); np.linalg.det(np.outer(ints, (1, 2, 4)))
        np.linalg.inv(m); np.linalg.solve(m, u); np.linalg.solve(m[:2, :2] * z[0], m[1:])
        np.linalg.inv(long[:16].reshape(4, 4)); np.linalg.inv(np.array([[0, 2], [1, i]]))
        np.linalg.solve(m.astype("f4"), single)
    """,
}


@rt.device_func(boundscheck=False)
def keep(flat, out):
    for k in range(min(len(flat), len(out))):
        out[k] = flat[k]


def arguments():
    rng = np.random.default_rng(1)
    u, v, single, real = rng.normal(size=(4, ITEMS, 3))
    ints, small = rng.integers(0, 6, (ITEMS, 3), "i4"), rng.integers(0, 256, (ITEMS, 3), "u1")
    m, long = rng.normal(size=(ITEMS, 3, 3)), rng.normal(size=(ITEMS, 150))
    return [u, v, m, single.astype("f4"), ints, small, real + 1j * v, long]


def kernel_of(expressions, ranks):
    lines = ["i = item.get_id(0)", *(f"{name} = all_{name}[i]" for name in NAMES)]
    for n, (expression, rank) in enumerate(zip(expressions, ranks, strict=True)):
        lines.append(f"r{n} = {expression}")
        lines += [f"shapes[{n}, {axis}] = r{n}.shape[{axis}]" for axis in range(rank)]
        kept = f"keep(r{n}.flatten().astype(np.complex128), out[{n}, i])"
        lines.append(kept if rank else f"out[{n}, i, 0] = r{n}")
    header = f"def kernel(item, shapes, out, {', '.join(f'all_{name}' for name in NAMES)}):"
    exec("\n    ".join([header, *lines]), names := {"np": np, "WEIGHTS": WEIGHTS, "keep": keep})
    return rt.kernel(names["kernel"])


@functools.cache
@np.errstate(all="ignore")
def case(group):
    """The expressions, NumPy's results and the kernel, which all devices share."""
    expressions = [line.strip() for line in GROUPS[group].replace(";", "\n").strip().splitlines()]
    rows = [dict(zip(NAMES, row, strict=True)) for row in zip(*arguments(), strict=True)]
    names = [row | {"i": i, "np": np, "WEIGHTS": WEIGHTS} for i, row in enumerate(rows)]
    wanted = [np.array([eval(expression, each) for each in names]) for expression in expressions]
    return expressions, wanted, kernel_of(expressions, [result.ndim - 1 for result in wanted])


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.slow
def test_against_numpy(device, group):
    expressions, wanted, kernel = case(group)
    shapes = rt.zeros((len(wanted), 3), int, device=device)
    out = rt.zeros((len(wanted), ITEMS, 18), complex, device=device)
    given = [shapes, out, *(rt.to_device(a, device=device) for a in arguments())]
    kernel[ITEMS](*given)
    typed = kernel.compile_for(ITEMS, *given).stages["numba_ir"]
    dtypes = re.findall(r"\sr\d+ = .*(?:::|->) (?:readonly )?(?:array\()?(\w+)", typed)
    results = zip(expressions, wanted, dtypes, shapes.to_numpy(), out.to_numpy(), strict=True)
    for expression, result, dtype, shape, got in results:
        assert (dtype, *shape[: result.ndim - 1]) == (result.dtype, *result.shape[1:]), expression
        tolerance = 100 * np.finfo(result.dtype).eps if result.dtype.kind in "fc" else 0
        flat = result.reshape(ITEMS, -1).astype(complex)
        assert_allclose(got[:, : flat.shape[1]], flat, tolerance, tolerance, err_msg=expression)
