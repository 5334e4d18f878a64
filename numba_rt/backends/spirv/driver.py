"""SYCL devices, queues, events and arrays, as dpctl presents them."""

import ctypes
import dataclasses
import functools
import platform
import sys
import threading
from collections.abc import Mapping
from importlib import metadata
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from ... import _core
from ...compiler.neutral import NeutralModule
from ...errors import ArgumentError, BackendError
from ...runtime.driver import Code, Driver, ForeignArray, Handle, Native, OpenQueue
from . import icd
from .codegen import candidates, code_of
from .workers import trial_builder

# A CPU runs a group as one loop, so large ones are cheapest; a GPU wants many small ones.
_RANGE_GROUP_SIZES = {"cpu": 8192, "gpu": 256}
_UNOPTIMISED = "-cl-opt-disable"
_PREFERENCES = {"cpu": 1, "gpu": 2}


@functools.cache
def _dpctl() -> Any:
    """The module, or the ImportError that it raised."""
    for library in icd.wheels_loader():
        ctypes.CDLL(library)
    try:
        import dpctl
        import dpctl.memory
    except ImportError as error:
        return error
    return dpctl


def _is_dpctls(value: object, class_name: str) -> bool:
    """Does not import dpctl: whoever made one of its objects has done that."""
    return isinstance(value, getattr(sys.modules.get("dpctl"), class_name, ()))


@functools.cache
def _context_handle(context: Native) -> Handle:
    """The cache keeps dpctl's object alive, as the handle requires."""
    return _core.open_context(context.addressof_ref())


class SyclDriver:
    host_readable = frozenset(("shared", "host"))

    def __init__(self, device: Native) -> None:
        self._device = device
        kind = device.device_type.name
        root = device
        while root.parent_device is not None:
            root = root.parent_device
        self.name = root.filter_string + ("" if root is device else " (a sub-device)")
        self.description = f"{device.name.strip()}, {device.max_compute_units} compute units"
        self.max_work_group_size = device.max_work_group_size
        self.local_memory_size = device.local_mem_size
        self._is_opencl = device.backend.name == "opencl"
        self.preference = _PREFERENCES.get(kind, -1)
        features = {"float64": device.has_aspect_fp64, "64-bit atomics": device.has_aspect_atomic64}
        self._lacks = [feature for feature, is_there in features.items() if not is_there]
        self._handle = _core.open_device(
            _core.sycl_backend(),
            device.addressof_ref(),
            self,
            self.name,
            device.max_compute_units,
            self.max_work_group_size,
            _RANGE_GROUP_SIZES.get(kind, 256),
            device.max_mem_alloc_size,
            self.local_memory_size,
            device.has_aspect_fp64,
        )

    def __repr__(self) -> str:
        return f"<numba_rt's driver of {self.name}>"

    def open_queue(self, native: Native, *, synchronous: bool, profiling: bool) -> OpenQueue:
        if native is None:
            properties = ["in_order", "enable_profiling"] if profiling else ["in_order"]
            native = _dpctl().SyclQueue(self._device, property=properties)
        elif profiling and not native.has_enable_profiling:
            raise ValueError("profiling=True needs a SyclQueue with property='enable_profiling'")
        context = _context_handle(native.sycl_context)
        handle = _core.open_queue(
            self._handle, context, native.addressof_ref(), synchronous, native.has_enable_profiling
        )
        return OpenQueue(handle, context, native)

    def compile(self, module: NeutralModule) -> Code:
        if self._is_opencl:
            trial_builder.start()  # it loads the driver while the module is emitted
        for code in candidates(module, self.name, self._lacks, is_cpu=self._device.is_cpu):
            if not (complaint := self._complaint(code.binary)):
                return code
        # Slow code is better than none.
        if not self._complaint(code.binary, _UNOPTIMISED):
            return dataclasses.replace(code, options=_UNOPTIMISED)
        raise BackendError(f"the driver of {self.name} cannot build {module.name}: {complaint}")

    @property
    def fingerprint(self) -> str:
        device = self._device
        kind = f"{device.backend.name}:{device.device_type.name}"
        lacks = [f"no {feature}" for feature in self._lacks]
        return ", ".join([kind, device.name.strip(), f"driver {device.driver_version}", *lacks])

    def restore_code(self, binary: bytes, llvm: str, options: str) -> Code:
        return code_of(binary, llvm, options)

    def _complaint(self, code: bytes, options: str = "") -> str | None:
        return (
            trial_builder.complaint(self._device.name, code, options) if self._is_opencl else None
        )

    def raise_build_failure(self, code: bytes, name: str, options: str) -> NoReturn:
        """Called by csrc/sycl.c. dpctl drops the driver's log, so the build is done again."""
        unknown = "the module has no such kernel, or DPCTL_VERBOSITY=warning prints why"
        reason = self._complaint(code, options) or unknown
        raise BackendError(f"the driver of {self.name} cannot build {name}: {reason}")


