"""A seeded generator of loops whose float results depend on the order of their operations.

A compiler that splits a sum among lanes, or turns `t += dt` into a product, changes the last bits.
The reference is the same source on NumPy's scalars. Every product that is added to something is
exact, so fusing the two changes nothing.

    python tests/fuzz/random_float_loops.py FIRST_SEED COUNT
"""

import random
import sys

import numpy as np
from random_kernels import main

import numba_rt as rt

# `x` has all sizes and signs, `near` is close to 1, `two` is a power of two (times 1 or 1j), and
# `odd` has NaNs.
ANY_UPDATES = [
    *["{a} += {x}", "{a} -= {x}", "{a} = {x} - {a}", "{a} = {a} + {x} - {near}", "{a} += step"],
    *["{a} -= step", "{a} += {x} * {two}", "{a} = {a} + {x} * {two} - {near} * {two}"],
    *["{a} += {x} + {near}", "{a} *= {two}", "{a} += step\n{b} += {a}"],
    "if {j} % 3:\n    {a} += {x}",
    "if mode:\n    {a} += {x}\nelse:\n    {b} += {near}",
    "y = {x} - {b}\nt = {a} + y\n{b} = (t - {a}) - y\n{a} = t",
    "{a} += {x}\ntrail[i, {j}] = {a}",
    "{a} += step\ntrail[i, {j}] = {a}",
    "trail[i, {j} + 1] = trail[i, {j}] + step",
    "trail[i, {j} + 1] = trail[i, {j}] + {x}",
    "trail[i, {j} if mode else 0] += {x}",
    "for c in range(2):\n    out[i, c] += x[i, {j} + c]",
    "for c in range(2):\n    own[c] += x[i, {j} + c]",
]
REAL_UPDATES = [
    *["{a} /= {near}", "{a} += abs({x})", "{a} = max({a}, {odd})", "{a} = min({odd}, {a})"],
    *["{a} = np.maximum({a}, {odd})", "{a} = np.minimum({a}, {odd})"],
    "if {x} > 0:\n    {a} += {x}",
    "if {odd} < {a}:\n    {a} = {odd}",
    "{a} += {x}\nif {a} > 1e3:\n    break",
]
# These stand alone in a kernel, as a sum might be fused with them.
PRODUCTS = ["{a} *= {near}", "{a} = {near} * {a} * {near}", "if {x} > 0:\n    {a} *= {near}"]
PLACES = [*[("a", "b")] * 4, ("out[i, 0]", "out[i, 1]"), ("own[0]", "own[mode]"), ("b", "a")]
LOOPS = [
    *[("for j in range(n):", "j")] * 3,
    ("for j in range(n - 1, -1, -1):", "j"),
    ("for j in range(0, n, 2):", "j"),
    ("for j in range(i % 5, n - i % 3):", "j"),
    ("for j in range(64):", "j"),
    ("for j in range(8):", "j"),
    ("for k in range(n // 20):\n for j in range(20):", "(20 * k + j)"),
    ("for k in range(n // 2):\n for j in range(2):", "(2 * k + j)"),
    ("for k in range(3):\n for j in range(n):", "j"),
    ("for j in range(n):\n for k in range(mode + 2):", "j"),
]
# A driver runs the work-items that do not fill a vector by other code.
SPACES = [
    *[rt.Range(1), rt.Range(3), rt.Range(21), rt.NdRange((3,), (1,)), rt.NdRange((19,), (19,))],
    *["barrier", "prange", "prange"],
]
PARAMETERS = "n, mode, step, x, near, two, odd, trail, out"
COLUMNS = 150


def indented(lines, depth=1):
    return ["    " * depth + line for text in lines for line in text.split("\n")]


