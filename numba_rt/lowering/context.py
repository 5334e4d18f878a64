"""RTContext: calls into the C runtime, as LLVM IR."""

import functools
from typing import Any, NoReturn

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils

from .. import _core
from .c_interface import FUNCTIONS, I32, POINTER, PREFIX

Builder = Any
Value = Any


class _PendingError(Exception):
    """Compiled code raises only constants. Making this one raises the runtime's own exception."""

    def __new__(cls) -> NoReturn:
        raise _core.take_error()


@functools.cache
def _publish_symbols() -> None:
    llvm.load_library_permanently(_core.__file__)


def _call(builder: Builder, name: str, *values: Value) -> Value:
    _publish_symbols()
    result, parameters = FUNCTIONS[name]
    if len(values) != len(parameters):
        raise TypeError(f"{name} takes {', '.join(parameters)}, but got {len(values)} values")
    arguments = []
    for value, (parameter, wanted) in zip(values, parameters.items(), strict=True):
        given = getattr(value, "type", type(value).__name__)
        if wanted is POINTER and isinstance(given, ir.PointerType):
            value = builder.bitcast(value, POINTER)
        elif wanted is I32 and given == cgutils.bool_t:
            value = builder.zext(value, I32)
        elif given != wanted:
            kind = "a pointer" if wanted is POINTER else f"an {wanted}"
            raise TypeError(f"{name}: '{parameter}' must be {kind} value, not {given}")
        arguments.append(value)
    type_ = ir.FunctionType(result, list(parameters.values()))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, type_, PREFIX + name), arguments
    )


