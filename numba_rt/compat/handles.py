"""Python objects for dpctl's C handles. csrc/compat/dpex.c passes the handles in capsules."""

import ctypes
import functools
import re
import sys
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from ..backend_api.interop import USM_TYPES
from ..runtime.creation import empty
from ..runtime.device import devices
from ..runtime.queue import Queue, shared_queue

devices()  # it prepares the OpenCL loader, which dpctl binds at its import

import dpctl  # noqa: E402


def queue_for(capsule: object) -> Queue:
    return shared_queue(dpctl.SyclQueue(capsule))


def passing_queue_for(capsule: object) -> Queue:
    """For a queue that will get no commands, and need not be remembered."""
    return Queue(dpctl.SyclQueue(capsule))


def new_queue(filter_string: str) -> Queue:
    return Queue(filter_string)


def event_for(capsule: object) -> Any:
    return dpctl.SyclEvent(capsule)


def allocate(size: int, usm_code: int, queue: object, owned_queue: object) -> object:
    """An array of at least `size` bytes, whose memory keeps `owned_queue` alive.

    Arrays over that memory come back to Python as its kind, so it is dpnp's where dpnp is in use.
    """
    names = {code: name for name, code in USM_TYPES.items()}
    array: Any = empty(size or 1, np.uint8, usm_type=names[usm_code], queue=queue_for(queue))
    array._owned_queue = owned_queue
    dpnp = sys.modules.get("dpnp")
    if dpnp is None:
        return array
    return dpnp.asarray(dpnp.tensor.asarray(array, copy=False), copy=False)


@functools.cache
def declare_dpctls_functions() -> None:
    """Let compiled code call dpctl's C interface by name, as it must to copy and delete handles.

    Loading the whole library into LLVM would put Intel's math library ahead of libm.
    """
    library = ctypes.CDLL("libDPCTLSyclInterface.so")
    for header in Path(dpctl.get_include(), "syclinterface").glob("*.h"):
        for name in re.findall(r"\bDPCTL\w+(?=\()", header.read_text()):
            if function := getattr(library, name, None):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
