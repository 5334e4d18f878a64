"""Combining one array of each device."""

import functools
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core
from ..base.dtypes import kind_of
from ..errors import ArgumentError, LaunchError
from ..kernels.decorators import kernel
from ..runtime.array import USMArray
from ..runtime.copying import copy
from ..runtime.creation import asarray, empty
from ..runtime.merge_buffer import MergeBuffer, merge_buffer_of
from .mpi import reduce_over_ranks

_OPERATIONS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


@functools.cache
def _combiner(op: str) -> Any:
    operation = _OPERATIONS[op]

    def all_reduce(item: Any, total: Any, part: Any) -> None:
        i = item.get_id(0)
        total[i] = operation(total[i], part[i])

    return kernel(all_reduce)


def all_reduce(arrays: Iterable[Any], op: str = "sum", *, comm: Any = None) -> None:
    """Set each array to the elementwise "sum", "prod", "min" or "max" of them all, and wait.

    They are combined from first to last on the first one's queue, so floats repeat exactly.

    With `comm`, an mpi4py communicator whose ranks all make the call, every rank's arrays take
    part. They are combined on the host, in the order of their ranks and then of their positions.
    """
    if comm is None:
        _reduce_here(_checked_views(arrays, op), op)
        return

    def checked() -> tuple[list[USMArray], np.ufunc]:
        return _checked_views(arrays, op), _OPERATIONS[op]

    reduce_over_ranks(comm, op, checked)


def _reduce_here(views: list[USMArray], op: str) -> None:
    if capture := _core.active_capture():
        for view in views:
            capture.measure(view)
    first, *others = views
    total = first
    if not first._layout.flags.c_contiguous:
        copy(total := empty(first.shape, first.dtype, queue=first.queue), first)

    buffer, flat = _buffer_for(first), total.reshape(-1)
    for other in others:
        is_flat = other._layout.flags.c_contiguous
        buffer.receive(other, in_place=is_flat and other.queue._place == first.queue._place)
        part = asarray(buffer.expect(other)).reshape(-1)
        _core.call_kernel_async(_combiner(op), flat.size, (), flat, part)
    buffer._forget()
    events = [copy(view, total) for view in views]
    for event in () if _core.active_capture() else events:
        event.wait()


def _buffer_for(array: USMArray) -> MergeBuffer:
    """Only a virtual device has one to keep: any thread may be using another queue."""
    queue = array.queue
    return merge_buffer_of(queue) if hasattr(queue, "merge_buffer") else MergeBuffer(queue)


def _checked_views(arrays: Iterable[Any], op: str) -> list[USMArray]:
    if hasattr(arrays, "shape"):  # a habit from MPI, which would combine its rows
        raise ArgumentError(
            "all_reduce takes a list of arrays: pass [array], or list(array) to combine its rows"
        )
    if op not in _OPERATIONS:
        raise ValueError(f"op must be one of {', '.join(map(repr, _OPERATIONS))}, not {op!r}")
    views = [asarray(array) for array in arrays]
    if not views:
        raise LaunchError("all_reduce needs at least one array")
    first = views[0]
    if kind_of(first.dtype) not in ("biufc" if op in ("sum", "prod") else "biuf"):
        raise LaunchError(f"all_reduce cannot take the {op} of {first.dtype}")
    for position, view in enumerate(views):
        if (view.shape, view.dtype) != (first.shape, first.dtype):
            raise LaunchError(
                f"all_reduce: array 0 is {first.dtype} of shape {first.shape}, "
                f"but array {position} is {view.dtype} of shape {view.shape}"
            )
        if not view._layout.flags.writeable:
            raise LaunchError(f"all_reduce: array {position} is read-only")
    for (i, a), (j, b) in itertools.combinations(enumerate(views), 2):
        if np.shares_memory(a._layout, b._layout):
            raise LaunchError(f"all_reduce: arrays {i} and {j} overlap")
    return views
