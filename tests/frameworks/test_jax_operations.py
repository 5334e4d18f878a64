"""`numba_rt.jax.as_op`, against NumPy and JAX's own operations."""

import dataclasses
import gc
import math
import runpy
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from framework_support import framework
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

X = np.linspace(-1, 2, 12, dtype=np.float32)


@pytest.fixture(scope="module")
def jax():
    return framework("jax")


@pytest.fixture(scope="module")
def as_op(jax):
    """By default there is an output `out` like the first input, and a work-item for each row."""
    from numba_rt.jax import as_op

    def like_first(x, *_):
        return {"out": (x.shape, x.dtype)}

    defaults = {"outputs": like_first, "space": lambda x, *_: len(x)}
    return lambda kernel, **given: as_op(kernel, **defaults | given)


@rt.kernel
def wave(item, x, w, a, out):
    i = item.get_id(0)
    out[i] = a * math.sin(x[i]) * w[i]


@rt.kernel
def wave_backward(item, x, w, a, out, d_out, d_x, d_w):
    i = item.get_id(0)
    d_x[i] += a * math.cos(x[i]) * w[i] * d_out[i]
    d_w[i] += a * math.sin(x[i]) * d_out[i]


@rt.kernel
def wave_backward_to_a(item, x, w, a, out, d_out, d_x, d_w, d_a):
    i = item.get_id(0)
    d_a[()] += out[i] / a[()] * d_out[i]


@rt.kernel
def shifted(item, x, shift, out):
    i = item.get_id(0)
    if shift == 99:
        raise ValueError(f"no shift of {shift}, 100% sure")
    out[i] = x[i + shift]


def test_transformations_and_their_combinations(jax, as_op):
    jnp, op = jax.numpy, as_op(wave, backward=wave_backward)
    batch = np.random.default_rng(0).random((3, 9, 12), np.float32)

    def everything(f):
        def loss(x, w, a):
            return (f(x, w, a) ** 2).sum()

        def scanned(w):
            return jax.lax.scan(lambda x, a: (f(x, w, a), x[0]), X, jnp.arange(1.0, 4))[0].sum()

        def summed(w, xs):
            return jax.vmap(jax.checkpoint(loss), (1, None, None))(xs, w, 2).sum()

        def all_compiled(x, a, batch):
            rows, columns = (0, None, None), (None, 0, 0)
            return (
                f(x, x, a),
                jax.grad(loss, (0, 1))(x, 2 * x, a),
                jax.vmap(jax.vmap(f, rows), columns)(batch[0], batch[:, 0], batch[:, 1, 0]),
                jax.vmap(jax.grad(loss, 1), rows)(batch[1], x, a),
                jax.vmap(f, rows)(batch[0, :0], x, a),
                jax.grad(summed, (0, 1))(x, batch[2].T),
                jax.value_and_grad(scanned)(x),
                jax.jacrev(f)(x, x, a),
            )

        eager = f(X, X, 0.5), jax.grad(loss)(X, X, 0.5), jax.vmap(f, (0, 0, None))(*batch[:2], 3)
        return jax.tree.leaves((eager, jax.jit(all_compiled)(X, 1.5, batch)))

    expected = everything(lambda x, w, a: a * jnp.sin(x) * w)
    for ours, theirs in zip(everything(op), expected, strict=True):
        assert_allclose(ours, theirs, 2e-5, 1e-6, strict=True)
    assert op(X[:0], X[:0], 1.0).shape == jax.grad(lambda x: op(x, x, 1.0).sum())(X[:0]).shape


def test_all_is_compiled_ahead(jax, as_op):
    """Also for a table of constants, and for a shift that the fast code cannot take."""
    table = np.arange(20_000, dtype=np.float32)

    @rt.kernel
    def looked_up(item, x, shift, out):
        i = item.get_id(0)
        out[i] = x[i + shift] + table[i]

    x, shifts, called = jax.numpy.asarray(X), jax.numpy.array([0, -3]), []
    compiled = jax.jit(jax.vmap(as_op(looked_up), (None, 0))).lower(x, shifts).compile()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("fallback_address", "what_to_build", "refuse_certain_race"):
            patch.setattr(rt.program.program.Program, name, lambda *_, n=name: called.append(n))
        assert_array_equal(compiled(x, shifts), [X + table[:12], np.roll(X, 3) + table[:12]])
    assert not called and "callback" not in compiled.as_text()


