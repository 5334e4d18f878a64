"""What kernels are written with, as plain Python, and `call_kernel`, which simulates them."""

from .arithmetic import fma, leading_zeros, reverse_bits, trailing_zeros
from .atomics import AtomicRef, atomic_fence
from .collectives import (
    all_of_group,
    any_of_group,
    bit_and,
    bit_or,
    bit_xor,
    exclusive_scan_over_group,
    group_barrier,
    group_broadcast,
    inclusive_scan_over_group,
    maximum,
    minimum,
    multiplies,
    none_of_group,
    permute_group_by_xor,
    plus,
    reduce_over_group,
    select_from_group,
    shift_group_left,
    shift_group_right,
)
from .constants import Const
from .group_copies import group_copy
from .index_spaces import NdRange, Range
from .items import Group, Item, NdItem, SubGroup
from .memory import AddressSpace, LocalAccessor, MemoryOrder, MemoryScope, PrivateArray
from .random import (
    philox4x32,
    random_float32,
    random_float64,
    random_normal32,
    random_normal64,
    random_uint32,
    random_uint64,
)
from .simulator import call_kernel

__all__ = [
    "AddressSpace",
    "AtomicRef",
    "Const",
    "Group",
    "Item",
    "LocalAccessor",
    "MemoryOrder",
    "MemoryScope",
    "NdItem",
    "NdRange",
    "PrivateArray",
    "Range",
    "SubGroup",
    "all_of_group",
    "any_of_group",
    "atomic_fence",
    "bit_and",
    "bit_or",
    "bit_xor",
    "call_kernel",
    "exclusive_scan_over_group",
    "fma",
    "group_barrier",
    "group_broadcast",
    "group_copy",
    "inclusive_scan_over_group",
    "leading_zeros",
    "maximum",
    "minimum",
    "multiplies",
    "none_of_group",
    "permute_group_by_xor",
    "philox4x32",
    "plus",
    "random_float32",
    "random_float64",
    "random_normal32",
    "random_normal64",
    "random_uint32",
    "random_uint64",
    "reduce_over_group",
    "reverse_bits",
    "select_from_group",
    "shift_group_left",
    "shift_group_right",
    "trailing_zeros",
]
