"""`call_kernel`, `call_kernel_async` and `kernel[index_space](...)` in compiled host code."""

import operator
from collections.abc import Sequence
from typing import Any

from numba import typeof
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    overload_method,
    register_model,
)

from .. import _core
from ..errors import CompileError, LaunchError
from ..kernel_api import NdRange
from ..types.events import EventType, event_type
from ..types.index_spaces import ItemType, NdItemType, NdRangeType, RangeType
from ..types.kernels import BoundKernelType, KernelType
from .context import RTContext
from .launcher import emit_launch
from .program import Program


def _item_type(space: types.Type) -> types.Type:
    if isinstance(space, RangeType | NdRangeType):
        return (NdItemType if isinstance(space, NdRangeType) else ItemType)(space.ndim)
    extents = space if isinstance(space, types.BaseTuple) else [space]
    if not 1 <= len(extents) <= 3 or not all(isinstance(e, types.Integer) for e in extents):
        raise TypingError(f"the index space must be an NdRange, a Range or an integer, not {space}")
    return ItemType(len(extents))


def _program(kernel: types.Type, space: types.Type, arguments: tuple) -> Program:
    if not isinstance(kernel, KernelType):
        raise TypingError(f"{kernel} is not a kernel: decorate it with @numba_rt.kernel")
    defaults = tuple(map(typeof, kernel.kernel._defaults_after(len(arguments))))
    try:
        return kernel.kernel._program(_item_type(space), arguments + defaults)
    except LaunchError as error:
        raise CompileError(str(error)) from None


def _sizes(context: Any, builder: Any, space: types.Type, value: Any) -> list[list]:
    if isinstance(space, RangeType | NdRangeType):
        return [
            cgutils.unpack_tuple(builder, part)
            for part in cgutils.unpack_tuple(builder, value, len(space.members))
        ]
    if isinstance(space, types.Integer):
        return [[context.cast(builder, value, space, types.int64)]]
    extents = context.cast(builder, value, space, types.UniTuple(types.int64, len(space)))
    return [cgutils.unpack_tuple(builder, extents)]


def _launch(
    context: Any, builder: Any, types_: Sequence, values: Sequence, dependencies: list | None
) -> Any:
    """Both sequences hold the kernel, the index space and the arguments."""
    kernel, space, *argument_types = types_
    program = _program(kernel, space, tuple(argument_types))
    defaults = [
        context.get_constant_generic(builder, typeof(default), default)
        for default in kernel.kernel._defaults_after(len(argument_types))
    ]
    sizes = _sizes(context, builder, space, values[1])
    return emit_launch(context, builder, program, sizes, [*values[2:], *defaults], dependencies)


class _LaunchFunction(types.Function):
    """Reports its own errors, in place of numba's list of candidates."""

    def __init__(self, function: Any, leading: str, result: types.Type) -> None:
        super().__init__(type(function.__name__, (templates.AbstractTemplate,), {"key": function}))
        self._leading, self._result = leading.split(), result

    def get_call_type(self, context: Any, args: tuple, kws: dict) -> Any:
        if kws or len(args) < len(self._leading):
            call = f"{self.typing_key.__name__}({', '.join(self._leading)}, *args)"
            raise TypingError(f"in compiled code the call is {call}, with no keywords")
        args = tuple(map(types.unliteral, args))
        if "events" in self._leading:
            _check_events(args[2])
        _program(args[0], args[1], args[len(self._leading) :])
        return self._result(*args)

    def get_impl_key(self, signature: Any) -> Any:
        return self.typing_key


register_model(_LaunchFunction)(models.OpaqueModel)


def _check_events(events: types.Type) -> None:
    if not isinstance(events, types.BaseTuple) or any(event != event_type for event in events):
        raise TypingError(f"in compiled code, dependencies are a tuple of events, not {events}")


for _function in (
    _LaunchFunction(_core.call_kernel, "kernel index_space", types.none),
    _LaunchFunction(
        _core.call_kernel_async, "kernel index_space events", types.UniTuple(event_type, 2)
    ),
):
    templates.infer_global(_function.typing_key, _function)


@lower_builtin(_core.call_kernel, types.VarArg(types.Any))
def _lower_call(context: Any, builder: Any, signature: Any, args: list) -> Any:
    _launch(context, builder, signature.args, args, None)
    return context.get_dummy_value()


@lower_builtin(_core.call_kernel_async, types.VarArg(types.Any))
def _lower_async_call(context: Any, builder: Any, signature: Any, args: list) -> Any:
    kernel, space, events, *argument_types = signature.args
    dependencies = [
        context.make_helper(builder, event_type, event).handle
        for event in cgutils.unpack_tuple(builder, args[2], len(events))
    ]
    handle = _launch(
        context, builder, [kernel, space, *argument_types], args[:2] + args[3:], dependencies
    )
    done = context.make_helper(builder, event_type)
    RTContext(context)._event_value(builder, handle, done._getpointer())
    # Waiting for a launch also drops its arguments, so one event serves as both.
    released = impl_ret_borrowed(context, builder, event_type, done._getvalue())
    return context.make_tuple(builder, signature.return_type, [released, done._getvalue()])


@intrinsic
def _bind(typing_context: Any, kernel: KernelType, space: types.Type) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return cgutils.make_anonymous_struct(builder, args)

    return BoundKernelType(kernel, space, _type_bound_call)(kernel, space), lower


@overload(operator.getitem, strict=False)
def _subscript(kernel: types.Type, space: types.Type) -> Any:
    if not isinstance(kernel, KernelType):
        return None
    if isinstance(space, types.BaseTuple) and len(space) == 2:
        return lambda kernel, space: _bind(kernel, NdRange(space[0], space[1]))
    return lambda kernel, space: _bind(kernel, space)


def _type_bound_call(bound: BoundKernelType, args: tuple, kws: dict) -> Any:
    if kws:
        raise TypingError("in compiled code a kernel takes no keywords")
    args = tuple(map(types.unliteral, args))
    _program(bound.kernel, bound.space, args)
    return templates.signature(types.none, *args, recvr=bound)


@lower_builtin(BoundKernelType, BoundKernelType, types.VarArg(types.Any))
def _lower_bound_call(context: Any, builder: Any, signature: Any, args: list) -> Any:
    bound, *argument_types = signature.args
    plain = types.none(bound.kernel, bound.space, *argument_types)
    return _lower_call(
        context, builder, plain, [*cgutils.unpack_tuple(builder, args[0], 2), *args[1:]]
    )


@intrinsic
def _wait(typing_context: Any, event: EventType) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        RTContext(context).event_wait(builder, context.make_helper(builder, event, args[0]).handle)
        return context.get_dummy_value()

    return types.none(event), lower


@overload_method(EventType, "wait", strict=False)
def _event_wait(event: EventType) -> Any:
    return lambda event: _wait(event)
