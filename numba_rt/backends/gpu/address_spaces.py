"""Gives each pointer the address space that it points into.

In a neutral module a plain `ptr` may point anywhere; a GPU tells its kinds of memory apart.
A pointer whose origin is ambiguous becomes generic, which is correct but slower.
"""

import functools
from dataclasses import dataclass

from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction, Module, Value
from ...ir.parameters import GLOBAL_SPACE
from ...ir.types import GLOBAL_PTR, I64, ArrayType, StructType, Type, struct


@dataclass(frozen=True)
class PointerTypes:
    """A target's. Those for global and local memory are the neutral module's own."""

    private: Type
    generic: Type


_DERIVING = ("getelementptr", "phi", "select", "freeze", "addrspacecast", "bitcast")


def assign_address_spaces(module: Module, pointers: PointerTypes) -> None:
    """Constants go to global memory, and a pointer in memory becomes its generic form's i64."""
    function, generic = module.kernel, pointers.generic
    spaces = {parameter.ref: parameter.type for parameter in function.parameters}
    for constant in module.constants:
        constant.address_space = GLOBAL_SPACE
        spaces[constant.ref] = GLOBAL_PTR
    _infer(function, spaces, pointers)
    function.map_values(
        lambda v: Value(spaces.get(v.ref, generic), v.ref) if v.type.is_pointer else v
    )
    _convert_phi_operands(function)
    rewrite(function, functools.partial(_reconcile, generic))


def _infer(function: Function, spaces: dict[str, Type], pointers: PointerTypes) -> None:
    changed = True
    while changed:
        changed = False
        for instruction in function.instructions():
            if instruction.result is None or not instruction.type.is_pointer:
                continue
            if instruction.opcode in _DERIVING:
                sources = (v.ref for v in instruction.operands if v.type.is_pointer)
                origins = {spaces[source] for source in sources if source in spaces}
            else:
                origins = {pointers.private if instruction.opcode == "alloca" else pointers.generic}
            if origins:
                space = origins.pop() if len(origins) == 1 else pointers.generic
                changed |= spaces.get(instruction.result.ref) != space
                spaces[instruction.result.ref] = space


def _convert(builder: Builder, value: Value, type_: Type) -> Value:
    if not value.is_local and not value.is_global:
        return Value(type_, value.ref)
    return value if value.type == type_ else builder.emit("addrspacecast", type_, value)


def _without_pointers(type_: Type) -> Type:
    """One of the same layout."""
    if isinstance(type_, ArrayType):
        return ArrayType(_without_pointers(type_.element), type_.count)
    if isinstance(type_, StructType):
        return struct(*map(_without_pointers, type_.members), packed=type_.is_packed)
    return I64 if type_.is_pointer else type_


def _convert_phi_operands(function: Function) -> None:
    for phi in [phi for block in function.blocks.values() for phi in block.phis]:
        if phi.type.is_pointer:
            for i, label in enumerate(phi.labels):
                with Builder.at_end(function, function.blocks[label]) as builder:
                    phi.operands[i] = _convert(builder, phi.operands[i], phi.type)


def _reconcile(generic: Type, builder: Builder, instruction: Instruction) -> Value | None:
    """Pointers that are stored or compared become the integers of their generic form."""
    operands = instruction.operands
    gives_pointer = instruction.type.is_pointer

    def as_integer(pointer: Value) -> Value:
        return builder.emit("ptrtoint", I64, _convert(builder, pointer, generic))

    match instruction.opcode:
        case "addrspacecast" | "bitcast" if gives_pointer:
            return _convert(builder, operands[0], instruction.type)
        case "select" if gives_pointer:
            operands[1:] = [_convert(builder, value, instruction.type) for value in operands[1:]]
        case "ptrtoint":
            operands[0] = _convert(builder, operands[0], generic)
        case "icmp" if operands[0].type.is_pointer:
            operands[:] = [as_integer(value) for value in operands]
        case "store" if operands[0].type.is_pointer:
            operands[0] = as_integer(operands[0])
        case "load" if gives_pointer:
            address = builder.load(I64, operands[0], instruction.alignment)
            return builder.emit("inttoptr", generic, address)
        case "alloca" | "getelementptr":
            instruction.element_type = _without_pointers(instruction.element_type)
    return None
