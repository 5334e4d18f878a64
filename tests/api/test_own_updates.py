"""Which updates are left as they are, and which become atomic. Nothing is launched."""

import textwrap

import numpy as np
import pytest
from numba import prange

import numba_rt as rt
from numba_rt.offload import generated_kernels

RANGE_HEAD = "i = item.get_id(0)"
GRID_HEAD = "i, j = item.get_id(0), item.get_id(1)"
GROUP_HEAD = """i, l = item.get_global_id(0), item.get_local_id(0)
g, size, group = item.get_group().get_group_id(0), item.get_local_range(0), item.get_group()"""
SPACES = {"range": rt.Range(8), "grid": rt.Range(8, 8), "groups": rt.NdRange((8,), (4,))}


def is_atomic(space, body, **options):
    head = {"range": RANGE_HEAD, "grid": GRID_HEAD, "groups": GROUP_HEAD}[space]
    lines = textwrap.indent(f"{head}\n{textwrap.dedent(body)}", "    ")
    exec(f"def k(item, a, m, strided, x, n, narrow, t):\n{lines}", names := {"rt": rt, "np": np})
    m, t = np.zeros((8, 8)), rt.LocalAccessor(8, "f8") if space == "groups" else 0
    arguments = np.zeros(8), m, m[::2, ::2], np.zeros(64, "i8"), 8, np.int32(8), t
    kernel = rt.kernel(names["k"], cache=False, **options)
    return has_atomics(kernel.compile_for(SPACES[space], *arguments).stages["neutral_llvm"])


def has_atomics(text):
    return "atomicrmw" in text or "cmpxchg" in text


OWN = {
    "range": [
        "a[i] += 1; m[i, 0] *= 2; m[i, x[i]] += 1; strided[x[i], i] = max(strided[x[i], i], 1)",
        "a[n - 1 - i] += 1; m[i - 1, 2] += 1; strided[(i + 1) % n, 0] += 1; x[i ^ 5] += 1",
        "a[2 * i] += 1; a[2 * i + 1] += 1; x[i] += 1; x[i + n] += 1; m[i, 0] += 1; m[x[i], 1] = 0",
        "a[i * n] += 1; m[i // n, i % n] += 1; strided[i >> 2, i & 3] += 1; x[np.int32(i)] += 1",
        "for k in range(i, n, item.get_range(0)): a[k] += 1\nfor k in range(n): m[i, k] += 1",
        "for k in range(i * n, (i + 1) * n): a[k] += 1\nfor k in range(4): x[4 * i + k] += 1",
        "k = i\nwhile k < n:\n    a[k] += 1\n    k += item.get_range(0)",
        "a[1:-1][i] += 1; m[i] += 1; strided[:, i] *= 2; x[4 * i : 4 * i + 4] += 1",
        "m[i] += 2 * a; m[i] = m[i] + a",
        "m[i] += strided[i] * 2; strided[i, :3] -= np.ones(3); x[i * n : (i + 1) * n] *= 2",
        "if i == 3: a[0] += 1\nm[i, 1:-1] += 1\nx.reshape(n, 2)[i, 1] += 1",
        "a[i + x[0]] += 1; m.flat[np.int32(i) * narrow] += 1; strided[np.uint32(i), 0] += 1",
    ],
    "grid": [
        "m[i, j] += 1; strided[j, i] += 1; a[i * n + j] += 1; x[item.get_linear_id()] += 1",
        "m[1:-1, 1:-1][i, j] += 1; strided[1:, ::-1][i, j] += 1; a.reshape(n, n)[i, j] += 1",
        "if i == j: a[i] += 1\nx[(i + 1) * (n + 2) + j + 1] += 1",
    ],
    "groups": [
        "a[i] += 1; t[l] += 1; m[g, l] += 1; x[g * size + l] += 1\nif l == 0: strided[g, 0] += 1",
        """
        s = size // 2
        while s > 0:
            rt.group_barrier(group)
            if l < s:
                t[l] += t[l + s]
            s //= 2
        """,
        "t[l] += 1; rt.group_barrier(group); t[size - 1 - l] += 1",
        "for k in range(n):\n    t[(l + k) % size] += 1\n    rt.group_barrier(group)",
        "for k in range(l, n, size): t[k] += 1; m[g, k] += 1",
    ],
}
SHARED = {
    "range": [
        "a[0] += 1",
        "a[x[i]] += 1",
        "a[i // 2] += 1",
        "a[i % n] += 1",
        "a[i & 3] += 1",
        "a[min(i, n)] += 1",
        "a[np.int8(i)] += 1",
        "a[i] += 1; a[i + 1] += 1",
        "a[2 * i] += 1; a[2 * i + 2] += 1",
        "a[i] += 1; rt.AtomicRef(a, x[i]).fetch_add(1)",
        "m[i, 0] += 1; m[0, i] += 1",
        "for k in range(n): a[k] += 1",
        "for k in range(n): a[i + k] += 1",
        "for k in range(5): a[4 * i + k] += 1",
        "for k in range(x[i], x[i + 1]): a[k] += 1",
        "a[i : i + 2] += 1",
        "m[x[i]] = m[x[i]] + 2 * a",
        "for k in range(n): a[k] = np.add(a[k], 1)",
        "if x[i] == 3: a[0] += 1",
        "(a, m.ravel())[x[i]][0] += 1",
    ],
    "grid": ["a[i] += 1", "a[i + j] += 1", "m[j, 0] += 1", "m[i, j] += 1; m[j, i] += 1"],
    "groups": [
        "a[l] += 1",
        "a[g] += 1",
        "t[l // 2] += 1",
        "t[l] += 1; t[size - 1 - l] += 1",
        "for k in range(n): t[(l + k) % size] += 1",
        "a[i] += 1; rt.group_barrier(group); a[i + 1] += 1",
        """
        for k in range(n):
            t[l + k] += 1
            rt.group_barrier(group)
            t[l + k] += 1
        """,
    ],
}


def cases(table):
    return [(space, body) for space, bodies in table.items() for body in bodies]


@pytest.mark.parametrize(("space", "body"), cases(OWN))
def test_an_update_of_ones_own_element_stays_plain(space, body):
    assert not is_atomic(space, body)


@pytest.mark.parametrize(("space", "body"), cases(SHARED))
def test_an_update_that_may_be_shared_is_atomic(space, body):
    with_explicit = body.count("AtomicRef")
    assert is_atomic(space, body)
    assert not with_explicit or is_atomic(space, body.replace("fetch_add(1)", "store(1)"))


def test_the_option_leaves_all_updates_plain():
    assert not is_atomic("range", "a[x[i]] += 1", assume_no_races=True)


def test_no_checks_of_indices_are_needed():
    assert not is_atomic("grid", "a[i * n + j] += 1", boundscheck=False)
    assert is_atomic("grid", "a[i] += 1", boundscheck=False)


def test_the_iterations_of_a_reduction_own_their_elements(monkeypatch):
    modules, compile_kernel = [], generated_kernels.compile_kernel

    def noting(*arguments):
        modules.append(compile_kernel(*arguments))
        return modules[-1]

    monkeypatch.setattr(generated_kernels, "compile_kernel", noting)

    @rt.dpjit
    def f(a, m, start, step):
        total = 0.0
        for i in prange(start, a.size, step):
            a[i] += 1
            total += a[i]
        for i in prange(m.shape[0]):
            for j in prange(m.shape[1]):
                m[i, j] += 1
                total += m[i, j]
        m += 1
        return total

    assert f(np.zeros(9), np.zeros((3, 4)), 1, 2) == 16
    assert modules
    assert not any(has_atomics(module.optimised) for module in modules)
