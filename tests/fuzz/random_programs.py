"""Array programs in NumPy's style under @dpjit, against their own Python on NumPy arrays.

    python tests/fuzz/random_programs.py FIRST_SEED COUNT

A program is grown line by line, and keeps a line if NumPy runs it. It is compiled for one set of
arguments and also run on a second, of other shapes, so no type may rest on a shape. Most lines
are library calls, which need no kernel, so a long program is quick to compile.
"""

import copy
import random
import string
import sys
import warnings

import numpy as np
from random_kernels import main

import numba_rt as rt

DTYPES = ["f8", "f8", "f4", "i8", "i4", "u2", "c16"]
# In a field, `v`, `m` and `t` are arrays of 1, 2 and 3 dimensions, and `a` is any of them.
PRODUCTS = """
    {m} @ {m}; {m} @ {v}; {v} @ {m}; {t} @ {m}; np.matmul({t}, {v}); np.dot({m}, {m}.T)
    {m}.T.dot({v}); np.outer({v}, {v}); np.subtract.outer({v}, {v}); np.inner({m}, {v})
    np.einsum('ij,kj->ik', {m}, {m}); np.tensordot({t}, {m}, axes=([2], [0])); np.kron({v}, {v})
"""
INDEXING = """
    {a}[picks]; {m}[:, picks]; {m}[picks, picks[::-1]]; {t}[picks, 1:, picks]; {a}[[0, -1]]
    {a}[mask]; {m}[mask, ::2]; {m}[grid]; {m}[picks[:, None], [1, 0]]; np.take({a}, picks, axis=0)
    np.nonzero({a})[-1]; np.where(mask)[0]; {t}[..., None][k, picks]; {m}.T.flat[picks]
"""
VIEWS = """
    np.transpose({a}); {t}.transpose(1, 2, 0); np.swapaxes({a}, 0, {axis}); np.flip({a}, {axis})
    np.expand_dims({v}, {axis}); {a}.ravel(); {a}.reshape(n, -1); np.reshape({a}, [-1, 1])
    {m}.T.reshape(-1); {v}[np.newaxis]; np.squeeze({m}[:1], axis=0); np.diag({m}); {a}.real
    np.broadcast_arrays({v}, {m})[0]; y[:, :1].squeeze(); {m}[np.s_[k:, ::-1]]
    np.moveaxis({t}, 0, -1); np.broadcast_to({v}, (2, len(mask))); np.array_split({a}, k + 1)[k]
"""
CREATION = """
    np.eye(n, dtype={a}.dtype); np.arange(k, n + k); np.linspace(0, n - 1, n); np.mgrid[:n, :n][1]
    np.ones((n, k + 1), np.float32); np.full(n, k); np.zeros_like({a}); np.array([[1, 2], [k, n]])
    np.array({a}); np.asarray({a}, dtype=np.complex128); np.tri(n); np.meshgrid({v}, {v})[1]
    np.r_[k, {v}, :2]; np.c_[{v}, {m}]
"""
OTHERS = """
    np.cumsum({a}, axis={axis}); np.sort({a}.real, axis={axis}); np.argmin({a}.real, axis={axis})
    np.argsort({v}.real, stable=True); np.bincount(picks % n, minlength=n); np.triu({m}, k)
    {t}.sum(axis=(0, 2)); np.max({t}.real, axis=(1, 2), keepdims=True); np.roll({a}, k)
    np.concatenate([{a}, {a}], axis={axis}); np.stack(({v}, {v})); np.repeat({a}, 2, axis={axis})
    np.pad({m}, 1); np.unique({v}.real)[:1]; sum(row for row in reversed({m}))
    np.histogram({v}.real, 7, (-9.25, 99.25))[0]; np.clip({a}.real, 1, 3.5); np.diff({a})
    {a} * np.trace({m}); {a} + {v}.real.argmax(); {a} * {v}[:1].item(); {a} - {a}.sum({axis})
"""
# NumPy may give a new array another order, and so copy where we view. These write to arguments.
STORES = """
    y[picks] = {m}[picks]; y[mask] = k; y[grid] = y[grid] * 2; x[picks] += 1; x[mask] = {v}[mask]
    np.flip(y, 0)[k] = 3; y.reshape(-1)[picks] = 5; z[:, picks, k] = 2; y[k, :2] = [n, 1]
    np.fill_diagonal(y, k); np.add.at(x, picks, 1); np.transpose(z)[0, picks] = 1
    for row in y: row[k] = row[0]; y.T.flat[:: n + 1] = x[:2]
"""
INEXACT = "np.std({a}, axis={axis}); np.var({a}); np.cov(y); np.linalg.norm({a} / 2)"


