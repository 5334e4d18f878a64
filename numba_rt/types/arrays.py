"""The type of a USMArray in compiled host code."""

import functools

import numpy as np
from numba.core import types
from numba.core.datamodel import models
from numba.extending import make_attribute_wrapper, register_model
from numba.np.numpy_support import from_dtype

from .. import _core

# Indexed by NumPy's type number.
SCALAR_TYPES = tuple(np.dtype(code).type for code in "?bBhHiIlLqQfdgFD")


class USMArrayType(types.Type):
    """It has numba's array struct, but is no `types.Array`: the host may not read it."""

    def __init__(self, as_array: types.Array) -> None:
        self.as_array = as_array
        self.dtype, self.ndim = as_array.dtype, as_array.ndim
        super().__init__(f"usm {as_array}")

    def unify(self, context: object, other: types.Type) -> types.Type | None:
        if not isinstance(other, USMArrayType):
            return None
        common = self.as_array.unify(context, other.as_array)
        return None if common is None else USMArrayType(common)

    def can_convert_to(self, context: object, other: types.Type) -> object:
        if not isinstance(other, USMArrayType):
            return None
        return self.as_array.can_convert_to(context, other.as_array)


register_model(USMArrayType)(models.ArrayModel)
make_attribute_wrapper(USMArrayType, "shape", "shape")
make_attribute_wrapper(USMArrayType, "strides", "strides")
make_attribute_wrapper(USMArrayType, "nitems", "size")


def type_of_kind(number: int, ndim: int, layout: str, writable: bool, aligned: bool) -> types.Type:
    """The numba type of an argument that the C runtime has classified."""
    dtype = from_dtype(np.dtype(SCALAR_TYPES[number]))
    if layout == "S":
        return dtype
    return types.Array(dtype, ndim, layout, readonly=not writable, aligned=aligned)


@functools.cache
def _usm_array_type(*kind: object) -> USMArrayType:
    return USMArrayType(type_of_kind(*kind))  # type: ignore[arg-type]


_core.set_hook("scalar_types", SCALAR_TYPES)
_core.set_hook("array_type", _usm_array_type)
