"""Collectives and random numbers inside kernels.

A work-group's collectives are built from its sub-groups' and from barriers, so a back end needs
to know only those.
"""

import inspect
from typing import Any

from ... import kernel_api as api
from ...kernel_api import bit_and, bit_or, plus
from ..target.device_function import DeviceFunction
from ..target.overrides import stands_for
from .sub_groups import (
    as_integer,
    barrier,
    combine,
    identity,
    is_sub_group,
    operand,
    rank,
    reduce_lanes,
    scan_lanes,
    scratch_for,
    shuffle,
    sub_group_of,
)

for _function in vars(api.random).values():
    if inspect.isfunction(_function):
        stands_for(_function)(DeviceFunction(_function))


def _implements(function: Any) -> Any:
    """Stands for the function of the same name in `kernel_api`."""
    return stands_for(getattr(api, function.__name__))(DeviceFunction(function))


@DeviceFunction
def _total_up_to(group: Any, x: Any, op: Any, last: int) -> Any:
    """The values of the sub-groups up to number `last`, combined."""
    sub_group, totals = sub_group_of(group), scratch_for(group, x)
    own = reduce_lanes(group, x, op)
    if sub_group.leader:
        totals[sub_group.get_group_id()] = own
    barrier(group)
    if group.leader:
        for i in range(1, sub_group.get_group_range()):
            totals[i] = combine(totals[i - 1], totals[i], op)
    barrier(group)
    total = totals[last] if last >= 0 else identity(x, op)
    barrier(group)
    return total


@_implements
def reduce_over_group(group: Any, x: Any, op: Any = plus) -> Any:
    value = operand(x, op)
    if is_sub_group(group):
        return reduce_lanes(group, value, op)
    return _total_up_to(group, value, op, sub_group_of(group).get_group_range() - 1)


@DeviceFunction
def _after_earlier_sub_groups(group: Any, x: Any, op: Any, within: Any) -> Any:
    if is_sub_group(group):
        return within
    number = sub_group_of(group).get_group_id()
    earlier = _total_up_to(group, x, op, number - 1)
    return combine(earlier, within, op) if number else within


@_implements
def inclusive_scan_over_group(group: Any, x: Any, op: Any = plus) -> Any:
    value = operand(x, op)
    return _after_earlier_sub_groups(group, value, op, scan_lanes(group, value, op))


@_implements
def exclusive_scan_over_group(group: Any, x: Any, op: Any = plus) -> Any:
    value, lane = operand(x, op), sub_group_of(group).get_local_id()
    before = shuffle(group, scan_lanes(group, value, op), max(lane - 1, 0))
    return _after_earlier_sub_groups(group, value, op, before if lane else identity(value, op))


@_implements
def select_from_group(group: Any, x: Any, remote_local_id: int) -> Any:
    source = as_integer(remote_local_id)
    if not 0 <= source < group.get_local_linear_range():
        source = rank(group)
    if is_sub_group(group):
        return shuffle(group, x, source)
    values = scratch_for(group, x)
    values[rank(group)] = x
    barrier(group)
    chosen = values[source]
    barrier(group)
    return chosen


@_implements
def group_broadcast(group: Any, x: Any, local_linear_id: int = 0) -> Any:
    source = as_integer(local_linear_id)
    if not 0 <= source < group.get_local_linear_range():
        raise IndexError("group_broadcast: the group has no such work-item")
    if is_sub_group(group):
        return shuffle(group, x, source)
    value = scratch_for(group, x)
    if rank(group) == source:
        value[0] = x
    barrier(group)
    chosen = value[0]
    barrier(group)
    return chosen


@_implements
def any_of_group(group: Any, pred: Any) -> bool:
    return reduce_over_group(group, bool(pred), bit_or)


@_implements
def all_of_group(group: Any, pred: Any) -> bool:
    return reduce_over_group(group, bool(pred), bit_and)


@_implements
def none_of_group(group: Any, pred: Any) -> bool:
    return not any_of_group(group, pred)


@_implements
def shift_group_left(group: Any, x: Any, delta: int = 1) -> Any:
    return select_from_group(group, x, rank(group) + as_integer(delta))


@_implements
def shift_group_right(group: Any, x: Any, delta: int = 1) -> Any:
    return select_from_group(group, x, rank(group) - as_integer(delta))


@_implements
def permute_group_by_xor(group: Any, x: Any, mask: int) -> Any:
    return select_from_group(group, x, rank(group) ^ as_integer(mask))
