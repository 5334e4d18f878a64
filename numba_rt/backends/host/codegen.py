"""From a neutral module to an object file for this CPU."""

from collections.abc import Mapping

from numba.core.compiler_lock import global_compiler_lock

from ...compiler import llvm
from ...compiler.ir import builtins
from ...compiler.ir.builder import rewrite
from ...compiler.ir.cfg import ControlFlow, unify_returns
from ...compiler.ir.model import Function, Instruction, Module, Value, declaration
from ...compiler.neutral import LOOP_FORMS, NeutralModule
from ...runtime.driver import Code
from .copies import choose_copiers
from .entry import descriptor, range_functions
from .groups import group_functions
from .machine import host_cpu
from .phases import Phases

_CALL_COST = 20


@global_compiler_lock
def compile_modules(modules: Mapping[str, NeutralModule], level: int = 2) -> Code:
    """One object file, in which each module's descriptor has its key as its name."""
    machine = host_cpu().target_machine(level)
    native, *others = (llvm.parse(_text(*entry), machine) for entry in modules.items())
    for other in others:
        native.link_in(other)
    llvm.optimise(native, machine, level)
    llvm.run_passes(native, "sinking", machine)  # a guard's vectors, to where lanes disagree
    optimised = str(native)
    return code_of(machine.emit_object(native), optimised)


def _text(entry: str, neutral: NeutralModule) -> str:
    module = neutral.for_back_end(neutral.optimised, LOOP_FORMS)
    item, cpu = module.kernel, host_cpu()
    _drop_address_spaces(item)
    choose_copiers(item)
    unify_returns(item)
    parameters, cost = list(item.parameters), 0 if ControlFlow(item).has_cycles else _cost(item)

    if neutral.is_grouped:
        phases = Phases(module, neutral.ndim)
        functions = group_functions(phases, parameters, neutral.ndim, _width(phases.functions))
        frame_size = phases.frame_size
    else:
        functions, frame_size = range_functions(item, neutral.ndim, _width([item])), 0
    for function in functions:
        function.prefix = "internal"
        function.attributes += f" {cpu.function_attributes}"
    text = Module(functions, module.constants).text(_declare)
    return text + descriptor(entry, len(parameters), cost, frame_size)


def code_of(binary: bytes, text: str) -> Code:
    @global_compiler_lock
    def disassemble() -> str:
        return host_cpu().target_machine().emit_assembly(llvm.llvm.parse_assembly(text))

    return Code(binary, text, disassemble)


def _drop_address_spaces(function: Function) -> None:
    rewrite(function, lambda _, i: i.operands[0] if i.opcode == "addrspacecast" else None)
    function.map_values(lambda v: Value("ptr", v.ref) if v.type.startswith("ptr ") else v)


def _width(functions: list[Function]) -> int:
    """One or two registers for each value: more would spill, fewer would leave the CPU idle."""
    if not all(ControlFlow(function).is_reducible for function in functions):
        return 1  # the vectoriser needs loops that have one entry
    has_doubles = any(i.type == "double" for function in functions for i in function.instructions())
    return 16 if host_cpu().vector_bits >= (512 if has_doubles else 256) else 8


def _cost(function: Function) -> int:
    return sum(_CALL_COST if i.opcode == "call" else 1 for i in function.instructions())


def _declare(call: Instruction) -> str:
    """All that is left to call is libm and libmvec."""
    return declaration(call, builtins.PURE)
