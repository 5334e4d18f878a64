"""The host device."""

import os

from ...backend_api.compiler import Code, LaneLayout
from ...backend_api.driver import DeviceInfo, Driver, Family
from ...base import settings
from ...errors import BackendError
from ...ir.neutral import NeutralModule
from .loader import Loader
from .machine import host_cpu


class HostDriver(Driver):
    max_cooperative_items = 1 << 16  # only memory limits them, but more would be no faster

    def __init__(self, backend: Family) -> None:
        threads, cpu = settings.host_threads(), host_cpu()
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        info = DeviceInfo(
            name="host",
            description=f"{cpu.name}, {threads} threads, {cpu.vector_bits}-bit vectors",
            compute_units=threads,
            max_work_group_size=8192,
            local_memory_size=1 << 20,
            memory_size=memory,
            max_allocation=memory,
            uses_host_memory=True,
            host_reads_device_memory=True,
            kernels_reach_host_memory=True,
            preference=0,
        )
        super().__init__(backend, info)
        self._loader = Loader()

    def runs_waiting_loops(self, module: NeutralModule) -> bool:
        return True

    def lane_layout(self, module: NeutralModule, code: Code) -> LaneLayout:
        from .codegen import HostKernel  # here, since code from the disk cache does without it
        from .turns.need import takes_turns

        if takes_turns(module):
            return super().lane_layout(module, code)
        return HostKernel(module).lane_layout()

    def load(self, code: bytes, name: str, entry: int) -> int:
        """The address of a kernel's descriptor. Called by csrc/backends/host/backend.c."""
        try:
            return self._loader.load(code, name, entry)
        except RuntimeError as error:
            raise BackendError(f"the host cannot load {name}: {error}") from None

    def unload(self, entry: int) -> None:
        """Called from C, within the garbage collector, so it must not wait for a lock."""
        del self._loader.in_use[entry]
