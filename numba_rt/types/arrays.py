"""The types of arrays, and of kernel arguments, on the host's side."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from numba.core import types
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.extending import make_attribute_wrapper, register_model, typeof_impl

from .. import _core
from ..ir.parameters import MAX_RANK
from ..kernel_api import LocalAccessor
from .elements import element_of, with_our_halves
from .records import RecordTuple

# Indexed by NumPy's type number.
SCALAR_TYPES = tuple(np.dtype(code).type for code in "?bBhHiIlLqQfdgFD")


class USMArrayType(types.IterableType):
    """A USMArray or a dpnp array, on any device. Its arguments are those of `numba.types.Array`.

    It has numba's array struct, but is no `types.Array`: the host may not read it. What it is in
    Python is a property of its memory, so one compiled function serves every kind.
    """

    def __init__(
        self,
        dtype: types.Type,
        ndim: int,
        layout: str,
        readonly: bool = False,
        aligned: bool = True,
    ) -> None:
        if ndim > MAX_RANK:
            raise TypingError(f"an array has at most {MAX_RANK} dimensions")
        dtype = with_our_halves(dtype)
        self.as_array = types.Array(dtype, ndim, layout, readonly=readonly, aligned=aligned)
        self.dtype, self.ndim, self.layout, self.mutable = dtype, ndim, layout, not readonly
        super().__init__(f"usm {self.as_array}")

    @property
    def key(self) -> types.Array:
        return self.as_array

    @property
    def iterator_type(self) -> "USMArrayIterator":
        return USMArrayIterator(self)

    def unify(self, context: object, other: types.Type) -> types.Type | None:
        if not isinstance(other, USMArrayType):
            return None
        common = self.as_array.unify(context, other.as_array)
        return None if common is None else usm_type_of(common)

    def can_convert_to(self, context: object, other: types.Type) -> object:
        if not isinstance(other, USMArrayType):
            return None
        return self.as_array.can_convert_to(context, other.as_array)


class USMArrayIterator(types.SimpleIteratorType):
    def __init__(self, array: USMArrayType) -> None:
        if not array.ndim:
            raise TypingError("iteration over a 0-d array")
        self.array_type = array
        layout = "C" if array.layout == "C" else "A"
        row = usm_type_of(array.as_array.copy(ndim=array.ndim - 1, layout=layout))
        super().__init__(f"iter({array})", row if row.ndim else array.dtype)


def usm_type_of(array: types.Array) -> USMArrayType:
    return USMArrayType(array.dtype, array.ndim, array.layout, not array.mutable, array.aligned)


def is_array(type_: object) -> bool:
    """Whether it is a USM array's type or a NumPy array's."""
    return isinstance(type_, USMArrayType | types.Array)


register_model(USMArrayType)(models.ArrayModel)
make_attribute_wrapper(USMArrayType, "shape", "shape")
make_attribute_wrapper(USMArrayType, "strides", "strides")
make_attribute_wrapper(USMArrayType, "nitems", "size")
make_attribute_wrapper(USMArrayType, "itemsize", "itemsize")


class LocalAccessorType(types.Type):
    """The host's side of a LocalAccessor. Inside the kernel it is `as_array`."""

    def __init__(self, ndim: int, dtype: types.Type) -> None:
        dtype = with_our_halves(dtype)
        self.as_array = types.Array(dtype, ndim, "C")
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"local {self.as_array}")


@register_model(LocalAccessorType)
class _LocalAccessorModel(models.StructModel):
    def __init__(self, manager: object, type_: LocalAccessorType) -> None:
        super().__init__(manager, type_, [("shape", types.UniTuple(types.int64, type_.ndim))])


make_attribute_wrapper(LocalAccessorType, "shape", "shape")


@typeof_impl.register(LocalAccessor)
def _typeof_local_accessor(value: LocalAccessor, context: object) -> LocalAccessorType:
    return LocalAccessorType(len(value.shape), element_of(value.dtype))


def _type_of_kind(kind: tuple, following: Iterator[tuple]) -> types.Type:
    number, ndim, layout, writable, aligned, detail = kind
    if layout == "K":
        return detail or types.none
    if layout == "T":
        members = [_type_of_kind(next(following), following) for _ in range(ndim)]
        if issubclass(detail, RecordTuple):
            return detail.record_type
        return types.BaseTuple.from_types(members, detail if hasattr(detail, "_asdict") else None)
    dtype = element_of(np.dtype(SCALAR_TYPES[number]) if detail is None else detail)
    if layout in "SL":
        return dtype if layout == "S" else LocalAccessorType(ndim, dtype)
    return types.Array(dtype, ndim, layout, readonly=not writable, aligned=aligned)


def types_of_kinds(kinds: Iterable[tuple]) -> tuple[types.Type, ...]:
    """The numba types of arguments that the C runtime has classified."""
    remaining = iter(kinds)
    return tuple(_type_of_kind(kind, remaining) for kind in remaining)


@functools.cache
def _usm_array_type(*kind: object) -> USMArrayType:
    return usm_type_of(*types_of_kinds([kind]))


_core.register_types(array_type=_usm_array_type)
