"""The signature and the implementation of each function of libdevice."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import register_jitable

from ..frontend.builtins.support import call_builtin, type_name
from ..frontend.target.casts import saturated
from ..frontend.target.overrides import Lowering
from ..kernel_api import fma
from ..types.elements import float16
from . import number_intrinsics
from . import special_functions as special
from .typed_functions import computing

_I16, _I32, _I64, _F32, _F64 = types.int16, types.int32, types.int64, types.float32, types.float64
_LOW_WORD, _WORD = np.uint64(0xFFFFFFFF), np.uint64(32)
_DIRECTED = ("rd", "ru", "rz")

_Row = tuple[str, Any, Lowering]
"""One or more names, their signature, and their lowering."""


def _exp10(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return call_builtin(builder, f"llvm.exp10.{type_name(args[0].type)}", args[0].type, *args)


def _same_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


def _casting(*steps: types.Type) -> Lowering:
    """It reads the argument's bits as the first type, and casts them to the second."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], *steps)

    return lower


def _sincos(x: Any) -> tuple[Any, Any]:
    return math.sin(x), math.cos(x)


def _rsqrt(x: Any) -> Any:
    return np.reciprocal(np.sqrt(x))


_SAME_IN_MATH = """
    acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 fabs lgamma log log10
    log1p log2 sin sinh sqrt tan tanh
""".split()
_UNARY: dict[str, Callable] = {name: getattr(math, name) for name in _SAME_IN_MATH} | {
    "ceil": np.ceil,
    "floor": np.floor,
    "trunc": np.trunc,
    "rint": np.rint,
    "nearbyint": np.rint,
    "round": special.round_away,
    "tgamma": math.gamma,
    "rsqrt": _rsqrt,
    "rcbrt": lambda x: np.reciprocal(math.cbrt(x)),
    "sinpi": lambda x: special.sincospi(x)[0],
    "cospi": lambda x: special.sincospi(x)[1],
    "erfinv": special.erfinv,
    "erfcinv": special.erfcinv,
    "erfcx": special.erfcx,
    "normcdf": special.normcdf,
    "normcdfinv": special.normcdfinv,
    "logb": special.logb,
}
_BINARY: dict[str, Callable] = {
    **{name: getattr(math, name) for name in "atan2 copysign fmod hypot pow remainder".split()},
    "nextafter": np.nextafter,
    "fmax": np.fmax,
    "fmin": np.fmin,
    "fdim": lambda x, y: type(x)(0) if x <= y else x - y,
}


def _of_floats(real: Any, f: str, letter: str) -> Iterator[_Row]:
    """Names end in `f`, and those that say how they round start with `letter`."""
    unary, binary, pair = real(real), real(real, real), types.UniTuple(real, 2)(real)
    yield from ((name + f, unary, computing(function)) for name, function in _UNARY.items())
    yield from ((name + f, binary, computing(function)) for name, function in _BINARY.items())
    yield f"exp10{f}", unary, _exp10
    yield f"fma{f} fma{f}_rn", real(real, real, real), number_intrinsics.fuse
    yield f"ldexp{f} scalbn{f}", real(real, _I32), computing(math.ldexp)
    yield f"powi{f}", real(real, _I32), computing(pow)
    yield f"frexp{f}", types.Tuple([real, _I32])(real), computing(math.frexp)
    yield f"modf{f}", pair, computing(math.modf)
    yield f"sincos{f}", pair, computing(_sincos)
    yield f"sincospi{f}", pair, computing(special.sincospi)
    yield f"ilogb{f}", _I32(real), computing(special.ilogb)
    yield f"llrint{f}", _I64(real), _to_integer(np.rint, real, _I64)
    yield f"llround{f}", _I64(real), _to_integer(special.round_away, real, _I64)
    yield "finitef" if f else "isfinited", _I32(real), computing(math.isfinite)
    for name, test in (("isinf", math.isinf), ("isnan", math.isnan), ("signbit", np.signbit)):
        yield name + letter, _I32(real), computing(test)
    # Programs call these three so that a product and a sum are not fused.
    yield f"{letter}add_rn", binary, computing(lambda x, y: fma(x, type(x)(1), y))
    yield f"{letter}sub_rn", binary, computing(lambda x, y: fma(y, type(x)(-1), x))
    yield f"{letter}mul_rn", binary, computing(lambda x, y: fma(x, y, type(x)(-0.0)))
    yield f"{letter}div_rn", binary, computing(operator.truediv)
    yield f"{letter}rcp_rn", unary, computing(np.reciprocal)
    yield f"{letter}sqrt_rn", unary, computing(math.sqrt)


