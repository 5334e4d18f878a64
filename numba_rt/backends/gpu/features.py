"""Devices that lack float64, 64-bit atomics, or what a user's intrinsic has asked for."""

from collections.abc import Collection

from ...ir.analysis.portability import optional_constructs
from ...ir.builder import rewrite
from ...ir.model import Function, Instruction, Value
from ...ir.neutral import NeutralModule
from ...ir.source_lines import refusal
from ...ir.types import F32, F64, I64


def fit_to_features(
    function: Function, neutral: NeutralModule, device: str, lacks: Collection[str]
) -> None:
    """Raises CompileError, with the user's line, if the kernel needs what the device lacks.

    Without "float64", such parameters become float32, and the runtime must pass them so.
    """
    if "float64" in lacks:
        _narrow_float64_parameters(function)
    for feature in lacks:
        if any(_needs(instruction, feature) for instruction in function.instructions()):
            _refuse(feature, neutral, device)


def refuse_unsupported(instruction: Instruction, neutral: NeutralModule, device: str) -> None:
    """For one that a back end cannot compile. Raises CompileError if a user's line is to blame."""
    for construct in optional_constructs(instruction):
        if construct in neutral.needs:
            _refuse(construct, neutral, device)


def _refuse(feature: str, neutral: NeutralModule, device: str) -> None:
    cause = f"{neutral.name}: this line needs {feature}, which {device} lacks"
    raise refusal(cause, neutral.needs.get(feature, []))


def _narrow_float64_parameters(function: Function) -> None:
    """That is all that a weak argument needs if it only ever meets float32 values.

    Any other use keeps its old type, and so is refused.
    """
    narrow = {p: Value(F32, p.ref) for p in function.parameters if p.type == F64}
    function.parameters = [narrow.get(parameter, parameter) for parameter in function.parameters]
    rewrite(function, lambda _, i: narrow.get(i.operands[0]) if i.opcode == "fptrunc" else None)


def _needs(instruction: Instruction, feature: str) -> bool:
    types = [instruction.type, *(operand.type for operand in instruction.operands)]
    if feature == "float64":
        return F64 in types
    return instruction.is_atomic_access and (I64 in types or F64 in types)
