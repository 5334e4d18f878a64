"""Launch a SPIR-V kernel that another compiler made, from an `@intrinsic`.

It needs a SYCL device, and `spirv-as` from spirv-tools to assemble scale.spvasm.
"""

import subprocess
import zlib
from pathlib import Path

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

import numba_rt as rt

I32, I64, POINTER = ir.IntType(32), ir.IntType(64), cgutils.voidptr_t
FLOAT32, BUFFER = 8, 32  # numba_rt_arg_type in numba_rt.h

SOURCE = Path(__file__).with_name("scale.spvasm")
CODE = subprocess.check_output(["spirv-as", "--target-env", "spv1.0", SOURCE, "-o", "-"])
VECTOR = rt.types.USMArrayType(numba.float32, 1, "C")


def address_of(builder, value):
    return builder.bitcast(cgutils.alloca_once_value(builder, value), POINTER)


@intrinsic
def start_scaling(typing_context, x, factor):
    def lower(context, builder, signature, args):
        runtime, array = rt.RTContext(context), context.make_helper(builder, VECTOR, args[0])
        queue = runtime.array_queue(builder, VECTOR, args[0])
        with runtime.cleanup(builder, runtime.queue_release, queue):
            place = runtime.queue_context(builder, queue), runtime.queue_device(builder, queue)
            code = context.insert_const_bytes(builder.module, CODE), I64(len(CODE))
            name = context.insert_const_string(builder.module, "scale")
            kernel = runtime.build_or_get_kernel(
                builder, [*place, I64(zlib.crc32(CODE)), *code, POINTER(None), name]
            )
            # As a buffer, unlike as a plain pointer, the array lives until the kernel has finished.
            buffer = cgutils.make_anonymous_struct(builder, [array.meminfo, array.data])
            slots = [address_of(builder, buffer), address_of(builder, args[1])]
            event = runtime.submit_range(
                builder,
                kernel,
                queue,
                address_of(builder, cgutils.pack_array(builder, slots)),
                address_of(builder, cgutils.pack_array(builder, [I32(BUFFER), I32(FLOAT32)])),
                I64(2),
                address_of(builder, array.nitems),
                I64(1),
                POINTER(None),
                I64(0),
            )
        return runtime.event_value(builder, event)

    return rt.types.EventType()(VECTOR, numba.float32), lower


@numba.njit
def scale_twice(x, factor):
    start_scaling(x, factor)
    start_scaling(x, factor).wait()


if __name__ == "__main__":
    values = np.arange(1000, dtype=np.float32)
    x = rt.to_device(values)
    scale_twice(x, 3.0)
    np.testing.assert_array_equal(x.to_numpy(), 9 * values)
    print(f"scaled {x.size} floats with foreign SPIR-V on {x.device}")
