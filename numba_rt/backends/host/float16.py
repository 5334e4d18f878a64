"""Conversions of float16 for a gang: F16C's instructions, or else integer code."""

from ...ir import float16
from ...ir.model import Instruction
from ...ir.types import F32, I16, Type, VectorType
from .machine import host_cpu

CONVERSIONS = (float16.WIDEN, float16.NARROW)


def _lanes(type_: Type) -> int:
    return type_.count if isinstance(type_, VectorType) else 1


def conversion_name(builtin: str, result: Type) -> str:
    return f"{builtin}.v{_lanes(result)}"


def conversion_function(call: Instruction) -> str | None:
    """The definition of what is called, if that has a `conversion_name`."""
    builtin, lanes = call.callee.rpartition(".")[0], _lanes(call.type)
    if builtin not in CONVERSIONS:
        return None
    if not host_cpu().has_f16c:
        return float16.definition(builtin, call.callee, lanes)
    single, bits = call.type.with_scalar(F32), call.type.with_scalar(I16)
    half = f"<{lanes} x half>" if lanes > 1 else "half"
    # Without the fences, LLVM would compute in float16, where it may fuse away a rounding.
    if builtin == float16.WIDEN:
        steps = (
            f"%half = bitcast {bits} %given to {half}",
            f"%single = fpext {half} %half to {single}",
            f"%result = call {single} @llvm.arithmetic.fence({single} %single)",
        )
    else:
        steps = (
            f"%single = call {single} @llvm.arithmetic.fence({single} %given)",
            f"%half = fptrunc {single} %single to {half}",
            f"%result = bitcast {half} %half to {bits}",
        )
    head = f"define internal {call.type} @{call.callee}({call.operands[0].type} %given)"
    return "\n".join([f"{head} alwaysinline {{", *steps, f"ret {call.type} %result", "}"])
