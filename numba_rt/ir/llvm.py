"""Running LLVM's own passes."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from llvmlite.binding.newpassmanagers import NewPassManager
from numba.core import codegen

from .builtins import CHECK

codegen.initialize_llvm()

# Keep LLVM from turning loops into library calls, and switches into tables in memory.
KERNEL_ATTRIBUTES = (
    "nounwind",
    "convergent",
    *(f'"no-builtin-{name}"' for name in ("memset", "memcpy", "memmove", "strlen", "wcslen")),
    '"no-jump-tables"="true"',
)


@functools.cache
def generic_machine() -> Any:
    """A target with no particular CPU, for work that must suit every back end."""
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=2)


def parse(text: str, machine: Any = None) -> Any:
    machine = machine or generic_machine()
    # The parser takes default alignments from the data layout.
    header = f'target datalayout = "{machine.target_data}"\ntarget triple = "{machine.triple}"\n'
    module = llvm.parse_assembly(header + text)
    module.verify()
    return module


def text_of_bitcode(bitcode: bytes) -> str:
    """For this machine, whichever wrote it. Raises ValueError unless it is a valid module."""
    try:
        module = llvm.parse_bitcode(bitcode)
        module.verify()
    except RuntimeError as error:
        raise ValueError(f"LLVM cannot read the bitcode: {' '.join(str(error).split())}") from None
    module.triple, module.data_layout = generic_machine().triple, str(generic_machine().target_data)
    return str(module)


def _pass_builder(machine: Any, level: int, *, unroll: bool, vectorise_loops: bool = False) -> Any:
    options = llvm.create_pipeline_tuning_options(level)
    options.loop_vectorization = options.loop_interleaving = vectorise_loops
    options.slp_vectorization = False
    options.loop_unrolling = unroll
    return llvm.create_pass_builder(machine, options)


@contextlib.contextmanager
def _freeing(manager: Any) -> Iterator[Any]:
    """llvmlite's own `close` frees no pass manager: another base class hides this method."""
    try:
        yield manager
    finally:
        NewPassManager._dispose(manager)
        manager.detach()


def run_passes(module: Any, names: str, machine: Any = None) -> None:
    """Run the passes that llvmlite calls `add_NAME_pass`, given as words."""
    with _freeing(llvm.create_new_module_pass_manager()) as manager:
        for name in names.split():
            getattr(manager, f"add_{name}_pass")()
        manager.run(module, _pass_builder(machine or generic_machine(), 2, unroll=False))


def simplified(text: str) -> str:
    """After the scalar part of O2, which unrolls only short loops, and vectorises nothing."""
    module = parse(text)
    builder = _pass_builder(generic_machine(), 2, unroll=True)
    with _freeing(builder.getFunctionPassManager()) as manager:
        for function in module.functions:
            if not function.is_declaration:
                manager.run(function, builder)
    run_passes(module, "global_dead_code_eliminate strip_dead_prototype")
    return _without_passed_checks(str(module))


def _without_passed_checks(text: str) -> str:
    """LLVM cannot know that a check of a true condition does nothing."""
    shorter, count = re.subn(rf"(?m)^.*call void @{re.escape(CHECK)}\(i1 true,.*\n", "", text)
    return simplified(shorter) if count else text


def optimise(module: Any, machine: Any, level: int, *, vectorise_loops: bool) -> None:
    """LLVM's pipeline of that level, for code that is mostly vectorised already."""
    builder = _pass_builder(machine, level, unroll=False, vectorise_loops=vectorise_loops)
    with _freeing(builder.getModulePassManager()) as manager:
        manager.run(module, builder)
