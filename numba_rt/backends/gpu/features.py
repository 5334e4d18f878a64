"""Devices that lack float64 or 64-bit atomics."""

from collections.abc import Collection

from ...ir.builder import rewrite
from ...ir.model import Function, Instruction, Value
from ...ir.neutral import NeutralModule
from ...ir.source_lines import refusal


def narrow_float64_parameters(function: Function) -> None:
    """For such a device csrc/backends/sycl/commands.c passes each float64 as a float32.

    That is all that a weak argument needs if it only ever meets float32 values.
    """
    narrow = {p: Value("float", p.ref) for p in function.parameters if p.type == "double"}
    function.parameters = [narrow.get(parameter, parameter) for parameter in function.parameters]
    rewrite(function, lambda _, i: narrow.get(i.operands[0]) if i.opcode == "fptrunc" else None)


def _needs(instruction: Instruction, feature: str) -> bool:
    types = [instruction.type, *(operand.type for operand in instruction.operands)]
    if feature == "float64":
        return "double" in types
    is_atomic = instruction.opcode in ("atomicrmw", "cmpxchg") or "atomic" in instruction.flags
    return is_atomic and ("i64" in types or "double" in types)


def refuse_missing(
    function: Function, neutral: NeutralModule, device: str, lacks: Collection[str]
) -> None:
    for feature in lacks:
        if any(_needs(instruction, feature) for instruction in function.instructions()):
            cause = f"{neutral.name}: this line needs {feature}, which {device} lacks"
            raise refusal(cause, neutral.needs.get(feature, []))
