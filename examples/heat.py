"""3-D heat diffusion, split into slabs over virtual devices that exchange halos.

Under `mpiexec -n 2 python heat.py` it is split over the ranks too.
It writes a picture of the middle slice to heat.ppm, or to the path that it is given.
"""

import itertools
import os
import sys
from pathlib import Path

import numpy as np

import numba_rt as rt

SIZE, STEPS = 64, 100


@rt.kernel
def diffuse(item, u, out):
    """Over the interior. The outermost cells are walls, or a neighbour's."""
    i, j, k = item.get_id(0) + 1, item.get_id(1) + 1, item.get_id(2) + 1
    around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
    around += u[i, j, k - 1] + u[i, j, k + 1]
    out[i, j, k] = (2 * u[i, j, k] + around) / 8


def initial_field():
    field = np.zeros((SIZE,) * 3, np.float32)
    field[28:36, 10:24, 12:26] = field[26:38, 36:44, 30:56] = 100
    return field


def slabs_of(field, count):
    """They are cut along the middle axis, so their halos are strided."""
    cuts = np.linspace(1, field.shape[1] - 1, count + 1).astype(int)
    return [field[:, low - 1 : high + 1] for low, high in itertools.pairwise(cuts)]


def swap_halo(comm, neighbour, edge, halo):
    if 0 <= neighbour < comm.size:
        with rt.mpi_buffer(edge) as outgoing, rt.mpi_buffer(halo, "w") as incoming:
            comm.Sendrecv(outgoing, neighbour, recvbuf=incoming, source=neighbour)


def simulate(start, devices, comm=None):
    """Each device gets a slab of this rank's slab. Every rank returns the whole field."""
    parts = slabs_of(slabs_of(start, comm.size)[comm.rank] if comm else start, len(devices))
    now, then = (
        [rt.to_device(part, queue=device) for part, device in zip(parts, devices, strict=True)]
        for _ in range(2)
    )
    for _ in range(STEPS):
        for u, out in zip(now, then, strict=True):
            rt.call_kernel_async(diffuse, [extent - 2 for extent in u.shape], [], u, out)
        for left, right in itertools.pairwise(then):
            rt.copy(right[:, 0], left[:, -2])
            rt.copy(left[:, -1], right[:, 1])
        if comm:
            sides = [
                (comm.rank - 1, then[0][:, 1], then[0][:, 0]),
                (comm.rank + 1, then[-1][:, -2], then[-1][:, -1]),
            ]
            # Even ranks start on one side and odd ranks on the other, so all pairs swap at once.
            for side in sides[::-1] if comm.rank % 2 else sides:
                swap_halo(comm, *side)
        now, then = then, now
    interior = np.concatenate([u[:, 1:-1].to_numpy() for u in now], axis=1)
    result = start.copy()
    result[:, 1:-1] = np.concatenate(comm.allgather(interior), axis=1) if comm else interior
    return result


def communicator():
    """None unless an MPI launcher started this process, so that mpi4py is optional."""
    if not os.environ.keys() & {"PMI_RANK", "PMIX_RANK"}:
        return None
    from mpi4py import MPI

    return MPI.COMM_WORLD


def write_picture(path, heat):
    """Black through red and yellow to white."""
    levels = np.kron(heat / heat.max(), np.ones((6, 6)))
    pixels = (255 * np.clip(3 * levels[..., None] - [0, 1, 2], 0, 1)).astype(np.uint8)
    path.write_bytes(b"P6 %d %d 255\n" % levels.shape[::-1] + pixels.tobytes())


if __name__ == "__main__":
    start, comm, device = initial_field(), communicator(), rt.Device()
    ranks = comm.size if comm else 1
    whole = simulate(start, device.virtual_devices(1))
    for synchronous in (False, True):
        devices = device.virtual_devices(max(1, 4 // ranks), synchronous=synchronous)
        split = simulate(start, devices, comm)
        np.testing.assert_array_equal(split, whole)
    if not comm or comm.rank == 0:
        path = Path(sys.argv[1] if len(sys.argv) > 1 else "heat.ppm")
        write_picture(path, split[SIZE // 2])
        slabs = f"{ranks * len(devices)} slabs" + (f" of {ranks} ranks" if comm else "")
        print(f"{slabs} equal one on {device}; the middle slice is in {path}")
