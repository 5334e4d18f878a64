"""A seeded generator of loops with rounded products, which must give the same bits once they are
compiled for their arguments.

    python tests/fuzz/random_specialised.py FIRST_SEED COUNT
"""

import contextlib
import sys

import numpy as np
import random_float_loops
from random_kernels import main

import numba_rt as rt
from numba_rt import _core
from numba_rt.base import settings

FUSABLE_UPDATES = [
    *["{a} += {x} * {near}", "{a} = {a} * {near} - {x}", "{a} -= {x} * {near} + {b} * step"],
    *["{a} += step * {j} + {x}", "{a} += step * n", "{a} += {x} / (n + 1) * {near}"],
    "{a} += {x} * {near} if mode else {x} * {near} * step",
    "y = {x} * {near}\nif mode:\n    {b} += y\n{a} += y",
    "y = {x} * step\nif mode == 0:\n    y += {near}\n{a} -= y",
    "{a} += x[i, mode] * near[i, 1] + x[i, 0] * near[i, 1]",
    "{a} = {x} * {near} - x[i, {j} + mode] * {near}",
]


@contextlib.contextmanager
def specialising_after(nanoseconds):
    _core.specialise_after(nanoseconds)
    try:
        yield
    finally:
        _core.specialise_after(settings.specialise_after())


class Trial(random_float_loops.Trial):
    def _loop(self):
        self._updates = FUSABLE_UPDATES + self._updates[:6]
        self.space = rt.Range(37) if self.space == "prange" else self.space
        return super()._loop()

    def check(self, devices):
        space = rt.NdRange((10,), (5,)) if self.space == "barrier" else self.space
        namespace = {"np": np, "rt": rt, "wait": rt.group_barrier}
        exec(self.source, namespace)
        kernel = rt.kernel(namespace["f"], cache=False)
        n, mode = self._any([1, 3, 8, 41]), self._any([0, 1])

        def results(device, nanoseconds):
            given = self._arguments(next(iter(getattr(space, "global_range", space))), n, mode)
            given[3:] = [rt.to_device(array, device=device) for array in given[3:]]
            with specialising_after(nanoseconds):
                rt.call_kernel(kernel, space, *given)
            count = len(kernel.compile_for(space, *given)._program.specialised)
            return count, [array.to_numpy() for array in given[-2:]]

        for device in devices:
            (before, general), (after, special) = results(device, -1), results(device, 0)
            where = f"seed {self.seed} on {device}, {self.dtype}, {n}, {mode}\n{self.source}"
            assert after == before + 1 or "for j in range(8)" in self.source, where
            for ours, theirs in zip(special, general, strict=True):
                assert np.array_equal(ours, theirs, equal_nan=True), where


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
