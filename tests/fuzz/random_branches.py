"""A seeded generator of kernels in which work-items differ only in the branches that they take.

A vectoriser keeps one copy of what all lanes share, and must notice where that ends. The
reference is the same source in the simulator.

    python tests/fuzz/random_branches.py FIRST_SEED COUNT
"""

import itertools
import random
import sys

import numpy as np
from random_kernels import main

import numba_rt as rt

VARIABLES = "t", "t", "t", "u", "v"
# A driver vectorises only within a group, and a short plain range with loops has tiny groups.
SPACES = [rt.Range(700), rt.NdRange((2, 70), (1, 35)), rt.NdRange((96,), (48,))]


class Generator:
    def __init__(self, seed):
        self.any, self._numbers = random.Random(seed).choice, itertools.count()

    def value(self, variable, counters):
        counter = self.any(["n", *counters, *counters])
        return self.any(
            [
                *[f"{variable} * {self.any([3, 5, 7])} + x[{counter}]"] * 9,
                f"{variable} ^ x[{self.any(VARIABLES)} & 63]",
                f"{variable} - x[{counter} + 1]",
                f"x[{counter}]",
                f"np.int64({self.any(range(9))})",
                *[f"{variable} + x[{counter}] if {self.condition(counters)} else {variable} * 5"]
                * 3,
                f"np.int64(me) + {counter}",
            ]
        )

    def condition(self, counters):
        shared = ["n > 0", "n > 1", "n > 9", f"{self.any(['n', *counters])} & 1"]
        own = [
            *["heads", "tails", "not heads", "heads and tails"] * 4,
            f"me < {self.any([5, 37, 100])}",
            f"flips[me] > {self.any(['n', *counters])}",
            f"{self.any(VARIABLES)} & 4",
        ]
        return self.any(shared + own)

    def loop(self, depth, counters):
        counter = f"k{next(self._numbers)}"
        body = self.block(depth - 1, [*counters, counter])
        if self.any([True, False, False]):
            ending = [f"    {counter} += 1", f"    if {counter} >= n:", "        break"]
            return [f"{counter} = 0", "while True:", *body, *ending]
        stop = self.any([*"nnnnnn2", "flips[me] & 3", "3" if counters else "40"])
        return [f"for {counter} in range({stop}):", *body]

    def statement(self, depth, counters):
        kinds = ["assign"] * (4 if depth else 12) + ["store"] + ["leave"] * bool(counters)
        kind = self.any(kinds + ["loop", "if", "else", "loops"] * 3 * bool(depth))
        if kind == "assign":
            variable = self.any(VARIABLES)
            return [f"{variable} = {self.value(variable, counters)}"]
        if kind == "store":
            return [f"out[3, me] += {self.any(VARIABLES)}"]
        if kind == "loop":
            return self.loop(depth, counters)
        heading = f"if {self.condition(counters)}:"
        if kind == "leave":
            return [heading, "    break"]
        if kind == "loops":
            first, second = (indented(self.loop(depth, counters)) for _ in range(2))
            return [heading, *first, "else:", *second]
        other = ["else:", *self.block(depth - 1, counters)] if kind == "else" else []
        return [heading, *self.block(depth - 1, counters), *other]

    def block(self, depth, counters):
        statements = (self.statement(depth, counters) for _ in range(self.any([1, 1, 1, 2])))
        return indented(itertools.chain(*statements))

    def source(self, is_grouped):
        start = [
            f"me = item.get_{'global_' * is_grouped}linear_id()",
            "heads, tails = flips[me] & 1 == 1, flips[me] & 2 == 2",
            "t, u, v = x[0], x[1], x[2]",
        ]
        # Behind the guard, loops need none of their own.
        guard = self.any(["n > 0", "n > 0", "n > 0 and me > 4", "True"])
        body = indented([f"if {guard}:", *self.block(self.any([1, 1, 2, 2, 3]), [])])
        finish = "    out[0, me], out[1, me], out[2, me] = t, u, v"
        return "\n".join(["def kernel(item, n, x, flips, out):", *indented(start), *body, finish])


def indented(lines):
    return [f"    {line}" for line in lines]


class Trial:
    def __init__(self, seed):
        generator, rng = Generator(seed), np.random.default_rng(seed)
        self.seed, self.space = seed, generator.any(SPACES)
        self.source = generator.source(isinstance(self.space, rt.NdRange))
        self.arrays = rng.integers(0, 1000, 64), rng.integers(0, 8, 700), np.zeros((4, 700), "i8")

    def check(self, devices):
        namespace = {"np": np}
        exec(self.source, namespace)
        expected = [array.copy() for array in self.arrays]
        quietly = np.errstate(all="ignore")(namespace["kernel"])
        rt.kernel_api.call_kernel(quietly, self.space, 3, *expected)
        kernel = rt.kernel(namespace["kernel"], cache=False)
        for device in devices:
            arrays = [rt.to_device(array, device=device) for array in self.arrays]
            rt.call_kernel(kernel, self.space, 3, *arrays)
            where = f"seed {self.seed} on {device}"
            np.testing.assert_array_equal(arrays[-1].to_numpy(), expected[-1], err_msg=where)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
