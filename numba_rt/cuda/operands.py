"""The arrays of a reduction or a ufunc, which may be the host's or the device's."""

from collections.abc import Iterable

from ..runtime.array import USMArray
from ..runtime.queue import Queue, numpy_queue
from .cudadrv.devices import current_queue


def queue_for(arrays: Iterable[USMArray]) -> Queue:
    """That of the first array which is not in NumPy's memory, or else this thread's."""
    host = numpy_queue().device
    return next((each.queue for each in arrays if each.device is not host), None) or current_queue()


def is_reached(array: USMArray, queue: Queue) -> bool:
    return array.queue._place == queue._place


def reached(array: USMArray, queue: Queue) -> USMArray:
    """The array, or a copy if the queue's kernels cannot read it."""
    return array if is_reached(array, queue) else array._copied(queue, "device")
