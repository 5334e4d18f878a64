"""SYCL devices, queues, events and arrays, as dpctl presents them."""

import ctypes
import dataclasses
import functools
import platform
import sys
import warnings
from collections.abc import Mapping
from importlib import metadata
from typing import Any, NoReturn

from ... import _core
from ...backend_api.driver import (
    Code,
    Consumer,
    Driver,
    ForeignArray,
    Handle,
    LaneLayout,
    Native,
    OpenQueue,
)
from ...base.late_imports import late_import
from ...base.locks import process_lock
from ...errors import ArgumentError, BackendError
from ...ir.neutral import NeutralModule
from ...runtime.dlpack import Manager
from ...runtime.event import Event
from ...runtime.memory_pool import default_limit
from . import process_safety
from .intel_cpu import cost, faulty_pass, fill, icd
from .intel_cpu.cores import start_on_own_share
from .interop import arrays, dpnp_tensors
from .interop.consumers import DpnpsQueue, NamedStream
from .workers import code_of, emitter, trial_builder

# A CPU runs a group as one loop, so large ones are cheapest; a GPU wants many small ones.
_RANGE_GROUP_SIZES = {"cpu": 8192, "gpu": 256}
_DLPACK_TYPE = 14  # kDLOneAPI
_UNOPTIMISED = "-cl-opt-disable"
_PREFERENCES = {"cpu": 1, "gpu": 2}
# Arrays go together only if their contexts have one handle.
_contexts_lock = process_lock()


@functools.cache
def _dpctl() -> Any:
    """The module, or the ImportError that it raised."""
    for library in icd.wheels_loader():
        ctypes.CDLL(library)
    try:
        return late_import("dpctl")
    except ImportError as error:
        return error


def _is_dpctls(value: object, class_name: str) -> bool:
    """Does not import dpctl: whoever made one of its objects has done that."""
    return isinstance(value, getattr(sys.modules.get("dpctl"), class_name, ()))


@functools.cache
def _context_handle(context: Native) -> Handle:
    """The cache keeps dpctl's object alive, as the handle requires."""
    return _core.open_context(_core.sycl_backend(), context.addressof_ref())


@functools.cache
def _event_class() -> type:
    """An event of ours that dpctl takes as one of its own."""
    theirs = _dpctl().SyclEvent
    plain = property(lambda event: theirs(event._get_capsule()), doc=Event.sycl_event.__doc__)
    return type("Event", (Event, theirs), {"__module__": Event.__module__, "sycl_event": plain})


