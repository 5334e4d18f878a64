"""Running a kernel over host arrays that do not fit on the device."""

import bisect
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..errors import ArgumentError, LaunchError
from ..kernel_api import Range
from ..kernels.kernel import Kernel
from ..runtime.array import USMArray
from ..runtime.creation import empty
from ..runtime.queue import Queue, choose_queue
from .copy import copy
from .merge import read_only
from .progress import counting

_SETS = 2  # of device buffers: one is computed on while the other is copied
_SMALLEST_BLOCK = 256  # of a memory pool, which rounds the others up by at most an eighth


class _Tile(NamedTuple):
    rows: slice
    """Those on the device, with the halo."""
    own: slice
    """Those that are written back."""


def stream(
    kernel: Kernel,
    /,
    *args: Any,
    out: Any,
    budget: int,
    halo: int = 0,
    ndim: int | None = None,
    offset: str | None = None,
    device: object = None,
    queue: object = None,
    progress: bool | None = None,
) -> None:
    """Run a kernel over NumPy arrays, a tile of rows at a time, and wait.

    Each NumPy array among `args` is cut along its first axis, and the kernel is launched over the
    first `ndim` axes (by default up to three) of a tile of the first of `out`, which is the array
    or arrays that it writes. A tile has up to `halo` more rows on each side, whose results are
    dropped. Other arguments are passed whole. `offset` names a further parameter, which gets the
    number of the tile's first row. The tiles take at most `budget` bytes on the device.
    """
    _core.refuse_if_recording("streaming, which waits,")
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"{kernel!r} is not a kernel: decorate it with @numba_rt.kernel")
    outputs = list(out) if isinstance(out, list | tuple) else [out]
    arrays = list({id(arg): arg for arg in args if isinstance(arg, np.ndarray)}.values())
    halo, home = operator.index(halo), choose_queue(device, queue)
    _check(arrays, outputs, halo)
    ndim = min(outputs[0].ndim, 3) if ndim is None else operator.index(ndim)
    if not 1 <= ndim <= min(outputs[0].ndim, 3):
        raise LaunchError(f"stream: ndim is {ndim}, but out has the shape {outputs[0].shape}")
    tiles, height = _cut(arrays, _bytes(budget), halo)

    home.wait()
    lanes = [
        _Lane(home._beside() if number else home, arrays, outputs, height)
        for number in range(min(_SETS, len(tiles)))
    ]
    try:
        for number in counting(kernel.__name__, len(tiles), shown=progress):
            lane, tile = lanes[number % _SETS], tiles[number]
            if number == 0:
                lane.upload(tile)
            named = {} if offset is None else {offset: tile.rows.start}
            lane.launch(kernel, tile, args, named, ndim)
            if number + 1 < len(tiles):
                following = lanes[(number + 1) % _SETS]
                following.queue.wait()  # which keeps the bar honest, and few commands pending
                following.upload(tiles[number + 1])
            lane.download(tile)
        for lane in lanes:
            lane.queue.wait()
    finally:  # after a failure too, nothing may still write to the arrays
        _core.finish_queues()


class _Lane:
    """One set of buffers, on a queue of its own."""

    def __init__(self, queue: Queue, arrays: list, outputs: list, height: int) -> None:
        self.queue, self._arrays, self._outputs = queue, arrays, outputs
        self._buffers = {
            id(array): empty((height, *array.shape[1:]), array.dtype, queue=queue)
            for array in arrays
        }

    def _part(self, array: np.ndarray, tile: _Tile) -> USMArray:
        return self._buffers[id(array)][: tile.rows.stop - tile.rows.start]

    def upload(self, tile: _Tile) -> None:
        """The outputs too, since a kernel may read them or leave some elements as they are."""
        for array in self._arrays:
            copy(self._part(array, tile), array[tile.rows])

    def launch(self, kernel: Kernel, tile: _Tile, args: tuple, named: dict, ndim: int) -> None:
        parts = {id(array): read_only(self._part(array, tile)) for array in self._arrays}
        parts |= {id(array): self._part(array, tile) for array in self._outputs}
        space = Range(parts[id(self._outputs[0])].shape[:ndim])
        _core.call_kernel_async(kernel, space, (), *(parts.get(id(a), a) for a in args), **named)

    def download(self, tile: _Tile) -> None:
        inner = slice(tile.own.start - tile.rows.start, tile.own.stop - tile.rows.start)
        for array in self._outputs:
            copy(array[tile.own], self._part(array, tile)[inner])


def _bytes(budget: Any) -> int:
    """It may be written as 1e9."""
    return int(budget) if isinstance(budget, float) else operator.index(budget)


def _check(arrays: list[np.ndarray], outputs: list, halo: int) -> None:
    if not outputs or not {id(array) for array in outputs} <= set(map(id, arrays)):
        raise ArgumentError(
            "stream: out must be one or more of the NumPy arrays among the arguments"
        )
    if halo < 0:
        raise LaunchError(f"stream: the halo must not be negative, but is {halo}")
    for array in arrays:
        if not array.ndim or array.shape[:1] != outputs[0].shape[:1]:
            raise LaunchError(
                f"stream: out has the shape {outputs[0].shape} but an argument {array.shape}; "
                "move an array that is needed whole with numba_rt.to_device"
            )
    for output in outputs:
        if not output.flags.writeable:
            raise LaunchError(f"stream: out, of shape {output.shape}, is read-only")
        if any(array is not output and np.shares_memory(array, output) for array in arrays):
            raise LaunchError("stream: out overlaps another argument, whose tiles it would change")


def _cut(arrays: list[np.ndarray], budget: int, halo: int) -> tuple[list[_Tile], int]:
    """The tiles, and the most rows that one has."""
    length = len(arrays[0])
    row_sizes = [math.prod(array.shape[1:]) * array.itemsize for array in arrays]

    def needed(rows: int) -> int:
        return _SETS * sum(max(rows * size * 9 // 8, _SMALLEST_BLOCK) for size in row_sizes)

    height = bisect.bisect_right(range(1, length + 1), budget, key=needed)
    if height < (least := min(1 + 2 * halo, length)):
        raise LaunchError(
            f"stream: the budget is {budget} bytes, but two tiles of {least} rows (one and its "
            f"halo) of arrays of shape {arrays[0].shape} need {needed(least)}"
        )
    step = max(length, 1) if height == length else height - 2 * halo
    owned = (slice(start, min(start + step, length)) for start in range(0, length, step))
    tiles = [_Tile(slice(max(o.start - halo, 0), min(o.stop + halo, length)), o) for o in owned]
    return tiles, height
