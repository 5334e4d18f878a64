"""A kernel's source, opened for instrumentation, and the launch of what is made of it."""

import functools
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ... import _core
from ...ir import builtins
from ...ir.analysis.accesses import Access, accesses_of
from ...ir.analysis.races.accesses import synchronises
from ...ir.analysis.ranges.launches import Launch
from ...ir.finishing import for_any_launch, opened_for
from ...ir.model import Value
from ...ir.neutral import NeutralModule
from ...ir.parameters import Parameter
from ...ir.passes.copy_loops import copies_as_loops
from ...ir.passes.indices import MayAssume
from ...ir.pipeline import verify_after
from ...ir.types import I64, ArrayType
from ...runtime.device import numpy_device
from ...runtime.queue import Queue
from ..c_interface import ArgType
from ..program import Program


class IndexSpace(NamedTuple):
    """Three extents each. A plain range's `group` is all zeros."""

    extents: tuple[int, ...]
    group: tuple[int, ...]

    @property
    def group_shape(self) -> tuple[int, ...]:
        return tuple(max(extent, 1) for extent in self.group)

    @property
    def group_counts(self) -> tuple[int, ...]:
        return tuple(n // size for n, size in zip(self.extents, self.group_shape, strict=True))


class OpenKernel:
    """It needs the compiler's lock, and `finish` uses it up."""

    def __init__(self, neutral: NeutralModule, launch: Launch, may_assume: MayAssume) -> None:
        self.neutral = neutral
        self._module, self.assumed = opened_for(neutral, launch, may_assume)
        self.function = function = self._module.kernel
        self._parameters = list(neutral.parameters)
        self.slots = {
            value: n for n, value in enumerate(function.parameters[: len(self._parameters)])
        }
        known = function.definitions()
        self.private_arrays = {
            value: definition.element_type
            for value, definition in known.items()
            if definition.opcode == "alloca"
            and isinstance(definition.element_type, ArrayType)
            and definition.element_type.element == I64
        }
        """Those that `PrivateArray` has made."""
        self.by_group = copies_as_loops(function, neutral.ndim)
        definitions = function.definitions()
        self.opaque = {v for v, i in definitions.items() if i.opcode in ("load", "inttoptr")}
        """Pointers of which it is not known where they point."""
        ours = (builtins.SCRATCH, builtins.FAULT_BUFFER)
        unwatched = {v for v, i in definitions.items() if i.callee in ours or i.opcode == "alloca"}
        unwatched -= self.private_arrays.keys()
        unwatched.update(function.parameters[len(self._parameters) :])
        self.accesses = [
            access
            for access in accesses_of(function)
            if any(origin.is_local and origin not in unwatched for origin in access.origins)
            or synchronises(access.instruction)
        ]
        """All but those of constants and of the compiler's own memory. Its locks do count."""

    def slots_of(self, access: Access) -> set[int]:
        """The arguments that it may reach."""
        if access.origins & self.opaque:
            return {n for n, p in enumerate(self.neutral.parameters) if p.kind != "scalar"}
        return {self.slots[origin] for origin in access.origins if origin in self.slots}

    def written_slots(self) -> set[int]:
        slots = {n for access in self.accesses if access.writes for n in self.slots_of(access)}
        return {n for n in slots if self.neutral.parameters[n].writable}

    def add_parameter(self, parameter: Parameter) -> Value:
        value = Value(parameter.llvm_type, f"%races.{len(self._parameters)}")
        self.function.parameters.insert(len(self._parameters), value)
        self._parameters.append(parameter)
        return value

    def finish(self, needs: dict) -> NeutralModule:
        verify_after("instrumenting", self._module)
        draft = replace(self.neutral, parameters=tuple(self._parameters), needs=needs)
        return for_any_launch(draft, self._module)


class InstrumentedProgram(Program):
    def optimisation_level(self) -> int:
        """Higher levels can take minutes over so many branches."""
        return min(super().optimisation_level(), 1)


@functools.cache
def _own_queue() -> Queue:
    """It runs a launch on the calling thread alone, and so its groups in order."""
    return Queue(numpy_device(), synchronous=True)


def run_on_host(
    program: Program, values: Sequence[int], space: IndexSpace, fault_buffer: int = 0
) -> None:
    """`values` has the bits of each parameter, and for a local array its size. What the kernel
    raises and prints is left in `fault_buffer`, if that is the address of one."""
    module, queue = program.module, _own_queue()
    slots: list[tuple[int, object]] = []
    for parameter, value in zip(module.parameters, values, strict=True):
        if parameter.kind == "scalar":
            slots.append((ArgType.of(parameter), value.to_bytes(8, sys.byteorder, signed=True)))
        else:
            slots.append((ArgType.POINTER if parameter.is_array else ArgType.LOCAL, value))
    if module.fault_buffer_size:
        own = ArgType.FAULT_RECORD, program.address
        slots.append((ArgType.POINTER, fault_buffer) if fault_buffer else own)
    slots += [(ArgType.SCRATCH, 0)] * module.uses_scratch
    kernel = _core.program_kernel(program.address, queue)
    _core.submit_slots(kernel, queue, module.ndim, *space, slots)
