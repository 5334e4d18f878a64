"""DpexRTContext and the native structs, as an extension for numba-dpex uses them."""

import gc
import shutil
import struct
import subprocess
import textwrap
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
from numba_rt.core.runtime.context import DpexRTContext

I1, I32, I64, POINTER = cgutils.bool_t, ir.IntType(32), ir.IntType(64), cgutils.voidptr_t
NO_MEMORY = r"USM allocation failed\. Check the usm_type and queue\."


class Emitter:
    """What the tests' extensions share."""

    def __init__(self, context, builder):
        self.context, self.builder = context, builder
        self.runtime, self.python = DpexRTContext(context), context.get_python_api(builder)

    def dpctl(self, name, *args, result=POINTER):
        type_ = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, type_, f"DPCTL{name}")
        return self.builder.call(function, args)

    def delete(self, kind, ref):
        self.dpctl(f"{kind}_Delete", ref, result=ir.VoidType())

    def text(self, string):
        return self.context.insert_const_string(self.builder.module, string)

    def stack(self, *values):
        array = cgutils.alloca_once_value(self.builder, cgutils.pack_array(self.builder, values))
        return self.builder.bitcast(array, values[0].type.as_pointer())

    def raw(self, pointer):
        return self.builder.bitcast(pointer, POINTER)

    def blank(self, type_):
        return cgutils.create_struct_proxy(type_)(self.context, self.builder)

    def to_native(self, type_, obj):
        value = self.python.to_native_value(type_, obj).value
        self.python.decref(obj)
        return value


def run(result, emit, *args):
    """Compile and call `emit(emitter, *proxies)`, which gets a struct proxy for each argument."""

    @intrinsic(target="dpex")
    def extension(typing_context, given):
        def lower(context, builder, signature, lowered):
            values = zip(given, cgutils.unpack_tuple(builder, lowered[0], len(given)), strict=True)
            proxies = [cgutils.create_struct_proxy(t)(context, builder, value=v) for t, v in values]
            value = emit(Emitter(context, builder), *proxies)
            return context.get_dummy_value() if value is None else value

        return result(given), lower

    return rt.dpjit(lambda *values: extension(values))(*args)


@pytest.fixture(scope="module")
def dpctl(sycl):
    import dpctl

    return dpctl


@pytest.fixture(scope="module")
def queue(dpctl, sycl):
    return dpctl.SyclQueue(sycl.name)


@pytest.fixture(scope="module")
def spirv(tmp_path_factory):
    """`scale(x, factor)` multiplies float32 elements."""
    if not shutil.which("spirv-as"):
        pytest.skip("it needs spirv-as")
    binary = tmp_path_factory.mktemp("spirv") / "scale.spv"
    source = Path(__file__).parents[2] / "examples" / "scale.spvasm"
    subprocess.run(["spirv-as", "--target-env", "spv1.0", source, "-o", binary], check=True)
    return binary.read_bytes()


# Layouts


def test_the_fields_of_ranges():
    def emit(e, space, groups):
        fields = [getattr(space, name) for name in ("ndim", "dim0", "dim1", "dim2")]
        fields += [getattr(groups, n) for n in "ndim gdim0 gdim1 gdim2 ldim0 ldim1 ldim2".split()]
        return cgutils.pack_array(e.builder, fields)

    found = run(types.UniTuple(types.int64, 11), emit, rt.Range(4, 5), rt.NdRange((6,), (3,)))
    assert found == (2, 4, 5, -1, 1, 6, -1, -1, 3, -1, -1)


def test_queue_ref_and_event_ref_are_dpctls(queue, dpctl):
    def emit(e, given, event):
        theirs = e.builder.inttoptr(I64(queue.addressof_ref()), POINTER)
        is_same = e.dpctl("Queue_AreEq", given.queue_ref, theirs, result=I1)
        e.dpctl("Event_Wait", event.event_ref, result=ir.VoidType())
        status = e.dpctl("Event_GetCommandExecutionStatus", event.event_ref, result=I32)
        return e.builder.select(is_same, status, I32(-1))

    complete = 3
    ours = rt.copy(rt.empty(4, queue=queue), np.ones(4))
    assert run(types.int32, emit, queue, ours) == complete
    assert run(types.int32, emit, dpctl.SyclQueue(queue.sycl_device), dpctl.SyclEvent()) == -1


