"""Finding devices."""

from __future__ import annotations

import functools
import string
from collections.abc import Callable, Sequence
from typing import Any, Self

from .. import _core
from ..backend_api.driver import Driver, Handle
from ..backend_api.registry import backends, unavailable_reasons
from ..base import ranks, settings
from ..base.hooks import Hook
from ..errors import DeviceError
from .event import Event
from .memory_pool import MemoryPool, default_limit


@Hook
def make_virtual_devices(device: Device, n: int | None, synchronous: bool) -> list[Any]:
    """`virtual` implements it, since queues are made of devices."""
    raise NotImplementedError


class Device:
    """A place where kernels run and arrays live.

    `selector` is a device's name such as "host", a SYCL filter string such as "gpu" or
    "opencl:cpu", or a `dpctl.SyclDevice`. The default is NUMBA_RT_DEVICE, else a SYCL GPU, else
    a SYCL CPU, else the host. There is one object for each device.

    Unless the selector has a device's number, the MPI ranks of a node take the devices of the
    chosen kind in turn.
    """

    _driver: Driver
    _handle: Handle
    _known: dict[Driver, Self] = {}  # noqa: RUF012

    def __new__(cls, selector: object = None) -> Self:
        if isinstance(selector, cls):
            return selector
        if selector is not None:
            return cls._of(_select(selector, "no device matches"))
        setting = settings.default_device()
        if setting is not None:
            return cls._of(_select(setting, "no device matches NUMBA_RT_DEVICE ="))
        return cls._of(_preferred())

    @classmethod
    def _of(cls, driver: Driver) -> Self:
        if driver not in cls._known:
            device = object.__new__(cls)
            device._driver, device._handle = driver, _open(driver)
            cls._known.setdefault(driver, device)  # another thread's may have come first
        return cls._known[driver]

    @property
    def name(self) -> str:
        """The selector that gives this device, such as "host" or "opencl:cpu:0"."""
        return self._driver.info.name

    @property
    def description(self) -> str:
        """The hardware, in words."""
        return self._driver.info.description

    @property
    def max_work_group_size(self) -> int:
        """The most work-items that a group can hold."""
        return self._driver.info.max_work_group_size

    @property
    def local_memory_size(self) -> int:
        """The bytes of local memory that a group can have."""
        return self._driver.info.local_memory_size

    @property
    def memory_pool(self) -> MemoryPool:
        """The freed memory that this device keeps for reuse."""
        return MemoryPool(self._handle)

    def virtual_devices(self, n: int | None = None, *, synchronous: bool = False) -> list[Any]:
        """New, independent `VirtualDevice`s on this one; by default one for each compute unit, up
        to eight. `synchronous` is as for a `Queue`."""
        return make_virtual_devices(self, n, synchronous)

    def __reduce__(self) -> tuple[type[Device], tuple[str]]:
        return Device, (self.name,)

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def __str__(self) -> str:
        return self.name


def _open(driver: Driver) -> Handle:
    info, backend = driver.info, driver.backend
    return _core.open_device(
        backend=backend.vtable,
        native=info.address,
        driver=driver,
        event_class=backend.interop.event_class(Event) if backend.interop else Event,
        name=info.name,
        compute_units=info.compute_units,
        max_group_size=info.max_work_group_size,
        range_group_size=info.range_group_size,
        max_allocation=info.max_allocation,
        local_memory_size=info.local_memory_size,
        pool_limit=default_limit(info),
        has_float64=info.has_float64,
        host_reads_device_memory=info.host_reads_device_memory,
        kernels_reach_host_memory=info.kernels_reach_host_memory,
    )


def devices() -> list[Device]:
    """Every usable device. The host is always one."""
    return [Device._of(driver) for backend in backends() for driver in backend.devices()]


def numpy_device() -> Device:
    return Device._of(backends()[0].devices()[0])


@functools.cache
def _preferred() -> Driver:
    drivers = [device._driver for device in devices()]
    return _for_this_rank(max(drivers, key=lambda driver: driver.info.preference), lambda: drivers)


def _for_this_rank(first: Driver, drivers: Callable[[], Sequence[Driver]]) -> Driver:
    """A kind is a name without its number, so a GPU that two drivers offer counts once."""
    if not _local_rank():
        return first
    kind = first.info.name.rstrip(string.digits)
    alike = [driver for driver in drivers() if driver.info.name.rstrip(string.digits) == kind]
    return alike[(alike.index(first) + _local_rank()) % len(alike)]


@functools.cache
def _local_rank() -> int:
    """Kept, since any allocation may select a device."""
    return ranks.placement().local_rank


def _select(selector: object, complaint: str) -> Driver:
    if type(selector).__module__ == "torch" and getattr(selector, "type", None) == "cpu":
        selector = "host"  # which is where its tensors are
    for backend in backends():
        if (driver := backend.select(selector)) is not None:
            names_a_kind = isinstance(selector, str) and not any(map(str.isdigit, selector))
            return _for_this_rank(driver, backend.devices) if names_a_kind else driver
    names = ", ".join(repr(device.name) for device in devices())
    reasons = "".join(f" {reason}" for reason in unavailable_reasons())
    raise DeviceError(f"{complaint} {selector!r}; the devices are {names}.{reasons}")
