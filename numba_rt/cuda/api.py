"""The functions of `numba.cuda` for devices, streams and events."""

import contextlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from .array_creation import *  # noqa: F403 (numba has those in this module)
from .cudadrv import devices
from .cudadrv.contexts import Device
from .cudadrv.devices import gpus, require_context  # noqa: F401
from .cudadrv.driver import driver
from .cudadrv.streams import Event, Stream, event_elapsed_time  # noqa: F401

current_context = devices.get_context


def is_available() -> bool:
    """True, unless NUMBA_RT_DEVICE names a device that is missing."""
    return driver.is_available


def cuda_error() -> str | None:
    """Why `is_available()` is false."""
    return driver.initialization_error


def is_supported_version() -> bool:
    return True


def is_float16_supported() -> bool:
    return True


def is_bfloat16_supported() -> bool:
    """As on a card of compute capability 7.0."""
    return False


def is_fp8_supported() -> bool:
    return False


def list_devices() -> Any:
    return gpus


def get_current_device() -> Device:
    return current_context().device


def select_device(device_id: int) -> Device:
    """Make one of `gpus` this thread's device."""
    return current_context(device_id).device


def detect() -> bool:
    """Print the devices, and return whether there is one."""
    print(f"Found {len(gpus)} CUDA devices, which numba_rt stands in for")
    for device in gpus:
        print(f"id {device.id}    {device.name.decode()}    [SUPPORTED]")
        print("    Compute Capability: {}.{}".format(*device.compute_capability))
    print(f"Summary:\n\t{len(gpus)}/{len(gpus)} devices are supported")
    return bool(gpus)


def synchronize() -> None:
    """Wait for all work on this thread's device."""
    current_context().synchronize()


def close() -> None:
    """Forget this thread's device, and give back the memory of dropped arrays.

    The next use reads NUMBA_RT_DEVICE again.
    """
    devices.reset()


def defer_cleanup() -> AbstractContextManager[None]:
    return current_context().defer_cleanup()


def stream() -> Stream:
    return current_context().create_stream()


def default_stream() -> Stream:
    return current_context().get_default_stream()


def legacy_default_stream() -> Stream:
    return current_context().get_legacy_default_stream()


def per_thread_default_stream() -> Stream:
    return current_context().get_per_thread_default_stream()


def external_stream(ptr: int) -> Stream:
    """The default stream for 0, or the stream of ours that has this handle."""
    return current_context().create_external_stream(ptr)


def event(timing: bool = True) -> Event:
    return current_context().create_event(timing)


def profile_start() -> None:
    """Does nothing, as in CUDA when no profiler is attached. `numba_rt.profile` times kernels."""


def profile_stop() -> None:
    """Likewise."""


@contextlib.contextmanager
def profiling() -> Iterator[None]:
    """Likewise."""
    yield
