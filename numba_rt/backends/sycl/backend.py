"""The SYCL back end. Importing this sets up Intel's CPU driver, ahead of dpctl's start."""

import functools
import platform
import warnings
from collections.abc import Mapping
from importlib import metadata

from ... import _core
from ...backend_api import Backend, Compiler, Driver, Target
from ...backend_api.driver import Handle
from ...backend_api.interop import Native
from ...base.locks import process_lock
from .compiler import SpirvCompiler
from .dpctl_module import dpctl, dpctl_class
from .driver import SyclDriver
from .intel_cpu import faulty_pass, icd
from .intel_cpu.cores import start_on_own_share
from .intel_cpu.signals import keep_driver_from_signals
from .interop.dpctl_interop import DpctlInterop


class SyclBackend(Backend):
    name = "sycl"

    def __init__(self) -> None:
        self._is_started = False
        self._may_be_late = icd.may_have_been_listed()
        self._obstacle = icd.register_wheels_driver()
        icd.prepare_loader_for_others()
        keep_driver_from_signals()
        self._may_miscompile = not faulty_pass.turn_off(icd.intels_drivers())
        self._why_cpu_is_lost = functools.cache(self._look_for_lost_cpu)
        self._drivers: dict[Native, SyclDriver] = {}
        self._lock = process_lock()
        self.interop = DpctlInterop(self._obstacle_to_arrays)

    @functools.cached_property
    def vtable(self) -> Handle:
        """It binds dpctl's C library, which must be loaded by then."""
        return _core.sycl_backend()

    def compiler(self, target: Target) -> Compiler:
        return SpirvCompiler(target)

    def _obstacle_to_arrays(self) -> str | None:
        return None if self.devices() else self.unavailable_reason()

    def _driver(self, device: Native) -> SyclDriver:
        with self._lock:
            if device not in self._drivers:
                self._drivers[device] = SyclDriver(
                    self, device, may_miscompile=self._may_miscompile
                )
            return self._drivers[device]

    def _start_cpu_drivers(self) -> None:
        for driver in self.devices():
            if driver.is_cpu:
                driver.open_queue(None, profiling=False)

    def devices(self) -> list[SyclDriver]:
        if not self._is_started:
            self._is_started = True
            start_on_own_share(self._start_cpu_drivers)
        if isinstance(dpctl(), ImportError):
            return []
        if reason := self._why_cpu_is_lost():
            warnings.warn(reason, RuntimeWarning, stacklevel=1)
        return [self._driver(device) for device in dpctl().get_devices() if _is_usable(device)]

    def _look_for_lost_cpu(self) -> str | None:
        """Of a device that is installed, and that the user has not hidden."""
        if not icd.wheels_driver() or icd.is_cpu_hidden() or dpctl().get_devices("opencl", "cpu"):
            return None
        reason = self._obstacle or icd.why_cpu_is_missing(may_be_late=self._may_be_late)
        return f"The device opencl:cpu is missing: {reason}"

    def prewarm(self) -> None:
        for driver in list(self._drivers.values()):
            driver.prewarm()

    def unavailable_reason(self) -> str | None:
        if not isinstance(dpctl(), ImportError) and self._why_cpu_is_lost():
            return self._why_cpu_is_lost()
        if self.devices():
            return None
        if platform.machine() != "x86_64":
            return f"There is no SYCL device: dpctl has no wheels for {platform.machine()}."
        if isinstance(dpctl(), ImportError):
            return f"There is no SYCL device: {dpctl()}. Install numba-rt with its 'sycl' extra."
        if icd.wheels_driver() is None:
            return "There is no SYCL device: install intel-opencl-rt, or your GPU's driver."
        return "There is no SYCL device: ONEAPI_DEVICE_SELECTOR leaves out opencl:cpu."

    def versions(self) -> Mapping[str, str]:
        installed = (metadata.distributions(name=n) for n in ("dpctl", "dpnp", "intel-opencl-rt"))
        return {package.name: package.version for found in installed for package in found}

    def select(self, selector: object) -> Driver | None:
        if not hasattr(selector, "shape"):  # a dpnp array's `device` holds dpctl's
            selector = getattr(selector, "sycl_device", selector)
        if isinstance(selector, dpctl_class("SyclDevice")):
            return self._driver(selector) if _is_usable(selector) else None
        if not isinstance(selector, str) or not selector.strip() or not self.devices():
            return None
        try:
            return self.select(dpctl().SyclDevice(selector))
        except dpctl().SyclDeviceCreationError:
            return None

    def driver_of_queue(self, native: Native) -> Driver | None:
        is_queue = isinstance(native, dpctl_class("SyclQueue"))
        return self._driver(native.sycl_device) if is_queue else None


def _is_usable(device: Native) -> bool:
    return device.has_aspect_usm_device_allocations and device.has_aspect_usm_shared_allocations


backend = SyclBackend()
