"""Views that share memory: whether some order of work reads each element before it is written.

A source has been broadcast to its target's shape. A position counts elements in C order.
"""

from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic

from .. import abi
from ..target.device_function import DeviceFunction
from .support import I64

FORWARDS, BACKWARDS = 1, 2


@intrinsic
def _address(typing_context: Any, array: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.ptrtoint(data, context.get_value_type(types.int64))

    return types.int64(array), lower


@intrinsic(prefer_literal=True)
def broadcast(typing_context: Any, source: Any, target: Any, message: Any) -> Any:
    """`source` with the shape of `target`, or ValueError with the constant `message`."""
    result = source.copy(ndim=target.ndim, layout="A")

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = context.make_helper(builder, source, args[0])
        shape = cgutils.unpack_tuple(
            builder, context.make_helper(builder, target, args[1]).shape, target.ndim
        )
        extents = [I64(1)] * target.ndim + cgutils.unpack_tuple(builder, given.shape, source.ndim)
        steps = [I64(0)] * target.ndim + cgutils.unpack_tuple(builder, given.strides, source.ndim)
        strides = []
        for wanted, extent, step in zip(
            [I64(1)] * source.ndim + shape, extents, steps, strict=True
        ):
            differs = builder.icmp_signed("!=", extent, wanted)
            with cgutils.if_unlikely(
                builder, builder.and_(differs, builder.icmp_signed("!=", extent, I64(1)))
            ):
                context.call_conv.return_user_exc(builder, ValueError, (message.literal_value,))
            strides.append(builder.select(differs, I64(0), step))
        return abi.make_array(context, builder, result, given.data, shape, strides[source.ndim :])

    return result(source, target, message), lower


@intrinsic
def index_at(typing_context: Any, array: Any, position: Any) -> Any:
    result = types.UniTuple(types.uint64, array.ndim)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = context.make_helper(builder, array, args[0]).shape
        rest = args[1]
        index: list = []
        for extent in reversed(cgutils.unpack_tuple(builder, shape, array.ndim)[1:]):
            index.insert(0, builder.urem(rest, extent))
            rest = builder.udiv(rest, extent)
        return context.make_tuple(builder, result, [rest, *index])

    return result(array, types.int64), lower


@DeviceFunction
def _byte_bounds(array: Any) -> tuple[int, int]:
    low = high = _address(array)
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high + array.itemsize


@DeviceFunction
def element_address(array: Any, position: int) -> int:
    address, index = _address(array), index_at(array, position)
    for axis in range(array.ndim):
        address += types.int64(index[axis]) * array.strides[axis]
    return address


@DeviceFunction
def is_same_view(target: Any, source: Any) -> bool:
    is_aligned = (_address(target) == _address(source)) & (target.strides == source.strides)
    return is_aligned & (target.dtype == source.dtype)


@DeviceFunction
def _are_interleaved(target: Any, source: Any) -> bool:
    """Whether all strides are multiples of the least, and each view has its own part of that."""
    period, strides = 2**62, target.strides + source.strides
    for stride in strides:
        period = min(period, abs(stride)) if stride else period
    offset, misfits = (_address(source) - _address(target)) % period, 0
    for stride in strides:
        misfits |= stride % period
    return misfits == 0 and target.itemsize <= offset <= period - source.itemsize


@DeviceFunction
def may_interfere(target: Any, source: Any) -> bool:
    """False if they plainly share no memory, or if each element is its own source."""
    (low, high), (source_low, source_high) = _byte_bounds(target), _byte_bounds(source)
    meet = (low < source_high) & (source_low < high) & (not is_same_view(target, source))
    return meet and not _are_interleaved(target, source)


@DeviceFunction
def along_memory(view: Any, target: Any) -> Any:
    """Transposed if that makes the target's positions follow its addresses."""
    return view.T if abs(target.strides[0]) < abs(target.strides[-1]) else view


@DeviceFunction
def _stays_ahead(target: Any, source: Any, order: int) -> bool:
    """Whether each read lies outside the span of all that was written before it."""
    low, high = 2**63 - 1, -(2**63)
    for step in range(target.size):
        position = step if order == FORWARDS else target.size - 1 - step
        read, written = element_address(source, position), element_address(target, position)
        if low < read + source.itemsize and read < high:
            return False
        low, high = min(low, written), max(high, written + target.itemsize)
    return True


@DeviceFunction
def _spares_source(target: Any, source: Any, order: int) -> bool:
    """The exact answer, in quadratic time."""
    for written in range(target.size):
        start = element_address(target, written)
        for read in range(written + 1, target.size) if order == FORWARDS else range(written):
            if -source.itemsize < element_address(source, read) - start < target.itemsize:
                return False
    return True


@DeviceFunction
def safe_orders(target: Any, source: Any, is_thorough: bool) -> int:
    """FORWARDS and BACKWARDS as bits. Only a thorough search, which is slow, finds every one."""
    orders = 0
    for order in range(FORWARDS, BACKWARDS + 1):
        orders |= order * _stays_ahead(target, source, order)
    for order in range(FORWARDS, BACKWARDS + 1):
        if is_thorough and orders == 0:
            orders = order * _spares_source(target, source, order)
    return orders


@DeviceFunction
def is_spread_over_itself(target: Any, source: Any) -> bool:
    """Whether every element of the source is also its own target, as in `m -= m[0]`.

    Then it is safe to write the other elements first.
    """
    distinct, own = 1, 0
    for axis in range(source.ndim):
        distinct *= source.shape[axis] if source.strides[axis] else 1
    for position in range(target.size):
        own += element_address(source, position) == element_address(target, position)
    return own == distinct and source.itemsize == target.itemsize
