"""Replaces vectors by their elements.

They come from users' intrinsics. A work-item's code is scalar on every back end: it is the
work-items that run side by side.
"""

import functools
import math

from .. import builtins, constants
from ..analysis.addresses import offset_terms
from ..analysis.cfg import sort_blocks
from ..analysis.portability import ELEMENTWISE_INTRINSICS
from ..builder import Builder, rewrite
from ..errors import UnsupportedIRError
from ..model import Function, Instruction, Module, Value, i64
from ..types import I64, ArrayType, IntType, Type

Elements = list[Value]

# For each `llvm.vector.reduce`, the instruction or else the intrinsic that combines two elements.
_REDUCING_OPCODES = {
    f"vector.reduce.{name}": name for name in "add mul and or xor fadd fmul".split()
}
_REDUCING_INTRINSICS = {
    f"vector.reduce.{name}": f"llvm.{intrinsic}"
    for name, intrinsic in zip(
        "smin smax umin umax fmin fmax fminimum fmaximum".split(),
        "smin smax umin umax minnum maxnum minimum maximum".split(),
        strict=True,
    )
}


def scalarise_vectors(module: Module) -> None:
    """Aggregates must be split, and no atomic be on a vector. Afterwards no type holds one."""
    for constant in module.constants:
        if constant.value.type.holds_vector:
            constant.value = constants.string(constants.bytes_of(constant.value))
    if any(map(_has_vectors, module.kernel.instructions())):
        _scalarise(module.kernel)


def _has_vectors(instruction: Instruction) -> bool:
    if instruction.type.holds_vector or instruction.element_type.holds_vector:
        return True
    return any(operand.type.holds_vector for operand in instruction.operands)


def _scalarise(function: Function) -> None:
    sort_blocks(function)
    scalariser = _Scalariser()
    rewrite(function, scalariser.replace)
    for phi, original, lane in scalariser.phis:
        phi.operands = [scalariser.elements(operand)[lane] for operand in original.operands]
    function.replace_uses(scalariser.scalars)
    # A vector's alignment was only ever a promise about memory that the back ends lay out anew.
    for access in function.instructions():
        if access.opcode in ("load", "store") and access.alignment:
            own = (access.result or access.operands[0]).type.alignment
            access.alignment = min(access.alignment, own)


