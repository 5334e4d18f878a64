"""Generated kernels under the race checker, against a list of their accesses in plain Python.

A switch turns each access on or off, so one kernel gives launches with and without races.
"""

import collections
import itertools
import random
import sys
import types
from unittest import mock

import numpy as np
from random_branches import indented
from random_kernels import main
from random_phases import BARRIER

import numba_rt as rt
from numba_rt.program.races import checking

SPACES = [(1, 1), (3, 1), (1, 5), (2, 16), (2, 23), (1, 64), (2, 64)]  # groups, and their size
INDICES = {
    "tile": [
        "me",
        "me",
        "me",
        "size - 1 - me",
        "(me + 1) % size",
        "me // 2",
        "0",
        "min(me + 16, size - 1)",
    ],
    "x": ["i", "i", "i", "i - me", "(i + size) % n", "i - me + (me + 3) % size", "0", "n - 1 - i"],
}
GUARDS = ["True", "True", "me == 0", "i == n - 1", "me % 2 == 0", "me < size // 2", "i == 1"]
STATEMENTS = 9


class Trial:
    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        lines = [self._statement(number) for number in range(STATEMENTS)]
        loop = self.random.randrange(STATEMENTS)
        start = [
            "me, size = item.get_local_id(0), item.get_local_range(0)",
            "i, n, total = item.get_global_id(0), item.get_global_range(0), 0",
            "if on[-1]: tile[me] = 0",
            BARRIER,
        ]
        body = [*start, *lines[:loop], "for _ in range(1 + on[-2]):", *indented(lines[loop:])]
        head = "def kernel(item, on, tile, x, out):"
        self.source = "\n".join([head, *indented([*body, "out[i] = total"])])

    def _statement(self, number):
        choose = self.random.choice
        if self.random.random() < 0.2:
            return BARRIER
        array = choose(list(INDICES))
        index = choose(INDICES[array])
        access = choose(
            [f"total += {array}[{index}]"] * 3
            + [f"{array}[{index}] = {value}" for value in ("1", "i + 1")]
            + [f"rt.AtomicRef({array}, {index}).fetch_add(1)"]
        )
        return f"if on[{number}] and {choose(GUARDS)}: {access}"

    def _accesses(self, on, groups, size):
        """For each element: the work-item, its phase, and "read", "update" or the value written."""
        found, here = collections.defaultdict(list), types.SimpleNamespace()

        class Array:
            def __init__(self, is_local):
                self.is_local = is_local

            def __setitem__(self, index, what):
                group = here.id // size if self.is_local else None
                found[group, index].append((here.id, here.phase, what))

            def __getitem__(self, index):
                self[index] = "read"
                return 0

        def atomic(array, index):
            return types.SimpleNamespace(fetch_add=lambda _: array.__setitem__(index, "update"))

        def barrier(_):
            here.phase += 1

        item = types.SimpleNamespace(
            get_local_id=lambda _: here.id % size,
            get_local_range=lambda _: size,
            get_global_id=lambda _: here.id,
            get_global_range=lambda _: groups * size,
            get_group=lambda: None,
        )
        names = {"rt": types.SimpleNamespace(AtomicRef=atomic, group_barrier=barrier)}
        exec(self.source, names)
        for here.id in range(groups * size):
            here.phase = 0
            names["kernel"](item, on, Array(True), Array(False), {})
        return found

    def _is_wrong(self, on, groups, size):
        for (group, _), accesses in self._accesses(on, groups, size).items():
            first = min(accesses, key=lambda access: access[1])
            if group is not None and first[2] in ("read", "update"):
                return True
            for (i, p, a), (j, q, b) in itertools.combinations(accesses, 2):
                if i != j and a != b and (p == q or i // size != j // size):
                    return True
        return False

    def check(self, devices):
        exec(self.source, names := {"rt": rt})
        kernel = rt.kernel(names["kernel"], cache=False, assume_no_races=True)
        dtype = self.random.choice(["i4", "i8"])
        for device, (groups, size) in itertools.product(devices, SPACES * 8):
            on = [int(self.random.random() < 0.4) for _ in range(STATEMENTS + 1)]
            on.append(int(self.random.random() < 0.9))
            arrays = np.array(on), *np.zeros((2, groups * size), dtype)
            switches, x, out = (rt.to_device(array, device=device) for array in arrays)
            error, limit = None, self.random.choice([0, 0, 2**60])
            try:
                with rt.check_races(), mock.patch.object(checking, "SCREENED_FROM", limit):
                    kernel[groups * size, size](switches, rt.LocalAccessor(size, dtype), x, out)
            except rt.RaceError as caught:
                error = caught
            where = f"seed {self.seed}, {groups} groups of {size}, {on=}\n{self.source}\n{error}"
            assert bool(error) == self._is_wrong(on, groups, size), where


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
