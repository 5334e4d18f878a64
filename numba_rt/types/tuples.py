"""Types that may be tuples, to any depth."""

from collections.abc import Callable
from typing import Any

from numba.core import types


def map_members(type_: types.Type, change: Callable[[types.Type], Any]) -> Any:
    """`type_` with `change` applied to all that is no tuple, in order. None if it gives None."""
    if not isinstance(type_, types.BaseTuple):
        return change(type_)
    members = [map_members(member, change) for member in type_]
    if None in members:
        return None
    return types.BaseTuple.from_types(members, getattr(type_, "instance_class", None))
