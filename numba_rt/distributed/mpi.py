"""Arrays as MPI buffers, and reduction over a communicator.

mpi4py is never imported here: whoever has a communicator has done that.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..base import ranks
from ..errors import ArgumentError, LaunchError
from ..runtime.array import USMArray, assign
from ..runtime.creation import asarray

# The most that a rank sends or receives at once. It keeps counts within MPI's `int`, too.
_ROUND_BYTES = 16 << 20


@contextlib.contextmanager
def mpi_buffer(array: Any, mode: str = "r") -> Iterator[np.ndarray]:
    """For a `with` block, a C-contiguous NumPy array for an array of any device and strides.

    It is the array's own memory where possible, and otherwise a copy. Either way the array's
    pending work has finished. With "r" it is read-only. With "w" its values are undefined, so all
    must be set. With "w" and "rw" a copy is written back, unless the block raises.
    """
    if mode not in ("r", "w", "rw"):
        raise ValueError(f"mode must be 'r', 'w' or 'rw', not {mode!r}")
    _core.refuse_if_capturing("mpi_buffer")
    view = asarray(array)
    if "w" in mode and not view._layout.flags.writeable:
        raise LaunchError(f"mpi_buffer: the array is read-only, but the mode is {mode!r}")
    if mode == "r":
        buffer = _readable(view)
        buffer.flags.writeable = False
        yield buffer
    elif _needs_no_staging(view):
        _core.tell_tensor(view, True)
        yield view._host_view()
    else:
        view.queue.wait()  # so that a kernel's error comes before the block, as it does unstaged
        buffer = _readable(view) if mode == "rw" else np.empty(view.shape, view.dtype)
        yield buffer
        assign(view, buffer)


def _needs_no_staging(view: USMArray) -> bool:
    return view._is_host_readable() and view._layout.flags.c_contiguous


def _readable(view: USMArray) -> np.ndarray:
    if _needs_no_staging(view):
        return view._host_view()
    staged = np.empty(view.shape, view.dtype)
    assign(asarray(staged), view)
    return staged


class _Offer(NamedTuple):
    """What a rank tells the others before any data moves."""

    arrays: int
    terms: str
    """What all ranks must agree on, or why this one cannot take part if it has no arrays."""


def reduce_over_ranks(
    comm: Any, op: str, checked: Callable[[], tuple[list[USMArray], np.ufunc]]
) -> None:
    """`all_reduce` with a communicator. If `checked` raises on one rank, all ranks raise."""
    mpi = ranks.imported_mpi()
    if not (mpi and isinstance(comm, mpi.Intracomm) and comm):
        raise ArgumentError(
            f"all_reduce: comm must be an intracommunicator of mpi4py that is not null, "
            f"such as MPI.COMM_WORLD, not {comm!r}"
        )
    try:
        _core.refuse_if_capturing("all_reduce over a communicator")
        views, operation = checked()
        parts = [_readable(view).reshape(-1) for view in views]
        total = np.empty(views[0].shape, views[0].dtype)
    except Exception as error:
        comm.allgather(_Offer(0, f"{type(error).__name__}: {error}"))  # or the others would hang
        raise
    terms = f"the {op} of {total.dtype} of shape {total.shape}"
    counts = _agreed_counts(comm.allgather(_Offer(len(parts), terms)))

    flat = total.reshape(-1)
    step = comm.size * max(1, _ROUND_BYTES // (comm.size * max(counts) * total.itemsize))
    for start in range(0, flat.size, step):
        span = slice(start, start + step)
        flat[span] = _combined(comm, counts, operation, [part[span] for part in parts])
    for view in views:
        assign(view, total)


def _agreed_counts(offers: list[_Offer]) -> list[int]:
    for rank, offer in enumerate(offers):
        if not offer.arrays:
            raise LaunchError(f"all_reduce failed on rank {rank} with {offer.terms}")
    for rank, offer in enumerate(offers):
        if offer.terms != offers[0].terms:
            raise LaunchError(
                f"all_reduce: rank 0 asks for {offers[0].terms}, but rank {rank} for {offer.terms}"
            )
    return [offer.arrays for offer in offers]


def _combined(
    comm: Any, counts: list[int], operation: np.ufunc, parts: list[np.ndarray]
) -> np.ndarray:
    """Each rank combines one piece of all ranks' arrays, and then the pieces are gathered.

    That moves as little data as MPI_Allreduce does, whose order depends on the library, the
    message's size and the number of ranks.
    """
    size, dtype, rank_count = parts[0].size, parts[0].dtype, comm.size
    piece = -(-size // rank_count)
    padded = np.zeros((len(parts), rank_count, piece), dtype)
    for row, part in zip(padded, parts, strict=True):
        row.reshape(-1)[:size] = part
    outgoing = np.ascontiguousarray(padded.transpose(1, 0, 2))
    incoming = np.empty((sum(counts), piece), dtype)
    piece_bytes = piece * dtype.itemsize
    comm.Alltoallv(
        [outgoing.view(np.uint8), [len(parts) * piece_bytes] * rank_count],
        [incoming.view(np.uint8), [count * piece_bytes for count in counts]],
    )
    mine, *others = incoming
    with np.errstate(all="ignore"):  # kernels do not report an overflow either
        for other in others:
            operation(mine, other, out=mine)
    gathered = np.empty(rank_count * piece, dtype)
    comm.Allgather(mine.view(np.uint8), gathered.view(np.uint8))
    return gathered[:size]
