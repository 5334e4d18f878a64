"""Races that a launch is sure to have, whatever its arrays hold.

A few of its work-items are traced. Since they are real ones, what is found is no guess. Most races
that depend on data are beyond this, and are for the checker.
"""

import collections
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ...model import Value
from ..ranges.launches import Launch
from .accesses import Access
from .evaluation import Pointer, Unknown, signed
from .families import Family
from .ownership import Ownership
from .survey import Survey
from .tracing import Event, Item, Tracer
from .updates import Update

_MAX_PARTNERS = 4  # work-items that are traced because another reads what seems to be theirs


class Conflict(NamedTuple):
    write: Event
    other: Event
    array: str
    element: tuple[int, ...] | None
    is_update: bool
    """Whether the write is an update that commutes, or an atomic operation."""
    has_several_writers: bool


def may_conflict(survey: Survey, updates: Sequence[Update]) -> bool:
    """Whether `find_conflict` is worth its time. For most kernels it is not."""
    memory, families = survey.memory, _families(updates)
    olds = {load for update in updates for load in update.loads}
    shared = [a for a in memory.accesses.values() if a.arrays & memory.written and a not in olds]

    def may_clash(write: Access, other: Access) -> bool:
        if write.arrays.isdisjoint(other.arrays):
            return False
        if not other.writes:
            return not write.is_atomic and not other.is_atomic
        if write in families and other in families:
            return families[write].kind != families[other].kind
        changes = [access.is_atomic or access in families for access in (write, other)]
        if any(changes):
            return not all(changes)
        return all(_is_computed(survey, a.instruction.operands[0]) for a in (write, other))

    pairs = [(w, other) for w in shared if w.writes for other in shared if may_clash(w, other)]
    computed = {a for a in set(itertools.chain(*pairs)) if _is_computed(survey, a.pointer)}
    # A store that meets itself only in odd launches, as `a[i * n + j]` may, is not worth a search.
    strict, lenient = Ownership(survey, lambda _: False), Ownership(survey, lambda _: True)
    proofs = (
        (lenient if write is other else strict).apart(write, other)
        for write, other in pairs
        if computed.issuperset((write, other))
    )
    return any(proof is None or proof.nonzero for proof in proofs)


def _families(updates: Sequence[Update]) -> dict[Access, Family]:
    return {store: update.family for update in updates for store in update.stores}


def _is_computed(survey: Survey, value: Value) -> bool:
    """Whether it may follow from ids and arguments alone."""
    seen, pending = set(), [value]
    while pending:
        if (definition := survey.definitions.get(pending.pop())) and definition not in seen:
            seen.add(definition)
            if definition.opcode == "load" or definition.is_atomic_access:
                return False
            pending += [] if definition.opcode in ("phi", "select") else definition.operands
    return True


def find_conflict(survey: Survey, updates: Sequence[Update], launch: Launch) -> Conflict | None:
    """None too if a group waits at two barriers, which the launch will report as such."""
    tracer, judge = Tracer(survey, launch), _Judge(survey, updates, launch)
    conflict = _first_conflict(tracer, judge)
    for (first, ours), (second, theirs) in itertools.combinations(tracer.barriers.items(), 2):
        if judge.group(first) == judge.group(second) and any(map(operator.is_not, ours, theirs)):
            return None
    return conflict


def _first_conflict(tracer: Tracer, judge: "_Judge") -> Conflict | None:
    traced = dict.fromkeys(_samples(tracer.launch, tracer.survey.ndim))
    partners: dict[Item, None] = {}
    for item in traced:
        events = tracer.trace(item)
        if conflict := judge.conflict_with(events):
            return conflict
        partners |= dict.fromkeys(filter(None, map(judge.likely_owner, events)))
    others = [item for item in partners if item not in traced][:_MAX_PARTNERS]
    return next(filter(None, (judge.conflict_with(tracer.trace(item)) for item in others)), None)


