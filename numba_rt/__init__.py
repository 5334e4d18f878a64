"""Data-parallel Python kernels on SYCL devices and on any CPU."""

import os as _os
import pkgutil as _pkgutil
import typing as _typing

__version__ = "0.1.0"
# In a clone, Python finds this source ahead of the installed copy, which has the C extension.
__path__ = _pkgutil.extend_path(__path__, __name__)

from .base.garbage import not_collecting as _not_collecting

with _not_collecting():  # these bring in numba and most of the package
    from .kernels import decorators as _decorators  # noqa: F401
    from .offload import dispatcher as _dispatcher  # noqa: F401

from numba import prange

from . import _late_names, config, errors, kernel_api, types  # noqa: F401 (they register)
from ._core import call_kernel, call_kernel_async
from .algorithms.primitives.combining import reduce, scan
from .algorithms.primitives.selecting import run_lengths, select
from .algorithms.primitives.sorting import sort
from .algorithms.streaming import stream_tiles
from .backend_api import register as _register
from .backends.host.backend import backend as _host
from .backends.sycl.backend import backend as _sycl
from .distributed.all_reduce import all_reduce
from .distributed.mpi import mpi_buffer
from .errors import (
    ArgumentError,
    BackendError,
    BarrierError,
    BundleError,
    CaptureError,
    CompileError,
    DeviceError,
    Error,
    LaunchError,
    RaceError,
)
from .kernel_api import (
    AddressSpace,
    AtomicRef,
    Const,
    Group,
    Item,
    LocalAccessor,
    LocalArray,
    MemoryOrder,
    MemoryScope,
    NdItem,
    NdRange,
    PrivateArray,
    Range,
    SubGroup,
    all_of_group,
    any_of_group,
    atomic_fence,
    bit_and,
    bit_or,
    bit_xor,
    exclusive_scan_over_group,
    fma,
    group_barrier,
    group_broadcast,
    group_copy,
    inclusive_scan_over_group,
    leading_zeros,
    maximum,
    minimum,
    multiplies,
    none_of_group,
    permute_group_by_xor,
    philox4x32,
    plus,
    random_float32,
    random_float64,
    random_normal32,
    random_normal64,
    random_uint32,
    random_uint64,
    reduce_over_group,
    reverse_bits,
    select_from_group,
    shift_group_left,
    shift_group_right,
    trailing_zeros,
)
from .kernels.decorators import device_func, kernel
from .kernels.inspection import CompiledKernel
from .kernels.kernel import Kernel
from .kernels.speed_report import SourceLine, SpeedReport
from .njit.context import RTContext
from .njit.submitting import submit
from .offload.dispatcher import dpjit
from .program.races.switch import check_races
from .runtime.array import USMArray
from .runtime.copy_plan import CopyPlan, plan_copy
from .runtime.copying import copy, to_device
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
from .runtime.memory_pool import MemoryPool
from .runtime.merge_buffer import MergeBuffer
from .runtime.param import Param
from .runtime.queue import Queue
from .runtime.virtual import VirtualDevice

if _typing.TYPE_CHECKING:
    from .algorithms.tuning.tuned_kernel import TunedKernel, autotune
    from .executable.batch import Batch, compile_batch
    from .executable.capture import capture
    from .executable.comparison import ReplayReport
    from .executable.executable import Executable
    from .executable.profile import Profile, profile

# Not left to their entry points: Intel's set-up must precede dpctl's start, and a copy of this
# package that is not installed has none.
_register(_host)
_register(_sycl)
_late_names.install()


def get_include() -> str:
    """The folder of numba_rt.h, which declares the C functions that RTContext calls."""
    return _os.path.join(_os.path.dirname(__file__), "include")


__all__ = [
    "AddressSpace",
    "ArgumentError",
    "AtomicRef",
    "BackendError",
    "BarrierError",
    "Batch",
    "BundleError",
    "CaptureError",
    "CompileError",
    "CompiledKernel",
    "Const",
    "CopyPlan",
    "Device",
    "DeviceError",
    "Error",
    "Event",
    "Executable",
    "Group",
    "Item",
    "Kernel",
    "LaunchError",
    "LocalAccessor",
    "LocalArray",
    "MemoryOrder",
    "MemoryPool",
    "MemoryScope",
    "MergeBuffer",
    "NdItem",
    "NdRange",
    "Param",
    "PrivateArray",
    "Profile",
    "Queue",
    "RTContext",
    "RaceError",
    "Range",
    "ReplayReport",
    "SourceLine",
    "SpeedReport",
    "SubGroup",
    "TunedKernel",
    "USMArray",
    "VirtualDevice",
    "all_of_group",
    "all_reduce",
    "any_of_group",
    "asarray",
    "atomic_fence",
    "autotune",
    "bit_and",
    "bit_or",
    "bit_xor",
    "call_kernel",
    "call_kernel_async",
    "capture",
    "check_races",
    "compile_batch",
    "copy",
    "device_func",
    "devices",
    "dpjit",
    "empty",
    "empty_like",
    "errors",
    "exclusive_scan_over_group",
    "fma",
    "full",
    "full_like",
    "get_include",
    "group_barrier",
    "group_broadcast",
    "group_copy",
    "inclusive_scan_over_group",
    "kernel",
    "kernel_api",
    "leading_zeros",
    "maximum",
    "minimum",
    "mpi_buffer",
    "multiplies",
    "none_of_group",
    "ones",
    "ones_like",
    "permute_group_by_xor",
    "philox4x32",
    "plan_copy",
    "plus",
    "prange",
    "profile",
    "random_float32",
    "random_float64",
    "random_normal32",
    "random_normal64",
    "random_uint32",
    "random_uint64",
    "reduce",
    "reduce_over_group",
    "reverse_bits",
    "run_lengths",
    "scan",
    "select",
    "select_from_group",
    "shift_group_left",
    "shift_group_right",
    "sort",
    "stream_tiles",
    "submit",
    "to_device",
    "trailing_zeros",
    "types",
    "zeros",
    "zeros_like",
]
