"""Running a kernel over host arrays that do not fit on the device."""

import bisect
import contextlib
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..errors import ArgumentError, LaunchError
from ..kernel_api import Range
from ..kernels.kernel import Kernel
from ..runtime.array import USMArray
from ..runtime.copying import copy
from ..runtime.creation import empty, view_of
from ..runtime.merge_buffer import read_only
from ..runtime.queue import Queue, choose_queue, numpy_queue
from .progress import counting

_SETS = 2  # of device buffers: one is computed on while the other is copied
_SMALLEST_BLOCK = 256  # of a memory pool, which rounds the others up by at most an eighth


class _Tile(NamedTuple):
    rows: slice
    """Those on the device, with the halo."""
    own: slice
    """Those that are written back."""


def stream_tiles(
    kernel: Kernel,
    /,
    *args: Any,
    reads: Any = (),
    writes: Any = (),
    budget: int,
    halo: int = 0,
    ndim: int | None = None,
    offset: str | None = None,
    device: object = None,
    queue: object = None,
    progress: bool | None = None,
) -> None:
    """Run a kernel over NumPy arrays, a tile of rows at a time, and wait.

    `reads` and `writes` are the array or arrays among `args` that are cut along their first axis;
    the latter are read too. The kernel is launched over the first `ndim` axes (by default up to
    three) of a tile of the first of `writes`, or else of `reads`. A tile has up to `halo` more rows
    on each side, whose results are dropped. `offset` names a further parameter, which gets the
    number of the tile's first row. The tiles take at most `budget` bytes on the device.
    """
    _core.refuse_if_capturing("streaming, which waits,")
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"{kernel!r} is not a kernel: decorate it with @numba_rt.kernel")
    outputs, halo = _listed(writes), operator.index(halo)
    arrays = list({id(array): array for array in (*outputs, *_listed(reads))}.values())
    _check(arrays, outputs, args, halo)
    ndim = min(arrays[0].ndim, 3) if ndim is None else operator.index(ndim)
    if not 1 <= ndim <= min(arrays[0].ndim, 3):
        raise LaunchError(f"stream_tiles: ndim is {ndim}, but the shape is {arrays[0].shape}")
    tiles, height = _cut(arrays, _bytes(budget), halo)

    cut = set(map(id, arrays))
    whole: list[USMArray] = []
    args = tuple(arg if id(arg) in cut else _whole(arg, halo, whole) for arg in args)
    home = choose_queue(device, queue, fallback=whole[0].queue if whole else None)
    home.wait()
    lanes = [_Lane(home._beside(), arrays, outputs, height) for _ in tiles[:_SETS]]
    try:
        with counting(kernel.__name__, len(tiles), unit="tile", shown=progress) as numbers:
            for number in numbers:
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
    except BaseException:  # the first stands, and nothing may still write to the arrays
        for lane in lanes:
            with contextlib.suppress(Exception):
                lane.queue.wait()
        _core.finish_queues()
        raise
    numpy_queue().wait()  # for the legs of copies that run on the host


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
        space = Range(parts[id(self._arrays[0])].shape[:ndim])
        _core.queue_set_label(self.queue._handle, f"the tile from row {tile.rows.start}")
        _core.call_kernel_async(kernel, space, (), *(parts.get(id(a), a) for a in args), **named)

    def download(self, tile: _Tile) -> None:
        inner = slice(tile.own.start - tile.rows.start, tile.own.stop - tile.rows.start)
        for array in self._outputs:
            copy(array[tile.own], self._part(array, tile)[inner])


def _listed(arrays: Any) -> list:
    return list(arrays) if isinstance(arrays, list | tuple) else [arrays]


def _bytes(budget: Any) -> int:
    """It may be written as 1e9."""
    return int(budget) if isinstance(budget, float) else operator.index(budget)


def _whole(argument: Any, halo: int, found: list[USMArray]) -> Any:
    """An argument that is not cut. Work-items of a halo run twice, so they may not write to it."""
    if isinstance(argument, tuple):
        members = (_whole(member, halo, found) for member in argument)
        return getattr(type(argument), "_make", tuple)(members)
    if isinstance(argument, np.ndarray):
        raise ArgumentError(
            f"stream_tiles: a NumPy array of shape {argument.shape} is in a tuple, or in neither "
            "reads nor writes; if the kernel needs all of it, move it with numba_rt.to_device"
        )
    if (array := view_of(argument)) is None:
        return argument
    found.append(array)
    return read_only(array) if halo else array


def _check(arrays: list, outputs: list, args: tuple, halo: int) -> None:
    given = {id(arg) for arg in args if isinstance(arg, np.ndarray)}
    if not arrays or not given.issuperset(map(id, arrays)):
        raise ArgumentError("stream_tiles: reads and writes name NumPy arrays among the arguments")
    if halo < 0:
        raise LaunchError(f"stream_tiles: the halo must not be negative, but is {halo}")
    for array in arrays:
        if not array.ndim or array.shape[:1] != arrays[0].shape[:1]:
            raise LaunchError(
                f"stream_tiles: arrays of shapes {arrays[0].shape} and {array.shape} "
                "cannot be cut into the same rows"
            )
    for output in outputs:
        if not output.flags.writeable:
            raise LaunchError(
                f"stream_tiles: the written array of shape {output.shape} is read-only"
            )
        if any(array is not output and np.shares_memory(array, output) for array in arrays):
            raise LaunchError("stream_tiles: a written array overlaps another, and would change it")


def _cut(arrays: list[np.ndarray], budget: int, halo: int) -> tuple[list[_Tile], int]:
    """The tiles, and the most rows that one has."""
    length = len(arrays[0])
    row_sizes = [math.prod(array.shape[1:]) * array.itemsize for array in arrays]

    def needed(rows: int) -> int:
        return _SETS * sum(max(rows * size * 9 // 8, _SMALLEST_BLOCK) for size in row_sizes)

    height = bisect.bisect_right(range(1, length + 1), budget, key=needed)
    # A halo may reach only the next tile, which has not been written back yet.
    if height < (least := min(max(halo, 1) + 2 * halo, length)):
        raise LaunchError(
            f"stream_tiles: the budget is {budget} bytes, but two tiles of {least} rows, halos "
            f"included, of arrays of shape {arrays[0].shape} need {needed(least)}"
        )
    step = max(length, 1) if height == length else height - 2 * halo
    owned = (slice(start, min(start + step, length)) for start in range(0, length, step))
    tiles = [_Tile(slice(max(o.start - halo, 0), min(o.stop + halo, length)), o) for o in owned]
    return tiles, height