def test_a_call_ends_while_another_thread_holds_the_gil(jax, as_op):
    @rt.kernel
    def waiting(item, x, rounds, out):
        for _ in range(rounds):
            out[0] = math.sin(out[0] + x[0])

    op = as_op(waiting, space=lambda *_: 1)
    twice = jax.jit(lambda x: op(op(x @ x.T @ x[0], 10**6), 1)[0])
    x, interval = jax.numpy.ones((64, 64)), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        result, deadline = twice(x), time.monotonic() + 60
        while not result.is_ready():
            assert time.monotonic() < deadline
    finally:
        sys.setswitchinterval(interval)
    assert abs(result) <= 1


def test_subnormal_numbers_are_kept_although_xla_flushes_them(as_op):
    tiny = np.full(12, 2.0**-140, np.float32)
    assert_array_equal(as_op(wave)(np.full(12, np.pi / 2, np.float32), tiny, 2.0), 2 * tiny)


def test_exceptions_reach_the_caller(jax, as_op):
    op, line = as_op(shifted), shifted.py_func.__code__.co_firstlineno
    index = rf"IndexError: index 12 is out of bounds .* work-item 11\n.*line {line + 5}, in shifted"
    raised = r"ValueError: no shift of 99, 100% sure in kernel shifted"
    last = np.zeros(40, np.int32)
    last[-1] = 1
    for call, text in [
        (lambda: op(X, 1), index),
        (lambda: jax.jit(op)(X, 1), index),
        (lambda: jax.jit(op)(X, 99), raised),
        (lambda: jax.vmap(op, (None, 0))(X, last), index),
        (lambda: jax.vmap(op, (None, 0))(X, last * 0 + 99), raised),
        (lambda: jax.lax.scan(lambda x, s: (op(x, s), None), X, last)[0], index),
    ]:
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=text):
            call().block_until_ready()
        assert_array_equal(op(X, -2), np.roll(X, 2))


@pytest.mark.parametrize("x64", [False, True])
def test_every_dtype_as_array_and_as_number(jax, as_op, x64):
    @rt.kernel
    def copy(item, arrays, numbers, o0, o1, o2, o3, o4, o5, o6, o7, o8):
        i = item.get_id(0)
        o0[i] = arrays[0][i] if i else numbers[0]
        o1[i] = arrays[1][i] if i else numbers[1]
        o2[i] = arrays[2][i] if i else numbers[2]
        o3[i] = arrays[3][i] if i else numbers[3]
        o4[i] = arrays[4][i] if i else numbers[4]
        o5[i] = arrays[5][i] if i else numbers[5]
        o6[i] = arrays[6][i] if i else numbers[6]
        o7[i] = arrays[7][i] if i else numbers[7]
        o8[i] = arrays[8][i] if i else numbers[8]

    names = "i2 u2 i8 u8 f8 c16 u4 i8 f8" if x64 else "? i1 u1 i4 f2 bfloat16 f4 c8 f8"
    op = as_op(
        copy,
        outputs=lambda *_: {f"o{n}": (4, name) for n, name in enumerate(names.split())},
        space=lambda *_: 3,
    )
    values = np.array([-2.5 + 1j, 0, 101.25 - 3j, 7]), np.array([-2.5, 0, 101.25, 7])
    arrays = tuple(
        (values[name[0] != "c"] if name[0] != "u" else abs(values[1])).astype(name)
        for name in names.split()
    )
    with jax.enable_x64(x64):
        for call in (op, jax.jit(op)):
            results = call(arrays, tuple(array[2] for array in arrays))
            for result, array in zip(results, arrays, strict=True):
                expected = np.array([array[2], *array[1:3], 0], jax.numpy.asarray(array).dtype)
                assert_array_equal(result, expected, strict=True)


@dataclasses.dataclass(frozen=True)
class Line:
    slope: float
    offsets: np.ndarray


def test_numbers_constants_and_classes(jax, as_op):
    @rt.kernel
    def mixed(item, line, z, out, mode: rt.Const[str] = "low", *, big=2**40 + 1, tiny=1e-50):
        i = item.get_id(0)
        value = line.slope * i + line.offsets[i] + z.imag + (big & 3)
        out[i] = value if mode == "low" else value + tiny * 1e50

    op = as_op(mixed, outputs=lambda *_: {"out": (12, "f4")}, space=lambda *_: 12)
    expected = 0.5 * np.arange(12) + X + 3 + 1
    assert_allclose(op(Line(0.5, X), 2 + 3j), expected, 1e-6)
    traced = jax.jit(lambda s, x, z, big: op(Line(s, x), z, "high", big=big))
    assert_allclose(traced(0.5, X, 2 + 3j, -2), expected + 2, 1e-6)
    with pytest.raises(rt.ArgumentError, match=r"'mode' is a Const, but traced.*static_argnums"):
        jax.jit(op)((0.5, X), 1j, 1)


