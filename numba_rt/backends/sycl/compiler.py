"""From neutral modules to one SPIR-V module."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from ...backend_api.compiler import Code, Stage, Target
from ...ir.neutral import NeutralModule
from .intel_cpu import workarounds
from .workers import emitter

UNOPTIMISED = "-cl-opt-disable"
OPTIMISER = "optimiser"
"""What a target lacks if its driver's optimiser cannot be trusted."""


class Lowered(NamedTuple):
    texts: list[str]
    """LLVM IR, for each module."""
    fallbacks: Iterator[list[str]]


class SpirvCompiler:
    def __init__(self, target: Target) -> None:
        self._target = target

    def cache_key(self) -> str:
        target = self._target
        absent = (*target.lacks, *workarounds.switched_off())
        return ", ".join([target.kind, target.model, *(f"no {each}" for each in absent)])

    def stages(self, level: int) -> Sequence[Stage]:
        """Level 0 turns the driver's optimiser off, and the other levels are all the same."""
        optimise = level > 0 and OPTIMISER not in self._target.lacks
        return (
            Stage("lower", functools.partial(self._lower, optimise)),
            Stage("emit", functools.partial(_emit, "" if optimise else UNOPTIMISED)),
        )

    def disassemble(self, code: Code) -> str:
        return emitter.emit(code.llvm, as_assembly=True).decode()

    def _lower(self, optimise: bool, modules: Mapping[str, NeutralModule]) -> Lowered:
        from .codegen import lowered_forms  # here, since code from the disk cache does without it

        target = self._target
        lacks = [feature for feature in target.lacks if feature != OPTIMISER]
        forms = lowered_forms(
            modules, target.name, lacks, is_cpu=target.kind == "cpu", optimise=optimise
        )
        return Lowered(next(forms), forms)


def _emit(options: str, lowered: Lowered) -> Code:
    code = _linked_code(lowered.texts, options)
    return replace(code, fallbacks=_fallbacks(code, lowered.fallbacks))


def _fallbacks(code: Code, forms: Iterator[list[str]]) -> Iterator[Code]:
    for texts in forms:
        yield (code := _linked_code(texts, code.options))
    if code.options != UNOPTIMISED:  # slow code is better than none
        yield replace(code, options=UNOPTIMISED)


@global_compiler_lock
def _linked_code(texts: list[str], options: str) -> Code:
    text, *others = texts
    if others:
        linked = llvm.parse_assembly(text)
        for other in others:
            linked.link_in(llvm.parse_assembly(other))
        text = str(linked)
    return Code(emitter.emit(text), text, options)
