"""A seeded generator of kernels whose indices wrap, clamp, divide and overflow, against NumPy.

Its ranges are long enough for the widest gangs, and its kernels take the shapes for which
the host has a plan of its own.

    python tests/fuzz/random_indices.py FIRST_SEED COUNT
"""

import math
import random
import sys

import numpy as np
from random_kernels import main

import numba_rt as rt

SHAPES = [(331,), (192,), (19, 150), (70, 35), (3, 18, 67)]
GROUPS = {(331,): (331,), (192,): (64,), (19, 150): (1, 50)}
MAX_EXTENT = 1 << 18
ARGUMENTS = [0, 1, 2, 3, 5, 17, 40, 64, 100, 150, -1, -3, -70, 2**31 - 90, 2**63 - 99, -(2**63)]

SOURCE = """
def kernel(item, a, b, turns, x, values, loaded, stored):
    ids = ({ids},)
    i, j, me = ids[{lead}], ids[{other}], item.get_{level}linear_id()
    total = x[0] - x[0]
    for k in {rounds}:
        if {guard}:
            total += x[{first}]
            if {condition}:
                total += x[{second}]
    loaded[me] = total
    k = 0
    values[me] = {first}
    if {guard}:
        stored[{second}] = 1
"""


def expression(choose, depth):
    if depth == 0:
        return choose.choice(["i", "i", "i", "j", "me", "i + k"])
    moving = f"({expression(choose, depth - 1)})"
    fixed = choose.choice(["a", "b", "a", "j", "k", "1", "3", "32", "90", "127"])
    forms = [
        *(f"{moving} {sign} {fixed}" for sign in ("+", "-", "+", "-", "*", "//", "%", "%", "&")),
        f"{fixed} - {moving}",
        f"min({moving}, {fixed})",
        f"max({moving}, {fixed})",
        f"{moving} {choose.choice(['<<', '>>'])} {choose.choice([1, 6, 63])}",
        f"np.int64(np.{choose.choice(['int32', 'uint32', 'int8', 'uint8'])}({moving}))",
        f"{moving} + ({expression(choose, depth - 1)})",
        f"where({condition(choose, depth - 1)}, {moving}, {expression(choose, depth - 1)})",
        f"{moving} + np.int64({condition(choose, depth - 1)})",
        f"abs{moving}",
    ]
    return choose.choice(forms)


def condition(choose, depth):
    other = choose.choice(["a", "b", "0", "77", expression(choose, 0)])
    return f"({expression(choose, depth)}) {choose.choice('< <= == != > >='.split())} {other}"


@rt.device_func
def where(condition, if_true, if_false):
    return if_true if condition else if_false


class Trial:
    def __init__(self, seed):
        self.seed, choose = seed, random.Random(seed)
        while not self._draw(choose):
            pass

    def _draw(self, choose):
        """Whether the indices fit an array of modest size."""
        self.shape = shape = choose.choice(SHAPES)
        group = choose.choice([None, GROUPS.get(shape)])
        self.space = rt.NdRange(shape, group) if group else rt.Range(shape)
        level, self.turns = "global_" * bool(group), choose.choice([1, 3])
        self.scalars = [np.int64(choose.choice(ARGUMENTS)) for _ in "ab"]
        self.parts = {
            "level": level,
            "ids": ", ".join(f"item.get_{level}id({d})" for d in range(len(shape))),
            "lead": choose.choice([-1, -1, 0]),
            "other": choose.randrange(len(shape)),
            "rounds": "range(turns)" if self.turns > 1 else "range(1)",
            "guard": choose.choice(["True", condition(choose, 1)]),
            "condition": condition(choose, 2),
            "first": expression(choose, choose.randint(1, 3)),
            "second": expression(choose, choose.randint(1, 3)),
        }
        self.dtype, self.step = choose.choice(["f4", "i8", "u1"]), choose.choice([1, 1, 1, -2])
        used = np.concatenate([index[lanes] for index, lanes in self._accesses()], dtype=float)
        self.extent = int(abs(used).max(initial=0)) + choose.choice([1, 50])
        return used.size > 0 and self.extent < MAX_EXTENT

    def _evaluated(self, part, k):
        ids = np.indices(self.shape).reshape(len(self.shape), -1)
        names = dict(zip("ab", self.scalars, strict=True), k=np.int64(k), me=np.arange(ids[0].size))
        names |= {"i": ids[self.parts["lead"]], "j": ids[self.parts["other"]]}
        functions = {"np": np, "min": np.minimum, "max": np.maximum, "where": np.where}
        with np.errstate(all="ignore"):
            return np.broadcast_to(eval(self.parts[part], functions, names), ids[0].shape)

    def _accesses(self):
        """The indices of each access and the work-items that make it. The store comes last."""
        for k in range(self.turns):
            guard = self._evaluated("guard", k)
            yield self._evaluated("first", k), guard
            yield self._evaluated("second", k), guard & self._evaluated("condition", k)
        yield self._evaluated("second", 0), self._evaluated("guard", 0)

    def check(self, devices):
        size = self.extent * abs(self.step)
        x = np.random.default_rng(self.seed).integers(0, 40, size).astype(self.dtype)
        *loads, (places, storers) = self._accesses()
        loaded = sum(lanes * x[:: self.step][index * lanes] for index, lanes in loads)
        stored = np.zeros(self.extent, self.dtype)
        stored[places[storers]] = 1

        namespace = {"np": np, "where": where}
        exec(SOURCE.format(**self.parts), namespace)
        kernel = rt.kernel(namespace["kernel"], cache=False)
        for device in devices:
            count = math.prod(self.shape)
            shapes = [(count, "i8"), (count, self.dtype), (self.extent, self.dtype)]
            results = [rt.zeros(*shape, device=device) for shape in shapes]
            source = rt.to_device(x, device=device)[:: self.step]
            rt.call_kernel(kernel, self.space, *self.scalars, self.turns, source, *results)
            expected = (self._evaluated("first", 0), loaded, stored)
            for got, wanted in zip(results, expected, strict=True):
                where_ = f"seed {self.seed} on {device}"
                np.testing.assert_array_equal(got.to_numpy(), wanted, err_msg=where_)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
