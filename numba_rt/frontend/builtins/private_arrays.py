"""`PrivateArray` inside kernels. Its size is looked at once everything is inlined."""

import functools
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.typing.npydecl import parse_shape
from numba.extending import intrinsic

from ...errors import CompileError
from ...ir import builtins
from ...ir.builder import Builder, rewrite
from ...ir.builtins import MAX_PRIVATE_BYTES
from ...ir.model import Function, Instruction
from ...ir.source_lines import refusal
from ...ir.types import ArrayType, IntType
from ...kernel_api import PrivateArray
from .. import abi
from ..target.fault_codes import location_of
from ..target.overrides import stands_for
from .scalar_casts import element_named
from .support import I32, I64, POINTER, call_builtin, line_code


def declared_array_type(shape: types.Type, dtype: types.Type) -> tuple[types.Array, types.Type]:
    """That of an array which a kernel declares, and that to which its shape is converted."""
    ndim, element = parse_shape(shape), element_named(dtype)
    if ndim is None or element is None:
        raise TypingError("its shape is integers, and its dtype one such as np.float32 or a.dtype")
    is_tuple = isinstance(shape, types.BaseTuple)
    shape_type = types.UniTuple(types.int64, ndim) if is_tuple else types.int64
    return types.Array(element, ndim, "C"), shape_type


def extents_of(builder: Any, shape: Any) -> list:
    return [shape] if shape.type == I64 else cgutils.unpack_tuple(builder, shape)


def declare_private(context: Any, builder: Any, array: types.Array, extents: list) -> Any:
    size = I64(context.get_abi_sizeof(context.get_data_type(array.dtype)))
    for extent in extents:  # a size that would overflow becomes negative
        is_sane = builder.icmp_unsigned("<", builder.or_(size, extent), I64(2**31))
        size = builder.select(is_sane, builder.mul(size, extent), I64(-1))
    data = call_builtin(builder, builtins.PRIVATE, POINTER, size, I32(line_code(builder)))
    return abi.make_array(context, builder, array, data, extents)


@stands_for(PrivateArray)
@intrinsic
def _private_array(typing_context: Any, shape: Any, dtype: Any, fill_zeros: Any = False) -> Any:
    array, shape_type = declared_array_type(shape, dtype)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        extents = extents_of(builder, args[0])
        made = declare_private(context, builder, array, extents)
        with builder.if_then(args[2]):
            data = context.make_array(array)(context, builder, made).data
            zero = context.get_data_type(array.dtype)(None)
            with cgutils.for_range(builder, functools.reduce(builder.mul, extents, I64(1))) as loop:
                builder.store(zero, builder.gep(data, [loop.index]))
        return made

    return array(shape_type, dtype, types.boolean), lower


class PrivateMemoryError(CompileError):
    """A work-item's private arrays are too large."""


def resolve_private_arrays(function: Function) -> None:
    total, allocas = 0, []

    def resolve(builder: Builder, call: Instruction) -> bool | None:
        nonlocal total
        if not call.calls(builtins.PRIVATE):
            return None
        size, code = (operand.integer for operand in call.operands)
        locations = filter(None, [location_of(code or 0)])
        if size is None:
            raise refusal("a PrivateArray's shape must be a constant", locations)
        total += size
        if size < 0 or total > MAX_PRIVATE_BYTES:
            needed = "a negative or huge amount" if size < 0 else f"{total} bytes"
            limit = f"a work-item has {MAX_PRIVATE_BYTES} bytes"
            raise refusal(
                f"private arrays need {needed}, but {limit}", locations, PrivateMemoryError
            )
        words = ArrayType(IntType(64), max(-(-size // 8), 1))
        allocas.append(Instruction("alloca", call.result, [], element_type=words))
        return True

    rewrite(function, resolve)
    function.entry.instructions[:0] = allocas
