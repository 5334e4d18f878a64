"""What a user's intrinsic may bring into a kernel, of all that the model can hold."""

from collections.abc import Iterator

from .. import builtins
from ..errors import UnsupportedIRError
from ..model import Function, Instruction
from ..types import F32, F64, I1, I8, I16, I32, I64

STANDARD_INTEGERS = frozenset((I1, I8, I16, I32, I64))

ELEMENTWISE_INTRINSICS = frozenset(
    "sqrt fabs floor ceil trunc rint nearbyint round roundeven lrint llrint copysign fma fmuladd "
    "exp exp2 exp10 log log2 log10 pow powi ldexp sin cos tan asin acos atan atan2 sinh cosh tanh "
    "minnum maxnum minimum maximum minimumnum maximumnum is.fpclass fptosi.sat fptoui.sat abs "
    "smin smax umin umax scmp ucmp ctpop ctlz cttz bswap bitreverse fshl fshr sadd.sat ssub.sat "
    "uadd.sat usub.sat sshl.sat ushl.sat lround llround canonicalize".split()
)
# They mean the same on every target, and for a work-item as for a thread.
_NEUTRAL_INTRINSICS = ELEMENTWISE_INTRINSICS | {
    *"memcpy memmove memset expect expect.with.probability prefetch frexp modf sincos".split(),
    *(f"{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")),
}


def intrinsic_of(instruction: Instruction) -> str | None:
    """The name of the intrinsic that it calls, without its types, such as "llvm.fma"."""
    return f"llvm.{builtins.math_function(instruction)}" if instruction.calls("llvm.") else None


def target_intrinsics(function: Function) -> list[str]:
    """Those that it calls and that belong to one kind of processor, or to a whole thread."""
    return [
        name
        for call in function.instructions()
        if (name := intrinsic_of(call)) and builtins.math_function(call) not in _NEUTRAL_INTRINSICS
    ]


def optional_constructs(instruction: Instruction) -> Iterator[str]:
    """Its intrinsic and its integers of unusual widths, which a back end may lack."""
    if name := intrinsic_of(instruction):
        yield name
    for type_ in (instruction.type, *(operand.type for operand in instruction.operands)):
        if type_.is_integer and type_ not in STANDARD_INTEGERS:
            yield str(type_)


def check_atomics(function: Function) -> None:
    """Raises UnsupportedIRError for one on a type that some back end has no atomics for."""
    for access in function.instructions():
        if not access.is_atomic_access:
            continue
        opcode = access.opcode
        type_ = access.type if opcode == "load" else access.operands[opcode != "store"].type
        if type_ not in (I32, I64) and (opcode != "atomicrmw" or type_ not in (F32, F64)):
            construct = f"{opcode} atomic" if opcode in ("load", "store") else opcode
            raise UnsupportedIRError(f"`{construct}` on the type {type_}", construct)
