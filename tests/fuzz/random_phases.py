"""Long one-dimensional groups with short phases, which the host runs in wide gangs, against the
simulator. `python tests/fuzz/random_phases.py FIRST_SEED COUNT` tries more of them."""

import random
import sys

import numpy as np
from random_branches import indented
from random_kernels import main

import numba_rt as rt

GROUP_SIZES = (128, 64, 48, 35)
BARRIER = "rt.group_barrier(item.get_group())"


class Generator:
    def __init__(self, seed):
        self.any, self.declares = random.Random(seed).choice, seed % 2

    def guard(self):
        sides = [self.any(["me", "me", "i"]), self.any(["a", "b", "step", "size - step", "37"])]
        left, right = self.any([sides, sides[::-1]])
        return f"{left} {self.any(['<', '<=', '>', '>=', '==', '!='])} {right}"

    def own_work(self):
        return self.any(
            [
                [f"if {self.guard()}:", "    t = 3 * t + x[i]"],
                [f"if {self.guard()} or {self.guard()}:", "    out[1, i] += t"],
                ["for k in range(a % 4):", "    t += x[k * size + me]"],
                ["for k in range(t % 3):", "    u += k + 1"],
                [f"if {self.guard()}:", "    t, u = u, t"],
                ["u += x[i - step]"],
            ]
        )

    def exchange(self):
        tree = ["if me < size // 2 and me < step:", "    shared[me] += shared[me + size // 2]"]
        reads = [
            ["if me >= step:", "    t += shared[me - step]"],
            ["if me + step < size:", "    u -= shared[me + step]"],
            ["t ^= shared[size - 1 - me]"],
            ["u += shared[step]"],
            tree,
        ]
        write = [f"if {self.guard()}:", f"    shared[me] = {self.any('tu')}"]
        return [*write, BARRIER, *self.any(reads), BARRIER]

    def source(self):
        start = [
            "me, i, size = item.get_local_id(0), item.get_global_id(0), item.get_local_range(0)",
            "t, u, step = np.int64(x[i]), 1, a % 7",
            "shared[me] = i",
        ]
        if self.declares:
            start.insert(1, f"shared = rt.LocalArray({max(GROUP_SIZES)}, np.int64)[:size]")
        loop = [*self.own_work(), *self.exchange(), "step = 3 * step + 1"]
        body = [*start, *self.own_work(), *self.exchange(), "while step < size:", *indented(loop)]
        finish = [*self.own_work(), "out[0, i] = t + 5 * u"]
        return "\n".join(["def kernel(item, a, b, shared, x, out):", *indented(body + finish)])


class Trial:
    def __init__(self, seed):
        generator = Generator(seed)
        self.seed, self.source = seed, generator.source()
        self.bounds = [generator.any([-70, -1, 0, 1, 15, 16, 63, 64, 100, 2**40]) for _ in "ab"]
        self.x = np.random.default_rng(seed).integers(0, 1000, 512, "i4")

    def check(self, devices):
        namespace = {"np": np, "rt": rt}
        exec(self.source, namespace)
        kernel = rt.kernel(namespace["kernel"], cache=False)
        for size in GROUP_SIZES:
            first = rt.NdRange((2 * size,), (size,)), *self.bounds, rt.LocalAccessor(size, "i8")
            expected = np.zeros((2, 2 * size), "i8")
            rt.kernel_api.call_kernel(namespace["kernel"], *first, self.x, expected)
            for device in devices:
                out = rt.zeros(expected.shape, "i8", device=device)
                rt.call_kernel(kernel, *first, rt.to_device(self.x, device=device), out)
                where = f"seed {self.seed}, groups of {size} on {device}"
                np.testing.assert_array_equal(out.to_numpy(), expected, err_msg=where)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
