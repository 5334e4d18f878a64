"""A seeded generator of kernels whose whole body is behind conditions on the work-item's ids.

A driver may turn such a guard into the bounds of its loop over work-items. The reference is the
same conditions on NumPy's arrays of ids.

    python tests/fuzz/random_guards.py FIRST_SEED COUNT
"""

import random
import sys

import numpy as np
from random_kernels import main

import numba_rt as rt

SPACES = [
    rt.Range(700),
    rt.Range(4099),
    rt.Range(37, 101),
    rt.Range(5, 9, 70),
    rt.NdRange((640,), (64,)),
    rt.NdRange((6, 70), (3, 35)),
]
SMALL = [-300, -3, -1, 0, 0, 1, 2, 3, 5, 17, 36, 63, 64, 100, 699, 700, 5000]
EXTREME = [-(2**63), -(2**63) + 1, -(2**31), 2**31, 2**32 + 5, 2**63 - 2, 2**63 - 1]
PLAIN = ["{id}"]
COMPUTED = [
    *["{id} + {u}", "{id} - {u}", "{u} - {id}", "-{id}", "~{id}", "{id} + 1 + {u}"],
    *["{u} - {id} - 1", "2 * {id} + {u}", "{id} >> 2", "({id} + {u}) & 255"],
    *["np.int8({id})", "np.uint8({id})", "np.int32({id} + {u})", "np.uint32({id} - {u})"],
    *["np.minimum({id}, {u})", "np.maximum({id} - 3, {u})"],
]
BODIES = [
    "if {guard}:\n        {mark}",
    "if not ({guard}):\n        return\n    {mark}",
]


class Trial:
    def __init__(self, seed):
        self.seed, self._any = seed, random.Random(seed).choice
        self.space = self._any(SPACES)
        is_grouped = isinstance(self.space, rt.NdRange)
        self.shape = tuple(self.space.global_range if is_grouped else self.space)
        self.ids = dict(zip("ijk", np.indices(self.shape), strict=False))
        calls = [f"get_{'global_' * is_grouped}id({d})" for d in range(len(self.shape))]
        if is_grouped:
            self.ids["me"] = np.indices(self.shape)[-1] % self.space.local_range[-1]
            calls.append(f"get_local_id({len(self.shape) - 1})")

        self._forms = self._any([PLAIN, PLAIN * 8 + COMPUTED, COMPUTED])
        self.conditions = [self._condition() for _ in range(self._any([1, 1, 2, 2, 3, 4]))]
        self._is_all = self._any([True, True, False])
        joint = self._any([" and ", " & "] if self._is_all else [" or ", " | "])
        guard = joint.join(f"({condition})" for condition in self.conditions)
        mark = f"out[{', '.join('ijk'[: len(self.shape)])}] += 1"
        lines = [f"{name} = item.{call}" for name, call in zip(self.ids, calls, strict=True)]
        lines.append(self._any(BODIES).format(guard=guard, mark=mark))
        self.source = "\n    ".join(["def kernel(item, n, m, out):", *lines])
        numbers = SMALL * 2 + EXTREME
        self.arguments = [(self._any(numbers), self._any(numbers)) for _ in range(60)]

    def _shared(self):
        return self._any(["n", "m", "n", "m", "n - 1", "n - m", str(self._any(SMALL)), "0"])

    def _condition(self):
        own = self._any(self._forms).format(id=self._any(list(self.ids)), u=f"({self._shared()})")
        sides = self._any([(own, self._shared()), (self._shared(), own)])
        return f"({sides[0]}) {self._any(['<', '<=', '>', '>='] * 2 + ['==', '!='])} ({sides[1]})"

    def expected(self, n, m):
        names = self.ids | {"np": np, "n": np.int64(n), "m": np.int64(m)}
        with np.errstate(over="ignore"):
            holds = [eval(condition, names) for condition in self.conditions]
        return (np.all if self._is_all else np.any)(holds, axis=0)

    def check(self, devices):
        namespace = {"np": np}
        exec(self.source, namespace)
        kernel = rt.kernel(namespace["kernel"], cache=False)
        inside = tuple(map(slice, self.shape))
        for device in devices:
            for n, m in self.arguments:
                # The margin shows work-items beyond the range.
                expected = np.zeros([extent + 40 for extent in self.shape], "i1")
                out = rt.to_device(expected, device=device)
                rt.call_kernel(kernel, self.space, n, m, out)
                expected[inside] = self.expected(n, m)
                where = f"seed {self.seed} on {device}, {n=}, {m=}\n{self.source}"
                assert np.array_equal(out.to_numpy(), expected), where


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
