"""Casts of named tuples, and from floats to integers with one result on every device.

LLVM leaves a float out of range undefined, and then deletes the code that depends on it. These
are the results of x86-64, and so mostly those of NumPy.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from ...types.elements import HalfType


def cast_fields(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """From a named tuple to another tuple, which numba cannot do."""
    members = zip(cgutils.unpack_tuple(builder, value, len(source)), source, target, strict=True)
    return context.make_tuple(builder, target, [context.cast(builder, *m) for m in members])


def is_float_to_integer(given: types.Type, wanted: types.Type) -> bool:
    """A half becomes a float32 first."""
    is_float = isinstance(given, types.Float) and not isinstance(given, HalfType)
    return is_float and isinstance(wanted, types.Integer)


def saturated(builder: Any, value: Any, type_: types.Integer) -> Any:
    """The cast of NVIDIA's cards. A type of under 32 bits takes the low bits of such an integer.

    A NaN gives 0 from 32 bits to 32, and otherwise only the top bit.
    """
    wide = types.Integer.from_bitwidth(max(type_.bitwidth, 32), type_.signed)
    integer = ir.IntType(wide.bitwidth)
    is_single = value.type == ir.FloatType() and wide.bitwidth == 32
    result = integer(0 if is_single else 1 << (wide.bitwidth - 1))
    converted = (builder.fptosi if wide.signed else builder.fptoui)(value, integer)
    low, high = value.type(float(wide.minval)), value.type(float(wide.maxval + 1))
    result = builder.select(builder.fcmp_ordered("<=", value, low), integer(wide.minval), result)
    result = builder.select(builder.fcmp_ordered(">", value, low), converted, result)
    result = builder.select(builder.fcmp_ordered(">=", value, high), integer(wide.maxval), result)
    return builder.trunc(result, ir.IntType(type_.bitwidth))


def float_to_integer(builder: Any, value: Any, type_: types.Integer) -> Any:
    """It goes through an int32 if that holds the type, else an int64, and then wraps.

    NaN, and what that integer cannot hold, become its least value.
    """
    wide = ir.IntType(32 if type_.maxval < 2**31 else 64)
    limit = 2 ** (wide.width - 1)
    size = builder.call(builder.module.declare_intrinsic("llvm.fabs", [value.type]), [value])
    fits = builder.fcmp_ordered("<", size, value.type(float(limit)))
    result = builder.select(fits, builder.fptosi(value, wide), wide(-limit))
    if type_ == types.uint64:
        is_positive = builder.fcmp_ordered(">=", value, value.type(0.0))
        fits = builder.and_(is_positive, builder.fcmp_ordered("<", value, value.type(2.0**64)))
        return builder.select(fits, builder.fptoui(value, wide), result)
    return builder.trunc(result, ir.IntType(type_.bitwidth))