class SyclDriver:
    backend = "sycl"
    host_readable = frozenset(("shared", "host"))

    def __init__(self, device: Native, *, may_miscompile: bool) -> None:
        self._device, self._has_queues = device, False
        self._may_miscompile = may_miscompile and device.is_cpu
        kind = device.device_type.name
        root = device
        while root.parent_device is not None:
            root = root.parent_device
        self.name = root.filter_string + ("" if root is device else " (a sub-device)")
        self.description = f"{device.name.strip()}, {device.max_compute_units} compute units"
        self.compute_units = device.max_compute_units
        self.max_work_group_size = device.max_work_group_size
        self.local_memory_size = device.local_mem_size
        self._is_opencl = device.backend.name == "opencl"
        self.preference = _PREFERENCES.get(kind, -1)
        features = {"float64": device.has_aspect_fp64, "64-bit atomics": device.has_aspect_atomic64}
        self._lacks = [feature for feature, is_there in features.items() if not is_there]
        self.handle = _core.open_device(
            backend=_core.sycl_backend(),
            native=device.addressof_ref(),
            driver=self,
            event_class=_event_class(),
            name=self.name,
            compute_units=device.max_compute_units,
            max_group_size=self.max_work_group_size,
            range_group_size=_RANGE_GROUP_SIZES.get(kind, 256),
            max_allocation=device.max_mem_alloc_size,
            local_memory_size=self.local_memory_size,
            pool_limit=default_limit(device.global_mem_size, is_hosts=device.is_cpu),
            has_float64=device.has_aspect_fp64,
            host_reads_device_memory=False,
            kernels_reach_host_memory=device.is_cpu and device.has_aspect_usm_system_allocations,
        )

    def __repr__(self) -> str:
        return f"<numba_rt's driver of {self.name}>"

    def open_queue(self, native: Native, *, synchronous: bool, profiling: bool) -> OpenQueue:
        process_safety.refuse_after_fork()
        if native is None:
            properties = ["in_order", "enable_profiling"] if profiling else ["in_order"]
            native = process_safety.keeping_signal_handlers(
                self, lambda: _dpctl().SyclQueue(self._device, property=properties)
            )
        elif profiling and not native.has_enable_profiling:
            raise ValueError("profiling=True needs a SyclQueue with property='enable_profiling'")
        with _contexts_lock:
            context = _context_handle(native.sycl_context)
        handle = _core.open_queue(
            self.handle, context, native.addressof_ref(), synchronous, native.has_enable_profiling
        )
        if self._device.is_cpu and not self._has_queues:
            faulty_pass.restore_environment()
        self._has_queues = True
        return OpenQueue(handle, native)

    def queue_beside(self, native: Native) -> Native:
        return _dpctl().SyclQueue(native.sycl_context, self._device, property="in_order")

    def compile(self, module: NeutralModule, level: int) -> Code:
        return self.compile_batch({module.entry: module}, level)

    def compile_batch(self, modules: Mapping[str, NeutralModule], level: int) -> Code:
        """The driver has no levels: its optimiser is off for 0, and otherwise on."""
        from .codegen import candidates

        self._start_workers()
        level = 0 if self._miscompiles else level
        options = "" if level else _UNOPTIMISED
        for code in candidates(
            modules, self.name, self._lacks, is_cpu=self._device.is_cpu, optimise=bool(level)
        ):
            if not (complaint := self._complaint(code.binary, options)):
                return dataclasses.replace(code, options=options)
        # Slow code is better than none.
        if level and not self._complaint(code.binary, _UNOPTIMISED):
            return dataclasses.replace(code, options=_UNOPTIMISED)
        names = ", ".join(module.name for module in modules.values())
        raise self._cannot_build(names, complaint)

    @functools.cached_property
    def _miscompiles(self) -> bool:
        if not self._may_miscompile:
            return False
        queue = self.open_queue(None, synchronous=False, profiling=False)
        if found := faulty_pass.is_at_work(queue.native):
            warnings.warn(faulty_pass.WARNING, RuntimeWarning, stacklevel=1)
        return found

    def _start_workers(self) -> None:
        emitter.start()
        if self._is_opencl:
            trial_builder.warm_up(self._device.name)

    def expect_module(self) -> None:
        if self._has_queues and not process_safety.is_forked():
            self._start_workers()

    def lane_layout(self, module: NeutralModule, code: Code) -> LaneLayout:
        """The driver vectorises, and tells only the size of the sub-groups that it makes."""
        if code.options == _UNOPTIMISED:
            return LaneLayout(1, module.ndim - 1)
        from dpctl.program import create_program_from_spirv

        program = create_program_from_spirv(
            _dpctl().SyclQueue(self._device), code.binary, code.options
        )
        kernel = program.get_sycl_kernel(code.entry or module.entry)
        return LaneLayout(kernel.max_sub_group_size, module.ndim - 1)

    @property
    def fingerprint(self) -> str:
        device = self._device
        kind = f"{device.backend.name}:{device.device_type.name}"
        lacks = [f"no {feature}" for feature in self._lacks]
        lacks += ["no optimiser"] * self._miscompiles
        return ", ".join([kind, device.name.strip(), f"driver {device.driver_version}", *lacks])

    def restore_code(self, binary: bytes, llvm: str, options: str) -> Code:
        return code_of(binary, llvm, options)

    def _complaint(self, code: bytes, options: str = "") -> str | None:
        return (
            trial_builder.complaint(self._device.name, code, options) if self._is_opencl else None
        )

    def _cannot_build(self, name: str, reason: str | None) -> BackendError:
        return BackendError(f"the driver of {self.name} cannot build {name}: {reason}")

    def try_build(self, code: bytes, name: str, options: str) -> None:
        if complaint := self._complaint(code, options):
            raise self._cannot_build(name, complaint)

    def publish(self, native: Native) -> None:
        """dpnp's commands follow ours by the queue's order, but its waits look at this list.

        dpctl never drops a queue from it, so it is left alone where there is no dpnp.
        """
        process_safety.refuse_after_fork()
        if "dpnp" not in sys.modules:
            return
        from dpctl.utils import SequentialOrderManager

        barrier = native.submit_barrier()
        SequentialOrderManager[native].add_event_pair(barrier, barrier)

    def dlpack_device(self, native: Native) -> tuple[int, int]:
        is_root = self._device.parent_device is None
        if not is_root or native.sycl_context != self._device.sycl_platform.default_context:
            raise BufferError("DLPack has no name for a sub-device, or for a context of one's own")
        return _DLPACK_TYPE, self._device.get_device_id()

    def fill_kernel(self) -> bytes | None:
        """Called by csrc/sycl_commands.c. A GPU's own fill is fast."""
        return fill.fill_kernel() if self._device.is_cpu else None

    def item_cost(self, code: bytes, name: str) -> int:
        """Called by csrc/sycl.c. A GPU gains nothing from fewer groups."""
        return cost.item_cost(code, name) if self._device.is_cpu else 0

    def raise_build_failure(self, code: bytes, name: str, options: str) -> NoReturn:
        """Called by csrc/sycl.c. dpctl drops the driver's log, so the build is done again."""
        unknown = "the module has no such kernel, or DPCTL_VERBOSITY=warning prints why"
        reason = self._complaint(code, options) or unknown
        raise self._cannot_build(name, reason)


