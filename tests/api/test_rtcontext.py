"""RTContext as an extension's author uses it."""

import ctypes
import gc
import shutil
import struct
import subprocess
import weakref
from pathlib import Path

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


NULL, ZERO, YES = POINTER(None), I64(0), cgutils.true_bit
VECTOR = rt.types.USMArrayType(types.float32, 1, "C")


def queue_on(device, runtime, context, builder):
    return runtime.get_queue_from_filter_string(builder, text(context, builder, device.name))


def submitting(method, position, value):
    """Calls a submit with NULL handles, and `value` at one position."""

    def emit(runtime, builder):
        values = [NULL, NULL, NULL, NULL, ZERO, NULL, *[NULL] * ("nd" in method), ZERO, NULL, ZERO]
        values[position] = value
        getattr(runtime, method)(builder, *values)

    return emit


def releasing(position, value):
    def emit(runtime, builder):
        values = [NULL, NULL, NULL, ZERO, NULL, ZERO, cgutils.alloca_once(builder, I64)]
        values[position] = value
        runtime.acquire_meminfo_and_schedule_release(builder, values)

    return emit


def python_api(builder):
    return numba.core.registry.cpu_target.target_context.get_python_api(builder)


@pytest.mark.parametrize(
    ("emit", "words"),
    [
        (
            lambda r, b: r.meminfo_alloc(b, I32(8), ZERO, NULL),
            "'size' must be an i64 value, not i32",
        ),
        (
            lambda r, b: r.meminfo_alloc_unchecked(b, ZERO, 1, NULL),
            "'usm_type' .* not a Python int",
        ),
        (lambda r, b: r.meminfo_alloc(b, ZERO, ZERO, POINTER.as_pointer()(None)), "'queue_ref'"),
        (lambda r, b: r.meminfo_fill(b, NULL, ZERO, ZERO, YES, ZERO, NULL), "'dest_is_float'"),
        (lambda r, b: r.meminfo_fill_unchecked(b, NULL, ZERO, YES, YES, YES, NULL), "'value'"),
        (lambda r, b: r.get_queue_from_filter_string(b, "host"), "'device'"),
        (lambda r, b: r.build_or_get_kernel(b, [NULL] * 7), "'hash'"),
        (lambda r, b: r.build_or_get_kernel(b, [NULL]), "context device hash .* got 1"),
        (submitting("submit_range", 3, I64.as_pointer()(None)), r"'argtys' must be an i32\*"),
        (submitting("submit_range", 5, I32.as_pointer()(None)), r"'range' must be an i64\*"),
        (submitting("submit_ndrange", 6, ZERO), "'lrange'"),
        (submitting("submit_ndrange", 2, I64.as_pointer()(None)), "'args'"),
        (releasing(3, I32(0)), "'nmeminfos'"),
        (releasing(6, ZERO), "'status'"),
        (lambda r, b: r.arraystruct_from_python(python_api(b), NULL, ZERO), "'ptr'"),
        (lambda r, b: r.queuestruct_from_python(python_api(b), ZERO, NULL), "'obj'"),
        (lambda r, b: r.eventstruct_from_python(python_api(b), ZERO, NULL), "'obj'"),
        (lambda r, b: r.queuestruct_to_python(python_api(b), NULL), "'val' must be the struct"),
        (lambda r, b: r.eventstruct_to_python(python_api(b), NULL), "'val' must be the struct"),
        (lambda r, b: r.eventstruct_init(python_api(b), ZERO, NULL), "'event'"),
        (lambda r, b: r.usm_ndarray_to_python_acqref(python_api(b), VECTOR, NULL, NULL), "'ary'"),
        (lambda r, b: r.array_queue(b, types.int64, ZERO), "'ary' must come with an array's"),
        (lambda r, b: r.array_alloc(b, VECTOR, [I32(1)], ZERO, NULL), "'shape'"),
        (lambda r, b: r.array_from_meminfo(b, VECTOR, NULL, []), "'shape' has 0 extents"),
        (lambda r, b: r.transfer(b, VECTOR, NULL, VECTOR, NULL), "'dst'"),
        (lambda r, b: r.call_kernel(b, total, [types.int32], [ZERO]), r"'arguments\[0\]'"),
    ],
)
def test_a_value_of_the_wrong_type_names_its_parameter(emit, words):
    with pytest.raises(TypeError, match=words):
        run(lambda runtime, context, builder, _: emit(runtime, builder), 0)


