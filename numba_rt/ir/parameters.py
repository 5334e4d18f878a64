"""An entry point's parameters, as plain records and as JSON data.

`NeutralModule.describe` documents the JSON.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from ..base.dtypes import is_half, is_scalar_name, numpy_dtype
from ..base.json_data import checked, fields, one_of
from .model import Function, Value
from .types import GLOBAL_PTR, LOCAL_PTR, FloatType, IntType, Type

GLOBAL_SPACE, LOCAL_SPACE = 1, 3
MAX_RANK = 64


@dataclass(frozen=True)
class Parameter:
    """A scalar, or the pointer to an array in global or local memory.

    An int64 parameter for each of an array's extents follows its pointer. Unless the array is
    contiguous, one for each of its strides, in bytes, follows those.
    """

    name: str
    kind: Literal["scalar", "array", "local"]
    dtype: np.dtype
    """Of the scalar, or of the array's elements."""
    ndim: int = 0
    layout: str = "C"
    """"C" or "F" if the array is contiguous in that order, else "A"."""
    writable: bool = True
    aligned: bool = True

    @property
    def is_array(self) -> bool:
        """Whether it points to global memory."""
        return self.kind == "array"

    @property
    def extent_count(self) -> int:
        """How many extents and strides follow it."""
        return self.ndim * (2 if self.layout == "A" else 1)

    @property
    def llvm_type(self) -> Type:
        if self.kind != "scalar":
            return GLOBAL_PTR if self.is_array else LOCAL_PTR
        return (FloatType if self.dtype.kind == "f" else IntType)(8 * self.dtype.itemsize)

    def describe(self) -> dict:
        dtype = describe_dtype(self.dtype)
        if self.kind == "scalar":
            return {"name": self.name, "kind": self.kind, "dtype": dtype}
        described = {"kind": self.kind, "name": self.name, "dtype": dtype, "ndim": self.ndim}
        if self.is_array:
            described |= {"layout": self.layout, "writable": self.writable, "aligned": self.aligned}
        return described

    @classmethod
    def restore(cls, description: object) -> Self:
        name, kind, dtype = fields(description, name=str, kind=str, dtype=object)
        if one_of(kind, ("scalar", "array", "local"), "a parameter's kind") == "scalar":
            scalar = restore_dtype(checked(dtype, str, "a scalar's dtype"))
            if scalar.kind not in "iuf" or is_half(scalar):
                raise ValueError(f"a scalar parameter cannot be a {scalar}")
            return cls(name, kind, scalar)
        (ndim,) = fields(description, ndim=int)
        one_of(ndim, range(MAX_RANK + 1), "an array's rank")
        if kind == "local":
            return cls(name, kind, restore_dtype(dtype), ndim)
        layout, writable, aligned = fields(description, layout=str, writable=bool, aligned=bool)
        one_of(layout, ("C", "F", "A"), "a layout")
        return cls(name, kind, restore_dtype(dtype), ndim, layout, writable, aligned)


def extents_among(function: Function, parameters: Sequence[Parameter]) -> set[Value]:
    """The function's parameters that are the extents of its arrays."""
    return {
        function.parameters[position + axis]
        for position, parameter in enumerate(parameters, 1)
        for axis in range(parameter.ndim)
    }


def describe_dtype(dtype: np.dtype) -> Any:
    if dtype.subdtype:
        return {"dtype": describe_dtype(dtype.base), "shape": list(dtype.shape)}
    if dtype.fields is None:
        return dtype.name
    members = [
        {"name": name, "dtype": describe_dtype(dtype[name]), "offset": dtype.fields[name][1]}
        for name in dtype.names or ()
    ]
    members.sort(key=lambda member: member["offset"])
    return {"fields": members, "itemsize": dtype.itemsize, "aligned": dtype.isalignedstruct}


def restore_dtype(description: Any) -> np.dtype:
    """Raises ValueError if the description is malformed."""
    if isinstance(description, str):
        if not is_scalar_name(description):
            raise ValueError(f"a dtype cannot be {description!r}")
        return numpy_dtype(description)
    if "shape" in checked(description, dict, "a record's dtype"):
        dtype, shape = fields(description, dtype=object, shape=list)
        extents = tuple(checked(extent, int, "an extent") for extent in shape)
        return np.dtype((restore_dtype(dtype), extents))
    members, size, aligned = fields(description, fields=list, itemsize=int, aligned=bool)
    parts = [fields(member, name=str, dtype=object, offset=int) for member in members]
    layout: Any = {
        "names": [name for name, _, _ in parts],
        "formats": [restore_dtype(dtype) for _, dtype, _ in parts],
        "offsets": [offset for _, _, offset in parts],
        "itemsize": size,
    }
    try:
        return np.dtype(layout, align=aligned)
    except (OverflowError, TypeError) as error:
        raise ValueError(f"a record's dtype is malformed: {error}") from None
