"""Math functions under neutral names, in place of the host symbols that numba calls."""

from llvmlite import ir
from numba.core import cgutils

from ...ir import builtins

_INTRINSICS = frozenset(
    "sqrt exp exp2 log log2 log10 pow sin cos tan asin acos atan atan2 sinh cosh tanh floor "
    "ceil trunc rint fabs copysign ldexp fma".split()
)
_LIBRARY = frozenset(
    "asinh acosh atanh cbrt erf erfc expm1 log1p hypot lgamma tgamma nextafter fmod "
    "remainder".split()
)
_CONTRACTED = ("fadd", "fsub", "fmul")


def math_callee(module: ir.Module, name: str, type_: ir.FunctionType) -> ir.Function:
    suffix = type_.return_type.intrinsic_name + (".i32" if name == "ldexp" else "")
    prefix = "llvm." if name in _INTRINSICS else builtins.MATH
    return cgutils.get_or_insert_function(module, type_, f"{prefix}{name}.{suffix}")


def math_name(callee: ir.Function) -> str | None:
    """What a C function computes: `erff` and `erf` are both "erf"."""
    name = callee.name.replace("numba_gamma", "tgamma").removeprefix("numba_")
    if isinstance(callee.return_value.type, ir.FloatType):
        name = name.removesuffix("f")
    return name if name in _INTRINSICS or name in _LIBRARY else None


def neutralise(module: ir.Module) -> None:
    """Rename calls of libm, and allow fused multiply-add."""
    for function in list(module.functions):
        for block in function.blocks:
            for instruction in block.instructions:
                if instruction.opname in _CONTRACTED and not instruction.flags:
                    instruction.flags.append("contract")
                callee = instruction.callee if instruction.opname == "call" else None
                if isinstance(callee, ir.Function) and (name := math_name(callee)):
                    instruction.callee = math_callee(module, name, callee.function_type)
