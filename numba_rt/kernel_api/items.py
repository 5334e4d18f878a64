"""The objects that tell a kernel which work-item it is. The simulator makes these ones.

A method that takes a dimension gives, without one, a tuple for all dimensions.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

# Small, so that even small examples have several sub-groups.
SIMULATED_SUB_GROUP_SIZE = 8


def _linear(index: Sequence[int], extents: Sequence[int]) -> int:
    position = 0
    for i, extent in zip(index, extents, strict=True):
        position = position * extent + i
    return position


class Item:
    """A work-item of a `Range`: a kernel's first parameter."""

    def __init__(self, extent: Sequence[int], index: Sequence[int]) -> None:
        self._extent = tuple(extent)
        self._index = tuple(index)

    def get_id(self, idx: int | None = None) -> Any:
        """This work-item's position in one dimension."""
        return self._index if idx is None else self._index[idx]

    def get_range(self, idx: int | None = None) -> Any:
        """The extent of one dimension."""
        return self._extent if idx is None else self._extent[idx]

    def get_linear_id(self) -> int:
        """This work-item's position in row-major order."""
        return _linear(self._index, self._extent)

    def get_linear_range(self) -> int:
        """The number of work-items."""
        return math.prod(self._extent)

    @property
    def dimensions(self) -> int:
        return len(self._extent)


class _Team:
    """Work-items that can wait for each other."""

    _rank = 0
    """This work-item's position in the team."""
    _meet: Callable[[Any], list] | None = None

    def _exchange(self, value: Any) -> list:
        """Wait for the whole team, and return the value of each member."""
        if self._meet is None:
            raise RuntimeError("work-items can meet only inside kernel_api.call_kernel")
        return self._meet(value)

    @property
    def leader(self) -> bool:
        """Whether this work-item is the first of the team."""
        return self._rank == 0


class Group(_Team):
    """The work-group of a work-item."""

    def __init__(
        self,
        global_range: Sequence[int],
        local_range: Sequence[int],
        group_range: Sequence[int],
        index: Sequence[int],
    ) -> None:
        self._local_range = tuple(local_range)
        self._position = Item(group_range, index)
        self._is_leader: bool | None = None
        self._local_arrays: list[Any] = []
        self._declared_arrays: dict[tuple, Any] = {}
        self._copies: list[Any] = []
        """An entry for each `group_copy` so far. The leader's holds the copy until its wait."""

    @property
    def leader(self) -> bool:
        """Whether this work-item is the first of the group, unless Python code has set it."""
        return super().leader if self._is_leader is None else self._is_leader

    @leader.setter
    def leader(self, is_leader: bool) -> None:
        self._is_leader = is_leader

    def get_group_id(self, dim: int | None = None) -> Any:
        """This group's position among the groups, in one dimension."""
        return self._position.get_id(dim)

    def get_group_range(self, dim: int | None = None) -> Any:
        """The number of groups in one dimension."""
        return self._position.get_range(dim)

    def get_local_range(self, dim: int | None = None) -> Any:
        """The extent of a group in one dimension."""
        return self._local_range if dim is None else self._local_range[dim]

    def get_group_linear_id(self) -> int:
        return self._position.get_linear_id()

    def get_group_linear_range(self) -> int:
        return self._position.get_linear_range()

    def get_local_linear_range(self) -> int:
        return math.prod(self._local_range)

    @property
    def dimensions(self) -> int:
        return len(self._local_range)


class SubGroup(_Team):
    """Work-items of one group, with consecutive linear ids, that the device runs as a vector.

    Their number depends on the device, and may differ between the sub-groups of a group.
    """

    def __init__(self, local_item: Item) -> None:
        self._items = local_item.get_linear_range()
        self._number, self._rank = divmod(local_item.get_linear_id(), SIMULATED_SUB_GROUP_SIZE)

    def get_local_id(self) -> int:
        """This work-item's position in the sub-group."""
        return self._rank

    def get_local_range(self) -> int:
        """The number of work-items in this sub-group."""
        return min(SIMULATED_SUB_GROUP_SIZE, self._items - self._number * SIMULATED_SUB_GROUP_SIZE)

    def get_max_local_range(self) -> int:
        """No sub-group has more work-items than this."""
        return SIMULATED_SUB_GROUP_SIZE

    def get_group_id(self) -> int:
        """This sub-group's position in the work-group."""
        return self._number

    def get_group_range(self) -> int:
        """The number of sub-groups in the work-group."""
        return math.ceil(self._items / SIMULATED_SUB_GROUP_SIZE)

    get_local_linear_id, get_local_linear_range = get_local_id, get_local_range
    get_group_linear_id, get_group_linear_range = get_group_id, get_group_range


class NdItem:
    """A work-item of an `NdRange`: a kernel's first parameter. Linear ids are row-major."""

    def __init__(self, global_item: Item, local_item: Item, group: Group) -> None:
        self._global, self._local, self._group = global_item, local_item, group
        self._sub_group = SubGroup(local_item)

    def get_global_id(self, idx: int | None = None) -> Any:
        """This work-item's position in the whole range, in one dimension."""
        return self._global.get_id(idx)

    def get_local_id(self, idx: int | None = None) -> Any:
        """This work-item's position in its group, in one dimension."""
        return self._local.get_id(idx)

    def get_global_range(self, idx: int | None = None) -> Any:
        return self._global.get_range(idx)

    def get_local_range(self, idx: int | None = None) -> Any:
        return self._local.get_range(idx)

    def get_global_linear_id(self) -> int:
        return self._global.get_linear_id()

    def get_local_linear_id(self) -> int:
        return self._local.get_linear_id()

    def get_global_linear_range(self) -> int:
        return self._global.get_linear_range()

    def get_local_linear_range(self) -> int:
        return self._local.get_linear_range()

    def get_group(self) -> Group:
        return self._group

    def get_sub_group(self) -> SubGroup:
        return self._sub_group

    @property
    def dimensions(self) -> int:
        return self._global.dimensions
