"""CUDA's intrinsics on integers and floats. Those on bits work in their argument's width."""

import math
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError

from .. import kernel_api
from ..frontend.target.overrides import LoweredSignature, Lowering
from ..types.elements import is_number
from .typed_functions import computing, typed_function, with_signatures

_INTEGERS = [getattr(types, f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
_FLOATS = (types.float32, types.float64)


def count_ones(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, builder.ctpop(args[0]), signature.args[0], signature.return_type)


def count_leading_zeros(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    zeros = builder.ctlz(args[0], cgutils.false_bit)
    return context.cast(builder, zeros, signature.args[0], signature.return_type)


def find_first_set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Bits count from 1 here, and 0 has none."""
    (x,) = args
    place = builder.add(builder.cttz(x, cgutils.false_bit), x.type(1))
    place = builder.select(cgutils.is_null(builder, x), x, place)
    return context.cast(builder, place, signature.args[0], signature.return_type)


def reverse(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitreverse(args[0])


def _fused(a: float, b: float, c: float) -> float:
    return kernel_api.fma(a, b, c)


fuse = computing(_fused)


def _selp(context: Any, predicate: Any, a: Any, b: Any) -> LoweredSignature:
    """`a if predicate else b`, with no branch. Takes `(predicate, a, b)`."""
    if not all(map(is_number, (predicate, a, b))):
        raise TypingError("it takes a condition and two numbers")
    common = context.unify_types(a, b)
    return LoweredSignature(
        common(types.boolean, common, common), lambda _, builder, __, args: builder.select(*args)
    )


def _no_wait(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """CUDA promises only a sleep of between 0 and twice the time."""
    return context.get_dummy_value()


def _function(name: str, cases: list, lowering: Lowering) -> Any:
    return typed_function(__name__, name, with_signatures(cases, lowering))


popc = _function("popc", [t(t) for t in _INTEGERS], count_ones)
clz = _function("clz", [t(t) for t in _INTEGERS], count_leading_zeros)
ffs = _function("ffs", [types.uint32(t) for t in _INTEGERS], find_first_set)
brev = _function("brev", [t(t) for t in (types.uint32, types.uint64)], reverse)
fma = _function("fma", [t(t, t, t) for t in _FLOATS], fuse)
cbrt = _function("cbrt", [t(t) for t in _FLOATS], computing(math.cbrt))
nanosleep = _function("nanosleep", [types.none(types.uint32)], _no_wait)
selp = typed_function(__name__, "selp", _selp)