class RTContext:
    """Emits calls of the runtime, for a numba target context.

    Values are llvmlite's. Queues, events, contexts, devices and kernels are opaque `i8*`
    handles. Those passed in are borrowed. A returned queue or event is the caller's to
    release; the others live as long as the process.

    A method that takes `builder` makes the function being built raise the cause of a failure.
    One that takes `pyapi` is for boxing code: it needs the GIL, and sets Python's exception.
    """

    def __init__(self, context: Any) -> None:
        self._context = context

    def _raise_if(self, builder: Builder, failed: Value) -> None:
        with cgutils.if_unlikely(builder, failed):
            self._context.call_conv.return_user_exc(builder, _PendingError, ())

    def _checked(self, builder: Builder, result: Value) -> Value:
        is_status = result.type == I32
        self._raise_if(
            builder, (cgutils.is_neg_int if is_status else cgutils.is_null)(builder, result)
        )
        return result

    # Memory

    def meminfo_alloc(
        self, builder: Builder, size: Value, usm_type: Value, queue_ref: Value
    ) -> Value:
        """A new NRT MemInfo (`i8*`, one reference) of `size` bytes (`i64`) on a queue's device.

        `usm_type` (`i64`) is 1 for device, 2 for shared and 3 for host memory.
        """
        return self._checked(
            builder, self.meminfo_alloc_unchecked(builder, size, usm_type, queue_ref)
        )

    def meminfo_alloc_unchecked(
        self, builder: Builder, size: Value, usm_type: Value, queue_ref: Value
    ) -> Value:
        """`meminfo_alloc`, but a failure gives NULL."""
        return _call(builder, "meminfo_alloc", size, usm_type, queue_ref)

    def meminfo_fill(
        self,
        builder: Builder,
        meminfo: Value,
        itemsize: Value,
        dest_is_float: Value,
        value_is_float: Value,
        value: Value,
        queue_ref: Value,
    ) -> Value:
        """Fill a whole allocation, wait, and return `meminfo` with no new reference.

        `itemsize` is an `i64` and the flags are `i1`. `value` (`i64`) is a signed integer or
        a float64's bits, and is converted to the destination's type.
        """
        arguments = (meminfo, itemsize, dest_is_float, value_is_float, value, queue_ref)
        return self._checked(builder, self.meminfo_fill_unchecked(builder, *arguments))

    def meminfo_fill_unchecked(
        self,
        builder: Builder,
        meminfo: Value,
        itemsize: Value,
        dest_is_float: Value,
        value_is_float: Value,
        value: Value,
        queue_ref: Value,
    ) -> Value:
        """`meminfo_fill`, but a failure gives NULL."""
        arguments = (meminfo, itemsize, dest_is_float, value_is_float, value, queue_ref)
        return _call(builder, "meminfo_fill", *arguments)

    # Queues and events

    def get_queue_from_filter_string(self, builder: Builder, device: Value) -> Value:
        """The default queue of the device that a C string names, such as "host" or "gpu"."""
        return self._checked(builder, _call(builder, "get_queue_from_filter_string", device))

    def queue_context(self, builder: Builder, queue: Value) -> Value:
        """The context of a queue."""
        return _call(builder, "queue_context", queue)

    def queue_device(self, builder: Builder, queue: Value) -> Value:
        """The device of a queue."""
        return _call(builder, "queue_device", queue)

    def queue_release(self, builder: Builder, queue: Value) -> None:
        """Give up a reference to a queue. Its pending commands still run."""
        _call(builder, "queue_release", queue)

    def event_wait(self, builder: Builder, event: Value) -> None:
        """Wait for an event, without the GIL. Raises what a kernel on its queue raised."""
        self._checked(builder, _call(builder, "event_wait", event))

    def event_release(self, builder: Builder, event: Value) -> None:
        """Give up a reference to an event. Its command still runs."""
        _call(builder, "event_release", event)

    # Kernels

    def build_or_get_kernel(self, builder: Builder, args: list[Value]) -> Value:
        """A kernel from the process-wide cache, which is keyed by all of `args`.

        They are a context, a device, a hash (`i64`) of the code, the code (`i8*`), its length
        (`i64`), build options (a C string or NULL) and the kernel's name (a C string). The code
        is the device's own kind of binary, as `Kernel.compile_for` gives it.
        """
        return self._checked(builder, _call(builder, "build_or_get_kernel", *args))

    def kernel_cache_size(self, builder: Builder) -> Value:
        """The number (`i64`) of kernels in that cache."""
        return _call(builder, "kernel_cache_size")

    def submit_range(
        self,
        builder: Builder,
        kref: Value,
        qref: Value,
        args: Value,
        argtys: Value,
        nargs: Value,
        range: Value,
        nrange: Value,
        depevents: Value,
        ndepevents: Value,
        *,
        wait: bool = False,
    ) -> Value | None:
        """Start a kernel after some events, and return its event. With `wait`, wait instead.

        `args` (`i8**`) and `argtys` (`i32*`) are as `numba_rt_arg_type` in numba_rt.h says.
        `range` is an `i64*` whose last extent varies fastest, `depevents` an array of events
        or NULL, and the three counts are `i64`.
        """
        arguments = (kref, qref, args, argtys, nargs, range, nrange, depevents, ndepevents)
        return self._submit(builder, "submit_range", arguments, wait)

    def submit_ndrange(
        self,
        builder: Builder,
        kref: Value,
        qref: Value,
        args: Value,
        argtys: Value,
        nargs: Value,
        grange: Value,
        lrange: Value,
        ndims: Value,
        depevents: Value,
        ndepevents: Value,
        *,
        wait: bool = False,
    ) -> Value | None:
        """`submit_range` in work-groups, whose extents `lrange` divide `grange`."""
        arguments = (kref, qref, args, argtys, nargs, grange, lrange, ndims, depevents, ndepevents)
        return self._submit(builder, "submit_ndrange", arguments, wait)

    def _submit(self, builder: Builder, name: str, arguments: tuple, wait: bool) -> Value | None:
        done = POINTER(None) if wait else cgutils.alloca_once(builder, POINTER)
        self._checked(builder, _call(builder, name, *arguments, done))
        return None if wait else builder.load(done)

    def _program_queue(self, builder: Builder, program: Value, *arguments: Value) -> Value:
        return self._checked(builder, _call(builder, "program_queue", program, *arguments))

    def _program_kernel(self, builder: Builder, program: Value, queue: Value) -> Value:
        return self._checked(builder, _call(builder, "program_kernel", program, queue))

    def _event_value(self, builder: Builder, event: Value, struct: Value) -> None:
        """`eventstruct_init` for code that has no GIL."""
        self._checked(builder, _call(builder, "eventstruct_init", event, struct))

    # Python objects

    def arraystruct_from_python(self, pyapi: Any, obj: Value, ptr: Value) -> Value:
        """Fill numba's array struct at `ptr` from a USMArray. Returns an `i32`, 0 or -1.

        The struct owns a reference to the array's MemInfo.
        """
        return _call(pyapi.builder, "arraystruct_from_python", obj, ptr)

    def eventstruct_from_python(self, pyapi: Any, obj: Value, ptr: Value) -> Value:
        """Fill the event struct at `ptr` from an event object. Returns an `i32`, 0 or -1."""
        return _call(pyapi.builder, "eventstruct_from_python", obj, ptr)

    def eventstruct_to_python(self, pyapi: Any, val: Value) -> Value:
        """A new Event (`PyObject*`, or NULL) for an event struct, which stays the caller's."""
        struct = cgutils.alloca_once_value(pyapi.builder, val)
        return _call(pyapi.builder, "eventstruct_to_python", struct)

    def eventstruct_init(self, pyapi: Any, event: Value, struct: Value) -> Value:
        """Fill the event struct at `struct`, which takes `event` over. Returns 0 or -1."""
        return _call(pyapi.builder, "eventstruct_init", event, struct)
