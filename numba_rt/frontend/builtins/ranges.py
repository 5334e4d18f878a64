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


def _advance(context: Any, builder: Any, type_: types.Pair, iterator: Any) -> Any:
    """It has no branch, so neighbours' counters stay a constant apart when some have finished."""
    pair = context.make_helper(builder, type_)
    pair.first, count = builder.load(iterator.iter), builder.load(iterator.count)
    pair.second = builder.icmp_signed(">", count, count.type(0))
    builder.store(builder.add(pair.first, iterator.step), iterator.iter)
    builder.store(builder.sub(count, count.type(1)), iterator.count)
    return pair._getvalue()


@override("iternext", on=(types.RangeIteratorType,))
def _next(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    iterator = context.make_helper(builder, signature.args[0], args[0])
    if getattr(context, "advances_spent_ranges", False):  # host code has another context
        pair = _advance(context, builder, signature.return_type, iterator)
    else:
        pair = context.numbas_function("iternext", signature)(builder, args)
    if not signature.args[0].yield_type.signed:
        return pair
    start = builder.load(cgutils.gep_inbounds(builder, iterator.iter, 1))
    result = context.make_helper(builder, signature.return_type, pair)
    bounds = start, iterator.stop, iterator.step
    result.first = hinted(builder, "range", result.first, result.second, *bounds)
    return result._getvalue()
