"""From neutral modules to one object file for this CPU."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from llvmlite.binding import get_process_triple, parse_assembly
from numba.core.compiler_lock import global_compiler_lock

from ...backend_api.compiler import Code, Stage
from ...ir import llvm
from ...ir.neutral import NeutralModule
from .machine import host_cpu
from .vectorise.vector_math import library_symbols


class Vectorised(NamedTuple):
    text: str
    has_vector_loops: bool
    """Whether LLVM is to vectorise the work-items' own loops."""


class HostCompiler:
    """Its target is always `host_cpu()`. Each module's descriptor has the module's key as name."""

    def cache_key(self) -> str:
        details = repr((get_process_triple(), host_cpu(), sorted(library_symbols())))
        return f"host, {host_cpu().name}, {hashlib.sha256(details.encode()).hexdigest()[:32]}"

    def stages(self, level: int) -> Sequence[Stage]:
        machine = host_cpu().target_machine(level)
        return (
            Stage("vectorise", _vectorise),
            Stage("optimise", functools.partial(_optimise_and_link, machine, level)),
            Stage("emit", functools.partial(_emit, machine)),
        )

    @global_compiler_lock
    def disassemble(self, code: Code) -> str:
        return host_cpu().target_machine().emit_assembly(parse_assembly(code.llvm))


def _vectorise(modules: Mapping[str, NeutralModule]) -> list[Vectorised]:
    return [_vectorised(name, module) for name, module in modules.items()]


def _vectorised(name: str, module: NeutralModule) -> Vectorised:
    """Code from the disk cache does without these imports."""
    from .turns.need import takes_turns

    if takes_turns(module):
        from .turns.codegen import text_in_turns

        return Vectorised(text_in_turns(name, module), False)
    from .codegen import HostKernel

    kernel = HostKernel(module)
    return Vectorised(kernel.text(name), any(plan.has_vector_loops for plan in kernel.plans))


def _optimise_and_link(machine: Any, level: int, kernels: list[Vectorised]) -> Any:
    native, *others = (_optimised(kernel, machine, level) for kernel in kernels)
    for other in others:
        native.link_in(other)
    return native


def _optimised(kernel: Vectorised, machine: Any, level: int) -> Any:
    native = llvm.parse(kernel.text, machine)
    # Unused vectors must go first, or they would take the place of those on the rare paths.
    llvm.run_passes(native, "sroa aggressive_dce", machine)
    llvm.optimise(native, machine, level, vectorise_loops=kernel.has_vector_loops)
    llvm.run_passes(native, "sinking", machine)  # a guard's vectors, to where lanes disagree
    return native


def _emit(machine: Any, native: Any) -> Code:
    text = str(native)  # before emitting changes it
    return Code(machine.emit_object(native), text)
