"""Local memory that a kernel declares itself. Once all is inlined, each array is a parameter."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from ...base.dtypes import is_scalar
from ...ir import builtins
from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction, Value, i64
from ...ir.parameters import Parameter
from ...ir.source_lines import SourceLocation, refusal
from ...ir.types import PTR
from ...kernel_api import LocalArray
from ...types.arrays import LocalAccessorType
from ...types.elements import element_of
from .. import abi
from ..target.overrides import stands_for
from .private_arrays import declared_array_type, extents_of
from .support import POINTER, call_builtin

_MAX_BYTES = 2**31


class _Declaration(NamedTuple):
    name: str
    dtype: np.dtype
    """Of the parameter's elements."""
    inner_shape: tuple[int, ...]
    """What numbers cannot hold is kept as bytes, along a further axis."""
    location: SourceLocation | None
    is_static: bool


# They are numbered for the whole process, since kernels share compiled callees.
_declarations: list[_Declaration] = []


def declare_local(
    context: Any, builder: Any, array: types.Array, extents: list, *, is_static: bool
) -> Any:
    """With `is_static`, all callers of the function that is being lowered get the same memory."""
    target = getattr(getattr(builder, "statement", None), "target", None)
    name = "local" if target is None or target.is_temp else target.unversioned_name
    is_number = not isinstance(array.dtype, types.Record) and _has_scalar_dtype(array.dtype)
    itemsize = context.get_abi_sizeof(context.get_data_type(array.dtype))
    dtype, inner = (as_dtype(array.dtype), ()) if is_number else (np.dtype(np.uint8), (itemsize,))
    location = getattr(builder, "user_location", None)
    _declarations.append(_Declaration(name, dtype, inner, location, is_static))
    callee = f"{builtins.LOCAL}{len(_declarations) - 1}"
    data = call_builtin(builder, callee, POINTER, *extents, attribute="convergent")
    return abi.make_array(context, builder, array, data, extents)


def _has_scalar_dtype(element: types.Type) -> bool:
    return abi.passed_type(element) is not None and is_scalar(as_dtype(element))


def dynamic_local(context: Any, builder: Any, array: types.Array) -> Any:
    """A vector over all of the local memory that a launch passes after the function's arguments."""
    data = call_builtin(builder, builtins.DYNAMIC_LOCAL, POINTER, attribute="readnone")
    size = call_builtin(builder, builtins.DYNAMIC_SIZE, cgutils.intp_t, attribute="readnone")
    itemsize = context.get_abi_sizeof(context.get_data_type(array.dtype))
    return abi.make_array(context, builder, array, data, [builder.udiv(size, size.type(itemsize))])


@stands_for(LocalArray)
@intrinsic
def _local_array(typing_context: Any, shape: Any, dtype: Any) -> Any:
    array, shape_type = declared_array_type(shape, dtype)
    if not array.ndim:
        raise TypingError("its shape needs at least one extent")

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return declare_local(context, builder, array, extents_of(builder, args[0]), is_static=False)

    return array(shape_type, dtype), lower


def resolve_dynamic_local(function: Function, position: int | None) -> None:
    """`position` is that of the parameter for a vector of bytes, or None if there is none."""

    def resolve(builder: Builder, call: Instruction) -> Value | None:
        if call.callee == builtins.DYNAMIC_SIZE:
            return i64(0) if position is None else function.parameters[position + 1]
        if call.callee != builtins.DYNAMIC_LOCAL:
            return None
        if position is None:
            return builder.variable(i64(0).type)
        return builder.emit("addrspacecast", PTR, function.parameters[position])

    rewrite(function, resolve)


def resolve_local_arrays(
    function: Function, parameters: Sequence[Parameter], *, has_groups: bool
) -> tuple[tuple[Parameter, ...], tuple[tuple[int, ...], ...]]:
    """The function's parameters, with those that this has added, and the added arrays' shapes."""
    extended, shapes = list(parameters), list[tuple[int, ...]]()
    pointers: dict[object, Value] = {}

    def add(declaration: _Declaration, shape: tuple[int, ...]) -> Value:
        accessor = LocalAccessorType(len(shape), element_of(declaration.dtype))
        added = abi.parameters(declaration.name, accessor)
        values = [Value(p.llvm_type, f"%local.{len(shapes)}.{n}") for n, p in enumerate(added)]
        function.parameters.extend(values)
        extended.extend(added)
        shapes.append(shape)
        return values[0]

    def resolve(builder: Builder, call: Instruction) -> Value | None:
        if not call.calls(builtins.LOCAL):
            return None
        declaration = _declarations[int(call.callee.removeprefix(builtins.LOCAL))]
        shape = _checked_shape(declaration, call, has_groups)
        key = (call.callee, shape) if declaration.is_static else call
        if key not in pointers:
            pointers[key] = add(declaration, shape)
        return builder.emit("addrspacecast", PTR, pointers[key])

    rewrite(function, resolve)
    return tuple(extended), tuple(shapes)


def _checked_shape(
    declaration: _Declaration, call: Instruction, has_groups: bool
) -> tuple[int, ...]:
    shape = tuple(extent.integer for extent in call.operands if extent.integer is not None)
    if not has_groups:
        problem = "a LocalArray needs work-groups: launch with an NdRange"
    elif len(shape) < len(call.operands):
        problem = "the shape of this array must be a constant"
    elif min(shape) < 1:
        problem = f"this array needs positive extents, not {shape}"
    elif math.prod(shape) >= _MAX_BYTES:
        problem = f"an array of shape {shape} fits in no device's local memory"
    else:
        return shape + declaration.inner_shape
    raise refusal(problem, filter(None, [declaration.location]))
