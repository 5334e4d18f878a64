"""DpexRTContext: RTContext for SYCL devices, with dpctl's own handles."""

import contextlib
from collections.abc import Sequence
from typing import Any

from numba.core import cgutils

from ..njit.c_calls import Builder, RuntimeCalls, Value
from ..njit.context import BUILD_ARGUMENTS, RELEASE_ARGUMENTS, RTContext, named
from ..program.c_interface import I32, I64S

with contextlib.suppress(ImportError):  # without dpctl, a call fails when it runs
    from .handles import declare_dpctls_functions

    declare_dpctls_functions()

_NO_MEMORY = "USM allocation failed. Check the usm_type and queue."


class DpexRTContext:
    """Emits calls of the runtime, for a numba target context.

    The methods take the LLVM types of `RTContext`'s, but queues, events, contexts, devices and
    kernels are handles of dpctl's C interface (`i8*`), which are borrowed unless a method says
    otherwise. Returned handles are the caller's to delete.
    """

    def __init__(self, context: Any) -> None:
        self._context, self._runtime = context, RTContext(context)
        self._calls = RuntimeCalls(context)
        self.error: Value = None
        """The result of the last method that filled or boxed a queue, event or array struct."""

    def _call(self, builder: Builder, function: str, /, **values: Value) -> Value:
        return self._calls.call(builder, f"dpex_{function}", **values)

    def _noted(self, result: Value) -> Value:
        self.error = result
        return result

    def _or_memory_error(self, builder: Builder, meminfo: Value) -> Value:
        cgutils.guard_memory_error(self._context, builder, meminfo, _NO_MEMORY)
        return meminfo

    # Memory

    def meminfo_alloc(
        self, builder: Builder, size: Value, usm_type: Value, queue_ref: Value
    ) -> Value:
        """A new MemInfo, which takes over `queue_ref`, on failure too. Raises MemoryError."""
        meminfo = self.meminfo_alloc_unchecked(builder, size, usm_type, queue_ref)
        return self._or_memory_error(builder, meminfo)

    def meminfo_alloc_unchecked(
        self, builder: Builder, size: Value, usm_type: Value, queue_ref: Value
    ) -> Value:
        """`meminfo_alloc`, but a failure gives NULL."""
        return self._call(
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
        """Fill a whole allocation, wait, and return `meminfo`. Raises MemoryError."""
        arguments = (meminfo, itemsize, dest_is_float, value_is_float, value, queue_ref)
        return self._or_memory_error(builder, self.meminfo_fill_unchecked(builder, *arguments))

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
        return self._call(
            builder,
            "meminfo_fill",
            meminfo=meminfo,
            itemsize=itemsize,
            dest_is_float=dest_is_float,
            value_is_float=value_is_float,
            value=value,
            queue_ref=queue_ref,
        )

    def acquire_meminfo_and_schedule_release(
        self, builder: Builder, args: Sequence[Value]
    ) -> Value:
        """As `RTContext`'s, but a failure gives NULL, and the status is written as an `i32`."""
        method = "acquire_meminfo_and_schedule_release"
        values = named(method, RELEASE_ARGUMENTS, args)
        del values["nrt"]
        status = values.pop("status")
        event = self._call(builder, method, **values)
        failed = builder.zext(cgutils.is_null(builder, event), I32)
        builder.store(failed, builder.bitcast(status, I32.as_pointer()))
        return event

    # Queues and kernels

    def get_queue_from_filter_string(self, builder: Builder, device: Value) -> Value:
        """A new in-order queue on the SYCL device that a C string names, or NULL."""
        return self._call(builder, "get_queue_from_filter_string", device=device)

    def build_or_get_kernel(self, builder: Builder, args: Sequence[Value]) -> Value:
        """A copy of a kernel in `RTContext`'s cache. It deletes the context and the device.

        Raises BackendError if the SPIR-V cannot be built.
        """
        values = named("build_or_get_kernel", BUILD_ARGUMENTS, args)
        return self._calls.checked(builder, "dpex_build_or_get_kernel", **values)

    def kernel_cache_size(self, builder: Builder) -> Value:
        return self._runtime.kernel_cache_size(builder)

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
    ) -> None:
        """Run a kernel after some events, and wait for it. Raises LaunchError if it is refused."""
        space = range, I64S(None), nrange
        self.submit_ndrange(builder, kref, qref, args, argtys, nargs, *space, depevents, ndepevents)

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
    ) -> None:
        """`submit_range` in work-groups."""
        values = {"kref": kref, "qref": qref, "args": args, "argtys": argtys, "nargs": nargs}
        values |= {"grange": grange, "lrange": lrange, "ndims": ndims}
        self._calls.checked(
            builder, "dpex_submit", **values, depevents=depevents, ndepevents=ndepevents
        )

    # Python objects

    def arraystruct_from_python(self, pyapi: Any, obj: Value, ptr: Value) -> Value:
        return self._noted(self._runtime.arraystruct_from_python(pyapi, obj, ptr))

    def queuestruct_from_python(self, pyapi: Any, obj: Value, ptr: Value) -> Value:
        return self._noted(self._runtime.queuestruct_from_python(pyapi, obj, ptr))

    def eventstruct_from_python(self, pyapi: Any, obj: Value, ptr: Value) -> Value:
        return self._noted(self._runtime.eventstruct_from_python(pyapi, obj, ptr))

    def queuestruct_to_python(self, pyapi: Any, val: Value) -> Value:
        return self._noted(self._runtime.queuestruct_to_python(pyapi, val))

    def eventstruct_to_python(self, pyapi: Any, val: Value) -> Value:
        return self._noted(self._runtime.eventstruct_to_python(pyapi, val))

    def eventstruct_init(self, pyapi: Any, event: Value, struct: Value) -> Value:
        """Fill the event struct at `struct`, which takes over `event`, on failure too."""
        return self._noted(
            self._call(pyapi.builder, "eventstruct_init", event=event, struct=struct)
        )

    def usm_ndarray_to_python_acqref(
        self, pyapi: Any, aryty: Any, ary: Value, dtypeptr: Value
    ) -> Value:
        return self._runtime.usm_ndarray_to_python_acqref(pyapi, aryty, ary, dtypeptr)
