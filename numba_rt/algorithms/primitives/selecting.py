"""`select` and `run_lengths`, which mark the elements that a compaction then keeps."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from ... import _core
from ..._core import call_kernel
from ...base.untraced import untraced
from ...errors import ArgumentError
from ...njit.arrays import held_type
from ...runtime.creation import zeros
from ...types.arrays import is_array
from ...types.elements import element_of
from .compaction import compaction_plan, new_flags
from .elements import as_element, load, store
from .functions import callable_in_kernels, is_function
from .operands import compiled_view, dtype_of, is_list, returned, viewed
from .plans import (
    calling_kernel,
    compiled_form_of,
    compiled_plan,
    kept,
    own_kernel,
    run,
    wants_groups,
)
from .ranks import differ


@untraced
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


@untraced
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


class _Selection(NamedTuple):
    mark: Any
    compaction: Any

    def run(self, x: Any, tested: Any) -> Any:
        """`tested` is the mask, or `x` itself."""
        if len(tested) != len(x):
            raise ValueError("select: the mask must have the length of x")
        flags = new_flags(x)
        call_kernel(self.mark, len(flags), tested, flags)
        return run(self.compaction, x, flags)[0]


class _Runs(NamedTuple):
    mark: Any
    compaction: Any

    def run(self, keys: Any) -> tuple:
        flags = new_flags(keys)
        call_kernel(self.mark, len(flags), keys, flags)
        firsts, offsets = run(self.compaction, keys, flags)
        offsets[len(firsts)] = len(keys)
        return firsts, offsets


def _by_function(function: Any, dtype: np.dtype, in_groups: bool) -> _Selection:
    return _Selection(_marking_kernel(function, dtype), compaction_plan(in_groups, False))


def _by_mask(dtype: np.dtype, in_groups: bool) -> _Selection:
    if dtype.kind != "b":
        raise ArgumentError(f"select: the mask must hold booleans, but has the dtype {dtype}")
    return _by_function(bool, dtype, in_groups)


@kept
def _marking_kernel(function: Any, dtype: np.dtype) -> Any:
    element = element_of(dtype)

    @calling_kernel
    def mark_kept(item: Any, x: Any, flags: Any) -> None:
        i = item.get_id(0)
        store(flags, i, i < len(x) and bool(function(as_element(load(x, i), element))))

    return mark_kept


@functools.cache
def _runs(in_groups: bool) -> _Runs:
    @own_kernel
    def mark_runs(item: Any, keys: Any, flags: Any) -> None:
        i = item.get_id(0)
        if 0 < i < len(keys):
            flags[i] = differ(load(keys, i - 1), load(keys, i))
        else:
            flags[i] = i == 0

    return _Runs(mark_runs, compaction_plan(in_groups, True))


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
