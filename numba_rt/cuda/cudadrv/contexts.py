"""A device as CUDA describes one, and its context."""

from __future__ import annotations

import contextlib
import ctypes
import uuid
from collections.abc import Iterator

from ...base import cgroups
from ...runtime import device as runtime
from ...runtime.queue import default_queue
from . import streams
from .error import refusing
from .memory import MemoryInfo, MemoryPointer
from .streams import Event, Stream

# The first with all that kernels can use here, such as `nanosleep` and `match_any_sync`.
COMPUTE_CAPABILITY = (7, 0)
_MAX_THREADS = 1024
_SHARED_BYTES = 48 * 1024

# What holds for every NVIDIA card of that capability, and so what programs size their launches by.
_FIXED_ATTRIBUTES = {
    "COMPUTE_CAPABILITY_MAJOR": COMPUTE_CAPABILITY[0],
    "COMPUTE_CAPABILITY_MINOR": COMPUTE_CAPABILITY[1],
    "WARP_SIZE": 32,
    "MAX_BLOCK_DIM_Z": 64,
    "MAX_GRID_DIM_X": 2**31 - 1,
    "MAX_GRID_DIM_Y": 65535,
    "MAX_GRID_DIM_Z": 65535,
    "MAX_PITCH": 2**31 - 1,
    "MAX_REGISTERS_PER_BLOCK": 65536,
    "MAX_REGISTERS_PER_MULTIPROCESSOR": 65536,
    "TOTAL_CONSTANT_MEMORY": 65536,
    "SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO": 2,
    **dict.fromkeys(("CAN_MAP_HOST_MEMORY", "MANAGED_MEMORY", "UNIFIED_ADDRESSING"), 1),
    **dict.fromkeys(("CONCURRENT_MANAGED_ACCESS", "CONCURRENT_KERNELS", "GPU_OVERLAP"), 1),
    **dict.fromkeys(("COMPUTE_MODE", "KERNEL_EXEC_TIMEOUT", "TCC_DRIVER", "ECC_ENABLED"), 0),
    **dict.fromkeys(("IS_MULTI_GPU_BOARD", "MULTI_GPU_BOARD_GROUP_ID"), 0),
    **dict.fromkeys(("PCI_BUS_ID", "PCI_DEVICE_ID", "PCI_DOMAIN_ID"), 0),
    # These are nominal, and not 0 since programs divide by them.
    "ASYNC_ENGINE_COUNT": 1,
    "MAX_BLOCKS_PER_MULTIPROCESSOR": 32,
    "L2_CACHE_SIZE": 1 << 20,
    "GLOBAL_MEMORY_BUS_WIDTH": 64,
    **dict.fromkeys(("CLOCK_RATE", "MEMORY_CLOCK_RATE"), 1_000_000),  # kHz
}


class Device:
    """One of `cuda.gpus`. Its attributes in capitals are CUDA's, such as `WARP_SIZE`."""

    compute_capability = COMPUTE_CAPABILITY
    supports_float16 = True

    def __init__(self, number: int, device: runtime.Device) -> None:
        self.id, self._device = number, device
        self.name = f"{device.name} ({device.description})".encode()
        self.uuid = f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, self.name.decode())}"
        info = device._driver.info
        threads = min(info.max_work_group_size, _MAX_THREADS)
        self.attributes = _FIXED_ATTRIBUTES | {
            "MAX_THREADS_PER_BLOCK": threads,
            "MAX_BLOCK_DIM_X": threads,
            "MAX_BLOCK_DIM_Y": threads,
            "MAX_THREADS_PER_MULTI_PROCESSOR": threads,
            "MAX_THREADS_PER_MULTIPROCESSOR": threads,
            "MULTIPROCESSOR_COUNT": info.compute_units,
            "MAX_SHARED_MEMORY_PER_BLOCK": min(info.local_memory_size, _SHARED_BYTES),
            "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": info.local_memory_size,
            "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": info.local_memory_size,
            "INTEGRATED": int(info.uses_host_memory),
        }
        vars(self).update(self.attributes)
        self.primary_context = Context(self)

    def __repr__(self) -> str:
        return f"<CUDA device {self.id} {self.name.decode()!r}>"

    def get_primary_context(self) -> Context:
        return self.primary_context

    def reset(self) -> None:
        self.primary_context.reset()


class _Deallocations:
    """The memory of dropped arrays, which waits in the device's pool."""

    def __init__(self, device: runtime.Device) -> None:
        self.clear = device.memory_pool.clear


class Context:
    """Where a device's memory, streams and events come from. A device has one."""

    def __init__(self, device: Device) -> None:
        self.device, self._queue = device, default_queue(device._device)
        self.handle = ctypes.c_void_p(id(self))
        self.deallocations = _Deallocations(device._device)
        self.memory_manager = self  # programs reach `deallocations` through it too

    def __repr__(self) -> str:
        return f"<CUDA context of device {self.device.id}>"

    def synchronize(self) -> None:
        self._queue.wait()

    def reset(self) -> None:
        """Give back the memory of dropped arrays. Live ones stay valid."""
        self.synchronize()
        self.deallocations.clear()

    def get_memory_info(self) -> MemoryInfo:
        """The bytes that this process may have on the device, and those that no array takes."""
        device = self._queue.device
        info = device._driver.info
        total = info.memory_size
        if info.uses_host_memory:
            total = int(min(total, cgroups.memory_limit()))
        return MemoryInfo(max(total - device.memory_pool.statistics().used_bytes, 0), total)

    def memalloc(self, bytesize: int) -> MemoryPointer:
        return MemoryPointer.allocate(self._queue, bytesize)

    @contextlib.contextmanager
    def defer_cleanup(self) -> Iterator[None]:
        """Dropping an array never waits for the device, so there is nothing to put off."""
        yield

    def create_stream(self) -> Stream:
        return Stream(self._queue)

    def create_external_stream(self, ptr: int) -> Stream:
        return streams.stream_numbered(ptr, self._queue)

    def get_default_stream(self) -> Stream:
        return Stream(self._queue, streams.DEFAULT)

    def get_legacy_default_stream(self) -> Stream:
        return Stream(self._queue, streams.LEGACY)

    def get_per_thread_default_stream(self) -> Stream:
        return Stream(self._queue, streams.PER_THREAD)

    def create_event(self, timing: bool = True) -> Event:
        return Event(self._queue, timing)

    get_ipc_handle = open_ipc_handle = refusing("sharing device memory between processes (IPC)")
    create_module_ptx = create_module_image = refusing("loading PTX or a cubin")