def test_work_groups_and_several_outputs(jax, as_op):
    @rt.kernel
    def largest(item, x, tile, where, top):
        group, me = item.get_group(), item.get_local_id(0)
        tile[me] = x[item.get_global_id(0)]
        rt.group_barrier(group)
        if me == 0:
            where[group.get_group_id(0)] = np.argmax(tile)
            top[group.get_group_id(0)] = tile.max()

    @rt.kernel
    def largest_backward(item, x, tile, where, top, d_where, d_top, d_x):
        g = item.get_group().get_group_id(0)
        if item.get_local_id(0) == where[g] + d_where[g]:
            d_x[item.get_global_id(0)] = d_top[g]

    op = as_op(
        largest,
        outputs=lambda x, _: {"where": (len(x) // 4, int), "top": (len(x) // 4, x.dtype)},
        space=lambda x, _: rt.NdRange(len(x), 4),
        backward=largest_backward,
    )
    tile, x = rt.LocalAccessor(4, "f4"), np.random.default_rng(1).random((5, 12), np.float32)
    where, top = jax.jit(jax.vmap(lambda x: op(x, tile)))(x)
    assert_array_equal(where, x.reshape(5, 3, 4).argmax(2).astype("i4"), strict=True)
    assert_array_equal(top, x.reshape(5, 3, 4).max(2))
    assert_array_equal(jax.grad(lambda x: op(x, tile)[1].sum())(x[0]), x[0] == top[0].repeat(4))


def test_a_backward_that_adds_to_an_outputs_gradient(jax, as_op):
    @rt.kernel
    def running(item, z, out):
        for i in range(len(z)):
            out[i] = z[i] * z[i] + (out[i - 1] if i else 0)

    @rt.kernel
    def running_backward(item, z, out, d_out, d_z):
        for i in range(len(z) - 1, -1, -1):
            d_z[i] = np.conj(2 * z[i]) * d_out[i]
            if i:
                d_out[i - 1] += d_out[i]

    z = (X + 1j * X[::-1] ** 2).astype("c8")

    def gradients(f):
        pull_back, shared = jax.vjp(f, z)[1], jax.numpy.asarray(1j * z)
        each = jax.vmap(lambda z: jax.vjp(f, z)[1](shared)[0])(np.stack([z, 2 * z]))
        return np.vstack([*pull_back(shared), *each, shared])

    op = as_op(running, space=lambda z: 1, backward=running_backward)
    assert_allclose(gradients(op), gradients(lambda z: jax.numpy.cumsum(z * z)), 1e-5)


def test_gradients_that_exist_and_those_that_do_not(jax, as_op):
    def by_a(backward):
        return jax.grad(lambda a: as_op(wave, backward=backward)(X, X, a).sum())(2.0)

    assert_allclose(by_a(wave_backward_to_a), (np.sin(X) * X).sum(), 1e-5)
    with pytest.raises(rt.ArgumentError, match="no gradient for the number 'a'"):
        by_a(wave_backward)
    with pytest.raises(rt.ArgumentError, match="give as_op a backward"):
        by_a(None)

    @rt.kernel
    def for_each_a(item, x, w, a: rt.Const, out, d_out, d_x, d_w):
        d_x[0] = a

    with pytest.raises(rt.ArgumentError, match="'a' is a Const, but traced"):
        jax.jit(jax.grad(lambda x, a: as_op(wave, backward=for_each_a)(x, x, a).sum()))(X, 2.0)
    op = as_op(wave, backward=wave_backward)
    with pytest.raises(rt.ArgumentError, match="no second derivative"):
        jax.grad(lambda x: jax.grad(lambda x: op(x, x, 1.0).sum())(x).sum())(X)

    rounded = as_op(shifted, outputs=lambda x, _: {"out": (x.shape, "i4")})
    assert_array_equal(jax.jacfwd(lambda x: (x * rounded(x, 0)).sum())(X), np.trunc(X))


def test_mistakes_are_refused_when_it_is_traced(jax, as_op):
    @rt.kernel
    def spoiling(item, x, out):
        x[item.get_id(0)] = 1

    @rt.kernel
    def racing(item, x, out):
        out[item.get_id(0)] = out[item.get_id(0) - 1] + x[0]

    @rt.kernel
    def sized(item, x, n, out):
        room = np.ones(n)
        room[item.get_id(0) % n] = 0
        out[item.get_id(0)] = room.sum()

    by_number = as_op(shifted, space=lambda x, n: n)
    shaped = as_op(shifted, outputs=lambda x, n: {"out": (n, "f4")})
    for op, arguments, text in [
        (as_op(spoiling), [X], "writes to its input 'x'"),
        (as_op(racing), [X], "a race"),
        (as_op(sized), [X, 3], "'n' gives the size of an array.*static_argnums"),
        (as_op(shifted), [X.astype(jax.numpy.float8_e5m2), 0], "'x' has the dtype float8"),
        (as_op(shifted), [X, jax.random.key(0)], "key_data"),
        (by_number, [X, 3], "space depends on a traced value.*static_argnums"),
        (shaped, [X, 3], "'out' depends on a traced value.*static_argnums"),
    ]:
        with pytest.raises((rt.ArgumentError, rt.CompileError), match=text):
            jax.jit(op).trace(*arguments)
    assert jax.jit(as_op(sized), static_argnums=1)(X, 3).tolist() == [2] * 12


def test_threads_and_a_kernel_that_is_gone(jax, as_op):
    def compiled(factor):
        @rt.kernel
        def scaled(item, x, where, out):
            out[item.get_id(0)] = factor * x[where[item.get_id(0)]]

        op = as_op(scaled)
        both = jax.jit(lambda x, where: op(x, where) + jax.vmap(op, (None, 0))(x, where[None])[0])
        return both.lower(x, where).compile(), weakref.ref(scaled)

    x, where = np.arange(50_000, dtype="f4"), np.arange(50_000, dtype="i4")[::-1]
    executables, kernels = zip(compiled(1), compiled(2), strict=True)
    gc.collect()
    assert [kernel() for kernel in kernels] == [None, None]

    def work(n):
        if n % 3:
            return assert_array_equal(executables[n % 2](x, where), 2 * (n % 2 + 1) * x[::-1])
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=f"index {10**6 + n} "):
            executables[n % 2](x, np.where(where == n, 10**6 + n, where)).block_until_ready()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(60)))


