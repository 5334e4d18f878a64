"""The types of index spaces, and of the work-items that kernels receive."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import register_model, typeof_impl

from ..kernel_api import NdRange, Range

_I64 = ir.IntType(64)


class _Dimensional(types.Type):
    def __init__(self, ndim: int) -> None:
        self.ndim = ndim
        super().__init__(f"{type(self).__name__.removesuffix('Type')}({ndim})")


class RangeType(_Dimensional):
    _prefixes = ("dim",)


class NdRangeType(_Dimensional):
    _prefixes = ("gdim", "ldim")


class ItemType(_Dimensional):
    pass


class NdItemType(_Dimensional):
    pass


class GroupType(_Dimensional):
    pass


class SubGroupType(_Dimensional):
    pass


@register_model(RangeType)
@register_model(NdRangeType)
class _SpaceModel(models.StructModel):
    """The rank, and three extents for each prefix, of which absent ones are -1."""

    def __init__(self, manager: object, type_: RangeType | NdRangeType) -> None:
        names = ["ndim", *(f"{prefix}{axis}" for prefix in type_._prefixes for axis in range(3))]
        super().__init__(manager, type_, [(name, types.int64) for name in names])


def pack_space(builder: Any, sizes: Sequence[Sequence]) -> Any:
    """The value of a Range or an NdRange, from its global and any local extents."""
    padded = [[*extents, *[_I64(-1)] * (3 - len(extents))] for extents in sizes]
    fields = [_I64(len(sizes[0])), *(extent for extents in padded for extent in extents)]
    return cgutils.make_anonymous_struct(builder, fields)


def unpack_space(builder: Any, type_: RangeType | NdRangeType, value: Any) -> list[list]:
    """The inverse of `pack_space`."""
    starts = range(1, 3 * len(type_._prefixes), 3)
    return [[builder.extract_value(value, s + axis) for axis in range(type_.ndim)] for s in starts]


@register_model(ItemType)
@register_model(NdItemType)
@register_model(GroupType)
@register_model(SubGroupType)
class _WorkItemModel(models.PrimitiveModel):
    """Ids come from builtins. The value only names the user's line that passed a group on, as a
    fault code, for the report of a barrier that is missed inside a collective."""

    def __init__(self, manager: object, type_: _Dimensional) -> None:
        super().__init__(manager, type_, ir.IntType(32))


@typeof_impl.register(Range)
def _typeof_range(value: Range, context: object) -> RangeType:
    return RangeType(len(value))


@typeof_impl.register(NdRange)
def _typeof_nd_range(value: NdRange, context: object) -> NdRangeType:
    return NdRangeType(value.ndim)
