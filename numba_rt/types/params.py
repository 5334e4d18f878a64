"""The type of a scalar `Param` in compiled host code. One that is an array has the array's."""

from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model, typeof_impl

from ..runtime.creation import StandIn
from ..runtime.param import Param
from .elements import element_of


class ParamType(types.Type):
    """It can only be passed on to a kernel: what was computed from it could not change with it."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype, self.ndim, self.storage = dtype, 0, types.Array(dtype, 0, "C")
        super().__init__(f"Param({dtype})")


register_model(ParamType)(lambda manager, type_: models.ArrayModel(manager, type_.storage))


@typeof_impl.register(StandIn)
def _typeof_stand_in(value: StandIn, context: object) -> types.Type:
    if isinstance(value, Param) and value._storage is not None:
        return ParamType(element_of(value._storage.dtype))
    return value._as_array()._numba_type_
