"""An entry point's parameters as JSON data. `NeutralModule.describe` documents the form."""

from typing import Any

from numba.core import types

from ..base.json_data import checked, fields, one_of
from ..frontend.abi import Parameter
from ..types.arrays import MAX_RANK, LocalAccessorType

_SCALARS = {str(type_): type_ for type_ in (*types.number_domain, types.boolean)}


def describe_parameter(parameter: Parameter) -> dict:
    name, type_ = parameter.name, parameter.type
    if not isinstance(type_, types.Array | LocalAccessorType):
        return {"name": name, "kind": "scalar", "dtype": str(type_)}
    common = {"name": name, "dtype": describe_dtype(type_.dtype), "ndim": type_.ndim}
    if isinstance(type_, LocalAccessorType):
        return {"kind": "local", **common}
    flags = {
        "layout": type_.layout,
        "writable": bool(type_.mutable),
        "aligned": bool(type_.aligned),
    }
    return {"kind": "array", **common, **flags}


def restore_parameter(description: object) -> Parameter:
    name, kind, dtype = fields(description, name=str, kind=str, dtype=object)
    if one_of(kind, ("scalar", "array", "local"), "a parameter's kind") == "scalar":
        return Parameter(name, restore_dtype(checked(dtype, str, "a scalar's dtype")))
    (ndim,) = fields(description, ndim=int)
    one_of(ndim, range(MAX_RANK + 1), "an array's rank")
    if kind == "local":
        return Parameter(name, LocalAccessorType(ndim, restore_dtype(dtype)))
    layout, writable, aligned = fields(description, layout=str, writable=bool, aligned=bool)
    one_of(layout, ("C", "F", "A"), "a layout")
    array = types.Array(restore_dtype(dtype), ndim, layout, readonly=not writable, aligned=aligned)
    return Parameter(name, array)


def describe_dtype(type_: types.Type) -> Any:
    if isinstance(type_, types.NestedArray):
        return {"dtype": describe_dtype(type_.dtype), "shape": list(type_.shape)}
    if not isinstance(type_, types.Record):
        return str(type_)
    members = [
        {"name": name, "dtype": describe_dtype(member), "offset": type_.offset(name)}
        for name, member in type_.members
    ]
    return {"fields": members, "itemsize": type_.size, "aligned": bool(type_.aligned)}


def restore_dtype(description: Any) -> types.Type:
    if isinstance(description, str):
        return _SCALARS[one_of(description, _SCALARS, "a dtype")]
    if "shape" in checked(description, dict, "a record's dtype"):
        dtype, shape = fields(description, dtype=object, shape=list)
        extents = tuple(checked(extent, int, "an extent") for extent in shape)
        return types.NestedArray(restore_dtype(dtype), extents)
    members, size, aligned = fields(description, fields=list, itemsize=int, aligned=bool)
    parts = (fields(member, name=str, dtype=object, offset=int) for member in members)
    layout = [(name, {"type": restore_dtype(dtype), "offset": at}) for name, dtype, at in parts]
    return types.Record(layout, size, aligned)
