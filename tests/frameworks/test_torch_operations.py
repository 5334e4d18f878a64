"""numba_rt.torch.as_op, against references that are written in PyTorch."""

import copy
import dataclasses
import enum
import functools
import io
import math
import runpy
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from framework_support import framework

import numba_rt as rt


@pytest.fixture
def torch():
    return framework("torch")


def as_op(*args, **kwargs):
    import numba_rt.torch

    return numba_rt.torch.as_op(*args, **kwargs)


def like_first(x, *others):
    return {"out": (x.shape, x.dtype)}


def along_first(x, *others):
    return x.shape[0]


@rt.kernel
def wave(item, x, out, w, scale=1.0):
    i = item.get_id(0)
    out[i] = scale * math.sin(x[i]) * w[i]


@rt.kernel
def wave_backward(item, x, w, scale, out, d_out, d_x, d_w):
    i = item.get_id(0)
    d_x[i] = d_out[i] * scale * math.cos(x[i]) * w[i]
    d_w[i] = d_out[i] * scale * math.sin(x[i])


def reference(x, w, scale=1.0):
    return scale * x.sin() * w


@functools.cache
def wave_op():
    return as_op(wave, outputs=like_first, space=along_first, backward=wave_backward)


@rt.kernel
def pick(item, x, order, power: rt.Const[int], taken, squares, signs):
    i = item.get_id(0)
    taken[i] = x[order[i]]
    squares[i] = x[order[i]] ** power
    if x[order[i]] > 0:
        signs[i] = 1


@rt.kernel
def pick_backward(
    item, x, order, power: rt.Const[int], taken, squares, signs, d_taken, d_squares, d_x
):
    i = item.get_id(0)
    d_taken[i] += d_squares[i] * power * taken[i] ** (power - 1)
    d_x[order[i]] += d_taken[i]


@functools.cache
def pick_op():
    def outputs(x, order, power):
        shape = order.shape
        return {"taken": (shape, x.dtype), "squares": (shape, x.dtype), "signs": (shape, "int32")}

    return as_op(pick, outputs=outputs, space=lambda x, o, p: o.shape, backward=pick_backward)


def randoms(torch, *shapes):
    generator = torch.Generator().manual_seed(0)
    return [
        torch.randn(s, generator=generator, dtype=torch.float64).requires_grad_() for s in shapes
    ]


def assert_same_with_gradients(torch, ours, theirs, *inputs):
    got, expected = ours(*inputs), theirs(*inputs)
    torch.testing.assert_close(got, expected)
    leaves = [each for each in inputs if getattr(each, "requires_grad", False)]
    gradients = (torch.autograd.grad(result.cos().sum(), leaves) for result in (got, expected))
    torch.testing.assert_close(*gradients)


def test_values_gradients_keywords_and_defaults(torch):
    op, (x, w) = wave_op(), randoms(torch, 5, 5)
    for call in (
        lambda f: f(x, w),
        lambda f: f(x, w, 2.5),
        lambda f: f(w=x, x=w, scale=-1.0),
        lambda f: f(x, x),
        lambda f: f(x[::2], w[:1].expand(3)),
        lambda f: f(torch.complex(w, x).conj().imag, w),
        lambda f: f(x[:0], w[:0]).sum() + x + w,
    ):
        results = [call(op), call(reference)]
        torch.testing.assert_close(*results)
        gradients = (torch.autograd.grad(r.sum(), (x, w), allow_unused=True) for r in results)
        torch.testing.assert_close(*gradients)
    assert torch.autograd.gradcheck(op, (x, w, 2.0))
    assert not op(x.detach(), w.detach()).requires_grad
    with torch.inference_mode():
        torch.testing.assert_close(op(x, w), reference(x, w))
    assert op(x.to("meta"), w.to("meta")).is_meta and copy.deepcopy(op) is op


@pytest.mark.slow
def test_opcheck(torch):
    x, w = randoms(torch, 5, 5)
    for op, args in ((wave_op(), (x, w, 2.0)), (pick_op(), (x, torch.tensor([0, 3, 3]), 2))):
        assert set(torch.library.opcheck(op, args).values()) == {"SUCCESS"}


def test_the_profiler_and_modes_see_an_operator(torch):
    x, w = randoms(torch, 5, 5)
    name = wave_op()._name
    with torch.profiler.profile() as profile:
        assert_same_with_gradients(torch, wave_op(), reference, x, w)
    assert {f"numba_rt::{name}", f"numba_rt::{name}_backward"} <= {e.name for e in profile.events()}
    graph = torch.fx.experimental.proxy_tensor.make_fx(lambda x, w: wave_op()(x, w))(x, w)
    torch.testing.assert_close(graph(w, x), reference(w, x))