class SyclBackend:
    name = "SYCL"

    def __init__(self) -> None:
        icd.register_wheels_driver()
        self._drivers: dict[Native, SyclDriver] = {}
        self._lock = threading.Lock()

    def _driver(self, device: Native) -> SyclDriver:
        with self._lock:
            if device not in self._drivers:
                self._drivers[device] = SyclDriver(device)
            return self._drivers[device]

    def drivers(self) -> list[Driver]:
        devices = [] if isinstance(_dpctl(), ImportError) else _dpctl().get_devices()
        return [self._driver(device) for device in devices if _is_usable(device)]

    def absence(self) -> str | None:
        if self.drivers():
            return None
        if platform.machine() != "x86_64":
            return f"There is no SYCL device: dpctl has no wheels for {platform.machine()}."
        if isinstance(_dpctl(), ImportError):
            return f"There is no SYCL device: {_dpctl()}. Install numba-rt with its 'sycl' extra."
        if icd.wheels_driver() is None:
            return "There is no SYCL device: install intel-opencl-rt, or your GPU's driver."
        return (
            "There is no SYCL device, though intel-opencl-rt is installed. Import numba_rt before "
            "dpctl or dpnp first look for devices, and check that ONEAPI_DEVICE_SELECTOR allows it."
        )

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
        return _read_interface(array, interface)


def _is_usable(device: Native) -> bool:
    return device.has_aspect_usm_device_allocations and device.has_aspect_usm_shared_allocations


def _read_interface(array: object, interface: dict) -> ForeignArray:
    dpctl = _dpctl()
    dtype = np.dtype(interface["typestr"])
    address, flag = interface["data"]
    owner = interface["syclobj"]
    if all(interface["shape"]) or not isinstance(owner, dpctl.SyclQueue):
        # dpctl resolves every form of "syclobj", and checks the pointer against it.
        first_byte = {"version": 1, "typestr": "|u1", "shape": (1,), "strides": None}
        first_byte |= {"data": (address, True), "syclobj": owner}
        holder = SimpleNamespace(__sycl_usm_array_interface__=first_byte)
        memory = dpctl.memory.as_usm_memory(holder)
        queue, usm_type = memory.sycl_queue, memory.get_usm_type()
    else:
        queue, usm_type = owner, getattr(array, "usm_type", "device")
    strides = interface.get("strides")
    return ForeignArray(
        queue=owner if isinstance(owner, dpctl.SyclQueue) else queue,
        usm_type=usm_type,
        address=address + interface.get("offset", 0) * dtype.itemsize,
        shape=tuple(interface["shape"]),
        dtype=dtype,
        strides=None if strides is None else tuple(s * dtype.itemsize for s in strides),
        # dpctl.memory's flag means "writable", against the specification.
        readonly=bool(flag) and not type(array).__module__.startswith("dpctl.memory"),
    )
