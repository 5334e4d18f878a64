"""`for row in array`, and unpacking, for USM arrays in compiled host code."""

from typing import Any

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl
from numba.extending import lower_builtin, register_model

from ..program.c_interface import I64
from ..types.arrays import USMArrayIterator, USMArrayType
from .arrays import load_item

register_model(USMArrayIterator)(models.ArrayIterator)


@lower_builtin("getiter", USMArrayType)
def _start(context: Any, builder: Any, signature: Any, args: list) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.index, iterator.array = cgutils.alloca_once_value(builder, I64(0)), args[0]
    return impl_ret_borrowed(context, builder, signature.return_type, iterator._getvalue())


@lower_builtin("iternext", USMArrayIterator)
@iternext_impl(RefType.NEW)
def _next(context: Any, builder: Any, signature: Any, args: list, result: Any) -> None:
    (type_,) = signature.args
    iterator = context.make_helper(builder, type_, args[0])
    shape = context.make_helper(builder, type_.array_type, iterator.array).shape
    index = builder.load(iterator.index)
    is_valid = builder.icmp_signed("<", index, builder.extract_value(shape, 0))
    result.set_valid(is_valid)
    with builder.if_then(is_valid):
        indexing = type_.yield_type(type_.array_type, types.int64)
        result.yield_(load_item(context, builder, indexing, [iterator.array, index]))
        builder.store(builder.add(index, I64(1)), iterator.index)