class _Scalariser:
    def __init__(self) -> None:
        self._elements: dict[Value, Elements] = {}
        self.scalars: dict[Value, Value] = {}
        """What replaces each scalar that was computed from a vector."""
        self.phis: list[tuple[Instruction, Instruction, int]] = []

    def elements(self, value: Value) -> Elements:
        """A scalar is its own only element."""
        if not value.type.is_vector:
            return [value]
        return self._elements[value] if value.is_local else constants.members_of(value)

    def replace(self, builder: Builder, instruction: Instruction) -> bool | None:
        if not _has_vectors(instruction):
            return None
        elements = self._emit(builder, instruction)
        if instruction.result and instruction.type.is_vector:
            self._elements[instruction.result] = elements
        elif instruction.result:
            (self.scalars[instruction.result],) = elements
        return True

    def _emit(self, builder: Builder, instruction: Instruction) -> Elements:
        type_, count = instruction.type, len(instruction.type.members) or 1
        if instruction.opcode == "phi":
            return [self._phi(builder, instruction, lane) for lane in range(count)]
        operands = [self.elements(operand) for operand in instruction.operands]
        match instruction.opcode:
            case "alloca":
                words = -(-instruction.element_type.size // I64.size)
                return [builder.alloca(ArrayType(I64, words))]
            case "load":
                return _load(builder, instruction)
            case "store":
                _store(builder, instruction, operands[0])
                return []
            case "extractelement":
                return [_extract(builder, operands[0], instruction.operands[1])]
            case "insertelement":
                return _insert(builder, operands[0], *instruction.operands[1:])
            case "shufflevector":
                both, undefined = operands[0] + operands[1], constants.poison(type_.scalar)
                return [undefined if i.integer is None else both[i.integer] for i in operands[2]]
            case "bitcast":
                return _bitcast(builder, operands[0], type_)
            case "call" if (name := builtins.math_function(instruction)) not in (
                ELEMENTWISE_INTRINSICS
            ):
                return [_reduce(builder, instruction, name or "", operands)]
        # Beside vectors, a scalar stands for each of their elements.
        lanes = zip(*(each * (count // len(each)) for each in operands), strict=True)
        return [_elementwise(builder, instruction, list(lane)) for lane in lanes]

    def _phi(self, builder: Builder, original: Instruction, lane: int) -> Value:
        result = builder.copy(original, type_=original.type.scalar)
        self.phis.append((builder.block.instructions[-1], original, lane))
        return result


def _elementwise(builder: Builder, instruction: Instruction, operands: Elements) -> Value:
    if instruction.opcode == "getelementptr":
        pointer = operands[0]
        for index, scale in offset_terms(instruction.copy(None, operands)):
            index = _resized(builder, index, I64, "sext")
            pointer = builder.offset(pointer, builder.binary("mul", index, i64(scale)))
        return pointer
    result = builder.copy(instruction, *operands, type_=instruction.type.scalar)
    if instruction.opcode == "call":  # LLVM's parser adds the types to the name
        builder.block.instructions[-1].callee = f"llvm.{builtins.math_function(instruction)}"
    return result


def _reduce(builder: Builder, call: Instruction, name: str, operands: list[Elements]) -> Value:
    """In order, from the starting value if there is one."""
    if name not in _REDUCING_OPCODES and name not in _REDUCING_INTRINSICS:
        raise UnsupportedIRError(f"the intrinsic llvm.{name} on vectors", f"llvm.{name}")

    def combine(left: Value, right: Value) -> Value:
        if name in _REDUCING_OPCODES:
            return builder.emit(_REDUCING_OPCODES[name], call.type, left, right, flags=call.flags)
        return builder.call(_REDUCING_INTRINSICS[name], call.type, left, right)

    return functools.reduce(combine, [element for each in operands for element in each])


def _extract(builder: Builder, elements: Elements, index: Value) -> Value:
    if not index.is_local:
        return elements[(index.integer or 0) % len(elements)]  # one out of range gives poison
    result, index = elements[0], _resized(builder, index, I64)
    for lane, element in enumerate(elements[1:], 1):
        result = builder.select(builder.compare("eq", index, i64(lane)), element, result)
    return result


def _insert(builder: Builder, elements: Elements, new: Value, index: Value) -> Elements:
    if not index.is_local:
        chosen = (index.integer or 0) % len(elements)
        return [new if lane == chosen else old for lane, old in enumerate(elements)]
    index = _resized(builder, index, I64)
    return [
        builder.select(builder.compare("eq", index, i64(lane)), new, old)
        for lane, old in enumerate(elements)
    ]


def _resized(builder: Builder, value: Value, type_: Type, extension: str = "zext") -> Value:
    if value.type is type_:
        return value
    return builder.emit(extension if type_.bits > value.type.bits else "trunc", type_, value)


def _reinterpreted(builder: Builder, value: Value, type_: Type) -> Value:
    return value if value.type is type_ else builder.emit("bitcast", type_, value)


def _bitcast(builder: Builder, elements: Elements, type_: Type) -> Elements:
    """The first element has the lowest bits, as on every target."""
    old, new = elements[0].type, type_.scalar
    if old.bits == new.bits:
        return [_reinterpreted(builder, element, new) for element in elements]
    old_bits, new_bits = IntType(old.bits), IntType(new.bits)
    # Frozen, or one undefined element would spoil its neighbours in a wider one.
    sources = [builder.emit("freeze", old, element) for element in elements]
    sources = [_reinterpreted(builder, source, old_bits) for source in sources]

    def shifted(opcode: str, value: Value, distance: int) -> Value:
        by = Value(value.type, str(distance))
        return builder.binary(opcode, value, by) if distance > 0 else value

    def element_at(start: int) -> Value:
        parts = []
        for i in range(start // old.bits, math.ceil((start + new.bits) / old.bits)):
            part = _resized(builder, shifted("lshr", sources[i], start - i * old.bits), new_bits)
            parts.append(shifted("shl", part, i * old.bits - start))
        joined = functools.reduce(functools.partial(builder.binary, "or"), parts)
        return _reinterpreted(builder, joined, new)

    return [element_at(start) for start in range(0, type_.bits, new.bits)]


def _element_accesses(
    builder: Builder, access: Instruction, vector: Type
) -> list[tuple[Value, int | None]]:
    """The pointer to each element, with its alignment."""
    element = vector.scalar
    if element.bits != 8 * element.size:
        raise UnsupportedIRError(f"a {vector} in memory, whose bits are packed", str(vector))
    offsets = map(vector.offset_of, range(len(vector.members)))
    alignment = access.alignment or vector.alignment
    return [
        (builder.offset(access.operands[-1], i64(at)), math.gcd(alignment, at)) for at in offsets
    ]


def _load(builder: Builder, load: Instruction) -> Elements:
    elements = []
    for pointer, alignment in _element_accesses(builder, load, load.type):
        elements.append(builder.copy(load, pointer, type_=load.type.scalar))
        builder.block.instructions[-1].alignment = alignment
    return elements


def _store(builder: Builder, store: Instruction, elements: Elements) -> None:
    accesses = _element_accesses(builder, store, store.operands[0].type)
    for element, (pointer, alignment) in zip(elements, accesses, strict=True):
        builder.copy(store, element, pointer)
        builder.block.instructions[-1].alignment = alignment
