"""The contents that a large global array had when a kernel or a function first read it.

No launch compares such an array, so later compilations must not see a change either.
"""

import contextlib
import contextvars
import functools
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

# Larger arrays would take a launch microseconds to compare.
MAX_WATCHED_BYTES = 64 << 10


class Snapshot:
    def __init__(self, array: np.ndarray) -> None:
        self._array, self._form = weakref.ref(array), (array.shape, array.dtype)

    def is_of(self, array: np.ndarray) -> bool:
        return self._array() is array and self._form == (array.shape, array.dtype)

    @functools.cached_property
    def contents(self) -> np.ndarray:
        array: Any = self._array()
        return array.copy(order="K")


class Snapshots:
    """Those of one kernel or function."""

    def __init__(self) -> None:
        self._by_id: dict[int, Snapshot] = {}

    def of(self, array: np.ndarray) -> Snapshot:
        known = self._by_id.get(id(array))
        if known is None or not known.is_of(array):
            known = self._by_id[id(array)] = Snapshot(array)
        return known

    def keep_only(self, arrays: Iterable[np.ndarray]) -> None:
        self._by_id = {key: self._by_id[key] for key in map(id, arrays) if key in self._by_id}

    @contextlib.contextmanager
    def used(self) -> Iterator[None]:
        token = in_use.set(self)
        try:
            yield
        finally:
            in_use.reset(token)


in_use: contextvars.ContextVar[Snapshots | None] = contextvars.ContextVar("in_use", default=None)


def snapshot_of(value: object) -> Snapshot | None:
    """None unless it is a large array, and some snapshots are in use."""
    snapshots = in_use.get()
    if snapshots and isinstance(value, np.ndarray) and value.nbytes > MAX_WATCHED_BYTES:
        return snapshots.of(value)
    return None


def as_first_read(value: Any) -> Any:
    snapshot = snapshot_of(value)
    return snapshot.contents if snapshot else value
