"""A first step of `reduce` for an operator that commutes, in which neighbours work as one vector.

The array is taken as a table, and each work-item combines one column.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core import call_kernel
from ...types.elements import element_of
from .allocation import scratch
from .elements import load_as, store
from .functions import Operation
from .plans import helper, kept, own_kernel, run

_ROWS = 16
_SKEW = 64  # rows start at its odd multiples, so that they do not meet in the cache
_SHORTEST = _ROWS * _ROWS * 2 * _SKEW  # only the last row is then short


class ColumnsFirst(NamedTuple):
    fold_columns: Any
    rest: Any
    working: np.dtype

    def run(self, x: Any, offsets: Any, init: Any, is_seeded: bool, out: Any) -> None:
        if len(x) < _SHORTEST:
            run(self.rest, x, offsets, init, is_seeded, out)
            return
        width = (len(x) // _ROWS + _SKEW) // (2 * _SKEW) * 2 * _SKEW + _SKEW
        totals = scratch(x, width, self.working)
        call_kernel(self.fold_columns, width, x, totals)
        run(self.rest, totals, (0, width), init, is_seeded, out)


@kept
def column_folder(operation: Operation) -> Any:
    combine, element = operation.combine, element_of(operation.working)

    @helper
    def two(x: Any, i: int, width: int) -> Any:
        return combine(load_as(x, i, element), load_as(x, i + width, element))

    @own_kernel
    def fold_columns(item: Any, x: Any, totals: Any) -> None:
        i, width = item.get_id(0), len(totals)
        a = combine(two(x, i, width), two(x, i + 2 * width, width))
        b = combine(two(x, i + 4 * width, width), two(x, i + 6 * width, width))
        c = combine(two(x, i + 8 * width, width), two(x, i + 10 * width, width))
        d = combine(two(x, i + 12 * width, width), load_as(x, i + 14 * width, element))
        if i + 15 * width < len(x):
            d = combine(d, load_as(x, i + 15 * width, element))
        store(totals, i, combine(combine(a, b), combine(c, d)))

    return fold_columns
