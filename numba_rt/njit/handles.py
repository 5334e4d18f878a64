"""What compiled host code does with queues, devices and events."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, lower_builtin, overload, overload_attribute, overload_method

from ..errors import DeviceError
from ..program.c_interface import POINTER
from ..types.arrays import USMArrayType, is_array
from ..types.handles import DeviceType, EventType, HandleType, QueueType, device_type, queue_type
from .c_calls import RuntimeCalls
from .context import RTContext


def _handle(context: Any, builder: Any, type_: HandleType, value: Any) -> Any:
    return context.make_helper(builder, type_, value).handle


def _add_method(class_: type, name: str, result: types.Type, emit: Callable) -> None:
    @intrinsic
    def call(typing_context: Any, owner: HandleType) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
            value = emit(RTContext(context), builder, _handle(context, builder, owner, args[0]))
            return context.get_dummy_value() if value is None else value

        return result(owner), lower

    overload_method(class_, name, strict=False)(lambda owner: lambda owner: call(owner))


_add_method(QueueType, "wait", types.none, RTContext.queue_wait)
_add_method(EventType, "wait", types.none, RTContext.event_wait)
_add_method(EventType, "is_done", types.boolean, RTContext.event_is_done)


@lower_builtin(operator.is_, HandleType, HandleType)
def _is(context: Any, builder: Any, signature: Any, args: list) -> Any:
    if signature.args[0] != signature.args[1]:
        return cgutils.false_bit
    handles = (_handle(context, builder, signature.args[0], value) for value in args)
    return builder.icmp_unsigned("==", *handles)


@overload(operator.eq, strict=False)
def _equal(a: types.Type, b: types.Type) -> Any:
    return (lambda a, b: a is b) if isinstance(a, HandleType) and a == b else None


@overload(operator.ne, strict=False)
def _unequal(a: types.Type, b: types.Type) -> Any:
    return (lambda a, b: a is not b) if isinstance(a, HandleType) and a == b else None


@intrinsic
def queue_of(typing_context: Any, array: types.Type) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        runtime = RTContext(context)
        return runtime.queue_value(builder, runtime.array_queue(builder, array, args[0]))

    return (queue_type(array), lower) if is_array(array) else None


@intrinsic
def _device_of(typing_context: Any, queue: QueueType) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        given = _handle(context, builder, queue, args[0])
        handle = RuntimeCalls(context).checked(builder, "default_queue", queue=given)
        return RTContext(context).queue_value(builder, handle)

    return device_type(queue), lower


overload_attribute(USMArrayType, "queue", strict=False)(lambda array: lambda array: queue_of(array))
overload_attribute(USMArrayType, "device", strict=False)(lambda a: lambda a: a.queue.device)
overload_attribute(QueueType, "device", strict=False)(lambda queue: lambda queue: _device_of(queue))


@intrinsic(prefer_literal=True)
def _queue_at(typing_context: Any, place: types.Type) -> Any:
    """`place` is a queue, a device, None, a constant name or the bytes of a C string."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        if isinstance(place, HandleType):
            return impl_ret_borrowed(context, builder, queue_type, args[0])
        name = POINTER(None)
        if isinstance(place, types.StringLiteral):
            name = context.insert_const_string(builder.module, place.literal_value)
        elif isinstance(place, types.Array):
            name = context.make_helper(builder, place, args[0]).data
        runtime = RTContext(context)
        return runtime.queue_value(builder, runtime.get_queue_from_filter_string(builder, name))

    return None if isinstance(place, types.UnicodeType) else (queue_type(place), lower)


def as_queue(place: Any) -> Any:
    """The queue that `device=` or `queue=` means."""


@overload(as_queue, strict=False, prefer_literal=True)
def _as_queue(place: types.Type) -> Any:
    def by_name(place: str) -> Any:
        name = np.zeros(len(place) + 1, np.uint8)
        for i, character in enumerate(place):
            name[i] = ord(character) if 0 < ord(character) < 128 else ord("?")
        return _queue_at(name)

    if isinstance(place, types.UnicodeType):
        return by_name
    if isinstance(place, QueueType | DeviceType | types.StringLiteral | types.NoneType):
        return lambda place: _queue_at(place)
    raise TypingError(f"a device is named by a Queue, a Device or a string, not by {place}")


@intrinsic
def require_one_device(typing_context: Any, first: QueueType, second: QueueType) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        runtime = RTContext(context)
        devices = [runtime.queue_device(builder, _handle(context, builder, first, a)) for a in args]
        with cgutils.if_unlikely(builder, builder.icmp_unsigned("!=", *devices)):
            context.call_conv.return_user_exc(builder, DeviceError, ("device= contradicts queue=",))
        return context.get_dummy_value()

    return types.none(first, second), lower
