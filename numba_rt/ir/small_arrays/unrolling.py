"""Folding what constant extents decide, and unrolling the short loops over elements."""

from collections.abc import Iterator, Mapping

from .. import builtins, llvm
from ..analysis.dominators import Dominators
from ..builder import Builder, rewrite
from ..builtins import MAX_UNROLLED, IndexFlags
from ..model import Function, Instruction, Module, Value, i64
from ..printer import print_module
from ..reading import as_model

_FOLDING = "sroa sccp simplify_cfg instruction_combine simplify_cfg aggressive_dce"
_UNROLLED, _KEPT = "!0", "!1"
_LOOP_HINTS = """
!0 = distinct !{!0, !{!"llvm.loop.unroll.full"}}
!1 = distinct !{!1, !{!"llvm.loop.unroll.disable"}}
"""


def simplify(module: Module) -> None:
    """With those of LLVM's passes that keep the form of loops, which the prover needs."""
    _optimise(module, print_module(module, builtins.declare), _FOLDING)
    while _see_through_builtins(module.kernel):
        _optimise(module, print_module(module, builtins.declare), _FOLDING)


def _optimise(module: Module, text: str, passes: str) -> None:
    new = as_model(text, passes)
    module.functions, module.constants = new.functions, new.constants
    module.kernel.attributes = llvm.KERNEL_ATTRIBUTES


def _see_through_builtins(function: Function) -> bool:
    """Replaces the hints and indices that have become constants. Says if there were any."""
    replaced = []

    def fold(_: Builder, call: Instruction) -> Value | None:
        if call.calls(builtins.HINT) and call.operands[0].integer is not None:
            replaced.append(call.operands[0])
            return replaced[-1]
        if call.callee == builtins.INDEX:
            index, extent, _, _, flags = (operand.integer for operand in call.operands)  # type: ignore[assignment]
            least = -(extent or 0) * bool((flags or 0) & IndexFlags.WRAPS)
            if index is not None and extent and least <= index < extent:
                replaced.append(i64(index % extent))
                return replaced[-1]
        return None

    rewrite(function, fold)
    return bool(replaced)


def is_short(count: Value) -> bool:
    return count.integer is not None and count.integer <= MAX_UNROLLED


def unroll_short_loops(module: Module) -> None:
    """Unrolling one may show that another is short."""
    while counters := _take_short_marks(module.kernel):
        text = print_module(module, builtins.declare)
        hinted = "\n".join(_with_hints(text, _hints(module.kernel, counters))) + _LOOP_HINTS
        _optimise(module, hinted, f"loop_unroll {_FOLDING}")


def _take_short_marks(function: Function) -> set[Value]:
    counters = set()

    def take(_: Builder, call: Instruction) -> bool | None:
        if call.callee != builtins.ELEMENT_LOOP or not is_short(call.operands[1]):
            return None
        counters.add(call.operands[0])
        return True

    rewrite(function, take)
    return counters


def _hints(function: Function, counters: set[Value]) -> dict[str, str]:
    """For each block that ends a round of a loop. LLVM would unroll the user's loops in part."""
    dominators, hints = Dominators(function), dict[str, str]()
    for label, block in function.blocks.items():
        for header in block.successors:
            if dominators.dominates(header, label):
                is_ours = any(phi.result in counters for phi in function.blocks[header].phis)
                hints[label] = _UNROLLED if is_ours else hints.get(label, _KEPT)
    return hints


def _with_hints(text: str, hints: Mapping[str, str]) -> Iterator[str]:
    label = ""
    for line in text.split("\n"):
        label = line[:-1] if line.endswith(":") else label
        is_latch = label in hints and line.startswith(("  br ", "  switch "))
        yield f"{line}, !llvm.loop {hints[label]}" if is_latch else line
