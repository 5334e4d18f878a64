"""The quick check: a vectorised run that either shows a launch to be free of races, or is undone.

It reports nothing itself, so the width of its vectors has no part in a verdict.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...ir import builtins
from ...ir.analysis.accesses import Access, heeded_atomics
from ...ir.attributes import Scope
from ...ir.model import Value
from ...ir.neutral import PROGRESS
from ...ir.parameters import Parameter
from ...ir.passes.observing import scope_number
from ...ir.passes.screening import MAX_GROUPS, WORD, Shadow, screen
from ...ir.types import LOCAL_PTR
from ..program import MAX_SLOTS
from .arrays import Cluster, arrays_of, bytes_at
from .instrumented import IndexSpace, InstrumentedProgram, OpenKernel, run_on_host

_NUMBER = Parameter("shadow", "scalar", np.dtype(np.int64))
_WORDS = Parameter("shadow", "array", np.dtype(np.int64))
_LINE = 8  # words


class _SuspicionError(Exception):
    """The launch may have a race, or has raised."""


class _Screen(InstrumentedProgram):
    def exception_of_fault(self, *fault: Any) -> BaseException:
        return _SuspicionError()


class _Family(NamedTuple):
    """Arrays between which some pointer chooses."""

    slots: list[int]
    granule: int
    is_read: bool


class ScreenedKernel:
    @classmethod
    def of(cls, kernel: OpenKernel, *, cache: bool) -> Self | None:
        """None for a kernel that only the exact check understands. It uses `kernel` up."""
        function, parameters = kernel.function, kernel.neutral.parameters
        is_plain = not (
            PROGRESS in kernel.neutral.needs
            or function.calls(builtins.SUB_GROUP.rstrip("."))
            or function.calls(builtins.GRID_BARRIER)
            or function.calls(builtins.FAULT_BUFFER)  # what it has printed cannot be undone
            or heeded_atomics(function)
            or _mixes_updates(kernel)
            or 3 * len(parameters) + 2 > MAX_SLOTS
        )
        if is_plain and all(_is_simple(kernel, access) for access in kernel.accesses):
            return cls(kernel, cache=cache)
        return None

    def __init__(self, kernel: OpenKernel, *, cache: bool) -> None:
        neutral = kernel.neutral
        self._parameters, self._families = neutral.parameters, _families(kernel)
        arrays = list(kernel.slots)
        words = kernel.add_parameter(_WORDS), kernel.add_parameter(_WORDS)
        shadows: dict[Value, Shadow] = {}
        for slots, granule, is_read in self._families:
            to_readers = kernel.add_parameter(_NUMBER) if is_read else None
            for slot in slots:
                shadows[arrays[slot]] = Shadow(kernel.add_parameter(_NUMBER), to_readers, granule)
        watched = {*shadows, *kernel.private_arrays}
        screen(
            kernel.function,
            neutral.ndim,
            words,
            shadows,
            kernel.private_arrays,
            [access for access in kernel.accesses if access.origins & watched],
            kernel.by_group,
            is_grouped=neutral.is_grouped,
        )
        self._program = _Screen(neutral.name, (), kernel.finish({}), cache=cache)

    def passes(self, values: Sequence[int], space: IndexSpace, written: Sequence[Cluster]) -> bool:
        """If it does, the launch has run. If not, the arrays are as they were."""
        has_many_groups = any(space.group) and math.prod(space.group_counts) >= MAX_GROUPS
        if has_many_groups or any(len(cluster.slots) > 1 for cluster in written):
            return False
        arrays, numbers, count = arrays_of(self._parameters, values), [], 0
        for slots, granule, is_read in self._families:
            first, starts = count, []
            for array in map(arrays.__getitem__, slots):
                starts.append(count + -((array.span.start - array.data) // granule))
                count += (len(array.span) // granule // _LINE + 2) * _LINE
            numbers += [count - first] * is_read + starts
            count += (count - first) * is_read
        shadow = np.zeros(count + _LINE, np.int64)
        address = shadow.ctypes.data + -shadow.ctypes.data % (_LINE * WORD)
        kept = [(memory := bytes_at(cluster.span), memory.copy()) for cluster in written]
        try:
            run_on_host(self._program, [*values, address, address, *numbers], space)
        except _SuspicionError:
            for memory, contents in kept:
                memory[:] = contents
            return False
        return True


def _mixes_updates(kernel: OpenKernel) -> bool:
    """Whether some array has shared updates of two kinds."""
    found = {
        (slot, atomicity.update_kind)
        for access in kernel.accesses
        if (atomicity := access.instruction.atomicity) and atomicity.update_kind
        for slot in kernel.slots_of(access)
    }
    return len(found) > len(dict(found))


def _is_simple(kernel: OpenKernel, access: Access) -> bool:
    """Whether it is one number, in one private array or in arguments of one kind."""
    if access.instruction.opcode == "call" or access.size.integer not in (1, 2, 4, 8):
        return False
    if not access.origins <= kernel.slots.keys():
        return len(access.origins) == 1 and access.origins <= kernel.private_arrays.keys()
    kinds = {origin.type for origin in access.origins}
    atomicity = access.instruction.atomicity
    needed = Scope.WORK_GROUP if kinds == {LOCAL_PTR} else Scope.DEVICE
    return len(kinds) == 1 and (
        not atomicity or scope_number(atomicity.scope) >= scope_number(needed)
    )


def _families(kernel: OpenKernel) -> list[_Family]:
    """Those with a shadow. A global array that is only read, or only atomic, needs none."""
    groups: list[set[int]] = []
    for slots in filter(None, map(kernel.slots_of, kernel.accesses)):
        joined = slots.union(*(group for group in groups if group & slots))
        groups = [*(group for group in groups if not group & slots), joined]
    families = []
    for slots in groups:
        accesses = [access for access in kernel.accesses if kernel.slots_of(access) & slots]
        is_global = kernel.neutral.parameters[min(slots)].is_array
        is_atomic = all(access.instruction.atomicity for access in accesses)
        if is_global and (is_atomic or not any(access.writes for access in accesses)):
            continue
        granule = math.gcd(*(access.size.integer or 1 for access in accesses))
        families.append(_Family(sorted(slots), granule, not all(a.writes for a in accesses)))
    return families
