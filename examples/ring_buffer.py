"""A container type of one's own in USM memory: the last few frames of a simulation.

A `Ring` is made, filled and read in compiled code, and passes to and from Python.
"""

from dataclasses import dataclass

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

import numba_rt as rt

I64 = ir.IntType(64)
FRAMES = rt.types.USMArrayType(types.float64, 2, "C")
DEVICE_MEMORY, FLOAT64_BYTES = 1, 8


@dataclass
class Ring:
    frames: rt.USMArray
    pushed: int


class RingType(types.Type):
    def __init__(self):
        super().__init__("Ring")


ring_type = RingType()
extending.typeof_impl.register(Ring)(lambda value, context: ring_type)
extending.make_attribute_wrapper(RingType, "frames", "frames")
extending.make_attribute_wrapper(RingType, "pushed", "pushed")


@extending.register_model(RingType)
class RingModel(extending.models.StructModel):
    """numba counts the references of the array inside, and so of the ring."""

    def __init__(self, manager, type_):
        super().__init__(manager, type_, [("frames", FRAMES), ("pushed", types.int64)])


@extending.intrinsic
def new_ring(typing_context, length, width, queue):
    def lower(context, builder, signature, args):
        runtime, (length, width, queue) = rt.RTContext(context), args
        handle = context.make_helper(builder, rt.types.QueueType(), queue).handle
        size = builder.mul(builder.mul(length, width), I64(FLOAT64_BYTES))
        meminfo = runtime.meminfo_alloc(builder, size, I64(DEVICE_MEMORY), handle)
        with runtime.cleanup(builder, runtime.meminfo_release, meminfo, only_on_failure=True):
            is_float, zero = cgutils.true_bit, I64(0)
            runtime.meminfo_fill(
                builder, meminfo, I64(FLOAT64_BYTES), is_float, is_float, zero, handle
            )
        frames = runtime.array_from_meminfo(builder, FRAMES, meminfo, [length, width])
        return cgutils.make_anonymous_struct(builder, [frames, I64(0)])

    return ring_type(types.int64, types.int64, rt.types.QueueType()), lower


@extending.intrinsic
def advanced(typing_context, ring):
    def lower(context, builder, signature, args):
        result = context.make_helper(builder, ring_type, args[0])
        result.pushed = builder.add(result.pushed, I64(1))
        context.nrt.incref(builder, ring_type, args[0])
        return result._getvalue()

    return ring_type(ring), lower


@extending.overload_method(RingType, "push")
def push(ring, frame):
    def push(ring, frame):
        rt.copy(ring.frames[ring.pushed % len(ring.frames)], frame)
        return advanced(ring)

    return push


@extending.box(RingType)
def box_ring(type_, value, c):
    ring = c.context.make_helper(c.builder, ring_type, value)
    parts = [c.box(FRAMES, ring.frames), c.box(types.int64, ring.pushed)]
    class_ = c.pyapi.unserialize(c.pyapi.serialize_object(Ring))
    result = c.pyapi.call_function_objargs(class_, parts)
    for temporary in (class_, *parts):
        c.pyapi.decref(temporary)
    return result


@extending.unbox(RingType)
def unbox_ring(type_, obj, c):
    ring = c.context.make_helper(c.builder, ring_type)
    frames, pushed = (c.pyapi.object_getattr_string(obj, name) for name in ("frames", "pushed"))
    address = ring._get_ptr_by_name("frames")
    status = rt.RTContext(c.context).arraystruct_from_python(c.pyapi, frames, address)
    ring.pushed = c.unbox(types.int64, pushed).value
    for temporary in (frames, pushed):
        c.pyapi.decref(temporary)
    return extending.NativeValue(ring._getvalue(), is_error=cgutils.is_neg_int(c.builder, status))


@rt.kernel
def decay(item, x):
    x[item.get_id(0)] *= 0.5


@numba.njit
def simulate(ring, x, steps):
    for _ in range(steps):
        rt.call_kernel_async(decay, x.size, [], x)
        ring = ring.push(x)
    return ring


if __name__ == "__main__":
    start = np.arange(1000.0)
    x = rt.to_device(start)
    ring = numba.njit(lambda queue: new_ring(3, 1000, queue))(x.queue)
    frames = ring.frames
    ring = simulate(simulate(ring, x, 2), x, 2)
    assert ring.frames is frames and ring.pushed == 4
    np.testing.assert_array_equal(frames.to_numpy(), np.outer([1 / 16, 1 / 4, 1 / 8], start))
    print(f"kept the last {len(frames)} of {ring.pushed} frames on {frames.device}")
