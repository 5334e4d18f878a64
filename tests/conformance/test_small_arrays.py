"""Named temporaries: aliasing, lifetimes, extents from arguments, and what they compile to."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

ITEMS = 37
GRAVITY = np.array([0.0, 0.0, -9.8])


def agree(launch, function, *args):
    """With the simulator, which runs it as Python."""
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in args]
    rt.kernel_api.call_kernel(function.py_func, rt.Range(ITEMS), *copies)
    launch(function, ITEMS, *args)
    for got, wanted in zip(args, copies, strict=True):
        assert_allclose(got, wanted, rtol=1e-12, atol=1e-12)


def rows(*shape):
    return np.random.default_rng(shape).normal(size=(ITEMS, *shape))


@rt.device_func
def unit(v):
    return v / np.linalg.norm(v)


@rt.device_func
def doubled(v):
    v *= 2
    return v[0]


@rt.device_func
def hit(v, w):
    if v @ w < 0:
        return False, np.zeros(3)
    return True, np.cross(v, w)


@rt.kernel
def aliases(item, pos, out):
    i = item.get_id(0)
    a = pos[i] * 2
    b = a
    b[0] = 1
    view, copy, named = pos[i], pos[i].copy(), pos[i] + 1
    view[1] = 7
    out[i, 0], out[i, 1], out[i, 2] = a, copy, named
    out[i, 3] = a * 1 + doubled(a) + a
    first, second = unit(a), unit(copy)
    first[:] = first[::-1] - second
    x, y, z = first
    out[i, 4] = [z, x, y]
    chosen = a if x > 0 else copy
    chosen += 1
    out[i, 5] = a - copy
    is_hit, normal = hit(a, named)
    out[i, 6] = normal + is_hit
    pos[i] = np.outer(a, named) @ pos[i] + GRAVITY


@rt.kernel
def rounds(item, pos, out):
    i = item.get_id(0)
    older = prev = cur = pos[i] + 0
    p, t, best = pos[i], 0, np.zeros(3)
    for k in range(i % 6):
        older, prev = prev, cur
        cur = cur + 1
        prev[k % 3] -= older[0]
        p = p * 0.5 + np.arange(3) * t
        t += 0.25
        if p[0] > best[0]:
            best = p
    out[i, 0], out[i, 1], out[i, 2], out[i, 3], out[i, 4] = older, prev, cur, p, best
    a, b = np.zeros(3), np.ones(3)
    for k in range(i % 4):
        a[:] = b + k
        a, b = b, a
    out[i, 5] = a - 2 * b
    window = pos[0, :0].sum() + out[i, :5, 0][i % 5 : i % 5 + 2] * 2
    out[i, 6] = window.sum(), len(window), window[-1]


@pytest.mark.parametrize("kernel", [aliases, rounds], ids=lambda kernel: kernel.__name__)
def test_arrays_are_shared_and_copied_as_in_numpy(launch, kernel):
    agree(launch, kernel, rows(3), np.zeros((ITEMS, 7, 3)))


@rt.kernel
def around_barriers(item, tile, pos):
    me, i, group = item.get_local_id(0), item.get_global_id(0), item.get_group()
    prev = cur = pos[i]
    for k in range(3):
        tile[me] = cur * 2
        rt.group_barrier(group)
        prev, cur = cur, tile[me - 1] - prev
        prev[k] += 1
        rt.group_barrier(group)
    pos[i] = cur + prev


def test_arrays_live_across_barriers(launch):
    space, tile, wanted = rt.NdRange(36, 12), rt.LocalAccessor((12, 3), "f8"), rows(3)
    rt.kernel_api.call_kernel(around_barriers.py_func, space, tile, wanted)
    assert_allclose(launch(around_barriers, space, tile, rows(3)), wanted, rtol=1e-12)


@rt.kernel
def forces(item, pos, vel, dt):
    i = item.get_id(0)
    f, g, p = np.zeros(pos.shape[1]), np.zeros_like(pos[i]), pos[i]
    for j in range(len(pos)):
        d = pos[j] - p
        f += d / (d @ d + 0.1) ** 1.5
        g = g + unit(d + 1)
        p = p + dt
    for k in range(len(f)):
        f[k] *= k
    vel[i] += (f + g) * dt


def test_each_extent_gets_its_own_code(launch):
    for extent in (3, 2, 20, 3):
        agree(launch, forces, rows(extent), rows(extent), 0.01)


def test_small_arrays_become_registers():
    code = forces.compile_for(ITEMS, rows(3), rows(3), 0.01).stages["optimised_llvm"]
    body = code[code.index("{") : code.index("\n}")]
    assert not re.search(r"alloca|numba_rt\.(raise|check)|ptrtoint|shape\.1", body)
    assert len(re.findall(r"store double", body)) == 3


@dataclass
class Ray:
    origin: np.ndarray
    direction: np.ndarray

    def moved(self, distance):
        origin = self.origin + distance * self.direction
        return Ray(origin, unit(self.direction - origin)), origin * 2


@rt.kernel
def rays(item, pos, length: rt.Const):
    i = item.get_id(0)
    ray = Ray(np.ones(length), pos[i] / 2)
    for _ in range(i % 4):
        ray, twice = ray.moved(0.5)
        ray.origin += 0.01 * twice
    pos[i] = ray.origin - ray.direction


def test_objects_and_tuples_hold_small_arrays(launch):
    agree(launch, rays, rows(3), 3)


@rt.kernel
def powers(item, n, out):
    i = item.get_id(0)
    v = np.ones(n)
    for k in range(1, n):
        v[k] = v[k - 1] * i
    out[i] = v.sum()


def test_an_extent_from_an_integer_on_every_way_to_launch(device, tmp_path):
    def expected(n):
        return (np.arange(4.0)[:, None] ** np.arange(n)).sum(axis=1)

    @rt.dpjit
    def compiled(n, out):
        rt.call_kernel(powers, 4, n, out)

    out = rt.zeros(4, device=device)
    for n in (2, 5, 2):
        compiled(n, out)
        assert_array_equal(out.to_numpy(), expected(n))
    with pytest.raises(rt.CompileError, match=r"(?s)powers: this line needs 40000 bytes.*np.ones"):
        compiled(5000, out)
    with pytest.raises(ValueError, match="negative dimensions"):
        powers[4](-1, out)

    with rt.capture(out.queue) as captured:
        powers[4](rt.Param("n", 5), rt.Param("out", out))
    captured.save(tmp_path / "powers")
    loaded = rt.Executable.load(tmp_path / "powers")
    assert loaded.replay().ok
    for executable in (captured, powers.bind(4, 5, out), loaded):
        assert "store" in executable.stages["powers"]["optimised_llvm"]
        for n in (5, 3):
            executable.run(n=n, out=out)
            assert_array_equal(out.to_numpy(), expected(n))


@rt.kernel
def fused(item, a, b, distances, products, out):
    i = item.get_id(0)
    for j in range(2):
        distances[i, j] = np.sum((a[i] - b[:, j]) ** 2)
        products[i, j] = a[i] @ b[:, j]
    out[i, :] = np.where(a[i] > 0, a[i] - a[i].mean(), b.max(axis=1))
    out[i, 1:] = 0.5 * (out[i, :-1] + a[i, 1:])


def test_fused_rows_of_any_length_share_their_code(launch, device):
    for length in (7, 5001):
        a, b = rows(length), rows(length)[:2].T.copy()
        agree(launch, fused, a, b, np.zeros((ITEMS, 2)), np.zeros((ITEMS, 2)), a * 0)


@rt.kernel
def failing(item, case, a, m, out):
    if case == 0:
        out[0] = (a[0] + a[1, :2]).sum()
    elif case == 1:
        out[:2] = m[0] * 2
    elif case == 2:
        out[0] = np.linalg.inv(m)[0, 0]
    elif case == 3:
        out[0] = (m[:, :2] @ a[0]).sum()
    elif case == 4:
        _, _ = a[0] * 2
    elif case == 5:
        out[0] = (a[0] * 2)[case]
    elif case == 6:
        out[0] = m[:, :2].reshape(6)[0]
    elif case == 7:
        out[0] = min(x for x in a[0] if x > 9)
    elif case == 8:
        out[0] = a[0][np.arange(2, 4)].sum()
    else:
        out[0] = (a[0, :0] * 2).max()


def test_errors_are_numpys(device):
    errors = [
        (ValueError, "cannot be broadcast"),
        (ValueError, "from an array of another shape"),
        (np.linalg.LinAlgError, "Singular matrix"),
        (ValueError, "not aligned"),
        (ValueError, "values to unpack"),
        (IndexError, "index 5 is out of bounds for axis 0 with size 3"),
        (ValueError, r"call \.copy\(\)"),
        (ValueError, "empty sequence"),
        (IndexError, "index 3 is out of bounds"),
        (ValueError, "zero-size array"),
    ]
    arrays = [rt.ones(shape, device=device) for shape in ((2, 3), (3, 3), 3)]
    first_line = failing.py_func.__code__.co_firstlineno + 3
    for case, (kind, message) in enumerate(errors):
        with pytest.raises(kind, match=f"(?s){message}.*line {first_line + 2 * case},"):
            failing[1](case, *arrays)
    assert_array_equal(arrays[2].to_numpy(), 1)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("t = np.zeros(int(a[0, 0])); a[0, 0] = t[0]", r"not known at the launch.*min\(n, 8\)"),
        ("a[0, 0] = a[0][a[0] > 0].sum()", "write np.where"),
        ("a[0] = np.sort(a[1])", r"fill np.empty\(shape\) in a loop"),
        ("a[0] = np.linalg.eigvalsh(a)", "a kernel has norm, det, inv, solve"),
        ("a[0] = a[0] if a[0, 0] else np.zeros(2, 'f4')", "1-D array of float32.*dtype= or astype"),
        ("a[0] = a[1] if a[0, 0] else 0", r"a number.*make both arrays"),
        ("a[0, 0] = sum(k for k in range(len(a) / 2))", "range takes integers"),
        ("a[0] = a.sum(axis=len(a))", "axis must be one constant"),
        ("a[0] = a.sum(axis=2)", "axis 2 is out of bounds"),
        ("a[0, 0] = a.sum(where=a > 0)", "sum does not take where="),
        ("a[0] = np.array([[1, 2], [3]])[0]", "must have the same shape"),
        ("a[0, 0] = max((x for x in a[0]), key=abs)", "otherwise write a loop"),
        ("a[np.arange(2)] += 1", "can be assigned only a scalar"),
        ("a[0] = np.array([300, 1], np.uint8)", "300 out of bounds for uint8"),
    ],
)
def test_refusals_say_what_to_write(line, reason):
    exec(f"def kernel(item, a):\n    {line}", names := {"np": np})
    with pytest.raises(rt.CompileError, match=f"(?s){reason}.*line 2"):
        rt.kernel(names["kernel"])[1](np.ones((2, 2)))


def test_sums_that_start_from_a_number(launch):
    @rt.kernel
    def add_up(item, a, out):
        i = item.get_id(0)
        out[i, 0] = sum(a[j] - a[i] for j in range(i) if j != 2)
        total = 0
        for j in range(i % 4):
            total += a[j]
        total /= 2
        out[i, 1] = total
        out[i, 2] = sum(np.outer(row, a[i]) for row in a).diagonal()

    agree(launch, add_up, rows(3), rows(3, 3))


def test_a_sum_with_a_second_name_must_start_as_an_array():
    @rt.kernel
    def add_up(item, a):
        total = 0
        for row in a:
            before = total
            total += row
        a[0] = before

    with pytest.raises(rt.CompileError, match="make both arrays"):
        add_up[1](rows(3))
