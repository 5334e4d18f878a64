"""CUDA kernels with grid-stride loops, shared memory and any order of axes, against plain Python.

Many of them depend on the number of threads, or on the order of one thread's rounds, so that a
launch which is resized or reversed when it must not be gives another result.

python tests/fuzz/random_cuda.py FIRST_SEED COUNT
"""

import itertools
import math
import os
import random
import sys
from types import SimpleNamespace

import numpy as np
from random_branches import indented
from random_kernels import main

from numba_rt import cuda

SIDE = 19
BARRIER = "cuda.syncthreads()"


class Generator:
    def __init__(self, seed):
        self.choose = random.Random(seed)
        self.any = self.choose.choice
        self.axes = "xyz"[: self.any([1, 1, 2, 2, 3])]
        self.by_blocks = self.any(range(5)) == 0  # the launch then has one block along x
        self.order = self.choose.sample(self.axes, len(self.axes))

    def position(self, a):
        block = self.any(
            [f"cuda.blockIdx.{a} * cuda.blockDim.{a}", f"size_{a} * cuda.blockIdx.{a}"]
        )
        own = f"cuda.threadIdx.{a}"
        by_grid = f"cuda.grid(3)[{'xyz'.index(a)}]"
        return self.any(
            [f"{block} + {own}", f"{own} + {block}", f"{own} - 1 + {block} + 1", by_grid]
        )

    def count(self, a):
        if a == "x" and self.by_blocks:
            return "size_x"
        return self.any([f"cuda.gridDim.{a} * size_{a}", f"cuda.gridsize(3)[{'xyz'.index(a)}]"])

    def blocks(self, a):
        return (
            1 if a == "x" and self.by_blocks else self.any([1, 2, 7 if self.axes != "xyz" else 2])
        )

    def element(self, shifted=""):
        return ", ".join(f"{a} - all_{a}" if a == shifted else a for a in self.order)

    def statement(self):
        here, a = self.element(), self.any(self.axes)
        own = ", ".join(f"me_{a} % {SIDE}" for a in self.order)
        plain = [
            [f"out[{here}] = 3 * source[{here}] + {a}"],
            [f"out[{here}] += source[{here}] + 1"],
            [f"if source[{here}] & 1:", f"    out[{here}] ^= n"],
            [f"cuda.atomic.add(counts, source[{here}] % 5, {a} + 1)"],
        ]
        knowing = [
            [f"if {a} >= all_{a}:", f"    out[{here}] += 2 * out[{self.element(a)}]"],
            [f"out[{here}] += {self.any(['me', 'all', 'size'])}_{a}"],
            [f"total = 3 * total + source[{here}]", f"out[{here}] += total"],
            [f"total += source[{here}]"],
            [f"if source[{here}] % 7 == 0:", f"    {self.any(['break', 'return'])}"],
            [f"out[{here}] += {a} + all_{a} < n"],
            [f"out[{here}] += source[{own}]"],
        ]
        return self.any(self.any([plain, plain, knowing]))

    def loop(self, a, body):
        start = f"me_{a}" + self.any(["", "", " + 1", " + 3"])
        if a == "x" and self.by_blocks:
            start = start.replace("me_x", "cuda.threadIdx.x")
        stop = self.any(["n", "n - 2", f"out.shape[{self.order.index(a)}]", "min(n, 11)"])
        if self.any([True, True, False]):
            return [f"for {a} in range({start}, {stop}, all_{a}):", *indented(body)]
        return [f"{a} = {start}", f"while {a} < {stop}:", *indented([*body, f"{a} += all_{a}"])]

    def exchange(self):
        own = ", ".join(f"cuda.threadIdx.{a}" for a in self.order)
        other = ", ".join(f"size_{a} - 1 - cuda.threadIdx.{a}" for a in self.order)
        return [
            f"tile = cuda.shared.array({(4,) * len(self.axes)}, np.int64)",
            f"tile[{own}] = {' + 7 * '.join(f'me_{a}' for a in self.axes)}",
            BARRIER,
            f"total = tile[{other}]",
        ]

    def source(self):
        start = ["total = 0"]
        for a in self.axes:
            start += [f"size_{a} = cuda.blockDim.{a}"]
            start += [f"me_{a}, all_{a} = {self.position(a)}, {self.count(a)}"]
        body = [line for _ in range(self.any([1, 1, 2])) for line in self.statement()]
        if self.any(range(5)) == 0:
            start, body = start + self.exchange(), [*body, f"out[{self.element()}] += total"]
        for a in self.choose.sample(self.axes, len(self.axes)):
            body = self.loop(a, body)
        if self.any(range(4)) == 0:
            body.append("cuda.atomic.add(counts, me_x % 5, total)")
        if self.any(range(6)) == 0:
            body = self.any(
                [["if me_x != 1:", *indented(body)], [*body, "cuda.atomic.add(counts, 0, 1)"]]
            )
        return "\n".join(["def kernel(n, source, out, counts):", *indented(start + body)])


