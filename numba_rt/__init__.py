"""Data-parallel Python kernels on SYCL devices and on any CPU."""

__version__ = "0.1.0"

from . import backends, errors, kernel_api  # noqa: F401 (backends registers the CPU driver)
from ._core import call_kernel, call_kernel_async
from .errors import ArgumentError, BackendError, CompileError, DeviceError, Error, LaunchError
from .kernel_api import Item, Range
from .kernels.decorators import device_func, kernel
from .kernels.inspection import CompiledKernel
from .kernels.kernel import Kernel
from .lowering.context import RTContext
from .runtime.array import USMArray
from .runtime.creation import (
    asarray,
    empty,
    empty_like,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from .runtime.device import Device, devices
from .runtime.event import Event
from .runtime.queue import Queue
from .transfer.copy import copy, to_device

__all__ = [
    "ArgumentError",
    "BackendError",
    "CompileError",
    "CompiledKernel",
    "Device",
    "DeviceError",
    "Error",
    "Event",
    "Item",
    "Kernel",
    "LaunchError",
    "Queue",
    "RTContext",
    "Range",
    "USMArray",
    "asarray",
    "call_kernel",
    "call_kernel_async",
    "copy",
    "device_func",
    "devices",
    "empty",
    "empty_like",
    "errors",
    "full",
    "full_like",
    "kernel",
    "kernel_api",
    "ones",
    "ones_like",
    "to_device",
    "zeros",
    "zeros_like",
]
