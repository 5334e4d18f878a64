"""`AtomicRef` and `atomic_fence` inside kernels."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import intrinsic, register_model

from ...ir import builtins
from ...kernel_api import AddressSpace, AtomicRef, MemoryOrder, MemoryScope, atomic_fence
from ...types.elements import HalfType, bfloat16, float16
from ..target.half_casts import narrowed, widened
from ..target.overrides import lowering_registry, stands_for, typing_registry
from .indexing import element_pointer
from .support import I32, I64, POINTER, VOID, call_builtin, line_code, method_type, type_name

_DTYPES = (
    float16,
    bfloat16,
    types.int32,
    types.uint32,
    types.int64,
    types.uint64,
    types.float32,
    types.float64,
)
# LLVM's operation for signed integers, unsigned integers and floats.
_UPDATES = {
    "fetch_add": ("add", "add", "fadd"),
    "fetch_sub": ("sub", "sub", "fsub"),
    "fetch_min": ("min", "umin", "fmin"),
    "fetch_max": ("max", "umax", "fmax"),
    "fetch_and": ("and", "and", None),
    "fetch_or": ("or", "or", None),
    "fetch_xor": ("xor", "xor", None),
}
_EXTREMES = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}
_COUNTS = ("fetch_inc", "fetch_dec")
_EXCHANGES = {"exchange": "xchg", "compare_and_swap": "cmpxchg"}
_GIVING_OLD = (*_UPDATES, *_COUNTS, *_EXCHANGES)


def _operation(method: str, dtype: types.Type) -> Any:
    return _UPDATES[method][2 if isinstance(dtype, types.Float) else not dtype.signed]


class AtomicRefType(types.Type):
    refers_to_memory = True

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"AtomicRef({dtype})")


@register_model(AtomicRefType)
class _AtomicRefModel(models.StructModel):
    def __init__(self, manager: object, type_: AtomicRefType) -> None:
        members = [("order", types.int64), ("scope", types.int64), ("pointer", types.voidptr)]
        super().__init__(manager, type_, members)


def atomic(builder: Any, operation: str, result: ir.Type, ref: list, *values: Any) -> Any:
    """`ref` holds the order, the scope and, except for a fence, the pointer."""
    name = f"{builtins.ATOMIC}{operation}.{type_name(values[0].type if values else result)}"
    return call_builtin(builder, name, result, *ref, *values)


def relaxed(builder: Any, pointer: Any) -> list:
    order, scope = I64(int(MemoryOrder.RELAXED)), I64(int(MemoryScope.DEVICE))
    return [order, scope, builder.bitcast(pointer, POINTER)]


def check_enum(given: Any, wanted: type) -> None:
    is_given = isinstance(given, types.Type)
    if (
        is_given
        and not isinstance(given, types.Integer)
        and getattr(given, "instance_class", None) is not wanted
    ):
        raise TypingError(f"expected a {wanted.__name__}, but got {given}")


def _check_index(array: types.Array, index: types.Type) -> None:
    indices = index if isinstance(index, types.BaseTuple) else [index]
    if len(indices) != array.ndim or not all(isinstance(i, types.Integer) for i in indices):
        raise TypingError(f"the index must be {array.ndim} integer(s), one for each axis")


def check_element(array: types.Type, index: types.Type) -> None:
    if not isinstance(array, types.Array) or array.dtype not in _DTYPES or not array.aligned:
        raise TypingError(
            "it needs an aligned array of floats, or of 32- or 64-bit integers "
            "(for a record's field, make its dtype with align=True)"
        )
    if not array.mutable:
        raise TypingError("the array is read-only")
    _check_index(array, index)


def atomic_pointer(context: Any, builder: Any, signature: Any, args: Any, space: Any = None) -> Any:
    """From a call's first two arguments, an array and an index. `space` is the user's claim."""
    element = element_pointer(context, builder, *signature.args[:2], *args[:2])
    pointer, named = builder.bitcast(element, POINTER), space or I64(int(AddressSpace.GENERIC))
    call_builtin(builder, builtins.IN_SPACE, VOID, I32(line_code(builder)), named, pointer)
    return pointer


@stands_for(AtomicRef)
@intrinsic
def _atomic_ref(
    typing_context: Any,
    ref: Any,
    index: Any,
    memory_order: Any = int(MemoryOrder.RELAXED),
    memory_scope: Any = int(MemoryScope.DEVICE),
    address_space: Any = None,
) -> Any:
    check_element(ref, index)
    check_enum(memory_order, MemoryOrder)
    check_enum(memory_scope, MemoryScope)
    names_space = not cgutils.is_nonelike(address_space)
    if names_space:
        check_enum(address_space, AddressSpace)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = atomic_pointer(
            context, builder, signature, args, args[4] if names_space else None
        )
        return cgutils.make_anonymous_struct(builder, [*args[2:4], pointer])

    space = types.int64 if names_space else types.none
    return AtomicRefType(ref.dtype)(ref, index, types.int64, types.int64, space), lower


@stands_for(atomic_fence)
@intrinsic
def _atomic_fence(typing_context: Any, memory_order: Any, memory_scope: Any) -> Any:
    check_enum(memory_order, MemoryOrder)
    check_enum(memory_scope, MemoryScope)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        atomic(builder, "fence", VOID, list(args))
        return context.get_dummy_value()

    return types.none(types.int64, types.int64), lower


def _check_value(value: types.Type) -> None:
    if not isinstance(value, types.Integer | types.Float | types.Boolean):
        raise TypingError("the value must be a real number")


def check_operands(method: str, dtype: types.Type, *values: types.Type) -> None:
    for value in values:
        _check_value(value)
    needs_integers = method in _COUNTS or (method in _UPDATES and not _operation(method, dtype))
    if needs_integers and not isinstance(dtype, types.Integer):
        raise TypingError("it needs an array of integers")


def _type_method(name: str, this: AtomicRefType, *args: Any) -> Any:
    if name == "load":
        return this.dtype()
    if name != "compare_exchange":
        check_operands(name, this.dtype, *args)
        return (types.none if name == "store" else this.dtype)(*[this.dtype] * len(args))
    expected, desired, index = (*args, types.int64)[:3]
    if (
        not isinstance(expected, types.Array)
        or expected.dtype != this.dtype
        or not expected.mutable
    ):
        raise TypingError(f"'expected' must be a writable array of {this.dtype}")
    _check_value(desired)
    _check_index(expected, index)
    return types.boolean(expected, this.dtype, types.unliteral(index))


def _update_by_exchange(builder: Any, ref: list, bits: ir.IntType, following: Callable) -> Any:
    """A compare-exchange loop, which gives the old bits."""
    seen = cgutils.alloca_once_value(builder, atomic(builder, "load", bits, ref))
    attempt, done = map(builder.append_basic_block, ("attempt", "updated"))
    builder.branch(attempt)
    builder.position_at_end(attempt)
    old = builder.load(seen)
    found = atomic(builder, "cmpxchg", bits, ref, old, following(old))
    builder.store(found, seen)
    builder.cbranch(builder.icmp_unsigned("==", found, old), done, attempt)
    builder.position_at_end(done)
    return old


def _update_half(builder: Any, operation: str, half: HalfType, ref: list, value: Any) -> Any:
    operand = widened(builder, value, half)

    def following(old: Any) -> Any:
        pair = widened(builder, old, half), operand
        if operation in _EXTREMES:
            new = call_builtin(builder, f"llvm.{_EXTREMES[operation]}.f32", operand.type, *pair)
        else:
            new = getattr(builder, operation)(*pair)
        return narrowed(builder, new, half)

    return _update_by_exchange(builder, ref, value.type, following)


def _count_round(builder: Any, name: str, dtype: types.Integer, ref: list, limit: Any) -> Any:
    compare = builder.icmp_signed if dtype.signed else builder.icmp_unsigned
    zero, one = limit.type(0), limit.type(1)

    def following(old: Any) -> Any:
        if name == "fetch_inc":
            return builder.select(compare(">=", old, limit), zero, builder.add(old, one))
        wraps = builder.or_(compare("==", old, zero), compare(">", old, limit))
        return builder.select(wraps, limit, builder.sub(old, one))

    return _update_by_exchange(builder, ref, limit.type, following)


def emit_update(builder: Any, name: str, dtype: types.Type, ref: list, *values: Any) -> Any:
    """One of the methods that give the old value. All but arithmetic works on a float's bits."""
    element, bits = values[0].type, ir.IntType(dtype.bitwidth)
    if name in _COUNTS:
        return _count_round(builder, name, dtype, ref, *values)
    if name in _EXCHANGES:
        operands = (builder.bitcast(value, bits) for value in values)
        return builder.bitcast(atomic(builder, _EXCHANGES[name], bits, ref, *operands), element)
    return emit_operation(builder, _operation(name, dtype), dtype, ref, *values)


