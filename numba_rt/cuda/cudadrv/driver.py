"""The names that programs take from `numba.cuda.cudadrv.driver`."""

from typing import Any

import numpy as np

from ...runtime.array import USMArray
from .contexts import Context, Device  # noqa: F401
from .devices import gpus
from .error import (  # noqa: F401
    CudaAPIError,
    CudaDriverError,
    CudaSupportError,
    LinkerError,
    NeedsNvidiaError,
    refusing,
)
from .memory import MemoryInfo, MemoryPointer  # noqa: F401
from .streams import Event, Stream, event_elapsed_time  # noqa: F401

USE_NV_BINDING = False
# The last that has cards of our compute capability.
CUDA_VERSION = (12, 0)

Linker = refusing("linking PTX, cubins or CUDA C")
IpcHandle = refusing("sharing device memory between processes (IPC)")
set_memory_manager = refusing("an external memory manager (EMM plugin)")


class Driver:
    """What a program asks of CUDA's driver, short of calling its C functions."""

    @property
    def initialization_error(self) -> str | None:
        try:
            len(gpus)
        except CudaSupportError as error:
            return str(error)
        return None

    @property
    def is_available(self) -> bool:
        return self.initialization_error is None

    def get_device_count(self) -> int:
        return len(gpus)

    def get_device(self, devnum: int = 0) -> Device:
        return gpus[devnum].primary_context.device

    def list_devices(self) -> list[Device]:
        return [self.get_device(each.id) for each in gpus]

    def get_version(self) -> tuple[int, int]:
        return CUDA_VERSION

    def __getattr__(self, name: str) -> Any:
        if name.startswith("cu"):
            return refusing(f"the driver's function {name}")
        raise AttributeError(f"the driver has no attribute {name!r}")


driver = Driver()


def is_device_memory(obj: object) -> bool:
    return getattr(obj, "__cuda_memory__", False)


def _memory(obj: Any) -> MemoryPointer:
    if not is_device_memory(obj):
        raise TypeError(f"a {type(obj).__name__} is not device memory")
    return obj if isinstance(obj, MemoryPointer) else obj.gpu_data


def _device_bytes(obj: Any, size: int) -> USMArray:
    return _memory(obj).view(0, size)._array


def _host_bytes(obj: Any, size: int) -> np.ndarray:
    if isinstance(obj, np.ndarray) and obj.flags.forc:
        obj = obj.ravel("K").view(np.uint8)
    return np.frombuffer(obj, np.uint8, size)


def device_pointer(obj: Any) -> int:
    return _memory(obj).device_pointer_value


def device_memory_size(obj: Any) -> int:
    return _memory(obj).size


def device_memset(dst: Any, val: int, size: int, stream: object = 0) -> None:
    """Set the first `size` bytes."""
    _memory(dst).memset(val, size)


def host_to_device(dst: Any, src: Any, size: int, stream: object = 0) -> None:
    """Copy `size` bytes."""
    _device_bytes(dst, size)[:] = _host_bytes(src, size)


def device_to_host(dst: Any, src: Any, size: int, stream: object = 0) -> None:
    """Copy `size` bytes."""
    USMArray._of_numpy(_host_bytes(dst, size))[:] = _device_bytes(src, size)


def device_to_device(dst: Any, src: Any, size: int, stream: object = 0) -> None:
    """Copy `size` bytes."""
    _device_bytes(dst, size)[:] = _device_bytes(src, size)
