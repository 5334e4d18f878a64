"""Generators that own what they hold.

numba copies a generator's frame from stack to stack. It releases the arguments only of one that
Python drops, and the variables of none that is left unfinished. So a generator that has a runtime
value gets a type whose frame is on the heap, and is reference-counted like an array.

A frame is numba's own struct: where to resume, the arguments, and the saved variables. Two more
members follow those: its meminfo, and its own address.
"""

from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import cgutils, ir, postproc, types
from numba.core.datamodel import models
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl
from numba.extending import NativeValue, box, lower_builtin, register_model, unbox

from ..program.c_interface import I32, I64, POINTER
from .markers import call_of, internal_function, marker
from .unwinding import emit_before_exits

_RESUME, _ARGUMENTS, _SAVED = range(3)
_NEW, _FINISHED = I32(0), I32(-1)


class OwningGenerator(types.Generator):
    """`live` has the number of each `yield`, with the positions of the variables that it saves."""

    def __init__(self, plain: types.Generator, saved: list, live: tuple) -> None:
        self.live = live
        super().__init__(plain.gen_func, plain.yield_type, plain.arg_types, saved, False)

    @property
    def key(self) -> tuple:
        return *super().key, self.live


@register_model(OwningGenerator)
class _Model(models.GeneratorModel):
    """A value is the address of the frame. A function returns a copy of it, as numba expects."""

    def __init__(self, manager: Any, type_: OwningGenerator) -> None:
        super().__init__(manager, type_)
        saved = llvm_ir.LiteralStructType([*self._state_be_type.elements, POINTER, POINTER])
        self._be_type = llvm_ir.LiteralStructType([I32, self._args_be_type, saved])
        self._be_ptr_type = self._be_type.as_pointer()

    def get_data_type(self) -> Any:
        return self._be_ptr_type

    def as_data(self, builder: Any, value: Any) -> Any:
        return value

    from_data = as_data

    def as_return(self, builder: Any, value: Any) -> Any:
        return builder.load(value)

    def from_return(self, builder: Any, value: Any) -> Any:
        address = builder.extract_value(value, [_SAVED, len(self._state_models) + 1])
        return builder.bitcast(address, self._be_ptr_type)

    def inner_models(self) -> list:
        return [*self._arg_models, *self._state_models]

    def has_nrt_meminfo(self) -> bool:
        return True

    def get_nrt_meminfo(self, builder: Any, value: Any) -> Any:
        """numba releases variables that are not set, too."""
        member = cgutils.gep(builder, value, 0, _SAVED, len(self._state_models))
        nothing = cgutils.alloca_once_value(builder, POINTER(None))
        return builder.load(builder.select(cgutils.is_null(builder, value), nothing, member))


def own_frame(state: Any) -> None:
    """Gives the generator that is being compiled that type. Nothing may change its IR later."""
    function = state.func_ir
    for block in function.blocks.values():
        block.body = [new for old in block.body for new in _around_yield(state, old)]
    entry = function.blocks[min(function.blocks)]
    arguments = (i for i, s in enumerate(entry.body) if isinstance(getattr(s, "value", 0), ir.Arg))
    start = max(arguments, default=-1) + 1
    entry.body[start:start] = call_of(_started, [], state, function.loc)

    postproc.PostProcessor(function).run()
    saved = function.generator_info.state_vars
    live = tuple(
        (number, tuple(sorted(map(saved.index, point.live_vars))))
        for number, point in function.generator_info.yield_points.items()
    )
    state.return_type = OwningGenerator(state.return_type, [state.typemap[v] for v in saved], live)


def _around_yield(state: Any, statement: Any) -> list:
    if not isinstance(statement, ir.Assign) or not isinstance(statement.value, ir.Yield):
        return [statement]
    name, location = statement.value.value.name, statement.loc
    handing = call_of(_handed_over, [name], state, location, state.typemap[name])
    statement.value.value = handing[-1].target
    return [*handing, statement, *call_of(_resumed, [], state, location)]


@marker
def _handed_over(context: Any, builder: Any, signature: Any, args: list) -> Any:
    """numba never releases a variable whose last use is a `yield`. This one's is the consumer's."""
    return impl_ret_borrowed(context, builder, signature.return_type, args[0])


@marker
def _started(context: Any, builder: Any, signature: Any, args: list) -> None:
    """The arguments are variables by now, and are released as those are."""
    _release_arguments(context, builder, builder.function.args[-1])
    _resumed(context, builder, signature, args)
    _move_new_frames_to_heap(context, builder.module)


