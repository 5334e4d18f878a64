"""A single record as an argument. A launch passes its numbers, so the kernel has a copy."""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numba.core import types
from numba.core.datamodel import models
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, register_model

from .elements import element_of


class PassedRecord(types.Record):
    """It is read-only, since a change would not reach the record that was passed."""

    mutable = False

    def __init__(self, plain: types.Record) -> None:
        self.plain = plain
        fields = [
            (name, field._asdict() | {"type": _read_only(field.type)})
            for name, field in plain.fields.items()
        ]
        super().__init__(fields, plain.size, plain.aligned)

    def can_convert_to(self, context: Any, other: types.Type) -> Conversion | None:
        """Enough to store it in an array, and not to share a variable with a writable record."""
        return Conversion.unsafe if other == self.plain else None


class _PassedField(types.NestedArray):
    mutable = False


def _read_only(type_: types.Type) -> types.Type:
    if isinstance(type_, types.NestedArray):
        return _PassedField(_read_only(type_.dtype), type_.shape)
    return PassedRecord(type_) if isinstance(type_, types.Record) else type_


register_model(PassedRecord)(models.RecordModel)
register_model(_PassedField)(models.NestedArrayModel)


@lower_cast(PassedRecord, types.Record)
def _as_plain(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value


def numbers_in(dtype: np.dtype, name: str = "", offset: int = 0) -> Iterator[tuple[str, int, Any]]:
    """The name, such as ".pos[0]", the offset and the dtype of each, in the order of memory."""
    if dtype.subdtype:
        for position, index in enumerate(np.ndindex(dtype.shape)):
            place = offset + position * dtype.base.itemsize
            yield from numbers_in(dtype.base, name + "".join(map("[{}]".format, index)), place)
    elif dtype.fields is not None:
        places = sorted((dtype.fields[field][1], field) for field in dtype.names or ())
        for start, field in places:
            yield from numbers_in(dtype[field], f"{name}.{field}", offset + start)
    else:
        yield name, offset, dtype


class RecordTuple(tuple):
    """The numbers of a record, among a launch's plain arguments."""

    __slots__ = ()
    record_type: ClassVar[PassedRecord]
    flat_dtype: ClassVar[np.dtype]


@functools.cache
def _tuple_class(dtype: np.dtype, is_aligned: bool) -> Any:
    numbers = list(numbers_in(dtype))
    names = tuple(name[1:] for name, _, _ in numbers)
    layout: Any = {
        "names": [f"f{position}" for position in range(len(numbers))],
        "offsets": [offset for _, offset, _ in numbers],
        "formats": [number for _, _, number in numbers],
        "itemsize": dtype.itemsize,
    }
    attributes = {"record_type": PassedRecord(element_of(dtype)), "flat_dtype": np.dtype(layout)}
    return type("record", (RecordTuple,), {"__slots__": (), "_fields": names, **attributes})


def as_record_tuple(value: Any) -> Any:
    """Anything but a single record stays as it is."""
    if not isinstance(value, np.void) or value.dtype.names is None:
        return value
    class_ = _tuple_class(value.dtype, value.dtype.isalignedstruct)
    return class_(np.frombuffer(value.tobytes(), class_.flat_dtype)[0])
