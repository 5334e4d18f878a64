"""Casts to and from halves, in kernels and in host code. Each rounds once, as NumPy's do."""

import itertools
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_cast, lower_constant

from ...base.dtypes import passed_bits
from ...ir import builtins, float16
from ...types.elements import HalfType, bfloat16
from .code_library import DeviceModule

_I16, _I32, _I64, _F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()


def _builtin(builder: Any, name: str, result: ir.Type, *values: Any) -> Any:
    type_ = ir.FunctionType(result, [value.type for value in values])
    callee = cgutils.get_or_insert_function(builder.module, type_, name)
    for attribute in ("readnone", "nounwind"):
        callee.attributes.add(attribute)
    return builder.call(callee, values)


def _converted(builder: Any, result: Any, source: Any) -> Any:
    """With a hint, by which an update is still known for a sum or a maximum."""
    if not isinstance(builder.module, DeviceModule):
        return result
    name = f"{builtins.HINT}converted.{result.type.intrinsic_name}.{source.type.intrinsic_name}"
    return _builtin(builder, name, result.type, result, source)


def widened(builder: Any, value: Any, type_: HalfType) -> Any:
    """A half's float32."""
    if type_ == bfloat16:
        bits = builder.shl(builder.zext(value, _I32), _I32(16))
        return _converted(builder, builder.bitcast(bits, _F32), value)
    if isinstance(builder.module, DeviceModule):
        return _builtin(builder, float16.WIDEN, _F32, value)
    return float16.widened(builder, value)


def narrowed(builder: Any, value: Any, type_: HalfType) -> Any:
    """A float32's half."""
    if type_ == bfloat16:
        bits = builder.bitcast(value, _I32)
        top = builder.lshr(bits, _I32(16))
        nudged = builder.add(builder.add(bits, _I32(0x7FFF)), builder.and_(top, _I32(1)))
        nan = builder.or_(builder.and_(bits, _I32(0x8000_0000)), _I32(0x7FC0_0000))
        rounded = builder.select(builder.fcmp_unordered("uno", value, value), nan, nudged)
        return _converted(builder, builder.trunc(builder.lshr(rounded, _I32(16)), _I16), value)
    if isinstance(builder.module, DeviceModule):
        return _builtin(builder, float16.NARROW, _I16, value)
    return float16.narrowed(builder, value)


def _rounded_to_odd(builder: Any, bits: Any, dropped: Any) -> Any:
    """Without the low bits of a mask. The next one is set if any of those was."""
    carried = builder.add(builder.and_(bits, dropped), dropped)
    return builder.and_(builder.or_(bits, carried), builder.not_(dropped))


def _single_for(context: Any, builder: Any, value: Any, given: Any, half: HalfType) -> Any:
    """A float32 that rounds to the same half as `value`, which the nearest one may not."""
    if isinstance(given, types.Float) and given.bitwidth == 64:
        # 13 bits are left: two more than a float16 has, and few enough for a subnormal float32.
        odd = _rounded_to_odd(builder, builder.bitcast(value, _I64), _I64(2**40 - 1))
        return _converted(builder, builder.fptrunc(builder.bitcast(odd, value.type), _F32), value)
    if half == bfloat16 and isinstance(given, types.Integer) and given.bitwidth > 24:
        negative = cgutils.is_neg_int(builder, value) if given.signed else cgutils.false_bit
        size = builder.select(negative, builder.neg(value), value)
        for shift in range(0, given.bitwidth - 24, 12):  # each step leaves 13 bits or more
            is_long = cgutils.is_not_null(builder, builder.lshr(size, size.type(24 + shift)))
            odd = _rounded_to_odd(builder, size, size.type(2 ** (12 + shift) - 1))
            size = builder.select(is_long, odd, size)
        single = builder.uitofp(size, _F32)
        return builder.select(negative, builder.fneg(single), single)
    return context.cast(builder, value, given, types.float32)


def _cast(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    if isinstance(given, HalfType):
        return context.cast(builder, widened(builder, value, given), types.float32, wanted)
    single = _single_for(context, builder, value, types.unliteral(given), wanted)
    return narrowed(builder, single, wanted)


_REALS = (types.Float, types.Integer, types.Boolean)
for _pair in (
    *itertools.product([HalfType], (*_REALS, types.Complex, HalfType)),
    *itertools.product((*_REALS, types.IntegerLiteral, types.BooleanLiteral), [HalfType]),
):
    lower_cast(*_pair)(_cast)


@lower_constant(HalfType)
def _constant(context: Any, builder: Any, type_: HalfType, value: Any) -> Any:
    with np.errstate(over="ignore"):
        return _I16(passed_bits(type_.cast_python_value(value)))
