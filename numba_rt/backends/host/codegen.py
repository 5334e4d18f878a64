"""From a neutral module to an object file for this CPU."""

from numba.core.compiler_lock import global_compiler_lock

from ...compiler import llvm
from ...compiler.ir import builtins
from ...compiler.ir.builder import rewrite
from ...compiler.ir.cfg import ControlFlow, unify_returns
from ...compiler.ir.model import Function, Instruction, Module, Value, declaration
from ...compiler.neutral import NeutralModule
from ...runtime.driver import Code
from .entry import descriptor, range_functions
from .machine import host_cpu

_CALL_COST = 20


@global_compiler_lock
def compile_module(neutral: NeutralModule) -> Code:
    module = neutral.for_back_end(neutral.optimised, "loop_simplify lcssa")
    item, cpu = module.kernel, host_cpu()
    _drop_address_spaces(item)
    unify_returns(item)
    flow = ControlFlow(item)
    parameter_count, cost = len(item.parameters), 0 if flow.has_cycles else _cost(item)

    functions = range_functions(item, neutral.ndim, _width(item) if flow.is_reducible else 1)
    for function in functions:
        function.prefix = "internal"
        function.attributes += f" {cpu.function_attributes}"
    text = Module(functions, module.constants).text(_declare)

    machine = cpu.target_machine()
    native = llvm.parse(
        text + descriptor(neutral.entry, functions[0], parameter_count, cost), machine
    )
    llvm.optimise(native, machine)
    llvm.run_passes(native, "sinking", machine)  # a guard's vectors, to where lanes disagree
    optimised = str(native)

    @global_compiler_lock
    def disassemble() -> str:
        return machine.emit_assembly(llvm.llvm.parse_assembly(optimised))

    return Code(machine.emit_object(native), optimised, disassemble)


def _drop_address_spaces(function: Function) -> None:
    rewrite(function, lambda _, i: i.operands[0] if i.opcode == "addrspacecast" else None)
    function.map_values(lambda v: Value("ptr", v.ref) if v.type.startswith("ptr ") else v)


def _width(function: Function) -> int:
    """One or two registers for each value: more would spill, fewer would leave the CPU idle."""
    has_doubles = any(instruction.type == "double" for instruction in function.instructions())
    return 16 if host_cpu().vector_bits >= (512 if has_doubles else 256) else 8


def _cost(function: Function) -> int:
    return sum(_CALL_COST if i.opcode == "call" else 1 for i in function.instructions())


def _declare(call: Instruction) -> str:
    """All that is left to call is libm and libmvec."""
    return declaration(call, builtins.PURE)
