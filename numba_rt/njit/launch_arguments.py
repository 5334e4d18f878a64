"""A launch of a Python kernel, from its arguments' values to its submit."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numba import typeof
from numba.core import cgutils, types
from numba.core.errors import TypingError

from ..errors import CompileError, LaunchError
from ..frontend import abi
from ..program.c_interface import I32, I64, POINTER, ArgType
from ..program.launch import Launchable, launchable_of
from ..program.program import Program
from ..types.classes import held
from ..types.constants import ConstType
from ..types.index_spaces import ItemType, NdItemType, NdRangeType, RangeType, unpack_space
from ..types.params import ParamType
from .c_calls import RuntimeCalls, stack_array
from .cache_guards import token_of_launch

_MAX_IMPLICIT = 2
"""The arguments that numba_rt_program_implicit may append."""


@dataclass(frozen=True)
class Launch:
    token: str
    """By which the runtime finds the program."""
    sizes: Sequence[Sequence]
    """The global extents, and for work-groups the local ones too."""
    slots: list
    codes: list[ArgType]


def _item_type(space: types.Type) -> types.Type:
    if isinstance(space, RangeType | NdRangeType):
        return (NdItemType if isinstance(space, NdRangeType) else ItemType)(space.ndim)
    extents = space if isinstance(space, types.BaseTuple) else [space]
    if not 1 <= len(extents) <= 3 or not all(isinstance(e, types.Integer) for e in extents):
        raise TypingError(f"the index space must be an NdRange, a Range or an integer, not {space}")
    return ItemType(len(extents))


def _launchable(kernel: object) -> Launchable:
    if (launchable := launchable_of(kernel)) is None:
        raise TypingError(f"{kernel} is not a kernel: decorate it with @numba_rt.kernel")
    return launchable


def _type_of_default(plain: object) -> types.Type:
    return plain if isinstance(plain, ConstType) else typeof(plain)


def plain_types(kernel: object, given: tuple) -> tuple:
    """Literals stay only where the kernel has a `Const`."""
    constants = _launchable(kernel).constant_positions(len(given))
    return tuple(
        type_ if position in constants else types.unliteral(held(type_))
        for position, type_ in enumerate(given)
    )


def program_for(kernel: Any, space: types.Type, arguments: tuple) -> Program:
    launchable = _launchable(kernel)
    defaults = tuple(map(_type_of_default, launchable.defaults_after(len(arguments))))
    plain = tuple(a.dtype if isinstance(a, ParamType) else a for a in arguments)
    try:
        return launchable.program(_item_type(space), plain + defaults)
    except LaunchError as error:
        raise CompileError(str(error)) from None


def prepare(context: Any, builder: Any, kernel: Any, types_: Sequence, values: Sequence) -> Launch:
    """Both sequences hold the index space and then the arguments."""
    space, *argument_types = types_
    program = program_for(kernel, space, tuple(argument_types))
    defaults = [
        context.get_constant_generic(builder, _type_of_default(default), default)
        for default in _launchable(kernel).defaults_after(len(argument_types))
    ]
    sizes = _sizes(context, builder, space, values[0])
    arguments = [*values[1:], *defaults]
    addresses: dict[int, Any] = {}
    for position, type_ in enumerate(argument_types):
        if isinstance(type_, ParamType):
            data = context.make_helper(builder, type_.storage, arguments[position]).data
            arguments[position] = context.unpack_value(builder, type_.dtype, data)
            before = abi.parameters("", types.Tuple(program.signature[1 : 1 + position]))
            addresses |= dict(enumerate(_parts_at(builder, type_.dtype, data), len(before)))
    launch = marshal(context, builder, program, sizes, arguments, kernel)
    for slot, address in addresses.items():  # by which a capture knows a Param
        launch.slots[slot] = builder.bitcast(address, POINTER)
    return launch


def _parts_at(builder: Any, dtype: types.Type, data: Any) -> list:
    if isinstance(dtype, types.Complex):
        return [cgutils.gep_inbounds(builder, data, 0, part) for part in (0, 1)]
    return [data]


def _sizes(context: Any, builder: Any, space: types.Type, value: Any) -> list[list]:
    if isinstance(space, RangeType | NdRangeType):
        return unpack_space(builder, space, value)
    if isinstance(space, types.Integer):
        return [[context.cast(builder, value, space, types.int64)]]
    extents = context.cast(builder, value, space, types.UniTuple(types.int64, len(space)))
    return [cgutils.unpack_tuple(builder, extents)]


def _local_accessor(context: Any, builder: Any, type_: Any, shape: Any) -> Any:
    """A numba_rt_local_accessor, of bytes."""
    itemsize = I64(context.get_abi_sizeof(context.get_data_type(type_.dtype)))
    size = functools.reduce(builder.mul, cgutils.unpack_tuple(builder, shape), itemsize)
    extents = cgutils.pack_array(builder, [size, I64(1), I64(1)])
    return cgutils.make_anonymous_struct(builder, [I64(1), I32(int(ArgType.UINT8)), extents])


def marshal(
    context: Any,
    builder: Any,
    program: Program,
    sizes: Sequence[Sequence],
    arguments: Sequence,
    kernel: Any = None,
) -> Launch:
    """With `kernel`, the launch follows its bindings; else it always runs `program`."""
    slots, codes = [], []
    flat = [
        value
        for type_, argument in zip(program.signature[1:], arguments, strict=True)
        for value in abi.flatten(context, builder, type_, argument)
    ]
    for _, accessor in program.declared_locals:
        type_ = typeof(accessor)
        flat += abi.flatten(
            context, builder, type_, context.get_constant_generic(builder, type_, accessor)
        )
    for parameter, value in zip(program.module.parameters, flat, strict=True):
        codes.append(ArgType.of(parameter))
        if codes[-1] is ArgType.BUFFER:
            value = cgutils.make_anonymous_struct(builder, [value.meminfo, value.data])
        elif codes[-1] is ArgType.LOCAL:
            value = _local_accessor(context, builder, abi.numba_type(parameter), value.shape)
        slots.append(builder.bitcast(cgutils.alloca_once_value(builder, value), POINTER))
    return Launch(token_of_launch(context, kernel, program), sizes, slots, codes)


def submit(
    context: Any, builder: Any, launch: Launch, events: Any = None, count: Any = None, *, wait: bool
) -> Any:
    """Start it where its arrays live, after some events. Gives its event, or with `wait` None."""
    calls = RuntimeCalls(context)
    program = calls.find_program(builder, launch.token)
    codes = [I32(int(code)) for code in launch.codes]
    values = {
        "args": stack_array(builder, [*launch.slots, *[POINTER(None)] * _MAX_IMPLICIT], POINTER),
        "argtys": stack_array(builder, [*codes, *[I32(0)] * _MAX_IMPLICIT], I32),
        "nargs": I64(len(codes)),
    }
    values["nargs"] = calls.call(builder, "program_implicit", program=program, **values)
    queue = calls.checked(builder, "program_queue", program=program, **values)
    kernel = calls.checked(builder, "program_kernel", program=program, queue=queue)
    sizes = zip(("range", "lrange"), launch.sizes, strict=False)
    values |= {name: stack_array(builder, size, I64) for name, size in sizes}
    values = {"kref": kernel, "qref": queue, **values, "ndims": I64(len(launch.sizes[0]))}
    function = "submit_ndrange" if len(launch.sizes) == 2 else "submit_range"
    return calls.submit(builder, function, values, events, count, wait)
