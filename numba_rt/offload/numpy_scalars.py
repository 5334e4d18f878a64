"""Telling a NumPy scalar from a Python number, to which numba gives the same type.

One that is passed to a dpjit function is *marked*: it has a type of its own, so the function is
compiled apart for it. The function's first statements take the marks off again.
"""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import NativeValue, intrinsic, models, register_model, unbox
from numba.np.numpy_support import as_dtype, from_dtype

from ..base.dtypes import is_half
from ..types.elements import element_of, is_unknown_to_numba, type_of_array
from ..types.tuples import map_members

PYTHON_NUMBERS = {types.int64: int, types.float64: float, types.complex128: complex}


class MarkedType(types.Type):
    """A number of the type `plain`, which in Python would be a NumPy scalar of `numpy_dtype`."""

    def __init__(self, plain: types.Type, numpy_dtype: np.dtype | None = None) -> None:
        self.plain = plain
        self.numpy_dtype = as_dtype(plain) if numpy_dtype is None else numpy_dtype
        widened = f" as {plain}" * (self.numpy_dtype != as_dtype(plain))
        super().__init__(f"numpy.{self.numpy_dtype}{widened}")


@register_model(MarkedType)
class _MarkedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, type_: MarkedType) -> None:
        super().__init__(manager, type_, manager.lookup(type_.plain).get_value_type())


class _MarkedArrayType(types.Array):
    """That of a NumPy array of halves, or of records whose order of fields numba would forget."""

    def __init__(self, plain: types.Array) -> None:
        self.plain = plain
        readonly, name = not plain.mutable, f"numpy {plain}"
        super().__init__(plain.dtype, plain.ndim, plain.layout, readonly, name, plain.aligned)


register_model(_MarkedArrayType)(models.ArrayModel)


class Marked:
    """A NumPy scalar or array, or a constant, on its way through numba's dispatcher."""

    __slots__ = ("_numba_type_", "value")

    def __init__(self, value: object, type_: types.Type) -> None:
        self.value, self._numba_type_ = value, type_


@unbox(MarkedType)
@unbox(_MarkedArrayType)
def _unbox_marked(type_: Any, obj: Any, c: Any) -> NativeValue:
    value = c.pyapi.object_getattr_string(obj, "value")
    native = c.unbox(type_.plain, value)
    c.pyapi.decref(value)
    return native


_MARKS = {
    class_: MarkedType(from_dtype(np.dtype(class_)))
    for class_ in (np.int64, np.longlong, np.float64, np.complex128)
}


def marked(value: Any) -> Any:
    """A value, with a mark if it is a NumPy value whose type numba would get wrong."""
    if type(value) is np.ndarray and is_unknown_to_numba(value.dtype):
        return Marked(value, _MarkedArrayType(type_of_array(value)))
    if isinstance(value, np.generic) and is_half(value.dtype):  # of which numba takes none
        return Marked(value, MarkedType(element_of(value.dtype)))
    mark = _MARKS.get(type(value))
    return value if mark is None else Marked(value, mark)


def unmarked_type(type_: types.Type) -> types.Type:
    marks = MarkedType | _MarkedArrayType
    return map_members(type_, lambda part: part.plain if isinstance(part, marks) else part)


def _retyped(context: Any, builder: Any, value: Any, type_: types.Type) -> Any:
    """Marks decide whether a tuple's members are alike, and so how it is laid out."""
    if not isinstance(type_, types.BaseTuple):
        return value
    members = zip(cgutils.unpack_tuple(builder, value, len(type_)), type_, strict=True)
    return context.make_tuple(builder, type_, [_retyped(context, builder, *m) for m in members])


def _lower_retyping(context: Any, builder: Any, signature: Any, args: list) -> Any:
    result = signature.return_type
    return impl_ret_borrowed(context, builder, result, _retyped(context, builder, args[0], result))


@intrinsic
def unmarked(typing_context: Any, value: types.Type) -> Any:
    return unmarked_type(value)(value), _lower_retyping


@intrinsic
def with_marks(typing_context: Any, value: types.Type, type_: types.TypeRef) -> Any:
    return type_.instance_type(unmarked_type(type_.instance_type), type_), _lower_retyping
