"""NumPy code on USM arrays. NumPy is the oracle."""

import gc
import sys
import threading
import weakref

import numpy as np
import pytest
import random_numpy
from numpy.testing import assert_array_equal
from random_numpy import check

import numba_rt as rt
from numba_rt import _core
from numba_rt.backends.sycl.interop import dpnp_library

ARRAYS = {
    "v": np.array([3, 0, -2, 1, 3, 5, 1, 0.1]),
    "m": np.array([[4, 1, -2], [1, 3, 0], [0, 2, 5.0]]),
    "n": np.array([1, np.nan, -3, np.nan, 2]),
    "i": np.array([2, 0, -1, 2]),
}
# In most of these, dpnp alone would give another answer.
STATEMENTS = {
    "ufuncs": """
        r = 1 // v, i // 0, i % 0, i >> i, divmod(v, 0.1)
        r = i ** i
        r = i.astype("int8") < 300, v == None, v + [1], 2.5 - i, v * np.float32(2)
        r = i.astype("int8") + 300
        i /= 2
        v += m
        v[1:] += v[:-1]; m += m.T; m @= m
        r = np.add(v[::-1], 1, out=v[::-1], where=v[::-1] > 1)
        r = np.add.accumulate(m, 1), np.maximum.accumulate(n), np.multiply.outer(v, v)
        np.add.at(v, i, [1, 2, 3, 4.0])
        first = v[0]; first += 1; total = other = v.sum(); total *= 2; r = first, other, total
        whole = v[0, ...]; whole += 1; v[1] += 2""",
    "functions": """
        r = np.sort(n), n.argsort(kind="stable"), n.argmax(), np.partition(n, 1)[1], np.nanmax(n)
        m.sort(0); r = np.cumsum(v), np.unique(v, return_counts=True), np.searchsorted(m[:, 0], v)
        r = np.concatenate([v, [1]]), np.stack([v, v], 1), np.delete(v, i), v.take(i), v.round(1)
        r = v.take([8])
        r = np.delete(v, i + 9)
        r = np.insert(v, [20, 1], 1)
        r = np.histogram(v, 3, (v.min(), v.max())), np.linspace(v.min(), v.max(), 3)
        r = np.linalg.solve(m, m[0]), np.linalg.slogdet(m), m.dot(m.T), np.fft.rfft(v)
        r = np.linalg.inv(m * 0)
        r = np.linalg.eigvalsh(m.T), np.linalg.svdvals(np.stack([m.T, m.T * 2])), m[::2].T @ v[:4:2]
        z = m + 1j; r = np.fft.irfft(z), z, np.interp(v, v * v + v, v, period=2.3)
        r = np.allclose(v, v), np.array_equal(n, n), 5 in v, v.tolist(), m.item(-2), m.item(1, 1)
        r = float(round(v[-1], 1)), range(i.max()), bool(v[0] > 1), int(v.sum()), f"{v.max()}"
        r = bool(v)
        r = v[:0].sum(), m[:0] + 1, np.eye(2, like=v), np.full_like(i, v.max())
        r = v[:0].max()
        i[:] = v[:4] * 1.5; v[:3] = m[None, 0]; m.fill(v.max()); np.copyto(n, 0, where=n != n)
        v[[0, 1, 0, 0]] = [7, 8, 9, 10]; m[m > 2] = 0; r = v[v.argmin()]; v[:] = -v""",
    "elements": """
        v[0], v[5] = v[5], v[0]; m[0, 1], m[1, 0] = m[1, 0], m[0, 1]; m[0], m[1] = m[1], m[0]
        r = v[0], v[i[0]], list(v), sorted(v), max(v), *m[0]; v[:] = m[:] = 0
        import random; random.Random(1).shuffle(v)
        r = len(set(i)), {2: 5}[i[0]], [0.5] * i[0], i[0] * (1,), v[0].__trunc__()
        s = v.sum(); a, b, c = np.atleast_1d(s), s.real, s.reshape(1); a += 1; b += 1; c += 1; r = s
        s = v[0]; a, b, c = s[None], s.T, s.imag; a += 1; b += 1; c += 1; r = s, a, b, c
        a = b = np.copy(v[0]); a += 1; r = b
        m[:2] = [v[:3], v[3:6]]; np.place(v, v > 0, v[:1])""",
    "flat": """
        m.flat[::4] += 1; m.T.flat[1] = 7; m.T.flat[[1, 2, 5]] = [8, 9]; m.flat[:0] = []
        r = m.flat[1:3], m.T.flat[-1], list(m.T.flat), m.flat == 0, m.flat[i]; m.flat = v
        m.T.flat[m.ravel() > 1] = v; m.flat[i[0]] = 4; m.flat[:2] = v.flat
        m.flat[9]""",
    "views": """
        m.reshape(-1)[0] = m.ravel()[1] = m.T[2, 0] = np.flip(m)[0, 0] = np.split(m, 3)[1][0, 0] = 9
        m.T.reshape(-1)[0] = m.flatten()[1] = m.copy()[0] = m.astype(float)[1] = m[[2]][0] = 9
        m.astype(float, copy=False)[0] = m.view("int64")[1] = 0; r = m.diagonal(), np.unstack(v)
        np.broadcast_to(v, (2, 8))[...] += 1
        z = v.astype(complex); z.imag = z.real; r = z, v.imag, np.shares_memory(z, z.imag)""",
}