def test_refs_of_values_that_compiled_code_made(queue):
    @intrinsic
    def has_ref(typing_context, owner):
        def lower(context, builder, signature, args):
            return cgutils.is_not_null(builder, context.make_helper(builder, owner, args[0])[2])

        return types.boolean(owner), lower

    @rt.dpjit
    def refs(a):
        return has_ref(a.queue), has_ref(rt.copy(a, a)), has_ref(queue)

    assert refs(rt.ones(1, queue=queue)) == (True, True, True)
    assert refs(rt.ones(1, device="host")) == (False, False, True)


# Memory


def allocated(queue, dtype, usm_type, value):
    """An array of four elements, through meminfo_alloc and meminfo_fill."""
    array_type, is_float = rt.DpnpNdArray(1, "C", dtype), isinstance(value, float)
    bits = struct.unpack("q", struct.pack("d", value))[0] if is_float else value

    def emit(e, given):
        itemsize, owned = I64(dtype.bitwidth // 8), e.dpctl("Queue_Copy", given.queue_ref)
        meminfo = e.runtime.meminfo_alloc(e.builder, I64(dtype.bitwidth // 2), I64(usm_type), owned)
        flags = I1(isinstance(dtype, types.Float)), I1(is_float)
        meminfo = e.runtime.meminfo_fill(e.builder, meminfo, itemsize, *flags, I64(bits), owned)
        array = e.blank(array_type)
        array.meminfo, array.nitems, array.itemsize = meminfo, I64(4), itemsize
        data = e.context.nrt.meminfo_data(e.builder, meminfo)
        array.data = e.builder.bitcast(data, array.data.type)
        array.shape = cgutils.pack_array(e.builder, [I64(4)])
        array.strides = cgutils.pack_array(e.builder, [itemsize])
        return array._getvalue()

    return run(array_type, emit, queue)


@pytest.mark.parametrize(
    ("dtype", "code", "usm_type", "value"),
    [(types.float32, 1, "device", -3), (types.int16, 2, "shared", 7.0), (rt.f8, 3, "host", 0.5)],
)
@pytest.mark.slow
def test_allocate_and_fill(queue, dpnp, dtype, code, usm_type, value):
    gc.collect()
    before = rt._core.live_handles()["allocations"]
    array = allocated(queue, dtype, code, value)
    assert isinstance(array, dpnp.ndarray) and array.sycl_queue == queue
    assert (array.usm_type, dpnp.asnumpy(array).tolist()) == (usm_type, [value] * 4)
    del array
    rt.Queue(queue).wait()
    gc.collect()
    assert rt._core.live_handles()["allocations"] <= before


def test_failed_allocations_and_fills(queue):
    def unchecked(e, given):
        owned = e.dpctl("Queue_Copy", given.queue_ref)
        huge = e.runtime.meminfo_alloc_unchecked(e.builder, I64(2**60), I64(1), owned)
        owned = e.dpctl("Queue_Copy", given.queue_ref)
        meminfo = e.runtime.meminfo_alloc_unchecked(e.builder, I64(0), I64(1), owned)
        halves = (I64(2), I1(1), I1(0), I64(0))
        filled = e.runtime.meminfo_fill_unchecked(e.builder, meminfo, *halves, given.queue_ref)
        e.context.nrt.decref(e.builder, types.MemInfoPointer(types.voidptr), meminfo)
        nulls = [cgutils.is_null(e.builder, pointer) for pointer in (huge, meminfo, filled)]
        return cgutils.pack_array(e.builder, nulls)

    def fill_nothing(e, given):
        e.runtime.meminfo_fill(
            e.builder, POINTER(None), I64(1), I1(0), I1(0), I64(0), given.queue_ref
        )

    assert run(types.UniTuple(types.boolean, 3), unchecked, queue) == (True, False, True)
    with pytest.raises(MemoryError, match=NO_MEMORY):
        allocated(queue, types.int32, 4, 0)
    with pytest.raises(MemoryError, match=NO_MEMORY):
        run(types.none, fill_nothing, queue)


def test_memory_is_held_until_its_events_have_finished(queue, dpctl):
    def emit(e, given, event, array):
        status = e.stack(I64(0))
        arguments = [e.context.nrt.get_nrt_api(e.builder), given.queue_ref]
        arguments += [e.stack(array.meminfo), I64(1), e.stack(event.event_ref), I64(1), status]
        ref = e.runtime.acquire_meminfo_and_schedule_release(e.builder, arguments)
        done = e.blank(rt.DpctlSyclEvent())
        e.runtime.eventstruct_init(e.python, ref, done._getpointer())
        is_kept = e.builder.icmp_unsigned("==", done.event_ref, ref)

        arguments[1], arguments[-1] = POINTER(None), e.stack(I64(0))
        refused = e.runtime.acquire_meminfo_and_schedule_release(e.builder, arguments)
        statuses = [e.builder.load(status), e.builder.load(arguments[-1])]
        checks = [is_kept, cgutils.is_null(e.builder, refused)]
        values = [done._getvalue(), e.runtime.error, *statuses, *checks]
        return cgutils.make_anonymous_struct(e.builder, values)

    result = types.Tuple([rt.DpctlSyclEvent(), rt.i4, rt.i8, rt.i8, rt.b1, rt.b1])
    array = rt.ones(4, queue=queue)
    alive, own_queue = weakref.ref(array), array.queue
    done, *rest = run(result, emit, queue, dpctl.SyclEvent(), array)
    assert isinstance(done, dpctl.SyclEvent) and rest == [0, 0, 1, True, True]
    del array
    assert alive() is not None
    done.wait()
    own_queue.wait()
    assert alive() is None


# Queues and kernels


def test_a_queue_from_a_filter_string(queue, sycl):
    def emit(e, given):
        refs = [
            e.runtime.get_queue_from_filter_string(e.builder, e.text(name))
            for name in (sycl.name, sycl.name, "host", "opencl:tpu")
        ]
        devices = [e.dpctl("Queue_GetDevice", ref) for ref in (refs[0], given.queue_ref)]
        answers = [
            e.dpctl("Device_AreEq", *devices, result=I1),
            e.dpctl("Queue_AreEq", *refs[:2], result=I1),
            *(cgutils.is_null(e.builder, ref) for ref in refs[2:]),
        ]
        for device, ref in zip(devices, refs, strict=False):
            e.delete("Device", device)
            e.delete("Queue", ref)
        return cgutils.pack_array(e.builder, answers)

    assert run(types.UniTuple(types.boolean, 4), emit, queue) == (True, False, True, True)


def scale(x, code, *, local=None, count=2, kernel=None):
    """Triple `x` with a kernel that is built from `code`, and give the size of the cache."""

    def emit(e, queue, array, event):
        if kernel is None:
            places = [
                e.dpctl(f"Queue_Get{part}", queue.queue_ref) for part in ("Context", "Device")
            ]
            binary = e.context.insert_const_bytes(e.builder.module, code)
            module = [I64(1), binary, I64(len(code)), POINTER(None), e.text("scale")]
            ref = e.runtime.build_or_get_kernel(e.builder, places + module)
        else:
            ref = e.dpctl("Kernel_Copy", e.builder.inttoptr(I64(kernel.addressof_ref()), POINTER))
        values = e.stack(e.raw(array.data), e.raw(e.stack(ir.FloatType()(3))))
        head = e.builder, ref, queue.queue_ref, values, e.stack(I32(10), I32(8)), I64(count)
        whole = e.stack(array.nitems)
        if local is None:
            e.runtime.submit_range(*head, whole, I64(1), POINTER(None), I64(0))
        else:
            events = e.raw(e.stack(event.event_ref))
            e.runtime.submit_ndrange(*head, whole, e.stack(I64(local)), I64(1), events, I64(1))
        e.delete("Kernel", ref)
        return e.runtime.kernel_cache_size(e.builder)

    return run(types.int64, emit, x.queue.sycl_queue, x, rt.copy(x, x))


def test_build_and_submit(queue, spirv):
    x = rt.ones(1 << 20, "f4", usm_type="shared", queue=queue)
    unsynchronised = np.asarray(x)
    size = scale(x, spirv)
    assert (unsynchronised[::-1] == 3).all()
    assert scale(x, spirv, local=64) == size
    assert (unsynchronised[::-1] == 9).all()
    with pytest.raises(rt.LaunchError, match="takes 2 arguments, but got 1"):
        scale(x, spirv, count=1)
    with pytest.raises(rt.LaunchError, match="does not divide"):
        scale(x, spirv, local=7)
    with pytest.raises(rt.BackendError, match="cannot build scale"):
        scale(x, spirv[:40])


def test_a_submit_cannot_be_captured(queue, spirv):
    x = rt.ones(8, "f4", queue=queue)
    with pytest.raises(rt.CaptureError, match="a dpctl kernel"), rt.capture(x.queue):
        scale(x, spirv)


def test_submit_a_kernel_that_dpctl_built(queue, spirv):
    from dpctl import program

    kernel = program.create_program_from_spirv(queue, spirv).get_sycl_kernel("scale")
    x = rt.ones(8, "f4", queue=queue)
    scale(x, None, kernel=kernel)
    assert x.to_numpy().tolist() == [3] * 8


# Boxing


@pytest.mark.parametrize("kind", ["queue", "event", "array"])
def test_boxing_by_hand(queue, dpctl, dpnp, kind):
    given = {"queue": queue, "event": dpctl.SyclEvent(), "array": dpnp.ones((2, 3))[:, ::2]}[kind]
    type_ = numba.typeof(given)

    def emit(e, proxy):
        from_python = getattr(e.runtime, f"{kind}struct_from_python")
        refused = from_python(
            e.python, e.python.get_c_object("_Py_TrueStruct"), e.raw(e.blank(type_)._getpointer())
        )
        e.python.err_clear()
        copy = e.blank(type_)
        assert from_python(e.python, proxy.parent, e.raw(copy._getpointer())) is e.runtime.error
        status = e.runtime.error
        if kind == "array":
            dtype = e.python.unserialize(e.python.serialize_object(given.dtype))
            obj = e.runtime.usm_ndarray_to_python_acqref(e.python, type_, copy._getvalue(), dtype)
            e.python.decref(dtype)
        else:
            obj = getattr(e.runtime, f"{kind}struct_to_python")(e.python, copy._getvalue())
            assert obj is e.runtime.error
        e.context.nrt.decref(e.builder, type_, copy._getvalue())
        return cgutils.make_anonymous_struct(e.builder, [refused, status, e.to_native(type_, obj)])

    refused, status, result = run(types.Tuple([rt.i4, rt.i4, type_]), emit, given)
    assert (refused, status) == (-1, 0) and result is given


def test_an_extension_from_numbas_cache(python, sycl, tmp_path):
    script = f"""
        import numba, numba_rt as rt
        from llvmlite import ir
        from numba.core import cgutils
        from numba_rt.core.runtime.context import DpexRTContext

        @numba.extending.intrinsic(target="dpex")
        def has_queue(typing_context):
            def lower(context, builder, signature, args):
                name = context.insert_const_string(builder.module, "{sycl.name}")
                ref = DpexRTContext(context).get_queue_from_filter_string(builder, name)
                type_ = ir.FunctionType(ir.VoidType(), [ref.type])
                builder.call(ir.Function(builder.module, type_, "DPCTLQueue_Delete"), [ref])
                return cgutils.is_not_null(builder, ref)

            return numba.boolean(), lower

        @rt.dpjit((rt.DpnpNdArray(1),), cache=True)
        def f(a):
            return has_queue()

        print(f(rt.ones(1)), sum(f.stats.cache_hits.values()))
    """
    again = f"import runpy; runpy.run_path({str(tmp_path / 'cached.py')!r}, run_name='__main__')"
    (tmp_path / "cached.py").write_text(textwrap.dedent(script))
    assert [python(again).stdout for _ in range(2)] == ["True 0\n", "True 1\n"]
