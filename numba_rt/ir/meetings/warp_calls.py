"""The builtins of warps, which are 32 work-items with consecutive linear ids in their group.

| builtin, after `builtins.WARP` | result |
|---|---|
| `void sync(i32 mask)` | none; it orders the lanes' accesses |
| `i32 ballot(i32 mask, i1)` | a bit for each lane that gives true |
| `i32 match.T(i32 mask, T)` | a bit for each lane that gives the same value |
| `T shuffle.MODE.T(i32 mask, T, i32 amount)` | the value of `source_lane`; zero if that is absent |
| `i32 active()` | a bit for each lane that makes this call together with this one |
| `i32 least(i32 mask, i32)` | the whole warp's least value, if `mask` is not zero |

T is i32 or i64. A lane waits for those of `mask` to make a call of the same kind and mask,
unless they have returned or stand at a barrier. If no lane can go on, those at the first call do.
Only `scheduling` calls `least`.
"""

import enum
import functools

from .. import builtins
from ..builder import Builder
from ..builtins import WARP_SIZE
from ..model import Function, Instruction, Value, i32, i64
from ..types import I32, I64, VOID

ALL_LANES = i32(-1)


class Kind(enum.IntEnum):
    """csrc/backends/host/warps.c knows the first two numbers."""

    SYNC, ACTIVE, BALLOT, MATCH, SHUFFLE, LEAST = range(1, 7)


def name_of(kind: Kind, *details: object) -> str:
    return builtins.WARP + ".".join([kind.name.lower(), *map(str, details)])


def kind_of(call: Instruction) -> Kind | None:
    return Kind[_words(call)[0].upper()] if call.calls(builtins.WARP) else None


def mode_of(shuffle: Instruction) -> str:
    """One of "index", "up", "down" and "xor"."""
    return _words(shuffle)[1]


def _words(call: Instruction) -> list[str]:
    return call.callee.removeprefix(builtins.WARP).split(".")


def waits_for_lanes(call: Instruction) -> bool:
    return kind_of(call) not in (None, Kind.ACTIVE)


def source_lane(builder: Builder, mode: str, lane: Value, amount: Value) -> Value:
    """As in PTX: five bits of the amount count, and past the warp's ends a lane takes its own."""
    amount = builder.binary("and", amount, i32(WARP_SIZE - 1))
    if mode == "index":
        return amount
    source = builder.binary({"up": "sub", "down": "add", "xor": "xor"}[mode], lane, amount)
    return builder.select(builder.compare("ult", source, i32(WARP_SIZE)), source, lane)


def own_lane(builder: Builder, ndim: int) -> Value:
    position = builtins.linear_id(builder, "local", ndim)
    return builder.emit("trunc", I32, builder.binary("and", position, i64(WARP_SIZE - 1)))


def product_of(builder: Builder, query: str, ndim: int) -> Value:
    sizes = [builder.call(builtins.query_name(query, d), I64) for d in range(ndim)]
    return functools.reduce(functools.partial(builder.binary, "mul"), sizes)


def same_in_all_lanes(function: Function) -> list[Value]:
    """The results that all the lanes of one call have in common."""
    found: list[Value] = []
    for call in function.instructions():
        kind = kind_of(call)
        if kind is Kind.BALLOT:
            deciding = call.operands[:1]
        elif kind is Kind.SHUFFLE and mode_of(call) == "index":
            deciding = call.operands[2:]
        elif kind in (Kind.ACTIVE, Kind.LEAST):
            deciding = []
        else:
            continue
        if call.result and all(not value.is_local or value in found for value in deciding):
            found.append(call.result)
    return found


def ballot(builder: Builder, mask: Value, holds: Value) -> Value:
    return builder.call(name_of(Kind.BALLOT), I32, mask, holds)


def match(builder: Builder, mask: Value, value: Value) -> Value:
    return builder.call(name_of(Kind.MATCH, value.type), I32, mask, value)


def shuffle(builder: Builder, value: Value, source: Value) -> Value:
    name = name_of(Kind.SHUFFLE, "index", value.type)
    return builder.call(name, value.type, ALL_LANES, value, source)


def barrier(builder: Builder) -> None:
    """One that the whole group is sure to reach."""
    builder.call(builtins.BARRIER, VOID, i32(0))
