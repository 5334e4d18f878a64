"""Where a thread is: `threadIdx` and its kin, `grid` and `gridsize`."""

import functools
from typing import Any

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.errors import RequireLiteralValue, TypingError
from numba.core.typing import templates
from numba.extending import intrinsic, register_model

from ..frontend.builtins.axes import AXES, axis_query
from ..frontend.builtins.support import I32
from ..frontend.target.overrides import lowering_registry, typing_registry
from ..types.device_values import DeviceValue
from .device_names import device_only


class Dim3(types.Type):
    def __init__(self) -> None:
        super().__init__("Dim3")


dim3 = Dim3()


@register_model(Dim3)
class _Dim3Model(models.StructModel):
    def __init__(self, manager: object, type_: Dim3) -> None:
        super().__init__(manager, type_, [(axis, types.int32) for axis in AXES])


@typing_registry.register_attr
class _Dim3Attributes(templates.AttributeTemplate):
    key = dim3

    def generic_resolve(self, this: Dim3, name: str) -> types.Type | None:
        return types.int32 if name in tuple(AXES) else None


@lowering_registry.lower_getattr_generic(Dim3)
def _member(context: Any, builder: Any, this: Dim3, value: Any, name: str) -> Any:
    return builder.extract_value(value, AXES.index(name))


def _read(query: str, builder: Any) -> Any:
    members = [builder.trunc(axis_query(builder, query, axis), I32) for axis in AXES]
    return cgutils.make_anonymous_struct(builder, members)


threadIdx = DeviceValue("threadIdx", dim3, functools.partial(_read, "local_id"))
blockIdx = DeviceValue("blockIdx", dim3, functools.partial(_read, "group_id"))
blockDim = DeviceValue("blockDim", dim3, functools.partial(_read, "local_size"))
gridDim = DeviceValue("gridDim", dim3, functools.partial(_read, "group_count"))


def _along_axes(query: str) -> Any:
    def typer(typing_context: Any, ndim: Any) -> Any:
        if not isinstance(ndim, types.IntegerLiteral):
            raise RequireLiteralValue("its argument must be the constant 1, 2 or 3")
        count = ndim.literal_value
        if count not in (1, 2, 3):
            raise TypingError("its argument can only be 1, 2, 3")

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            answers = [axis_query(builder, query, axis) for axis in AXES[:count]]
            return answers[0] if count == 1 else cgutils.pack_array(builder, answers)

        return (types.int64 if count == 1 else types.UniTuple(types.int64, count))(ndim), lower

    return intrinsic(prefer_literal=True)(typer)


@device_only(_along_axes("global_id"))
def grid(ndim: int) -> Any:
    """The thread's position among all threads: x, (x, y) or (x, y, z)."""


@device_only(_along_axes("global_size"))
def gridsize(ndim: int) -> Any:
    """The number of all threads along x, (x, y) or (x, y, z)."""
