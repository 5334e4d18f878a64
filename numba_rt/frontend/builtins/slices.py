"""Slices with a uint64 among their bounds. numba would take a huge one for a negative number."""

from typing import Any

from numba.core import types
from numba.extending import intrinsic

from ..target.device_function import DeviceFunction
from ..target.redirects import Choice, Operand, redirect
from .support import I64


@intrinsic
def _clamped(typing_context: Any, bound: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if bound != types.uint64:
            return args[0]
        return builder.select(builder.icmp_signed("<", args[0], I64(0)), I64(2**63 - 1), args[0])

    return (types.int64 if bound == types.uint64 else bound)(bound), lower


_SLICES = {
    1: DeviceFunction(lambda stop: slice(_clamped(stop))),
    2: DeviceFunction(lambda start, stop: slice(_clamped(start), _clamped(stop))),
    3: DeviceFunction(lambda a, b, step: slice(_clamped(a), _clamped(b), _clamped(step))),
}


@redirect(slice)
def _choose(key: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Choice:
    has_unsigned = any(operand.type == types.uint64 for operand in operands)
    return (_SLICES[len(operands)], operands) if has_unsigned and len(operands) in _SLICES else None
