"""The IR that launches a program."""

import functools
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from ..compiler import abi
from ..types.weak import strengthened
from .c_interface import I32, I64, POINTER, ArgType
from .context import RTContext
from .program import Program


def _stack_array(builder: Any, values: Sequence, type_: ir.Type) -> Any:
    return cgutils.alloca_once_value(builder, cgutils.pack_array(builder, values, type_))


def _local_accessor(context: Any, builder: Any, type_: Any, shape: Any) -> Any:
    """A numba_rt_local_accessor, of bytes."""
    itemsize = I64(context.get_abi_sizeof(context.get_data_type(type_.dtype)))
    size = functools.reduce(builder.mul, cgutils.unpack_tuple(builder, shape), itemsize)
    extents = cgutils.pack_array(builder, [size, I64(1), I64(1)])
    return cgutils.make_anonymous_struct(builder, [I64(1), I32(int(ArgType.UINT8)), extents])


def emit_launch(
    context: Any,
    builder: Any,
    program: Program,
    sizes: Sequence[Sequence],
    arguments: Sequence,
    dependencies: Sequence | None,
) -> Any:
    """`sizes` holds the global extents, and for work-groups the local ones too.

    Waits if `dependencies` is None; otherwise returns the launch's event handle.
    """
    address = context.add_dynamic_addr(builder, program.address, info=program.name)
    slots, codes = [], []
    flat = [
        value
        for type_, argument in zip(program.signature[1:], arguments, strict=True)
        for value in abi.flatten(context, builder, type_, argument)
    ]
    for parameter, value in zip(program.module.parameters, flat, strict=True):
        codes.append(ArgType.of(parameter.type))
        if codes[-1] is ArgType.BUFFER:
            value = cgutils.make_anonymous_struct(builder, [value.meminfo, value.data])
        elif codes[-1] is ArgType.LOCAL:
            value = _local_accessor(context, builder, parameter.type, value.shape)
        slots.append(builder.bitcast(cgutils.alloca_once_value(builder, value), POINTER))
    hidden = {
        ArgType.FAULT_RECORD: program.module.record_size,
        ArgType.SCRATCH: program.module.uses_scratch,
    }
    codes += filter(hidden.get, hidden)
    slots += [address] * (len(codes) - len(slots))

    runtime = RTContext(context)
    marshalled = (
        _stack_array(builder, slots, POINTER),
        _stack_array(builder, [I32(int(code)) for code in codes], I32),
        I64(len(slots)),
    )
    queue = runtime._program_queue(builder, address, *marshalled)
    submit: Any = runtime.submit_ndrange if program.module.is_grouped else runtime.submit_range
    return submit(
        builder,
        runtime._program_kernel(builder, address, queue),
        queue,
        *marshalled,
        *(_stack_array(builder, extents, I64) for extents in sizes),
        I64(program.module.ndim),
        _stack_array(builder, dependencies, POINTER) if dependencies else POINTER(None),
        I64(len(dependencies or ())),
        wait=dependencies is None,
    )


@global_compiler_lock
def launcher_ir(program: Program) -> str:
    """A function of numba's calling convention that does what `call_kernel` is lowered to."""
    context = cpu_target.target_context
    context.refresh()
    argument_types = [
        types.UniTuple(
            types.UniTuple(types.int64, program.module.ndim), 1 + program.module.is_grouped
        ),
        *map(strengthened, program.signature[1:]),
    ]
    module = context.create_module(program.module.entry)
    type_ = context.call_conv.get_function_type(types.none, argument_types)
    function = ir.Function(module, type_, f"launch_{program.module.entry}")
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    space, *arguments = context.call_conv.decode_arguments(builder, argument_types, function)
    sizes = [
        cgutils.unpack_tuple(builder, extents) for extents in cgutils.unpack_tuple(builder, space)
    ]
    emit_launch(context, builder, program, sizes, arguments, None)
    context.call_conv.return_native_none(builder)
    return str(module)
