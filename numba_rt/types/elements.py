"""The numba types of dtypes. numba has no float16 that works on a CPU, and no bfloat16."""

import functools
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.core.typeconv import Conversion
from numba.core.typing import npydecl
from numba.core.typing.typeof import Purpose, typeof
from numba.extending import register_model
from numba.np.numpy_support import from_dtype
from numba.np.types import NPDatetime, NPTimedelta

from ..base.dtypes import HALF_NAMES, is_half, numpy_dtype
from .weak_scalars import weak_complex, weak_float

DateType: TypeAlias = NPDatetime | NPTimedelta


class HalfType(types.Float):
    """float16 or bfloat16. Its value is its 16 bits, as an integer."""

    bitwidth = 16

    def __init__(self, name: str) -> None:
        types.Number.__init__(self, name)

    def cast_python_value(self, value: Any) -> Any:
        return numpy_dtype(self.name).type(value)

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        is_real = isinstance(other, types.Integer | types.Float | types.Boolean)
        return Conversion.unsafe if is_real else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return promoted([self, other]) if is_number(other) else None


float16, bfloat16 = map(HalfType, HALF_NAMES)

register_model(HalfType)(
    lambda manager, type_: models.PrimitiveModel(manager, type_, ir.IntType(16))
)


def is_number(type_: object) -> bool:
    return isinstance(type_, types.Number | types.Boolean)


def has_half(types_: Any) -> bool:
    return any(isinstance(type_, HalfType) for type_ in types_)


def promoted(numbers: Any) -> types.Type:
    """The type in which numbers meet, of which one is a half.

    It is NumPy's, except that an int64 counts as a Python integer, and that no integer makes more
    than a float32.
    """
    kinds = set(map(types.unliteral, numbers))
    is_double = bool(kinds & {types.float64, types.complex128})
    if kinds & {weak_complex, types.complex64, types.complex128}:
        return types.complex128 if is_double else types.complex64
    kinds -= {weak_float, types.boolean, types.int8, types.uint8, types.int64}
    return types.float64 if is_double else kinds.pop() if len(kinds) == 1 else types.float32


def element_of(dtype: np.dtype) -> types.Type:
    """numba's `from_dtype`, with our halves, and with the order of a record's fields."""
    if is_half(dtype):
        return HalfType(dtype.name)
    if not is_unknown_to_numba(dtype):
        return from_dtype(dtype)
    if dtype.subdtype:
        return types.NestedArray(element_of(dtype.base), dtype.shape)
    fields = [
        (name, {"type": element_of(field), "offset": offset, "title": next(iter(title), None)})
        for name, (field, offset, *title) in (dtype.fields or {}).items()
    ]
    class_ = ReorderedRecord if _is_reordered(dtype) else types.Record
    return class_(fields, dtype.itemsize, dtype.isalignedstruct)


class ReorderedRecord(types.Record):
    """Its fields are not in the order of memory, as in `a[["y", "x"]]`. numba forgets that."""

    def __init__(self, fields: list, size: int, aligned: bool) -> None:
        super().__init__(fields, size, aligned)
        self.order = tuple(name for name, _ in fields)
        self.name += f"{self.order}"


register_model(ReorderedRecord)(models.RecordModel)


def _is_reordered(dtype: Any) -> bool:
    offsets = [dtype.fields[name][1] for name in dtype.names or ()]
    return offsets != sorted(offsets)


def _has_reordered_fields(dtype: np.dtype) -> bool:
    inner = (dtype.base[name] for name in dtype.base.names or ())
    return _is_reordered(dtype.base) or any(map(_has_reordered_fields, inner))


@functools.lru_cache(maxsize=256)
def is_unknown_to_numba(dtype: np.dtype) -> bool:
    return holds_half(dtype) or _has_reordered_fields(dtype)


def type_of_array(array: np.ndarray) -> types.Array:
    flags = array.flags
    layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
    return types.Array(element_of(array.dtype), array.ndim, layout, not flags.writeable)


def holds_half(dtype: np.dtype) -> bool:
    fields = (dtype.base[name] for name in dtype.base.names or ())
    return is_half(dtype.base) or any(map(holds_half, fields))


def with_our_halves(type_: Any) -> Any:
    """A number's or an array's type, in which numba's own float16 may stand."""
    if isinstance(type_, types.Array) and type_.dtype == types.float16:
        return type_.copy(dtype=float16)
    return float16 if type_ == types.float16 else type_


def parse_dtype(given: types.Type) -> types.Type | None:
    """The element that an argument such as `np.float16`, `"f2"` or `a.dtype` names."""
    if isinstance(given, types.StringLiteral) and given.literal_value == "bfloat16":
        return element_of(numpy_dtype("bfloat16"))
    if isinstance(given, types.NumberClass):
        return with_our_halves(given.instance_type)
    return with_our_halves(npydecl.parse_dtype(given))


def type_of_half_value(value: object) -> types.Type | None:
    """For a scalar, an array, a dtype or a scalar's class that holds halves."""
    if isinstance(value, HalfType) or value is types.float16:
        return types.NumberClass(with_our_halves(value))
    if isinstance(value, type) and issubclass(value, np.generic) and value.__name__ in HALF_NAMES:
        return types.NumberClass(HalfType(value.__name__))
    if isinstance(value, np.dtype) and holds_half(value):
        return types.DType(element_of(value))
    if isinstance(value, np.generic) and holds_half(value.dtype):
        return element_of(value.dtype)
    if type(value) is np.ndarray and holds_half(value.dtype):
        return type_of_array(value)
    if isinstance(value, tuple) and any(halves := list(map(_is_or_has_half, value))):
        members = (
            type_of_half_value(member) if is_ours else typeof(member, Purpose.constant)
            for member, is_ours in zip(value, halves, strict=True)
        )
        return types.BaseTuple.from_types(list(members), type(value))
    return None


def _is_or_has_half(value: object) -> bool:
    return type_of_half_value(value) is not None
