"""RTContext as an extension's author uses it."""

import struct

import numba
import numpy as np
import pytest
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

import numba_rt as rt

I32, I64, POINTER = ir.IntType(32), ir.IntType(64), cgutils.voidptr_t


def run(emit, *args):
    """Compile `emit(runtime, context, builder, *values)`, which gives an i64, and call it."""

    @intrinsic
    def extension(typing_context, values):
        def lower(context, builder, signature, lowered):
            unpacked = cgutils.unpack_tuple(builder, lowered[0], len(args))
            return emit(rt.RTContext(context), context, builder, *unpacked)

        return types.int64(values), lower

    return numba.njit(lambda *values: extension(values))(*args)


def text(context, builder, string):
    return context.insert_const_string(builder.module, string)


def stack(builder, values):
    return cgutils.alloca_once_value(builder, cgutils.pack_array(builder, values))


@rt.kernel
def total(item, x, out):
    for value in x:
        out[0] += value


def launch_by_hand(device, compiled, *, fill=(1, 0, 3), missing=0):
    """Allocate ten float32, fill them, and sum them into `out` with a prebuilt kernel."""

    def emit(runtime, context, builder, out):
        queue = runtime.get_queue_from_filter_string(builder, text(context, builder, device.name))
        meminfo = runtime.meminfo_alloc(builder, I64(40), I64(1), queue)
        flags = map(cgutils.bool_t, fill[:2])
        runtime.meminfo_fill(builder, meminfo, I64(4), *flags, I64(fill[2]), queue)
        code = context.insert_const_bytes(builder.module, compiled.binary)
        kernel = runtime.build_or_get_kernel(
            builder,
            [
                *(runtime.queue_context(builder, queue), runtime.queue_device(builder, queue)),
                *(I64(0), code, I64(len(compiled.binary))),
                *(POINTER(None), text(context, builder, compiled.entry_name)),
            ],
        )
        out = context.make_helper(builder, numba.typeof(result), out)
        values = [context.nrt.meminfo_data(builder, meminfo), stack(builder, [I64(10)])]
        values += [out.data, stack(builder, [I64(1)])]
        args = stack(builder, [builder.bitcast(value, POINTER) for value in values])
        codes = stack(builder, [I32(code) for code in (10, 6, 10, 6)])
        event = runtime.submit_range(
            builder,
            kernel,
            queue,
            args,
            codes,
            I64(4 - missing),
            stack(builder, [I64(1)]),
            I64(1),
            POINTER(None),
            I64(0),
        )
        runtime.event_wait(builder, event)
        runtime.event_release(builder, event)
        context.nrt.decref(builder, types.MemInfoPointer(types.voidptr), meminfo)
        runtime.queue_release(builder, queue)
        return runtime.kernel_cache_size(builder)

    result = rt.zeros(1, "f4", device=device)
    cache_size = run(emit, result)
    return float(result[0]), cache_size


def compiled_for(device, kernel=total):
    x = rt.empty(1, "f4", device=device)
    return kernel.compile_for(1, x, x)


def test_allocate_fill_build_and_submit(device):
    first, cache_size = launch_by_hand(device, compiled_for(device))
    (bits,) = struct.unpack("q", struct.pack("d", 0.25))
    assert first == 30
    assert launch_by_hand(device, compiled_for(device), fill=(1, 1, bits)) == (2.5, cache_size)


def test_the_cache_tells_code_apart_when_hashes_and_names_are_equal(device):
    @rt.kernel
    def total(item, x, out):
        out[0] = -x[0]

    _, cache_size = launch_by_hand(device, compiled_for(device))
    assert launch_by_hand(device, compiled_for(device, total)) == (-3, cache_size + 1)


def test_too_few_arguments(device):
    with pytest.raises(rt.LaunchError, match="takes 4 arguments, but got 3"):
        launch_by_hand(device, compiled_for(device), missing=1)


@pytest.mark.parametrize("damage", ["name", "binary"])
def test_a_failed_build_is_an_exception(device, damage):
    class Damaged:
        entry_name = "missing" if damage == "name" else compiled_for(device).entry_name
        binary = b"not code at all!" if damage == "binary" else compiled_for(device).binary

    with pytest.raises(rt.BackendError, match=f"cannot (build|load) {Damaged.entry_name}: ."):
        launch_by_hand(device, Damaged)
    assert launch_by_hand(device, compiled_for(device))[0] == 30


def test_checked_and_unchecked_allocation(device):
    def allocating(method):
        def emit(runtime, context, builder, size, usm_type):
            queue = runtime.get_queue_from_filter_string(
                builder, text(context, builder, device.name)
            )
            return builder.ptrtoint(getattr(runtime, method)(builder, size, usm_type, queue), I64)

        return emit

    assert run(allocating("meminfo_alloc_unchecked"), 2**60, 1) == 0
    with pytest.raises(MemoryError, match=f"{2**60} bytes on {device}"):
        run(allocating("meminfo_alloc"), 2**60, 1)
    with pytest.raises(ValueError, match="usm_type must be"):
        run(allocating("meminfo_alloc"), 8, 4)


def test_an_unknown_device():
    def emit(runtime, context, builder, _):
        queue = runtime.get_queue_from_filter_string(builder, text(context, builder, "%s tpu"))
        return builder.ptrtoint(queue, I64)

    with pytest.raises(rt.DeviceError, match="'%s tpu'"):
        run(emit, 0)


def test_a_value_of_the_wrong_type_names_its_parameter():
    with pytest.raises(TypeError, match="meminfo_alloc: 'size' must be an i64 value, not double"):
        run(
            lambda runtime, context, builder, x: runtime.meminfo_alloc(
                builder, x, I64(1), POINTER(None)
            ),
            1.0,
        )


def test_nd_range_submit_of_foreign_code(sycl, tmp_path):
    from numba_rt.backends.spirv.workers import emitter

    code = emitter.emit("""
        target triple = "spirv64-unknown-unknown"
        declare spir_func i64 @_Z13get_global_idj(i32)
        declare spir_func i64 @_Z12get_group_idj(i32)
        define spir_kernel void @groups(ptr addrspace(1) %out) {
          %id = call spir_func i64 @_Z13get_global_idj(i32 0)
          %group = call spir_func i64 @_Z12get_group_idj(i32 0)
          %at = getelementptr i64, ptr addrspace(1) %out, i64 %id
          store i64 %group, ptr addrspace(1) %at
          ret void
        }""")
    out = rt.zeros(12, int, device=sycl)

    def emit(runtime, context, builder, array, local):
        queue = runtime.get_queue_from_filter_string(builder, text(context, builder, sycl.name))
        place = runtime.queue_context(builder, queue), runtime.queue_device(builder, queue)
        binary = context.insert_const_bytes(builder.module, code), I64(len(code))
        name = POINTER(None), text(context, builder, "groups")
        kernel = runtime.build_or_get_kernel(builder, [*place, I64(1), *binary, *name])
        data = context.make_helper(builder, numba.typeof(out), array).data
        args = stack(builder, [data]), stack(builder, [I32(10)]), I64(1)
        space = stack(builder, [I64(12)]), stack(builder, [local]), I64(1)
        runtime.submit_ndrange(
            builder, kernel, queue, *args, *space, POINTER(None), I64(0), wait=True
        )
        return I64(0)

    run(emit, out, 4)
    assert out.to_numpy().tolist() == np.repeat(range(3), 4).tolist()
    with pytest.raises(rt.LaunchError, match="5 does not divide"):
        run(emit, out, 5)
