"""Calls of OpenCL's built-in functions, in place of math builtins and LLVM's intrinsics."""

from ....ir import builtins
from ....ir.builder import Builder, rewrite
from ....ir.model import FALSE, Function, Instruction, Value
from ....ir.types import F32, F64, I8, I16, I32, I64, IntType, Type

_MANGLED = {F32: "f", F64: "d", I8: "c", I16: "s", I32: "i", I64: "l"}

_SAME_NAME = frozenset(
    "sqrt exp exp2 exp10 log log2 log10 pow sin cos tan asin acos atan atan2 sinh cosh tanh "
    "floor ceil trunc rint round fabs copysign ldexp fma asinh acosh atanh cbrt erf erfc "
    "expm1 log1p hypot lgamma tgamma nextafter fmod remainder".split()
)
_OTHER_NAME = {
    "minnum": "fmin",
    "maxnum": "fmax",
    "minimumnum": "fmin",
    "maximumnum": "fmax",
    "nearbyint": "rint",
    "roundeven": "rint",
    "powi": "pown",
}


def call(builder: Builder, name: str, type_: Type, *operands: Value, mangled: str = "") -> Value:
    """`mangled` spells the parameter types, where they are not all signed scalars."""
    mangled = mangled or "".join(_MANGLED[operand.type] for operand in operands) or "v"
    callee = f"_Z{len(name)}{name}{mangled}"
    return builder.call(callee, type_, *operands, convention="spir_func")


def lower_math(function: Function) -> None:
    rewrite(function, _lower)


def _is_in_classes(builder: Builder, value: Value, classes: int) -> Value:
    """Each of LLVM's ten classes of floats is an interval of bit patterns."""
    width, fraction = (32, 23) if value.type == F32 else (64, 52)
    sign = 1 << width - 1
    infinity = sign - (1 << fraction)
    quiet = infinity + (1 << fraction - 1)
    positive = [(0, 1), (1, 1 << fraction), (1 << fraction, infinity), (infinity, infinity + 1)]
    nans = [(infinity + 1, quiet), (quiet, sign)]
    negative = [(sign + start, sign + stop) for start, stop in reversed(positive)]
    intervals = [pair for bit, pair in enumerate(nans + negative + positive) if classes >> bit & 1]
    intervals += [(sign + start, sign + stop) for start, stop in intervals if (start, stop) in nans]

    bits, result = builder.emit("bitcast", IntType(width), value), FALSE
    for start, stop in intervals:
        offset = builder.binary("sub", bits, Value(bits.type, str(start)))
        inside = builder.compare("ult", offset, Value(bits.type, str(stop - start)))
        result = builder.binary("or", result, inside)
    return result


def _lower(builder: Builder, instruction: Instruction) -> Value | None:
    name = "fmod" if instruction.opcode == "frem" else builtins.math_function(instruction)
    operands, type_ = instruction.operands, instruction.type
    if name in _SAME_NAME or name in _OTHER_NAME:
        return call(builder, _OTHER_NAME.get(name, name), type_, *operands)
    match name or instruction.opcode:
        case "freeze":
            return operands[0]
        case "llrint" | "lrint":
            rounded = call(builder, "rint", operands[0].type, operands[0])
            return builder.emit("fptosi", type_, rounded)
        case "is.fpclass":
            return _is_in_classes(builder, operands[0], operands[1].integer or 0)
        case "minimum" | "maximum":  # LLVM's back end would drop the NaN
            chosen = call(builder, "fmin" if name == "minimum" else "fmax", type_, *operands)
            unordered = builder.compare_floats("uno", *operands)
            return builder.select(unordered, builder.binary("fadd", *operands[:2]), chosen)
    return None