def test_several_outputs_some_unused_or_integers_or_unwritten(torch):
    op, (x,), order = pick_op(), randoms(torch, 5), torch.tensor([0, 3, 3, 4, 1, 3])
    torch.full((6,), 7, dtype=torch.int32)  # which leaves its sevens in freed memory
    taken, cubes, signs = op(x, order, 3)
    assert signs.tolist() == (x[order] > 0).tolist() and not signs.requires_grad
    for used in (0, 1):
        theirs = lambda x, used=used: x[order] ** (1, 3)[used]  # noqa: E731
        assert_same_with_gradients(torch, lambda x, used=used: op(x, order, 3)[used], theirs, x)
    for create_graph in (False, True):  # the kernel adds to this gradient, so it gets a copy
        given = torch.ones_like(taken)
        found = torch.autograd.grad((taken, cubes), x, (given, given), True, create_graph)
        expected = torch.autograd.grad((x[order] + x[order] ** 3).sum(), x)
        torch.testing.assert_close(found, expected)
        assert given.tolist() == [1] * 6


def test_vmap_and_torch_func(torch):
    op, func = wave_op(), torch.func
    xs, w, deep = randoms(torch, (3, 5), 5, (2, 5, 3))
    for transformed, inputs in (
        (lambda f: torch.vmap(f, (0, None)), (xs, w)),
        (lambda f: torch.vmap(torch.vmap(f, (1, 0)), (0, None)), (deep, xs)),
    ):
        assert_same_with_gradients(torch, transformed(op), transformed(reference), *inputs)
    for transformed, inputs in (
        (lambda f: func.grad(lambda x, w: f(x, w).sum(), (0, 1)), (xs[0], w)),
        (lambda f: torch.vmap(func.grad(lambda x, w: f(x, w).sum(), 1), (0, None)), (xs, w)),
        (lambda f: func.grad(lambda x, w: torch.vmap(f, (0, None))(x, w).sum(), 1), (xs, w)),
        (func.jacrev, (xs[0], w)),
        (lambda f: torch.vmap(f, (0, None)), (xs[:0], w)),
    ):
        torch.testing.assert_close(transformed(op)(*inputs), transformed(reference)(*inputs))
    orders = torch.tensor([[0, 1], [4, 4]])
    ours = func.grad(lambda x, order: pick_op()(x, order, 2)[1].sum())
    theirs = func.grad(lambda x, order: (x[order] ** 2).sum())
    torch.testing.assert_close(*(torch.vmap(f, (None, 0))(w, orders) for f in (ours, theirs)))


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
def test_derivatives_that_it_lacks_raise(torch):
    op, (x, w), func = wave_op(), randoms(torch, 5, 5), torch.func
    (first,) = torch.autograd.grad(op(x, w).sum(), x, create_graph=True)
    torch.testing.assert_close(first, x.cos() * w)
    with pytest.raises(NotImplementedError, match="second derivative"):
        (first.sum() + x.sum()).backward()
    with pytest.raises(NotImplementedError, match="second derivative"):
        func.grad(lambda x: func.grad(lambda x: op(x, w).sum())(x).sum())(x)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        func.jvp(op, (x, w), (w, x))
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        op(forward.make_dual(x.detach(), w.detach()), w.detach())
    result = as_op(wave, outputs=like_first, space=along_first)(x, w)
    with pytest.raises(rt.ArgumentError, match="give as_op a backward"):
        result.sum().backward()


def test_changing_a_saved_tensor_makes_backward_raise(torch):
    x, w = randoms(torch, 5, 5)
    result = wave_op()(x, w := w.detach())
    w += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


@pytest.mark.slow
def test_compile_with_other_shapes_and_numbers(torch):
    op, picked = wave_op(), pick_op()

    def ours(x, w, scale, power):
        order = torch.arange(x.shape[0]) // 2
        return op(picked(x * 2, order, power)[1], w, scale=scale) + op(x, w, np.float64(0.5))

    def theirs(x, w, scale, power):
        order = torch.arange(x.shape[0]) // 2
        return reference((x * 2)[order] ** power, w, scale) + reference(x, w, 0.5)

    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    for n, scale, power in ((4, 1.5, 2), (6, 2.5, 3), (9, 2.5, 2), (9, -1.0, 2)):
        assert_same_with_gradients(torch, compiled, theirs, *randoms(torch, n, n), scale, power)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:`torch.jit.script_method` is deprecated")
def test_inductor_and_export(torch, monkeypatch, tmp_path):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    op, (xs, w) = wave_op(), randoms(torch, (3, 5), 5)

    class Model(torch.nn.Module):
        def forward(self, x, w):
            return op(x, w, 2.0)

    def doubled(x, w):
        return reference(x, w, 2.0)

    compiled = torch.compile(torch.vmap(Model(), (0, 0)), fullgraph=True)  # so no C++ is built
    assert_same_with_gradients(torch, compiled, doubled, xs, xs.detach())
    x = xs[0].detach().requires_grad_()
    torch.export.save(torch.export.export(Model(), (x, w)), file := io.BytesIO())
    assert_same_with_gradients(torch, torch.export.load(file).module(), doubled, x, w)