@pytest.mark.parametrize(
    ("emit", "words"),
    [
        (lambda r, b, q: r.meminfo_alloc(b, ZERO, I64(1), NULL), "meminfo_alloc: the queue"),
        (lambda r, b, q: r.meminfo_fill(b, NULL, I64(4), YES, YES, ZERO, q), "the meminfo"),
        (lambda r, b, q: submitting("submit_range", 1, q)(r, b), "submit_range: the kernel"),
        (lambda r, b, q: submitting("submit_ndrange", 1, q)(r, b), "submit_ndrange: the kernel"),
        (lambda r, b, q: releasing(0, NULL)(r, b), "release: the queue"),
        (lambda r, b, q: r.queue_wait(b, NULL), "queue_wait: the queue"),
        (lambda r, b, q: r.queue_native(b, NULL), "queue_native: the queue"),
        (lambda r, b, q: r.queue_value(b, NULL), "the queue"),
        (lambda r, b, q: r.event_wait(b, NULL), "event_wait: the event"),
        (lambda r, b, q: r.event_is_done(b, NULL), "event_is_done: the event"),
        (lambda r, b, q: r.event_value(b, NULL), "the event"),
        (lambda r, b, q: r.array_from_meminfo(b, VECTOR, NULL, [ZERO]), "the meminfo"),
        (
            lambda r, b, q: r.build_or_get_kernel(
                b, [r.queue_context(b, NULL), r.queue_device(b, q), ZERO, NULL, ZERO, NULL, NULL]
            ),
            "the context",
        ),
        (
            lambda r, b, q: r.acquire_meminfo_and_schedule_release(
                b, [NULL, q, NULL, ZERO, stack(b, [NULL]), I64(1), cgutils.alloca_once(b, I64)]
            ),
            "dependency 0",
        ),
    ],
)
def test_a_null_handle_is_an_exception(device, emit, words):
    def with_queue(runtime, context, builder, _):
        emit(runtime, builder, queue_on(device, runtime, context, builder))
        return ZERO

    with pytest.raises(ValueError, match=f"{words} is NULL"):
        run(with_queue, 0)


def test_none_is_no_event():
    def emit(runtime, context, builder, _):
        python, event = python_api(builder), context.make_helper(builder, rt.types.EventType())
        status = runtime.eventstruct_from_python(python, python.borrow_none(), event._getpointer())
        with builder.if_then(cgutils.is_neg_int(builder, status)):
            context.call_conv.return_exc(builder)
        return ZERO

    with pytest.raises(rt.ArgumentError, match="None is no event"):
        run(emit, 0)


def test_checked_and_unchecked_fills(device):
    def filling(method):
        def emit(runtime, context, builder, array, itemsize, value):
            meminfo = context.make_helper(builder, numba.typeof(x), array).meminfo
            queue = queue_on(device, runtime, context, builder)
            fill = getattr(runtime, method)
            filled = fill(builder, meminfo, itemsize, cgutils.false_bit, YES, value, queue)
            return builder.zext(builder.icmp_unsigned("==", filled, meminfo), I64)

        return emit

    x = rt.zeros(3, "i2", device=device)
    minus_two, nan = struct.unpack("2q", struct.pack("2d", -2.5, np.nan))
    assert run(filling("meminfo_fill_unchecked"), x, 2, minus_two) == 1
    assert run(filling("meminfo_fill_unchecked"), x, 4, 0) == 0
    with pytest.raises(ValueError, match="cannot fill integers with nan"):
        run(filling("meminfo_fill"), x, 2, nan)
    assert x.to_numpy().tolist() == [-2] * 3


@rt.kernel
def squares(item, out):
    i = item.get_id(0)
    if i == 13:
        raise ValueError("unlucky")
    out[i] = i * i


