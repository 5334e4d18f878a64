"""How the folder version_2 was made. That folder stays as it is: every release must replay it."""

import sys

import numpy as np

import numba_rt as rt


@rt.kernel
def difference(item, x, lag, steps):
    """Its indices are proved, under a precondition."""
    i = item.get_id(0)
    steps[i] = x[i + lag] - x[i]


@rt.kernel
def gather(item, tile, steps, order, out):
    """One index comes from memory, and is checked as it runs, ahead of a barrier."""
    i, me = item.get_global_id(0), item.get_local_id(0)
    tile[-1 - me] = steps[order[i]]
    rt.group_barrier(item.get_group())
    out[i] = tile[-1 - me]


if __name__ == "__main__":
    x = rt.to_device(np.arange(10.0) ** 2, device="host")
    order = rt.to_device(np.array([3, -1, 0, 7, 7, 2, -8, 5], "i4"), device="host")
    steps, out = rt.zeros(8, device="host"), rt.zeros(8, device="host")
    with rt.capture(name="version 2") as step:
        difference[8](rt.Param("x", x), rt.Param("lag", 2), steps)
        gather[8, 4](rt.LocalAccessor(4, x.dtype), steps, rt.Param("order", order), out)
    step.save(sys.argv[1])
