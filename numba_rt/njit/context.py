"""RTContext: calls into the C runtime, as LLVM IR."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from ..frontend import abi
from ..program.c_interface import I32, I64, POINTER
from ..types.arrays import is_array
from ..types.handles import event_type, queue_type
from . import launch_arguments
from .c_calls import Builder, RuntimeCalls, Value, converted, stack_array
from .unwinding import emit_before_exits

BUILD_ARGUMENTS = "context device hash code size options name"
RELEASE_ARGUMENTS = "nrt qref meminfos nmeminfos depevents ndepevents status"


def named(method: str, names: str, values: Sequence) -> dict[str, Value]:
    if len(values) != len(names.split()):
        raise TypeError(f"{method} takes the list [{names}], but got {len(values)} values")
    return dict(zip(names.split(), values, strict=True))


class RTContext:
    """Emits calls of the runtime, for a numba target context.

    Values are llvmlite's; one of the wrong type is a TypeError that names its parameter. Queues,
    events, contexts, devices and kernels are opaque `i8*` handles. Those passed in are borrowed.
    A returned queue, event or meminfo is the caller's to release; the others live as long as the
    process.

    A method that takes `builder` makes the function being built raise the cause of a failure, and
    a NULL handle is one. A method that takes `pyapi` is for boxing code: it needs the GIL, and on
    failure sets Python's exception.
    """

    def __init__(self, context: Any) -> None:
        self._context, self._calls = context, RuntimeCalls(context)

    # Failures

    def raise_if(self, builder: Builder, failed: Value) -> None:
        """If `failed` (`i1`) is true, raise the cause of this thread's last failed call."""
        self._calls.raise_if(builder, failed)

    @contextlib.contextmanager
    def cleanup(
        self,
        builder: Builder,
        release: Callable[[Builder, Value], object],
        value: Value,
        *,
        only_on_failure: bool = False,
    ) -> Iterator[Value]:
        """A `with` block that emits `release(builder, value)` on every way out of its code."""
        first = len(builder.function.blocks)
        yield value
        emit_before_exits(builder, first, lambda: release(builder, value), to_handler=True)
        if not only_on_failure:
            release(builder, value)

    # Memory

    def meminfo_alloc(
        self, builder: Builder, size: Value, usm_type: Value, queue_ref: Value
    ) -> Value:
        """A new NRT MemInfo (`i8*`, one reference) of `size` bytes (`i64`) on a queue's device.

        `usm_type` (`i64`) is 1 for device, 2 for shared and 3 for host memory; any other raises
        ValueError. Raises MemoryError if there is no room.
        """
        meminfo = self.meminfo_alloc_unchecked(builder, size, usm_type, queue_ref)
        return self._calls.raise_unless(builder, meminfo)

    def meminfo_alloc_unchecked(
        self, builder: Builder, size: Value, usm_type: Value, queue_ref: Value
    ) -> Value:
        """`meminfo_alloc`, but a failure gives NULL; `raise_if` can raise its cause."""
        return self._calls.call(
            builder, "meminfo_alloc", size=size, usm_type=usm_type, queue_ref=queue_ref
        )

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
        """Fill a whole allocation, wait, and return `meminfo` (`i8*`) with no new reference.

        `itemsize` is an `i64` and the flags are `i1`. `value` (`i64`) is a signed integer or a
        float64's bits, and is converted to the destination's type. Raises ValueError for items or
        a value that do not fit, and for a queue of another device.
        """
        arguments = (meminfo, itemsize, dest_is_float, value_is_float, value, queue_ref)
        return self._calls.raise_unless(builder, self.meminfo_fill_unchecked(builder, *arguments))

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
        """`meminfo_fill`, but a failure gives NULL; `raise_if` can raise its cause."""
        return self._calls.call(
            builder,
            "meminfo_fill",
            meminfo=meminfo,
            itemsize=itemsize,
            dest_is_float=dest_is_float,
            value_is_float=value_is_float,
            value=value,
            queue_ref=queue_ref,
        )

    def meminfo_release(self, builder: Builder, meminfo: Value) -> None:
        """Give up a reference to a meminfo (`i8*`), unless it is NULL. It cannot fail."""
        meminfo = converted(builder, "meminfo_release: 'meminfo'", meminfo, POINTER)
        self._context.nrt.decref(builder, types.MemInfoPointer(types.voidptr), meminfo)

    def acquire_meminfo_and_schedule_release(
        self, builder: Builder, args: Sequence[Value]
    ) -> Value:
        """Keep meminfos alive until some events, and a queue's earlier commands, have finished.

        `args` are numba's NRT table (unused), the queue, an array of meminfos (`i8**`), its length
        (`i64`), an array of events (`i8**`), its length, and a pointer to an integer, which gets 0
        on success and 1 on failure. Returns a new event. The references are dropped by the first
        wait, or command on that queue, after it has finished. A failure raises, and keeps none.
        """
        method = "acquire_meminfo_and_schedule_release"
        values = named(method, RELEASE_ARGUMENTS, args)
        converted(builder, f"{method}: 'nrt'", values.pop("nrt"), POINTER)
        status = values.pop("status")
        integer = getattr(getattr(status, "type", None), "pointee", None)
        if not isinstance(integer, ir.IntType):
            raise TypeError(f"{method}: 'status' must be a pointer to an integer")
        event = self._calls.call(builder, method, **values)
        builder.store(builder.zext(cgutils.is_null(builder, event), integer), status)
        return self._calls.raise_unless(builder, event)

    # Arrays. `aryty` is a `types.USMArrayType` or a NumPy array's type, and `ary` its struct.

    def array_from_meminfo(
        self, builder: Builder, aryty: Any, meminfo: Value, shape: Sequence[Value]
    ) -> Value:
        """A contiguous array at the start of a meminfo (`i8*`). `shape` is a list of `i64`.

        The array takes over the caller's reference, and a failure releases it. Raises ValueError
        if the array does not fit.
        """
        with self.cleanup(builder, self.meminfo_release, meminfo, only_on_failure=True):
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, meminfo)):
                message = "array_from_meminfo: the meminfo is NULL"
                self._context.call_conv.return_user_exc(builder, ValueError, (message,))
            self._array_size(builder, aryty, shape, meminfo)
        data = self._context.nrt.meminfo_data(builder, meminfo)
        plain = abi.make_array(self._context, builder, aryty.as_array, data, list(shape))
        return builder.insert_value(plain, meminfo, 0)

    def array_alloc(
        self, builder: Builder, aryty: Any, shape: Sequence[Value], usm_type: Value, queue: Value
    ) -> Value:
        """A new contiguous array, with one reference. It is `array_from_meminfo` of a
        `meminfo_alloc`, and takes and raises what they do."""
        size = self._array_size(builder, aryty, shape, POINTER(None))
        meminfo = self.meminfo_alloc(builder, size, usm_type, queue)
        return self.array_from_meminfo(builder, aryty, meminfo, shape)

    def _array_size(self, builder: Builder, aryty: Any, shape: Sequence, meminfo: Value) -> Value:
        if not is_array(aryty) or len(shape) != aryty.ndim:
            raise TypeError(f"'shape' has {len(shape)} extents, but 'aryty' is {aryty}")
        extents = [converted(builder, "each extent of 'shape'", extent, I64) for extent in shape]
        return self._calls.checked(
            builder,
            "array_size",
            shape=stack_array(builder, extents, I64),
            ndim=I64(aryty.ndim),
            itemsize=I64(self._context.get_abi_sizeof(self._context.get_data_type(aryty.dtype))),
            meminfo=meminfo,
        )

    def array_queue(self, builder: Builder, aryty: Any, ary: Value) -> Value:
        """A new reference to the queue of an array. That of a NumPy array is the host's."""
        meminfo = self._calls.meminfo(builder, "array_queue", aryty, ary)
        return self._calls.checked(builder, "array_queue", meminfo=meminfo)

    def array_usm_type(self, builder: Builder, aryty: Any, ary: Value) -> Value:
        """The `usm_type` (`i64`) of an array, as `meminfo_alloc` takes it. It cannot fail."""
        meminfo = self._calls.meminfo(builder, "array_usm_type", aryty, ary)
        return self._calls.call(builder, "array_usm_type", meminfo=meminfo)

    def array_fill(self, builder: Builder, aryty: Any, ary: Value, value: Value) -> None:
        """Set every element of an array of any strides to a value of its dtype, and wait.

        Raises what a kernel on its queue raised.
        """
        array = self._calls.array_address(builder, "array_fill: 'ary'", aryty, ary)
        item = self._item(builder, "array_fill", aryty, value)
        self._calls.checked(builder, "array_fill", array=array, ndim=I64(aryty.ndim), item=item)

    def array_load(self, builder: Builder, aryty: Any, ary: Value, pointer: Value) -> Value:
        """The element at a pointer into an array, in any kind of memory, after its pending work.

        Raises what a kernel on its queue raised.
        """
        item = cgutils.alloca_once(builder, self._context.get_data_type(aryty.dtype))
        self._access(builder, "array_load", aryty, ary, pointer, item)
        return self._context.unpack_value(builder, aryty.dtype, item)

    def array_store(
        self, builder: Builder, aryty: Any, ary: Value, pointer: Value, value: Value
    ) -> None:
        """Set that element to a value of the array's dtype, and wait. Raises likewise."""
        item = self._item(builder, "array_store", aryty, value)
        self._access(builder, "array_store", aryty, ary, pointer, item)

    def _item(self, builder: Builder, method: str, aryty: Any, value: Value) -> Value:
        wanted = self._context.get_value_type(aryty.dtype)
        if getattr(value, "type", None) != wanted or not aryty.mutable:
            raise TypeError(f"{method}: 'value' must be a {wanted}, and the array writable")
        item = self._context.get_value_as_data(builder, aryty.dtype, value)
        return cgutils.alloca_once_value(builder, item)

    def _access(
        self, builder: Builder, method: str, aryty: Any, ary: Value, pointer: Value, item: Value
    ) -> None:
        meminfo = self._calls.meminfo(builder, method, aryty, ary)
        itemsize = I64(self._context.get_abi_sizeof(item.type.pointee))
        self._calls.checked(
            builder, method, meminfo=meminfo, pointer=pointer, item=item, itemsize=itemsize
        )

    def transfer(
        self,
        builder: Builder,
        dst_type: Any,
        dst: Value,
        src_type: Any,
        src: Value,
        depevents: Value = None,
        ndepevents: Value = None,
        *,
        wait: bool = False,
    ) -> Value | None:
        """Start `numba_rt.copy(dst, src)`, and return its event. With `wait`, wait instead.

        The arrays are kept alive until it has finished. The events are as for `submit_range`.
        Shapes that do not broadcast raise LaunchError, and nothing is written.
        """
        sides = {
            "dst": self._calls.array_address(builder, "transfer: 'dst'", dst_type, dst),
            "dst_ndim": I64(dst_type.ndim),
            "src": self._calls.array_address(builder, "transfer: 'src'", src_type, src),
            "src_ndim": I64(src_type.ndim),
        }
        if dst_type.dtype != src_type.dtype or not dst_type.mutable:
            raise TypeError(f"transfer: 'dst' is {dst_type}, and cannot take 'src', {src_type}")
        return self._calls.submit(builder, "transfer", sides, depevents, ndepevents, wait)

    # Queues and events

    def get_queue_from_filter_string(self, builder: Builder, device: Value) -> Value:
        """A new reference to the default queue of the device that a C string (`i8*`) names.

        That is "host" or a SYCL filter string; NULL names the default device. Raises DeviceError
        if there is none such.
        """
        return self._calls.checked(builder, "get_queue_from_filter_string", device=device)

    def queue_context(self, builder: Builder, queue: Value) -> Value:
        """The context (`i8*`) of a queue; NULL for NULL."""
        return self._calls.call(builder, "queue_context", queue=queue)

    def queue_device(self, builder: Builder, queue: Value) -> Value:
        """The device (`i8*`) of a queue; NULL for NULL."""
        return self._calls.call(builder, "queue_device", queue=queue)

    def queue_native(self, builder: Builder, queue: Value) -> Value:
        """The DPCTLSyclQueueRef (`i8*`), which stays the queue's. Raises BackendError on a device
        of another kind."""
        return self._calls.checked(builder, "queue_native", queue=queue)

    def queue_wait(self, builder: Builder, queue: Value) -> None:
        """Wait for a queue's commands, without the GIL. Raises what a kernel on it raised."""
        self._calls.checked(builder, "queue_wait", queue=queue)

    def queue_release(self, builder: Builder, queue: Value) -> None:
        """Give up a reference to a queue, unless it is NULL. Its pending commands still run."""
        self._calls.call(builder, "queue_release", queue=queue)

    def queue_value(self, builder: Builder, queue: Value) -> Value:
        """A value of `types.QueueType()`. It takes over the handle, on failure too."""
        struct = cgutils.alloca_once(builder, self._context.get_value_type(queue_type))
        self._calls.checked(builder, "queuestruct_init", queue=queue, struct=struct)
        self._calls.call(builder, "queuestruct_set_ref", struct=struct)
        return builder.load(struct)

    def event_is_done(self, builder: Builder, event: Value) -> Value:
        """Whether (`i1`) an event has finished."""
        return builder.trunc(
            self._calls.checked(builder, "event_is_done", event=event), cgutils.bool_t
        )

    def event_wait(self, builder: Builder, event: Value) -> None:
        """Wait for an event, without the GIL. Raises what a kernel on its queue raised."""
        self._calls.checked(builder, "event_wait", event=event)

    def event_release(self, builder: Builder, event: Value) -> None:
        """Give up a reference to an event, unless it is NULL. Its command still runs."""
        self._calls.call(builder, "event_release", event=event)

    def event_value(self, builder: Builder, event: Value) -> Value:
        """A value of `types.EventType()`. It takes over the handle, on failure too."""
        struct = cgutils.alloca_once(builder, self._context.get_value_type(event_type))
        self._calls.checked(builder, "eventstruct_init", event=event, struct=struct)
        self._calls.call(builder, "eventstruct_set_ref", struct=struct)
        return builder.load(struct)

    # Kernels

    def build_or_get_kernel(self, builder: Builder, args: Sequence[Value]) -> Value:
        """A kernel (`i8*`) from the process-wide cache, which is keyed by all of `args`.

        They are a context, a device, a hash (`i64`) of the code, the code (`i8*`), its length
        (`i64`), build options (a C string or NULL) and the kernel's name (a C string). The code
        is the device's own kind of binary: any SPIR-V kernel, or a host kernel's `.binary`.
        Raises BackendError, with the driver's log, if it cannot be built.
        """
        values = named("build_or_get_kernel", BUILD_ARGUMENTS, args)
        return self._calls.checked(builder, "build_or_get_kernel", **values)

    def kernel_cache_size(self, builder: Builder) -> Value:
        """The number (`i64`) of kernels in that cache. It cannot fail."""
        return self._calls.call(builder, "kernel_cache_size")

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
        """Start a kernel after some events, and return a new event. With `wait`, wait instead.

        `args` (`i8**`) and `argtys` (`i32*`) are as `numba_rt_arg_type` in numba_rt.h says.
        `range` is an `i64*` whose last extent varies fastest, `depevents` an array of events
        (`i8**`) or NULL, and the three counts are `i64`. Raises LaunchError for a launch that
        does not suit the kernel, and what an earlier kernel on the queue raised.
        """
        values = {"kref": kref, "qref": qref, "args": args, "argtys": argtys, "nargs": nargs}
        values |= {"range": range, "nrange": nrange}
        return self._calls.submit(builder, "submit_range", values, depevents, ndepevents, wait)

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
        """`submit_range` in work-groups, whose extents `lrange` (`i64*`) divide `grange`."""
        values = {"kref": kref, "qref": qref, "args": args, "argtys": argtys, "nargs": nargs}
        values |= {"grange": grange, "lrange": lrange, "ndims": ndims}
        return self._calls.submit(builder, "submit_ndrange", values, depevents, ndepevents, wait)

    def call_kernel(
        self,
        builder: Builder,
        kernel: Any,
        argument_types: Sequence[types.Type],
        arguments: Sequence[Value],
        depevents: Value = None,
        ndepevents: Value = None,
        *,
        wait: bool = False,
    ) -> Value | None:
        """Start a `@kernel` where its arrays live, and return its event. With `wait`, wait instead.

        The two sequences hold the numba types and the values of the index space (an integer, a
        tuple, a Range or an NdRange) and then of the kernel's arguments, which the launch keeps
        alive. The events and the failures are as for `submit_range`.
        """
        for position, (type_, value) in enumerate(zip(argument_types, arguments, strict=True)):
            if getattr(value, "type", None) != self._context.get_value_type(type_):
                raise TypeError(f"call_kernel: 'arguments[{position}]' is no value of {type_}")
        launch = launch_arguments.prepare(self._context, builder, kernel, argument_types, arguments)
        return launch_arguments.submit(
            self._context, builder, launch, depevents, ndepevents, wait=wait
        )

    # Python objects

    def arraystruct_from_python(self, pyapi: Any, obj: Value, ptr: Value) -> Value:
        """Fill the array struct at `ptr`, of the right rank, from whatever `asarray` takes.

        `obj` is a `PyObject*`. The struct owns a meminfo, which keeps the object alive. Returns
        an `i32`, 0 or -1.
        """
        return self._calls.call(pyapi.builder, "arraystruct_from_python", obj=obj, ptr=ptr)

    def usm_ndarray_to_python_acqref(
        self, pyapi: Any, aryty: Any, ary: Value, dtypeptr: Value
    ) -> Value:
        """An array (a new `PyObject*`, or NULL) for a struct, which stays the caller's.

        `dtypeptr` is a NumPy dtype (`PyObject*`). An array that came from Python comes back as the
        same object, a view of one as a view of its kind, and any other as a USMArray.
        """
        method, builder = "usm_ndarray_to_python_acqref", pyapi.builder
        array = self._calls.array_address(builder, f"{method}: 'ary'", aryty, ary)
        ndim, writable = I64(aryty.ndim), I32(int(aryty.mutable))
        return self._calls.call(
            builder, method, ary=array, ndim=ndim, writable=writable, dtypeptr=dtypeptr
        )

    def queuestruct_from_python(self, pyapi: Any, obj: Value, ptr: Value) -> Value:
        """Fill the queue struct at `ptr` from whatever `queue=` takes (`PyObject*`).

        The struct owns a meminfo, which keeps the object alive. Returns an `i32`, 0 or -1.
        """
        status = self._calls.call(pyapi.builder, "queuestruct_from_python", obj=obj, ptr=ptr)
        self._calls.call(pyapi.builder, "queuestruct_set_ref", ptr=ptr)
        return status

    def queuestruct_to_python(self, pyapi: Any, val: Value) -> Value:
        """A new reference (`PyObject*`, or NULL) to the object that a queue struct came from, or
        else to its Queue. The struct is passed by value, and stays the caller's."""
        struct = self._calls.spilled(pyapi.builder, "queuestruct_to_python: 'val'", queue_type, val)
        return self._calls.call(pyapi.builder, "queuestruct_to_python", val=struct)

    def eventstruct_from_python(self, pyapi: Any, obj: Value, ptr: Value) -> Value:
        """Fill the event struct at `ptr` from an Event or a `dpctl.SyclEvent` (`PyObject*`).

        The struct owns a meminfo, which keeps the object alive. Returns an `i32`, 0 or -1.
        """
        status = self._calls.call(pyapi.builder, "eventstruct_from_python", obj=obj, ptr=ptr)
        self._calls.call(pyapi.builder, "eventstruct_set_ref", ptr=ptr)
        return status

    def eventstruct_to_python(self, pyapi: Any, val: Value) -> Value:
        """A new reference (`PyObject*`, or NULL) to the object that an event struct came from, or
        else to a new Event. The struct is passed by value, and stays the caller's."""
        struct = self._calls.spilled(pyapi.builder, "eventstruct_to_python: 'val'", event_type, val)
        return self._calls.call(pyapi.builder, "eventstruct_to_python", val=struct)

    def eventstruct_init(self, pyapi: Any, event: Value, struct: Value) -> Value:
        """Fill the event struct at `struct`, which takes over `event`, on failure too.

        It needs no GIL. Returns an `i32`, 0 or -1; `raise_if` can raise the cause.
        """
        status = self._calls.call(pyapi.builder, "eventstruct_init", event=event, struct=struct)
        self._calls.call(pyapi.builder, "eventstruct_set_ref", struct=struct)
        return status