class Trial:
    def __init__(self, seed):
        self.seed, self._any = seed, random.Random(seed).choice
        self.dtype = np.dtype(self._any(["f4", "f4", "f4", "f8", "f8", "c8", "c16"]))
        self.space = self._any(SPACES)
        self._updates = ANY_UPDATES
        if self.dtype.kind == "f":
            self._updates = self._any([*[ANY_UPDATES + REAL_UPDATES] * 5, PRODUCTS])
        loops = [line for _ in range(self._any([1, 2, 3])) for line in self._loop()]
        if self.space == "barrier":
            loops = ["for _ in range(mode + 1):", *indented([*loops, "wait(item.get_group())"])]
        body = ["a, b = near[i, 0], near[i, 1]", *loops, "out[i, 2], out[i, 3] = a, b"]
        if any("own" in line for line in body):
            start = ["own = rt.PrivateArray(2, x.dtype)", "own[0], own[1] = near[i, 2], near[i, 3]"]
            body = [*start, *body, "out[i, 4], out[i, 5] = own[0], own[1]"]
        self.source = "\n".join(self._function(body))

    def _loop(self):
        heads, j = self._any(LOOPS)
        lines = [line for d, head in enumerate(heads.split("\n ")) for line in indented([head], d)]
        elements = {name: f"{name}[i, {j}]" for name in ("x", "near", "two", "odd")}
        updates = [
            self._any(self._updates).format(a=a, b=b, j=j, **elements)
            for a, b in (self._any(PLACES) for _ in range(self._any([1, 1, 1, 2])))
        ]
        return lines + indented(updates, len(lines))

    def _function(self, body):
        if self.space == "prange":
            loop = ["for i in rt.prange(out.shape[0]):", *indented(body)]
            return [f"def f({PARAMETERS}):", *indented(loop)]
        query = "get_id" if isinstance(self.space, rt.Range) else "get_global_id"
        return [f"def f(item, {PARAMETERS}):", *indented([f"i = item.{query}(0)", *body])]

    def _arguments(self, rows, n, mode):
        rng, shape = np.random.default_rng(self.seed), (rows, COLUMNS + 2)

        def numbers(draw):
            return (draw() + 1j * draw() if self.dtype.kind == "c" else draw()).astype(self.dtype)

        x = numbers(lambda: rng.normal(size=shape) * 10.0 ** rng.integers(-3, 3, shape))
        near = numbers(lambda: rng.uniform(0.9, 1.1, shape))
        turns = [1, -1, 1j] if self.dtype.kind == "c" else [1, -1]
        two = (rng.choice([0.5, 1, 2], shape) * rng.choice(turns, shape)).astype(self.dtype)
        odd = np.where(rng.random(shape) < 0.01, np.nan, x).astype(self.dtype)
        return [n, mode, near[0, 5], x, near, two, odd, near[:, ::-1].copy(), near[:, :6].copy()]

    def check(self, devices):
        space = rt.NdRange((10,), (5,)) if self.space == "barrier" else self.space
        rows = 19 if space == "prange" else next(iter(getattr(space, "global_range", space)))
        namespace = {"np": np, "rt": rt, "wait": rt.group_barrier}
        exec(self.source, namespace)
        plain = namespace["f"]
        compiled = rt.dpjit(plain) if space == "prange" else rt.kernel(plain, cache=False)
        for n, mode in (COLUMNS, 0), (67, 1):
            expected = self._arguments(rows, n, mode)
            with np.errstate(all="ignore"):
                if space == "prange":
                    plain(*expected)
                else:
                    rt.kernel_api.call_kernel(plain, space, *expected)
            for device in devices:
                given = self._arguments(rows, n, mode)
                given[3:] = [rt.to_device(array, device=device) for array in given[3:]]
                compiled(*given) if space == "prange" else rt.call_kernel(compiled, space, *given)
                where = f"seed {self.seed} on {device}, {self.dtype}, {self.space}\n{self.source}"
                for ours, theirs in zip(given[-2:], expected[-2:], strict=True):
                    assert np.array_equal(ours.to_numpy(), theirs, equal_nan=True), where


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