class Mode(enum.Enum):
    PLAIN = 0
    NEGATED = 1


class Affine(NamedTuple):
    factor: object
    offset: float


@dataclasses.dataclass
class Settings:
    affine: Affine
    mode: Mode


@rt.device_func
def square(value):
    return value * value


@rt.kernel
def group_sums(item, x, tile, settings, function, sums, *, seed=2**63):
    lane, (factor, offset) = item.get_local_id(0), settings.affine
    tile[lane] = function(x[item.get_global_id(0)]) * factor[0] + offset
    rt.group_barrier(item.get_group())
    if lane == 0:
        sign = -1 if settings.mode == Mode.NEGATED else 1
        sums[item.get_group().get_group_id(0)] = sign * tile.sum() + seed % 5


@rt.kernel
def group_sums_backward(item, x, tile, settings, function, seed, sums, d_sums, d_x, d_factor):
    i, sign = item.get_global_id(0), -1 if settings.mode == Mode.NEGATED else 1
    share = sign * d_sums[item.get_group().get_group_id(0)]
    d_x[i] = share * 2 * x[i] * settings.affine.factor[0]
    d_factor[0] += share * function(x[i])


@pytest.mark.slow
def test_work_groups_local_memory_and_structured_inputs(torch):
    op = as_op(
        group_sums,
        outputs=lambda x, *_: {"sums": (x.shape[0] // 4, x.dtype)},
        space=lambda x, tile, *_: rt.NdRange(x.shape, tile.shape),
        backward=group_sums_backward,
    )
    state = SimpleNamespace(tile=rt.LocalAccessor(4, torch.float64))

    def ours(x, factor):
        return op(x, state.tile, Settings(Affine(factor, 0.5), Mode.NEGATED), square)

    def theirs(x, factor):
        return 2**63 % 5 - (x * x * factor + 0.5).reshape(-1, 4).sum(1)

    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    for function in (ours, compiled):
        assert_same_with_gradients(torch, function, theirs, *randoms(torch, 8, 1))
    state.tile = rt.LocalAccessor(3, torch.float64)
    with pytest.raises(rt.LaunchError, match="does not divide"):
        compiled(*randoms(torch, 8, 1))


def test_mistakes_are_named(torch):
    @rt.kernel
    def spoil(item, x, out):
        x[item.get_id(0)] = out[item.get_id(0)]

    @rt.kernel
    def swapped(item, x, w, scale, out, d_x, d_w, d_out):
        d_x[item.get_id(0)] = d_out[item.get_id(0)]

    def op(kernel=wave, outputs=like_first, space=along_first, **options):
        return as_op(kernel, outputs=outputs, space=space, **options)

    x, w = randoms(torch, 5, 5)
    kept = x.detach().clone()
    for cause, mistake in {
        "not a kernel": lambda: op(reference),
        "space must be a function": lambda: op(space=5),
        "writes to its input 'x'": lambda: op(spoil)(x),
        "outputs takes .x., but is given the call's 3": lambda: op(outputs=lambda x: {})(x, w),
        "must return a dict": lambda: op(outputs=lambda *_: (5, "f8"))(x, w),
        "names 'y'": lambda: op(outputs=lambda *_: {"y": (5, "f8")})(x, w),
        r"a pair \(shape, dtype\)": lambda: op(outputs=lambda *_: {"out": (5, 5)})(x, w),
        "made of integers, not 2.5": lambda: op(outputs=lambda *_: {"out": (2.5, "f8")})(x, w),
        "dtype 'fast'": lambda: op(outputs=lambda *_: {"out": (5, "fast")})(x, w),
        r"inputs \(x, w, scale\): missing": lambda: wave_op()(x),
        "torch.from_numpy": lambda: wave_op()(x, np.ones(5)),
        "to_dense": lambda: wave_op()(x, kept.to_sparse()),
        "has 2 parameters.*needs 7": lambda: op(backward=spoil)(x, w).sum().backward(),
        "to no input's gradient": lambda: op(backward=swapped)(x, w).sum().backward(),
    }.items():
        with pytest.raises(rt.ArgumentError, match=cause):
            mistake()
    assert torch.equal(x, kept)
    with pytest.raises(IndexError, match="out of bounds"):
        wave_op()(x, w[:2])


@pytest.mark.slow
def test_the_example_trains_and_agrees_with_its_reference(torch, monkeypatch, capsys):
    folder = Path(__file__).parents[2] / "examples/soft_dtw"
    monkeypatch.syspath_prepend(folder)
    runpy.run_path(str(folder / "train_torch.py"), run_name="__main__")
    assert "agree" in capsys.readouterr().out
