"""The types of index spaces, and of the work-items that kernels receive."""

from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model, typeof_impl

from ..kernel_api import Range


class _Dimensional(types.Type):
    members: tuple[str, ...]
    """Each is a tuple of one int64 for each dimension."""

    def __init__(self, ndim: int) -> None:
        self.ndim = ndim
        super().__init__(f"{type(self).__name__.removesuffix('Type')}({ndim})")


class RangeType(_Dimensional):
    members = ("global_size",)


class ItemType(_Dimensional):
    members = ("global_id", "global_size")


@register_model(RangeType)
@register_model(ItemType)
class _DimensionalModel(models.StructModel):
    def __init__(self, manager: object, type_: _Dimensional) -> None:
        extents = types.UniTuple(types.int64, type_.ndim)
        super().__init__(manager, type_, [(name, extents) for name in type_.members])


@typeof_impl.register(Range)
def _typeof_range(value: Range, context: object) -> RangeType:
    return RangeType(len(value))
