"""The user's objects on their way through numba's dispatcher, as arguments of a dpjit function.

numba knows no dataclass, and takes named tuples with the same name and fields for one class.
"""

from types import FunctionType
from typing import Any

from numba.core import types
from numba.extending import NativeValue, box, typeof_impl, unbox

from ..errors import ArgumentError
from ..kernels.arguments import device_function_of, plain_argument
from ..types.classes import as_tuple, hiding_attribute, is_bare_named_tuple, is_dataclass
from ..types.constants import ConstType, is_setting
from .numpy_scalars import Marked, marked


class _Passed(tuple):
    class_: type


@typeof_impl.register(_Passed)
def _typeof(value: _Passed, context: Any) -> types.Type | None:
    members = [m if isinstance(m, ConstType) else typeof_impl(m, context) for m in value]
    for name, member, type_ in zip(value.class_._fields, value, members, strict=True):  # type: ignore[attr-defined]
        if type_ is None:
            raise ArgumentError(
                f"the field '{name}' of {value.class_.__name__} is a {type(member).__name__}, "
                "which compiled code cannot take"
            )
    return types.BaseTuple.from_types(members, value.class_)


@unbox(ConstType)
def _unbox_constant(type_: ConstType, obj: Any, c: Any) -> NativeValue:
    return NativeValue(c.context.get_dummy_value())


@box(ConstType)
def _box_constant(type_: ConstType, value: Any, c: Any) -> Any:
    return c.pyapi.unserialize(c.pyapi.serialize_object(type_.value))


def passed_constant(function: str, name: str, value: Any, class_: type) -> Marked:
    """The argument for a parameter that is annotated `Const`."""
    return Marked(value, plain_argument(function, name, value, class_))


def passed(value: Any) -> Any:
    """An argument, in a form whose type tells all that the function is compiled for."""
    class_ = type(value)
    if class_ is FunctionType:
        return Marked(value, ConstType(device_function_of(value)))
    if is_dataclass(class_) and (hiding := hiding_attribute(value)):
        raise ArgumentError(f"'{hiding}' is no field of {class_.__name__}: annotate it there")
    if is_dataclass(class_) or (
        hasattr(value, "_asdict") and isinstance(value, tuple) and not is_bare_named_tuple(class_)
    ):
        members = as_tuple(value)
        result = _Passed(map(_passed_field, members))
        result.class_ = type(members)
        return result
    return tuple.__new__(class_, map(passed, value)) if isinstance(value, tuple) else marked(value)


def _passed_field(value: Any) -> Any:
    if is_setting(value) or hasattr(value, "py_func"):
        return ConstType(value)
    return ConstType(device_function_of(value)) if type(value) is FunctionType else passed(value)
