"""Gives each pointer the address space that it points into.

In a neutral module a plain `ptr` may point anywhere; in SPIR-V it points to private memory.
A pointer whose origin is ambiguous becomes generic, which is correct but slower.
"""

import re

from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction, Module, Value

PRIVATE, GLOBAL, LOCAL, GENERIC = "ptr", *(f"ptr addrspace({space})" for space in (1, 3, 4))

_DERIVING = ("getelementptr", "phi", "select", "freeze", "addrspacecast", "bitcast")


def _is_pointer(value: Value) -> bool:
    return value.type.startswith("ptr")


def assign_address_spaces(module: Module) -> None:
    function = module.kernel
    spaces = {parameter.ref: parameter.type for parameter in function.parameters}
    for constant in module.constants:
        constant.address_space = 1
        spaces[f"@{constant.name}"] = GLOBAL
    _infer(function, spaces)
    function.map_values(lambda v: Value(spaces.get(v.ref, GENERIC), v.ref) if _is_pointer(v) else v)
    _convert_phi_operands(function)
    rewrite(function, _reconcile)


def _infer(function: Function, spaces: dict[str, str]) -> None:
    changed = True
    while changed:
        changed = False
        for instruction in function.instructions():
            if instruction.result is None or not _is_pointer(instruction.result):
                continue
            if instruction.opcode in _DERIVING:
                pointers = filter(_is_pointer, instruction.operands)
                origins = {spaces[pointer.ref] for pointer in pointers if pointer.ref in spaces}
            else:
                origins = {PRIVATE if instruction.opcode == "alloca" else GENERIC}
            if origins:
                space = origins.pop() if len(origins) == 1 else GENERIC
                changed |= spaces.get(instruction.result.ref) != space
                spaces[instruction.result.ref] = space


def _convert(builder: Builder, value: Value, type_: str) -> Value:
    if value.ref[0] not in "%@":
        return Value(type_, value.ref)
    return value if value.type == type_ else builder.emit("addrspacecast", type_, value)


def _as_integer(builder: Builder, pointer: Value) -> Value:
    return builder.emit("ptrtoint", "i64", _convert(builder, pointer, GENERIC))


def _convert_phi_operands(function: Function) -> None:
    for phi in [phi for block in function.blocks.values() for phi in block.phis]:
        if phi.result and _is_pointer(phi.result):
            for i, label in enumerate(phi.labels):
                with Builder.at_end(function, function.blocks[label]) as builder:
                    phi.operands[i] = _convert(builder, phi.operands[i], phi.type)


def _reconcile(builder: Builder, instruction: Instruction) -> Value | None:
    """Pointers that are stored or compared become the integers of their generic form."""
    operands = instruction.operands
    gives_pointer = instruction.type.startswith("ptr")
    match instruction.opcode:
        case "addrspacecast" | "bitcast" if gives_pointer:
            return _convert(builder, operands[0], instruction.type)
        case "select" if gives_pointer:
            operands[1:] = [_convert(builder, value, instruction.type) for value in operands[1:]]
        case "ptrtoint":
            operands[0] = _convert(builder, operands[0], GENERIC)
        case "icmp" if _is_pointer(operands[0]):
            operands[:] = [_as_integer(builder, value) for value in operands]
        case "store" if _is_pointer(operands[0]):
            operands[0] = _as_integer(builder, operands[0])
        case "load" if gives_pointer:
            address = builder.load("i64", operands[0], instruction.suffix)
            return builder.emit("inttoptr", GENERIC, address)
        case "alloca" | "getelementptr":
            instruction.detail = re.sub(r"ptr( addrspace\(\d\))?", "i64", instruction.detail)
    return None
