"""Counting and reversing the bits of integers."""

import functools
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import intrinsic

from ...kernel_api import arithmetic
from ..python_rules.integer_typing import is_uint64, is_whole
from ..target.overrides import lowering_registry, override, stands_for, typing_registry
from .support import I64, method_type


def _magnitude(context: Any, builder: Any, value: Any, type_: types.Type) -> Any:
    """In its own width, which holds it as an unsigned number."""
    if isinstance(type_, types.Boolean):
        return context.cast(builder, value, type_, types.uint8)
    if not type_.signed:
        return value
    return builder.select(cgutils.is_neg_int(builder, value), builder.neg(value), value)


def _resized(builder: Any, count: Any, wanted: Any) -> Any:
    return (builder.zext if count.type.width < wanted.width else builder.trunc)(count, wanted)


def _bit_count(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    count = builder.ctpop(_magnitude(context, builder, args[0], signature.args[0]))
    return _resized(builder, count, context.get_value_type(signature.return_type))


def _bit_length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = _magnitude(context, builder, args[0], signature.args[0])
    zeros = builder.ctlz(size, cgutils.false_bit)
    return _resized(builder, builder.sub(size.type(size.type.width), zeros), I64)


class _Integer:
    """It gives the methods' parameters."""

    def bit_count(self) -> Any: ...

    def bit_length(self) -> Any: ...


_METHODS = {"bit_count": _bit_count, "bit_length": _bit_length}

for _class in (types.Integer, types.Boolean):

    @typing_registry.register_attr
    class _Methods(templates.AttributeTemplate):
        key = _class

        def generic_resolve(self, this: types.Type, name: str) -> Any:
            if name not in _METHODS:
                return None
            return method_type(this, _Integer, name, lambda _: types.int64(), key=f"int.{name}")

    override(np.bitwise_count, on=(_class,))(_bit_count)

for _name, _lowering in _METHODS.items():
    lowering_registry.lower(f"int.{_name}", types.Any)(_lowering)


@typing_registry.register_global(np.bitwise_count)
class _BitwiseCount(templates.AbstractTemplate):
    def generic(self, args: tuple, kws: dict) -> Any:
        is_one_integer = len(args) == 1 and not kws and is_whole(args[0])
        return types.uint8(types.unliteral(args[0])) if is_one_integer else None


def _leading_zeros(builder: Any, value: Any, width: Any) -> Any:
    top = builder.shl(value, builder.sub(I64(64), width))
    return _at_most(builder, builder.ctlz(top, cgutils.false_bit), width)


def _trailing_zeros(builder: Any, value: Any, width: Any) -> Any:
    return _at_most(builder, builder.cttz(value, cgutils.false_bit), width)


def _reversed(builder: Any, value: Any, width: Any) -> Any:
    return builder.lshr(builder.bitreverse(value), builder.sub(I64(64), width))


def _at_most(builder: Any, count: Any, limit: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", count, limit), count, limit)


def _of_low_bits(emit: Any, result: types.Type, x: types.Type, width: Any) -> Any:
    if not is_whole(x) or (isinstance(width, types.Type) and not is_whole(width)):
        raise TypingError("it takes an integer, and the number of its bits")
    return result(types.int64, types.int64), functools.partial(_lower_on_low_bits, emit)


def _lower_on_low_bits(emit: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value, width = args
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", width, I64(64))):
        context.call_conv.return_user_exc(builder, ValueError, (arithmetic.BAD_WIDTH,))
    return builder.select(cgutils.is_null(builder, width), I64(0), emit(builder, value, width))


@stands_for(arithmetic.leading_zeros)
@intrinsic
def _leading(typing_context: Any, x: Any, width: Any) -> Any:
    return _of_low_bits(_leading_zeros, types.int64, x, width)


@stands_for(arithmetic.trailing_zeros)
@intrinsic
def _trailing(typing_context: Any, x: Any, width: Any = 64) -> Any:
    return _of_low_bits(_trailing_zeros, types.int64, x, width)


@stands_for(arithmetic.reverse_bits)
@intrinsic
def _reverse(typing_context: Any, x: Any, width: Any) -> Any:
    return _of_low_bits(_reversed, types.uint64 if is_uint64(x) else types.int64, x, width)
