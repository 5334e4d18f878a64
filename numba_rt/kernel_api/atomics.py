"""Atomic operations. The simulator runs one work-item at a time, so plain ones serve here."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .memory import AddressSpace, MemoryOrder, MemoryScope


def atomic_fence(memory_order: MemoryOrder, memory_scope: MemoryScope) -> None:
    """Order this work-item's earlier and later accesses, as seen within `memory_scope`."""


def _on_host(value: Any) -> Any:
    """An element of a dpnp array is a view of its memory."""
    return value.dtype.type(value.item()) if hasattr(value, "usm_type") else value


class AtomicRef:
    """One element of a global or local array of floats, or of 32- or 64-bit integers.

    `index` is an integer, or a tuple with one for each axis. A value of another dtype is cast
    as an assignment would cast it. The `fetch_` methods and `exchange` return the old value.
    The compiler finds the address space itself, and refuses an `address_space` that is wrong.
    """

    def __init__(
        self,
        ref: Any,
        index: Any,
        memory_order: MemoryOrder = MemoryOrder.RELAXED,
        memory_scope: MemoryScope = MemoryScope.DEVICE,
        address_space: AddressSpace | None = None,
    ) -> None:
        self.ref, self._index = ref, index
        self.memory_order, self.memory_scope = memory_order, memory_scope
        self.address_space = address_space

    def _cast(self, value: Any) -> Any:
        return np.asarray(_on_host(value)).astype(self.ref.dtype)[()]

    def _update(self, combine: Callable, value: Any) -> Any:
        return self.exchange(combine(self.load(), self._cast(value)))

    def load(self) -> Any:
        return _on_host(self.ref[self._index])

    def store(self, val: Any) -> None:
        self.ref[self._index] = self._cast(val)

    def exchange(self, val: Any) -> Any:
        old = self.load()
        self.store(val)
        return old

    def compare_exchange(self, expected: Any, desired: Any, expected_idx: Any = 0) -> bool:
        """Store `desired` if the element has the bits of `expected[expected_idx]`.

        Otherwise write the element there. Returns whether it stored.
        """
        matches = self.load().tobytes() == self._cast(expected[expected_idx]).tobytes()
        if matches:
            self.store(desired)
        else:
            expected[expected_idx] = self.load()
        return matches

    def compare_and_swap(self, expected: Any, desired: Any) -> Any:
        """Store `desired` if the element has the bits of `expected`. Returns the old value."""
        old = self.load()
        if old.tobytes() == self._cast(expected).tobytes():
            self.store(desired)
        return old

    def fetch_add(self, val: Any) -> Any:
        return self._update(np.add, val)

    def fetch_sub(self, val: Any) -> Any:
        return self._update(np.subtract, val)

    def fetch_min(self, val: Any) -> Any:
        return self._update(np.fmin, val)

    def fetch_max(self, val: Any) -> Any:
        return self._update(np.fmax, val)

    def fetch_and(self, val: Any) -> Any:
        """For integers, as are `fetch_or` and `fetch_xor`."""
        return self._update(np.bitwise_and, val)

    def fetch_or(self, val: Any) -> Any:
        return self._update(np.bitwise_or, val)

    def fetch_xor(self, val: Any) -> Any:
        return self._update(np.bitwise_xor, val)

    def fetch_inc(self, limit: Any) -> Any:
        """Add 1 to an integer, or set it to 0 if it is `limit` or more."""
        return self._update(lambda old, top: 0 if old >= top else np.add(old, 1), limit)

    def fetch_dec(self, limit: Any) -> Any:
        """Subtract 1 from an integer, or set it to `limit` if it is 0 or more than that."""
        return self._update(
            lambda old, top: top if old == 0 or old > top else np.subtract(old, 1), limit
        )
