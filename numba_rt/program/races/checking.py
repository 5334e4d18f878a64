"""Runs one launch under the race checker."""

import functools
import math
import weakref
from collections.abc import Sequence

from numba.core.compiler_lock import global_compiler_lock

from ...base.locks import process_lock
from ...ir.analysis.ranges.launches import Launch
from ...ir.neutral import NeutralModule
from ...ir.passes.indices import MayAssume
from ...runtime.queue import Queue
from ..program import Program
from .arrays import arrays_of, clusters_of, on_host
from .instrumented import IndexSpace, OpenKernel
from .observed import ObservedKernel
from .screened import ScreenedKernel

# A queue runs one launch at a time, whichever threads give them.
_lock = process_lock()

SCREENED_FROM = 1 << 17
"""A program's work-items, over all of its launches, from which on the quick check repays its
compilation."""


class _Checker:
    """The instrumented forms of one program. Each is compiled when a launch first needs it."""

    def __init__(
        self, neutral: NeutralModule, launch: Launch, may_assume: MayAssume, *, cache: bool
    ) -> None:
        self._neutral, self._cache = neutral, cache
        self._open = functools.partial(OpenKernel, neutral, launch, may_assume)
        kernel = self._open()
        self.written, self.assumed = kernel.written_slots(), kernel.assumed
        self._screened = functools.cache(lambda: ScreenedKernel.of(kernel, cache=cache))
        self._observed: dict[frozenset[int], ObservedKernel] = {}
        self._work_items = 0

    def run(self, values: Sequence[int], space: IndexSpace, fault_buffer: int) -> None:
        clusters = clusters_of(arrays_of(self._neutral.parameters, values))
        written = [cluster for cluster in clusters if cluster.slots & self.written]
        self._work_items += math.prod(space.extents)
        with global_compiler_lock:
            screened = self._screened() if self._work_items >= SCREENED_FROM else None
        if screened and screened.passes(values, space, written):
            return
        watched = frozenset(slot for cluster in written for slot in cluster.slots)
        if watched not in self._observed:
            with global_compiler_lock:
                kernel = self._open()
                self._observed[watched] = ObservedKernel(kernel, watched, cache=self._cache)
        self._observed[watched].run(values, space, written, fault_buffer)


_checkers: weakref.WeakKeyDictionary[Program, _Checker] = weakref.WeakKeyDictionary()


def check_launch(
    program: Program, queue: Queue, slots: bytes, extents: tuple[int, ...], group: tuple[int, ...]
) -> None:
    """For csrc/core/submit.c, which has waited for all that the launch must follow."""
    parameters = program.module.parameters
    values = memoryview(slots).cast("q")[: len(parameters)].tolist()
    launch = Launch(tuple(memoryview(slots).cast("Q")), extents, group)
    fault_buffer = launch.slots[len(parameters)] if program.module.fault_buffer_size else 0
    with global_compiler_lock:
        checker = _checkers.get(program)
        if not checker or not launch.meets(checker.assumed):
            may_assume = (lambda _: False) if checker else launch.meets
            checker = _Checker(program.module, launch, may_assume, cache=program.is_cached)
            _checkers[program] = checker
    with _lock, on_host(queue, parameters, values, checker.written) as reachable:
        checker.run(reachable, IndexSpace(extents, group), fault_buffer)
