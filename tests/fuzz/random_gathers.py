"""A seeded generator of kernels whose indices come from memory, of either sign, against Python.

python tests/fuzz/random_gathers.py FIRST_SEED COUNT
"""

import random
import sys
from types import SimpleNamespace

import numpy as np
from random_kernels import main

import numba_rt as rt

ITEMS, EXTENT = 203, 211


def index(choose, names):
    plain = choose.choice(names)
    return choose.choice([plain, f"where[{plain}]", f"where[{plain}]", f"where[where[{plain}]]"])


def element(choose, names):
    at = index(choose, names)
    return choose.choice([f"x[{at}]", f"x[{at}]", f"table[mode, {at}]", f"table[i % 3, {at}]"])


def statements(choose, names, depth):
    for _ in range(choose.randint(1, 2)):
        kind = choose.choice(["add", "store", *["if", "for", "for"] * bool(depth)])
        if kind == "add":
            yield f"total = total * 3 % 1009 + int({element(choose, names)})"
        elif kind == "store":
            yield f"marks[{index(choose, names)}] = 1"
        elif kind == "if":
            tests = [f"{index(choose, names)} < 0", f"{element(choose, names)} > 20", "mode"]
            for head in (f"if {choose.choice(tests)}:", "else:"):
                yield head
                yield from indented(statements(choose, names, depth - 1))
        else:
            counter = f"k{depth}"
            bounds = choose.choice(["starts[i], stops[i]", "-mode, 2", "i % 4", "-2, 1"])
            yield f"for {counter} in range({bounds}):"
            yield from indented(statements(choose, [*names, counter, counter], depth - 1))


def indented(lines):
    return (f"    {line}" for line in lines)


class Trial:
    def __init__(self, seed):
        self.seed, choose = seed, random.Random(seed)
        body = ["i, total = item.get_id(0), 0", "own = where[i]"]
        body += [*statements(choose, ["i", "own"], 2), "totals[i] = total"]
        head = "def kernel(item, mode, where, starts, stops, x, table, marks, totals):"
        self.source = "\n".join([head, *indented(body)])
        self.mode, self.lowest = choose.randrange(3), choose.choice([0, -20, -EXTENT + 1])
        self.index_type = choose.choice(["i4", "i4", "i4", "i8", "i2"])
        self.dtype = choose.choice(["f4", "f8", "i4", "u1"])

    def arrays(self):
        rng = np.random.default_rng(self.seed)
        where, starts = rng.integers(self.lowest, EXTENT - 5, (2, EXTENT))
        indices = np.array([where, starts, starts + rng.integers(0, 6, EXTENT)], self.index_type)
        values = rng.integers(0, 40, (4, EXTENT)).astype(self.dtype)
        return [*indices, values[0], values[1:], np.zeros_like(values[0]), np.zeros(ITEMS, "i8")]

    def check(self, devices):
        exec(self.source, namespace := {})
        expected = self.arrays()
        for i in range(ITEMS):
            namespace["kernel"](SimpleNamespace(get_id=lambda _, i=i: i), self.mode, *expected)
        kernel = rt.kernel(namespace["kernel"], cache=False)
        for device in devices:
            arrays = [rt.to_device(array, device=device) for array in self.arrays()]
            kernel[ITEMS](self.mode, *arrays)
            for got, wanted in zip(arrays, expected, strict=True):
                where = f"seed {self.seed} on {device}:\n{self.source}"
                np.testing.assert_array_equal(got.to_numpy(), wanted, err_msg=where)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