def _of_singles() -> Iterator[_Row]:
    """The fast ones are as exact as the others here."""
    unary, binary = _F32(_F32), _F32(_F32, _F32)
    for name in "cos exp log log10 log2 sin tan".split():
        yield f"fast_{name}f", unary, computing(_UNARY[name])
    yield "fast_exp10f", unary, _exp10
    yield "fast_powf", binary, computing(math.pow)
    yield "fast_fdividef", binary, computing(operator.truediv)
    yield "fast_sincosf", types.UniTuple(_F32, 2)(_F32), computing(_sincos)
    yield "frsqrt_rn", unary, computing(lambda x: 1 / math.sqrt(np.float64(x)))
    yield "saturatef", unary, computing(lambda x: np.fmin(np.fmax(x, type(x)(0)), type(x)(1)))


def _to_integer(rounding: Callable, real: Any, integer: Any) -> Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return saturated(builder, computing(rounding)(context, builder, real(real), args), integer)

    return lower


@register_jitable
def _below(x: float) -> Any:
    near = np.float32(x)
    return np.nextafter(near, np.float32(-math.inf)) if near > x else near


def _conversions() -> Iterator[_Row]:
    integers = {"int": _I32, "uint": types.uint32, "ll": _I64, "ull": types.uint64}
    roundings = {"rn": np.rint, "rd": np.floor, "ru": np.ceil, "rz": np.trunc}
    for (c_real, real), (c_integer, integer) in itertools.product(
        {"float": _F32, "double": _F64}.items(), integers.items()
    ):
        signed = types.Integer.from_bitwidth(integer.bitwidth)
        yield f"{c_integer}2{c_real}_rn", real(signed), _casting(integer, real)
        for mode, rounding in roundings.items():
            yield f"{c_real}2{c_integer}_{mode}", signed(real), _to_integer(rounding, real, integer)
    yield "double2float_rn", _F32(_F64), _casting(_F64, _F32)
    yield "double2float_rd", _F32(_F64), computing(_below)
    yield "double2float_ru", _F32(_F64), computing(lambda x: -_below(-x))
    yield "double2float_rz", _F32(_F64), computing(lambda x: math.copysign(_below(abs(x)), x))
    yield "float2half_rn", _I16(_F32), _casting(_F32, float16)
    yield "half2float", _F32(_I16), _casting(float16, _F32)
    yield "float_as_int", _I32(_F32), _same_bits
    yield "int_as_float", _F32(_I32), _same_bits
    yield "double_as_longlong", _I64(_F64), _same_bits
    yield "longlong_as_double", _F64(_I64), _same_bits
    yield "double2hiint", _I32(_F64), computing(lambda x: np.float64(x).view(np.int64) >> 32)
    yield "double2loint", _I32(_F64), computing(lambda x: np.float64(x).view(np.int64))
    yield "hiloint2double", _F64(_I32, _I32), computing(_from_words)


@register_jitable
def _unsigned(x: Any) -> Any:
    """An int32's bits, in an int64."""
    return np.int64(x) & 0xFFFFFFFF


def _from_words(high: Any, low: Any) -> Any:
    return np.int64(np.int64(high) << 32 | _unsigned(low)).view(np.float64)


@register_jitable
def _high_product(x: Any, y: Any) -> Any:
    """The upper half of the product of two uint64."""
    x0, x1 = np.uint64(x) & _LOW_WORD, np.uint64(x) >> _WORD
    y0, y1 = np.uint64(y) & _LOW_WORD, np.uint64(y) >> _WORD
    middle = x1 * y0 + (x0 * y0 >> _WORD)
    return np.int64(x1 * y1 + (middle >> _WORD) + (x0 * y1 + (middle & _LOW_WORD) >> _WORD))


