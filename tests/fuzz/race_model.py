"""Finds races in plain Python, with nothing of the compiler or of its checker.

The simulator runs the kernel on arrays that log each access of an element. Two accesses race if
different work-items make them, one writes, one is not atomic, and no barrier lies between them.
Where that does not settle it, the model gives no verdict: for a write that changes nothing, across
a sub-group's barrier, and in a kernel whose atomics order other accesses.
"""

import collections
import contextlib
import enum
import itertools
import sys
import threading
from typing import NamedTuple

import numpy as np

import numba_rt as rt
from numba_rt.kernel_api import atomics, group_copies

MAX_ACCESSES = 150_000


class Verdict(enum.Enum):
    CLEAN, UNSURE, RACE = range(3)


class Access(NamedTuple):
    item: int
    group: int
    barriers: int
    sub_group_barriers: int
    is_atomic: bool
    stored: bytes | None
    changes: bool


class LogIsFullError(Exception):
    pass


class Log:
    def __init__(self):
        self.by_address = collections.defaultdict(list)
        self.size, self.has_ordering = 0, False
        self.here = threading.local()
        self.arrays = []  # so that no two local arrays have one address

    def add(self, array, index, value=None):
        """Of one element. Accesses of whole views go unseen."""
        index = index if isinstance(index, tuple) else (index,)
        is_element = len(index) == array.ndim and all(
            isinstance(i, int | np.integer) for i in index
        )
        caller = sys._getframe(2)
        if not is_element or caller.f_globals is vars(group_copies):
            return
        plain = array.view(np.ndarray)
        element = plain[(*(slice(i, i + 1 or None) for i in map(int, index)), ...)]
        if is_atomic := caller.f_globals is vars(atomics):
            self.has_ordering |= caller.f_locals["self"].memory_order != rt.MemoryOrder.RELAXED
        stored = None if value is None else np.asarray(value).astype(array.dtype).tobytes()
        changes = stored not in (None, element.tobytes())
        access = Access(*self.here.state, is_atomic, stored, changes)
        self.by_address[element.ctypes.data].append(access)
        self.size += 1
        if self.size > MAX_ACCESSES:
            raise LogIsFullError

    def watched(self, argument):
        if not isinstance(argument, np.ndarray):
            return argument
        self.arrays.append(view := argument.view(Watched))
        view.log = self
        return view

    def start(self, item):
        is_grouped = hasattr(item, "get_group")
        own = item.get_global_linear_id() if is_grouped else item.get_linear_id()
        group = item.get_group().get_group_linear_id() if is_grouped else own
        self.here.state = state = [own, group, 0, 0]
        for position, team in (
            ((2, item.get_group()), (3, item.get_sub_group())) if is_grouped else ()
        ):
            team._meet = counting(team._meet, state, position)


def counting(meet, state, position):
    def count_and_meet(offer):
        state[position] += 1
        state[3] *= position == 3
        return meet(offer)

    return count_and_meet


class Watched(np.ndarray):
    def __array_finalize__(self, source):
        self.log = getattr(source, "log", None) if self.base is not None else None

    def __getitem__(self, index):
        value = super().__getitem__(index)
        if self.log:
            self.log.add(self, index)
        return value

    def __setitem__(self, index, value):
        super().__getitem__(index)  # an index out of bounds raises here
        if self.log:
            self.log.add(self, index, value)
        super().__setitem__(index, value)


def verdict_on(first, second):
    if first.item == second.item or (first.is_atomic and second.is_atomic):
        return Verdict.CLEAN
    is_one_group = first.group == second.group
    if first.stored == second.stored or (is_one_group and first.barriers != second.barriers):
        return Verdict.CLEAN
    if is_one_group and (first.sub_group_barriers or second.sub_group_barriers):
        return Verdict.UNSURE
    are_writes = None not in (first.stored, second.stored)
    return Verdict.RACE if are_writes or first.changes or second.changes else Verdict.UNSURE


def verdict(function, space, *arguments):
    """It changes the arguments. A long launch is judged by its beginning, and is never clean."""
    log, worst = Log(), Verdict.UNSURE

    def logged(item, *arguments):
        log.start(item)
        getattr(function, "py_func", function)(item, *map(log.watched, arguments))

    with contextlib.suppress(LogIsFullError), np.errstate(all="ignore"):
        rt.kernel_api.call_kernel(logged, space, *arguments)
        worst = Verdict.CLEAN
    for accesses in log.by_address.values():
        accesses = list(dict.fromkeys(accesses))
        writes = [access for access in accesses if access.stored is not None]
        if all(access.is_atomic for access in accesses):
            continue
        for found in itertools.starmap(verdict_on, itertools.product(writes, accesses)):
            if found is Verdict.RACE and not log.has_ordering:
                return found
            worst = worst if found is Verdict.CLEAN else Verdict.UNSURE
    return worst
