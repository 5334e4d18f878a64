"""Where the time of launches, copies and fills goes."""

import contextlib
import itertools
import json
import os
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import _core
from ..base import html
from ..base.locks import process_lock

_MAX_SPANS = 1_000_000
_COLUMNS = {"count": 10, "total ms": 12, "mean us": 12, "overhead us": 13}  # with their widths


@dataclass(frozen=True)
class Timing:
    """The totals of one kernel, or of all copies or fills."""

    count: int
    seconds: float
    """On the device."""
    overhead_seconds: float
    """For which its queue stood idle between its submit and its start."""


class Profile:
    """The times of commands, from `numba_rt.profile` or `Executable.timings`. Print it."""

    def __init__(self) -> None:
        self._totals: dict[str, list[int]] = {}
        self._spans: list[tuple] = []
        self._tracks: dict[Any, int] = {}
        self._ends: dict[Any, int] = {}
        self._tag = next(_tags)
        _tagged[self._tag] = self

    def _add(self, name: str, queue: Any, submitted: int, start: int, end: int) -> None:
        free = max(submitted, self._ends.get(queue, 0))
        delay = max(free - start, 0)  # a device's clock is matched only roughly
        start, self._ends[queue] = start + delay, end + delay
        duration, overhead = self._ends[queue] - start, start - free
        totals = self._totals.setdefault(name, [0, 0, 0])
        totals[:] = totals[0] + 1, totals[1] + duration, totals[2] + overhead
        track = self._tracks.setdefault(queue, len(self._tracks) + 1)
        if len(self._spans) < _MAX_SPANS:
            self._spans.append((name, track, start, duration, overhead))

    @property
    def summary(self) -> dict[str, Timing]:
        """By name, with the most time first. Copies are "(copy)" and fills "(fill)"."""
        collect_spans()
        ordered = sorted(self._totals.items(), key=lambda item: -item[1][1])
        return {name: Timing(n, ns / 1e9, idle / 1e9) for name, (n, ns, idle) in ordered}

    def save_trace(self, path: str | os.PathLike) -> None:
        """Write the first million commands as a Chrome trace for Perfetto, one track a queue."""
        collect_spans()
        origin = min((span[2] for span in self._spans), default=0)
        events = [
            {
                "ph": "M",
                "pid": 1,
                "tid": track,
                "name": "thread_name",
                "args": {"name": queue.label},
            }
            for queue, track in self._tracks.items()
        ]
        events += [
            {"ph": "X", "pid": 1, "tid": track, "name": name, "ts": (start - origin) / 1e3}
            | {"dur": duration / 1e3, "args": {"overhead_us": overhead / 1e3}}
            for name, track, start, duration, overhead in self._spans
        ]
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": events, "displayTimeUnit": "ns"}, file)

    def _rows(self) -> list[list[str]]:
        return [
            [
                name,
                str(timing.count),
                f"{timing.seconds * 1e3:.3f}",
                f"{timing.seconds / timing.count * 1e6:.2f}",
                f"{timing.overhead_seconds / timing.count * 1e6:.2f}",
            ]
            for name, timing in self.summary.items()
        ]

    def __repr__(self) -> str:
        rows = [["name", *_COLUMNS], *self._rows()]
        width = max(len(row[0]) for row in rows)
        return "\n".join(
            name.ljust(width) + "".join(map(str.rjust, numbers, _COLUMNS.values()))
            for name, *numbers in rows
        )

    def _repr_html_(self) -> str:
        return html.table(["name", *_COLUMNS], self._rows())


_tags = itertools.count(1)
_tagged: weakref.WeakValueDictionary[int, Profile] = weakref.WeakValueDictionary()
_active: list[Profile] = []
_lock = process_lock()


def collect_spans() -> None:
    """Hand the runtime's log to those who want it."""
    with _lock:
        for name, queue, tag, *times in sorted(_core.take_spans(), key=lambda span: span[3]):
            for wanting in filter(None, (*_active, _tagged.get(tag))):
                wanting._add(name, queue, *times)


_core.register_executable(collect_spans=collect_spans)


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Time the commands that any thread submits in the block. Both ends wait for all queues."""
    result = Profile()
    _core.finish_queues()
    _switch(lambda: _active.append(result))
    _core.count_profiles(1)
    try:
        yield result
    finally:
        _core.count_profiles(-1)
        try:
            _core.finish_queues()
        finally:  # a signal can interrupt that
            _switch(lambda: _active.remove(result))


def _switch(change: Any) -> None:
    with _lock:
        collect_spans()
        change()
