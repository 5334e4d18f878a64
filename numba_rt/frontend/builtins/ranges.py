"""Loops over a `range`. numba's length overflows where the ends are far apart, and may trap."""

from typing import Any

from numba.core import cgutils, types

from ..target.overrides import override
from .support import hinted


def measure_range(context: Any, builder: Any, type_: types.RangeType, value: Any) -> list:
    """The length, which is unsigned, the start and the step, in 64 bits each."""
    bounds = context.make_helper(builder, type_, value)
    start, stop, step = (
        context.cast(builder, bound, type_.dtype, types.int64)
        for bound in (bounds.start, bounds.stop, bounds.step)
    )
    zero, one = step.type(0), step.type(1)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, step)):
        context.call_conv.return_user_exc(builder, ValueError, ("range() arg 3 must not be zero",))
    is_signed = type_.dtype.signed
    falls = cgutils.is_neg_int(builder, step) if is_signed else cgutils.false_bit
    low, high = builder.select(falls, stop, start), builder.select(falls, start, stop)
    stride = builder.select(falls, builder.neg(step), step)
    after_first = builder.udiv(builder.sub(builder.sub(high, low), one), stride)
    has_any = (builder.icmp_signed if is_signed else builder.icmp_unsigned)("<", low, high)
    return [builder.select(has_any, builder.add(after_first, one), zero), start, step]


@override(len, on=(types.RangeType,))
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    length = measure_range(context, builder, signature.args[0], args[0])[0]
    with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, length)):
        context.call_conv.return_user_exc(builder, OverflowError, ("the range is too long",))
    return context.cast(builder, length, types.int64, signature.return_type)


@override("getiter", on=(types.RangeType,))
def _iterator(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (type_,) = signature.args
    length = measure_range(context, builder, type_, args[0])[0]
    # numba's iterator counts down a signed integer. No loop lives to see the difference.
    longest = length.type(2 ** (type_.dtype.bitwidth - 1) - 1)
    length = builder.select(builder.icmp_unsigned(">", length, longest), longest, length)
    bounds = context.make_helper(builder, type_, args[0])
    iterator = context.make_helper(builder, signature.return_type)
    cells = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, [bounds.start] * 2))
    iterator.iter = cgutils.gep_inbounds(builder, cells, 0, 0)  # the second stays the start
    iterator.count = cgutils.alloca_once_value(
        builder, context.cast(builder, length, types.int64, type_.dtype)
    )
    iterator.stop, iterator.step = bounds.stop, bounds.step
    return iterator._getvalue()


@override("iternext", on=(types.RangeIteratorType,))
def _next(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """It steps on even when it is used up. numba's step is conditional, so LLVM finds no induction
    variable in a nested loop, and neighbours' counters do not stay a constant apart."""
    iterator = context.make_helper(builder, signature.args[0], args[0])
    value, count = builder.load(iterator.iter), builder.load(iterator.count)
    builder.store(builder.add(value, iterator.step), iterator.iter)
    builder.store(builder.sub(count, count.type(1), flags=["nsw"]), iterator.count)
    result = context.make_helper(builder, signature.return_type)
    result.second = is_valid = builder.icmp_signed(">", count, count.type(0))
    if signature.args[0].yield_type.signed:
        start = builder.load(cgutils.gep_inbounds(builder, iterator.iter, 1))
        value = hinted(builder, "range", value, is_valid, start, iterator.stop, iterator.step)
    result.first = value
    return result._getvalue()
