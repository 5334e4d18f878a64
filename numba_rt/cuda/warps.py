"""Shuffles, votes and matches among the 32 lanes of a warp."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from ..frontend.builtins.axes import axis_query
from ..frontend.builtins.support import I32, I64, VOID, call_builtin
from ..ir.builtins import WARP, WARP_SIZE
from ..types.device_values import DeviceValue
from .device_names import device_only


def _lane(builder: Any) -> Any:
    position = I64(0)
    for axis in "zyx":
        position = builder.mul(position, axis_query(builder, "local_size", axis))
        position = builder.add(position, axis_query(builder, "local_id", axis))
    return builder.trunc(builder.and_(position, I64(WARP_SIZE - 1)), I32)


warpsize = DeviceValue("warpsize", types.int32, lambda _: I32(WARP_SIZE))
laneid = DeviceValue("laneid", types.int32, _lane)


def _call(builder: Any, name: str, result: ir.Type, *operands: Any) -> Any:
    return call_builtin(builder, WARP + name, result, *operands, attribute="convergent")


def _integer(name: str, given: Any) -> types.Type:
    """Of which 32 bits count, so that 0xFFFFFFFF and -1 are the same."""
    if not isinstance(given, types.Integer | types.Boolean):
        raise TypingError(f"its {name} must be an integer, not a {given}")
    return types.int64


def _number(name: str, given: types.Type) -> types.Type:
    if not isinstance(given, types.Integer | types.Float | types.Boolean):
        raise TypingError(f"its {name} must be an integer, a float or a boolean, not a {given}")
    return types.unliteral(given)


def _bits_of(builder: Any, value: Any) -> Any:
    """As an int32 or an int64."""
    if not isinstance(value.type, ir.IntType):
        return builder.bitcast(value, I64 if value.type == ir.DoubleType() else I32)
    return builder.zext(value, I32) if value.type.width < I32.width else value


def _from_bits(builder: Any, bits: Any, type_: ir.Type) -> Any:
    convert = builder.trunc if isinstance(type_, ir.IntType) else builder.bitcast
    return convert(bits, type_)


@intrinsic
def _syncwarp(typing_context: Any, mask: Any = 0xFFFFFFFF) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _call(builder, "sync", VOID, builder.trunc(args[0], I32))
        return context.get_dummy_value()

    is_omitted = isinstance(mask, int | types.Omitted)
    return types.none(types.int64 if is_omitted else _integer("mask", mask)), lower


@device_only(_syncwarp)
def syncwarp(mask: int = 0xFFFFFFFF) -> None:
    """Wait for the lanes of the mask, whose writes are then visible."""


@intrinsic
def _activemask(typing_context: Any) -> Any:
    return types.uint32(), lambda context, builder, *_: _call(builder, "active", I32)


@device_only(_activemask)
def activemask() -> Any:
    """A bit for each lane that runs this call together with this one."""


@intrinsic
def _lanemask_lt(typing_context: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(builder.shl(I32(1), _lane(builder)), I32(1))

    return types.uint32(), lower


@device_only(_lanemask_lt)
def lanemask_lt() -> Any:
    """A bit for each lane below this one."""


# Shuffles


def _shuffle(mode: str, mask: Any, value: Any, amount: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, distance = (builder.trunc(args[i], I32) for i in (0, 2))
        bits = _bits_of(builder, args[1])
        moved = _call(builder, f"shuffle.{mode}.{bits.type}", bits.type, lanes, bits, distance)
        return _from_bits(builder, moved, args[1].type)

    value = _number("value", value)
    return value(_integer("mask", mask), value, _integer("last argument", amount)), lower


@device_only(intrinsic(lambda _, mask, value, src_lane: _shuffle("index", mask, value, src_lane)))
def shfl_sync(mask: int, value: Any, src_lane: int) -> Any:
    """The value of lane `src_lane % 32`."""


@device_only(intrinsic(lambda _, mask, value, delta: _shuffle("up", mask, value, delta)))
def shfl_up_sync(mask: int, value: Any, delta: int) -> Any:
    """The value of lane `laneid - delta`, or this lane's own if that is negative."""


@device_only(intrinsic(lambda _, mask, value, delta: _shuffle("down", mask, value, delta)))
def shfl_down_sync(mask: int, value: Any, delta: int) -> Any:
    """The value of lane `laneid + delta`, or this lane's own if that is above 31."""


@device_only(intrinsic(lambda _, mask, value, lane_mask: _shuffle("xor", mask, value, lane_mask)))
def shfl_xor_sync(mask: int, value: Any, lane_mask: int) -> Any:
    """The value of lane `laneid ^ lane_mask`."""


# Votes


def _ballot(builder: Any, mask: Any, holds: Any) -> Any:
    return _call(builder, "ballot", I32, mask, holds)


def _any(builder: Any, mask: Any, holds: Any) -> Any:
    return cgutils.is_not_null(builder, _ballot(builder, mask, holds))


def _all(builder: Any, mask: Any, holds: Any) -> Any:
    return builder.not_(_any(builder, mask, builder.not_(holds)))


def _equal(builder: Any, mask: Any, holds: Any) -> Any:
    return builder.icmp_unsigned("==", _any(builder, mask, holds), _all(builder, mask, holds))


def _vote(result: types.Type, emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typer(typing_context: Any, mask: Any, predicate: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, builder.trunc(args[0], I32), args[1])

        _number("predicate", predicate)
        return result(_integer("mask", mask), types.boolean), lower

    return intrinsic(typer)


@device_only(_vote(types.int32, _ballot))
def ballot_sync(mask: int, predicate: Any) -> Any:
    """An int32 with a bit for each lane of the mask whose predicate is true."""


@device_only(_vote(types.boolean, _any))
def any_sync(mask: int, predicate: Any) -> Any:
    """Whether the predicate is true in any lane of the mask."""


@device_only(_vote(types.boolean, _all))
def all_sync(mask: int, predicate: Any) -> Any:
    """Whether the predicate is true in all lanes of the mask."""


@device_only(_vote(types.boolean, _equal))
def eq_sync(mask: int, predicate: Any) -> Any:
    """Whether the predicate is the same in all lanes of the mask."""


# Matches


def _match(needs_all: bool, mask: Any, value: Any) -> Any:
    result = types.Tuple((types.int32, types.boolean)) if needs_all else types.int32

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, bits = builder.trunc(args[0], I32), _bits_of(builder, args[1])
        same = _call(builder, f"match.{bits.type}", I32, lanes, bits)
        if not needs_all:
            return same
        is_all = builder.icmp_unsigned("==", same, _ballot(builder, lanes, cgutils.true_bit))
        return context.make_tuple(builder, result, [builder.select(is_all, same, I32(0)), is_all])

    return result(_integer("mask", mask), _number("value", value)), lower


@device_only(intrinsic(lambda _, mask, value: _match(False, mask, value)))
def match_any_sync(mask: int, value: Any) -> Any:
    """An int32 with a bit for each lane of the mask whose value has the same bits."""


@device_only(intrinsic(lambda _, mask, value: _match(True, mask, value)))
def match_all_sync(mask: int, value: Any) -> Any:
    """The mask's lanes and True if all of them have the same value, and else 0 and False."""
