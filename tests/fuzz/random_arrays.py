"""A seeded generator of programs with array expressions and small arrays, against NumPy.

Variables alias each other and the arguments, through branches, loops and helpers. Their values are
small integers, so every result but those of one last statement is exact.
"""

import random
import sys

import numpy as np
from random_kernels import main

import numba_rt as rt

ITEMS = 21
VECTORS, MATRICES = "abc", "mp"
TABLE = np.array([2, -1, 3, 0, 1, -2, 1])
INEXACT = [
    "np.linalg.norm({v}) + np.linalg.norm({m}, axis=0)",
    "np.linalg.solve({m} % 3 + 20 * np.eye(n), {v})",
    "np.linalg.inv({m} % 3 + 20 * np.eye(n))[-1] * np.linalg.det(np.eye(n) * 2 + square[i] / 9)",
    "np.sqrt(abs({v})) / (other[i] + 9) + {m}.mean(axis=1)",
    "({v} + other[i]).itemsize + ({v} * 0.5).itemsize * 10 + {m}.std(axis=0)",
    "np.arctan2({v} + 0.5, other[i]) + np.argmax({m}, axis=0) + np.var({v})",
]


@rt.device_func
def fresh(v, w):
    return (v + w) % 5


@rt.device_func
def bump(v):
    v[0] += 1
    return v[-1]


@rt.device_func
def either(is_first, v, w):
    if is_first:
        return v
    return -w


class Generator:
    def __init__(self, choose, extent, dtype):
        self.choose, self.extent, self.dtype = choose, extent, dtype

    def any(self, *templates, depth=0):
        """Fills one in. A capital letter is a variable, and `k` an index."""
        choice = self.choose.choice
        makers = {
            "v": lambda: self.vector(depth - 1),
            "m": lambda: self.matrix(depth - 1),
            "s": lambda: self.scalar(depth - 1),
            "V": lambda: choice(VECTORS),
            "M": lambda: choice(MATRICES),
            "k": lambda: choice(["0", "1", "-1", "i % n"]),
            "+": lambda: choice("+-"),
            "<": lambda: choice(["<", ">=", "!="]),
        }
        first, *rest = choice(templates).split("{")
        return first + "".join(makers[part[0]]() + part[2:] for part in rest)

    def vector(self, depth):
        if depth <= 0:
            return self.any("{V}", "{V}", "{V}[::-1]", "rows[i]", "{M}[{k}]", "{M}[:, {k}]")
        return self.any(
            "({v} {+} {v})",
            "({v} {+} {s})",
            "({v} * square[i, {k}])",
            "(-{v} // 2)",
            "np.minimum({v}, {v})",
            "np.where({v} {<} {v}, {v}, {s})",
            "({m} @ square[i, {k}])",
            "{m}.sum(axis=0)",
            "{m}.max(axis=-1)",
            "fresh({v}, {v})",
            "sum(row for row in {m})",
            "({v} {+} {v})[::-1]",
            "({v} + TABLE[:n].astype(rows.dtype))",
            "np.full_like({V}, {s})",
            "{V}[np.arange(n) // 2]",
            *["np.cross({v}, square[i, {k}])", "np.array([{s}, 1, {s}], rows.dtype)"]
            * (self.extent == 3),
            depth=depth,
        )

    def matrix(self, depth):
        if depth <= 0:
            return self.any("{M}", "{M}.T", "square[i]")
        return self.any(
            "({m} {+} {v})",
            "({m} {+} {v}[:, None])",
            "np.outer({v}, square[i, {k}])",
            "({m} @ square[i])",
            "({m} + np.eye(n, dtype=rows.dtype)).T",
            "np.diag({v})",
            depth=depth,
        )

    def scalar(self, depth):
        if depth <= 0:
            return self.any("{V}[{k}]", "{M}[{k}, {k}]", "2", "bump({V})")
        return self.any(
            "{v}.sum()",
            "np.min({m})",
            "({v} @ square[i, {k}])",
            "np.trace({m})",
            "max(x for x in {v})",
            "int(({v} {<} {v}).sum())",
            "{m}.flatten()[n]",
            depth=depth,
        )

    def condition(self):
        return self.any("i % 3", "{s} {<} 1", "({v} {<} {v}).any()", "all(x > -4 for x in {V})")

    def small(self, expression):
        """With the variables' dtype. A sum of int32 is an int64."""
        bounded = self.choose.choice([f"({expression} % 7 - 3)", f"np.clip({expression}, -5, 5)"])
        return bounded + ".astype(rows.dtype)" * (self.dtype == "i4")

    def statement(self, depth):
        kind, vector = self.choose.random(), self.small(self.vector(self.choose.choice([1, 1, 2])))
        if depth and kind < 0.4:
            head = self.choose.choice([f"if {self.condition()}:", "for _ in range(i % 4):"])
            body = [line for _ in range(2) for line in self.statement(depth - 1)]
            return [head, *(f"    {line}" for line in body)]
        if kind < 0.55:
            aliases = "{V} = {V}", "a, b = b, a", "c, b = b, a", "{V} = rows[i]", "{V} = {M}[{k}]"
            chosen = "{V} = {V} if i % 2 else {V}.copy()", "{V} = either(i % 3 > 0, {V}, {V})"
            return [self.any(*aliases, *chosen, "{M} = {M}.T", "{V} = {V}[::-1]")]
        if kind < 0.7:
            return [self.any("{M} = ", "{M}[...] = ", "{M} {+}= ") + self.small(self.matrix(1))]
        if kind < 0.78:
            return [self.any("{V}[{k}] = {s}", "{V}[1:] -= {V}[:-1] % 3", "{V}[:] = {V}[::-1]")]
        return [self.any(*["{V} = "] * 3, "{V} {+}= ", "{M}[{k}] {+}= ", "rows[i] = ") + vector]


