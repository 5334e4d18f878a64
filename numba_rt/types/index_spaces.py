"""The types of index spaces, and of the work-items that kernels receive."""

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model, typeof_impl

from ..kernel_api import NdRange, Range


class _Dimensional(types.Type):
    def __init__(self, ndim: int) -> None:
        self.ndim = ndim
        super().__init__(f"{type(self).__name__.removesuffix('Type')}({ndim})")


class RangeType(_Dimensional):
    members = ("global_size",)


class NdRangeType(_Dimensional):
    members = ("global_size", "local_size")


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
    def __init__(self, manager: object, type_: RangeType | NdRangeType) -> None:
        extents = types.UniTuple(types.int64, type_.ndim)
        super().__init__(manager, type_, [(name, extents) for name in type_.members])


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
