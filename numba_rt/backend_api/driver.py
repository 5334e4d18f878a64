"""One device of a back end. Commands reach it through the back end's table of C functions."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from numba.core.compiler_lock import global_compiler_lock

from ..errors import BackendError
from ..ir.neutral import PROGRESS, NeutralModule
from ..ir.source_lines import refusal
from .compiler import Code, Compiler, LaneLayout, Target, run_stages
from .interop import Interop, Native
from .library import ArrayLibrary, Declined

# A capsule from numba_rt._core.
Handle = Any


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """A device's limits and features. Sizes are in bytes."""

    name: str
    """The selector that gives this device."""
    description: str
    compute_units: int
    max_work_group_size: int
    local_memory_size: int
    memory_size: int
    max_allocation: int
    uses_host_memory: bool = False
    """Whether its allocations count against the memory that the process is allowed."""
    host_reads_device_memory: bool = False
    kernels_reach_host_memory: bool = False
    """NumPy's too, and not only USM."""
    has_float64: bool = True
    range_group_size: int = 0
    """The largest group worth choosing for a plain range, if the C table chooses any."""
    preference: int = -1
    """The device with the highest is the default. The host has 0, and a SYCL GPU 2."""
    address: int = 0
    """What the C table finds as the device's native handle."""


@dataclass(frozen=True)
class NativeQueue:
    """A queue of the library that a back end is built on. The defaults stand for none."""

    object: Native = None
    address: int = 0
    """What the C table's `open_queue` is given."""
    context: Hashable = None
    """Queues with equal contexts share memory. None is a context for the device alone."""
    context_address: int = 0
    is_profiling: bool = False


class Family(Protocol):
    """What a driver needs of its `Backend`."""

    name: str
    interop: Interop | None

    @property
    def vtable(self) -> Handle: ...

    def compiler(self, target: Target) -> Compiler: ...


class Driver:
    """It lives as long as the process. A back end overrides only what its device needs."""

    max_cooperative_items = 0
    """How many work-items should wait for a whole CUDA grid. With 0, only one group can."""

    def __init__(self, backend: Family, info: DeviceInfo) -> None:
        self.backend, self.info = backend, info

    def __repr__(self) -> str:
        return f"<numba_rt's driver of {self.info.name}>"

    def target(self) -> Target:
        """What to compile for. It is asked once, when the first code is needed."""
        lacks = () if self.info.has_float64 else ("float64",)
        kind = "cpu" if self.info.uses_host_memory else "gpu"
        return Target(self.info.name, kind, self.info.description, lacks)

    def open_queue(self, native: Native, *, profiling: bool) -> NativeQueue:
        """Describe the library's queue `native`, or a new in-order one if that is None."""
        return NativeQueue(is_profiling=profiling)

    def build_error(self, binary: bytes, options: str) -> str | None:
        """Why this code cannot be built, where finding out by building might end the process."""
        return None

    def lane_layout(self, module: NeutralModule, code: Code) -> LaneLayout:
        """That of `code`, which was compiled from `module`."""
        reason = "a work-item waits in a loop for another" if PROGRESS in module.needs else ""
        return LaneLayout(1, module.ndim - 1, reason=reason)

    def array_library(self, queue: Native) -> ArrayLibrary:
        """What computes NumPy's functions in this queue's memory. Raises Declined if nothing."""
        raise Declined(f"the back end {self.backend.name!r} has no array library")

    def runs_waiting_loops(self, module: NeutralModule) -> bool:
        """For a kernel in which a work-item waits in a loop for another: whether that other is sure
        to go on. If not, the kernel is refused."""
        return False

    # The runtime calls the rest.

    @functools.cached_property
    def compiler(self) -> Compiler:
        return self.backend.compiler(self.target())

    def compile(self, module: NeutralModule, level: int) -> Code:
        return self.compile_batch({module.entry: module}, level)

    @global_compiler_lock
    def compile_batch(self, modules: Mapping[str, NeutralModule], level: int) -> Code:
        """The best code that the device builds, with each module under its key."""
        for module in modules.values():
            if PROGRESS in module.needs and not self.runs_waiting_loops(module):
                raise refusal(
                    f"{module.name}: this loop waits for another work-item, which {self.info.name} "
                    'may never run meanwhile. Put the arrays on device="host", or use an atomic '
                    "update, a barrier or a second launch in place of the loop",
                    module.needs[PROGRESS],
                )
        best = run_stages(self.compiler, modules, level)
        for code in itertools.chain([best], best.fallbacks):
            if not (reason := self.build_error(code.binary, code.options)):
                return replace(code, fallbacks=())
        raise self.cannot_build(", ".join(module.name for module in modules.values()), reason)

    def try_build(self, code: bytes, name: str, options: str) -> None:
        """Raises BackendError for foreign code whose build might end the process."""
        if reason := self.build_error(code, options):
            raise self.cannot_build(name, reason)

    def cannot_build(self, name: str, reason: str | None) -> BackendError:
        return BackendError(f"the driver of {self.info.name} cannot build {name}: {reason}")