class Trial:
    def __init__(self, seed):
        self.seed, choose = seed, random.Random(seed)
        extent = choose.choice([2, 3, 3, 3, 4, 5])
        self.dtypes = choose.choice(["f8", "f4", "i8", "i4"]), choose.choice(["f8", "f4", "i4"])
        self.extents = [extent, *[choose.choice([2, 4, 7])] * (extent != 3 and seed % 8 == 0)]
        generator = Generator(choose, extent, self.dtypes[0])
        body = [
            "n = rows.shape[1]",
            "a, b, c = rows[i] + 1, np.zeros_like(rows[i]), np.ones(n, rows.dtype)",
            "m, p = square[i].copy(), np.zeros((n, n), rows.dtype)",
            *(line for depth in (1, 2, 0) for line in generator.statement(depth)),
            "for k in range(n):",
            "    out[i, 0, k], out[i, 1, k], out[i, 2, k] = a[k], b[k], c[k]",
            "    out[i, 3, k] = m[k, 0] + 3 * m[1, k] + 17 * p[k, 0] + 101 * p[1, k]",
        ]
        if seed % 3 == 1:  # which is slow to compile
            body.append(
                "out[i, 4] = " + choose.choice(INEXACT).format(v=generator.vector(0), m="m")
            )
        self.is_loop = seed % 5 == 4
        head = ["def program(item, rows, square, other, out):", "    i = item.get_id(0)"]
        if self.is_loop:
            head = ["def program(rows, square, other, out):", "    for i in rt.prange(len(rows)):"]
        self.source = "\n".join([*head, *("    " * (1 + self.is_loop) + line for line in body)])

    def arguments(self, n):
        rng, (dtype, other) = np.random.default_rng(self.seed), self.dtypes
        shapes = ((ITEMS, n), dtype), ((ITEMS, n, n), dtype), ((ITEMS, n), other)
        arrays = [rng.integers(-3, 4, shape).astype(dtype) for shape, dtype in shapes]
        return [*arrays, np.zeros((ITEMS, 5, n))]

    def check(self, devices):
        helpers = {"fresh": fresh, "bump": bump, "either": either}
        exec(self.source, names := {"np": np, "rt": rt, "TABLE": TABLE, **helpers})
        program = names["program"]
        compiled = rt.dpjit(program) if self.is_loop else rt.kernel(program, cache=False)[ITEMS]
        for n in self.extents:
            wanted = self.arguments(n)
            if self.is_loop:
                program(*wanted)
            else:
                rt.kernel_api.call_kernel(program, rt.Range(ITEMS), *wanted)
            for device in devices:
                arrays = [rt.to_device(array, device=device) for array in self.arguments(n)]
                compiled(*arrays)
                rows, out = arrays[0].to_numpy(), arrays[3].to_numpy()
                where = f"seed {self.seed} on {device}, with n = {n}:\n{self.source}"
                np.testing.assert_array_equal(rows, wanted[0], err_msg=where)
                np.testing.assert_array_equal(out[:, :4], wanted[3][:, :4], err_msg=where)
                np.testing.assert_allclose(out[:, 4], wanted[3][:, 4], 1e-5, 1e-5, err_msg=where)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
