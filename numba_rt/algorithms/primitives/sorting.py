"""`sort`."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils
from numba.extending import register_jitable

from ..._core import call_kernel
from ...base.untraced import untraced
from ...njit.arrays import held_type
from .allocation import new_result, scratch
from .elements import load
from .operands import compiled_view, dtype_of, is_list, returned, viewed
from .plans import compiled_form_of, compiled_plan, own_kernel, run, wants_groups
from .radix_cpu import cpu_sort
from .radix_gpu import gpu_sort
from .ranks import rank_count, ranks
from .segments import offsets_plan

_LARGEST_MOVED = 16  # bytes; larger values stay where they are until their order is known


@untraced
def sort(keys: Any, values: Any = None, *, descending: bool = False, segments: Any = None) -> Any:
    """The elements of a 1-D array in NumPy's order, as a new array. Equal ones keep their order.

    With `values`, it gives the keys and the values, whose elements or rows follow their keys. With
    `segments`, an array of offsets, each segment is sorted by itself. NaNs always come last.
    """
    array = viewed("sort", "keys", keys)
    if values is None:
        carried, kind = scratch(array, 0, array.dtype), None
    else:
        carried = viewed("sort", "values", values, array, may_have_rows=True)
        kind = carried.dtype, carried.ndim
    offsets = None if segments is None else viewed("sort", "segments", segments, array)
    plan = _plan(array.dtype, kind, getattr(offsets, "dtype", None), wants_groups(array.device))
    new_keys, new_values = results = _results(array, carried, values is not None)
    plan.run(array, carried, offsets, -bool(descending), results)
    if values is None:
        return returned(new_keys, keys)
    return returned(new_keys, keys), returned(new_values, keys if is_list(values) else values)


@register_jitable
def _results(keys: Any, values: Any, has_values: bool) -> tuple:
    """Without values, an empty array stands in for them."""
    if has_values and len(values) != len(keys):
        raise ValueError("sort: values must have the length of keys")
    return new_result(keys, len(keys), keys.dtype), new_result(values, values.shape, values.dtype)


class _SortByMoving(NamedTuple):
    offsets: Any
    radix: Any

    def run(self, keys: Any, values: Any, segments: Any, flip: int, results: tuple) -> None:
        run(self.radix, keys, values, run(self.offsets, keys, segments), segments, flip, results)


class _SortByIndices(NamedTuple):
    """It sorts the indices by each rank of the keys, from the last, and then gathers."""

    offsets: Any
    radix: Any
    number: Any
    take_ranks: Any
    take: Any
    ranks: int

    def run(self, keys: Any, values: Any, segments: Any, flip: int, results: tuple) -> None:
        length, offsets = len(keys), run(self.offsets, keys, segments)
        order, next_order = scratch(keys, length, np.int64), scratch(keys, length, np.int64)
        taken, in_order = scratch(keys, length, np.int64), scratch(keys, length, np.int64)
        call_kernel(self.number, length, order)
        for which in range(self.ranks - 1, -1, -1):
            call_kernel(self.take_ranks, length, keys, order, which, flip, taken)
            run(self.radix, taken, order, offsets, segments, 0, (in_order, next_order))
            order, next_order = next_order, order
        call_kernel(self.take, length, keys, order, results[0])
        call_kernel(self.take, len(values), values, order, results[1])


def _plan(keys: np.dtype, values: tuple | None, segments: np.dtype | None, in_groups: bool) -> Any:
    """`values` is their dtype and rank."""
    radix, offsets = gpu_sort if in_groups else cpu_sort, offsets_plan("sort", segments)
    is_light = values is None or (values[0].itemsize <= _LARGEST_MOVED and values[1] == 1)
    if is_light and keys.kind != "c" and keys.names is None:
        return _SortByMoving(offsets, radix(values is not None))
    return _SortByIndices(offsets, radix(True), *_index_kernels(), rank_count(keys))


@functools.cache
def _index_kernels() -> tuple[Any, Any, Any]:
    @own_kernel
    def number(item: Any, order: Any) -> None:
        order[item.get_id(0)] = item.get_id(0)

    @own_kernel
    def take_ranks(item: Any, keys: Any, order: Any, which: int, flip: int, out: Any) -> None:
        i = item.get_id(0)
        for position, rank in enumerate(ranks(load(keys, order[i]), flip)):
            if position == which:
                out[i] = rank

    @own_kernel
    def take(item: Any, source: Any, order: Any, out: Any) -> None:
        i = item.get_id(0)
        out[i] = source[order[i]]

    return number, take_ranks, take


@compiled_form_of(sort)
def _compiled_sort(
    keys: Any, values: Any = None, descending: Any = False, segments: Any = None
) -> Any:
    has_values, kind = not cgutils.is_nonelike(values), None
    if has_values:
        kind = dtype_of("sort", "values", values, may_have_rows=True), held_type(values).ndim
    offsets = None if cgutils.is_nonelike(segments) else dtype_of("sort", "segments", segments)
    plan = compiled_plan(
        keys, functools.partial(_plan, dtype_of("sort", "keys", keys), kind, offsets)
    )

    def sort(keys: Any, values: Any = None, descending: Any = False, segments: Any = None) -> Any:
        array, flip = compiled_view(keys), -1 if descending else 0
        carried = compiled_view(values, array) if has_values else scratch(array, 0, array.dtype)
        new_keys, new_values = results = _results(array, carried, has_values)
        run(plan, array, carried, compiled_view(segments, array), flip, results)
        if has_values:
            return returned(new_keys, keys), returned(new_values, values)
        return returned(new_keys, keys)

    return sort
