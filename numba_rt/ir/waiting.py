"""Whether a kernel's work-items wait in loops for each other."""

from . import builtins, llvm
from .analysis.accesses import heeded_atomics, lines_of
from .analysis.dominators import cycle_headers
from .analysis.waiting_loops import atomic_waits, plain_waits
from .builder import Builder, rewrite
from .model import Function, Instruction, i32
from .parser import read_module
from .passes.indices import resolve_indices
from .printer import print_module
from .reading import as_model
from .types import VOID


def lines_that_wait(function: Function, text: str, ndim: int) -> list[int]:
    """Keys of `FaultTable.locations`. `text` is that of `function`, whose indices are still open.

    The optimiser would take a plain load out of its loop, so only atomics are looked at after it.
    """
    if not cycle_headers(function):
        return []
    found = [(function, plain_waits(function))]
    if heeded_atomics(function):
        optimised = _optimised(text, ndim)
        found.append((optimised, atomic_waits(optimised)))
    lines: set[int] = set()
    for searched, reads in found:
        lines.update(map(lines_of(searched).__getitem__, reads) if reads else ())
    return sorted(lines)


def _optimised(text: str, ndim: int) -> Function:
    """With no checks, and with marks of lines only where atomics need them."""
    module = read_module(llvm.parse(text))
    function = module.kernel
    function.attributes = llvm.KERNEL_ATTRIBUTES
    lines = lines_of(function)
    resolve_indices(function, (), ndim, None)

    def mark(builder: Builder, instruction: Instruction) -> None:
        if instruction.is_atomic_access:
            code = lines.get(instruction, 0) << builtins.LIBRARY_CODE_BITS
            builder.call(builtins.LINE, VOID, i32(code))

    rewrite(function, mark)
    return as_model(llvm.simplified(print_module(module, builtins.declare)), "").kernel
