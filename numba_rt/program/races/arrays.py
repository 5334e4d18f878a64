"""The memory of a launch's arrays, as its flat values describe it."""

import contextlib
import ctypes
import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ... import _core
from ...ir.parameters import Parameter
from ...runtime.queue import Queue

_ALIGNMENT = 64


class Array(NamedTuple):
    """An argument in global memory, or at address zero one in local memory."""

    parameter: Parameter
    data: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def span(self) -> range:
        """The addresses from its first byte to its last."""
        if not all(self.shape):
            return range(self.data, self.data)
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        low, high = sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches)
        return range(self.data + low, self.data + high + self.parameter.dtype.itemsize)

    def index_at(self, address: int) -> tuple[int, ...] | None:
        """That of an element which holds this byte."""
        axes = sorted(range(len(self.shape)), key=lambda axis: -abs(self.strides[axis]))
        offset, index = address - self.span.start, [0] * len(axes)
        for axis in axes:
            extent, stride = self.shape[axis], self.strides[axis]
            steps = min(offset // abs(stride), extent - 1) if stride else 0
            offset -= steps * abs(stride)
            index[axis] = extent - 1 - steps if stride < 0 else steps
        is_inside = address in self.span and offset < self.parameter.dtype.itemsize
        return tuple(index) if is_inside else None


def arrays_of(parameters: Sequence[Parameter], values: Sequence[int]) -> dict[int, Array]:
    """By their positions among the parameters."""
    arrays = {}
    for slot, parameter in enumerate(parameters):
        if parameter.kind == "scalar":
            continue
        extents = values[slot + 1 :][: parameter.extent_count]
        shape, strides = extents[: parameter.ndim], extents[parameter.ndim :]
        if parameter.layout != "A":
            inner = [
                shape[:a] if parameter.layout == "F" else shape[a + 1 :] for a in range(len(shape))
            ]
            strides = [parameter.dtype.itemsize * math.prod(each) for each in inner]
        arrays[slot] = Array(
            parameter, values[slot] * parameter.is_array, tuple(shape), tuple(strides)
        )
    return arrays


class Cluster(NamedTuple):
    """Global arrays whose spans overlap."""

    span: range
    slots: frozenset[int]


def clusters_of(arrays: dict[int, Array]) -> list[Cluster]:
    spans = {slot: array.span for slot, array in arrays.items() if array.parameter.is_array}
    clusters: list[Cluster] = []
    for slot in sorted(filter(spans.__getitem__, spans), key=lambda slot: spans[slot].start):
        span, slots = spans[slot], frozenset([slot])
        if clusters and span.start < clusters[-1].span.stop:
            last = clusters.pop()
            span, slots = range(last.span.start, max(last.span.stop, span.stop)), last.slots | slots
        clusters.append(Cluster(span, slots))
    return clusters


def bytes_at(span: range) -> np.ndarray:
    return np.asarray(memoryview((ctypes.c_uint8 * len(span)).from_address(span.start)))


@contextlib.contextmanager
def on_host(
    queue: Queue, parameters: Sequence[Parameter], values: Sequence[int], written: Collection[int]
) -> Iterator[list[int]]:
    """The values of the same launch, with arrays that the host can reach.

    Copies keep their overlaps and their alignment. Those that are `written` go back in the end.
    """
    moved, copies = list(values), []
    if not queue.device._driver.info.host_reads_device_memory:
        for span, slots in clusters_of(arrays_of(parameters, values)):
            room = np.empty(len(span) + _ALIGNMENT, np.uint8)
            copy = room[(span.start - room.ctypes.data) % _ALIGNMENT :]
            _core.copy_bytes(queue, copy.ctypes.data, span.start, len(span))
            copies.append((span, slots, copy))
            for slot in slots:
                moved[slot] += copy.ctypes.data - span.start
    try:
        yield moved
    finally:
        for span, slots, copy in copies:
            if not slots.isdisjoint(written):
                _core.copy_bytes(queue, span.start, copy.ctypes.data, len(span))
