"""Barriers and collectives, under SYCL 2020's names, as the simulator runs them.

Every work-item of the `Group` or `SubGroup` must reach the same call. Values are booleans,
integers or floats, and a result has the type of its value, except that `plus` counts booleans.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.dtypes import kind_of
from .items import Group, SubGroup
from .memory import MemoryScope

Team = Group | SubGroup

plus, multiplies, minimum, maximum = operator.add, operator.mul, min, max
bit_and, bit_or, bit_xor = operator.and_, operator.or_, operator.xor

# Each operation, and the functions that a user may name it by.
OPERATIONS: dict[str, tuple[Any, ...]] = {
    "add": (np.add, plus),
    "mul": (np.multiply, multiplies),
    "min": (np.fmin, minimum),
    "max": (np.fmax, maximum),
    "and": (np.bitwise_and, bit_and),
    "or": (np.bitwise_or, bit_or),
    "xor": (np.bitwise_xor, bit_xor),
}
OPERATION_NAMES = "plus, multiplies, minimum, maximum, bit_and, bit_or or bit_xor"


def operation_named_by(function: object) -> str | None:
    return next((name for name, known in OPERATIONS.items() if function in known), None)


def identity(operation: str, dtype: np.dtype) -> Any:
    """The value that leaves another unchanged."""
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    else:
        low, high = (-np.inf, np.inf) if kind_of(dtype) == "f" else (False, True)  # type: ignore[assignment]
    value = {"mul": 1, "min": high, "max": low, "and": -1 if dtype.kind == "i" else high}
    return dtype.type(value.get(operation, 0))


def _prefixes(group: Team, x: Any, op: Callable) -> np.ndarray:
    """Element i combines the values of the first i work-items."""
    name = operation_named_by(op)
    if name is None:
        raise TypeError(f"the operation must be {OPERATION_NAMES}")
    values = np.array(group._exchange(x))
    values = values.astype(np.int64) if values.dtype == bool and name == "add" else values
    totals = OPERATIONS[name][0].accumulate(values, dtype=values.dtype)
    return np.insert(totals, 0, identity(name, values.dtype))


def group_barrier(group: Team, fence_scope: MemoryScope = MemoryScope.WORK_GROUP) -> None:
    """Wait for the whole group. Its earlier writes are then visible within `fence_scope`."""
    group._exchange(None)


def reduce_over_group(group: Team, x: Any, op: Callable = plus) -> Any:
    """The values of all work-items, combined. `minimum` and `maximum` pass over NaN."""
    return _prefixes(group, x, op)[-1]


def inclusive_scan_over_group(group: Team, x: Any, op: Callable = plus) -> Any:
    """The values of the work-items up to this one, in linear order, combined."""
    return _prefixes(group, x, op)[group._rank + 1]


def exclusive_scan_over_group(group: Team, x: Any, op: Callable = plus) -> Any:
    """The values of the work-items before this one, combined; for the first, the identity."""
    return _prefixes(group, x, op)[group._rank]


def group_broadcast(group: Team, x: Any, local_linear_id: int = 0) -> Any:
    """The value of one work-item, which all must name alike."""
    ids, values = zip(*group._exchange((local_linear_id, x)), strict=True)
    if len(set(ids)) > 1:
        raise ValueError(
            "group_broadcast: the work-items name different ones; use select_from_group"
        )
    if not 0 <= local_linear_id < len(values):
        raise IndexError("group_broadcast: the group has no such work-item")
    return values[local_linear_id]


def any_of_group(group: Team, pred: Any) -> bool:
    return any(group._exchange(pred))


def all_of_group(group: Team, pred: Any) -> bool:
    return all(group._exchange(pred))


def none_of_group(group: Team, pred: Any) -> bool:
    return not any(group._exchange(pred))


def select_from_group(group: Team, x: Any, remote_local_id: int) -> Any:
    """The value of the work-item that this one names, or its own if there is no such item."""
    values = group._exchange(x)
    return values[remote_local_id] if 0 <= remote_local_id < len(values) else x


def shift_group_left(group: Team, x: Any, delta: int = 1) -> Any:
    """`select_from_group` of the work-item `delta` places after this one."""
    return select_from_group(group, x, group._rank + int(delta))


def shift_group_right(group: Team, x: Any, delta: int = 1) -> Any:
    """`select_from_group` of the work-item `delta` places before this one."""
    return select_from_group(group, x, group._rank - int(delta))


def permute_group_by_xor(group: Team, x: Any, mask: int) -> Any:
    """`select_from_group` of the work-item whose position is this one's xor `mask`."""
    return select_from_group(group, x, group._rank ^ int(mask))
