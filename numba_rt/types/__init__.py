"""The numba types of numba_rt's objects. Those named here are for kernels' signatures."""

from .arrays import LocalAccessorType
from .index_spaces import GroupType, ItemType, NdItemType, SubGroupType

__all__ = ["GroupType", "ItemType", "LocalAccessorType", "NdItemType", "SubGroupType"]
