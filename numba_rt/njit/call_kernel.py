"""`call_kernel`, `call_kernel_async` and `kernel[index_space](...)` in compiled host code."""

import operator
from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, models, overload, register_model

from .. import _core
from ..kernel_api import NdRange
from ..program.program import Program
from ..types.handles import event_type
from ..types.kernels import BoundKernelType, KernelType
from ..types.weak_scalars import strengthened
from . import launch_arguments
from .context import RTContext
from .event_lists import check_events, event_handles, takes_events


def _plain(kernel: types.Type, arguments: tuple) -> tuple:
    return launch_arguments.plain_types(getattr(kernel, "kernel", kernel), arguments)


def _check_launch(kernel: types.Type, space: types.Type, arguments: tuple) -> None:
    launch_arguments.program_for(getattr(kernel, "kernel", kernel), space, arguments)


class _LaunchFunction(types.Function):
    """Reports its own errors, in place of numba's list of candidates."""

    def __init__(self, function: Any, leading: str, result: types.Type) -> None:
        super().__init__(type(function.__name__, (templates.AbstractTemplate,), {"key": function}))
        self._leading, self._result = leading.split(), result

    def get_call_type(self, context: Any, args: tuple, kws: dict) -> Any:
        if kws or len(args) < len(self._leading):
            call = f"{self.typing_key.__name__}({', '.join(self._leading)}, *args)"
            raise TypingError(f"in compiled code the call is {call}, with no keywords")
        args = (
            *map(types.unliteral, args[: len(self._leading)]),
            *_plain(args[0], args[len(self._leading) :]),
        )
        if "events" in self._leading:
            check_events(args[2])
        _check_launch(args[0], args[1], args[len(self._leading) :])
        return self._result(*args)

    def get_impl_key(self, signature: Any) -> Any:
        return self.typing_key


register_model(_LaunchFunction)(models.OpaqueModel)


takes_events(_core.call_kernel_async, 2, "events")
for _function in (
    _LaunchFunction(_core.call_kernel, "kernel index_space", types.none),
    _LaunchFunction(
        _core.call_kernel_async, "kernel index_space events", types.UniTuple(event_type, 2)
    ),
):
    templates.infer_global(_function.typing_key, _function)


@lower_builtin(_core.call_kernel, types.VarArg(types.Any))
def _lower_call(context: Any, builder: Any, signature: Any, args: list) -> Any:
    kernel, *argument_types = signature.args
    RTContext(context).call_kernel(builder, kernel.kernel, argument_types, args[1:], wait=True)
    return context.get_dummy_value()


@lower_builtin(_core.call_kernel_async, types.VarArg(types.Any))
def _lower_async_call(context: Any, builder: Any, signature: Any, args: list) -> Any:
    kernel, space, events, *argument_types = signature.args
    runtime = RTContext(context)
    with event_handles(context, builder, events, args[2]) as dependencies:
        handle = runtime.call_kernel(
            builder, kernel.kernel, [space, *argument_types], [args[1], *args[3:]], *dependencies
        )
    done = runtime.event_value(builder, handle)
    # Waiting for a launch also drops its arguments, so one event serves as both.
    released = impl_ret_borrowed(context, builder, event_type, done)
    return context.make_tuple(builder, signature.return_type, [released, done])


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
    args = _plain(bound.kernel, args)
    _check_launch(bound.kernel, bound.space, args)
    return templates.signature(types.none, *args, recvr=bound)


@lower_builtin(BoundKernelType, BoundKernelType, types.VarArg(types.Any))
def _lower_bound_call(context: Any, builder: Any, signature: Any, args: list) -> Any:
    bound, *argument_types = signature.args
    plain = types.none(bound.kernel, bound.space, *argument_types)
    return _lower_call(
        context, builder, plain, [*cgutils.unpack_tuple(builder, args[0], 2), *args[1:]]
    )


@global_compiler_lock
def launcher_ir(program: Program) -> str:
    """A function of numba's calling convention that does what `call_kernel` is lowered to."""
    context = cpu_target.target_context
    context.refresh()
    extents = types.UniTuple(types.int64, program.module.ndim)
    argument_types = [
        types.UniTuple(extents, 1 + program.module.is_grouped),
        *map(strengthened, program.signature[1:]),
    ]
    module = context.create_module(program.module.entry)
    type_ = context.call_conv.get_function_type(types.none, argument_types)
    function = llvm_ir.Function(module, type_, f"launch_{program.module.entry}")
    builder = llvm_ir.IRBuilder(function.append_basic_block("entry"))
    space, *arguments = context.call_conv.decode_arguments(builder, argument_types, function)
    sizes = [cgutils.unpack_tuple(builder, size) for size in cgutils.unpack_tuple(builder, space)]
    launch = launch_arguments.marshal(context, builder, program, sizes, arguments)
    launch_arguments.submit(context, builder, launch, wait=True)
    context.call_conv.return_native_none(builder)
    return str(module)