def simulate(source, grid, block, *arguments):
    """Each thread is a generator, which runs as far as its next barrier."""

    def add(array, index, value):
        array[index] += value

    code = compile(source.replace(BARRIER, "yield") + "\n    yield", "kernel", "exec")
    grid, block = ((*extents, 1, 1)[:3] for extents in (grid, block))
    for block_id in np.ndindex(grid):
        tile, threads = np.zeros((4,) * arguments[1].ndim, np.int64), []
        for thread_id in np.ndindex(block):
            ids = {"threadIdx": thread_id, "blockIdx": block_id, "blockDim": block, "gridDim": grid}
            whole = np.multiply(block_id, block) + thread_id
            stand_in = SimpleNamespace(
                **{name: SimpleNamespace(x=x, y=y, z=z) for name, (x, y, z) in ids.items()},
                grid=lambda _, whole=whole: whole,
                gridsize=lambda _: np.multiply(grid, block),
                shared=SimpleNamespace(array=lambda *_, tile=tile: tile),
                atomic=SimpleNamespace(add=add),
            )
            exec(code, names := {"np": np, "cuda": stand_in})
            threads.append(names["kernel"](*arguments))
        list(itertools.zip_longest(*threads))


class Trial:
    def __init__(self, seed):
        self.seed, generator = seed, Generator(seed)
        self.source, self.axes, self.order = generator.source(), generator.axes, generator.order
        self.launches = [
            (
                tuple(map(generator.blocks, self.axes)),
                tuple(generator.any([1, 2, 3, 4]) for _ in self.axes),
                generator.any([SIDE, SIDE, 12, 1, 0, -3]),
                overlaps,
            )
            for overlaps in (False, False, True)
        ]

    def arguments(self, memory, grid, block, overlaps):
        """If they overlap, each round reads what its own thread has written in the one before."""
        axis = self.axes.index(self.order[0])
        is_own = overlaps and f"% {SIDE}" not in self.source
        shift = grid[axis] * block[axis] if is_own else SIDE
        return memory[:SIDE], memory[shift : shift + SIDE]

    def check(self, devices):
        exec(self.source, names := {"np": np, "cuda": cuda})
        kernel = cuda.jit(names["kernel"], cache=False)
        shape = (3 * SIDE, *[SIDE] * (len(self.axes) - 1))
        start = np.random.default_rng(self.seed).integers(0, 100, math.prod(shape)).reshape(shape)
        for grid, block, n, overlaps in self.launches:
            wanted, counts = start.copy(), np.zeros(5, np.int64)
            with np.errstate(over="ignore"):
                views = self.arguments(wanted, grid, block, overlaps)
                simulate(self.source, grid, block, n, *views, counts)
            for device in devices:
                os.environ["NUMBA_RT_DEVICE"] = device.name
                cuda.close()
                memory, counted = cuda.to_device(start), np.zeros_like(counts)
                kernel[grid, block](n, *self.arguments(memory, grid, block, overlaps), counted)
                where = f"seed {self.seed} on {device}, {grid}, {block}, n={n}:\n{self.source}"
                np.testing.assert_array_equal(memory.copy_to_host(), wanted, err_msg=where)
                np.testing.assert_array_equal(counted, counts, err_msg=where)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
