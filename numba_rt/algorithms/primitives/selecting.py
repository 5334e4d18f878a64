"""`select` and `run_lengths`: each tile counts what it keeps, and then writes that in its place."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import register_jitable

from ... import _core
from ...errors import ArgumentError
from ...kernel_api import exclusive_scan_over_group, group_broadcast, reduce_over_group
from ...njit.arrays import held_type
from ...runtime.creation import zeros
from ...types.arrays import is_array
from ...types.elements import element_of
from .counts import starts_plan
from .elements import as_element, load, store
from .functions import callable_in_kernels, is_function
from .operands import compiled_view, dtype_of, is_list, new_result, returned, viewed
from .plans import (
    CPU_TILE,
    GROUP_SIZE,
    calling_kernel,
    compiled_form_of,
    compiled_plan,
    helper,
    kept,
    launch,
    run,
    tile_count,
    wants_groups,
)
from .ranks import ranks

_GPU_TILE = 16 * GROUP_SIZE


def select(x: Any, keep: Any) -> Any:
    """The elements of a 1-D array, in order, for which a function or a boolean mask is true."""
    _core.refuse_if_capturing("select, whose result's length depends on the elements,")
    array = viewed("select", "x", x)
    in_groups = wants_groups(array.device)
    if is_function(keep):
        function = callable_in_kernels("select", "keep", keep, 1)
        return returned(_by_function(function, array.dtype, in_groups).run(array, array), x)
    if not hasattr(keep, "__getitem__") or isinstance(keep, str):
        raise ArgumentError(_neither(type(keep).__name__))
    mask = viewed("select", "keep", keep, array)
    if is_list(keep) and not len(keep):
        mask = zeros(0, bool, queue=array.queue)
    return returned(_by_mask(mask.dtype, in_groups).run(array, mask), x)


def run_lengths(keys: Any) -> tuple[Any, Any]:
    """The key of each run of equal neighbours in a 1-D array, and the runs' offsets.

    There is one more offset than there are runs, so they serve as `segments`. NaN equals NaN.
    """
    _core.refuse_if_capturing("run_lengths, whose results' lengths depend on the elements,")
    array = viewed("run_lengths", "keys", keys)
    firsts, offsets = _runs(wants_groups(array.device)).run(array)
    return returned(firsts, keys), returned(offsets, keys)


def _neither(kind: object) -> str:
    return f"select: keep must be a function or an array of booleans, but is a {kind}"


# Plans


class _Compaction(NamedTuple):
    count: Any
    starts: Any
    write: Any
    tile: int
    group_size: int

    def run(self, x: Any, mask: Any) -> Any:
        """Gives the place of each tile's first kept element, and after those how many are kept."""
        tiles = tile_count(len(x), self.tile)
        places = zeros(tiles + 1, np.int64, queue=x.queue)
        launch(self.count, tiles, self.group_size, x, mask, places)
        run(self.starts, places)
        return places


@register_jitable
def _write(plan: _Compaction, x: Any, mask: Any, places: Any, results: tuple) -> None:
    launch(plan.write, len(places) - 1, plan.group_size, x, mask, places, results)


class _Selection(NamedTuple):
    compaction: _Compaction

    def run(self, x: Any, mask: Any) -> Any:
        """Without a mask, `x` stands in for it."""
        if len(mask) != len(x):
            raise ValueError("select: the mask must have the length of x")
        places = run(self.compaction, x, mask)
        result = new_result(x, int(places[-1]), x.dtype)
        _write(self.compaction, x, mask, places, (result, result))
        return result


class _Runs(NamedTuple):
    compaction: _Compaction

    def run(self, keys: Any) -> tuple:
        places = run(self.compaction, keys, keys)
        count = int(places[-1])
        results = new_result(keys, count, keys.dtype), new_result(keys, count + 1, np.int64)
        results[1][count] = len(keys)
        _write(self.compaction, keys, keys, places, results)
        return results


@kept
def _by_function(function: Any, dtype: np.dtype, in_groups: bool) -> _Selection:
    element = element_of(dtype)

    def is_kept(x: Any, mask: Any, i: int) -> bool:
        return bool(function(as_element(load(x, i), element)))

    return _Selection(_compaction(helper(is_kept), in_groups, writes_indices=False))


