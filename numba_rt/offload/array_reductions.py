"""A loop's reduction into an array, as in `total += rows[i]`.

Each work-item accumulates in a row of its own, which has the shape of the total. One kernel sets
the rows before the loop's, and another folds them after it, so floats repeat exactly.
"""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numba.core import cgutils, types

from ..frontend import abi
from ..frontend.options import Options
from ..ir.source_lines import SourceLocation
from ..program.c_interface import I64
from ..types import USMArrayType
from .generated_kernels import LANES, MAX_SHARES, GeneratedKernel, allocated, at_least_one
from .loop_dependences import Reduction

# The rows have at most this many elements in all, unless those of one share have more.
_MAX_ELEMENTS = 1 << 22


class ArrayReduction:
    """With `is_in_place` the result is the array that the loop started from, and else a new one."""

    def __init__(
        self,
        location: SourceLocation,
        how: Reduction,
        start: Any,
        result: Any,
        *,
        is_in_place: bool,
    ) -> None:
        self.is_in_place, self._start, self._result = is_in_place, start, result
        self._rows = USMArrayType(result.dtype, result.ndim + 1, "C")
        self.rows_type = self._rows.as_array

        def kernel(rank: int, total: Any, lines: list[str], names: dict) -> GeneratedKernel:
            parameters = {"_rows": self.rows_type, "_whole": abi.passed_type(total)}
            options = Options(
                wraparound=False, boundscheck=False, fastmath=(), assume_no_races=True
            )
            return GeneratedKernel(location, rank, parameters, {"True": lines}, names, (), options)

        value, names = "_whole.flat[_k1]", {}
        if how.identity is not None:
            names["_identity"] = np.dtype(str(result.dtype)).type(how.identity)
            value = f"_rows.dtype.type({value}) if _k0 == 0 else _identity"
        self._setting = kernel(2, start, [f"_rows[_k0].flat[_k1] = {value}"], names)
        folding = [
            "_total = _rows[0].flat[_k0]",
            "for _row in range(1, len(_rows)):",
            "    _other = _rows[_row].flat[_k0]",
            f"    _total = _rows.dtype.type({how.combination.format('_total', '_other')})",
            "_whole.flat[_k0] = _total",
        ]
        self._folding = kernel(1, result, folding, {})

    @contextlib.contextmanager
    def rows(
        self, context: Any, builder: Any, start: Any, shares: Any, queue: Any
    ) -> Iterator[Any]:
        """Those of the work-items of that many shares, ready for the loop."""
        array, count = (
            context.make_helper(builder, self._start, start),
            builder.mul(shares, I64(LANES)),
        )
        shape = [count, *cgutils.unpack_tuple(builder, array.shape, self._start.ndim)]
        with allocated(context, builder, self._rows, shape, queue) as rows:
            self._setting.launch(context, builder, [count, array.nitems], [rows, start])
            yield rows

    @contextlib.contextmanager
    def folded(
        self, context: Any, builder: Any, start: Any, rows: Any, queue: Any
    ) -> Iterator[Any]:
        """The result, which is a new reference unless it `is_in_place`."""
        array = context.make_helper(builder, self._start, start)
        shape = cgutils.unpack_tuple(builder, array.shape, self._start.ndim)
        with (
            contextlib.nullcontext(start)
            if self.is_in_place
            else allocated(context, builder, self._result, shape, queue, keep=True)
        ) as result:
            self._folding.launch(context, builder, [array.nitems], [rows, result])
            yield result


def share_limit(builder: Any, extents: Sequence, sizes: Sequence) -> Any:
    """The most shares for a loop with these extents, and totals with these numbers of elements."""
    units = functools.reduce(builder.mul, extents[:-1], builder.udiv(extents[-1], I64(LANES)))
    size = at_least_one(builder, functools.reduce(builder.add, sizes))
    limit = I64(MAX_SHARES)
    for most in (units, builder.udiv(I64(_MAX_ELEMENTS // LANES), size)):
        limit = builder.select(builder.icmp_unsigned("<", most, limit), most, limit)
    return at_least_one(builder, limit)


def new_array_type(like: Any, dtype: types.Type) -> types.Type:
    return (USMArrayType if isinstance(like, USMArrayType) else types.Array)(dtype, like.ndim, "C")
