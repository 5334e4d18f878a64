"""A seeded generator of kernels with bit operations, `fma` and counters, against the simulator.

python tests/fuzz/random_bits.py FIRST_SEED COUNT
"""

import random
import sys

import numpy as np
from random_kernels import main

import numba_rt as rt

ITEMS, ROWS = 75, 4
DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


class Trial:
    def __init__(self, seed):
        self.seed, self.choose = seed, random.Random(seed)
        choice = self.choose.choice
        self.dtypes = [*self.choose.choices(DTYPES, k=2), choice(["f4", "f8"]), choice(DTYPES[4:])]
        body = ["i = item.get_id(0)", "a, b, x, y = first[i], second[i], i, reals[i]"]
        for row in range(ROWS):
            head = choice([f"if {self.count(1)} & 1:", "for _ in range(i % 3):", "if True:"])
            method, limit = choice(["fetch_inc", "fetch_dec"]), self.choose.randint(0, 40)
            body += [
                head,
                f"    x = {self.value(2)}",
                f"    y = rt.fma(y, {choice(['reals[i - 1]', '0.3', '-y'])}, {self.count(0)})",
                f"    rt.AtomicRef(cells, ({row}, x & 3)).{method}({limit})",
                f"    rt.AtomicRef(swapped, i).compare_and_swap({self.count(0)} & 3, x & 3)",
                f"out[{row}, i], fused[{row}, i] = x, y",
            ]
        head = "def kernel(item, first, second, reals, cells, swapped, out, fused):"
        self.source = "\n    ".join([head, *body])

    def width(self):
        return self.choose.choice(["64", "32", "i % 65", str(self.choose.randint(0, 64))])

    def operand(self, depth):
        return self.value(depth - 1) if depth else self.choose.choice(["a", "b", "x", "i"])

    def count(self, depth):
        x = self.operand(depth)
        return self.choose.choice(
            [
                f"{x}.bit_count()",
                f"int({x}).bit_length()",
                f"int(np.bitwise_count({x}))",
                f"rt.leading_zeros({x}, {self.width()})",
                f"rt.trailing_zeros({x}, {self.width()})",
            ]
        )

    def value(self, depth):
        """An int64."""
        turned = f"rt.reverse_bits({self.operand(depth)}, {self.width()})"
        signed = f"int(np.int64({turned} >> 1))"
        return self.choose.choice([self.count(depth), signed, f"({signed} ^ {self.count(depth)})"])

    def arguments(self):
        rng, (*integers, real, counter) = np.random.default_rng(self.seed), self.dtypes
        words = rng.integers(0, 2**64, (2, ITEMS), np.uint64)
        words <<= rng.integers(0, 12, words.shape, np.uint64) ** 2 // 2
        return [
            *(row.astype(dtype) for row, dtype in zip(words, integers, strict=True)),
            rng.normal(0, 2, ITEMS).astype(real),
            rng.integers(0, 50, (ROWS, 4), counter),
            rng.integers(0, 4, ITEMS, counter),
            np.zeros((ROWS, ITEMS), np.int64),
            np.zeros((ROWS, ITEMS)),
        ]

    def check(self, devices):
        exec(self.source, names := {"np": np, "rt": rt})
        rt.kernel_api.call_kernel(names["kernel"], rt.Range(ITEMS), *(wanted := self.arguments()))
        kernel = rt.kernel(names["kernel"], cache=False)
        for device in devices:
            kernel[ITEMS](*(got := [rt.to_device(a, device=device) for a in self.arguments()]))
            where = f"seed {self.seed} on {device}:\n{self.source}"
            for ours, theirs in zip(got, wanted, strict=True):
                np.testing.assert_array_equal(ours.to_numpy(), theirs, err_msg=where)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
