"""The intrinsics that collectives are made of."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from ...ir import builtins
from ...ir.passes.implicit_arguments import SCRATCH_SLOTS_OFFSET
from ...kernel_api import MemoryOrder, MemoryScope, collectives, group_barrier
from ...types.elements import HalfType
from ...types.index_spaces import GroupType, SubGroupType
from .. import abi
from ..target.half_casts import narrowed, widened
from ..target.overrides import stands_for
from . import items
from .atomics import atomic, check_enum
from .support import I32, I64, POINTER, VOID, call_builtin, query, type_name


def _check_team(group: types.Type) -> None:
    if not isinstance(group, GroupType | SubGroupType):
        raise TypingError("its first argument is item.get_group() or item.get_sub_group()")


def _missed(builder: Any, group: Any) -> Any:
    return builder.or_(group, I32(builtins.MISSED_BARRIER))


def _arrive(builder: Any, group: Any) -> None:
    call_builtin(builder, builtins.ARRIVE, VOID, _missed(builder, group), attribute="convergent")


@stands_for(group_barrier)
@intrinsic
def barrier(typing_context: Any, group: Any, fence_scope: Any = int(MemoryScope.WORK_GROUP)) -> Any:
    _check_team(group)
    check_enum(fence_scope, MemoryScope)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def fence(order: MemoryOrder) -> None:
            with builder.if_then(
                builder.icmp_signed(">", args[1], I64(int(MemoryScope.WORK_GROUP)))
            ):
                atomic(builder, "fence", VOID, [I64(int(order)), args[1]])

        fence(MemoryOrder.RELEASE)
        if isinstance(group, SubGroupType):
            _arrive(builder, args[0])
            call_builtin(builder, builtins.SUB_GROUP + "barrier", VOID, attribute="convergent")
        else:
            code = _missed(builder, args[0])
            call_builtin(builder, builtins.BARRIER, VOID, code, attribute="convergent")
        fence(MemoryOrder.ACQUIRE)
        return context.get_dummy_value()

    return types.none(group, types.int64), lower


@intrinsic
def is_sub_group(typing_context: Any, group: Any) -> Any:
    _check_team(group)
    answer = isinstance(group, SubGroupType)
    return types.boolean(group), lambda context, *_: context.get_constant(types.boolean, answer)


@intrinsic
def rank(typing_context: Any, group: Any) -> Any:
    _check_team(group)
    return types.int64(group), lambda context, builder, *_: items.rank(builder, group)


@intrinsic
def sub_group_of(typing_context: Any, group: Any) -> Any:
    result = SubGroupType(group.ndim)
    return result(group), lambda context, builder, signature, args: args[0]


def _checked(value: types.Type) -> types.Type:
    if not isinstance(value, types.Integer | types.Float | types.Boolean):
        raise TypingError(f"a collective takes a boolean, an integer or a float, not {value}")
    return types.unliteral(value)


def _operation(value: types.Type, op: types.Type) -> str:
    name = collectives.operation_named_by(getattr(op, "typing_key", None))
    if name is None:
        raise TypingError(f"the operation must be {collectives.OPERATION_NAMES}")
    if isinstance(value, types.Float) and name in ("and", "or", "xor"):
        raise TypingError("a bitwise operation needs integers")
    return name


def _llvm_operation(value: types.Type, op: types.Type) -> str:
    name = _operation(value, op)
    if isinstance(value, types.Float):
        return f"f{name}"
    return ("s" if getattr(value, "signed", False) else "u") * (name in ("min", "max")) + name


def _across_lanes(builder: Any, name: str, type_: types.Type, value: Any, *more: Any) -> Any:
    """Devices exchange nothing narrower than 32 bits."""
    is_narrow = isinstance(value.type, ir.IntType) and value.type.width < 32
    extend = builder.sext if getattr(type_, "signed", False) else builder.zext
    wide = extend(value, I32) if is_narrow else value
    name = f"{builtins.SUB_GROUP}{name}.{type_name(wide.type)}"
    result = call_builtin(builder, name, wide.type, wide, *more, attribute="convergent")
    return builder.trunc(result, value.type) if is_narrow else result


def _in_singles(builder: Any, type_: types.Type, compute: Callable, *values: Any) -> Any:
    """`compute(*values)`, which for halves is given float32."""
    if not isinstance(type_, HalfType):
        return compute(*values)
    return narrowed(builder, compute(*(widened(builder, value, type_) for value in values)), type_)


def _combining(kind: str) -> Any:
    def typer(typing_context: Any, group: Any, value: Any, op: Any) -> Any:
        value = _checked(value)
        name = f"{kind}.{_llvm_operation(value, op)}"

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            _arrive(builder, args[0])
            across = functools.partial(_across_lanes, builder, name, value)
            return _in_singles(builder, value, across, args[1])

        return value(group, value, op), lower

    return intrinsic(typer)


reduce_lanes, scan_lanes = _combining("reduce"), _combining("scan")


@intrinsic
def shuffle(typing_context: Any, group: Any, value: Any, lane: Any) -> Any:
    value = _checked(value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _arrive(builder, args[0])
        return _across_lanes(builder, "shuffle", value, args[1], builder.trunc(args[2], I32))

    return value(group, value, types.int64), lower


@intrinsic
def as_integer(typing_context: Any, number: Any) -> Any:
    if not isinstance(number, types.Integer):
        raise TypingError(f"a work-item is named by one integer, its linear id, not by a {number}")
    return types.int64(types.int64), lambda context, builder, signature, args: args[0]


@intrinsic
def operand(typing_context: Any, value: Any, op: Any) -> Any:
    """A sum of booleans is a count."""
    is_counted = _checked(value) == types.boolean and _operation(value, op) == "add"
    type_ = types.int64 if is_counted else _checked(value)
    return type_(type_, op), lambda context, builder, signature, args: args[0]


@intrinsic
def combine(typing_context: Any, first: Any, second: Any, op: Any) -> Any:
    name = _llvm_operation(first, op)

    def combined(builder: Any, a: Any, b: Any) -> Any:
        if name[1:] not in ("min", "max"):
            return getattr(builder, {"and": "and_", "or": "or_"}.get(name, name))(a, b)
        function = f"{name[1:]}num" if name[0] == "f" else name
        return call_builtin(builder, f"llvm.{function}.{type_name(a.type)}", a.type, a, b)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _in_singles(builder, first, functools.partial(combined, builder), *args[:2])

    return first(first, first, op), lower


@intrinsic
def identity(typing_context: Any, value: Any, op: Any) -> Any:
    value = _checked(value)
    neutral = collectives.identity(_operation(value, op), np.dtype(str(value))).item()
    return value(value, op), lambda context, *_: context.get_constant(value, neutral)


@intrinsic
def scratch_for(typing_context: Any, group: Any, value: Any) -> Any:
    """A local array of `value`'s type, with an element for each work-item."""
    array = types.Array(_checked(value), 1, "C")

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells = call_builtin(builder, builtins.SCRATCH, POINTER, attribute="readnone")
        size = I64(1)
        for dimension in range(group.ndim):
            size = builder.mul(size, query(builder, "local_size", dimension))
        data = builder.gep(cells, [I64(SCRATCH_SLOTS_OFFSET)])
        return abi.make_array(context, builder, array, data, [size])

    return array(group, value), lower
