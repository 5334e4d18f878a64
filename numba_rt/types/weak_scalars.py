"""Weak scalars: 64-bit values that take a 32-bit operand's precision, as in NumPy 2.

They are named `float` and `complex`, which NumPy reads as its 64-bit dtypes, so numba's
own code treats them as it would treat those.
"""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model


class _Weak:
    strong: types.Type

    def cast_python_value(self, value: Any) -> Any:
        return self.strong.cast_python_value(value)

    def can_convert_to(self, context: Any, other: types.Type) -> Any:
        return context.can_convert(self.strong, other)

    def can_convert_from(self, context: Any, other: types.Type) -> Any:
        return context.can_convert(other, self.strong)


class WeakFloat(_Weak, types.Float):
    strong = types.float64
    bitwidth = 64

    def __init__(self) -> None:
        types.Number.__init__(self, "float")


class WeakComplex(_Weak, types.Complex):
    strong = types.complex128
    bitwidth = 128

    def __init__(self) -> None:
        types.Number.__init__(self, "complex")
        self.underlying_float = WeakFloat()


weak_float = WeakFloat()
weak_complex = WeakComplex()

register_model(WeakFloat)(
    lambda manager, type_: models.PrimitiveModel(manager, type_, ir.DoubleType())
)
register_model(WeakComplex)(models.ComplexModel)


def weakened(type_: types.Type) -> types.Type:
    """`type_` with each float64 and complex128 scalar in it made weak."""
    return _replace(type_, {types.float64: weak_float, types.complex128: weak_complex})


def strengthened(type_: types.Type) -> types.Type:
    """The inverse of `weakened`."""
    return _replace(type_, {weak_float: types.float64, weak_complex: types.complex128})


def _replace(type_: types.Type, scalars: dict[types.Type, types.Type]) -> types.Type:
    if isinstance(type_, types.BaseTuple):
        members = tuple(_replace(member, scalars) for member in type_)
        if members == tuple(type_):
            return type_
        return types.BaseTuple.from_types(members, getattr(type_, "instance_class", None))
    return scalars.get(type_, type_)
