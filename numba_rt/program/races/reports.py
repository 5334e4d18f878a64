"""What the observer has found, in words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import RaceError
from ...ir.attributes import Scope
from ...ir.neutral import NeutralModule
from ...ir.passes.observing import FLAG_BITS, KIND_MASK, SCOPE_MASK, SCOPES, Flags
from ...ir.source_lines import SourceLocation
from .arrays import Array
from .instrumented import IndexSpace

# The advice's words for a CUDA kernel.
_IN_CUDA = {
    "group_barrier": "cuda.syncthreads()",
    "AtomicRef": "cuda.atomic",
    "a Range has no barriers": "the kernel has no barriers",
    "across groups": "across blocks",
    "every group": "every block",
    ", or make the array with fill_zeros=True": "",
}


class PrivateName(NamedTuple):
    name: str
    inner_shape: tuple[int, ...]
    """All extents but the first, as far as they are known."""


class Site(NamedTuple):
    """An access in the code."""

    location: SourceLocation | None
    slots: frozenset[int]
    """The arguments that it may reach."""
    size: int
    private: PrivateName | None


class Finding(NamedTuple):
    """An rt_finding of csrc/core/races.h. An access is a site's bits, a group and a rank."""

    memory: str
    slot: int
    offset: int
    earlier: tuple[int, int, int] | None
    later: tuple[int, int, int]


class _Side(NamedTuple):
    """One access, as it happened."""

    bits: int
    group: int
    item: tuple[int, ...]
    location: SourceLocation | None
    array: str
    position: tuple[int, ...]

    def has(self, flag: Flags) -> bool:
        return bool(self.bits & flag)

    @property
    def element(self) -> str:
        return f"{self.array}[{', '.join(map(str, self.position)) or '()'}]"

    def __str__(self) -> str:
        who = f"work-item {self.item[0] if len(self.item) == 1 else self.item}"
        who = f"a group_copy of the group of {who}" if self.has(Flags.BY_GROUP) else who
        verb = "updates" if self.has(Flags.READS) else "writes"
        verb = verb if self.has(Flags.WRITES) or self.bits & KIND_MASK else "reads"
        text = f"{who} {verb} {self.element}" + " atomically" * self.has(Flags.ATOMIC)
        return f"{text}\n{self.location}" if self.location else text


def race_error(
    neutral: NeutralModule,
    finding: Finding,
    sites: Sequence[Site],
    arrays: dict[int, Array],
    space: IndexSpace,
    heeds_atomics: bool,
) -> RaceError:
    def side(bits: int, group: int, rank: int) -> _Side:
        site = sites[(bits >> FLAG_BITS) - 1]
        origin = np.multiply(np.unravel_index(group, space.group_counts), space.group_shape)
        item = (origin + np.unravel_index(max(rank, 0), space.group_shape))[: neutral.ndim]
        element = _element(finding, site, arrays)
        ids = neutral.as_users_see(tuple(item.tolist()))
        return _Side(bits, group, ids, site.location, *element)

    sides = [side(*access) for access in (finding.earlier, finding.later) if access]
    if len(sides) == 2:
        heading = f"a race on {sides[0].element} in {finding.memory} memory"
        advice = _remedy(sides[0], sides[1], neutral.is_grouped, heeds_atomics)
    else:
        heading = (
            f"{sides[0].element} in {finding.memory} memory is read, but nothing has written it"
        )
        advice = "Its elements start unset. " + (
            "Write each one first, or make the array with fill_zeros=True."
            if finding.memory == "private"
            else "Write each one that is read, in every group, and then call group_barrier."
        )
    for ours, cudas in _IN_CUDA.items() if neutral.is_cuda else ():
        advice = advice.replace(ours, cudas)
    error = RaceError("\n".join([f"{neutral.name}: {heading}", *map(str, sides), advice]))
    error.kernel, error.memory = neutral.name, finding.memory
    error.array, error.index = sides[0].array, sides[0].position
    error.filenames = tuple(s.location.filename if s.location else "" for s in sides)
    error.lines = tuple(s.location.line if s.location else 0 for s in sides)
    error.work_items = tuple(s.item for s in sides)
    return error


def _element(finding: Finding, site: Site, arrays: dict[int, Array]) -> tuple[str, tuple[int, ...]]:
    if finding.memory == "private":
        name, inner = site.private or PrivateName("", ())
        flat = finding.offset // site.size
        return name or "PrivateArray", tuple(map(int, np.unravel_index(flat, (flat + 1, *inner))))
    slots = [finding.slot]
    if finding.memory == "global":
        slots = [slot for slot, array in arrays.items() if array.parameter.is_array]
        slots.sort(key=lambda slot: slot not in site.slots)
    for array in map(arrays.__getitem__, slots):
        if (index := array.index_at(finding.offset)) is not None:
            return array.parameter.name, index
    # A view from as_strided, or an unchecked index, may reach what is no element.
    array = arrays[slots[0]]
    position = (finding.offset - array.data) // array.parameter.dtype.itemsize
    return array.parameter.name, (position,)


def _remedy(first: _Side, second: _Side, is_grouped: bool, heeds_atomics: bool) -> str:
    is_one_group, parts = first.group == second.group, []
    scope = "WORK_GROUP" if is_one_group else "DEVICE"
    if len({side.bits & KIND_MASK for side in (first, second)} - {0}) == 2:
        return (
            "These updates are of two kinds, so the result depends on which comes first. Do one of "
            "them in a launch of its own" + ", or after a group_barrier" * is_one_group + "."
        )
    if first.has(Flags.ATOMIC) and second.has(Flags.ATOMIC):
        narrowest = SCOPES[min(first.bits & SCOPE_MASK, second.bits & SCOPE_MASK)]
        return (
            f"Both are atomic, but MemoryScope.{Scope(narrowest).name} does not hold both "
            f"work-items. Give them a wider scope: memory_scope=MemoryScope.{scope}."
        )
    if first.array != second.array:
        parts.append(f"'{first.array}' and '{second.array}' overlap: pass a copy of one.")
    if is_one_group and (first.has(Flags.BY_GROUP) or second.has(Flags.BY_GROUP)):
        return "Nothing orders them. Call the copy's wait() before using its views."
    if is_one_group:
        parts.append("Nothing orders them. Put a barrier between them, with group_barrier.")
    else:
        reason = "no barrier reaches across groups" if is_grouped else "a Range has no barriers"
        parts.append(
            f"Nothing orders them, and {reason}. Write to another array or another element, or "
            "move one of them to a second launch."
        )
    if first.has(Flags.ATOMIC) or second.has(Flags.ATOMIC):
        parts.append("Or make the plain access atomic too, with AtomicRef.")
    else:
        parts.append(
            "If work-items are meant to share the element, make both atomic with AtomicRef."
        )
    if heeds_atomics:
        parts.append(
            "A flag or a lock orders them only if it is written with MemoryOrder.RELEASE and read "
            f"with MemoryOrder.ACQUIRE, both with MemoryScope.{scope} or a wider scope."
        )
    return " ".join(parts)
