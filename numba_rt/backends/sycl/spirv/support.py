"""What LLVM's SPIR-V back end is known to compile correctly. The rest aborts it, or worse."""

from ....ir import builtins
from ....ir.analysis.portability import STANDARD_INTEGERS
from ....ir.model import CASTS, FLOAT_OPERATIONS, INTEGER_OPERATIONS, Function, Instruction
from ....ir.types import F32, F64

_OPCODES = (
    CASTS
    | INTEGER_OPERATIONS
    | FLOAT_OPERATIONS
    | set("icmp fcmp select phi br ret call alloca load store getelementptr".split())
    | {"atomicrmw"}
)
_INTRINSICS = frozenset(("ctpop", "ctlz", "cttz", "fmuladd", "memcpy", "memset"))
_SCALARS = STANDARD_INTEGERS | {F32, F64}


def first_unsupported(function: Function) -> Instruction | None:
    return next((i for i in function.instructions() if not _is_supported(i)), None)


def _is_supported(instruction: Instruction) -> bool:
    if instruction.opcode not in _OPCODES:
        return False
    if instruction.opcode == "call" and not instruction.calling_convention:
        return builtins.math_function(instruction) in _INTRINSICS
    values = [*instruction.operands, *filter(None, [instruction.result])]
    return all(value.type in _SCALARS or value.type.is_pointer for value in values)