@marker
def _resumed(context: Any, builder: Any, signature: Any, args: list) -> None:
    """Until its next `yield` the frame holds nothing, and after an exception it is finished."""
    builder.store(_FINISHED, cgutils.gep_inbounds(builder, builder.function.args[-1], 0, _RESUME))


def _release_arguments(context: Any, builder: Any, frame: Any) -> None:
    packer = context.get_data_packer(context.fndesc.argtypes)
    for type_, value in packer.load(builder, cgutils.gep_inbounds(builder, frame, 0, _ARGUMENTS)):
        context.nrt.decref(builder, type_, value)


def _move_new_frames_to_heap(context: Any, module: Any) -> None:
    """Adds to the function that makes the generator, which numba has emitted already."""
    maker = module.get_global(context.fndesc.mangled_name)
    builder, result = llvm_ir.IRBuilder(maker.entry_basic_block), maker.args[0]
    count = len(context.fndesc.restype.state_types)

    def move() -> None:
        size = I64(context.get_abi_sizeof(result.type.pointee))
        meminfo = context.nrt.meminfo_alloc_dtor(builder, size, _destructor(context, module))
        address = context.nrt.meminfo_data(builder, meminfo)
        for position, value in enumerate((meminfo, address), count):
            builder.store(value, cgutils.gep_inbounds(builder, result, 0, _SAVED, position))
        builder.store(builder.load(result), builder.bitcast(address, result.type))

    emit_before_exits(builder, 0, move, to_handler=False)


def _destructor(context: Any, module: Any) -> Any:
    generator = context.fndesc.restype
    builder = internal_function(module, ".destroy_frame", POINTER, I64, POINTER)
    frame = builder.bitcast(builder.function.args[0], context.get_value_type(generator))
    place = builder.load(cgutils.gep_inbounds(builder, frame, 0, _RESUME))
    with builder.if_then(builder.icmp_signed("==", place, _NEW)):
        _release_arguments(context, builder, frame)
    for number, positions in generator.live:
        with builder.if_then(builder.icmp_signed("==", place, I32(number))):
            for position in positions * 2:  # numba keeps a variable's reference, and takes another
                type_ = generator.state_types[position]
                member = cgutils.gep_inbounds(builder, frame, 0, _SAVED, position)
                context.nrt.decref(builder, type_, context.unpack_value(builder, type_, member))
    builder.ret_void()
    return builder.function


@lower_builtin("iternext", OwningGenerator)
@iternext_impl(RefType.NEW)
def _next(context: Any, builder: Any, signature: Any, args: list, result: Any) -> None:
    resume = context.get_generator_impl(signature.args[0])
    context.add_linking_libs(resume.libs)
    status, value = resume(context, builder, signature, args)
    with cgutils.if_unlikely(
        builder, builder.and_(status.is_error, builder.not_(status.is_stop_iteration))
    ):
        context.call_conv.return_status_propagate(builder, status)
    result.set_valid(status.is_ok)
    with builder.if_then(status.is_ok):
        result.yield_(value)


@box(OwningGenerator)
def _box(type_: OwningGenerator, value: Any, c: Any) -> Any:
    """numba's generator object, whose state is the frame's address."""
    finalizer = internal_function(c.builder.module, ".drop_generator", value.type.as_pointer())
    c.context.nrt.decref(finalizer, type_, finalizer.load(finalizer.function.args[0]))
    finalizer.ret_void()

    name = c.context.get_generator_desc(type_).llvm_cpython_wrapper_name
    resume = c.pyapi._get_function(llvm_ir.FunctionType(c.pyapi.pyobj, [c.pyapi.pyobj] * 3), name)
    arguments = [
        I64(c.context.get_abi_sizeof(value.type)),
        c.builder.bitcast(cgutils.alloca_once_value(c.builder, value), POINTER),
        resume,
        c.builder.bitcast(
            finalizer.function, llvm_ir.FunctionType(llvm_ir.VoidType(), [POINTER]).as_pointer()
        ),
        c.builder.bitcast(c.env_manager.env_ptr, POINTER),
    ]
    make = llvm_ir.FunctionType(c.pyapi.pyobj, [argument.type for argument in arguments])
    return c.builder.call(c.pyapi._get_function(make, "numba_make_generator"), arguments)


@unbox(OwningGenerator)
def _unbox(type_: OwningGenerator, obj: Any, c: Any) -> NativeValue:
    state = c.context.get_value_type(type_).as_pointer()
    value = c.builder.load(c.context.get_generator_state(c.builder, obj, state))
    return NativeValue(impl_ret_borrowed(c.context, c.builder, type_, value))