def test_profiles_prints_and_the_race_checker(jax, as_op, capsys):
    @rt.kernel
    def scattered(item, x, where, out):
        out[where[item.get_id(0)]] = x[item.get_id(0)]
        if item.get_id(0) == 1:
            print("at", where[1])

    op, where = jax.jit(as_op(scattered)), np.arange(12)
    with rt.profile() as profile:
        op(X, where).block_until_ready()
    assert profile.summary["scattered"].count == 1 and capsys.readouterr().out == "at 1\n"
    with rt.check_races():
        assert_array_equal(op(X, where[::-1]), X[::-1])
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="RaceError"):
            op(X, where // 2).block_until_ready()


def test_jax_arrays_as_arguments_of_launches(jax):
    x, out = jax.numpy.asarray(X), np.zeros(12, np.float32)
    shifted[12](x * 2, -1, out)
    assert_array_equal(out, np.roll(X, 1) * 2)
    assert_array_equal(rt.to_device(x.astype("bfloat16"), device="host"), X.astype("bfloat16"))
    assert_array_equal(rt.sort(-x), -X[::-1])
    assert_array_equal(rt.dpjit(lambda a, b: a + b.sum())(x, b=x), X + X.sum())
    with pytest.raises(rt.CompileError, match=r"(?s)read-only.*numba_rt\.jax\.as_op"):
        shifted[12](X, 0, x)
    for transform in (jax.jit, jax.grad, jax.vmap):
        with pytest.raises(rt.ArgumentError, match=r"'x' .*traced.*numba_rt\.jax\.as_op"):
            transform(lambda x: shifted[12](x, 0, out))(x)


def test_calls_outside_jit_use_the_present_values(jax, as_op):
    @rt.kernel
    def signed(item, x, a, out):
        out[item.get_id(0)] = math.copysign(factor, a)

    op = as_op(signed)
    for factor, a in (1, 0.0), (1, -0.0), (2, -0.0), (1, 0.0):
        assert op(X, a).tolist() == [math.copysign(factor, a)] * 12


@pytest.mark.slow
def test_the_example_trains_and_agrees_with_its_reference(jax, monkeypatch, capsys):
    folder = Path(__file__).parents[2] / "examples/soft_dtw"
    monkeypatch.syspath_prepend(folder)
    runpy.run_path(str(folder / "train_jax.py"), run_name="__main__")
    assert "agree" in capsys.readouterr().out
