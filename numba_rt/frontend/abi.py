"""How a kernel's arguments become its entry point's parameters.

| argument | parameters |
|---|---|
| bool | a uint8 |
| integer, float | itself |
| float16, bfloat16 | its bits, as a uint16 |
| datetime64, timedelta64 | an int64 |
| complex | the real part, then the imaginary part |
| array | the data pointer; each extent; unless contiguous, each stride in bytes |
| local accessor | a pointer to local memory; each extent |
| tuple, dataclass | those of its members |
| record | those of its numbers, in the order of memory |
| None, a function, a `Const` | none |

csrc/python/marshal.c does the same for launches from Python.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.dispatcher import Dispatcher
from numba.np.numpy_support import as_dtype

from ..ir.parameters import GLOBAL_SPACE, LOCAL_SPACE, Parameter
from ..types.arrays import LocalAccessorType, USMArrayType
from ..types.constants import ConstType
from ..types.elements import DateType, HalfType, element_of
from ..types.records import PassedRecord, numbers_in
from ..types.tuples import map_members
from ..types.weak_scalars import strengthened, weakened


def passed_type(type_: types.Type) -> types.Type | None:
    """What a kernel is specialised on for an argument, or None if it cannot be passed."""

    def passed(member: types.Type) -> types.Type | None:
        if isinstance(member, ConstType | types.NoneType):
            return member
        if isinstance(member, types.Record):
            return PassedRecord(getattr(member, "plain", member)) if _is_element(member) else None
        member = types.unliteral(member)
        member = member.as_array if isinstance(member, USMArrayType) else member
        if type(member) is types.Array or isinstance(member, LocalAccessorType):
            return member if _is_element(member.dtype) else None
        return weakened(member) if _is_scalar(member) else None

    return map_members(type_, passed)


def inner_type(passed: types.Type) -> types.Type:
    """The type of an argument inside the kernel."""

    def inner(member: types.Type) -> types.Type:
        if isinstance(member, ConstType) and isinstance(member.value, Dispatcher):
            return types.Dispatcher(member.value)
        return getattr(member, "as_array", member)

    return map_members(passed, inner)


def _takes_no_room(type_: types.Type) -> bool:
    return isinstance(type_, ConstType | types.NoneType | types.Dispatcher)


def _numbers(record: PassedRecord) -> list[tuple[str, int, types.Type]]:
    numbers = numbers_in(as_dtype(record.plain))
    return [(name, offset, element_of(dtype)) for name, offset, dtype in numbers]


def _place(context: Any, builder: Any, record: Any, offset: int, number: types.Type) -> Any:
    return cgutils.get_record_member(builder, record, offset, context.get_data_type(number))


def _is_scalar(type_: types.Type) -> bool:
    is_plain = strengthened(type_) in types.number_domain or type_ == types.boolean
    return is_plain or isinstance(type_, HalfType | DateType)


def _is_element(type_: types.Type) -> bool:
    if isinstance(type_, types.Record):
        return all(_is_element(field) for _, field in type_.members)
    return _is_element(type_.dtype) if isinstance(type_, types.NestedArray) else _is_scalar(type_)


def _extent_members(array: types.Array) -> tuple[str, ...]:
    return ("shape", "strides") if array.layout == "A" else ("shape",)


def parameters(name: str, type_: types.Type) -> list[Parameter]:
    if _takes_no_room(type_):
        return []
    if isinstance(type_, PassedRecord):
        return [
            part for end, _, number in _numbers(type_) for part in parameters(name + end, number)
        ]
    if isinstance(type_, types.BaseTuple):
        suffixes = [f".{field}" for field in getattr(type_, "fields", ())]
        suffixes = suffixes or [f"[{i}]" for i in range(len(type_))]
        members = zip(suffixes, type_, strict=True)
        return [part for suffix, member in members for part in parameters(name + suffix, member)]
    if isinstance(array := inner_type(type_), types.Array):
        extents = [
            f"{name}.{m}.{axis}" for m in _extent_members(array) for axis in range(array.ndim)
        ]
        flags = array.layout, bool(array.mutable), bool(array.aligned)
        is_local = isinstance(type_, LocalAccessorType)
        pointer = Parameter(
            name, "local" if is_local else "array", as_dtype(array.dtype), array.ndim, *flags
        )
        return [pointer, *(_scalar(extent, types.int64) for extent in extents)]
    type_ = strengthened(type_)
    if isinstance(type_, types.Complex):
        return [_scalar(f"{name}.{part}", type_.underlying_float) for part in ("real", "imag")]
    if isinstance(type_, HalfType | DateType):
        return [_scalar(name, types.uint16 if isinstance(type_, HalfType) else types.int64)]
    return [_scalar(name, types.uint8 if type_ == types.boolean else type_)]


def _scalar(name: str, type_: types.Type) -> Parameter:
    return Parameter(name, "scalar", as_dtype(type_))


def numba_type(parameter: Parameter) -> types.Type:
    """That of the scalar, array or local accessor which a parameter stands for."""
    element, ndim = element_of(parameter.dtype), parameter.ndim
    if parameter.is_array:
        readonly, aligned = not parameter.writable, parameter.aligned
        return types.Array(element, ndim, parameter.layout, readonly=readonly, aligned=aligned)
    return LocalAccessorType(ndim, element) if parameter.kind == "local" else element


def llvm_type(context: Any, parameter: Parameter) -> ir.Type:
    if parameter.kind == "scalar":
        return context.get_value_type(element_of(parameter.dtype))
    return ir.IntType(8).as_pointer(GLOBAL_SPACE if parameter.is_array else LOCAL_SPACE)


def flatten(context: Any, builder: Any, type_: types.Type, value: Any) -> list:
    """The values of `parameters` for a host's value. A pointer's is the whole struct."""
    if _takes_no_room(type_):
        return []
    if isinstance(type_, PassedRecord):
        parts = []
        for _, offset, number in _numbers(type_):
            place = _place(context, builder, value, offset, number)
            parts += flatten(
                context, builder, number, context.unpack_value(builder, number, place, 1)
            )
        return parts
    if isinstance(type_, types.BaseTuple):
        members = zip(type_, cgutils.unpack_tuple(builder, value, len(type_)), strict=True)
        return [part for member in members for part in flatten(context, builder, *member)]
    if isinstance(array := inner_type(type_), types.Array):
        struct = context.make_helper(builder, type_, value)
        extents = [getattr(struct, member) for member in _extent_members(array)]
        return [struct, *(v for e in extents for v in cgutils.unpack_tuple(builder, e, array.ndim))]
    if isinstance(type_, types.Complex):
        return cgutils.unpack_tuple(builder, value, 2)
    return [context.get_value_as_data(builder, type_, value)]


def assemble(context: Any, builder: Any, type_: types.Type, values: Iterator) -> Any:
    """The inverse of `flatten`, for an argument's inner type."""
    if _takes_no_room(type_):
        return context.get_dummy_value()
    if isinstance(type_, PassedRecord):
        record = _private_record(context, builder, type_)
        for _, offset, number in _numbers(type_):
            place = _place(context, builder, record, offset, number)
            context.pack_value(
                builder, number, assemble(context, builder, number, values), place, 1
            )
        return record
    if isinstance(type_, types.BaseTuple):
        members = [assemble(context, builder, member, values) for member in type_]
        return context.make_tuple(builder, type_, members)
    if isinstance(type_, types.Array):
        return _assemble_array(context, builder, type_, values)
    if isinstance(type_, types.Complex):
        return cgutils.make_anonymous_struct(builder, [next(values), next(values)])
    return context.get_data_as_value(builder, type_, next(values))