@intrinsic
def squares_beside(typing_context, other, count, room):
    """The whole toolkit: allocate beside an array, launch, and return a new array."""

    def lower(context, builder, signature, args):
        runtime = rt.RTContext(context)
        queue = runtime.array_queue(builder, other, args[0])
        with runtime.cleanup(builder, runtime.queue_release, queue):
            usm_type = runtime.array_usm_type(builder, other, args[0])
            meminfo = runtime.meminfo_alloc(builder, args[2], usm_type, queue)
        array = runtime.array_from_meminfo(builder, VECTOR, meminfo, [args[1]])
        with runtime.cleanup(builder, runtime.meminfo_release, meminfo, only_on_failure=True):
            event = runtime.call_kernel(builder, squares, [count, VECTOR], [args[1], array])
            with runtime.cleanup(builder, runtime.event_release, event):
                runtime.event_wait(builder, event)
        return array

    return VECTOR(other, count, room), lower


def test_the_helpers(device):
    make = numba.njit(lambda other, count, room: squares_beside(other, count, room))
    other = rt.empty(1, queue=rt.Queue(device), usm_type="shared")
    result = make(other, 4, 16)
    assert (result.queue, result.usm_type) == (other.queue, "shared")
    assert result.to_numpy().tolist() == [0, 1, 4, 9]
    gc.collect()
    before = rt._core.live_handles()
    with pytest.raises(ValueError, match="an array of 20 bytes does not fit a meminfo of 16"):
        make(other, 5, 16)
    with pytest.raises(ValueError, match="unlucky"):
        make(other, 14, 56)
    assert rt._core.live_handles() == before


def test_cleanup_runs_on_the_way_to_an_except_clause(device):
    @numba.njit
    def attempt(other, count):
        try:
            return squares_beside(other, count, 56).size
        except Exception:
            return -1

    other = rt.empty(1, device=device)
    gc.collect()
    before = rt._core.live_handles()
    assert [attempt(other, 2), attempt(other, 14), attempt(other, 15)] == [2, -1, -1]
    assert rt._core.live_handles() == before


def test_memory_is_held_until_its_events_have_finished(device):
    @intrinsic
    def hold(typing_context, array, queue, event):
        def lower(context, builder, signature, args):
            runtime, status = rt.RTContext(context), cgutils.alloca_once_value(builder, I64(7))
            held, on, behind = map(context.make_helper, [builder] * 3, signature.args, args)
            values = [context.nrt.get_nrt_api(builder), on.handle, stack(builder, [held.meminfo])]
            values += [I64(1), stack(builder, [behind.handle]), I64(1), status]
            done = runtime.acquire_meminfo_and_schedule_release(builder, values)
            results = [runtime.event_value(builder, done), builder.load(status)]
            return context.make_tuple(builder, signature.return_type, results)

        return types.Tuple([event, types.int64])(array, queue, event), lower

    start = numba.njit(lambda array, queue, event: hold(array, queue, event))
    array, busy = rt.empty(1, device=device), rt.empty(1 << 22, queue=rt.Queue(device))
    watch, earlier = weakref.ref(array), rt.copy(busy, busy[::-1])
    start(array, array.queue, earlier)[0].wait()
    earlier = [rt.copy(busy, busy[::-1]) for _ in range(5)][-1]
    released, status = start(array, array.queue, earlier)
    del array
    assert status == 0 and watch() is not None
    released.wait()
    assert earlier.is_done() and watch() is None


def test_the_native_queue(device):
    def emit(runtime, context, builder, queue):
        handle = context.make_helper(builder, rt.types.QueueType(), queue).handle
        return builder.ptrtoint(runtime.queue_native(builder, handle), I64)

    queue = rt.Queue(device)
    if queue.sycl_queue is None:
        with pytest.raises(rt.BackendError, match="host has no native handle"):
            run(emit, queue)
        return
    are_equal = ctypes.CDLL("libDPCTLSyclInterface.so").DPCTLQueue_AreEq
    are_equal.argtypes, are_equal.restype = [ctypes.c_void_p] * 2, ctypes.c_bool
    assert are_equal(run(emit, queue), queue.sycl_queue.addressof_ref())