def templates(*tables):
    lines = (line for table in tables for line in table.strip().splitlines())
    return [template.strip() for line in lines for template in line.split(";")]


def arguments(rng, dtypes, n):
    x, y, z = (rng.integers(0, 5, (n,) * rank).astype(d) for rank, d in enumerate(dtypes, 1))
    masks = {"mask": rng.random(n) < 0.6, "grid": rng.random((n, n)) < 0.5}
    return {"x": x, "y": y, "z": z, "picks": rng.integers(-n, n, 3), **masks, "n": n, "k": 1}


class Generator:
    def __init__(self, seed):
        self.random, rng = random.Random(seed), np.random.default_rng(seed)
        dtypes = self.random.choices(DTYPES, k=3)
        self.arguments = [arguments(rng, dtypes, n) for n in (4, self.random.choice([2, 5, 7]))]
        self.states = [copy.deepcopy(each) | {"np": np} for each in self.arguments]
        self.arrays, self.lines = ["x", "y", "z"], []

    def filled(self, template):
        ranks = {"v": [1], "m": [2], "t": [3], "a": [1, 2, 3]}
        parts = []
        for text, field, _, _ in string.Formatter().parse(template):
            fits = [a for a in self.arrays if self.states[0][a].ndim in ranks.get(field, ())]
            options = ["0", "-1", "k", "k - 1"] if field == "axis" else fits or [""]
            parts += [text, self.random.choice(options)]
        return "".join(parts)

    def add(self, template, is_store=False, is_exact=True):
        name, line = f"r{len(self.lines)}", self.filled(template)
        line = line if is_store else f"{name} = {line}"
        # Views must stay views of the copied arguments, so the lines so far are run again.
        states = [copy.deepcopy(each) | {"np": np} for each in self.arguments]
        try:
            with warnings.catch_warnings(action="error"):
                for state in states:
                    exec("\n".join([*self.lines, line]), state)
        except (IndexError, TypeError, ValueError, Warning):
            return
        made = [] if is_store else [state[name] for state in states]
        if all(0 < value.size < 2000 and np.abs(value).max() < 2**10 for value in made):
            self.states, self.lines = states, [*self.lines, line]
            self.arrays += [name] * (is_exact and not is_store and bool(made[0].ndim))

    def source(self):
        while len(self.lines) < 14:
            table = self.random.choice([PRODUCTS, INDEXING, VIEWS, CREATION, OTHERS, STORES])
            template = self.random.choice(templates(table))
            self.add(template, is_store=table is STORES)
        self.add(self.random.choice(templates(INEXACT)), is_exact=False)
        results = [name for name in self.states[0] if name.startswith("r") and name != "row"]
        lines = [*self.lines, f"return {', '.join(results)},"]
        return f"def function({', '.join(self.arguments[0])}):\n    " + "\n    ".join(lines)


class Trial:
    def __init__(self, seed):
        generator = Generator(seed)
        self.seed, self.source, self.arguments = seed, generator.source(), generator.arguments
        names = {"np": np, "__name__": __name__}
        exec(self.source, names)
        self.function = names["function"]

    def check(self, devices):
        compiled = rt.dpjit(self.function)
        for device in devices:
            for given in self.arguments:
                copies = list(copy.deepcopy(given).values())
                moved = [rt.to_device(a, device=device) if np.ndim(a) else a for a in copies]
                got, expected = [*compiled(*moved), *moved], [*self.function(*copies), *copies]
                for position, pair in enumerate(zip(got, expected, strict=True)):
                    compare(*pair, device, f"seed {self.seed} on {device}, value {position}")


def compare(got, wanted, device, where):
    is_array = isinstance(wanted, np.ndarray)
    if is_array:
        assert isinstance(got, rt.USMArray) and got.device == device, where
        got = got.to_numpy()
    np.testing.assert_allclose(got, wanted, 1e-5, 1e-4, err_msg=where, strict=is_array)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