def _permuted_bytes(x: Any, y: Any, selector: Any) -> int:
    both, result = np.int64(y) << 32 | _unsigned(x), 0
    for place in range(4):
        result |= (both >> 8 * (selector >> 4 * place & 7) & 0xFF) << 8 * place
    return result


_OF_TWO_INT32: dict[str, Callable] = {
    "min": np.minimum,
    "max": np.maximum,
    "umin": lambda x, y: np.minimum(_unsigned(x), _unsigned(y)),
    "umax": lambda x, y: np.maximum(_unsigned(x), _unsigned(y)),
    "hadd": lambda x, y: x + y >> 1,
    "rhadd": lambda x, y: x + y + 1 >> 1,
    "uhadd": lambda x, y: _unsigned(x) + _unsigned(y) >> 1,
    "urhadd": lambda x, y: _unsigned(x) + _unsigned(y) + 1 >> 1,
    "mulhi": lambda x, y: x * y >> 32,
    "umulhi": lambda x, y: _unsigned(x) * _unsigned(y) >> 32,
    "mul24": lambda x, y: (np.int64(x) << 40 >> 40) * (np.int64(y) << 40 >> 40),
    "umul24": lambda x, y: (x & 0xFFFFFF) * (y & 0xFFFFFF),
}
_OF_TWO_INT64: dict[str, Callable] = {
    "llmin": np.minimum,
    "llmax": np.maximum,
    "ullmin": lambda x, y: x if np.uint64(x) < np.uint64(y) else y,
    "ullmax": lambda x, y: x if np.uint64(x) > np.uint64(y) else y,
    "umul64hi": _high_product,
    "mul64hi": lambda x, y: _high_product(x, y) - (x >> 63 & y) - (y >> 63 & x),
}
_OF_THREE_INT32: dict[str, Callable] = {
    "sad": lambda x, y, z: np.abs(x - y) + z,
    "usad": lambda x, y, z: np.abs(_unsigned(x) - _unsigned(y)) + z,
    "byte_perm": _permuted_bytes,
}


def _of_integers() -> Iterator[_Row]:
    for integer, ll in ((_I32, ""), (_I64, "ll")):
        yield f"{ll}abs", integer(integer), computing(np.abs)
        yield f"brev{ll}", integer(integer), number_intrinsics.reverse
        yield f"clz{ll}", _I32(integer), number_intrinsics.count_leading_zeros
        yield f"ffs{ll}", _I32(integer), number_intrinsics.find_first_set
        yield f"popc{ll}", _I32(integer), number_intrinsics.count_ones
    for functions, signature in (
        (_OF_TWO_INT32, _I32(_I32, _I32)),
        (_OF_TWO_INT64, _I64(_I64, _I64)),
        (_OF_THREE_INT32, _I32(_I32, _I32, _I32)),
    ):
        yield from ((name, signature, computing(f)) for name, f in functions.items())


def lacking() -> Iterator[tuple[str, str]]:
    """Each name, with what to do instead."""
    rounded = """
        dadd ddiv dmul drcp dsqrt fadd fdiv fmul frcp fsqrt fsub fma fmaf
        int2float uint2float ll2float ull2float ll2double ull2double
    """
    for name, mode in itertools.product(rounded.split(), _DIRECTED):
        yield f"{name}_{mode}", f"devices here round only to nearest, as {name}_rn does"
    for f in ("", "f"):
        yield f"remquo{f}", f"remainder{f} gives its first result"
        for name in "j0 j1 jn y0 y1 yn".split():
            yield name + f, "compute Bessel functions with scipy.special, and pass them in an array"


def rows() -> Iterator[_Row]:
    yield from _of_floats(_F64, "", "d")
    yield from _of_floats(_F32, "f", "f")
    yield from itertools.chain(_of_singles(), _conversions(), _of_integers())