@functools.cache
def _by_mask(dtype: np.dtype, in_groups: bool) -> _Selection:
    if dtype.kind != "b":
        raise ArgumentError(f"select: the mask must hold booleans, but has the dtype {dtype}")

    def is_kept(x: Any, mask: Any, i: int) -> bool:
        return load(mask, i)

    return _Selection(_compaction(helper(is_kept), in_groups, writes_indices=False))


@functools.cache
def _runs(in_groups: bool) -> _Runs:
    def starts_run(x: Any, mask: Any, i: int) -> bool:
        return (i == 0) | (ranks(load(x, i), 0) != ranks(load(x, max(i - 1, 0)), 0))

    return _Runs(_compaction(helper(starts_run), in_groups, writes_indices=True))


# Kernels


def _compaction(is_kept: Any, in_groups: bool, *, writes_indices: bool) -> _Compaction:
    """The writes stay within what was counted, even if `is_kept` answers otherwise by then."""
    length, size = (_GPU_TILE, GROUP_SIZE) if in_groups else (CPU_TILE, 1)

    @calling_kernel
    def count_kept(item: Any, x: Any, mask: Any, counts: Any) -> None:
        group, me, count = item.get_group(), item.get_local_id(0) if in_groups else 0, 0
        start = group.get_group_id(0) * length
        for i in range(start + me, min(start + length, len(x)), size):
            count += is_kept(x, mask, i)
        if in_groups:
            count = reduce_over_group(group, count)
        if me == 0:
            store(counts, group.get_group_id(0), count)

    def write_kept(item: Any, x: Any, mask: Any, places: Any, results: tuple) -> None:
        """An element that is not kept is overwritten by the next, which saves a branch."""
        tile = item.get_group().get_group_id(0)
        place, limit = load(places, tile), load(places, tile + 1)
        for i in range(tile * length, min(tile * length + length, len(x))):
            if place == limit:
                break
            element, step = load(x, i), is_kept(x, mask, i)
            store(results[0], place, element)
            if writes_indices:
                store(results[1], place, i)
            place += step

    def write_kept_in_groups(item: Any, x: Any, mask: Any, places: Any, results: tuple) -> None:
        group = item.get_group()
        tile = group.get_group_id(0)
        first, limit = load(places, tile), load(places, tile + 1)
        for row in range(tile * length, tile * length + length, size):
            i = row + item.get_local_id(0)
            step = np.int32(i < len(x) and is_kept(x, mask, i))
            place = first + exclusive_scan_over_group(group, step)
            if step and place < limit:
                store(results[0], place, load(x, i))
                if writes_indices:
                    store(results[1], place, i)
            first = group_broadcast(group, place + step, size - 1)

    write = calling_kernel(write_kept_in_groups if in_groups else write_kept)
    return _Compaction(count_kept, starts_plan(in_groups), write, length, size)


# Compiled code


@compiled_form_of(select)
def _compiled_select(x: Any, keep: Any) -> Any:
    def by_mask(x: Any, keep: Any) -> Any:
        array = compiled_view(x)
        return returned(run(plan, array, compiled_view(keep, array)), x)

    def by_function(x: Any, keep: Any) -> Any:
        array = compiled_view(x)
        return returned(run(plan, array, array), x)

    dtype = dtype_of("select", "x", x)
    if is_array(held_type(keep)):
        plan = compiled_plan(x, functools.partial(_by_mask, dtype_of("select", "keep", keep)))
        return by_mask
    if not isinstance(keep, types.Callable):
        raise ArgumentError(_neither(types.unliteral(keep)))
    function = callable_in_kernels("select", "keep", keep, 1)
    plan = compiled_plan(x, functools.partial(_by_function, function, dtype))
    return by_function


@compiled_form_of(run_lengths)
def _compiled_run_lengths(keys: Any) -> Any:
    dtype_of("run_lengths", "keys", keys)
    plan = compiled_plan(keys, _runs)

    def run_lengths(keys: Any) -> Any:
        firsts, offsets = run(plan, compiled_view(keys))
        return returned(firsts, keys), returned(offsets, keys)

    return run_lengths
