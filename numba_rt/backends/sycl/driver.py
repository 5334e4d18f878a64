"""One SYCL device, as dpctl presents it."""

import warnings
from collections.abc import Mapping
from typing import NoReturn

from ...backend_api.compiler import Code, LaneLayout, Target
from ...backend_api.driver import DeviceInfo, Driver, Family, NativeQueue
from ...backend_api.interop import Native
from ...backend_api.library import ArrayLibrary
from ...base import late_imports
from ...ir.neutral import PROGRESS, NeutralModule
from . import process_safety
from .compiler import OPTIMISER, UNOPTIMISED
from .dpctl_module import dpctl
from .intel_cpu import cost, faulty_pass, fill
from .trial_builds import trial_builder
from .workers import emitter

# A CPU runs a group as one loop, so large ones are cheapest; a GPU wants many small ones.
_RANGE_GROUP_SIZES = {"cpu": 8192, "gpu": 256}
_PREFERENCES = {"cpu": 1, "gpu": 2}


def _info_of(device: Native) -> DeviceInfo:
    root, kind = device, device.device_type.name
    while root.parent_device is not None:
        root = root.parent_device
    return DeviceInfo(
        name=root.filter_string + ("" if root is device else " (a sub-device)"),
        description=f"{device.name.strip()}, {device.max_compute_units} compute units",
        compute_units=device.max_compute_units,
        max_work_group_size=device.max_work_group_size,
        local_memory_size=device.local_mem_size,
        memory_size=device.global_mem_size,
        max_allocation=device.max_mem_alloc_size,
        uses_host_memory=device.is_cpu,
        kernels_reach_host_memory=device.is_cpu and device.has_aspect_usm_system_allocations,
        has_float64=device.has_aspect_fp64,
        range_group_size=_RANGE_GROUP_SIZES.get(kind, 256),
        preference=_PREFERENCES.get(kind, -1),
        address=device.addressof_ref(),
    )


class SyclDriver(Driver):
    def __init__(self, backend: Family, device: Native, *, may_miscompile: bool) -> None:
        super().__init__(backend, _info_of(device))
        self.is_cpu = device.is_cpu
        self._device, self._has_queues = device, False
        self._may_miscompile = may_miscompile and device.is_cpu
        self._is_opencl = device.backend.name == "opencl"
        features = {"float64": device.has_aspect_fp64, "64-bit atomics": device.has_aspect_atomic64}
        self._lacks = tuple(feature for feature, is_there in features.items() if not is_there)

    def target(self) -> Target:
        device = self._device
        model = f"{device.backend.name}, {device.name.strip()}, driver {device.driver_version}"
        lacks = self._lacks + (OPTIMISER,) * self._miscompiles()
        return Target(self.info.name, device.device_type.name, model, lacks)

    def _miscompiles(self) -> bool:
        if not self._may_miscompile:
            return False
        if found := faulty_pass.is_at_work(self.open_queue(None, profiling=False).object):
            warnings.warn(faulty_pass.WARNING, RuntimeWarning, stacklevel=1)
        return found

    def open_queue(self, native: Native, *, profiling: bool) -> NativeQueue:
        process_safety.refuse_after_fork()
        if native is None:
            properties = ["in_order", "enable_profiling"] if profiling else ["in_order"]
            native = process_safety.keeping_signal_handlers(
                self, lambda: dpctl().SyclQueue(self._device, property=properties)
            )
        elif profiling and not native.has_enable_profiling:
            raise ValueError("profiling=True needs a SyclQueue with property='enable_profiling'")
        if self.is_cpu and not self._has_queues:
            faulty_pass.restore_environment()
        self._has_queues = True
        context = native.sycl_context
        return NativeQueue(
            native,
            native.addressof_ref(),
            context,
            context.addressof_ref(),
            native.has_enable_profiling,
        )

    def compile_batch(self, modules: Mapping[str, NeutralModule], level: int) -> Code:
        self._start_workers()  # they get ready while the modules are lowered
        return super().compile_batch(modules, level)

    def runs_waiting_loops(self, module: NeutralModule) -> bool:
        from .intel_cpu.locks import waits_only_for_locks  # here, since few kernels wait

        is_intels = self._device.sycl_platform.vendor.startswith("Intel")
        return self.is_cpu and is_intels and waits_only_for_locks(module)

    def _start_workers(self) -> None:
        emitter.start()
        if self._is_opencl:
            trial_builder.warm_up(self._device.name)

    def prewarm(self) -> None:
        if self._has_queues and not process_safety.is_forked():
            self._start_workers()

    def build_error(self, binary: bytes, options: str) -> str | None:
        if not self._is_opencl:
            return None
        return trial_builder.build_error(self._device.name, binary, options)

    def lane_layout(self, module: NeutralModule, code: Code) -> LaneLayout:
        """The driver vectorises, and tells only the size of the sub-groups that it makes."""
        if code.options == UNOPTIMISED or PROGRESS in module.needs:
            return super().lane_layout(module, code)
        from dpctl.program import create_program_from_spirv

        program = create_program_from_spirv(
            dpctl().SyclQueue(self._device), code.binary, code.options
        )
        kernel = program.get_sycl_kernel(code.entry or module.entry)
        return LaneLayout(kernel.max_sub_group_size, module.ndim - 1)

    def array_library(self, queue: Native) -> ArrayLibrary:
        process_safety.refuse_after_fork()
        with late_imports.lock:
            from .interop.dpnp_library import library_for
        return library_for(queue)

    def fill_kernel(self) -> bytes | None:
        """Called by csrc/backends/sycl/commands.c. A GPU's own fill is fast."""
        return fill.fill_kernel() if self._device.is_cpu else None

    def item_cost(self, code: bytes, name: str) -> int:
        """Called by csrc/backends/sycl/backend.c. Only code for a CPU states one."""
        return cost.stated_cost(code, name)

    def raise_build_failure(self, code: bytes, name: str, options: str) -> NoReturn:
        """Called from C. dpctl drops the driver's log, so the build is done again."""
        unknown = "the module has no such kernel, or DPCTL_VERBOSITY=warning prints why"
        raise self.cannot_build(name, self.build_error(code, options) or unknown)
