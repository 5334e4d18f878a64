"""The objects that tell a kernel which work-item it is."""

import math
from collections.abc import Sequence


def _linear(index: Sequence[int], extents: Sequence[int]) -> int:
    position = 0
    for i, extent in zip(index, extents, strict=True):
        position = position * extent + i
    return position


class Item:
    """A work-item of a `Range`: a kernel's first parameter."""

    def __init__(self, extent: Sequence[int], index: Sequence[int]) -> None:
        self._extent = tuple(extent)
        self._index = tuple(index)

    def get_id(self, idx: int) -> int:
        """This work-item's position in one dimension."""
        return self._index[idx]

    def get_range(self, idx: int) -> int:
        """The extent of one dimension."""
        return self._extent[idx]

    def get_linear_id(self) -> int:
        """This work-item's position in row-major order."""
        return _linear(self._index, self._extent)

    def get_linear_range(self) -> int:
        """The number of work-items."""
        return math.prod(self._extent)

    @property
    def dimensions(self) -> int:
        return len(self._extent)
