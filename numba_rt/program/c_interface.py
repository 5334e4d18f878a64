"""The functions and constants of include/numba_rt.h, as LLVM sees them."""

import enum

from llvmlite import ir

from ..ir.parameters import Parameter

I32, I64, VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
POINTER = ir.IntType(8).as_pointer()

# C arrays, whose elements are checked. An `i8*` passes for any of them.
I32S, I64S, POINTERS = I32.as_pointer(), I64.as_pointer(), POINTER.as_pointer()
# The address of a struct or of bytes, whatever its LLVM type.
ADDRESS = ir.LiteralStructType([]).as_pointer()

PREFIX = "numba_rt_"

_ARGUMENTS = {"args": POINTERS, "types": I32S, "count": I64}
_DEPENDENCIES = {"dependencies": POINTERS, "dependency_count": I64}
_EVENTS = _DEPENDENCIES | {"done": POINTERS}
_QUEUE, _EVENT, _MEMINFO = {"queue": POINTER}, {"event": POINTER}, {"meminfo": POINTER}
_ELEMENT = _MEMINFO | {"element": ADDRESS, "item": ADDRESS, "itemsize": I64}
_FILL = _MEMINFO | {"itemsize": I64, "dest_is_float": I32, "value_is_float": I32, "value": I64}
_MEMINFOS = {"meminfos": POINTERS, "meminfo_count": I64}
_CODE = {"hash": I64, "code": ADDRESS, "size": I64, "options": POINTER, "name": POINTER}
_QUEUE_REF = {"queue_ref": POINTER}

# name -> result, parameters
FUNCTIONS: dict[str, tuple[ir.Type, dict[str, ir.Type]]] = {
    "meminfo_alloc": (POINTER, {"size": I64, "usm_type": I64} | _QUEUE),
    "meminfo_fill": (POINTER, _FILL | _QUEUE),
    "acquire_meminfo_and_schedule_release": (POINTER, _QUEUE | _MEMINFOS | _DEPENDENCIES),
    "array_size": (I64, {"shape": I64S, "ndim": I64, "itemsize": I64} | _MEMINFO),
    "array_queue": (POINTER, _MEMINFO),
    "array_usm_type": (I64, _MEMINFO),
    "array_class": (I64, _MEMINFO),
    "array_set_class": (VOID, _MEMINFO | {"array_class": I64}),
    "array_fill": (I32, {"array": ADDRESS, "ndim": I64, "item": ADDRESS}),
    "array_load": (I32, _ELEMENT),
    "array_store": (I32, _ELEMENT),
    "transfer": (I32, {"dst": ADDRESS, "dst_ndim": I64, "src": ADDRESS, "src_ndim": I64} | _EVENTS),
    "get_queue_from_filter_string": (POINTER, {"device": POINTER}),
    "default_queue": (POINTER, _QUEUE),
    "queue_context": (POINTER, _QUEUE),
    "queue_device": (POINTER, _QUEUE),
    "queue_native": (POINTER, _QUEUE),
    "queue_wait": (I32, _QUEUE),
    "queue_release": (VOID, _QUEUE),
    "event_is_done": (I32, _EVENT),
    "event_wait": (I32, _EVENT),
    "event_release": (VOID, _EVENT),
    "queuestruct_init": (I32, _QUEUE | {"queuestruct": ADDRESS}),
    "eventstruct_init": (I32, _EVENT | {"eventstruct": ADDRESS}),
    "build_or_get_kernel": (POINTER, {"context": POINTER, "device": POINTER} | _CODE),
    "kernel_cache_size": (I64, {}),
    "program_find": (POINTER, {"token": POINTER, "found": POINTERS}),
    "program_implicit": (I64, {"program": POINTER} | _ARGUMENTS),
    "program_queue": (POINTER, {"program": POINTER} | _ARGUMENTS),
    "program_kernel": (POINTER, {"program": POINTER} | _QUEUE),
    "submit_range": (
        I32,
        {"kernel": POINTER} | _QUEUE | _ARGUMENTS | {"extents": I64S, "ndim": I64} | _EVENTS,
    ),
    "submit_ndrange": (
        I32,
        {"kernel": POINTER, **_QUEUE, **_ARGUMENTS, "global": I64S, "local": I64S, "ndim": I64}
        | _EVENTS,
    ),
    "arraystruct_from_python": (I32, {"object": POINTER, "array": ADDRESS}),
    "usm_ndarray_to_python_acqref": (
        POINTER,
        {"array": ADDRESS, "ndim": I64, "writable": I32, "dtype": POINTER},
    ),
    "queuestruct_from_python": (I32, {"object": POINTER, "queuestruct": ADDRESS}),
    "queuestruct_to_python": (POINTER, {"queuestruct": ADDRESS}),
    "eventstruct_from_python": (I32, {"object": POINTER, "eventstruct": ADDRESS}),
    "eventstruct_to_python": (POINTER, {"eventstruct": ADDRESS}),
    "publish": (VOID, {}),
    "queuestruct_set_ref": (VOID, {"queuestruct": ADDRESS}),
    "eventstruct_set_ref": (VOID, {"eventstruct": ADDRESS}),
    "dpex_meminfo_alloc": (POINTER, {"size": I64, "usm_type": I64} | _QUEUE_REF),
    "dpex_meminfo_fill": (POINTER, _FILL | _QUEUE_REF),
    "dpex_acquire_meminfo_and_schedule_release": (POINTER, _QUEUE_REF | _MEMINFOS | _DEPENDENCIES),
    "dpex_get_queue_from_filter_string": (POINTER, {"device": POINTER}),
    "dpex_eventstruct_init": (I32, {"event_ref": POINTER, "eventstruct": ADDRESS}),
    "dpex_build_or_get_kernel": (POINTER, {"context_ref": POINTER, "device_ref": POINTER} | _CODE),
    "dpex_submit": (
        I32,
        {"kernel_ref": POINTER, **_QUEUE_REF, **_ARGUMENTS, "global": I64S, "local": I64S}
        | {"ndim": I64, **_DEPENDENCIES},
    ),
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
    def of(cls, parameter: Parameter) -> "ArgType":
        if parameter.kind == "scalar":
            return cls[parameter.dtype.name.upper()]
        return cls.BUFFER if parameter.is_array else cls.LOCAL
