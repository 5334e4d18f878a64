"""This process's place among the ranks of an MPI job.

It comes from the launcher's environment. Asking MPI would start it behind the user's back, and
would need a collective call at a moment that differs from rank to rank.
"""

import math
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

# The rank in the job, the rank on the node, and the number of ranks on the node.
_LAUNCHERS = (
    ("PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),  # Hydra, of MPICH and Intel MPI
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("PALS_RANKID", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"),
)


class Placement(NamedTuple):
    rank: int
    local_rank: int
    local_size: int


def placement() -> Placement:
    """A process that no launcher started is alone."""
    for names in _LAUNCHERS:
        if numbers := _numbers(*names):
            return Placement(*numbers)
    if numbers := _numbers("SLURM_LOCALID", "SLURM_NODEID"):
        local_rank, node = numbers
        # A list such as "4(x2),3", which a batch script's own process does not have.
        runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
        sizes = [int(size) for size, repeats in runs for _ in range(int(repeats or 1))]
        if node < len(sizes):
            # srun also starts independent tasks, so only MPI can say that this is not rank 0.
            return Placement(0, local_rank, sizes[node])
    return Placement(0, 0, 1)


def world_rank() -> int:
    mpi = imported_mpi()
    if mpi and mpi.Is_initialized() and not mpi.Is_finalized():
        return mpi.COMM_WORLD.Get_rank()
    return placement().rank


def imported_mpi() -> Any:
    """`mpi4py.MPI` if the user has imported it, and otherwise None."""
    return sys.modules.get("mpi4py.MPI")


def share_of_cores() -> set[int]:
    """Cores that this process can keep busy and leave the node's other ranks as many."""
    own, (_, rank, ranks) = os.sched_getaffinity(0), placement()
    if ranks < 2:
        return own
    node = own | _cores_of_launcher()
    size = max(1, min(len(own), len(node) // ranks))
    sockets, shares = len(node) // len(own), len(own) // size
    # This differs among the ranks of one socket, whether they were dealt in blocks or in turn.
    index = (rank + rank // math.lcm(sockets, shares)) % shares
    return set(sorted(own)[index * size :][:size])


def _cores_of_launcher() -> set[int]:
    """A rank's own cores do not show whether it was bound to them, or shares them with the others.

    A launcher gives each rank a process group, which holds any wrapper script too.
    """
    try:
        status = Path(f"/proc/{os.getpgrp()}/stat").read_bytes()
        _state, parent, *_ = status.rpartition(b")")[2].split()
        return os.sched_getaffinity(int(parent))
    except OSError:  # as in a container, which hides the launcher
        return set()


def _numbers(*names: str) -> list[int] | None:
    values = [os.environ.get(name, "") for name in names]
    return list(map(int, values)) if all(map(str.isdecimal, values)) else None
