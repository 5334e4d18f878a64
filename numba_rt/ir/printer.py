"""The model as LLVM assembly."""

from collections.abc import Callable

from .model import (
    CASTS,
    FLOAT_OPERATIONS,
    INTEGER_OPERATIONS,
    Constant,
    Function,
    Instruction,
    Module,
)

_ONE_TYPE = INTEGER_OPERATIONS | FLOAT_OPERATIONS | {"icmp", "fcmp"}


def declaration(call: Instruction, attributes: str = "", result_attributes: str = "") -> str:
    """That of a call's callee."""
    parameters = ", ".join(str(operand.type) for operand in call.operands)
    result = _words(call.calling_convention, result_attributes, str(call.type))
    return f"declare {result} @{call.callee}({parameters}) {attributes}"


def print_module(module: Module, declare: Callable[[Instruction], str] = declaration) -> str:
    """`declare` gives the declaration of a call's callee."""
    defined = {function.name for function in module.functions}
    calls = {
        call.callee: call
        for function in module.functions
        for call in function.instructions()
        # LLVM's parser declares intrinsics itself.
        if call.opcode == "call" and call.callee not in defined and not call.calls("llvm.")
    }
    parts = [
        *map(_print_constant, module.constants),
        *map(print_function, module.functions),
        *map(declare, calls.values()),
    ]
    return "\n\n".join(parts) + "\n"


def print_function(function: Function) -> str:
    parameters = ", ".join(
        f"{value.type} noalias {value.ref}" if value in function.noalias else str(value)
        for value in function.parameters
    )
    header = _words(
        function.linkage,
        function.calling_convention,
        f"{function.return_type} @{function.name}({parameters})",
        *function.attributes,
    )
    lines = [f"define {header} {{"]
    for block in function.blocks.values():
        lines.append(f"{block.label}:")
        lines += [f"  {print_instruction(instruction)}" for instruction in block.instructions]
    return "\n".join([*lines, "}"])


def print_instruction(instruction: Instruction) -> str:
    opcode, atomicity = instruction.opcode, instruction.atomicity
    words = [instruction.result.ref, "=", opcode] if instruction.result else [opcode]
    if atomicity and opcode in ("load", "store"):
        words.append("atomic")
    words += instruction.flags
    if instruction.is_volatile:
        words.append("volatile")
    if operands := _operands(instruction):
        words.append(operands)
    if atomicity:
        words += [f'syncscope("{atomicity.scope}")'] if atomicity.scope else []
        words += atomicity.orderings
    text = " ".join(words)
    if instruction.alignment:
        text += f", align {instruction.alignment}"
    return text + ", !nontemporal !{i32 1}" if instruction.is_nontemporal else text


def _operands(instruction: Instruction) -> str:
    opcode, operands, type_ = instruction.opcode, instruction.operands, instruction.type
    if opcode in _ONE_TYPE:
        text = f"{operands[0].type} {', '.join([value.ref for value in operands])}"
        return f"{instruction.predicate} {text}" if instruction.predicate else text
    if opcode == "phi":
        pairs = zip(operands, instruction.labels, strict=True)
        return f"{type_} " + ", ".join(f"[ {value.ref}, %{label} ]" for value, label in pairs)
    typed = [f"{value.type.text} {value.ref}" for value in operands]
    if opcode in CASTS:
        return f"{typed[0]} to {type_}"
    labels = [f"label %{label}" for label in instruction.labels]
    match opcode:
        case "call":
            call = f"{type_} @{instruction.callee}({', '.join(typed)})"
            return _words(instruction.calling_convention, call)
        case "switch":
            cases = " ".join(map(", ".join, zip(typed[1:], labels[1:], strict=True)))
            return f"{typed[0]}, {labels[0]} [ {cases} ]"
        case "ret":
            return typed[0] if typed else "void"
        case "load":
            return f"{type_}, {typed[0]}"
        case "getelementptr" | "alloca":
            return ", ".join([str(instruction.element_type), *typed])
        case "atomicrmw":
            return f"{instruction.operation} {', '.join(typed)}"
    return ", ".join([*typed, *labels, *map(str, instruction.indices)])


def _print_constant(constant: Constant) -> str:
    space = f"addrspace({constant.address_space}) " if constant.address_space else ""
    return f"{constant.ref} = internal {space}constant {constant.value}, align {constant.alignment}"


def _words(*words: str) -> str:
    return " ".join(filter(None, words))