@rt.kernel
def count_slowly(item, x, rounds):
    for _ in range(rounds):
        x[item.get_id(0)] = np.sqrt(x[item.get_id(0)] ** 2) + 1


@pytest.fixture
def no_dpnp(sycl, monkeypatch):
    monkeypatch.setitem(sys.modules, "dpnp", None)
    dpnp_library._library.cache_clear()
    return sycl


@pytest.mark.slow
@pytest.mark.parametrize("topic", STATEMENTS)
def test_statements(device, topic):
    for statement in STATEMENTS[topic].strip().splitlines():
        check(statement.strip(), ARRAYS, device)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["elementwise", "reduction", "indexing"])
def test_random_statements(device, kind):
    """dpnp builds a kernel for each operation and dtype, so its share has few of those."""
    is_host = device.name == "host"
    dtypes = random_numpy.DTYPES if is_host else ["float64", "int64"]
    for seed in range(300 if is_host else 100 if kind == "indexing" else 15):
        check(*random_numpy.case(getattr(random_numpy, kind), seed, dtypes), device)


def test_records_and_dates_are_selected(device):
    people = np.zeros(4, [("age", "u1"), ("born", "M8[D]"), ("mass", "f8")])
    people["born"], people["mass"] = np.arange(4), [50, 80, 70, 60]
    ours = rt.to_device(people, device=device)
    for each in (people, ours):
        each["mass"] += 1
        each[["age", "mass"]][0] = each[["age", "mass"]][1]
        each[[0, 1]] = each[[3, 2]]
    assert_array_equal(ours[ours["mass"] > 65].to_numpy(), people[people["mass"] > 65], strict=True)
    assert_array_equal(ours["born"][[1, 0]].to_numpy(), people["born"][[1, 0]], strict=True)


def test_a_record_is_a_view_and_its_number_a_copy(device):
    people = rt.zeros(2, [("age", "u1"), ("mass", "f8")], device=device)
    first = people[0]
    mass = first["mass"]
    first["mass"] = 70
    people[rt.to_device(1, device=device)]["age"] = 3
    assert (people.tolist(), float(mass)) == ([(0, 70), (3, 0)], 0)


def test_a_write_to_a_single_number_is_refused_and_not_lost(device):
    @rt.kernel
    def store(item, out):
        out[()] = 7

    x = rt.zeros(2, device=device)
    with pytest.raises(rt.LaunchError, match=r"write a\[i, \.\.\.\]"):
        rt.copy(x[0], 1)
    with pytest.raises(rt.CompileError, match=r"read-?only"):
        store[1](x[0])
    store[1](x[1, ...])
    assert x.tolist() == [0, 7]


def test_a_capture_swaps_elements_in_each_run(device):
    x = rt.to_device([1, 2, 3], device=device)
    with rt.capture(x.queue) as step:
        x[0], x[1], x[2] = x[1], x[2], x[0]
    step.run(times=2)
    assert x.tolist() == [3, 1, 2]