def _samples(launch: Launch, ndim: int) -> Iterator[Item]:
    """Neighbours at the start, past any border and in the middle, and the first group's last."""
    sizes = launch.global_size[:ndim]
    for anchor in ([0] * ndim, [min(1, n - 1) for n in sizes], [n // 2 for n in sizes]):
        yield tuple(anchor)
        for axis in reversed(range(ndim)):
            if anchor[axis] + 1 < sizes[axis]:
                yield (*anchor[:axis], anchor[axis] + 1, *anchor[axis + 1 :])
    yield tuple((group or n) - 1 for n, group in zip(sizes, launch.local_size, strict=False))


class _Judge:
    def __init__(self, survey: Survey, updates: Sequence[Update], launch: Launch) -> None:
        self._survey, self._launch, self._families = survey, launch, _families(updates)
        self._olds = {load for update in updates for load in update.loads}
        self._slots = dict(zip(survey.function.parameters, launch.slots, strict=False))
        self._seen: dict[Pointer, list[Event]] = collections.defaultdict(list)

    def group(self, item: Item) -> Item:
        """In a range, each work-item is alone."""
        return tuple(i // (n or 1) for i, n in zip(item, self._launch.local_size, strict=False))

    def conflict_with(self, trace: list[Event]) -> Conflict | None:
        """Between one work-item's trace and those that came before."""
        events = list(self._telling(trace))
        for event in events:
            self._seen[event.place].append(event)
        for event in events:
            for earlier in self._rivals(event):
                for write, other in ((earlier, event), (event, earlier)):
                    if write.access.writes and self._clash(write, other):
                        return self._conflict(write, other)
        return None

    def _conflict(self, write: Event, other: Event) -> Conflict:
        name, element = self._survey.parameters[write.place.array].name, self._element(write.place)
        is_update = write.access in self._families or write.access.is_atomic
        return Conflict(write, other, name, element, is_update, self._is_repeated(write))

    def _telling(self, trace: list[Event]) -> Iterator[Event]:
        """Without repeats, reads that serve nothing, and reads of what the work-item has stored."""
        stored, seen = set(), set()
        for event in trace:
            access, when = event.access, (event.place, event.interval)
            if not access.writes:
                is_used = isinstance(event.value, Unknown) and event.value.is_used
                if not is_used or when in stored or access in self._olds:
                    continue
            elif not access.is_atomic and access not in self._families:
                stored.add(when)
            if event.place.array in self._survey.memory.written and (access, when) not in seen:
                seen.add((access, when))
                yield event

    def _rivals(self, event: Event) -> list[Event]:
        return [other for other in self._seen[event.place] if self._meet(other, event)]

    def _is_repeated(self, write: Event) -> bool:
        """Whether another work-item makes the same write."""
        return any(other.access is write.access for other in self._rivals(write))

    def _meet(self, first: Event, second: Event) -> bool:
        if first.item == second.item:
            return False
        if self.group(first.item) == self.group(second.item):
            return first.interval == second.interval
        return self._survey.parameters[first.place.array].kind != "local"

    def _clash(self, write: Event, other: Event) -> bool:
        """Whether their order shows. It may not if a write can leave the element as it was."""
        ours, theirs = (self._families.get(event.access) for event in (write, other))
        is_plain_store = other.access.writes and not theirs
        if other.access.is_atomic or (write.access.is_atomic and not is_plain_store):
            return False
        if ours and theirs:
            return ours.kind != theirs.kind and self._changes(write) and self._changes(other)
        if other.access.writes and not ours and not write.access.is_atomic:
            is_known = not any(isinstance(event.value, Unknown) for event in (write, other))
            return is_known and write.value != other.value
        return self._changes(write) and (not other.access.writes or self._changes(other))

    def _changes(self, write: Event) -> bool:
        if write.access.is_atomic or not isinstance(write.value, Unknown):
            return True
        if not write.value.may_be_loaded_from(write.place):
            return True
        # A maximum or an `or` of one's own often stays, as in Floyd's and Warshall's algorithms.
        return write.access in self._families and self._is_repeated(write)

    def _element(self, place: Pointer) -> tuple[int, ...] | None:
        parameter = self._survey.parameters[place.array]
        extents, strides = (
            [signed(self._slots[value], 64) for value in part]
            for part in self._survey.layout_of(place.array)
        )
        if strides:
            return (place.offset // strides[0],) if len(strides) == 1 and strides[0] else None
        position = place.offset // parameter.dtype.itemsize
        if not extents or position not in range(math.prod(extents)):
            return None
        order: Literal["C", "F"] = "F" if parameter.layout == "F" else "C"
        return tuple(map(int, np.unravel_index(position, extents, order)))

    def likely_owner(self, read: Event) -> Item | None:
        """The work-item whose id is the index of the element."""
        if read.access.writes or read.place.array not in self._survey.memory.written:
            return None
        element, launch = self._element(read.place), self._launch
        if not element or len(element) != len(read.item):
            return None
        if self._survey.parameters[read.place.array].kind == "local":
            starts = zip(self.group(read.item), launch.local_size, strict=False)
            element = tuple(i + group * n for i, (group, n) in zip(element, starts, strict=True))
        is_real = all(0 <= i < n for i, n in zip(element, launch.global_size, strict=False))
        return element if is_real else None
