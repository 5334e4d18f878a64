"""CUDA kernels with warps, barriers and early returns, against `warp_model`. The race checker must
pass them too. `python tests/fuzz/random_warps.py FIRST_SEED COUNT` tries more of them."""

import itertools
import math
import os
import random
import sys
from unittest import mock

import numpy as np
import warp_model
from random_branches import indented
from random_kernels import main

import numba_rt as rt
from numba_rt import cuda

BLOCKS = [[(64,), (70,), (7,), (96,)]] * 3 + [[(32, 2), (10, 7), (3, 16)], [(5, 3, 4), (8, 4, 2)]]
FEATURES = {"warps": 0.6, "barriers": 0.6, "returns": 0.5, "parting": 0.7, "pairing": 0.3}
START = [
    "sm = cuda.shared.array(128, np.int64)",
    "size = cuda.blockDim.x * cuda.blockDim.y * cuda.blockDim.z",
    "me = (cuda.threadIdx.z * cuda.blockDim.y + cuda.threadIdx.y) * cuda.blockDim.x",
    "me += cuda.threadIdx.x",
    "i, lane = cuda.blockIdx.x * size + me, cuda.laneid",
    "t, u = x[i], a",
    "sm[me] = t",
]


class Generator:
    """`t` differs between threads, and `u` is the same in a block. A statement's `mask` names the
    lanes that come to it, and perhaps some that have returned."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.any, self.numbers = self.random.choice, itertools.count()
        self.has = {name for name, odds in FEATURES.items() if self.random.random() < odds}
        self.has.add(self.any(["warps", "barriers"]))

    def condition(self):
        return self.any(
            ["t & 3 == 0", "lane < 13", "me % 2 == 1", "t & 4 != 0", "me >= a", "i > 75"]
        )

    def mixed(self, value):
        return f"t = (3 * t + {value}) & 0xFFFFF"

    def own_work(self, *_):
        return self.any(
            [
                [self.mixed("x[(i + u) & 255]")],
                [f"if {self.condition()}:", "    " + self.mixed("u")],
                ["for j in range(t & 3):", "    " + self.mixed("j")],
            ]
        )

    def leave(self, *_):
        test = self.any(
            ["t & 7 == 0", "me > a + 20", "i >= 100", "lane == 0", "me < 32", "u % 5 == 0"]
        )
        lines = [f"if {test}:", "    out[i] = -t", "    return"]
        return self.any(
            [lines, lines, [f"if {self.condition()}:", *indented(self.own_work() + lines)]]
        )

    def shuffle(self, mask, *_):
        amount = self.any(["1", "5", "16", "35", "u", "t"])
        name, source = self.any(
            [("", "d"), ("_up", "lane - d"), ("_down", "lane + d"), ("_xor", "lane ^ d")]
        )
        value = self.any(["t", "t << 20", "np.int32(t)", "np.float32(t)", "np.float64(t)"])
        return [
            f"d = {amount} % 32",
            f"v = np.int64(cuda.shfl{name}_sync({mask}, {value}, {amount}))",
            f"if not 0 <= {source} < 32 or {mask} >> ({source}) & 1:",
            "    " + self.mixed("v"),
        ]

    def vote(self, mask, *_):
        name = self.any(["ballot", "ballot", "any", "all", "eq"])
        call = self.any(
            [f"cuda.{name}_sync({mask}, {self.condition()})"] * 3
            + [f"cuda.match_any_sync({mask}, t % 4)", f"cuda.match_all_sync({mask}, me // 40)[0]"]
        )
        return [self.mixed(f"np.int64({call})")]

    def through_warp(self, mask, *_):
        return [
            f"here = cuda.ballot_sync({mask}, True)",
            "sm[me] = t",
            f"cuda.syncwarp({mask})",
            "if here >> (lane ^ 3) & 1:",
            "    " + self.mixed("sm[me ^ 3]"),
            f"cuda.syncwarp({mask})",
        ]

    def paired(self, mask, *_):
        """Lanes that meet from two branches, or from two ways round a loop."""
        vote, k = f"cuda.ballot_sync({mask}, t % 2)", f"k{next(self.numbers)}"
        arms = [f"if {self.condition()}:", "    " + self.mixed(vote)]
        arms += ["else:", "    " + self.mixed(f"5 * {vote}")]
        loop = [f"{k} += 1", self.mixed(vote), "if t % 2:", "    continue", self.mixed(k)]
        return self.any([arms, [f"{k} = 0", f"while {k} < a % 3 + 1:", *indented(loop)]])

    def lanes_part(self, mask, depth, _):
        n, test = next(self.numbers), self.condition()
        if self.random.random() < 0.3:
            return [f"if {self.any(['me < 32', 'me // 32 == 1'])}:", *self.body(mask, depth, False)]
        if self.random.random() < 0.5:
            head = [f"c{n} = {test}", f"m{n} = cuda.ballot_sync({mask}, c{n})", f"if c{n}:"]
            other = ["else:", *self.body(f"({mask} & ~m{n})", depth, False)] * self.any([0, 1])
            return [*head, *self.body(f"m{n}", depth, False), *other]
        head = [f"k{n} = t & 3", f"m{n} = cuda.ballot_sync({mask}, k{n} > 0)", f"while k{n} > 0:"]
        step = [f"k{n} -= 1", f"m{n} = cuda.ballot_sync(m{n}, k{n} > 0)"]
        return [*head, *self.body(f"m{n}", depth, False), *indented(step)]

    def through_block(self, *_):
        read = self.any([self.mixed("sm[size - 1 - me]"), "u += sm[u % size] % 5"])
        return [
            "cuda.syncthreads()",
            "sm[me] = t",
            "cuda.syncthreads()",
            read,
            "cuda.syncthreads()",
        ]

    def count(self, *_):
        return [f"u += cuda.syncthreads_{self.any(['count', 'and', 'or'])}({self.condition()})"]

    def together(self, mask, depth, is_whole):
        k = f"k{next(self.numbers)}"
        head = self.any(["if u % 2:", f"for {k} in range(u % 3 + 1):", f"for {k} in range(2):"])
        body = self.body(mask, depth, is_whole)
        if self.random.random() < 0.2:
            skip = [f"if {self.condition()}:", "    continue", self.mixed(k)]
            return [f"{k} = 0", f"while {k} < a % 3 + 1:", f"    {k} += 1", *body, *indented(skip)]
        return [head, *body]

    def body(self, mask, depth, is_whole, length=2):
        """With `is_whole`, all the threads that have not returned come here."""
        kinds = [self.own_work] + [self.leave] * 2 * ("returns" in self.has)
        kinds += [self.together] * 2 * (depth < 2)
        if "barriers" in self.has and is_whole:
            kinds += [self.through_block, self.through_block, self.count]
        if "warps" in self.has:
            kinds += [self.shuffle, self.shuffle, self.vote, self.through_warp]
            kinds += [self.lanes_part] * 2 * (depth < 2 and "parting" in self.has)
            kinds += [self.paired] * ("pairing" in self.has)
        statements = (self.any(kinds)(mask, depth + 1, is_whole) for _ in range(length))
        return indented([line for statement in statements for line in statement])

    def source(self):
        first = self.leave() * (self.random.random() < 0.8)
        last = self.through_block() if "barriers" in self.has else self.shuffle("FULL")
        body = [*indented(START + first), *self.body("FULL", 0, True, 4)]
        if self.random.random() < 0.4:
            last = ["for _ in range(u % 3):", *indented(last)]
        return "\n".join(["def kernel(a, x, out):", *body, *indented([*last, "out[i] = t + u"])])


class Trial:
    def __init__(self, seed):
        generator = Generator(seed)
        self.seed, self.source = seed, generator.source()
        self.blocks, self.a = generator.any(BLOCKS), generator.any([2, 17, 40, 61])
        self.x = np.random.default_rng(seed).integers(0, 1000, 256)

    def check(self, devices, *, checks_races=True):
        namespace = {"np": np, "cuda": cuda, "FULL": warp_model.FULL}
        exec(self.source, namespace)
        kernel = cuda.jit(namespace["kernel"], cache=False)
        for block in self.blocks:
            expected = np.zeros(2 * math.prod(block), "i8")
            warp_model.run(self.source, (2,), block, self.a, self.x, expected)
            for device in devices:
                with mock.patch.dict(os.environ, NUMBA_RT_DEVICE=device.name):
                    cuda.close()
                    self._compare(kernel[2, block], expected, f"blocks of {block} on {device}")
                    if checks_races and device.name == "host":
                        with rt.check_races():
                            self._compare(kernel[2, block], expected, f"blocks of {block}, checked")
                cuda.close()

    def _compare(self, launch, expected, where):
        out = np.zeros_like(expected)
        launch(self.a, self.x, out)
        np.testing.assert_array_equal(out, expected, err_msg=f"seed {self.seed}, {where}")


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
