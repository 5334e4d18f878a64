"""`numba.cuda` on any CPU or SYCL device. `install()` makes this package answer to that name.

A module here that has a namesake under `numba.cuda` stands for it.
"""

# ruff: noqa: F401

from numba import literal_unroll
from numba.core import config

from . import (
    atomic,
    cg,
    const,
    cudadrv,
    fp16,
    libdevice,
    local,
    random,
    shared,
    types,
    vector_types,
)
from .api import (
    close,
    cuda_error,
    current_context,
    default_stream,
    defer_cleanup,
    detect,
    event,
    event_elapsed_time,
    external_stream,
    get_current_device,
    gpus,
    is_available,
    is_bfloat16_supported,
    is_float16_supported,
    is_fp8_supported,
    is_supported_version,
    legacy_default_stream,
    list_devices,
    per_thread_default_stream,
    profile_start,
    profile_stop,
    profiling,
    require_context,
    select_device,
    stream,
    synchronize,
)
from .args import In, InOut, Out
from .array_creation import (
    as_cuda_array,
    device_array,
    device_array_like,
    from_cuda_array_interface,
    is_cuda_array,
    managed_array,
    mapped,
    mapped_array,
    mapped_array_like,
    open_ipc_array,
    pinned,
    pinned_array,
    pinned_array_like,
    to_device,
)
from .barriers import (
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    threadfence,
    threadfence_block,
    threadfence_system,
)
from .cache_hints import ldca, ldcg, ldcs, ldcv, ldlu, stcg, stcs, stwb, stwt
from .compiler import compile_all
from .cudadrv import devicearray, devices, driver, nvvm
from .cudadrv.driver import IpcHandle, MemoryInfo, MemoryPointer, set_memory_manager
from .cudadrv.error import CudaSupportError
from .cudadrv.linkable_code import (
    LTOIR,
    Archive,
    Cubin,
    CUSource,
    Fatbin,
    LinkableCode,
    Object,
    PTXSource,
)
from .cudadrv.runtime import runtime
from .decorators import (
    compile,
    compile_for_current_device,
    compile_ptx,
    compile_ptx_for_current_device,
    declare_device,
    jit,
)
from .errors import KernelRuntimeError
from .indices import blockDim, blockIdx, grid, gridDim, gridsize, threadIdx
from .kernels.reduction import Reduce
from .number_intrinsics import brev, cbrt, clz, ffs, fma, nanosleep, popc, selp
from .redirection import install
from .types import *  # noqa: F403
from .vectorizers import guvectorize, vectorize
from .warps import (
    activemask,
    all_sync,
    any_sync,
    ballot_sync,
    eq_sync,
    laneid,
    lanemask_lt,
    match_all_sync,
    match_any_sync,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    syncwarp,
    warpsize,
)

globals().update(vector_types.constructors)
implementation = "numba_rt"
reduce = Reduce