def emit_operation(builder: Any, operation: str, dtype: types.Type, ref: list, value: Any) -> Any:
    """One of LLVM's `atomicrmw`, on halves too."""
    if isinstance(dtype, HalfType):
        return _update_half(builder, operation, dtype, ref, value)
    return atomic(builder, operation, value.type, ref, value)


def _lower_method(name: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    this, ref = signature.args[0], cgutils.unpack_tuple(builder, args[0], 3)
    element, bits = context.get_value_type(this.dtype), ir.IntType(this.dtype.bitwidth)
    if name in _GIVING_OLD:
        return emit_update(builder, name, this.dtype, ref, *args[1:])
    if name == "load":
        return builder.bitcast(atomic(builder, "load", bits, ref), element)
    if name == "store":
        atomic(builder, "store", VOID, ref, builder.bitcast(args[1], bits))
        return context.get_dummy_value()

    place = element_pointer(
        context, builder, signature.args[1], signature.args[3], args[1], args[3]
    )
    expected = builder.bitcast(builder.load(place), bits)
    found = atomic(builder, "cmpxchg", bits, ref, expected, builder.bitcast(args[2], bits))
    failed = builder.icmp_unsigned("!=", found, expected)
    with builder.if_then(failed):
        builder.store(builder.bitcast(found, element), place)
    return builder.not_(failed)


_METHODS = (*_GIVING_OLD, "load", "store", "compare_exchange")


@typing_registry.register_attr
class _Methods(templates.AttributeTemplate):
    key = AtomicRefType

    def generic_resolve(self, this: AtomicRefType, name: str) -> Any:
        typer = functools.partial(_type_method, name)
        aliases = {"expected": "expected_ref"}
        return method_type(this, AtomicRef, name, typer, aliases) if name in _METHODS else None


for _name in _METHODS:
    lowering_registry.lower((AtomicRefType, _name), AtomicRefType, types.VarArg(types.Any))(
        functools.partial(_lower_method, _name)
    )
