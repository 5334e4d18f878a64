"""Computes a kernel's integers for one work-item of a known launch. Memory is never known."""

import operator
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ... import builtins, constants
from ...attributes import Relation
from ...model import CASTS, FALSE, TRUE, Instruction, Value
from ...types import F32
from ..addresses import offset_terms
from ..ranges.values import operation_of


class Pointer(NamedTuple):
    array: Value
    offset: int


@dataclass(eq=False)
class Unknown:
    sources: Sequence["Unknown"] = ()
    alternatives: Sequence["Unknown"] = ()
    """Those of its sources that it may well equal."""
    loaded_from: Pointer | None = None
    is_used: bool = False

    def use(self) -> None:
        pending = [self]
        while pending:
            if not (value := pending.pop()).is_used:
                value.is_used = True
                pending += value.sources

    def may_be_loaded_from(self, place: Pointer) -> bool:
        seen, pending = set(), [self]
        while pending:
            if (value := pending.pop()).loaded_from == place:
                return True
            seen.add(value)
            pending += [other for other in value.alternatives if other not in seen]
        return False


Known = int | float | Pointer
"""An integer is held as unsigned."""

_WRAPPING: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "umin": min,
    "umax": max,
}
_RELATIONS = {relation: getattr(operator, relation) for relation in Relation}
_CHOOSING = frozenset(
    "select and or smin smax umin umax minnum maxnum minimum maximum fmin fmax".split()
)
# The right operand that changes nothing.
_IDENTITIES = dict.fromkeys("add sub or xor fadd fsub".split(), 0) | {
    "mul": 1,
    "fmul": 1,
    "fdiv": 1,
}


def signed(number: int, bits: int) -> int:
    return number - (number >> bits - 1 << bits)


def constant(value: Value) -> Known | Unknown:
    if value in (TRUE, FALSE):
        return int(value == TRUE)
    if value.integer is not None and value.type.is_integer:
        return value.integer % 2**value.type.bits
    if value.type.is_float and not value.is_undefined:
        return struct.unpack("<f" if value.type is F32 else "<d", constants.bytes_of(value))[0]
    return Unknown()


def result_of(instruction: Instruction, operands: list[Known | Unknown]) -> Known | Unknown:
    """For one that touches no memory."""
    name = operation_of(instruction)
    if instruction.calls(builtins.HINT) or name in ("freeze", "addrspacecast"):
        return operands[0]
    if name == "select" and isinstance(operands[0], int):
        return operands[2 - operands[0]]
    if name == "getelementptr":
        return _moved(instruction, operands)
    integers = [operand for operand in operands if isinstance(operand, int)]
    if (
        len(integers) == len(operands)
        and (known := _of_integers(name, instruction, integers)) is not None
    ):
        return known if isinstance(known, float) else known % 2**instruction.type.bits
    if name in ("mul", "fmul", "and") and 0 in operands:
        return operands[operands.index(0)]
    if name in ("fpext", "fptrunc") and operands[0] in (0, 1):
        return operands[0]
    if name in _IDENTITIES and operands[1] == _IDENTITIES[name]:
        return operands[0]
    sources = [operand for operand in operands if isinstance(operand, Unknown)]
    is_cast = name in CASTS or (instruction.predicate == "ne" and operands[1] == 0)  # to a bool
    return Unknown(sources, sources if name in _CHOOSING or is_cast else ())


def _moved(gep: Instruction, operands: list[Known | Unknown]) -> Pointer | Unknown:
    start, *indices = operands
    if not isinstance(start, Pointer) or not all(isinstance(index, int) for index in indices):
        return Unknown([operand for operand in operands if isinstance(operand, Unknown)])
    offset = start.offset
    for given, (index, size) in zip(indices, offset_terms(gep), strict=True):
        assert isinstance(given, int)
        offset += size * (signed(given, index.type.bits) if index.is_local else index.integer or 0)
    return Pointer(start.array, offset)


def _of_integers(name: str, instruction: Instruction, numbers: list[int]) -> int | float | None:
    if not numbers:
        return None
    bits = instruction.operands[0].type.bits
    first, last = numbers[0], numbers[-1]
    left, right = signed(first, bits), signed(last, bits)
    match name:
        case _ if name in _WRAPPING:
            return _WRAPPING[name](first, last)
        case "icmp":
            predicate = instruction.int_predicate
            pair = (left, right) if predicate.is_signed else (first, last)
            return int(_RELATIONS[predicate.relation](*pair))
        case "zext" | "trunc":
            return first
        case "sext":
            return left
        case "sitofp" | "uitofp" if abs(number := left if name == "sitofp" else first) < 2**24:
            return float(number)
        case "smin" | "smax":
            return (min if name == "smin" else max)(left, right)
        case "abs":
            return abs(left)
        case "shl" if last < bits:
            return first << last
        case "lshr" | "ashr" if last < bits:
            return (first if name == "lshr" else left) >> last
        case "udiv" | "urem" if last:
            return divmod(first, last)[name == "urem"]
        case "sdiv" | "srem" if last:
            quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
            return quotient if name == "sdiv" else left - quotient * right
    return None
