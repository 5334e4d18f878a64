"""The types of index spaces, and of the work-items that kernels receive."""

from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model, typeof_impl

from ..kernel_api import NdRange, Range


class _Dimensional(types.Type):
    members: tuple[str, ...]
    """Each is a tuple of one int64 for each dimension."""

    def __init__(self, ndim: int) -> None:
        self.ndim = ndim
        super().__init__(f"{type(self).__name__.removesuffix('Type')}({ndim})")


class RangeType(_Dimensional):
    members = ("global_size",)


class NdRangeType(_Dimensional):
    members = ("global_size", "local_size")


class ItemType(_Dimensional):
    members = ("global_id", "global_size")


class GroupType(_Dimensional):
    members = ("local_id", "local_size", "group_id", "group_count")


class SubGroupType(_Dimensional):
    members = ()


class NdItemType(_Dimensional):
    members = (*ItemType.members, *GroupType.members)


class _DimensionalModel(models.StructModel):
    def __init__(self, manager: object, type_: _Dimensional) -> None:
        extents = types.UniTuple(types.int64, type_.ndim)
        super().__init__(manager, type_, [(name, extents) for name in type_.members])


for _class in (RangeType, NdRangeType, ItemType, GroupType, SubGroupType, NdItemType):
    register_model(_class)(_DimensionalModel)


@typeof_impl.register(Range)
def _typeof_range(value: Range, context: object) -> RangeType:
    return RangeType(len(value))


@typeof_impl.register(NdRange)
def _typeof_nd_range(value: NdRange, context: object) -> NdRangeType:
    return NdRangeType(value.ndim)