def _private_record(context: Any, builder: Any, type_: types.Record) -> Any:
    words = cgutils.alloca_once(builder, ir.ArrayType(ir.IntType(64), -(-type_.size // 8)))
    return builder.bitcast(words, context.get_value_type(type_))


def _assemble_array(context: Any, builder: Any, type_: types.Array, values: Iterator) -> Any:
    element = context.get_data_type(type_.dtype)
    data = builder.addrspacecast(next(values), element.as_pointer())
    # The mask changes nothing, but tells LLVM that an extent is not negative.
    shape = [builder.and_(next(values), cgutils.intp_t(2**63 - 1)) for _ in range(type_.ndim)]
    strides = [next(values) for _ in shape] if type_.layout == "A" else None
    return make_array(context, builder, type_, data, shape, strides)


def make_array(
    context: Any,
    builder: Any,
    type_: types.Array,
    data: Any,
    shape: list,
    strides: list | None = None,
) -> Any:
    """An array that owns nothing. Without `strides` it is contiguous in its type's order."""
    element = context.get_data_type(type_.dtype)
    itemsize = cgutils.intp_t(context.get_abi_sizeof(element))
    if strides is None:
        step = 1 if type_.layout == "F" else -1
        strides, stride = [], itemsize
        for extent in shape[::step]:
            strides.append(stride)
            stride = builder.mul(stride, extent)
        strides = strides[::step]
    array = context.make_array(type_)(context, builder)
    data = builder.bitcast(data, element.as_pointer())
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()
