"""Finding an array that overlaps another, among many."""

import bisect
from collections.abc import Iterable

from numpy.lib.array_utils import byte_bounds

from ..runtime.array import USMArray


class Regions:
    """The stretches of memory that some arrays span. Arrays that overlap make one."""

    def __init__(self, arrays: Iterable[USMArray] = ()) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._latest: list[USMArray] = []
        for array in arrays:
            self.add(array)

    def add(self, array: USMArray) -> None:
        if array.size:
            start, end = byte_bounds(array._layout)
            met = self._meeting(start, end)
            self._starts[met] = [min([start, *self._starts[met]])]
            self._ends[met] = [max([end, *self._ends[met]])]
            self._latest[met] = [array]

    def find(self, array: USMArray) -> USMArray | None:
        """The array that was added last to the first stretch that `array` reaches into."""
        met = self._meeting(*byte_bounds(array._layout))
        return self._latest[met.start] if array.size and met.start < met.stop else None

    def _meeting(self, start: int, end: int) -> slice:
        return slice(bisect.bisect_right(self._ends, start), bisect.bisect_left(self._starts, end))
