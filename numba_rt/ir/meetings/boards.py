"""Cells of the scratch that work-items write in front of a barrier, and all read behind it."""

from .. import builtins
from ..builder import Builder
from ..model import Value, i64
from ..passes.implicit_arguments import SCRATCH_SLOTS_OFFSET
from ..types import I64, PTR
from .warp_calls import barrier

CELL = 8
_BOARDS = 3
ROLL_CALL_CELLS = 14
_ROLL_CALLS_OFFSET = SCRATCH_SLOTS_OFFSET
_COUNTS_OFFSET = _ROLL_CALLS_OFFSET + _BOARDS * ROLL_CALL_CELLS * CELL
OFFERS_OFFSET = _COUNTS_OFFSET + _BOARDS * CELL
"""From here on, csrc/core/launch.c gives 8 bytes for each work-item, and 24 more."""


class Boards:
    """Three take turns, so that one barrier serves: while one is written, the last is still being
    read, and the next is cleared. The first cell of each starts as zero."""

    def __init__(self, start: Builder, offset: int, cells: int) -> None:
        """`start` is where the whole group begins."""
        self._first, self._size = offset, cells * CELL
        self._current = start.variable(I64)
        start.store(i64(offset), self._current)
        start.store(i64(0), self.current(start))
        barrier(start)

    @classmethod
    def for_roll_calls(cls, start: Builder) -> "Boards":
        return cls(start, _ROLL_CALLS_OFFSET, ROLL_CALL_CELLS)

    @classmethod
    def for_counts(cls, start: Builder) -> "Boards":
        return cls(start, _COUNTS_OFFSET, 1)

    def current(self, builder: Builder) -> Value:
        """The one to write."""
        return builder.offset(builder.call(builtins.SCRATCH, PTR), builder.load(I64, self._current))

    def publish(self, builder: Builder) -> Value:
        """A barrier. Gives the board that has been written, to be read before the next."""
        written, offset = self.current(builder), builder.load(I64, self._current)
        is_last = builder.compare("eq", offset, i64(self._first + (_BOARDS - 1) * self._size))
        following = builder.binary("add", offset, i64(self._size))
        builder.store(builder.select(is_last, i64(self._first), following), self._current)
        builder.store(i64(0), self.current(builder))
        barrier(builder)
        return written
