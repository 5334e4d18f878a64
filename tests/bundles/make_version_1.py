"""How the folder version_1 was made. That folder stays as it is: every release must replay it."""

import sys

import numpy as np

import numba_rt as rt

PARTICLE = np.dtype([("place", "f4", 2), ("charge", "i2")], align=True)


class Diverged(ArithmeticError):
    pass


@rt.kernel
def smooth(item, dt, u, v):
    i, j = item.get_id(0), item.get_id(1)
    if dt > 1:
        raise Diverged("the step is too long")
    v[i, j] = u[i + 1, j] + dt * np.sin(u[i, j] - u[i + 2, j])


@rt.kernel
def tally(item, tile, particles, counts, turn, phases):
    group, i = item.get_group(), item.get_global_id(0)
    first = group.get_group_id(0) * len(tile)
    rt.group_copy(group, tile, counts[first : first + len(tile)]).wait()
    total = rt.reduce_over_group(group, tile[item.get_local_id(0)])
    rt.AtomicRef(counts, -1).fetch_add(total)
    particles[i].charge += total
    phases[i] = turn * particles[i].place[1]
    if i == 5:
        print("total", total, turn)


if __name__ == "__main__":
    field = rt.to_device(np.linspace(0, 3, 48).reshape(8, 6), device="host")
    particles = np.array([((i, -i), i) for i in range(8)], PARTICLE)
    with rt.capture(name="version 1") as step:
        u, v = rt.Param("u", field), rt.empty((6, 6), order="F", device="host")
        v[...] = 0
        smooth[rt.Range(6, 6)](rt.Param("dt", np.float32(0.5)), u, v)
        rt.copy(rt.asarray(u)[-2:0:-1], v)
        tile, phases = rt.LocalAccessor(4, int), np.zeros(16, "c8")[::2]
        tally[8, 4](tile, particles, np.arange(9), rt.Param("turn", 1j), phases)
    v[...] = -1
    step.save(sys.argv[1])