def through_struct(kind, value, type_, *, dtype="f4", blank=False):
    """Unbox and box an object by hand, as a type's own boxing code does."""

    def emit(runtime, context, builder, address):
        pyapi, struct = python_api(builder), context.make_helper(builder, type_)
        result = cgutils.alloca_once_value(builder, NULL)
        unbox = getattr(runtime, f"{kind}struct_from_python")
        obj = builder.inttoptr(address, POINTER)
        status = I32(0) if blank else unbox(pyapi, obj, struct._getpointer())
        with builder.if_then(cgutils.is_null(builder, status)):
            if kind == "array":
                descr = builder.inttoptr(I64(id(np.dtype(dtype))), POINTER)
                boxed = runtime.usm_ndarray_to_python_acqref(
                    pyapi, type_, struct._getvalue(), descr
                )
            else:
                boxed = getattr(runtime, f"{kind}struct_to_python")(pyapi, struct._getvalue())
            builder.store(boxed, result)
            context.nrt.decref(builder, type_, struct._getvalue())
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(result))):
            context.call_conv.return_exc(builder)
        pyapi.decref(builder.load(result))
        return builder.ptrtoint(builder.load(result), I64)

    return run(emit, id(value))


def test_boxing_by_hand(device):
    array = rt.ones(3, "f4", device=device)
    cases = {
        "array": (array, VECTOR, rt.ArgumentError),
        "queue": (array.queue, rt.types.QueueType(), rt.DeviceError),
        "event": (rt.copy(array, 2), rt.types.EventType(), rt.ArgumentError),
    }
    for kind, (value, type_, refusal) in cases.items():
        assert through_struct(kind, value, type_) == id(value)
        with pytest.raises(refusal, match=r"float|1\.5"):
            through_struct(kind, 1.5, type_)
        with pytest.raises(TypeError, match="NumPy dtype of 0 bytes|is NULL"):  # noqa: RUF043
            through_struct(kind, value, type_, blank=True)
    with pytest.raises(TypeError, match="NumPy dtype of 4 bytes"):
        through_struct("array", array, VECTOR, dtype="f8")


def test_eventstruct_init(device):
    def emit(runtime, context, builder, dst, src, is_null):
        event = runtime.transfer(builder, VECTOR, dst, VECTOR, src)
        struct = context.make_helper(builder, rt.types.EventType())
        given = builder.select(is_null, NULL, event)
        status = runtime.eventstruct_init(python_api(builder), given, struct._getpointer())
        with runtime.cleanup(builder, runtime.event_release, event, only_on_failure=True):
            runtime.raise_if(builder, cgutils.is_neg_int(builder, status))
        runtime.event_wait(builder, struct.handle)
        done = runtime.event_is_done(builder, struct.handle)
        context.nrt.decref(builder, rt.types.EventType(), struct._getvalue())
        return builder.zext(done, I64)

    dst, src = rt.zeros(3, "f4", device=device), rt.ones(3, "f4", device=device)
    assert run(emit, dst, src, False) == 1 and dst.to_numpy().tolist() == [1, 1, 1]
    with pytest.raises(rt.ArgumentError, match="eventstruct_init: the event is NULL"):
        run(emit, dst, src, True)
    with pytest.raises(rt.LaunchError, match="does not broadcast"):
        run(emit, dst, src[1:], False)


@pytest.mark.skipif(not shutil.which("spirv-as"), reason="it needs spirv-as")
@pytest.mark.parametrize("damage", ["extension", "opcode", "truncation"])
def test_spirv_that_would_end_the_process_is_an_exception(sycl, damage):
    source = (Path(__file__).parents[2] / "examples/scale.spvasm").read_text()
    if damage == "extension":
        source = source.replace("OpMemoryModel", 'OpExtension "SPV_unheard_of"\nOpMemoryModel')
    assemble = ["spirv-as", "--target-env", "spv1.0", "-", "-o", "-"]
    code = subprocess.check_output(assemble, input=source.encode())
    multiply = struct.pack("2H", 133, 5)
    assert multiply in code

    class Foreign:
        entry_name = "scale"
        binary = {
            "extension": code,
            "opcode": code.replace(multiply, struct.pack("2H", 65000, 5)),
            "truncation": code[: len(code) // 8 * 4],
        }[damage]

    with pytest.raises(rt.BackendError, match=r"cannot build scale: ."):
        launch_by_hand(sycl, Foreign)
    assert launch_by_hand(sycl, compiled_for(sycl))[0] == 30


def test_nd_range_submit_of_foreign_code(sycl, tmp_path):
    from numba_rt.backends.sycl.workers import emitter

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
