"""Rewrites the integers that SPIR-V lacks, which LLVM's back end compiles wrongly in silence.

A SPIR-V boolean has no arithmetic, and the only widths are 8, 16, 32 and 64.
"""

from ....ir import builtins
from ....ir.analysis.portability import STANDARD_INTEGERS
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value, i64
from ....ir.types import I1, I8, I32, I64

_SIGNED = frozenset("sdiv srem ashr sext sitofp".split())
_OVERFLOWING = frozenset("add sub mul shl sdiv srem ashr trunc sext fptosi".split())
_PLAIN = frozenset("and or xor lshr udiv urem select phi freeze icmp zext uitofp fptoui".split())


def legalise_integers(function: Function) -> None:
    rewrite(function, _avoid_boolean_arithmetic)
    # Narrow odd widths live zero-extended in an i64. What else uses them is refused later.
    users = [i for i in function.instructions() if any(map(_odd_width, _values(i)))]
    if users and all(map(_can_be_emulated, users)):
        rewrite(function, _emulate_odd_width)
        function.map_values(_promoted)


def _can_be_emulated(instruction: Instruction) -> bool:
    is_bit_count = builtins.math_function(instruction) == "ctpop"
    return is_bit_count or instruction.opcode in _SIGNED | _OVERFLOWING | _PLAIN


def _values(instruction: Instruction) -> list[Value]:
    return [*instruction.operands, *filter(None, [instruction.result])]


def _odd_width(value: Value) -> int | None:
    is_odd = value.type.is_integer and value.type not in STANDARD_INTEGERS
    return value.type.bits if is_odd and value.type.bits < 64 else None


def _is_signed(instruction: Instruction) -> bool:
    if instruction.opcode == "icmp":
        return instruction.int_predicate.is_signed
    return instruction.opcode in _SIGNED


def _promoted(value: Value) -> Value:
    if (width := _odd_width(value)) is None:
        return value
    return Value(I64, value.ref) if value.integer is None else i64(value.integer % 2**width)


def _emulate_odd_width(builder: Builder, instruction: Instruction) -> Value | bool | None:
    opcode = instruction.opcode
    if opcode in ("phi", "select", "freeze") or not any(map(_odd_width, _values(instruction))):
        return None
    assert instruction.result

    def extended(value: Value) -> Value:
        width = _odd_width(value)
        if width is None or not _is_signed(instruction):
            return _promoted(value)
        spare = i64(64 - width)
        return builder.binary("ashr", builder.binary("shl", _promoted(value), spare), spare)

    operands = [extended(value) for value in instruction.operands]
    type_ = _promoted(instruction.result).type
    if opcode in ("trunc", "zext", "sext"):
        widening = "sext" if opcode == "sext" else "zext"
        result = operands[0]
        result = result if result.type == I64 else builder.emit(widening, I64, result)
        result = result if type_ == I64 else builder.emit("trunc", type_, result)
    elif opcode == "call":
        result = builder.call("llvm.ctpop", type_, *operands)
    else:
        result = builder.recompute(instruction, *operands, type_=type_)
    width = _odd_width(instruction.result)
    if width is None:
        return result
    masked = Instruction("and", _promoted(instruction.result), [result, i64(2**width - 1)])
    builder.block.instructions.append(masked)
    return True


def _avoid_boolean_arithmetic(builder: Builder, instruction: Instruction) -> Value | None:
    opcode, operands, type_ = instruction.opcode, instruction.operands, instruction.type
    if opcode == "trunc" and type_ == I1:
        bit = builder.binary("and", operands[0], Value(operands[0].type, "1"))
        return builder.compare("ne", bit, Value(bit.type, "0"))
    if opcode == "load" and type_ == I1:
        return builder.compare("ne", builder.load(I8, operands[0]), Value(I8, "0"))
    if not operands or operands[0].type != I1:
        return None
    match opcode:
        case "sitofp" | "uitofp":
            one = "-1.0" if opcode == "sitofp" else "1.0"
            return builder.select(operands[0], Value(type_, one), Value(type_, "0.0"))
        case "store":
            operands[0] = builder.emit("zext", I8, operands[0])
        case "icmp":
            extension = "sext" if _is_signed(instruction) else "zext"
            operands[:] = [builder.emit(extension, I32, value) for value in operands]
        case "add" | "sub" | "mul":
            return builder.binary("and" if opcode == "mul" else "xor", *operands[:2])
    return None
