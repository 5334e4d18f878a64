"""The builtins that convert float16, and the integer code that serves for them on any device.

A module holds a float16 as an i16. Rounding is to nearest, ties to even. A NaN keeps its sign and
the top of its payload, and becomes quiet, as in the CPUs' own instructions.
"""

import re
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from .builtins import MATH

WIDEN, NARROW = f"{MATH}from_float16.f32", f"{MATH}to_float16.i16"
_I16, _I32, _F32 = ir.IntType(16), ir.IntType(32), ir.FloatType()
_REBIAS = (127 - 15) << 23
_INFINITY = 0x7F80_0000


def _shaped_like(value: Any, scalar: ir.Type) -> Any:
    is_vector = isinstance(value.type, ir.VectorType)
    return ir.VectorType(scalar, value.type.count) if is_vector else scalar


def widened(builder: Any, half: Any) -> Any:
    """Emits a float16's float32, or a vector of them. No float on the way is subnormal."""
    word, real = _shaped_like(half, _I32), _shaped_like(half, _F32)
    bits = builder.zext(half, word)
    size = builder.and_(bits, word(0x7FFF))
    shifted = builder.shl(size, word(13))
    subnormal = builder.fmul(builder.sitofp(size, real), real(2.0**-24))
    result = builder.add(shifted, word(_REBIAS))
    for comparison, limit, special in (
        ("<", 0x400, builder.bitcast(subnormal, word)),
        ("==", 0x7C00, word(_INFINITY)),
        (">", 0x7C00, builder.or_(shifted, word(0x7FC0_0000))),
    ):
        result = builder.select(builder.icmp_signed(comparison, size, word(limit)), special, result)
    sign = builder.shl(builder.xor(bits, size), word(16))
    return builder.bitcast(builder.or_(result, sign), real)


def narrowed(builder: Any, single: Any) -> Any:
    """Emits a float32's float16, or a vector of them."""
    word = _shaped_like(single, _I32)
    bits = builder.bitcast(single, word)
    size = builder.and_(bits, word(0x7FFF_FFFF))
    kept = builder.lshr(size, word(13))
    nudged = builder.add(builder.add(size, word(0xFFF - _REBIAS)), builder.and_(kept, word(1)))
    result = builder.lshr(nudged, word(13))

    # The last place of 0.5 is that of a subnormal float16, so the addition does the rounding.
    is_tiny = builder.icmp_signed("<", size, word(_REBIAS + (1 << 23)))
    tiny = builder.bitcast(builder.select(is_tiny, size, word(0)), single.type)
    subnormal = builder.bitcast(builder.fadd(tiny, single.type(0.5)), word)
    result = builder.select(is_tiny, builder.and_(subnormal, word(0x7FF)), result)
    for least, special in (
        (_REBIAS + (31 << 23), word(0x7C00)),
        (_INFINITY + 1, builder.or_(builder.and_(kept, word(0x3FF)), word(0x7E00))),
    ):
        result = builder.select(builder.icmp_signed(">=", size, word(least)), special, result)
    sign = builder.lshr(builder.xor(bits, size), word(16))
    return builder.trunc(builder.or_(result, sign), _shaped_like(single, _I16))


def definition(builtin: str, name: str, lanes: int = 1) -> str:
    """A function of this name, in integer code, that does a builtin's work for so many lanes."""
    emit: Callable[[Any, Any], Any] = widened if builtin == WIDEN else narrowed
    sides = (_I16, _F32) if builtin == WIDEN else (_F32, _I16)
    given, result = (ir.VectorType(side, lanes) if lanes > 1 else side for side in sides)
    function = ir.Function(ir.Module(), ir.FunctionType(result, [given]), name)
    function.linkage = "internal"
    function.attributes.add("alwaysinline")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(emit(builder, *function.args))
    return str(function)


def with_definitions(text: str) -> str:
    """A module's text, in which these builtins are functions for LLVM to inline."""
    declaration = rf"(?m)^declare .*@({re.escape(WIDEN)}|{re.escape(NARROW)})\(.*$"
    return re.sub(declaration, lambda found: definition(found[1], found[1]), text)
