"""The entry point of a kernel over a plain range: the order in which it visits the gangs."""

from ...ir.model import Value, i64
from ...ir.types import I64
from .entry import BEGIN, END, Entry, by_dimension
from .vectorise.gangs import Gangs

_TILE = 16  # lines, and the fewest columns


class RangeEntry(Entry):
    """A line is the work-items that differ only in the lanes' dimension."""

    def __init__(self, parameters: list[Value], ndim: int, gangs: Gangs) -> None:
        super().__init__(parameters, ndim)
        self._gangs, plan = gangs, gangs.plan
        innermost = {plan.dimension: 2, plan.tiles_across: 1}
        self._order = sorted(range(ndim), key=lambda dimension: innermost.get(dimension, 0))
        *self._outer_sizes, self._length = (self.global_sizes[i] for i in self._order)

    def work(self) -> Value:
        return self.binary("sub", END, BEGIN)

    def run(self, arguments: list[Value]) -> None:
        self._passed = arguments
        if not self._outer_sizes:
            self._run_columns(i64(0), BEGIN, END)
        elif self._gangs.plan.tiles_across is None:
            self._run_bands(1, self._gangs.plan.full_width)
        else:
            self._run_bands(_TILE, max(_TILE, self._gangs.plan.full_width))

    def _run_bands(self, height: int, tile_width: int) -> None:
        """A band is `height` lines, and counts its work-items column by column. Spans are rounded
        to whole tiles, all in the same way, so they still cover the range once."""
        length, band_size = self._length, self.binary("mul", self._length, i64(height))
        line_count = self.product(self._outer_sizes)
        first = self.binary("udiv", BEGIN, band_size)
        last = self.binary("udiv", self.binary("sub", END, i64(1)), band_size)
        with self.for_range(first, self.binary("add", last, i64(1))) as band:
            top = self.binary("mul", band, i64(height))
            lines = i64(1)
            if height > 1:
                lines = self.lesser(self.binary("sub", line_count, top), i64(height))

            def column_of(position: Value) -> Value:
                inside = self.binary("sub", position, self.binary("mul", band, band_size))
                column = self.binary("udiv", self.call("llvm.smax", I64, inside, i64(0)), lines)
                rounded = self.binary("and", column, i64(-tile_width))
                return self.select(self.compare("slt", column, length), rounded, length)

            start, stop = column_of(BEGIN), column_of(END)
            if height == 1:
                self._run_columns(top, start, stop)
                return
            with (
                self.for_range(start, stop, tile_width) as left,
                self.for_range(top, self.binary("add", top, lines)) as line,
            ):
                right = self.lesser(self.binary("add", left, i64(tile_width)), stop)
                self._run_columns(line, left, right)

    def _run_columns(self, line: Value, start: Value, stop: Value) -> None:
        plan, outer_ids = self._gangs.plan, self.unravel(line, self._outer_sizes)

        def run_gang(column: Value, count: Value | None) -> None:
            ids = dict(zip(self._order, map(self.promise_small, [*outer_ids, column]), strict=True))
            in_order = [ids[dimension] for dimension in sorted(ids)]
            answers = by_dimension(global_id=in_order, global_size=self.global_sizes)
            width = plan.full_width if count is None else plan.width
            if self._gangs.polls.has_loops:
                self.poll()
            self._gangs.call(self, self._passed, answers, width, count)

        left_over = self.binary("and", self.binary("sub", stop, start), i64(plan.full_width - 1))
        full_stop = self.binary("sub", stop, left_over)
        with self.for_range(start, full_stop, plan.full_width) as column:
            run_gang(column, None)
        if plan.full_width > plan.width:
            with self.for_range(full_stop, stop, plan.width) as column:
                run_gang(column, self.lesser(self.binary("sub", stop, column), i64(plan.width)))
        elif plan.width > 1:
            with self.if_then(self.compare("ne", left_over, i64(0))):
                run_gang(full_stop, left_over)
