"""The numba types of numba_rt's objects. Those named here are for signatures and extensions."""

from . import foreign  # noqa: F401 (it registers with numba)
from .arrays import LocalAccessorType, USMArrayType
from .handles import DeviceType, EventType, QueueType
from .index_spaces import GroupType, ItemType, NdItemType, NdRangeType, RangeType, SubGroupType

__all__ = [
    "DeviceType",
    "EventType",
    "GroupType",
    "ItemType",
    "LocalAccessorType",
    "NdItemType",
    "NdRangeType",
    "QueueType",
    "RangeType",
    "SubGroupType",
    "USMArrayType",
]
