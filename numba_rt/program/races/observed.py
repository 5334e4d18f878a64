"""The exact check: work-items run one at a time, and report each access to an observer."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ... import _core
from ...ir import builtins
from ...ir.analysis.accesses import Access, heeded_atomics, lines_of
from ...ir.model import Instruction, Value
from ...ir.neutral import PROGRESS
from ...ir.parameters import Parameter
from ...ir.passes.observing import observe, synchronising_scopes
from .arrays import Array, Cluster, arrays_of
from .instrumented import IndexSpace, InstrumentedProgram, OpenKernel, run_on_host
from .reports import Finding, PrivateName, Site, race_error

_MAX_GRANULE = 8


class ObservedKernel:
    """It watches local and private arrays, and the global ones in `watched`."""

    def __init__(self, kernel: OpenKernel, watched: Collection[int], *, cache: bool) -> None:
        neutral = self._neutral = kernel.neutral
        local = {slot for slot, each in enumerate(neutral.parameters) if each.kind == "local"}
        accesses = [
            access
            for access in kernel.accesses
            if kernel.slots_of(access) & {*watched, *local} or access.origins - kernel.slots.keys()
        ]
        lines, definitions = lines_of(kernel.function), kernel.function.definitions()
        self._sites = [
            Site(
                neutral.faults.locations.get(lines.get(access.instruction, 0)),
                frozenset(kernel.slots_of(access)),
                access.size.integer or 1,
                _private_name(kernel, access, definitions),
            )
            for access in accesses
        ]
        heeded = heeded_atomics(kernel.function)
        self._heeds_atomics = any(access.instruction in heeded for access in accesses)
        self._scopes = synchronising_scopes(kernel.function, accesses)
        observer = kernel.add_parameter(Parameter("observer", "scalar", np.dtype(np.int64)))
        observe(kernel.function, observer, accesses, kernel.by_group, kernel.private_arrays)
        self._program = InstrumentedProgram(
            neutral.name, (), kernel.finish({PROGRESS: []}), cache=cache
        )

    def run(
        self,
        values: Sequence[int],
        space: IndexSpace,
        written: Sequence[Cluster],
        fault_buffer: int,
    ) -> None:
        """Raises RaceError. `fault_buffer` is the launch's own, if its program takes one."""
        fits = self._program.module.fault_buffer_size <= self._neutral.fault_buffer_size
        arrays = arrays_of(self._neutral.parameters, values)
        regions = [(span.start, len(span), self._granule(arrays, slots)) for span, slots in written]
        local = [slot for slot, array in arrays.items() if not array.parameter.is_array]
        sizes = math.prod(space.group_counts), math.prod(space.group_shape)
        observer = _core.open_race_observer(
            *sizes, self._granule(arrays, local), self._scopes, regions
        )
        failure = None
        try:
            run_on_host(self._program, [*values, observer], space, fault_buffer * fits)
        except Exception as error:  # a value that has been read too early may be to blame
            failure = error
        finally:
            found = _core.close_race_observer(observer)
        try:
            if found:
                raise race_error(
                    self._neutral, Finding(*found), self._sites, arrays, space, self._heeds_atomics
                )
            if failure:
                raise failure
        finally:
            del failure  # or its traceback would keep it, and the caller's arrays, in a cycle

    def _granule(self, arrays: dict[int, Array], slots: Collection[int]) -> int:
        """The bytes that are only ever accessed together."""
        numbers = [site.size for site in self._sites if not site.slots.isdisjoint(slots)]
        for array in map(arrays.__getitem__, slots):
            numbers += [array.data, *array.strides, *_offsets(array.parameter.dtype)]
        return math.gcd(_MAX_GRANULE, *numbers)


def _offsets(dtype: Any) -> list[int]:
    fields = (dtype.base.fields or {}).values()
    return [dtype.base.itemsize, *(n for inner, at, *_ in fields for n in (at, *_offsets(inner)))]


def _private_name(
    kernel: OpenKernel, access: Access, definitions: dict[Value, Instruction]
) -> PrivateName | None:
    """From the indices behind the access's pointer."""
    if access.writes or access.origins.isdisjoint(kernel.private_arrays):
        return None
    indices, seen, pending = [], set(), [access.pointer]
    while pending:
        if (definition := definitions.get(pending.pop())) is None or definition in seen:
            continue
        seen.add(definition)
        if definition.callee == builtins.INDEX:
            indices.append(definition)
        elif definition.opcode != "load":
            pending += definition.operands
    name, shape = "", {}
    for index in indices:
        raised = kernel.neutral.faults.exceptions.get(index.operands[3].integer or 0)
        if raised and raised.is_index:
            name, axis, _ = raised.args
            shape[axis] = index.operands[1].integer
    is_known = len(shape) == len(indices) and all(shape.get(axis) for axis in range(len(shape)))
    return PrivateName(name, tuple(shape[axis] or 0 for axis in range(1, len(shape) * is_known)))
