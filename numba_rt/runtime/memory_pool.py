"""The blocks of memory that a device keeps for reuse."""

import operator
import sys
from typing import NamedTuple

from .. import _core
from ..backend_api.driver import DeviceInfo, Handle
from ..base import cgroups

# By default idle blocks hold at most a device's memory divided by this.
POOL_SHARE = 8


def default_limit(device: DeviceInfo) -> int:
    """Of the host's memory, the process may be allowed less than there is."""
    allowed = cgroups.memory_limit() if device.uses_host_memory else device.memory_size
    return int(min(device.memory_size, allowed)) // POOL_SHARE


class PoolStatistics(NamedTuple):
    used_bytes: int
    """In live arrays, and held by pending commands. Sizes are rounded up by at most an eighth."""
    cached_bytes: int
    """In idle blocks."""
    limit: int
    hits: int
    """Allocations that reused a block."""
    misses: int
    """Allocations that went to the driver."""


class MemoryPool:
    """`device.memory_pool`. A block comes here once its arrays and its last command are gone."""

    def __init__(self, device: Handle) -> None:
        self._device = device

    def statistics(self) -> PoolStatistics:
        return PoolStatistics(*_core.pool_figures(self._device))

    def clear(self) -> None:
        """Give every idle block back to the driver."""
        _core.pool_clear(self._device)

    @property
    def limit(self) -> int:
        """The most bytes that idle blocks may hold; the oldest go first. 0 turns the pool off."""
        return self.statistics().limit

    @limit.setter
    def limit(self, size: int) -> None:
        if operator.index(size) < 0:
            raise ValueError(f"a pool's limit is a number of bytes, not {size}")
        _core.pool_set_limit(self._device, min(operator.index(size), sys.maxsize))

    def __repr__(self) -> str:
        return repr(self.statistics()).replace(PoolStatistics.__name__, "MemoryPool")