def test_work_follows_each_queue_and_stays_on_the_first(device):
    with device.virtual_devices(1)[0] as virtual:
        x, y = rt.zeros(4, queue=virtual, usm_type="shared"), rt.zeros(4, queue=rt.Queue(device))
        for array in (x, y):
            rt.call_kernel_async(count_slowly, rt.Range(4), (), array, 1_000_000)
        total = x + y
        assert total.queue is virtual and (x * 2).usm_type == "shared"
        count_slowly[4](total, 1)
        assert total.tolist() == [2_000_001] * 4
        rt.call_kernel_async(count_slowly, rt.Range(5), (), y, 1)
        with pytest.raises(IndexError, match="out of bounds"):
            x + y
    with pytest.raises(rt.LaunchError, match="closed"):
        x + 1
    assert float(total[0]) == 2_000_001


def test_threads_compute_at_once(device):
    def work(x):
        for _ in range(20):
            x += x.max() * 0 + 1

    arrays = [rt.zeros(8, queue=rt.Queue(device)) for _ in range(3)]
    threads = [threading.Thread(target=work, args=(x,)) for x in arrays]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert [x.tolist() for x in arrays] == [[20] * 8] * 3


def test_results_own_their_memory_and_keep_nothing_else(device):
    x = rt.to_device(ARRAYS["v"], device=device)
    x + 1
    gc.collect()
    before = _core.live_handles()
    y = x.copy()
    result, operand = (y + 1)[2:], weakref.ref(y)
    del y
    assert operand() is None
    assert [(x * 0).tolist(), result.tolist()] == [[0] * 8, (ARRAYS["v"][2:] + 1).tolist()]
    del result
    assert _core.live_handles() == before


def test_nothing_moves_between_devices_in_silence(sycl):
    x, plain = rt.ones(3, device=sycl), np.ones(3)
    on_host = rt.to_device(plain, device="host")
    for refused in (
        lambda: x + plain,
        lambda: plain * x,
        lambda: np.concatenate([x, on_host]),
        lambda: np.add(x, x, out=plain),
        lambda: on_host[x > 0],
        lambda: np.polyfit(x, x, 1),
    ):
        with pytest.raises(rt.ArgumentError, match=r"to_numpy\(\)"):
            refused()
    shared = rt.ones(3, device=sycl, usm_type="shared")
    assert np.allclose(shared, plain) and np.percentile(shared, 50).queue is shared.queue
    plain[0] = x.sum()
    assert plain.tolist() == [3, 1, 1]


def test_numpy_arrays_mix_with_those_of_the_host():
    x, plain = rt.ones(3, device="host"), np.ones(3)
    given = plain
    plain += x
    assert plain is given and (plain * x).queue is x.queue and {x: 1}[x]
    np.testing.assert_allclose(x + x, plain)
    assert (x + np.ma.array(plain, mask=[0, 1, 0])).tolist() == [3, None, 3]


@pytest.mark.slow
def test_a_capture_records_kernels_and_refuses_the_rest(device):
    x, scale = rt.to_device(ARRAYS["v"], device=device), rt.Param("scale", 1.0)
    with rt.capture(x.queue) as step:
        x += x * scale
        peak = x.max()
        for refused in (np.sort, np.cumsum, lambda x: x[x > 0], lambda x: x[0] > 1 or 0):
            with pytest.raises(rt.CaptureError, match="cannot be captured"):
                refused(x)
    assert_array_equal(x.to_numpy(), ARRAYS["v"])
    step.run(times=2, scale=2)
    assert_array_equal(x.to_numpy(), ARRAYS["v"] * 3 * 3)
    assert float(peak) == 45


@pytest.mark.slow
def test_without_dpnp_kernels_do_what_they_can(no_dpnp):
    check("r = m @ m.T, n.argmax(), v.astype('int8'), (v * 2).sum()", ARRAYS, no_dpnp)
    x = rt.ones(3, device=no_dpnp)
    for refused in (np.sort, np.linalg.norm, lambda x: x[[0, 1]]):
        with pytest.raises(rt.ArgumentError, match=r"pip install 'numba-rt\[dpnp\]'"):
            refused(x)
