"""`copy` and `to_device`."""

from typing import Any

import numpy as np

from ..errors import LaunchError
from ..runtime.array import USMArray
from ..runtime.creation import asarray, empty, empty_like, view_of
from ..runtime.event import Event
from ..runtime.layout import is_contiguous, order_of
from ..runtime.queue import Queue, choose_queue, numpy_queue


def copy(dst: Any, src: Any, *, depends_on: Any = ()) -> Event:
    """Start copying `src` to `dst`, after `depends_on` and both arrays' pending work.

    They have one shape and dtype, are contiguous in the same order, and may overlap.
    """
    destination, source = asarray(dst), asarray(src)
    _check(destination, source)
    queue = _copying_queue(destination, source)
    if queue is None or np.may_share_memory(destination._layout, source._layout):
        staging = empty_like(source, queue=queue or numpy_queue())
        staged = staging._copy_from(source, source.queue, depends_on, wait=False)
        return destination._copy_from(staging, destination.queue, [staged], wait=False)
    return destination._copy_from(source, queue, depends_on, wait=False)


def to_device(
    array: Any, *, device: object = None, queue: object = None, usm_type: str = "device"
) -> USMArray:
    """A copy of an array or a nested list, with the same dtype, shape and C or F order."""
    home = choose_queue(device, queue)
    source = view_of(array)
    if source is None:
        source = asarray(np.array(array))
    if not is_contiguous(source._layout):
        source = asarray(source.to_numpy())
    result = empty(
        source.shape, source.dtype, order=order_of(source._layout), usm_type=usm_type, queue=home
    )
    copy(result, source).wait()
    return result


def _copying_queue(destination: USMArray, source: USMArray) -> Queue | None:
    """A queue that reaches both arrays, if there is one."""
    host = numpy_queue().device
    if source.device is host:
        return destination.queue
    if destination.device is host:
        return source.queue
    same = destination.device is source.device
    return (
        destination.queue if same and destination.queue._context is source.queue._context else None
    )


def _check(destination: USMArray, source: USMArray) -> None:
    if destination.shape != source.shape or destination.dtype != source.dtype:
        raise LaunchError(
            f"copy: dst is {destination.dtype} of shape {destination.shape}, "
            f"but src is {source.dtype} of shape {source.shape}"
        )
    to, from_ = destination._layout.flags, source._layout.flags
    if not to.writeable:
        raise LaunchError("copy: dst is read-only")
    if not ((to.c_contiguous and from_.c_contiguous) or (to.f_contiguous and from_.f_contiguous)):
        raise LaunchError(
            "copy: both arrays must be contiguous in the same order, but dst has the strides "
            f"{destination.strides} and src {source.strides}"
        )
