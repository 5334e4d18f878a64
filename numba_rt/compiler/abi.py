"""How a kernel's arguments become its entry point's parameters.

| argument | parameters |
|---|---|
| bool | a uint8 |
| integer, float | itself |
| complex | the real part, then the imaginary part |
| array | the data pointer; each extent; unless contiguous, each stride in bytes |

csrc/marshal.c does the same for launches from Python.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from ..types.arrays import USMArrayType
from ..types.weak import strengthened, weakened

GLOBAL_SPACE = 1


@dataclass(frozen=True)
class Parameter:
    name: str
    type: types.Type
    """A plain scalar type, or the array type for a data pointer."""


def kernel_side_type(type_: types.Type) -> types.Type | None:
    """The type that an argument has inside a kernel, or None if it cannot be passed."""
    type_ = types.unliteral(type_)
    if isinstance(type_, USMArrayType):
        return type_.as_array
    if type(type_) is types.Array:
        return type_ if _is_scalar(type_.dtype) else None
    return weakened(type_) if _is_scalar(type_) else None


def _is_scalar(type_: types.Type) -> bool:
    return strengthened(type_) in types.number_domain or type_ == types.boolean


def parameters(name: str, type_: types.Type) -> list[Parameter]:
    if isinstance(type_, types.Array):
        members = ("shape", "strides") if type_.layout == "A" else ("shape",)
        extents = [f"{name}.{member}.{axis}" for member in members for axis in range(type_.ndim)]
        return [Parameter(name, type_), *(Parameter(extent, types.int64) for extent in extents)]
    type_ = strengthened(type_)
    if isinstance(type_, types.Complex):
        return [Parameter(f"{name}.{part}", type_.underlying_float) for part in ("real", "imag")]
    return [Parameter(name, types.uint8 if type_ == types.boolean else type_)]


def llvm_type(context: Any, parameter: Parameter) -> ir.Type:
    if isinstance(parameter.type, types.Array):
        return ir.IntType(8).as_pointer(GLOBAL_SPACE)
    return context.get_value_type(parameter.type)


def flatten(context: Any, builder: Any, type_: types.Type, value: Any) -> list:
    """The values of `parameters` for a host's value. An array gives its struct first."""
    if isinstance(type_, types.Array):
        array = context.make_array(type_)(context, builder, value)
        members = (array.shape, array.strides) if type_.layout == "A" else (array.shape,)
        return [array, *(v for m in members for v in cgutils.unpack_tuple(builder, m, type_.ndim))]
    if isinstance(type_, types.Complex):
        return cgutils.unpack_tuple(builder, value, 2)
    return [context.get_value_as_data(builder, type_, value)]


def assemble(context: Any, builder: Any, type_: types.Type, values: Iterator) -> Any:
    """The inverse of `flatten`, inside the kernel."""
    if isinstance(type_, types.Array):
        return _assemble_array(context, builder, type_, values)
    if isinstance(type_, types.Complex):
        return cgutils.make_anonymous_struct(builder, [next(values), next(values)])
    return context.get_data_as_value(builder, type_, next(values))


def _assemble_array(context: Any, builder: Any, type_: types.Array, values: Iterator) -> Any:
    element = context.get_data_type(type_.dtype)
    data = builder.addrspacecast(next(values), element.as_pointer())
    # The mask changes nothing, but tells LLVM that an extent is not negative.
    shape = [builder.and_(next(values), cgutils.intp_t(2**63 - 1)) for _ in range(type_.ndim)]
    strides = [next(values) for _ in shape] if type_.layout == "A" else None
    return make_array(context, builder, type_, data, shape, strides)


def make_array(
    context: Any,
    builder: Any,
    type_: types.Array,
    data: Any,
    shape: list,
    strides: list | None = None,
) -> Any:
    """An array that owns nothing. Without `strides` it is contiguous in its type's order."""
    itemsize = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(type_.dtype)))
    if strides is None:
        step = 1 if type_.layout == "F" else -1
        strides, stride = [], itemsize
        for extent in shape[::step]:
            strides.append(stride)
            stride = builder.mul(stride, extent)
        strides = strides[::step]
    array = context.make_array(type_)(context, builder)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()