class SyclBackend:
    name = "SYCL"

    def __init__(self) -> None:
        self._is_started = False
        self._may_be_late = icd.may_have_been_listed()
        self._obstacle = icd.register_wheels_driver()
        icd.prepare_loader_for_others()
        process_safety.keep_driver_from_signals()
        self._may_miscompile = not faulty_pass.turn_off(icd.intels_drivers())
        self._why_cpu_is_lost = functools.cache(self._look_for_lost_cpu)
        self._drivers: dict[Native, SyclDriver] = {}
        self._lock = process_lock()

    def _driver(self, device: Native) -> SyclDriver:
        with self._lock:
            if device not in self._drivers:
                self._drivers[device] = SyclDriver(device, may_miscompile=self._may_miscompile)
            return self._drivers[device]

    def _start_cpu_drivers(self) -> None:
        for driver in self.drivers():
            if driver.preference == _PREFERENCES["cpu"]:
                driver.open_queue(None, synchronous=False, profiling=False)

    def drivers(self) -> list[Driver]:
        if not self._is_started:
            self._is_started = True
            start_on_own_share(self._start_cpu_drivers)
        if isinstance(_dpctl(), ImportError):
            return []
        if reason := self._why_cpu_is_lost():
            warnings.warn(reason, RuntimeWarning, stacklevel=1)
        return [self._driver(device) for device in _dpctl().get_devices() if _is_usable(device)]

    def _look_for_lost_cpu(self) -> str | None:
        """Of a device that is installed, and that the user has not hidden."""
        if not icd.wheels_driver() or icd.is_cpu_hidden() or _dpctl().get_devices("opencl", "cpu"):
            return None
        reason = self._obstacle or icd.why_cpu_is_missing(may_be_late=self._may_be_late)
        return f"The device opencl:cpu is missing: {reason}"

    def expect_module(self) -> None:
        for driver in list(self._drivers.values()):
            driver.expect_module()

    def absence(self) -> str | None:
        if not isinstance(_dpctl(), ImportError) and self._why_cpu_is_lost():
            return self._why_cpu_is_lost()
        if self.drivers():
            return None
        if platform.machine() != "x86_64":
            return f"There is no SYCL device: dpctl has no wheels for {platform.machine()}."
        if isinstance(_dpctl(), ImportError):
            return f"There is no SYCL device: {_dpctl()}. Install numba-rt with its 'sycl' extra."
        if icd.wheels_driver() is None:
            return "There is no SYCL device: install intel-opencl-rt, or your GPU's driver."
        return "There is no SYCL device: ONEAPI_DEVICE_SELECTOR leaves out opencl:cpu."

    def versions(self) -> Mapping[str, str]:
        installed = (metadata.distributions(name=n) for n in ("dpctl", "dpnp", "intel-opencl-rt"))
        return {package.name: package.version for found in installed for package in found}

    def select(self, selector: object) -> Driver | None:
        if not hasattr(selector, "shape"):  # a dpnp array's `device` holds dpctl's
            selector = getattr(selector, "sycl_device", selector)
        if _is_dpctls(selector, "SyclDevice"):
            return self._driver(selector) if _is_usable(selector) else None
        if not isinstance(selector, str) or not selector.strip() or not self.drivers():
            return None
        try:
            return self.select(_dpctl().SyclDevice(selector))
        except _dpctl().SyclDeviceCreationError:
            return None

    def driver_of_queue(self, native: Any) -> Driver | None:
        return self._driver(native.sycl_device) if _is_dpctls(native, "SyclQueue") else None

    def adopt_event(self, native: Any) -> Handle | None:
        if not _is_dpctls(native, "SyclEvent"):
            return None
        return _core.adopt_event(_core.sycl_backend(), native.addressof_ref())

    def view_array(self, array: object) -> ForeignArray | None:
        # dpnp waits for its pending work on the array when it is asked for this.
        interface = getattr(array, "__sycl_usm_array_interface__", None)
        if interface is None:
            return None
        if not self.drivers():
            raise ArgumentError(f"a {type(array).__name__} is SYCL memory. {self.absence()}")
        return arrays.read_interface(array, interface)

    def array_like(self, owner: object, view: Any) -> object:
        return arrays.dpnp_view(owner, view)

    def dlpack_queue(self, device: tuple[int, int], manager: Manager | None) -> Native:
        type_, number = device
        known = _dpctl().get_devices() if type_ == _DLPACK_TYPE and self.drivers() else []
        if not 0 <= number < len(known):
            return None
        dpnps_default = _dpctl().get_device_cached_queue(known[number])
        return (manager and dpnp_tensors.queue_of(manager, dpnps_default)) or dpnps_default

    def consumer(self, lender: Native, stream: object) -> Consumer | None:
        if not _is_dpctls(lender, "SyclQueue"):
            return None
        dpnps_default = _dpctl().get_device_cached_queue(lender.sycl_device)
        if _is_dpctls(stream, "SyclQueue") and stream != dpnps_default:
            return NamedStream(lender, stream)
        return DpnpsQueue(lender, dpnps_default)

    def usm_type_at(self, address: int, native: Native) -> str | None:
        return arrays.memory_at(address, native).get_usm_type()

    def role_of(self, class_: type) -> str | None:
        classes = {"queue": "SyclQueue", "event": "SyclEvent", "device": "SyclDevice"}
        for role, name in classes.items():
            if issubclass(class_, getattr(sys.modules.get("dpctl"), name, ())):
                return role
        return "array" if issubclass(class_, arrays.dpnp_classes()) else None


def _is_usable(device: Native) -> bool:
    return device.has_aspect_usm_device_allocations and device.has_aspect_usm_shared_allocations
