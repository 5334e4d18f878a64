"""The seam between the runtime and a back end, on the Python side.

Its other half is the function table `rt_backend` in csrc/runtime.h.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..runtime.dlpack import Manager

# Whatever a back end's own library uses for a device, queue or event.
Native = Any
# A capsule from numba_rt._core.
Handle = Any


@dataclass(frozen=True)
class Code:
    """A kernel, compiled for one kind of device."""

    binary: bytes
    llvm: str
    """The module from which `binary` was emitted."""
    disassemble: Callable[[], str]
    options: str = ""
    """What the driver must build `binary` with."""
    entry: str = ""
    """The kernel's name in `binary`, unless that is its module's own."""


@dataclass(frozen=True)
class LaneLayout:
    """How a kernel's work-items are spread over vector lanes."""

    width: int
    dimension: int
    follows_trends: bool = False
    """Whether a clamped or divided id makes a gather only in the rows at an edge."""
    has_vector_loops: bool = False


@dataclass(frozen=True)
class OpenQueue:
    handle: Handle
    native: Native


@dataclass(frozen=True)
class ForeignArray:
    """Another library's array, found on one of a back end's devices."""

    queue: Native
    usm_type: str
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    strides: tuple[int, ...] | None
    """In bytes; None for C order."""
    readonly: bool


class Consumer(Protocol):
    """Another library's queue, on which it uses memory that one of ours has lent by DLPack."""

    queue: Native

    def go_first(self) -> None:
        """Put its work so far ahead of the lender's next command."""

    def go_next(self) -> None:
        """Put its later work behind the lender's commands so far."""


class Driver(Protocol):
    """One device of a back end. It lives as long as the process."""

    name: str
    """The selector that gives this device."""
    backend: str
    description: str
    compute_units: int
    max_work_group_size: int
    local_memory_size: int
    preference: int
    """The device with the highest is the default."""
    host_readable: frozenset[str]
    """The USM types that the host may touch directly."""
    handle: Handle

    def open_queue(self, native: Native, *, synchronous: bool, profiling: bool) -> OpenQueue:
        """Wrap the library's queue `native`, or make an in-order one if that is None."""

    def queue_beside(self, native: Native) -> Native:
        """A new in-order queue of the library, in the context of `native`; None if it has none."""

    def compile(self, module: Any, level: int) -> Code:
        """Give the builtins of a `ir.neutral.NeutralModule` a meaning, and emit code."""

    def compile_batch(self, modules: Mapping[str, Any], level: int) -> Code:
        """One binary that holds each module under its key. `level` is from 0 to 3."""

    def lane_layout(self, module: Any, code: Code) -> LaneLayout:
        """That of `code`, which was compiled from `module`."""

    @property
    def fingerprint(self) -> str:
        """Equal for two drivers, in any processes, only if each can run the other's code."""

    def restore_code(self, binary: bytes, llvm: str, options: str) -> Code:
        """From the fields of a `Code` that a driver with this fingerprint has compiled."""

    def try_build(self, code: bytes, name: str, options: str) -> None:
        """Raise BackendError for foreign code whose build might end the process."""

    def publish(self, native: Native) -> None:
        """Make the libraries that share this queue wait for the commands on it."""

    def dlpack_device(self, native: Native) -> tuple[int, int]:
        """DLPack's type and number for memory of this queue. Raises BufferError if it has none."""


class Backend(Protocol):
    """A family of devices. Methods that take an object return None unless it is theirs."""

    name: str

    def drivers(self) -> list[Driver]:
        """Every usable device."""

    def expect_module(self) -> None:
        """The front end is at work, so a device that is in use may soon have to compile."""

    def absence(self) -> str | None:
        """Why there is no device, and what to do about it."""

    def versions(self) -> Mapping[str, str]:
        """The libraries in use."""

    def select(self, selector: object) -> Driver | None: ...

    def driver_of_queue(self, native: object) -> Driver | None: ...

    def adopt_event(self, native: object) -> Handle | None: ...

    def view_array(self, array: object) -> ForeignArray | None: ...

    def array_like(self, owner: object, view: Any) -> object:
        """An array of `owner`'s own kind over `view`, a USMArray within its memory."""

    def dlpack_queue(self, device: tuple[int, int], manager: Manager | None) -> Native:
        """The queue of a DLPack tensor with this manager, as far as it can be known.

        With none, the one on which other libraries put the tensors that they take.
        """

    def consumer(self, lender: Native, stream: object) -> Consumer | None:
        """Whoever asks for a DLPack tensor with this `stream`."""

    def usm_type_at(self, address: int, native: Native) -> str | None: ...

    def role_of(self, class_: type) -> str | None:
        """ "array", "queue", "event" or "device", for a class that compiled code takes as ours."""


def backends() -> tuple[Backend, ...]:
    """All back ends. The first is the home of NumPy arrays."""
    from ..backends import BACKENDS  # they sit above the runtime

    return BACKENDS


def first_answer(ask: Callable[[Backend], Any]) -> Any:
    """The first result of `ask` that is not None, over all back ends."""
    return next((answer for answer in map(ask, backends()) if answer is not None), None)
