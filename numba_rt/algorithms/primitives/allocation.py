"""New arrays beside one that a primitive was given.

Compiled code gets them with no function to compile for each dtype, as `empty` would need.
"""

from typing import Any

from numba.core import types
from numba.extending import lower_builtin, type_callable

from ...backend_api.interop import USM_TYPES
from ...njit.context import RTContext
from ...njit.creation import element_type, extents_of, extents_type
from ...program.c_interface import I64
from ...runtime.creation import empty, filled
from ...types.arrays import USMArrayType


def new_result(like: Any, shape: Any, dtype: Any) -> Any:
    """In the same kind of memory."""
    return empty(shape, dtype, usm_type=like.usm_type, queue=like.queue)


def scratch(beside: Any, length: int, dtype: Any) -> Any:
    return empty(length, dtype, queue=beside.queue)


def integers(beside: Any, length: int, value: int) -> Any:
    """Scratch of int64, filled with one value."""
    return filled(scratch(beside, length, "int64"), value)


@type_callable(new_result)
@type_callable(scratch)
def _type_allocation(context: Any) -> Any:
    def typer(like: Any, shape: Any, dtype: Any) -> USMArrayType:
        return USMArrayType(element_type(dtype, like.dtype), len(extents_type(shape)), "C")

    return typer


@type_callable(integers)
def _type_integers(context: Any) -> Any:
    return lambda beside, length, value: USMArrayType(types.int64, 1, "C")


def _allocated(context: Any, builder: Any, signature: Any, args: list, usm_type: Any) -> Any:
    runtime, extents = RTContext(context), extents_of(context, builder, signature.args[1], args[1])
    queue = runtime.array_queue(builder, signature.args[0], args[0])
    return runtime.array_alloc(builder, signature.return_type, extents, usm_type, queue)


@lower_builtin(new_result, USMArrayType, types.Any, types.Any)
def _lower_new_result(context: Any, builder: Any, signature: Any, args: list) -> Any:
    usm_type = RTContext(context).array_usm_type(builder, signature.args[0], args[0])
    return _allocated(context, builder, signature, args, usm_type)


@lower_builtin(scratch, USMArrayType, types.Any, types.Any)
def _lower_scratch(context: Any, builder: Any, signature: Any, args: list) -> Any:
    return _allocated(context, builder, signature, args, I64(USM_TYPES["device"]))


@lower_builtin(integers, USMArrayType, types.Integer, types.Integer)
def _lower_integers(context: Any, builder: Any, signature: Any, args: list) -> Any:
    runtime, type_ = RTContext(context), signature.return_type
    array = _lower_scratch(context, builder, signature, args)

    def release(builder: Any, array: Any) -> None:
        context.nrt.decref(builder, type_, array)

    with runtime.cleanup(builder, release, array, only_on_failure=True):
        runtime.array_fill(builder, type_, array, args[2])
    return array
