"""The functions and constants of include/numba_rt.h, as LLVM sees them."""

import enum

from llvmlite import ir
from numba.core import types

from ..types.arrays import LocalAccessorType

I32, I64, VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
POINTER = ir.IntType(8).as_pointer()

PREFIX = "numba_rt_"
MAX_ARGS = 256

_ARGUMENTS = {"args": POINTER, "types": POINTER, "count": I64}
_EVENTS = {"dependencies": POINTER, "dependency_count": I64, "done": POINTER}

# name -> result, parameters
FUNCTIONS: dict[str, tuple[ir.Type, dict[str, ir.Type]]] = {
    "meminfo_alloc": (POINTER, {"size": I64, "usm_type": I64, "queue": POINTER}),
    "meminfo_fill": (
        POINTER,
        {
            "meminfo": POINTER,
            "itemsize": I64,
            "dest_is_float": I32,
            "value_is_float": I32,
            "value": I64,
            "queue": POINTER,
        },
    ),
    "get_queue_from_filter_string": (POINTER, {"device": POINTER}),
    "queue_context": (POINTER, {"queue": POINTER}),
    "queue_device": (POINTER, {"queue": POINTER}),
    "queue_release": (VOID, {"queue": POINTER}),
    "event_wait": (I32, {"event": POINTER}),
    "event_release": (VOID, {"event": POINTER}),
    "build_or_get_kernel": (
        POINTER,
        {
            "context": POINTER,
            "device": POINTER,
            "hash": I64,
            "code": POINTER,
            "size": I64,
            "options": POINTER,
            "name": POINTER,
        },
    ),
    "kernel_cache_size": (I64, {}),
    "program_queue": (POINTER, {"program": POINTER, **_ARGUMENTS}),
    "program_kernel": (POINTER, {"program": POINTER, "queue": POINTER}),
    "submit_range": (
        I32,
        {"kernel": POINTER, "queue": POINTER, **_ARGUMENTS, "extents": POINTER, "ndim": I64}
        | _EVENTS,
    ),
    "submit_ndrange": (
        I32,
        {"kernel": POINTER, "queue": POINTER, **_ARGUMENTS}
        | {"global": POINTER, "local": POINTER, "ndim": I64, **_EVENTS},
    ),
    "arraystruct_from_python": (I32, {"object": POINTER, "arraystruct": POINTER}),
    "eventstruct_from_python": (I32, {"object": POINTER, "eventstruct": POINTER}),
    "eventstruct_to_python": (POINTER, {"eventstruct": POINTER}),
    "eventstruct_init": (I32, {"event": POINTER, "eventstruct": POINTER}),
}


class ArgType(enum.IntEnum):
    INT8 = 0
    UINT8 = 1
    INT16 = 2
    UINT16 = 3
    INT32 = 4
    UINT32 = 5
    INT64 = 6
    UINT64 = 7
    FLOAT32 = 8
    FLOAT64 = 9
    POINTER = 10
    LOCAL = 11
    BUFFER = 32
    FAULT_RECORD = 33
    SCRATCH = 34

    @classmethod
    def of(cls, type_: types.Type) -> "ArgType":
        if isinstance(type_, LocalAccessorType):
            return cls.LOCAL
        return cls.BUFFER if isinstance(type_, types.Array) else cls[type_.name.upper()]
